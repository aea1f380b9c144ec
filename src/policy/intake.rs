//! Which readings count, and what each one sets off.

use super::World;
use super::meter::Meter;
use super::series::Series;
use crate::model::*;

/// Clocks of one machine and its vendor differ a little.
pub const FUTURE: Span = Span::minutes(1);
/// An older reading can raise a gauge, and is evidence of nothing else.
const FRESH_FOR: Span = Span::hours(6);
/// Just after a rollover, a vendor may send the new window's reset time with the old window's figure.
const CARRY_OVER_FOR: Span = Span::minutes(15);
const LEAST_CARRY_OVER: Percent = Percent::points(30);

pub fn is_fresh(reading: &Reading, world: World) -> bool {
    world.now - reading.at <= FRESH_FOR
}

/// Why a reading says nothing of the present, if it does not.
pub fn fault(reading: &Reading, window: Window, world: World) -> Option<Reason> {
    let ended = reading.resets_at.unwrap_or(reading.at + window.length()) <= world.now;
    (reading.at > world.now + FUTURE).then_some(Reason::FutureReading).or(ended.then_some(Reason::WindowEnded))
}

impl Series {
    /// `week_ends` is when a cut made now would end.
    pub fn observe(&mut self, Observation { reading, plan, .. }: &Observation, week_ends: Time, world: World) {
        // On a slow clock a new reading also seems older than its window, but not older than the meter.
        let of_earlier_window = self.meter.as_ref().is_some_and(|meter| {
            let start = meter.resets_at.map(|end| end - self.window.length());
            reading.at < meter.first.0 && start.is_some_and(|start| start.later_reset_than(reading.at))
        });
        let seen = |latest: &Reading| (latest.at, latest.used_pct) == (reading.at, reading.used_pct);
        let is_hit = reading.source == Source::LimitHit;
        if of_earlier_window || reading.at < self.reset_at || (!is_hit && self.latest.as_ref().is_some_and(seen)) {
            return;
        }
        let is_news = self.latest.as_ref().is_none_or(|latest| latest.at < reading.at);
        if is_news && !is_hit {
            self.journal_reading(reading, world);
            self.note_plan(plan.as_ref(), world);
        }
        let doubted = self.meter.is_none() && !is_hit && self.carries_over(reading);
        if doubted {
            world.skip(self.window, Reason::CarriedOver);
        } else {
            self.rolled_over = None;
            self.undo_if_old_level_returns(reading, world);
            let is_logged = matches!(reading.source, Source::CodexLog | Source::StatusLine);
            self.detect(reading, is_news && !(is_logged && reading.at <= self.misdated_until), world);
            self.meter.get_or_insert_with(|| Meter::new(reading)).raise(reading);
        }
        if is_news {
            self.latest = Some(reading.clone());
        }
        self.advance(world);
        if is_hit {
            self.take_hit(reading, week_ends, world);
        }
        self.review(world);
    }

    pub(super) fn carries_over(&self, reading: &Reading) -> bool {
        self.rolled_over.is_some_and(|(ended, high)| {
            let near = !ended.later_reset_than(reading.at) && reading.at - ended <= CARRY_OVER_FOR;
            near && high >= LEAST_CARRY_OVER && reading.used_pct >= high
        })
    }

    /// Readings come with every reply, so only those that tell something new are journalled.
    fn journal_reading(&self, reading: &Reading, world: World) {
        let gist = |reading: &Reading| (reading.used_pct.0 / 100, reading.source == Source::LimitHit);
        let changed = self.latest.as_ref().is_none_or(|latest| gist(latest) != gist(reading));
        let confirms = self.candidate.as_ref().is_some_and(|candidate| candidate.would_be_confirmed_by(reading));
        if is_fresh(reading, world) && (changed || confirms) {
            let (series, grade) = (self.name(world), reading.source.grade());
            world.record(Event::Observation { series, reading: reading.clone(), grade });
        }
    }

    fn note_plan(&mut self, plan: Option<&String>, world: World) {
        let Some(plan) = plan else { return };
        if self.plan.replace(plan.clone()).is_some_and(|old| old != *plan) {
            self.end_cut(Reason::PlanChanged, world);
            (self.learned, self.learned_before) = (None, None);
        }
    }

    pub(super) fn note_misdated(&mut self, at: Time, world: World) {
        self.misdated_until = self.misdated_until.max(at.min(world.now + self.window.length()));
    }

    /// Times that now lie ahead would shut out every new reading, and intervals from them mean nothing.
    pub(super) fn survive_clock_going_back(&mut self, world: World) {
        let Some(latest) = self.latest.as_mut().filter(|latest| latest.at > world.now + FUTURE) else { return };
        let misdated = std::mem::replace(&mut latest.at, world.now);
        self.note_misdated(misdated, world);
        self.reset_at = self.reset_at.min(world.now);
        if let Some(meter) = &mut self.meter {
            (meter.first.0, meter.high.at) = (meter.first.0.min(world.now), meter.high.at.min(world.now));
        }
        self.discard(Reason::ClockWentBack, world);
    }
}
