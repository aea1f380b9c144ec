//! The integration tests, in one binary so that they link once.

mod ceilings;
// The same scenarios again, with the shared state in PostgreSQL.
#[cfg(unix)]
#[allow(clippy::duplicate_mod)]
#[path = "ceilings/mod.rs"]
mod ceilings_on_postgres;
#[cfg(unix)]
mod faults;
mod feeds;
mod hooks;
mod ledger;
mod probes;
mod reference;
mod resets;
mod rules;
mod server;
mod settings;
mod setup;
mod sqlserver;
mod support;
#[cfg(unix)]
mod team;
mod tiers;
mod views;
