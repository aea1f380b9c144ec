//! One window of one limit of one account: where it starts and ends, and what the vendor's meter says.

use serde::{Deserialize, Serialize};

use super::{Scope, World};
use crate::model::*;

/// Capacity is learned only from this much movement of the meter, and this much burn.
const LEAST_RISE: Percent = Percent::points(5);
const LEAST_BURN: Money = Money(250_000);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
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
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Period {
    pub end: Time,
    /// The vendor gave this end; otherwise it follows from the first request.
    pub dated: bool,
}

/// What is believed of the vendor's meter in the current window.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Meter {
    pub first: (Time, Percent),
    pub high: Reading,
    pub resets_at: Option<Time>,
}

impl Meter {
    pub fn new(reading: &Reading) -> Meter {
        Meter { first: (reading.at, reading.used_pct), high: reading.clone(), resets_at: reading.resets_at }
    }

    /// With no reset time, a reading stands until all that it counted must have left the window.
    pub fn end(&self, window: Window) -> Time {
        self.resets_at.unwrap_or(self.high.at + window.length())
    }

    /// Takes a reading that is at least as high as any before. A fall changes nothing.
    pub fn raise(&mut self, reading: &Reading) {
        if (reading.used_pct, reading.at) <= (self.high.used_pct, self.high.at) {
            return;
        }
        // An unused window has not started, so its reset time slides.
        if self.resets_at.is_none() || self.high.used_pct == Percent::ZERO {
            self.resets_at = reading.resets_at.or(self.resets_at);
        }
        self.high = reading.clone();
    }
}

impl Series {
    pub fn new(account: Option<AccountId>, limit: Option<ModelLimit>, window: Window) -> Series {
        let (period, meter, latest) = (None, None, None);
        Series { account, limit, window, period, ended: Time(0), meter, latest, learned: None, learned_before: None }
    }

    pub fn quota_scope(&self) -> Scope<'_> {
        Scope::Quota { account: self.account.as_ref(), limit: self.limit.as_ref() }
    }

    pub fn configured_budget(&self, world: World) -> Option<Money> {
        world.config.budgets_of(world.vendor).of(self.window).filter(|_| self.limit.is_none())
    }

    /// Use on another machine makes a window look smaller than it is, never larger, so a low estimate is taken slowly.
    pub fn capacity(&self) -> Option<Money> {
        match self.learned {
            Some(learned) => Some(learned.max(self.learned_before.unwrap_or_default().scale(4, 5))),
            None => self.learned_before,
        }
    }

    pub fn learn(&mut self, world: World) {
        let Some(Meter { first: (first_at, first_used), high, .. }) = &self.meter else { return };
        let rise = high.used_pct - *first_used;
        if rise >= LEAST_RISE {
            let burn = world.burn.between(*first_at, high.at, self.quota_scope());
            self.learned = Some(burn.scale(Percent::FULL.0, rise.0)).filter(|_| burn >= LEAST_BURN);
        }
    }

    /// Starts the meter afresh, keeping what the old one taught.
    pub fn replace_meter(&mut self, meter: Option<Meter>) {
        (self.learned_before, self.learned) = (self.capacity(), None);
        self.meter = meter;
    }

    /// Ends whatever has run out by now, and opens the period that the ledger or the vendor says is running.
    pub fn advance(&mut self, world: World) {
        if self.meter.as_ref().is_some_and(|meter| meter.end(self.window) <= world.now) {
            // A reading that was not believed then may be of the window that runs now.
            let running = self
                .latest
                .as_ref()
                .filter(|latest| latest.resets_at.is_some_and(|end| end.later_reset_than(world.now)));
            self.replace_meter(running.map(Meter::new));
        }
        let used_meter = self.meter.as_ref().filter(|meter| meter.high.used_pct > Percent::ZERO);
        let dated = used_meter.and_then(|meter| meter.resets_at).map(|end| Period { end, dated: true });
        loop {
            match self.period {
                Some(period) if period.end <= world.now => (self.ended, self.period) = (period.end, None),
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

    pub fn observe(&mut self, reading: &Reading, world: World) {
        match &mut self.meter {
            // A late reading of the window before.
            Some(meter)
                if reading.at + self.window.length() + Span::minutes(2) < meter.resets_at.unwrap_or_default() =>
            {
                return;
            }
            Some(meter) => meter.raise(reading),
            None => self.meter = Some(Meter::new(reading)),
        }
        if self.latest.as_ref().is_none_or(|latest| latest.at < reading.at) {
            self.latest = Some(reading.clone());
        }
        self.advance(world);
    }
}
