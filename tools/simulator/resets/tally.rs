//! What a run found, and whether that passes.

use std::collections::BTreeMap;
use std::fmt;

use usage_governor::model::*;

use super::Sample;
use super::promptness::Hindrance;
use super::safety::{Cause, Fate};
use crate::machine::Machine;

const LEAST_IN_TIME: f64 = 99.0;

/// Lists every reason. The match stops compiling when one is added to the product and not here.
macro_rules! every_reason {
    ($($reason:ident)+) => {{
        let _ = |reason| match reason { $(Reason::$reason => ()),+ };
        [$(Reason::$reason),+]
    }};
}

const REASONS: &[Reason] = &every_reason!(
    FutureReading WindowEnded StaleReading CarriedOver SpentElsewhere NoBaseline WeeklyBoundary BudgetEdited
    AccountChanged PlanChanged Rebound FlatMeter NewerLimitHit Rollover ClockWentBack UnknownCandidate NotConfirmed
    StaleEvidence UnknownAccount ResetTimeUnmoved RestoredRecently
);

#[derive(Default)]
pub struct Tally {
    pub weeks: u64,
    pub life: u64,
    pub is_traced: bool,
    /// Real resets that were confirmable in time, and all of them.
    pub resets: BTreeMap<Option<Hindrance>, (u64, u64)>,
    /// By whether a person made them.
    pub true_restores: BTreeMap<(bool, Cause), u64>,
    pub false_restores: BTreeMap<(bool, Fate), u64>,
    notes: BTreeMap<&'static str, u64>,
    reasons: BTreeMap<Reason, u64>,
    /// The lives in which each was seen.
    violations: BTreeMap<String, Vec<u64>>,
}

fn share((part, whole): (u64, u64)) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

impl Tally {
    pub fn note(&mut self, what: &'static str) {
        *self.notes.entry(what).or_default() += 1;
    }

    pub fn reach(&mut self, reason: Reason) {
        *self.reasons.entry(reason).or_default() += 1;
    }

    pub fn count(&mut self, event: &Event) {
        match event {
            Event::LimitHit { reason: Some(reason), .. }
            | Event::CutEnded { reason, .. }
            | Event::Skipped { reason: Why::Rule(reason), .. } => self.reach(*reason),
            Event::LimitHit { .. } => self.note("cuts"),
            Event::ResetCandidate(view) if view.state == CandidateState::Open => self.note("candidates"),
            Event::Trial { .. } => self.note("trials"),
            Event::WouldHaveApplied(_) => self.note("would-have-applied"),
            Event::ResetUndone { .. } => self.note("reset-undone"),
            _ => {}
        }
    }

    pub(super) fn trace(&self, now: Time, samples: &[Sample], events: &[Event]) {
        for Sample { observation: Observation { window, reading, .. }, truth, lie, replayed, .. } in
            samples.iter().filter(|_| self.is_traced)
        {
            let (Reading { used_pct, at, source, .. }, ends) = (reading, reading.resets_at.unwrap_or_default());
            let (level, replayed) = (truth.level(), if *replayed { ", replayed" } else { "" });
            println!("{now} {window} {used_pct} by {source} at {at} until {ends}; truly {level}, {lie:?}{replayed}");
        }
        let decisions = events.iter().filter(|event| self.is_traced && !matches!(event, Event::Observation { .. }));
        decisions.for_each(|event| println!("{now} {event}"));
    }

    pub fn violate(&mut self, machine: &Machine, what: &str) {
        self.is_traced.then(|| println!("{} VIOLATION: {what}\n{:?}", machine.now, machine.quota));
        self.violations.entry(what.into()).or_default().push(self.life);
    }

    pub fn failures(&self) -> Vec<String> {
        let violations = self.violations.iter();
        let violations = violations.map(|(what, lives)| format!("{what}, in lives {lives:?}"));
        let unreached = REASONS.iter().filter(|reason| !self.reasons.contains_key(reason));
        let in_time = share(self.resets.get(&None).copied().unwrap_or_default());
        let slow = (in_time < LEAST_IN_TIME).then(|| format!("only {in_time:.2}% were confirmable in time"));
        violations.chain(unreached.map(|reason| format!("{reason} was never reached"))).chain(slow).collect()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} weeks", self.weeks)?;
        self.notes.iter().try_for_each(|(what, count)| writeln!(f, "  {what}: {count}"))?;
        writeln!(f, "Real resets confirmable within 15 minutes")?;
        let all = self.resets.values().fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
        let label = |hindrance: &Option<_>| hindrance.map_or("unhindered".into(), |one| format!("{one:?}"));
        for (label, counts) in
            self.resets.iter().map(|(why, counts)| (label(why), *counts)).chain([("all".into(), all)])
        {
            writeln!(f, "  {label}: {} of {} ({:.2}%)", counts.0, counts.1, share(counts))?;
        }
        let who = |by_person: bool| if by_person { "by a person" } else { "unattended" };
        writeln!(f, "Restores to the truth")?;
        for ((by_person, cause), count) in &self.true_restores {
            writeln!(f, "  {}, {cause:?}: {count}", who(*by_person))?;
        }
        writeln!(f, "Restores on a false signal")?;
        for ((by_person, fate), count) in &self.false_restores {
            writeln!(f, "  {}, {fate:?}: {count}", who(*by_person))?;
        }
        writeln!(f, "Reasons")?;
        self.reasons.iter().try_for_each(|(reason, count)| writeln!(f, "  {reason}: {count}"))
    }
}
