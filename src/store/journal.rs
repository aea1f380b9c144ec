//! Every decision, written in the transaction that acts on it.

use anyhow::Result;

use super::Tx;
use super::columns::Json;
use crate::model::{Entry, Event, Time};

fn entry(row: &rusqlite::Row) -> rusqlite::Result<Entry> {
    Ok(Entry { seq: row.get(0)?, at: row.get(1)?, event: row.get::<_, Json<Event>>(2)?.0 })
}

impl Tx<'_> {
    pub fn journal(self, at: Time, event: &Event) -> Result<()> {
        self.journalled.set(true);
        self.execute("INSERT INTO journal (at, body) VALUES (?, ?)", (at, Json(event))).map(drop)
    }

    pub(super) fn entries_after(self, seq: i64) -> Result<Vec<Entry>> {
        self.rows("SELECT id, at, body FROM journal WHERE id > ? ORDER BY id", [seq], entry)
    }

    pub fn entries_since(self, at: Time) -> Result<Vec<Entry>> {
        self.rows("SELECT id, at, body FROM journal WHERE at >= ? ORDER BY id", [at], entry)
    }

    /// The newest `most` entries that are `wanted`, oldest first.
    pub fn newest_entries(self, most: usize, wanted: impl Fn(&Entry) -> bool) -> Result<Vec<Entry>> {
        let mut statement = self.connection.prepare_cached("SELECT id, at, body FROM journal ORDER BY id DESC")?;
        let entries = statement.query_map([], entry)?.filter(|entry| entry.as_ref().map_or(true, &wanted));
        let mut entries = entries.take(most).collect::<Result<Vec<_>, _>>()?;
        entries.reverse();
        Ok(entries)
    }
}
