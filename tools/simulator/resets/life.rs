//! One user's requests, probes and confirmations, in order of true time.

use usage_governor::config::Config;
use usage_governor::model::*;
use usage_governor::policy::{Cadence, Demand};

use super::promptness::{Hindrance, Promptness};
use super::safety::Safety;
use super::{Sample, Tally};
use crate::dice::Dice;
use crate::lies::{Lie, Spell};
use crate::machine::Machine;
use crate::vendor::Account;

const START: Time = Time(1_800_000_000_000);
/// What five hours hold, give or take.
pub const CAPACITY: Money = Money(40_000_000);
/// How long Claude Code repeats a reading rather than fetch one.
const CLIENT_CACHE: Span = Span::minutes(1);
/// How often the schedule is looked at while a candidate waits for its second reading.
const TICK: Span = Span::seconds(30);

#[derive(Default)]
pub struct Session {
    pub until: Time,
    pub next_request: Time,
    pub request_cost: Money,
    /// It asks the governor first, and waits when blocked.
    pub obeys: bool,
}

pub struct Life<'a> {
    pub dice: Dice,
    pub tally: &'a mut Tally,
    pub now: Time,
    pub accounts: [Account; 2],
    pub pools: [Pool; 2],
    pub account: usize,
    pub spells: [Option<Spell>; 2],
    pub machine: Machine,
    pub session: Session,
    /// How far the machine's clock is off, and until when.
    pub skew: (Span, Time),
    /// Until then the governor does not run, and logs pile up unread.
    pub down_until: Time,
    pub throttled_until: Time,
    pub promptness: Promptness,
    /// Readings that were taken in, for replays.
    pub seen: Vec<Vec<Sample>>,
    unread: Vec<Vec<Sample>>,
    cadence: Cadence,
    probed: Vec<Sample>,
    next_probe: Time,
    /// When the person will confirm which candidate.
    intents: Vec<(Time, Window, CandidateId)>,
    safety: Safety,
}

