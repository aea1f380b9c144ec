//! The store's format, and the steps from each version to the next.

use anyhow::{Result, ensure};
use rusqlite::Connection;

use crate::config::Home;

/// Step N takes the store from version N to N + 1. A released step never changes.
const STEPS: &[&str] = &[include_str!("schema/1.sql")];

pub fn migrate(connection: &Connection, home: &Home) -> Result<()> {
    let version = || connection.query_row("PRAGMA user_version", [], |row| row.get::<_, u32>(0)).map(|v| v as usize);
    if version()? == STEPS.len() {
        return Ok(());
    }
    // SQLite does not wait for its lock while it changes the journal mode, so first starts take turns here.
    let _turn = super::Lock::wait(home, "migrate.lock", super::LOCK_WAIT)?;
    let found = version()?;
    ensure!(
        found <= STEPS.len(),
        "the store in {} has format {found}, and this usage-governor knows up to {}; upgrade it",
        home.path().display(),
        STEPS.len()
    );
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL")?;
    for (index, step) in STEPS.iter().enumerate().skip(found) {
        connection.execute_batch(&format!("BEGIN IMMEDIATE; {step}; PRAGMA user_version = {}; COMMIT", index + 1))?;
    }
    Ok(())
}
