//! Believing a reset, and taking that back if it proves false.

use serde::{Deserialize, Serialize};

use super::detector::Candidate;
use super::meter::Meter;
use super::series::{Period, Series, Synced};
use super::{Demand, World};
use crate::model::*;

const AUTOMATIC_EVERY: Span = Span::hours(24);
/// The old level has returned when a reading is this near it, by a jump that our own burn leaves this far unexplained.
const NEAR_OLD_LEVEL: Percent = Percent::points(5);
const UNEXPLAINED_JUMP: Percent = Percent::points(5);
/// A clock that leaps past the old reset time may come back.
const UNDO_OUTLIVES: Span = Span::days(1);
/// Where capacity is unknown nothing else would end the trial of a stuck meter.
const TRIAL_LASTS: Span = Span::minutes(30);

/// The series as it was before a reset was believed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Undo {
    pub meter: Meter,
    pub cut: Option<Cut>,
    period: Option<Period>,
    synced: Option<Synced>,
    /// A clock that has gone back left burn in the future, where it would pass for new work.
    burn_is_misdated: bool,
}

fn lower(one: Option<Cut>, other: Option<Cut>) -> Option<Cut> {
    one.into_iter().chain(other).min_by_key(|cut| cut.budget)
}

impl Series {
    pub(super) fn restore_by_person(&mut self, world: World) -> Result<Restore, Reason> {
        let candidate = self.candidate.clone().ok_or(Reason::UnknownCandidate)?;
        candidate.obstacle(world).map_or_else(|| Ok(self.restore(&candidate, Restorer::Person, world)), Err)
    }

    pub(super) fn act_on_verified(&mut self, world: World) {
        let Some(candidate) = self.candidate.clone() else { return };
        let obstacle = self.automatic_obstacle(&candidate, world);
        if obstacle.is_none() && world.config.reset_feed.auto_apply {
            self.restore(&candidate, Restorer::Automatic, world);
            return;
        }
        if candidate.withheld.as_ref().is_none_or(|told| told.as_ref().err() != obstacle.as_ref()) {
            let shadow = || world.suppose(|world| self.clone().restore(&candidate, Restorer::Automatic, world));
            let withheld = obstacle.map_or_else(|| Ok(shadow()), Err);
            match &withheld {
                Ok(restore) => world.record(Event::WouldHaveApplied(restore.clone())),
                Err(reason) => world.skip(format_args!("{} candidate {}", self.window, candidate.id), *reason),
            }
            self.candidate.iter_mut().for_each(|candidate| candidate.withheld = Some(withheld.clone()));
        }
        if world.vendor == Vendor::Openai && !candidate.followed {
            self.restore(&candidate, Restorer::VendorGauge, world);
        }
    }

    fn automatic_obstacle(&self, candidate: &Candidate, world: World) -> Option<Reason> {
        let mut readings =
            [&candidate.old.high, &candidate.first, &candidate.newest].into_iter().chain(&candidate.second);
        if self.account.is_none() || readings.any(|reading| reading.account != self.account) {
            Some(Reason::UnknownAccount)
        } else if candidate.grade() != Grade::Api && !candidate.date_moved_and_stayed(self.window) {
            Some(Reason::ResetTimeUnmoved)
        } else {
            let recent = self.last_automatic_restore.is_some_and(|last| world.now - last < AUTOMATIC_EVERY);
            recent.then_some(Reason::RestoredRecently)
        }
    }

    fn restore(&mut self, candidate: &Candidate, by: Restorer, world: World) -> Restore {
        let (before, reading) = (self.figures(world), &candidate.newest);
        if !candidate.followed {
            self.believe(reading, candidate.first.at, world);
        }
        if by == Restorer::VendorGauge && self.budget(world).is_some() {
            // The budget still waits for a restore.
            self.candidate.iter_mut().for_each(|candidate| candidate.followed = true);
        } else {
            self.candidate = None;
            self.restore_budget(reading, by, world);
        }
        let (series, candidate_id) = (self.name(world), candidate.id.clone());
        let restore = Restore { series, candidate_id, by, before, after: self.figures(world) };
        world.record(Event::Applied(restore.clone()));
        world.record(Event::ResetRestore(restore.clone()));
        restore
    }

