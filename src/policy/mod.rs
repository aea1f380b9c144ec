//! The rules: state + input + now -> events + answer. No I/O, no async and no clock.

mod advisory;
mod breaker;
mod burn;
mod cadence;
mod ceilings;
mod cuts;
mod detector;
mod enforcement;
mod gauge;
mod holds;
mod intake;
mod meter;
mod quota;
mod recall;
mod replay;
mod restore;
mod series;
mod session;
mod verdict;

use std::cell::RefCell;

pub use advisory::{Advisories, Advisory};
pub use breaker::Breaker;
pub use burn::{Burn, Scope};
pub use cadence::{Cadence, INTERVAL, Need, SUSPENSION};
pub use ceilings::{Grant, RATE_OVER, Standing, Story};
pub use enforcement::{Enforcement, Moment, Ruling, ToolKind};
pub use gauge::{Cause, Demand, WindowStatus};
pub use holds::{Estimate, HOLD_LASTS, Held, Hold, TaskCosts};
pub use quota::Quota;
pub use replay::{Fit, PastRequest, Replay, Trial};
pub use session::Session;
pub use verdict::Verdict;

use crate::config::Config;
use crate::model::{Event, Reason, Time, Vendor, Why};

/// Everything outside a vendor's own state that a rule may look at, and the list that its events go to.
#[derive(Clone, Copy)]
pub struct World<'a> {
    pub vendor: Vendor,
    pub now: Time,
    pub config: &'a Config,
    pub burn: &'a dyn Burn,
    pub events: &'a RefCell<Vec<Event>>,
}

impl World<'_> {
    fn record(self, event: Event) {
        self.events.borrow_mut().push(event);
    }

    fn skip(self, what: impl ToString, reason: Reason) {
        self.record(Event::Skipped { vendor: self.vendor, what: what.to_string(), reason: Why::Rule(reason) });
    }

    /// Tries something out, and drops its events.
    fn suppose<T>(self, rules: impl FnOnce(World) -> T) -> T {
        rules(World { events: &RefCell::default(), ..self })
    }
}
