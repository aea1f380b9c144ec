//! The sums that are kept in step with the ledger, so that no decision and few reports read its requests.

use std::collections::BTreeMap;

use anyhow::Result;
use rusqlite::types::{FromSql, FromSqlResult, ValueRef};

use super::blocks::{QUARTER, Row};
use super::burn::BurnChanges;
use crate::model::*;
use crate::store::Tx;
use crate::store::columns::Packed;

impl Totals {
    pub(super) fn of(rows: &[Row]) -> Totals {
        let mut sum = Totals::default();
        for row in rows {
            let (usage, cost) = (row.usage(), row.cost().0);
            let [input, read, write, output] = [usage.input, usage.cache_read, usage.cache_write(), usage.output];
            sum.add_times([1, input.0, read.0, write.0, output.0, cost, cost * i64::from(row.is_estimated())], 1);
        }
        sum
    }
}

impl FromSql for Totals {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Totals> {
        let mut totals = Totals::default();
        Option::column_result(value)?.into_iter().for_each(|Packed(figures)| totals.add_times(figures, 1));
        Ok(totals)
    }
}

/// What one batch changes in the sums.
#[derive(Default)]
pub struct Sums {
    pools: BTreeMap<i64, Totals>,
    origins: BTreeMap<i64, Totals>,
    burn: BurnChanges,
}

impl Sums {
    /// `sign` is 1 for rows that enter the ledger and -1 for those that leave it.
    pub fn count(&mut self, rows: &[Row], sign: i64) {
        for run in rows.chunk_by(|a, b| a.ids == b.ids && a.at().floor(QUARTER) == b.at().floor(QUARTER)) {
            let (ids, sum) = (run[0].ids, Totals::of(run));
            self.pools.entry(ids.pool).or_default().add_times(sum.figures(), sign);
            self.origins.entry(ids.origin).or_default().add_times(sum.figures(), sign);
            *self.burn.entry((ids.pool, run[0].at().floor(QUARTER))).or_default() += Money(sum.cost_usd.0 * sign);
        }
    }

    /// Gives the change in the whole ledger's cost.
    pub fn store(self, tx: Tx, vendor: Vendor) -> Result<Money> {
        let changed = |sql, id, change: &Totals| {
            let stored: Totals = tx.row(sql, [id], |row| row.get(0))?.unwrap_or_default();
            anyhow::Ok([&stored, change].into_iter().sum::<Totals>())
        };
        for (id, change) in &self.pools {
            let sum = changed("SELECT totals FROM pools WHERE id = ?", id, change)?;
            tx.execute("UPDATE pools SET totals = ? WHERE id = ?", (Packed(sum.figures()), id))?;
        }
        for (id, change) in &self.origins {
            let sum = changed("SELECT totals FROM origins WHERE id = ?", id, change)?;
            tx.execute(
                "UPDATE origins SET cost = ?, totals = ? WHERE id = ?",
                (sum.cost_usd, Packed(sum.figures()), id),
            )?;
        }
        tx.add_burn(vendor, self.burn)?;
        Ok(self.pools.values().map(|change| change.cost_usd).sum())
    }
}
