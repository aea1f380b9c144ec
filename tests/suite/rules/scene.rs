//! One vendor's quota, and a story told to it step by step.

use std::cell::RefCell;

use serde_json::{Value, json};
use usage_governor::model::*;
use usage_governor::policy::{Burn, Demand, Quota, Scope, WindowStatus, World};

/// 2027-01-04T12:00:00Z
pub const START: Time = Time(1_799_064_000_000);

#[derive(Clone, Default)]
struct Ledger(Vec<(Time, Pool, Money)>);

impl Burn for Ledger {
    fn since(&self, from: Time, scope: Scope) -> Money {
        self.0.iter().filter(|(at, pool, _)| *at >= from && scope.includes(pool)).map(|(.., cost)| *cost).sum()
    }

    fn first_from(&self, from: Time) -> Option<Time> {
        self.0.iter().map(|(at, ..)| *at).filter(|at| *at >= from).min()
    }
}

#[derive(Clone)]
pub struct Scene {
    pub now: Time,
    pub quota: Quota,
    pub events: RefCell<Vec<Event>>,
    /// The same events with their times.
    pub journal: Vec<Entry>,
    /// What readings look like from here on. Questions are about its window too.
    next: Observation,
    settings: Value,
    ledger: Ledger,
}

impl Scene {
    /// A five-hour window that resets four hours after the start.
    fn of(vendor: Vendor, source: Source) -> Scene {
        let reading =
            Reading { used_pct: Percent::ZERO, resets_at: None, at: START, source, account: Some("a".into()) };
        let next = Observation { vendor, limit: None, window: Window::FIVE_HOURS, plan: None, reading };
        let (quota, events, journal, ledger) = Default::default();
        Scene { now: START, quota, events, journal, next, settings: json!({}), ledger }.five_hours()
    }

    pub fn claude() -> Scene {
        Scene::of(Vendor::Anthropic, Source::StatusLine)
    }

    pub fn codex() -> Scene {
        Scene::of(Vendor::Openai, Source::CodexLog)
    }

    pub fn five_hours(mut self) -> Scene {
        self.next.window = Window::FIVE_HOURS;
        self.until(START + Span::hours(4))
    }

    pub fn weekly(mut self) -> Scene {
        self.next.window = Window::WEEKLY;
        self.until(START + Span::days(3))
    }

    pub fn until(mut self, resets_at: impl Into<Option<Time>>) -> Scene {
        self.next.reading.resets_at = resets_at.into();
        self
    }

    /// Readings name the end of a window that starts now.
    pub fn restarted(self) -> Scene {
        let end = self.now + self.next.window.length();
        self.until(end)
    }

    pub fn via(mut self, source: Source) -> Scene {
        self.next.reading.source = source;
        self
    }

    /// A blank name is an unknown account.
    pub fn account(mut self, name: &str) -> Scene {
        self.next.reading.account = AccountId::new(name);
        self
    }

    pub fn plan(mut self, name: &str) -> Scene {
        self.next.plan = Some(name.into());
        self
    }

    pub fn limit(mut self, models: Option<&str>) -> Scene {
        self.next.limit = models.map(|models| ModelLimit::new(&format!("id-{models}"), models));
        self
    }

    pub fn budget(mut self, dollars: f64) -> Scene {
        let key = if self.next.window == Window::WEEKLY { "weeklyBudgetWeighted" } else { "budgetWeighted" };
        self.settings["vendors"][self.next.vendor.to_string()][key] = json!(dollars);
        self.wait(0)
    }

    pub fn auto_apply(mut self) -> Scene {
        self.settings["resetFeed"]["autoApply"] = json!(true);
        self
    }

    pub fn wait(self, minutes: i64) -> Scene {
        self.after(Span::minutes(minutes))
    }

    /// Moves the clock, and looks at everything again as a scan does.
    pub fn after(mut self, span: Span) -> Scene {
        self.now = self.now + span;
        self.apply(|quota, world| quota.observe(Vec::new(), world));
        self
    }

    pub fn spend(self, dollars: f64) -> Scene {
        self.pay(Billing::Subscription, dollars)
    }

    pub fn pay(self, billing: Billing, dollars: f64) -> Scene {
        let now = self.now;
        self.paid_at(now, billing, dollars)
    }

