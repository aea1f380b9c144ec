//! The integration tests, in one binary so that they link once.

mod ceilings;
mod feeds;
mod hooks;
mod ledger;
mod probes;
mod resets;
mod rules;
mod server;
mod settings;
mod setup;
mod support;
mod tiers;
