//! One plan and its agents, which ask the rules what the hooks ask.

use usage_governor::config::Config;
use usage_governor::model::*;
use usage_governor::policy::{Cadence, Demand, Enforcement, Held, Hold, Moment, Ruling, TaskCosts, ToolKind, Verdict};

use super::tally::{Ended, Tally};
use super::workload::Workload;
use super::{Guard, Load, Readings, Setting};
use crate::dice::Dice;
use crate::machine::Machine;
use crate::vendor::Account;

const START: Time = Time(1_800_000_000_000);
const VENDOR: Vendor = Vendor::Anthropic;
const CUT_OFF: Percent = Percent::points(90);
/// How often the probe schedule and the tier are looked at.
const TICK: Span = Span::minutes(1);
/// A tier that falls, and is back within this time, has flapped.
const FLAP_WITHIN: Span = Span::minutes(5);

struct Agent {
    id: SessionId,
    workload: Workload,
    acts_at: Time,
    /// Zero between tasks.
    requests_left: u32,
    enforcement: Enforcement,
    /// A client logs a reply only after the hook of its tool call has run.
    unlogged: Option<(Money, Reading)>,
}

pub struct Life<'a> {
    setting: Setting,
    dice: Dice,
    tally: &'a mut Tally,
    account: Account,
    pool: Pool,
    machine: Machine,
    agents: Vec<Agent>,
    holds: Vec<Hold>,
    costs: TaskCosts,
    ticks_at: Time,
    cadence: Cadence,
    tier: Option<Tier>,
    /// The tier that was last left for a better one, and when.
    eased: Option<(Tier, Time)>,
    newest: Option<Reading>,
    saw_red: bool,
}

