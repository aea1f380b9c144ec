//! The sums that are kept in step with the ledger, so that no decision and few reports read its requests.

use std::collections::BTreeMap;

use anyhow::Result;
use rusqlite::types::{FromSql, FromSqlResult, ValueRef};
use schemars::JsonSchema;
use serde::Serialize;

use super::blocks::{QUARTER, Row};
use super::burn::BurnChanges;
use crate::model::*;
use crate::store::Tx;
use crate::store::columns::Packed;

#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub requests: i64,
    /// Uncached.
    pub input_tokens: Tokens,
    pub cache_read_tokens: Tokens,
    pub cache_write_tokens: Tokens,
    /// Reasoning included.
    pub output_tokens: Tokens,
    pub cost_usd: Money,
    /// The part of `costUsd` that is on models with no known price.
    pub estimated_cost_usd: Money,
}

/// The cost, marked if any of it is at a guessed price.
impl std::fmt::Display for Totals {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", if self.estimated_cost_usd > Money::ZERO { "~" } else { "" }, self.cost_usd)
    }
}

impl Totals {
    pub fn add(&mut self, other: &Totals) {
        self.add_times(other.figures(), 1);
    }

    pub(super) fn of(rows: &[Row]) -> Totals {
        let mut sum = Totals::default();
        for row in rows {
            let (usage, cost) = (row.usage(), row.cost().0);
            let [input, read, write, output] = [usage.input, usage.cache_read, usage.cache_write(), usage.output];
            sum.add_times([1, input.0, read.0, write.0, output.0, cost, cost * i64::from(row.is_estimated())], 1);
        }
        sum
    }

    /// Their order is part of the store's format.
    fn figures(&self) -> [i64; 7] {
        self.clone().fields().map(|field| *field)
    }

    fn fields(&mut self) -> [&mut i64; 7] {
        [
            &mut self.requests,
            &mut self.input_tokens.0,
            &mut self.cache_read_tokens.0,
            &mut self.cache_write_tokens.0,
            &mut self.output_tokens.0,
            &mut self.cost_usd.0,
            &mut self.estimated_cost_usd.0,
        ]
    }

    fn add_times(&mut self, figures: [i64; 7], factor: i64) {
        for (field, figure) in self.fields().into_iter().zip(figures) {
            *field = field.saturating_add(figure * factor);
        }
    }
}

impl<'a> std::iter::Sum<&'a Totals> for Totals {
    fn sum<I: Iterator<Item = &'a Totals>>(parts: I) -> Totals {
        let mut sum = Totals::default();
        parts.for_each(|part| sum.add(part));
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