    pub fn paid_at(mut self, at: Time, billing: Billing, dollars: f64) -> Scene {
        let pool = Pool { account: self.next.reading.account.clone(), billing, model: "sonnet".into() };
        self.ledger.0.push((at, pool.clone(), Money::usd(dollars)));
        self.apply(|quota, world| quota.spent(&pool, at, at, world));
        self.wait(0)
    }

    pub fn reads(self, points: f64) -> Scene {
        self.read_ago(points, Span(0))
    }

    pub fn read_ago(mut self, points: f64, age: Span) -> Scene {
        let observation = self.observation(points, age);
        self.apply(|quota, world| quota.observe(vec![observation], world));
        self
    }

    pub fn observation(&self, points: f64, age: Span) -> Observation {
        let reading = Reading { used_pct: Percent::new(points), at: self.now - age, ..self.next.reading.clone() };
        Observation { reading, ..self.next.clone() }
    }

    pub fn hit(self) -> Scene {
        self.hit_ago(Span(0))
    }

    pub fn hit_ago(self, age: Span) -> Scene {
        let source = self.next.reading.source;
        self.via(Source::LimitHit).read_ago(100.0, age).via(source)
    }

    pub fn apply<T>(&mut self, rule: impl FnOnce(&mut Quota, World) -> T) -> T {
        let config = &serde_json::from_value(self.settings.clone()).unwrap();
        let world = World { vendor: self.next.vendor, now: self.now, config, burn: &self.ledger, events: &self.events };
        self.quota.advance(world);
        let answer = rule(&mut self.quota, world);
        let new = self.events.borrow().iter().skip(self.journal.len()).cloned().collect::<Vec<_>>();
        self.journal.extend(new.into_iter().map(|event| Entry { seq: 0, at: self.now, event }));
        answer
    }

    pub fn restore(&mut self, id: &CandidateId) -> Result<Restore, Reason> {
        let window = self.next.window;
        self.apply(|quota, world| quota.restore(window, id, world))
    }

    /// A person agrees to the candidate, which must work.
    pub fn confirm(mut self) -> Scene {
        self.restore(&self.id()).unwrap();
        self
    }

    pub fn candidate(&self) -> Option<CandidateView> {
        let all = self.clone().apply(|quota, world| quota.candidates(world));
        all.into_iter().find(|candidate| candidate.window == Some(self.next.window))
    }

    pub fn id(&self) -> CandidateId {
        self.candidate().expect("a candidate").id
    }

    pub fn state(&self) -> Option<CandidateState> {
        self.candidate().map(|candidate| candidate.state)
    }

    pub fn status(&self) -> WindowStatus {
        self.status_for(&Demand::default())
    }

    pub fn status_for(&self, demand: &Demand) -> WindowStatus {
        self.gauge(demand).expect("a gauge")
    }

    pub fn gauge(&self, demand: &Demand) -> Option<WindowStatus> {
        let verdict = self.clone().apply(|quota, world| quota.verdict(demand, world));
        let models = self.next.limit.as_ref().map(|limit| limit.models.clone());
        verdict.windows.into_iter().find(|one| one.window == self.next.window && one.models == models)
    }

    pub fn used(&self) -> f64 {
        self.status().used_pct.as_points()
    }

    pub fn dollars(&self) -> Option<f64> {
        self.status().budget_weighted.map(Money::as_usd)
    }

    /// The journal in a few words an event, without the readings.
    pub fn told(&self) -> Vec<String> {
        let gist = |event: &Event| {
            Some(match event {
                Event::LimitHit { cut: Some(cut), .. } => {
                    format!("cut to {} of {}", cut.budget.as_usd(), cut.baseline.as_usd())
                }
                Event::LimitHit { reason, .. } => format!("no cut: {}", (*reason)?),
                Event::CutEnded { reason, .. } => format!("cut ended: {reason}"),
                Event::ResetCandidate(candidate) => candidate.state.to_string(),
                Event::Verified { proof, .. } => format!("verified: {proof}"),
                Event::Trial { session_id, .. } => format!("trial: {session_id}"),
                Event::Applied(restore) => format!("applied: {}", restore.by),
                Event::WouldHaveApplied(_) => "would have applied".into(),
                Event::ResetUndone { .. } => "undone".into(),
                Event::Skipped { reason, .. } => format!("skipped: {reason}"),
                _ => return None,
            })
        };
        self.events.borrow().iter().filter_map(gist).collect()
    }

    /// The last of [`Scene::told`], or nothing.
    pub fn last(&self) -> String {
        self.told().pop().unwrap_or_default()
    }
}
