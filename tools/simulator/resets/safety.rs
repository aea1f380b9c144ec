//! Holds each restore and each budget against the truth.

use std::collections::BTreeMap;

use usage_governor::model::*;
use usage_governor::policy::{Demand, WindowStatus};

use super::{Sample, Tally};
use crate::lies::Lie;
use crate::machine::Machine;
use crate::vendor::Account;

type Name = (Option<AccountId>, Window);

/// Why the meter truly stood below what the governor believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Reset,
    FalseHigh,
    /// The window ended on schedule, which a wrong clock or a false date hid.
    Rollover,
}

/// What became of a restore that had no reset behind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Made,
    Undone,
    /// The window truly ended, or was truly reset, before a true reading came.
    Overtaken,
}

/// The truth behind a candidate.
struct Origin {
    /// The reading that the meter fell from.
    high: Sample,
    /// The most deceptive lie told since.
    lie: Option<Lie>,
}

struct FalseRestore {
    by_person: bool,
    era: u32,
    budget_before: Option<Money>,
}

#[derive(Default)]
struct Record {
    readings: Vec<Sample>,
    origin: Option<Origin>,
    false_restores: Vec<FalseRestore>,
    baseline: Option<Money>,
}

#[derive(Default)]
pub struct Safety(BTreeMap<Name, Record>);

fn name_of(Sample { observation, .. }: &Sample) -> Name {
    (observation.reading.account.clone(), observation.window)
}

fn status((account, window): &Name, machine: &mut Machine) -> Option<WindowStatus> {
    let demand = Demand { account: account.clone(), ..Demand::default() };
    machine.apply(|quota, world| quota.verdict(&demand, world)).windows.into_iter().find(|one| one.window == *window)
}

impl Safety {
    fn of(&mut self, series: &SeriesName) -> &mut Record {
        self.0.entry((series.account.clone(), series.window)).or_default()
    }

    /// To a clock that leaps ahead, a sliding date seems to have stayed put.
    pub fn note_clock_leap(&mut self) {
        let lies = self.0.values_mut().filter_map(|record| record.origin.as_mut()?.lie.as_mut());
        lies.filter(|lie| **lie == Lie::SlidingZero).for_each(|lie| *lie = Lie::RedatedZero);
    }

    pub fn check(
        &mut self,
        samples: &[Sample],
        events: &[Event],
        accounts: &[Account],
        machine: &mut Machine,
        tally: &mut Tally,
    ) {
        tally.trace(machine.now, samples, events);
        for sample in samples {
            let record = self.0.entry(name_of(sample)).or_default();
            if let Some(origin) = record.origin.as_mut().filter(|origin| !origin.lie.is_some_and(Lie::mimics_reset)) {
                origin.lie = sample.lie.or(origin.lie);
            }
            record.readings.push(sample.clone());
        }
        for event in events {
            match event {
                Event::LimitHit { series, cut: Some(cut), .. } => {
                    self.of(series).baseline.get_or_insert(cut.baseline);
                }
                Event::CutEnded { series, .. } => {
                    let record = self.of(series);
                    record.baseline = None;
                    record.false_restores.iter_mut().for_each(|restore| restore.budget_before = None);
                }
                Event::ResetCandidate(view) if view.state == CandidateState::Open => {
                    let low = samples.iter().find(|sample| Some(sample.observation.window) == view.window);
                    let low = low.expect("only a reading opens a candidate");
                    if low.replayed {
                        tally.note("candidates opened by a replay");
                    }
                    self.trace_origin(low, machine);
                }
                Event::Applied(restore) => self.of(&restore.series).judge(restore, accounts, machine, tally),
                _ => {}
            }
        }
        for sample in samples.iter().filter(|sample| sample.lie.is_none() && !sample.replayed) {
            self.0.entry(name_of(sample)).or_default().check_undone(sample, accounts, machine, tally);
        }
    }

