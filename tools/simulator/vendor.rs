//! The truth: one account's limits as its vendor keeps them.

use usage_governor::model::*;

pub const WINDOWS: [Window; 2] = [Window::FIVE_HOURS, Window::WEEKLY];
const WEEK_IN_SHORT_WINDOWS: i64 = 5;

/// What an early reset does to the reset time.
#[derive(Clone, Copy, Debug)]
pub enum Date {
    Kept,
    Moved,
    /// There is none until the next request starts a window.
    Nulled,
}

#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub window: Window,
    capacity: Money,
    used: Money,
    pub ends: Option<Time>,
    /// Goes up whenever the meter truly falls, on schedule or not.
    pub era: u32,
    /// How often it fell before its reset time.
    pub early_falls: u32,
    /// When the last window rolled over, and how full it was.
    pub rolled_over: (Time, Percent),
}

impl Limit {
    /// Vendors report whole points.
    pub fn level(&self) -> Percent {
        Percent::points(self.used.percent_of(self.capacity).0.min(Percent::FULL.0) / 100)
    }

    pub fn reset_early(&mut self, date: Date, now: Time) {
        self.used = Money::ZERO;
        (self.era, self.early_falls) = (self.era + 1, self.early_falls + 1);
        self.ends = match date {
            Date::Kept => self.ends,
            Date::Moved => Some(now + self.window.length()),
            Date::Nulled => None,
        };
    }
}

pub struct Account {
    pub limits: [Limit; 2],
    pub plan: u32,
}

impl Account {
    /// `capacity` is what five hours hold.
    pub fn new(capacity: Money) -> Account {
        let limit = |window| Limit {
            window,
            capacity: if window == Window::WEEKLY { capacity.scale(WEEK_IN_SHORT_WINDOWS, 1) } else { capacity },
            used: Money::ZERO,
            ends: None,
            era: 0,
            early_falls: 0,
            rolled_over: Default::default(),
        };
        Account { limits: WINDOWS.map(limit), plan: 0 }
    }

    pub fn advance(&mut self, now: Time) {
        for limit in &mut self.limits {
            if let Some(ended) = limit.ends.take_if(|ends| *ends <= now) {
                limit.rolled_over = (ended, limit.level());
                (limit.used, limit.era) = (Money::ZERO, limit.era + 1);
            }
        }
    }

    /// Serves a request, or gives the index of the limit that refuses it.
    pub fn serve(&mut self, cost: Money, now: Time) -> Result<(), usize> {
        if let Some(full) = self.limits.iter().rposition(|limit| limit.used >= limit.capacity) {
            return Err(full);
        }
        for limit in &mut self.limits {
            limit.used += cost;
            limit.ends.get_or_insert(now + limit.window.length());
        }
        Ok(())
    }

    /// Moves to a plan twice the size, or back. What was used stays used, so a larger plan hands quota back.
    pub fn change_plan(&mut self) {
        self.plan += 1;
        let grows = self.plan % 2 == 1;
        for limit in &mut self.limits {
            limit.capacity = if grows { limit.capacity.scale(2, 1) } else { limit.capacity.scale(1, 2) };
            (limit.era, limit.early_falls) = (limit.era + u32::from(grows), limit.early_falls + u32::from(grows));
        }
    }
}