impl<'a> Life<'a> {
    pub fn new(setting: Setting, mut dice: Dice, tally: &'a mut Tally) -> Life<'a> {
        let capacity = dice.between(30.0, 150.0);
        let (count, wants) = match setting.load {
            Load::Heavy => (10, 3.0),
            Load::Light => (dice.pick(&[1, 2, 3, 5, 10]), dice.between(0.1, 0.6)),
        };
        let agents = (0..count).map(|number| {
            let mut workload = Workload::new(Money::usd(capacity * wants / f64::from(count)), dice.fork());
            // Heavy work is launched all at once, before anything is known.
            let wait = if setting.load == Load::Heavy { workload.until_request() } else { workload.until_burst() };
            Agent {
                id: number.to_string().as_str().into(),
                workload,
                acts_at: START + wait,
                requests_left: 0,
                enforcement: Enforcement::default(),
                unlogged: None,
            }
        });
        Life {
            agents: agents.collect(),
            setting,
            dice,
            tally,
            account: Account::new(Money::usd(capacity)),
            pool: Pool { account: None, billing: Billing::Subscription, model: "model".into() },
            machine: Machine::new(VENDOR, Config::default(), START),
            holds: Vec::new(),
            costs: TaskCosts::default(),
            ticks_at: START,
            cadence: Cadence::default(),
            tier: None,
            eased: None,
            newest: None,
            saw_red: false,
        }
    }

    /// Runs until the tally has this many windows.
    pub fn live(mut self, windows: usize) {
        while self.tally.windows.len() < windows {
            let who = (0..self.agents.len()).min_by_key(|&who| self.agents[who].acts_at).expect("there are agents");
            self.move_to(self.agents[who].acts_at.min(self.ticks_at));
            if self.machine.now == self.ticks_at {
                self.ticks_at = self.machine.now + TICK;
                self.probe();
                self.count_flap();
                continue;
            }
            self.log_reply(who);
            let next = if self.agents[who].requests_left == 0 { self.begin_task(who) } else { self.request(who) };
            self.agents[who].acts_at = next;
        }
    }

    fn probe(&mut self) {
        if self.setting.readings != Readings::Probes {
            return;
        }
        let (now, need) = (self.machine.now, self.machine.apply(|quota, world| quota.need(world)));
        if self.cadence.is_wanted(need, now) && self.cadence.is_due(need, now) {
            self.tally.early_probes += usize::from(now < self.cadence.due);
            self.cadence.ask(now, self.dice.between(0.0, 1.0));
            self.observe(self.read(Source::ClaudeGetUsage));
        }
    }

    fn count_flap(&mut self) {
        let (now, tier) = (self.machine.now, self.verdict(&Demand::default()).worst(None).map(|window| window.tier));
        match std::mem::replace(&mut self.tier, tier).zip(tier) {
            Some((before, tier)) if tier < before => self.eased = Some((before, now)),
            Some((before, tier)) if tier > before => {
                let is_back = self.eased.take().is_some_and(|(left, at)| left <= tier && now - at <= FLAP_WITHIN);
                self.tally.flaps += usize::from(is_back);
            }
            _ => {}
        }
    }

    fn verdict(&mut self, demand: &Demand) -> Verdict {
        self.machine.apply(|quota, world| {
            quota.advance(world);
            quota.verdict(demand, world)
        })
    }

    fn move_to(&mut self, now: Time) {
        let era = self.account.limits[0].era;
        self.machine.now = now;
        self.account.advance(now);
        let [short, weekly] = &mut self.account.limits;
        if short.era != era {
            self.tally.windows.push(Ended { used: short.rolled_over.1, saw_red: std::mem::take(&mut self.saw_red) });
            // A weekly limit would leave most five-hour windows empty, with nothing to measure.
            weekly.reset_early(crate::vendor::Date::Nulled, now);
            self.machine.events.take();
        }
    }

    /// Gives the time of the agent's next step, as `request` does.
    fn begin_task(&mut self, who: usize) -> Time {
        let now = self.machine.now;
        let retry_at = match self.setting.guard {
            Guard::Nothing => None,
            Guard::CutOff => self.newest.as_ref().filter(|it| it.used_pct >= CUT_OFF).and_then(|it| it.resets_at),
            Guard::Governor => self.hook(who, Moment::Prompt { to_governor: false }),
        };
        let Agent { id, workload, requests_left, .. } = &mut self.agents[who];
        if retry_at.is_none_or(|at| at <= now) {
            *requests_left = workload.requests_in_task();
            self.tally.tasks += 1;
            self.holds.push(Hold {
                session: id.clone(),
                vendor: Some(VENDOR),
                api_key: false,
                estimate: self.costs.estimate(),
                stories: Vec::new(),
                cost_before: Money::ZERO,
                burnt: Money::ZERO,
                booked_elsewhere: Money::ZERO,
                renewed_at: now,
            });
        }
        retry_at.unwrap_or(now).max(now) + workload.until_request()
    }

    fn request(&mut self, who: usize) -> Time {
        let now = self.machine.now;
        let (listed, counted) = self.agents[who].workload.request();
        if self.account.serve(counted, now).is_err() {
            let refusal = self.read(Source::LimitHit);
            let resets_at = refusal.resets_at.expect("a full window has an end");
            self.observe(refusal);
            self.tally.stopped += usize::from(!self.agents[who].enforcement.stopped);
            self.end_task(who);
            return resets_at + self.agents[who].workload.until_request();
        }
        self.agents[who].unlogged = Some((listed, self.read(Source::StatusLine)));
        self.agents[who].requests_left -= 1;
        if self.agents[who].requests_left == 0 {
            self.end_task(who);
            return now + self.agents[who].workload.until_task();
        }
        if self.setting.guard == Guard::Governor {
            self.hook(who, Moment::BeforeTool { tool: ToolKind::Other, can_tell: true });
            if self.agents[who].enforcement.stopped {
                // The model still answers the refusal.
                self.agents[who].requests_left = 1;
                self.tally.stopped += 1;
                self.free_hold(who);
            }
        }
        now + self.agents[who].workload.until_request()
    }

    /// When to try again, if the hook says stop. The agents give no estimates and ignore every warning.
    fn hook(&mut self, who: usize, moment: Moment) -> Option<Time> {
        let (agent, now) = (&self.agents[who], self.machine.now);
        let demand = Demand { session: Some(agent.id.clone()), ..self.pool.clone().into() };
        let demand = match moment {
            Moment::Prompt { .. } => {
                Demand { held: Held::of(&self.holds, VENDOR), estimate: Some(self.costs.estimate()), ..demand }
            }
            // A guess is no reason to stop work that has begun.
            _ => Demand { running: true, ..demand },
        };
        let verdict = self.verdict(&demand);
        self.saw_red |= verdict.tier(None) == Some(Tier::Red);
        let findings = Vec::from_iter(verdict.finding(&demand, self.machine.config.strict, now));
        let ruling = self.agents[who].enforcement.rule(moment, &findings, now);
        matches!(ruling, Ruling::Stop(_)).then(|| retry_time(&findings).expect("a quota block has a retry time"))
    }

    fn end_task(&mut self, who: usize) {
        self.agents[who].requests_left = 0;
        self.log_reply(who);
        self.free_hold(who);
    }

    fn free_hold(&mut self, who: usize) {
        for hold in self.holds.extract_if(.., |hold| hold.session == self.agents[who].id) {
            self.costs.learn(hold.burnt);
        }
    }

    fn log_reply(&mut self, who: usize) {
        let Some((cost, reading)) = self.agents[who].unlogged.take() else { return };
        self.machine.ledger.add(&self.pool, reading.at, cost);
        self.machine.apply(|quota, world| quota.spent(&self.pool, reading.at, reading.at, world));
        if let Some(hold) = self.holds.iter_mut().find(|hold| hold.session == self.agents[who].id) {
            hold.burnt += cost;
        }
        if self.setting.readings == Readings::EachReply {
            self.observe(reading);
        }
    }

    fn read(&self, source: Source) -> Reading {
        let limit = &self.account.limits[0];
        Reading { used_pct: limit.level(), resets_at: limit.ends, at: self.machine.now, source, account: None }
    }

    fn observe(&mut self, reading: Reading) {
        if self.setting.guard == Guard::Governor {
            let observation =
                Observation { vendor: VENDOR, limit: None, window: Window::FIVE_HOURS, plan: None, reading };
            self.machine.apply(|quota, world| quota.observe(vec![observation], world));
        } else if self.newest.as_ref().is_none_or(|newest| newest.at <= reading.at) {
            self.newest = Some(reading);
        }
    }
}