    /// Moves the meter to `reading`, and keeps what it takes to go back.
    pub(super) fn believe(&mut self, reading: &Reading, reset_at: Time, world: World) {
        let Some(meter) = self.meter.clone() else { return };
        // An earlier restore that is not yet beyond doubt falls with this one.
        let cut = lower(self.cut, self.undo_at(world.now).and_then(|earlier| earlier.cut));
        let burn_is_misdated = self.postdated_burn(world) > Money::ZERO;
        self.undo = Some(Box::new(Undo { meter, cut, period: self.period, synced: self.synced, burn_is_misdated }));
        self.replace_meter(Some(Meter::new(reading)));
        self.reset_at = reset_at;
    }

    pub(super) fn restore_budget(&mut self, reading: &Reading, by: Restorer, world: World) {
        if let Some(cut) = &mut self.cut {
            cut.budget = if by == Restorer::Person { cut.baseline } else { cut.budget.scale(5, 4).min(cut.baseline) };
        }
        if by == Restorer::Automatic {
            self.last_automatic_restore = Some(world.now);
        }
        let carried = reading.used_pct.of(self.budget(world).or(self.capacity()).unwrap_or_default());
        let end = reading.resets_at.or(self.period.map(|period| period.end));
        self.period = Some(Period { end: end.unwrap_or(reading.at + self.window.length()), dated: true });
        self.synced = Some(Synced { at: reading.at, carried });
    }

    fn figures(&self, world: World) -> Figures {
        let status = self.status(&Demand::default(), Time(0), world);
        let (tier, used_pct) = status.map_or_default(|status| (status.tier, status.used_pct));
        Figures { tier, used_pct, budget_weighted: self.budget(world) }
    }

    /// Nothing is undone from the old reset time on.
    fn undo_at(&self, now: Time) -> Option<&Undo> {
        self.undo.as_deref().filter(|undo| now < undo.meter.latest_date().unwrap_or(undo.meter.end(self.window)))
    }

    pub(super) fn expire_undo(&mut self, world: World) {
        if self.undo_at(world.now - UNDO_OUTLIVES).is_none() {
            self.undo = None;
        }
    }

    pub(super) fn undo_if_old_level_returns(&mut self, reading: &Reading, world: World) {
        // A false reset time may have ended the meter that was believed.
        let believed = self.meter.as_ref().map(|meter| &meter.high).or(self.latest.as_ref());
        let (Some(undo), Some(believed)) = (self.undo_at(world.now), believed) else { return };
        let old = &undo.meter;
        let date_is_back = old.is_outlasted_by(believed)
            && reading.resets_at.zip(old.latest_date()).is_some_and(|(its, old)| its.same_reset(old));
        // A window that our own burn has filled again is a new hit, and not the old one.
        let burn = world.burn.between(believed.at, reading.at, self.quota_scope());
        let holds = self.cut.map(|cut| cut.baseline).or(self.configured_budget(world));
        let refilled = holds.is_some_and(|holds| burn + burn >= holds) && reading.source == Source::LimitHit;
        let explained = believed.used_pct + self.own_burn(believed, reading, world) + UNEXPLAINED_JUMP;
        let jumped = (reading.used_pct > explained && !refilled) || undo.burn_is_misdated;
        if reading.used_pct < old.high.used_pct - NEAR_OLD_LEVEL {
            return;
        }
        if !(date_is_back || jumped) {
            // Real or not, the reset must not leave a higher budget than the last hit in this window did.
            if reading.source == Source::LimitHit && !old.is_outlasted_by(reading) {
                self.cut = lower(self.cut, undo.cut);
            }
            return;
        }
        self.go_back(world);
    }

    pub(super) fn go_back(&mut self, world: World) {
        let Some(Undo { mut meter, cut, period, synced, .. }) = self.undo.take().map(|undo| *undo) else { return };
        if meter.end(self.window) <= world.now {
            meter.resets_at = meter.latest_date();
        }
        // A cut made since then stands too.
        self.cut = lower(cut, self.cut);
        (self.meter, self.period, self.synced) = (Some(meter), period, synced);
        self.learned = None;
        world.record(Event::ResetUndone { series: self.name(world), cut: self.cut });
    }

    /// The series as verification would leave it, if that is all that its candidate lacks.
    pub(super) fn if_verified(&self, world: World) -> Option<Series> {
        self.verifiable(world).filter(|candidate| candidate.proof.is_none())?;
        let mut verified = self.clone();
        world.suppose(|world| verified.act_on_verified(world));
        verified.candidate = None;
        Some(verified)
    }

    pub(super) fn is_on_trial(&self, demand: &Demand, world: World) -> bool {
        let trial = self.meter.as_ref().and_then(|meter| meter.trial.as_ref());
        trial.is_some_and(|(session, began)| {
            demand.session.as_ref() == Some(session) && world.now - *began < TRIAL_LASTS
        })
    }
}
