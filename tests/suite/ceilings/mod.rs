//! The four ceilings, holds, overrides and the commands for scripts.

mod breaker;
mod holds;
mod openings;
mod overrides;
mod project;
mod quota;
#[cfg(unix)]
mod run;
mod scripts;
mod stories;
mod tokens;

use std::process::Stdio;

use serde_json::{Value, from_value, json, to_value};
use usage_governor::governor::*;
use usage_governor::model::{Span, Time, Vendor};
use usage_governor::policy::{Ruling, ToolKind};

use crate::support::logs::*;
use crate::support::{Machine, TestClock, now};

pub const PROJECT_FILE: &str = "project/.guardrails-agent.json";

/// One user's governor, in this process on a clock that the test moves, and as the real binary.
pub struct Site {
    pub governor: Governor,
    pub machine: Machine,
    pub clock: TestClock,
}

impl Site {
    /// Every scenario begins here, so this alone decides where the shared state is kept.
    fn with(settings: Value) -> Site {
        #[cfg(unix)]
        if module_path!().ends_with("on_postgres")
            && let Some(team) = crate::support::postgres::Team::new()
        {
            return Site::on(team.clock.clone(), team.added_to(settings));
        }
        Site::on(TestClock::at(now().floor(Span::SECOND)), settings)
    }

    pub fn on(clock: TestClock, settings: Value) -> Site {
        let mut machine = Machine::new();
        machine.set("CLAUDE_USER_ID", "user-1");
        machine.configure(settings);
        let site = Site { governor: machine.governor(&clock), machine, clock };
        site.scan();
        site
    }

    fn new() -> Site {
        Site::with(json!({}))
    }

    fn with_budgets(budgets: Value) -> Site {
        Site::with(json!({"budgets": budgets}))
    }

    pub fn set(&mut self, variable: &str, value: &str) {
        self.machine.set(variable, value);
        self.governor = self.machine.governor(&self.clock);
    }

    fn scan(&self) {
        self.governor.scan(&|_, _| {}).unwrap();
    }

    pub fn pass(&self, minutes: i64) {
        self.clock.advance(Span::minutes(minutes));
    }

    fn in_minutes(&self, minutes: i64) -> Time {
        self.clock.now() + Span::minutes(minutes)
    }

    fn check_as(&self, caller: &Caller, arguments: Value) -> Admission {
        self.governor.check_admission(caller, &from_value(arguments).unwrap()).unwrap()
    }

    pub fn check(&self, session: &str, arguments: Value) -> Admission {
        self.check_as(&caller(session), arguments)
    }

    pub fn open(&self, session: &str) -> Admission {
        self.check(session, json!({}))
    }

    /// Takes no slot and no hold.
    pub fn look(&self, arguments: Value) -> Admission {
        self.check_as(&Caller::default(), arguments)
    }

    pub fn finish(&self, session: &str, arguments: Value) -> Value {
        to_value(self.governor.finish_work(&caller(session), &from_value(arguments).unwrap()).unwrap()).unwrap()
    }

    /// A whole session that reports `outcome`.
    pub fn session(&self, session: &str, outcome: &str) -> Value {
        self.open(session);
        self.finish(session, json!({"outcome": outcome}))
    }

    pub fn trip(&self) {
        (1..=3).for_each(|n| drop(self.session(&format!("failing-{n}"), "failure")));
    }

    pub fn hook(&self, session: &str, event: HookEvent) -> Ruling {
        self.governor.hook(&Caller { vendor: Some(Vendor::Anthropic), ..caller(session) }, &event).unwrap()
    }

    pub fn log(&self, session: &str, mut reply: Value) {
        reply["sessionId"] = session.into();
        self.machine.append(&format!(".claude/projects/-project/{session}.jsonl"), lines([&reply]));
        self.scan();
    }

    pub fn reply(&self, cents: u64) -> Value {
        claude_reply(&uuid::Uuid::new_v4().to_string(), self.clock.now(), cents)
    }

    /// A subagent's request, which adds cost and leaves the session's context alone.
    pub fn spend(&self, session: &str, branch: &str, cents: u64) {
        let mut reply = self.reply(cents);
        (reply["gitBranch"], reply["isSidechain"]) = (branch.into(), true.into());
        self.log(session, reply);
    }

    fn fill_context(&self, session: &str, tokens: u64) {
        let mut reply = self.reply(0);
        reply["message"]["usage"]["input_tokens"] = tokens.into();
        self.log(session, reply);
    }

    pub fn story(&self, id: &str) -> Value {
        to_value(self.governor.story(&id.into()).unwrap()).unwrap()
    }

    fn events(&self, name: &str) -> Vec<Value> {
        let entries = self.governor.journal(1000, |_| true).unwrap();
        entries.iter().map(|entry| to_value(entry).unwrap()).filter(|entry| entry["event"] == name).collect()
    }

    /// As a person who types the word.
    pub fn confirm(&self, loosening: &Loosening) {
        let Proposal::Ask(question) = self.governor.propose(loosening).unwrap() else { panic!("nothing was asked") };
        assert!(self.governor.decide(loosening, &question.ticket, Answer::Typed("confirm".into())).unwrap().applied);
    }

    pub fn grant(&self, story: &str, dollars: u32) {
        let request = from_value(json!({"userStoryId": story, "amountUsd": dollars, "reason": "release"})).unwrap();
        self.confirm(&self.governor.raise_loosening(&Caller::default(), &request).unwrap());
    }

    pub fn command(&self, line: &str) -> std::process::Command {
        self.machine.command(&line.split_whitespace().collect::<Vec<_>>())
    }

    fn exit_code(&self, line: &str) -> i32 {
        self.command(line).output().unwrap().status.code().unwrap()
    }

    /// Starts 32 checks at once, each a new session, and counts those admitted.
    fn race(&self, options: &str) -> usize {
        let start = |n| self.command(&format!("check --session racer-{n} {options}")).stdout(Stdio::null()).spawn();
        let racers: Vec<_> = (0..32).map(|n| start(n).unwrap()).collect();
        let codes: Vec<_> = racers.into_iter().map(|mut racer| racer.wait().unwrap().code().unwrap()).collect();
        assert!(codes.iter().all(|code| [0, 75].contains(code)), "{codes:?}");
        codes.iter().filter(|code| **code == 0).count()
    }
}

fn caller(session: &str) -> Caller {
    Caller { session: Some(session.into()), ..Caller::default() }
}

/// The worst severity that one check found, or `-`.
pub fn severity(admission: &Admission, check: &str) -> String {
    let finding = admission.findings.iter().find(|finding| finding.check.to_string() == check);
    finding.map_or("-".into(), |finding| finding.severity.to_string())
}

pub fn task(story: &str, dollars: f64) -> Value {
    json!({"userStoryId": story, "estimatedCostUsd": dollars})
}
