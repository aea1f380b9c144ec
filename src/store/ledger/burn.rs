//! Burn over time. Each day has its sums by the quarter of an hour, so a span needs the requests of one quarter only.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use anyhow::Result;

use super::blocks::{QUARTER, Row};
use super::origins::{POOL, pool};
use crate::model::*;
use crate::policy::{Burn, Scope};
use crate::store::Tx;
use crate::store::columns::Packed;

const DAY: Span = Span::days(1);
/// A request dated further ahead than this waits for its time.
const CLOCK_SLACK: Span = Span::minutes(5);

/// For each pool, the quarters in which it spent, by their number in the day, and what they cost.
type Day = Vec<(i64, Vec<(u8, i64)>)>;

type ByPool = Vec<(i64, Money)>;

/// Costs by pool and quarter.
pub type BurnChanges = BTreeMap<(i64, Time), Money>;

fn number_in_day(quarter: Time) -> u8 {
    ((quarter - quarter.floor(DAY)).0 / QUARTER.0) as u8
}

/// The value for `key` in a short list, which gains one if it has none.
fn slot<K: PartialEq, V: Default>(list: &mut Vec<(K, V)>, key: K) -> &mut V {
    let index = list.iter().rposition(|(known, _)| *known == key).unwrap_or_else(|| {
        list.push((key, V::default()));
        list.len() - 1
    });
    &mut list[index].1
}

impl Tx<'_> {
    pub(super) fn add_burn(self, vendor: Vendor, changes: BurnChanges) -> Result<()> {
        let mut days = BTreeMap::new();
        for ((pool, quarter), cost) in changes {
            let start = quarter.floor(DAY);
            let day = match days.entry(start) {
                Entry::Occupied(day) => day.into_mut(),
                Entry::Vacant(day) => day.insert(self.days(vendor, start, start + DAY)?.pop().unwrap_or_default().1),
            };
            let sum = slot(slot(day, pool), number_in_day(quarter));
            *sum = sum.saturating_add(cost.0);
        }
        let save = |(start, day)| self.execute("REPLACE INTO days VALUES (?, ?)", (day_id(vendor, start), Packed(day)));
        days.into_iter().try_for_each(|day| save(day).map(drop))
    }

    fn days(self, vendor: Vendor, from: Time, until: Time) -> Result<Vec<(Time, Day)>> {
        let (first, sql) = (day_id(vendor, from), "SELECT id, burn FROM days WHERE id BETWEEN ? AND ?");
        self.rows(sql, (first, day_id(vendor, until - Span(1))), |row| {
            let (id, Packed(day)): (i64, _) = row.try_into()?;
            Ok((from.floor(DAY) + Span::days(id - first), day))
        })
    }

    /// Lends `rules` one vendor's burn.
    pub fn with_burn<T>(self, vendor: Vendor, now: Time, rules: impl FnOnce(&dyn Burn) -> T) -> Result<T> {
        let (pools, loaded, failure) = Default::default();
        let burn = StoredBurn { tx: self, vendor, now, pools, loaded, failure };
        let answer = rules(&burn);
        burn.failure.into_inner().map_or(Ok(answer), Err)
    }
}

/// Keeps a vendor's days together and in order.
fn day_id(vendor: Vendor, time: Time) -> i64 {
    ((vendor as i64) << 32) + time.0.div_euclid(DAY.0)
}

/// The rules cannot fail, so the first failure is kept here and fails the whole transaction afterwards.
struct StoredBurn<'a> {
    tx: Tx<'a>,
    vendor: Vendor,
    now: Time,
    pools: OnceCell<BTreeMap<i64, Pool>>,
    loaded: RefCell<Loaded>,
    failure: OnceCell<anyhow::Error>,
}

#[derive(Default)]
struct Loaded {
    /// Every day from this one on is in `days`.
    from: Option<Time>,
    days: Vec<(Time, Day)>,
    /// Each pool's cost from a time to the end of its quarter.
    edges: Vec<(Time, Option<ByPool>)>,
}

impl StoredBurn<'_> {
    fn or_fail<T: Default>(&self, outcome: Result<T>) -> T {
        outcome.map_err(|error| self.failure.set(error)).unwrap_or_default()
    }

    fn counts(&self, id: i64, scope: Scope) -> bool {
        let load = || {
            let sql = format!("SELECT id, {POOL} FROM pools WHERE vendor = ?");
            self.or_fail(self.tx.rows(&sql, [self.vendor], |row| Ok((row.get(0)?, pool(row, 1)?))))
                .into_iter()
                .collect()
        };
        matches!(scope, Scope::Everything)
            || self.pools.get_or_init(load).get(&id).is_some_and(|pool| scope.includes(pool))
    }

    fn edge(&self, from: Time) -> Result<ByPool> {
        let mut sums = Vec::new();
        let add = |rows: &[Row]| rows.iter().for_each(|row| *slot(&mut sums, row.ids.pool) += row.cost());
        self.tx.visit_blocks(self.vendor, from..from.ceil(QUARTER), add).map(|()| sums)
    }
}

impl Burn for StoredBurn<'_> {
    fn since(&self, from: Time, scope: Scope) -> Money {
        let Loaded { from: loaded_from, days, edges } = &mut *self.loaded.borrow_mut();
        let (first_day, unloaded_until) = (from.floor(DAY), loaded_from.unwrap_or(Time::MAX));
        if first_day < unloaded_until {
            days.extend(self.or_fail(self.tx.days(self.vendor, first_day, unloaded_until)));
            *loaded_from = Some(first_day);
        }
        // Who asks about the future wants to know what a wrong clock has put there.
        let until = if from > self.now { Time::MAX } else { self.now + CLOCK_SLACK };
        let (mut sum, mut has_edge) = (Money::ZERO, false);
        for (start, day) in days.iter().filter(|(start, _)| *start >= first_day) {
            for &(number, cost) in day.iter().filter(|(pool, _)| self.counts(*pool, scope)).flat_map(|pool| &pool.1) {
                let quarter = *start + Span(QUARTER.0 * i64::from(number));
                has_edge |= quarter < from && from < quarter + QUARTER;
                sum += if (from..until).contains(&quarter) { Money(cost) } else { Money::ZERO };
            }
        }
        let edge = has_edge.then(|| slot(edges, from).get_or_insert_with(|| self.or_fail(self.edge(from))));
        sum + edge.into_iter().flatten().filter(|(pool, _)| self.counts(*pool, scope)).map(|(_, cost)| *cost).sum()
    }

    fn first_from(&self, from: Time) -> Option<Time> {
        self.or_fail(self.tx.first_request(self.vendor, from..self.now + CLOCK_SLACK))
    }
}
