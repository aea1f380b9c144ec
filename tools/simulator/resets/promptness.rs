//! Whether a real reset can be confirmed soon after it first shows. What counts is decided from the truth.

use std::collections::{BTreeMap, BTreeSet};

use usage_governor::model::*;

use super::{Sample, Tally};
use crate::machine::Machine;

const IN_TIME: Span = Span::minutes(15);
const FRESH_FOR: Span = Span::hours(6);

/// What stood between the rules and a true fall, read twice and ten minutes apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hindrance {
    NotRunning,
    Throttled,
    ClockJump,
    AccountSwitch,
    MeterLied,
    WindowEnded,
}

struct Watch {
    series: (usize, usize),
    window: Window,
    since: Time,
    hindrance: Option<Hindrance>,
}

#[derive(Default)]
pub struct Promptness {
    /// The highest true reading of each account and window since its meter last fell.
    highs: BTreeMap<(usize, usize), Sample>,
    /// Those whose last reading was false. The rules may have acted on it already.
    lied: BTreeSet<(usize, usize)>,
    watches: Vec<Watch>,
    hindered_until: BTreeMap<Hindrance, Time>,
}

impl Promptness {
    pub fn hinder(&mut self, hindrance: Hindrance, now: Time, until: Time) {
        self.hindered_until.insert(hindrance, until);
        for watch in self.watches.iter_mut().filter(|watch| now - watch.since <= IN_TIME) {
            watch.hindrance.get_or_insert(hindrance);
        }
    }

    pub fn see(&mut self, sample: &Sample, now: Time, clock: Time) {
        let (series, Sample { truth, observation: Observation { reading, .. }, .. }) =
            ((sample.account, sample.slot), sample);
        if sample.lie.is_some() {
            self.lied.insert(series);
            for watch in self.watches.iter_mut().filter(|watch| watch.series == series) {
                watch.hindrance.get_or_insert(Hindrance::MeterLied);
            }
            return;
        }
        let lied = self.lied.remove(&series).then_some(Hindrance::MeterLied);
        let Some(Sample { truth: high, .. }) = self.highs.insert(series, sample.clone()) else { return };
        let fell = high.level() >= Percent::points(30) && high.level() - truth.level() > Percent::points(10);
        let Some(old_end) = high.ends.filter(|ends| *ends > now) else { return };
        if fell && truth.early_falls > high.early_falls && clock - reading.at <= FRESH_FOR {
            let lasting = self.hindered_until.iter().find(|(_, until)| **until > now).map(|(hindrance, _)| *hindrance);
            let hindrance = lasting.or(lied).or((old_end - now <= IN_TIME).then_some(Hindrance::WindowEnded));
            self.watches.push(Watch { series, window: truth.window, since: now, hindrance });
        }
    }

    pub fn check(&mut self, now: Time, machine: &mut Machine, events: &[Event], tally: &mut Tally) {
        self.watches.retain(|watch| {
            let late = now - watch.since > IN_TIME;
            let candidates = machine.apply(|quota, world| quota.candidates(world));
            let applied = |event: &Event| matches!(event, Event::Applied(done) if done.series.window == watch.window);
            let ready = candidates.iter().any(|view| view.window == Some(watch.window) && view.confirmable)
                || events.iter().any(applied);
            if late || ready {
                let (in_time, all) = tally.resets.entry(watch.hindrance).or_default();
                (*in_time, *all) = (*in_time + u64::from(!late), *all + 1);
            }
            !late && !ready
        });
    }
}
