//! All that is known of one vendor's limits.

use serde::{Deserialize, Serialize};

use super::series::Series;
use super::{Demand, Verdict, World};
use crate::model::*;

/// A vendor with no request for this long is unused.
const UNUSED_AFTER: Span = Span::days(7);
/// Clocks of one machine and its vendor differ a little.
const FUTURE: Span = Span::minutes(1);
/// Bounds the state, whatever limit ids and accounts the logs bring.
const MOST_SERIES: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Quota {
    /// The account of the newest request or reading.
    pub account: Option<AccountId>,
    account_seen: Time,
    /// The newest request on a subscription.
    pub subscription_used: Time,
    pub(super) series: Vec<Series>,
}

impl Quota {
    /// Brings every series up to now.
    pub fn advance(&mut self, world: World) {
        let account = self.account.clone();
        for window in [Window::FIVE_HOURS, Window::WEEKLY] {
            self.series_mut(account.as_ref(), None, window);
        }
        self.series.iter_mut().for_each(|series| series.advance(world));
    }

    /// Notes new requests of one pool, made from `first` to `last`.
    pub fn spent(&mut self, pool: &Pool, first: Time, last: Time, world: World) {
        self.series.iter_mut().for_each(|series| series.forget_periods_after(first));
        if pool.billing == Billing::Subscription {
            self.subscription_used = self.subscription_used.max(last.min(world.now));
            self.note_account(pool.account.as_ref(), last.min(world.now));
        }
    }

    /// Takes readings in the order of their own times, never of their files.
    pub fn observe(&mut self, mut observations: Vec<Observation>, world: World) {
        observations.sort_by_key(|observation| observation.reading.at);
        for Observation { limit, window, reading, .. } in &observations {
            if reading.at <= world.now + FUTURE && reading.resets_at.unwrap_or(reading.at + window.length()) > world.now
            {
                self.note_account(reading.account.as_ref(), reading.at);
                let account = reading.account.clone().or(self.account.clone());
                self.series_mut(account.as_ref(), limit.as_ref(), *window).observe(reading, world);
            }
        }
        self.series.iter_mut().for_each(|series| series.learn(world));
    }

    /// What the vendor's windows say to `demand`. Call [`Quota::advance`] first.
    pub fn verdict(&self, demand: &Demand, world: World) -> Verdict {
        let known = |account: &&AccountId| self.series.iter().any(|series| series.account.as_ref() == Some(account));
        let account = demand.account.as_ref().filter(known).or(self.account.as_ref());
        let series = || self.series.iter().filter(|series| series.account.as_ref() == account);
        let read_at = |limit: &Option<ModelLimit>| {
            let readings = series().filter(|other| other.limit == *limit).filter_map(|other| other.latest.as_ref());
            readings.map(|reading| reading.at).max().unwrap_or_default()
        };
        let mut windows: Vec<_> = series().filter_map(|one| one.status(demand, read_at(&one.limit), world)).collect();
        windows.sort_by(|a, b| (&a.models, a.window).cmp(&(&b.models, b.window)));
        let subscribed = !demand.api_key && world.now - self.subscription_used < UNUSED_AFTER;
        let unknown = subscribed && windows.iter().all(|window| window.models.is_some());
        Verdict { vendor: world.vendor, windows, unknown }
    }

    fn note_account(&mut self, account: Option<&AccountId>, at: Time) {
        let Some(account) = account.filter(|_| at >= self.account_seen) else { return };
        // What was learned before any account was named belongs to the first that is.
        for series in self.series.iter_mut().filter(|series| series.account.is_none()) {
            series.account = Some(account.clone());
        }
        (self.account, self.account_seen) = (Some(account.clone()), at);
    }

    fn series_mut(&mut self, account: Option<&AccountId>, limit: Option<&ModelLimit>, window: Window) -> &mut Series {
        let id = |limit: Option<&ModelLimit>| limit.map(|limit| limit.id.clone());
        let is_it = |series: &Series| {
            series.window == window && series.account.as_ref() == account && id(series.limit.as_ref()) == id(limit)
        };
        let index = self.series.iter().position(is_it).unwrap_or_else(|| {
            if self.series.len() >= MOST_SERIES {
                let worth = |series: &Series| {
                    (series.limit.is_none() && series.account == self.account, series.latest.as_ref().map(|r| r.at))
                };
                let stalest = (0..self.series.len()).min_by_key(|&index| worth(&self.series[index]));
                self.series.remove(stalest.unwrap_or_default());
            }
            self.series.push(Series::new(account.cloned(), limit.cloned(), window));
            self.series.len() - 1
        });
        &mut self.series[index]
    }
}
