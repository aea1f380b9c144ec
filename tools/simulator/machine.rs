//! The user's machine: the real rules, with a ledger and a clock of their own.

use std::cell::RefCell;

use usage_governor::config::Config;
use usage_governor::model::*;
use usage_governor::policy::{Quota, World};

use crate::ledger::Ledger;

pub struct Machine {
    pub vendor: Vendor,
    pub config: Config,
    pub ledger: Ledger,
    /// By this machine's clock, which may be wrong.
    pub now: Time,
    pub quota: Quota,
    pub events: RefCell<Vec<Event>>,
}

impl Machine {
    pub fn new(vendor: Vendor, config: Config, now: Time) -> Machine {
        Machine { vendor, config, now, ledger: Ledger::default(), quota: Quota::default(), events: RefCell::default() }
    }

    pub fn apply<T>(&mut self, rules: impl FnOnce(&mut Quota, World) -> T) -> T {
        let Machine { vendor, config, ledger, now, quota, events } = self;
        rules(quota, World { vendor: *vendor, now: *now, config, burn: ledger, events })
    }
}
