//! The store's format, and the steps from each version to the next.

use anyhow::{Result, anyhow, ensure};
use rusqlite::Connection;

use super::{Damaged, Lock, audit};
use crate::config::Home;

/// Step N takes the store from version N to N + 1. A released step never changes.
const STEPS: &[&str] = &[include_str!("schema/1.sql")];
pub const WRITE_AHEAD: &str = "PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL";

pub fn migrate(connection: &Connection, home: &Home) -> Result<()> {
    let version = || connection.query_row("PRAGMA user_version", [], |row| row.get::<_, i64>(0)).map(|v| v as usize);
    if version()? == STEPS.len() {
        return Ok(());
    }
    let _turn = take_turn(home)?;
    let found = version()?;
    ensure!(
        found <= STEPS.len(),
        "the store in {} has format {found}, and this usage-governor knows up to {}; upgrade it",
        home.path().display(),
        STEPS.len()
    );
    // Starting afresh here would lift every cut and breaker without a word.
    if found == 0 && audit::has_history(home) {
        return Err(Damaged::error(home, anyhow!("it is missing or empty, but the audit files show a history")));
    }
    Ok(connection.execute_batch(&format!("{WRITE_AHEAD}; BEGIN IMMEDIATE; {}; COMMIT", steps_from(found)))?)
}

/// SQLite does not wait for its lock while it changes the journal mode, so those who may do that take turns.
pub fn take_turn(home: &Home) -> Result<Lock> {
    Lock::wait(home, "migrate.lock", super::LOCK_WAIT)
}

pub fn steps_from(version: usize) -> String {
    format!("{}; PRAGMA user_version = {}", STEPS[version..].join(";"), STEPS.len())
}
