//! What admitted tasks are expected to spend yet.

use serde::{Deserialize, Serialize};

use crate::model::*;

/// A hold whose session shows no sign of life for this long is free again.
pub const HOLD_LASTS: Span = Span::minutes(30);
/// Holds end at no known time.
pub const LOOK_AGAIN_AFTER: Span = Span::minutes(1);
const TASKS_REMEMBERED: usize = 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hold {
    pub session: SessionId,
    /// A task whose vendor is not known holds against every one.
    pub vendor: Option<Vendor>,
    pub api_key: bool,
    pub estimate: Estimate,
    /// Empty for a learned estimate.
    pub stories: Vec<StoryId>,
    /// What its session had cost when the task began, and what the task has cost since.
    pub cost_before: Money,
    pub burnt: Money,
    /// The part of that which the ledger has under another session's name.
    pub booked_elsewhere: Money,
    pub renewed_at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Estimate {
    Given(Money),
    Learned(Money),
}

impl Estimate {
    pub fn given(self) -> Option<Money> {
        if let Estimate::Given(amount) = self { Some(amount) } else { None }
    }

    pub fn amount(self) -> Money {
        let (Estimate::Given(amount) | Estimate::Learned(amount)) = self;
        amount
    }
}

impl Hold {
    /// Real burn draws a hold down, so that nothing is counted twice.
    pub fn left(&self) -> Money {
        (self.estimate.amount() - self.burnt).max(Money::ZERO)
    }

    pub fn draw_down(&mut self, session_cost: Money) {
        self.burnt = (session_cost - self.cost_before).max(Money::ZERO) + self.booked_elsewhere;
    }

    pub fn expires_at(&self) -> Time {
        self.renewed_at + HOLD_LASTS
    }

    /// Renewing on every tool call would be a write each time.
    pub fn renew(&mut self, now: Time) {
        if now - self.renewed_at > HOLD_LASTS * 0.1 {
            self.renewed_at = now;
        }
    }
}

/// What other tasks hold against one vendor.
#[derive(Clone, Copy, Debug, Default)]
pub struct Held {
    pub all: Money,
    pub on_subscription: Money,
}

impl Held {
    pub fn of(holds: &[Hold], vendor: Vendor) -> Held {
        let holds = holds.iter().filter(|hold| hold.vendor.is_none_or(|own| own == vendor));
        let on_subscription = holds.clone().filter(|hold| !hold.api_key).map(Hold::left).sum();
        Held { all: holds.map(Hold::left).sum(), on_subscription }
    }
}

/// What one vendor's latest tasks cost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskCosts(Vec<Money>);

impl TaskCosts {
    pub fn learn(&mut self, cost: Money) {
        if cost > Money::ZERO {
            self.0.insert(0, cost);
            self.0.truncate(TASKS_REMEMBERED);
        }
    }

    /// The mean, since it is the sum of many holds that has to be right.
    pub fn estimate(&self) -> Estimate {
        Estimate::Learned(self.0.iter().copied().sum::<Money>().scale(1, self.0.len().max(1) as i64))
    }
}
