//! A ledger in memory, with running totals.

use usage_governor::model::{Money, Pool, Time};
use usage_governor::policy::{Burn, Scope};

#[derive(Default)]
pub struct Ledger(Vec<(Pool, Totals)>);

/// Each request's time, and the cost up to and including it.
#[derive(Default)]
struct Totals(Vec<(Time, Money)>);

impl Totals {
    /// Questions are nearly always about the last few requests, so the search starts there.
    fn count_before(&self, time: Time) -> usize {
        let mut reach = 1;
        while reach < self.0.len() && self.0[self.0.len() - reach].0.0 >= time.0 {
            reach *= 4;
        }
        let start = self.0.len().saturating_sub(reach);
        start + self.0[start..].partition_point(|(at, _)| at.0 < time.0)
    }

    fn of_first(&self, count: usize) -> Money {
        if count == 0 { Money::ZERO } else { self.0[count - 1].1 }
    }
}

impl Ledger {
    pub fn add(&mut self, pool: &Pool, at: Time, cost: Money) {
        let index = self.0.iter().position(|(known, _)| known == pool).unwrap_or_else(|| {
            self.0.push((pool.clone(), Totals::default()));
            self.0.len() - 1
        });
        let totals = &mut self.0[index].1;
        let place = totals.count_before(at);
        totals.0.insert(place, (at, totals.of_first(place)));
        totals.0[place..].iter_mut().for_each(|(_, total)| *total += cost);
    }
}

impl Burn for Ledger {
    fn since(&self, from: Time, scope: Scope) -> Money {
        let pools = self.0.iter().filter(|(pool, _)| scope.includes(pool));
        pools.map(|(_, totals)| totals.of_first(totals.0.len()) - totals.of_first(totals.count_before(from))).sum()
    }

    fn first_from(&self, from: Time) -> Option<Time> {
        self.0.iter().filter_map(|(_, totals)| Some(totals.0.get(totals.count_before(from))?.0)).min()
    }
}
