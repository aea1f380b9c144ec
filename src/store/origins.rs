//! The sessions, projects, stories and models that requests are charged to, each stored once.

use anyhow::{Context, Result};
use rusqlite::Row;

use super::Tx;
use crate::model::*;

/// The columns that [`pool`] reads.
pub const POOL: &str = "pools.account, pools.api_key, pools.model";

pub fn pool(row: &Row, first: usize) -> rusqlite::Result<Pool> {
    let billing = if row.get(first + 1)? { Billing::ApiKey } else { Billing::Subscription };
    Ok(Pool { account: row.get(first)?, billing, model: row.get(first + 2)? })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OriginIds {
    pub origin: i64,
    pub pool: i64,
}

impl Tx<'_> {
    pub(super) fn intern(self, origin: &Origin) -> Result<OriginIds> {
        let id =
            |find: &str, add: &str, values: &[&dyn rusqlite::ToSql]| match self.row(find, values, |row| row.get(0))? {
                Some(id) => Ok(id),
                None => self.execute(add, values).map(|_| self.connection.last_insert_rowid()),
            };
        let Origin { vendor, session, project, story, pool: Pool { account, billing, model } } = origin;
        let pool = id(
            "SELECT id FROM pools WHERE vendor = ? AND account IS ? AND api_key = ? AND model = ?",
            "INSERT INTO pools VALUES (NULL, ?, ?, ?, ?)",
            &[vendor, account, &(*billing == Billing::ApiKey), model],
        )?;
        let origin = id(
            "SELECT id FROM origins WHERE session = ? AND pool = ? AND project IS ? AND +story IS ?",
            "INSERT INTO origins VALUES (NULL, ?, ?, ?, ?, 0)",
            &[session, &pool, &project.as_ref().map(|path| path.to_string_lossy()), story],
        )?;
        Ok(OriginIds { origin, pool })
    }

    pub(super) fn origin(self, id: i64) -> Result<(Origin, OriginIds)> {
        let sql = format!(
            "SELECT vendor, session, project, story, pool, {POOL} FROM origins JOIN pools ON pools.id = pool WHERE origins.id = ?"
        );
        let found = self.row(&sql, [id], |row| {
            let project = row.get::<_, Option<String>>(2)?.map(Into::into);
            let origin =
                Origin { vendor: row.get(0)?, session: row.get(1)?, project, story: row.get(3)?, pool: pool(row, 5)? };
            Ok((origin, OriginIds { origin: id, pool: row.get(4)? }))
        })?;
        found.ok_or(rusqlite::Error::QueryReturnedNoRows).context("a request has no origin")
    }
}
