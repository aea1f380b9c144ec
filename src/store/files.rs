//! How far each log has been read.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use super::Tx;
use crate::logs::{Cursor, LogFile, Stamp};

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LogProblem {
    pub skipped_lines: u64,
    pub problem: String,
}

fn stamp(row: &rusqlite::Row) -> rusqlite::Result<Stamp> {
    Ok(Stamp { size: row.get::<_, i64>(0)? as u64, modified_ns: row.get(1)? })
}

impl Tx<'_> {
    /// Each known file's stamp and what was wrong with it, by its key.
    pub fn stamps(self) -> Result<HashMap<i64, (Stamp, Option<LogProblem>)>> {
        let rows = self.rows("SELECT size, modified, id, skipped, problem FROM files", [], |row| {
            let skipped_lines = row.get::<_, i64>(3)? as u64;
            let problem = row.get::<_, Option<String>>(4)?.map(|problem| LogProblem { skipped_lines, problem });
            Ok((row.get(2)?, (stamp(row)?, problem)))
        })?;
        Ok(rows.into_iter().collect())
    }

    pub fn cursor(self, file: &LogFile) -> Result<Option<Cursor>> {
        self.row(
            "SELECT size, modified, offset, seal, skipped, problem, parser FROM files WHERE id = ?",
            [file.key()],
            |row| {
                Ok(Cursor {
                    stamp: stamp(row)?,
                    offset: row.get::<_, i64>(2)? as u64,
                    seal: row.get(3)?,
                    skipped_lines: row.get::<_, i64>(4)? as u64,
                    problem: row.get(5)?,
                    parser: row.get(6)?,
                })
            },
        )
    }

    pub fn save_cursor(self, file: &LogFile, cursor: &Cursor) -> Result<()> {
        let Cursor { stamp, offset, seal, parser, skipped_lines, problem } = cursor;
        let row = (
            file.key(),
            stamp.size as i64,
            stamp.modified_ns,
            *offset as i64,
            seal,
            *skipped_lines as i64,
            problem,
            parser,
        );
        let sql = "INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
                   SET (size, modified, offset, seal, skipped, problem, parser) = (?2, ?3, ?4, ?5, ?6, ?7, ?8)";
        self.execute(sql, row).map(drop)
    }

    pub fn forget_file(self, key: i64) -> Result<()> {
        self.execute("DELETE FROM files WHERE id = ?", [key]).map(drop)
    }
}