impl<'a> Life<'a> {
    /// Lives take turns at each mix of vendor, `autoApply` and budget. One in seven never learns its account.
    pub fn new(number: u64, mut dice: Dice, tally: &'a mut Tally) -> Life<'a> {
        let vendor = if number & 1 == 0 { Vendor::Anthropic } else { Vendor::Openai };
        let mut config = Config::default();
        config.reset_feed.auto_apply = number & 2 != 0;
        let pool = |name: &str| Pool {
            account: (number % 7 != 6).then(|| name.into()),
            billing: Billing::Subscription,
            model: "model".into(),
        };
        let mut life = Life {
            accounts: [(); 2].map(|()| Account::new(Percent::new(dice.between(70.0, 130.0)).of(CAPACITY))),
            pools: ["work", "home"].map(pool),
            machine: Machine::new(vendor, config, START),
            dice,
            tally,
            now: START,
            account: 0,
            spells: [None; 2],
            session: Session::default(),
            skew: Default::default(),
            down_until: START,
            throttled_until: START,
            promptness: Promptness::default(),
            seen: Vec::new(),
            unread: Vec::new(),
            cadence: Cadence::default(),
            probed: Vec::new(),
            next_probe: START,
            intents: Vec::new(),
            safety: Safety::default(),
        };
        if number & 4 != 0 {
            life.set_budgets();
        }
        life
    }

    pub fn live(mut self, length: Span) {
        let mut next_happening = START;
        while self.now < START + length {
            self.accounts.iter_mut().for_each(|account| account.advance(self.now));
            self.machine.now = self.now + self.skew.0;
            if self.skew.1 == self.now {
                self.jump_clock(Span(0), self.now);
            }
            if next_happening <= self.now {
                next_happening = self.now + self.happen();
            }
            self.step();
            let timers = [next_happening, self.session.next_request, self.next_probe, self.down_until, self.skew.1];
            let timers = timers.into_iter().chain(self.intents.iter().map(|intent| intent.0));
            self.now = timers.filter(|at| *at > self.now).min().unwrap_or(next_happening);
        }
    }

    fn step(&mut self) {
        let is_up = self.now >= self.down_until;
        if is_up {
            self.machine.apply(|quota, world| quota.advance(world));
            self.read_logs();
        }
        if self.session.next_request <= self.now {
            self.request(is_up);
        }
        if is_up {
            self.read_logs();
            self.probe();
            self.confirm();
            self.check(&[]);
            self.safety.check_budgets(&mut self.machine, self.tally);
        }
    }

    pub fn jump_clock(&mut self, by: Span, until: Time) {
        if by > self.skew.0 {
            self.safety.note_clock_leap();
        }
        (self.skew, self.machine.now) = ((by, until), self.now + by);
        self.promptness.hinder(Hindrance::ClockJump, self.now, until);
    }

    fn request(&mut self, is_up: bool) {
        if self.now >= self.session.until {
            self.session.next_request = self.now + self.dice.wait(Span::hours(16));
            return self.plan_session();
        }
        self.session.next_request = self.now + self.dice.wait(Span::minutes(5));
        if is_up && self.session.obeys && self.is_blocked() {
            self.session.next_request = self.now + self.dice.wait(Span::minutes(20));
            return;
        }
        let cost = Percent::new(self.dice.between(20.0, 180.0)).of(self.session.request_cost);
        // The vendor weighs a request otherwise than list prices do.
        let weighed = Percent::new(self.dice.between(70.0, 130.0)).of(cost);
        let samples = match self.accounts[self.account].serve(weighed, self.now) {
            Ok(()) => {
                let (pool, at) = (&self.pools[self.account], self.machine.now);
                self.machine.ledger.add(pool, at, cost);
                if is_up {
                    self.machine.apply(|quota, world| quota.spent(pool, at, at, world));
                }
                let source = if self.machine.vendor == Vendor::Openai { Source::CodexLog } else { Source::StatusLine };
                vec![self.sample(0, source), self.sample(1, source)]
            }
            Err(slot) => {
                self.session.next_request = self.now + self.dice.wait(Span::minutes(30));
                vec![self.sample(slot, Source::LimitHit)]
            }
        };
        self.unread.push(samples);
    }

    fn is_blocked(&mut self) -> bool {
        let demand = Demand { session: Some("session".into()), ..Demand::default() };
        self.machine.apply(|quota, world| {
            if !quota.candidates(world).is_empty() {
                quota.offer_trial(&demand, world);
            }
            quota.verdict(&demand, world).tier(None) == Some(Tier::Red)
        })
    }

    fn sample(&mut self, slot: usize, source: Source) -> Sample {
        let (account, now) = (&self.accounts[self.account], self.now);
        let truth = account.limits[slot];
        // One rollover in four carries its figure over for five minutes.
        let (from, until) = (truth.rolled_over.0, truth.rolled_over.0 + Span::minutes(5));
        let carry_over = (from.0 % 4 == 0).then_some(Spell { lie: Lie::CarryOver, from, until, before: truth });
        let mut spells = self.spells[slot].into_iter().chain(carry_over).filter(|_| source != Source::LimitHit);
        let lie = spells.find_map(|spell| Some((spell.lie, spell.shown(&truth, now, &mut self.dice)?)));
        // OpenAI dates an unused window as if it began now.
        let unused = (self.machine.vendor == Vendor::Openai).then(|| now + truth.window.length());
        let (used_pct, ends) = lie.map_or((truth.level(), truth.ends.or(unused)), |(_, shown)| shown);
        let resets_at = ends.map(|ends| ends + Span::SECOND * self.dice.between(-2.0, 2.0));
        let named = self.pools[self.account].account.clone();
        let observation = Observation {
            vendor: self.machine.vendor,
            limit: None,
            window: truth.window,
            plan: Some(account.plan.to_string()),
            reading: Reading { used_pct, resets_at, at: self.machine.now, source, account: named },
        };
        Sample { observation, account: self.account, slot, truth, lie: lie.map(|(lie, _)| lie), replayed: false }
    }

    fn read_logs(&mut self) {
        for samples in std::mem::take(&mut self.unread) {
            self.take_in(samples);
        }
    }

    fn take_in(&mut self, samples: Vec<Sample>) {
        samples.iter().for_each(|sample| self.promptness.see(sample, self.now, self.machine.now));
        self.observe(&samples);
        self.seen.push(samples);
    }

    pub fn observe(&mut self, samples: &[Sample]) {
        let observations = samples.iter().map(|sample| sample.observation.clone()).collect();
        self.machine.apply(|quota, world| quota.observe(observations, world));
        self.check(samples);
    }

    fn probe(&mut self) {
        let (now, need) = (self.machine.now, self.machine.apply(|quota, world| quota.need(world)));
        self.cadence.follow_clock(now);
        if !self.cadence.is_suspended(now) && self.cadence.is_due(need, now) && self.cadence.is_wanted(need, now) {
            self.ask_client();
        }
        let waiting = self.machine.quota.confirmation_due().is_some() && !self.cadence.is_suspended(now);
        self.next_probe = self.now + if waiting { TICK } else { self.cadence.due - now };
    }

    fn ask_client(&mut self) {
        let (now, is_claude) = (self.machine.now, self.machine.vendor == Vendor::Anthropic);
        self.cadence.ask(now, self.dice.between(0.0, 1.0));
        let throttled = self.now < self.throttled_until;
        let cached_at = self.probed.first().map(|sample| sample.observation.reading.at).filter(|_| is_claude);
        // A throttled Claude Code answers from its cache, where Codex reports the 429.
        let answer = match cached_at.filter(|at| throttled || (*at..*at + CLIENT_CACHE).contains(&now)) {
            Some(at) => Ok(at),
            None if throttled => Err(Failure::RateLimited),
            None => Ok(now),
        };
        if self.cadence.answered(answer, now, self.dice.between(0.0, 1.0)).is_none() {
            let source = if is_claude { Source::ClaudeGetUsage } else { Source::CodexAppServer };
            self.probed = vec![self.sample(0, source), self.sample(1, source)];
            self.take_in(self.probed.clone());
        } else if throttled {
            self.promptness.hinder(Hindrance::Throttled, self.now, self.now + (self.cadence.due - now));
        }
    }

    /// The person cannot tell a false reset from a real one either.
    fn confirm(&mut self) {
        while let Some(index) = self.intents.iter().position(|intent| intent.0 <= self.now) {
            let (_, window, id) = self.intents.swap_remove(index);
            if let Err(reason) = self.machine.apply(|quota, world| quota.restore(window, &id, world)) {
                self.tally.reach(reason);
            }
        }
    }

    /// Judges the events that `samples`, or the mere passing of time, set off.
    fn check(&mut self, samples: &[Sample]) {
        let events = self.machine.events.take();
        for event in &events {
            self.tally.count(event);
            if let Event::ResetCandidate(CandidateView { id, window: Some(window), confirmable, .. }) = event
                && self.dice.chance(if *confirmable { 0.4 } else { 0.1 })
            {
                self.intents.push((self.now + self.dice.minutes(1.0, 900.0), *window, id.clone()));
            }
        }
        self.safety.check(samples, &events, &self.accounts, &mut self.machine, self.tally);
        self.promptness.check(self.now, &mut self.machine, &events, self.tally);
    }
}
