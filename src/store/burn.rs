//! Burn over time, in buckets of several widths, so that any span is a few dozen rows however busy it was.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use anyhow::Result;

use super::Tx;
use super::origins::{POOL, pool};
use crate::model::*;
use crate::policy::{Burn, Scope};

const WIDTHS: [Span; 4] = [Span(1), Span::minutes(1), Span::minutes(30), Span::hours(12)];
/// The two narrowest widths are kept this long. Older spans are rounded outwards to half an hour.
const EXACT_FOR: Span = Span::days(8);
/// A request dated further ahead than this waits for its time.
const CLOCK_SLACK: Span = Span::minutes(5);

fn widths_at(at: Time, now: Time) -> &'static [Span] {
    if at >= (now - EXACT_FOR).floor(WIDTHS[2]) { &WIDTHS } else { &WIDTHS[2..] }
}

#[derive(Default)]
pub struct BurnChanges(Vec<(Vendor, Time, i64, Money)>);

impl BurnChanges {
    pub fn add(&mut self, vendor: Vendor, pool: i64, at: Time, cost: Money) {
        self.0.push((vendor, at, pool, cost));
    }

    pub fn store(mut self, tx: Tx, now: Time) -> Result<()> {
        let mut upsert = tx.connection.prepare_cached(
            "INSERT INTO burn VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET cost = cost + ?5",
        )?;
        // Each width is summed from the one before it.
        for width in WIDTHS {
            self.0.iter_mut().for_each(|change| change.1 = change.1.floor(width));
            let (mut due, old): (Vec<_>, Vec<_>) =
                self.0.into_iter().partition(|change| widths_at(change.1, now).contains(&width));
            due.sort_unstable();
            due.dedup_by(|next, kept| {
                let same = (next.0, next.1, next.2) == (kept.0, kept.1, kept.2);
                kept.3 += if same { next.3 } else { Money::ZERO };
                same
            });
            for (vendor, at, pool, cost) in due.iter().filter(|change| change.3 != Money::ZERO) {
                upsert.execute((*vendor as u8, width.0, at, pool, cost))?;
            }
            self.0 = [due, old].concat();
        }
        Ok(())
    }
}

/// The rules cannot fail, so the first failure is kept here and fails the whole transaction afterwards.
struct StoredBurn<'a> {
    tx: Tx<'a>,
    vendor: Vendor,
    now: Time,
    pools: OnceCell<HashMap<i64, Pool>>,
    sums: RefCell<HashMap<Time, Vec<(i64, Money)>>>,
    failure: OnceCell<anyhow::Error>,
}

impl StoredBurn<'_> {
    fn or_fail<T: Default>(&self, outcome: Result<T>) -> T {
        outcome.map_err(|error| self.failure.set(error)).unwrap_or_default()
    }

    fn buckets_since(&self, from: Time) -> Result<Vec<(i64, Money)>> {
        let sql = "SELECT pool, cost FROM burn WHERE vendor = ? AND width = ? AND at >= ? AND at < ?";
        let widths = widths_at(from, self.now);
        let (mut from, mut buckets) = (from.floor(widths[0]), Vec::new());
        for (index, width) in widths.iter().enumerate() {
            let until = widths.get(index + 1).map_or(self.now + CLOCK_SLACK, |wider| from.ceil(*wider));
            if from < until {
                buckets.extend(
                    self.tx
                        .rows(sql, (self.vendor as u8, width.0, from, until), |row| <(i64, Money)>::try_from(row))?,
                );
            }
            from = until;
        }
        Ok(buckets)
    }

    fn pools(&self) -> &HashMap<i64, Pool> {
        self.pools.get_or_init(|| {
            let sql = format!("SELECT id, {POOL} FROM pools WHERE vendor = ?");
            self.or_fail(self.tx.rows(&sql, [self.vendor], |row| Ok((row.get(0)?, pool(row, 1)?))))
                .into_iter()
                .collect()
        })
    }
}

impl Burn for StoredBurn<'_> {
    fn since(&self, from: Time, scope: Scope) -> Money {
        let counts = |pool: &i64| {
            matches!(scope, Scope::Everything) || self.pools().get(pool).is_some_and(|pool| scope.includes(pool))
        };
        let mut sums = self.sums.borrow_mut();
        let buckets = sums.entry(from).or_insert_with(|| self.or_fail(self.buckets_since(from)));
        buckets.iter().filter(|(pool, _)| counts(pool)).map(|(_, cost)| *cost).sum()
    }

    fn first_from(&self, from: Time) -> Option<Time> {
        let sql = "SELECT at FROM burn WHERE vendor = ? AND width = ? AND at >= ? AND at < ? AND cost > 0 ORDER BY at LIMIT 1";
        let first = |width: Span, from: Time, until: Time| {
            self.or_fail(self.tx.row(sql, (self.vendor as u8, width.0, from, until), |row| row.get(0)))
        };
        let exact_from = (self.now - EXACT_FOR).floor(WIDTHS[2]);
        let old = (from < exact_from).then(|| first(WIDTHS[2], from, exact_from)).flatten();
        old.or_else(|| first(WIDTHS[0], from.max(exact_from), self.now + CLOCK_SLACK))
    }
}

impl Tx<'_> {
    /// Lends `rules` one vendor's burn.
    pub fn with_burn<T>(self, vendor: Vendor, now: Time, rules: impl FnOnce(&dyn Burn) -> T) -> Result<T> {
        let burn = StoredBurn {
            tx: self,
            vendor,
            now,
            pools: OnceCell::new(),
            sums: RefCell::default(),
            failure: OnceCell::new(),
        };
        let answer = rules(&burn);
        burn.failure.into_inner().map_or(Ok(answer), Err)
    }

    pub fn drop_old_detail(self, now: Time) -> Result<()> {
        // A day's margin, for a process whose clock is behind this one's.
        let sql = "DELETE FROM burn WHERE vendor IN (0, 1, 2, 3) AND width IN (?, ?) AND at < ?";
        self.execute(sql, (WIDTHS[0].0, WIDTHS[1].0, now - EXACT_FOR - Span::days(1))).map(drop)
    }
}