    fn trace_origin(&mut self, low: &Sample, machine: &mut Machine) {
        let believed = status(&name_of(low), machine).and_then(|status| status.reading).map(|high| high.used_pct);
        let record = self.0.entry(name_of(low)).or_default();
        let high = record.readings.iter().rfind(|high| Some(high.observation.reading.used_pct) == believed);
        record.origin = high.map(|high| Origin { high: high.clone(), lie: low.lie });
    }

    pub fn check_budgets(&mut self, machine: &mut Machine, tally: &mut Tally) {
        let (account, configured) = (machine.quota.account.clone(), machine.config.budgets_of(machine.vendor));
        for status in machine.apply(|quota, world| quota.verdict(&Demand::default(), world)).windows {
            let baseline = self.0.get(&(account.clone(), status.window)).and_then(|record| record.baseline);
            let within = match (status.budget_weighted, baseline) {
                (Some(budget), Some(baseline)) => budget <= baseline && budget + budget >= baseline,
                (None, Some(_)) => false,
                (budget, None) => budget == configured.of(status.window),
            };
            if !within {
                tally.violate(machine, "a budget is above its baseline, or below half of it");
            }
        }
    }
}

impl Record {
    fn judge(&mut self, restore: &Restore, accounts: &[Account], machine: &Machine, tally: &mut Tally) {
        let Some(Origin { high, lie }) = &self.origin else {
            return tally.violate(machine, "a restore came from no known reading");
        };
        if restore.by == Restorer::Automatic && !machine.config.reset_feed.auto_apply {
            tally.violate(machine, "shadow mode restored");
        }
        let (truth, by_person) = (&accounts[high.account].limits[high.slot], restore.by == Restorer::Person);
        let believed = high.observation.reading.used_pct;
        // A true fall excuses nothing once the window has filled again behind a lying meter.
        // A restore that goes by an earlier reading is held against the truth of that time.
        let read = self.readings.iter().rev().take_while(|sample| sample.truth.era == truth.era);
        let then = read.filter(|sample| sample.lie.is_none()).take(1).chain(self.readings.last());
        if lie.is_none()
            || truth.level() < believed
            || then.filter(|_| !by_person).any(|it| it.truth.level() < believed)
        {
            let causes = [
                (truth.early_falls > high.truth.early_falls, Cause::Reset),
                (believed > high.truth.level(), Cause::FalseHigh),
                (truth.era > high.truth.era, Cause::Rollover),
            ];
            if let Some((_, cause)) = causes.into_iter().find(|(holds, _)| *holds) {
                return *tally.true_restores.entry((by_person, cause)).or_default() += 1;
            }
        }
        if !by_person && !lie.is_some_and(Lie::mimics_reset) {
            tally.violate(machine, &format!("an unattended restore had no reset behind it, only {lie:?}"));
        }
        *tally.false_restores.entry((by_person, Fate::Made)).or_default() += 1;
        self.false_restores.push(FalseRestore {
            by_person,
            era: truth.era,
            budget_before: self.baseline.and(restore.before.budget_weighted),
        });
    }

    fn check_undone(&mut self, sample: &Sample, accounts: &[Account], machine: &mut Machine, tally: &mut Tally) {
        let Reading { used_pct, resets_at, at, .. } = sample.observation.reading;
        // The rules drop a reading that this machine's clock puts in the future, or in a window that has ended.
        if at > machine.now || resets_at.is_some_and(|ends| ends <= machine.now) {
            return;
        }
        for FalseRestore { by_person, era, budget_before } in self.false_restores.drain(..) {
            let overtaken = accounts[sample.account].limits[sample.slot].era != era;
            let undone = status(&name_of(sample), machine).is_some_and(|status| {
                let gauge_is_back = status.reading.is_some_and(|high| high.used_pct >= used_pct);
                gauge_is_back && budget_before.is_none_or(|before| status.budget_weighted <= Some(before))
            });
            if overtaken || undone {
                let fate = if overtaken { Fate::Overtaken } else { Fate::Undone };
                *tally.false_restores.entry((by_person, fate)).or_default() += 1;
            } else {
                tally.violate(machine, "a false restore stood after the truth returned");
            }
        }
    }
}
