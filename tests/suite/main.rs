//! The integration tests, in one binary so that they link once.

mod feeds;
mod ledger;
mod server;
mod settings;
mod support;
mod tiers;
