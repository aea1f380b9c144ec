//! What befalls a life. All of it comes far more often than in earnest, and it overlaps.

use usage_governor::config::VendorBudgets;
use usage_governor::model::*;

use super::life::{CAPACITY, Life, Session};
use super::promptness::Hindrance;
use crate::lies::{Lie, Spell};
use crate::vendor::Date;

impl Life<'_> {
    /// Lets one thing happen, and gives the wait for the next.
    pub fn happen(&mut self) -> Span {
        let now = self.now;
        match self.dice.between(0.0, 100.0) as u32 {
            0..16 => self.reset_early(),
            16..46 => self.start_lying(),
            46..62 => self.spend_elsewhere(),
            62..76 => self.replay(),
            76..82 => self.sleep(),
            82..86 => self.stop_governor(),
            86..91 => self.throttled_until = now + self.dice.minutes(5.0, 120.0),
            91..95 => {
                let by = self.dice.minutes(2.0, 600.0) * self.dice.pick(&[-1.0, 1.0]);
                let until = now + self.dice.minutes(5.0, 300.0);
                self.jump_clock(by, until);
            }
            95..97 => self.switch_account(),
            97..98 => self.accounts[self.account].change_plan(),
            _ if self.machine.config.vendors.is_empty() => {}
            _ => self.set_budgets(),
        }
        self.dice.wait(Span::hours(5))
    }

    /// From light work to work that empties five hours' quota in one.
    pub fn plan_session(&mut self) {
        let start = self.session.next_request;
        self.session = Session {
            until: start + self.dice.minutes(30.0, 480.0),
            next_request: start,
            request_cost: Percent::new(self.dice.pick(&[0.5, 1.5, 3.0, 5.0, 8.0])).of(CAPACITY),
            obeys: self.dice.chance(0.5),
        };
    }

    fn start_session_soon(&mut self) {
        self.session.next_request = self.now + self.dice.minutes(0.5, 30.0);
        self.plan_session();
    }

    pub fn set_budgets(&mut self) {
        let mut budget = |windows: f64| Some(Percent::new(windows * self.dice.between(70.0, 150.0)).of(CAPACITY));
        let budgets = VendorBudgets { budget_weighted: budget(1.0), weekly_budget_weighted: budget(5.0) };
        self.machine.config.vendors.insert(self.machine.vendor, budgets);
    }

    fn some_slots(&mut self) -> &'static [usize] {
        self.dice.pick(&[&[0][..], &[1], &[0, 1], &[0, 1]])
    }

    fn reset_early(&mut self) {
        let date = self.dice.pick(&[Date::Kept, Date::Moved, Date::Nulled]);
        for &slot in self.some_slots() {
            self.accounts[self.account].limits[slot].reset_early(date, self.now);
        }
        if self.dice.chance(0.3) {
            self.start_session_soon();
        }
    }

    fn start_lying(&mut self) {
        let (lie, from) = (self.dice.pick(&Lie::SPELLS), self.now);
        let until = from + self.dice.minutes(2.0, 360.0);
        for &slot in self.some_slots() {
            self.spells[slot] = Some(Spell { lie, from, until, before: self.accounts[self.account].limits[slot] });
        }
    }

    fn spend_elsewhere(&mut self) {
        let cost = Percent::new(self.dice.between(1.0, 80.0)).of(CAPACITY);
        // The other machine may be refused, and this one never hears of it.
        self.accounts[self.account].serve(cost, self.now).ok();
    }

    /// A resumed session or a copied log brings old readings again, under their own dates.
    fn replay(&mut self) {
        if self.now >= self.down_until {
            let back = self.dice.pick(&[1, 3, 10, 100]);
            let start = self.seen.len().saturating_sub(back);
            let replayed = self.seen[start..self.seen.len().min(start + 5)].to_vec();
            for mut samples in replayed {
                samples.iter_mut().for_each(|sample| sample.replayed = true);
                self.observe(&samples);
            }
        }
    }

    fn stop_governor(&mut self) {
        self.down_until = self.down_until.max(self.now + self.dice.minutes(20.0, 1440.0));
        self.promptness.hinder(Hindrance::NotRunning, self.now, self.down_until);
    }

    fn sleep(&mut self) {
        self.stop_governor();
        self.session.next_request = self.session.next_request.max(self.down_until);
    }

    fn switch_account(&mut self) {
        if self.pools[0].account.is_some() {
            (self.account, self.spells) = (1 - self.account, [None; 2]);
            self.promptness.hinder(Hindrance::AccountSwitch, self.now, self.now);
        }
    }
}
