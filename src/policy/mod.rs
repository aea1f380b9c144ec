//! The rules: state + input + now -> events + answer. No I/O, no async and no clock.

mod burn;
mod gauge;
mod quota;
mod series;
mod verdict;

pub use burn::{Burn, Scope};
pub use gauge::{Cause, Demand, WindowStatus};
pub use quota::Quota;
pub use verdict::Verdict;

use crate::config::Config;
use crate::model::{Time, Vendor};

/// Everything outside a vendor's own state that a rule may look at.
#[derive(Clone, Copy)]
pub struct World<'a> {
    pub vendor: Vendor,
    pub now: Time,
    pub config: &'a Config,
    pub burn: &'a dyn Burn,
}
