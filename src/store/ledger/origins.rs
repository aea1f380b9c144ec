//! The sessions, projects, stories and models that requests are charged to, each stored once.

use std::collections::HashMap;

use anyhow::{Context, Result};
use rusqlite::{Row, ToSql};
use serde::{Deserialize, Serialize};

use crate::model::*;
use crate::store::Tx;

/// The columns that [`pool`] reads.
pub const POOL: &str = "pools.account, pools.api_key, pools.model";

pub fn pool(row: &Row, first: usize) -> rusqlite::Result<Pool> {
    let billing = if row.get(first + 1)? { Billing::ApiKey } else { Billing::Subscription };
    Ok(Pool { account: row.get(first)?, billing, model: row.get(first + 2)? })
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct OriginIds {
    pub origin: i64,
    pub pool: i64,
}

/// Gives one vendor's origins their ids.
pub struct Origins<'a> {
    tx: Tx<'a>,
    pools: HashMap<&'a Pool, i64>,
}

impl<'a> Origins<'a> {
    pub fn new(tx: Tx<'a>) -> Self {
        Origins { tx, pools: HashMap::new() }
    }

    pub fn intern(&mut self, Origin { vendor, session, project, story, pool }: &'a Origin) -> Result<OriginIds> {
        let id = |find: &str, add: &str, values: &[&dyn ToSql]| {
            self.tx.row(find, values, |row| row.get(0))?.map_or_else(|| self.tx.insert(add, values), Ok)
        };
        let pool_id = match self.pools.get(pool) {
            Some(known) => *known,
            None => id(
                "SELECT id FROM pools WHERE vendor = ? AND account IS ? AND api_key = ? AND model = ?",
                "INSERT INTO pools VALUES (NULL, ?, ?, ?, ?, NULL)",
                &[vendor, &pool.account, &(pool.billing == Billing::ApiKey), &pool.model],
            )?,
        };
        let origin = id(
            "SELECT id FROM origins WHERE session = ? AND pool = ? AND project IS ? AND +story IS ?",
            "INSERT INTO origins VALUES (NULL, ?, ?, ?, ?, 0, NULL)",
            &[session, &pool_id, &project.as_ref().map(|path| path.to_string_lossy()), story],
        )?;
        self.pools.insert(pool, pool_id);
        Ok(OriginIds { origin, pool: pool_id })
    }
}

impl Tx<'_> {
    pub(in crate::store) fn origin(self, id: i64) -> Result<Origin> {
        let sql = format!(
            "SELECT vendor, session, project, story, {POOL} FROM origins JOIN pools ON pools.id = pool WHERE origins.id = ?"
        );
        let found = self.row(&sql, [id], |row| {
            let project = row.get::<_, Option<String>>(2)?.map(Into::into);
            Ok(Origin { vendor: row.get(0)?, session: row.get(1)?, project, story: row.get(3)?, pool: pool(row, 4)? })
        })?;
        found.ok_or(rusqlite::Error::QueryReturnedNoRows).context("a request has no origin")
    }
}
