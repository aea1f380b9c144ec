//! One window of one limit of one account: where it starts and ends, and what the vendor's meter says.

use serde::{Deserialize, Serialize};

use super::detector::Candidate;
use super::meter::Meter;
use super::restore::Undo;
use super::{Scope, World};
use crate::model::*;

/// Capacity is learned only from this much movement of the meter, and this much burn.
const LEAST_RISE: Percent = Percent::points(5);
const LEAST_BURN: Money = Money(250_000);
/// Enough to learn a small plan's capacity from, and far from filling it.
const BLIND_AFTER: Money = Money(3_000_000);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Series {
    pub account: Option<AccountId>,
    pub limit: Option<ModelLimit>,
    pub window: Window,
    /// The window that the budget counts in.
    pub period: Option<Period>,
    /// When the last period ended.
    pub ended: Time,
    pub meter: Option<Meter>,
    /// The newest reading, believed or not.
    pub latest: Option<Reading>,
    /// The burn that fills the window, as learned in this window and in earlier ones.
    pub learned: Option<Money>,
    pub learned_before: Option<Money>,
    pub plan: Option<String>,
    /// When the last meter ended, and how high it stood.
    pub rolled_over: Option<(Time, Percent)>,
    /// The end of the last window whose hit is in the journal.
    pub last_hit_end: Time,
    pub cut: Option<Cut>,
    pub synced: Option<Synced>,
    pub candidate: Option<Candidate>,
    pub discarded: Option<(CandidateId, Reason)>,
    /// The first low reading of the last reset that was believed. What was read before it is moot.
    pub reset_at: Time,
    /// A wrong clock has dated readings up to this time. When it comes, a log that is read again would pass for news.
    pub misdated_until: Time,
    pub undo: Option<Box<Undo>>,
    pub last_automatic_restore: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Period {
    pub end: Time,
    /// The vendor gave this end; otherwise it follows from the first request.
    pub dated: bool,
}

/// After a restore the budget counts `carried`, and the burn after `at`, in place of the period's own burn.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Synced {
    pub at: Time,
    pub carried: Money,
}

impl Series {
    pub fn new(account: Option<AccountId>, limit: Option<ModelLimit>, window: Window) -> Series {
        Series { account, limit, window, ..Series::default() }
    }

    pub fn name(&self, world: World) -> SeriesName {
        let models = self.limit.as_ref().map(|limit| limit.models.clone());
        let limit_id = self.limit.as_ref().filter(|limit| limit.id != limit.models).map(|limit| limit.id.clone());
        SeriesName { vendor: world.vendor, window: self.window, models, limit_id, account: self.account.clone() }
    }

    pub fn quota_scope(&self) -> Scope<'_> {
        Scope::Quota { account: self.account.as_ref(), limit: self.limit.as_ref() }
    }

    pub fn configured_budget(&self, world: World) -> Option<Money> {
        world.config.budgets_of(world.vendor).of(self.window).filter(|_| self.limit.is_none())
    }

    pub fn budget(&self, world: World) -> Option<Money> {
        self.cut.map(|cut| cut.budget).or(self.configured_budget(world))
    }

    /// A budget that only a cut made stands for the subscription, so it counts what the subscription counts.
    pub fn budget_scope(&self, world: World) -> Scope<'_> {
        if self.configured_budget(world).is_some() { Scope::Everything } else { self.quota_scope() }
    }

    pub fn budget_burn(&self, world: World) -> Money {
        let scope = self.budget_scope(world);
        match (self.synced, self.period) {
            (Some(Synced { at, carried }), _) => carried + world.burn.after(at, scope),
            (None, Some(period)) => world.burn.since(period.end - self.window.length(), scope),
            (None, None) => Money::ZERO,
        }
    }

    /// Use on another machine makes a window look smaller than it is, never larger, so a low estimate is taken slowly.
    pub fn capacity(&self) -> Option<Money> {
        match self.learned {
            Some(learned) => Some(learned.max(self.learned_before.unwrap_or_default().scale(4, 5))),
            None => self.learned_before,
        }
    }

    /// Without a capacity the gauge stands still between readings, and a burst can fill the window unseen.
    pub fn is_blind(&self, world: World) -> bool {
        let unread = |latest: &Reading| world.burn.after(latest.at, self.quota_scope()) >= BLIND_AFTER;
        self.capacity().is_none() && self.latest.as_ref().is_some_and(unread)
    }

    pub fn learn(&mut self, world: World) {
        let Some(Meter { first: (first_at, first_used), high, .. }) = &self.meter else { return };
        let rise = high.used_pct - *first_used;
        if rise >= LEAST_RISE {
            let burn = world.burn.between(*first_at, high.at, self.quota_scope());
            self.learned = (burn >= LEAST_BURN).then(|| burn.scale(Percent::FULL.0, rise.0));
        }
    }

    /// Starts the meter afresh, keeping what the old one taught.
    pub fn replace_meter(&mut self, meter: Option<Meter>) {
        (self.learned_before, self.learned) = (self.capacity(), None);
        self.meter = meter;
    }

    /// Ends whatever has run out by now, and opens the period that the ledger or the vendor says is running.
    pub fn advance(&mut self, world: World) {
        self.survive_clock_going_back(world);
        self.expire_cut(world);
        self.expire_candidate(world);
        self.expire_undo(world);
        if let Some(meter) = self.meter.as_ref().filter(|meter| meter.end(self.window) <= world.now) {
            self.rolled_over = Some((meter.end(self.window), meter.high.used_pct));
            // A reading that was not believed then may be of the window that runs now.
            let runs = |latest: &&Reading| latest.resets_at.is_some_and(|end| end.later_reset_than(world.now));
            let running = self.latest.as_ref().filter(runs).filter(|latest| !self.carries_over(latest));
            self.replace_meter(running.map(Meter::new));
        }
        let used_meter = self.meter.as_ref().filter(|meter| meter.high.used_pct > Percent::ZERO);
        let dated = used_meter.and_then(|meter| meter.resets_at).map(|end| Period { end, dated: true });
        loop {
            match self.period {
                Some(period) if period.end <= world.now => {
                    (self.ended, self.period, self.synced) = (period.end, None, None)
                }
                Some(period) if period.dated || dated.is_none() => return,
                _ => {
                    let first_request = || world.burn.first_from(self.ended);
                    self.period =
                        dated.or_else(|| Some(Period { end: first_request()? + self.window.length(), dated: false }));
                    if self.period.is_none() {
                        return;
                    }
                }
            }
        }
    }

    /// A request from before the running period has come to light, so the chain of periods may start elsewhere.
    pub fn forget_periods_after(&mut self, at: Time) {
        let start = self.period.map_or(self.ended, |period| period.end - self.window.length());
        if at < start && self.latest.is_none() {
            (self.period, self.ended) = (None, Time(0));
        }
    }
}
