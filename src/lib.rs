//! Decides what coding agents may spend.
//!
//! Imports point down this list: the fronts (`cli`, `hooks`, `mcp`, `setup`) call `governor`, which joins the pure
//! rules in `policy` to what `logs` read and `store` keeps.

pub mod cli;
pub mod hooks;
pub mod mcp;
pub mod setup;

pub mod governor;

pub mod logs;
pub mod policy;
pub mod probes;
pub mod store;

pub mod config;
pub mod model;
pub mod pricing;
