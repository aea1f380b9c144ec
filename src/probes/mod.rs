//! What the vendors say. A probe does I/O and parsing, and decides nothing.

pub mod feeds;
