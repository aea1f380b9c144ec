//! One record for each model request, and the sums that are kept in step with those records.

mod blocks;
mod burn;
mod keys;
mod origins;
mod prices;
mod report;
mod sums;

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::Result;
use blocks::Row;
use origins::Origins;
use prices::Prices;
use sums::Sums;

use super::Tx;
use crate::model::*;
use crate::pricing::{self, Overrides};

const PRICE_EDITION: &str = "prices";
/// A batch this small is the tail of a running session.
const LIVE_WORK: usize = 2;

/// What one batch changed.
#[derive(Debug, Default)]
pub struct Added {
    pub requests: u64,
    pub cost: Money,
    /// Oldest first.
    pub spending: Vec<Spending>,
}

/// Requests of one origin that a batch brought.
#[derive(Debug)]
pub struct Spending {
    pub origin: Arc<Origin>,
    pub first: Time,
    pub last: Time,
}

impl Tx<'_> {
    /// Adds each of one vendor's requests once. A better record of a known request replaces the one that is stored.
    pub fn add_requests(self, vendor: Vendor, requests: &[Request], overrides: &Overrides, now: Time) -> Result<Added> {
        let (prices, mut origins) = (Prices::new(self, overrides), Origins::new(self));
        let mut prices = if requests.len() <= LIVE_WORK { prices.looking_ahead() } else { prices };
        let (mut rows, mut added) = (Vec::new(), Added::default());
        let runs = requests.chunk_by(|a, b| Arc::ptr_eq(&a.origin, &b.origin));
        for run in runs.filter(|run| run[0].origin.vendor == vendor) {
            let (origin, ids) = (run[0].origin.clone(), origins.intern(&run[0].origin)?);
            let mut spending = Spending { origin, first: run[0].at, last: run[0].at };
            for request in run {
                rows.push(Row::new(request, ids, prices.card(vendor, ids.pool, request.at)?));
                (spending.first, spending.last) = (spending.first.min(request.at), spending.last.max(request.at));
            }
            added.spending.push(spending);
            let own = run.iter().filter(|request| request.main_thread && !request.copied);
            own.max_by_key(|request| request.at)
                .map(|newest| self.note_activity(newest, ids.origin, now))
                .transpose()?;
        }
        added.spending.sort_by_key(|spending| spending.last);

        let mut sums = Sums::default();
        let replaced = self.keep_best(&mut rows, &mut sums)?;
        sums.count(&rows, 1);
        self.index(&self.append(vendor, rows.iter().collect())?)?;
        (added.requests, added.cost) = ((rows.len() - replaced) as u64, sums.store(self, vendor)?);
        Ok(added)
    }

    /// Leaves in `rows` only the best record of each request, takes worse ones out of the ledger, and counts those.
    fn keep_best(self, rows: &mut Vec<Row>, sums: &mut Sums) -> Result<usize> {
        let mut order: Vec<(i64, usize)> = rows.iter().map(|row| row.key).zip(0..).collect();
        order.sort_unstable();
        let best = |same: &[(i64, usize)]| same.iter().copied().min_by_key(|(_, index)| Reverse(rows[*index].rank()));
        let (keys, best): (Vec<_>, Vec<_>) = order.chunk_by(|a, b| a.0 == b.0).filter_map(best).unzip();
        let (mut is_kept, mut replaced) = (vec![false; rows.len()], 0);
        best.iter().for_each(|index| is_kept[*index] = true);

        for id in self.blocks_of(&keys)? {
            let mut block = self.block(id)?;
            let is_beaten = |stored: &mut Row| {
                keys.binary_search(&stored.key).is_ok_and(|found| {
                    is_kept[best[found]] = rows[best[found]].rank() > stored.rank();
                    is_kept[best[found]]
                })
            };
            let beaten: Vec<_> = block.extract_if(.., is_beaten).collect();
            if !beaten.is_empty() {
                self.save_block(id, &block)?;
                sums.count(&beaten, -1);
                replaced += beaten.len();
            }
        }
        let mut is_kept = is_kept.into_iter();
        rows.retain(|_| is_kept.next() == Some(true));
        Ok(replaced)
    }

    pub fn prices_are_current(self, overrides: &Overrides) -> Result<bool> {
        Ok(self.load(PRICE_EDITION)? == Some(pricing::edition(overrides)))
    }

    /// Prices the whole ledger again.
    pub fn reprice(self, overrides: &Overrides) -> Result<()> {
        self.forget_all("rates/")?;
        let mut prices = Prices::new(self, overrides);
        for vendor in Vendor::ALL {
            let mut sums = Sums::default();
            for id in self.block_ids(vendor)? {
                let old = self.block(id)?;
                let priced = |row: &Row| Ok(row.priced(prices.card(vendor, row.ids.pool, row.at())?));
                let new: Vec<_> = old.iter().map(priced).collect::<Result<_>>()?;
                if new != old {
                    self.save_block(id, &new)?;
                    sums.count(&old, -1);
                    sums.count(&new, 1);
                }
            }
            sums.store(self, vendor)?;
        }
        self.save(PRICE_EDITION, &pricing::edition(overrides))
    }
}
