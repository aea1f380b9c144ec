//! Decides what coding agents may spend.
//!
//! Imports point down this list. The fronts parse and present; `governor` joins the pure rules in `policy` to what
//! `logs` and `probes` read and `store` keeps.

pub mod cli;

pub mod demo;

pub mod hooks;
pub mod mcp;
pub mod page;
pub mod setup;

pub mod governor;

pub mod desktop;
pub mod probes;
pub mod store;

pub mod logs;
pub mod policy;
pub mod pricing;

pub mod config;

pub mod model;
