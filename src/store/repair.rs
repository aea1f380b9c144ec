//! Finds damage, and starts a damaged store again from the audit files.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use rusqlite::config::DbConfig;

use super::columns::Json;
use super::{Damaged, FILE, Store, Tx, audit, explain, schema};
use crate::config::Home;
use crate::model::{Entry, Time};

pub struct Rebuilt {
    pub set_aside: PathBuf,
    pub events: usize,
    pub unreadable_events: usize,
}

impl Store {
    /// Reads every page.
    pub fn check(&self) -> Result<()> {
        let sql = "SELECT * FROM pragma_quick_check WHERE quick_check != 'ok' UNION ALL
                   SELECT 'a state is not JSON' FROM (SELECT body FROM documents UNION ALL SELECT body FROM sessions)
                   WHERE NOT json_valid(body)";
        let fault: Option<String> = self.read(|tx| tx.row(sql, [], |row| row.get(0)))?;
        fault.map_or(Ok(()), |fault| Err(Damaged::error(&self.home, anyhow!(crate::model::clean(&fault, 200)))))
    }

    /// Empties the file in place, since running servers have it open. `recall` sees the journal in the transaction
    /// that brings it back, so no process ever finds the store sound but blank.
    pub fn rebuild(home: &Home, now: Time, recall: impl FnOnce(Tx, &[Entry]) -> Result<()>) -> Result<Rebuilt> {
        let _turn = schema::take_turn(home)?;
        let (entries, unreadable_events) = audit::read(home)?;
        let aside = format!("{FILE}.damaged-{}", now.utc().format("%Y%m%dT%H%M%S%3f"));
        for suffix in ["", "-wal"] {
            let [from, to] = [FILE, &aside].map(|name| home.file(&format!("{name}{suffix}")));
            let copied = from.exists().then(|| std::fs::copy(&from, &to)).transpose();
            copied.with_context(|| format!("cannot set the store aside as {}; free some space", to.display()))?;
        }
        let store = Store::connect(home)?;
        store.empty().map_err(|error| explain(error, home))?;
        store.write(|tx| {
            tx.connection.execute_batch(&schema::steps_from(0))?;
            for Entry { seq, at, event } in &entries {
                tx.execute("INSERT OR IGNORE INTO journal VALUES (?, ?, ?)", (seq, at, Json(event)))?;
            }
            tx.save(audit::MIRRORED, &entries.last().map_or(0, |last| last.seq))?;
            recall(tx, &entries)
        })?;
        Ok(Rebuilt { set_aside: home.file(&aside), events: entries.len(), unreadable_events })
    }

    /// SQLite's own way, which works on any content. It keeps the write-ahead mode only if it has tried to read first.
    fn empty(&self) -> Result<()> {
        self.connection.prepare("SELECT * FROM sqlite_schema").ok();
        self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_RESET_DATABASE, true)?;
        self.connection.execute_batch("VACUUM")?;
        self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_RESET_DATABASE, false)?;
        Ok(self.connection.execute_batch(schema::WRITE_AHEAD)?)
    }
}
