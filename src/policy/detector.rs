//! Tells a reset from the many things that look like one.

use serde::{Deserialize, Serialize};

use super::World;
use super::intake::is_fresh;
use super::meter::Meter;
use super::series::Series;
use crate::model::*;

const LEAST_HIGH: Percent = Percent::points(30);
const LEAST_FALL: Percent = Percent::points(10);
pub const CONFIRM_AFTER: Span = Span::minutes(10);
const REBOUND_ABOVE: Percent = Percent::points(10);
const REBOUND_RISE: Percent = Percent::points(5);
const FLAT_THROUGH: Percent = Percent::points(3);
const VERIFY_AT_MOST: Percent = Percent::points(5);
/// The vendor weighs requests otherwise than list prices do.
const OWN_BURN_MARGIN: f64 = 1.5;
/// Requests that were under way at a hit still finish.
const IN_FLIGHT: Span = Span::minutes(1);

/// A fall of the meter before its reset time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Candidate {
    pub id: CandidateId,
    /// The meter that fell.
    pub old: Meter,
    pub first: Reading,
    /// The reading that confirmed it.
    pub second: Option<Reading>,
    pub newest: Reading,
    /// Since when the newest reading's figure, and its reset time, have stood.
    level_since: Time,
    date_since: (Time, Option<Time>),
    /// Burn that a clock which has since gone back dated after the opening. It was served before.
    #[serde(default)]
    postdated: Money,
    pub proof: Option<Proof>,
    /// The vendor gauge already goes by it.
    pub followed: bool,
    /// What was last journalled of an automatic restore that did not happen.
    pub withheld: Option<Result<Restore, Reason>>,
}

impl Candidate {
    pub fn would_be_confirmed_by(&self, reading: &Reading) -> bool {
        self.second.is_none() && reading.at - self.first.at >= CONFIRM_AFTER
    }

    /// As weak as the weaker of the two readings that it rests on.
    pub fn grade(&self) -> Grade {
        self.second.iter().fold(self.first.source.grade(), |grade, second| grade.max(second.source.grade()))
    }

    /// Why a person may not act on it yet, or any more.
    pub fn obstacle(&self, world: World) -> Option<Reason> {
        let stale = !is_fresh(&self.newest, world);
        self.second.is_none().then_some(Reason::NotConfirmed).or(stale.then_some(Reason::StaleEvidence))
    }

    /// An unused window's reset time slides along with the clock, so moving later is not enough.
    /// One that is still a whole window away has not stood for long, whatever a clock that jumped says.
    pub fn date_moved_and_stayed(&self, window: Window) -> bool {
        let slides = self.newest.resets_at.is_some_and(|end| end.same_reset(self.newest.at + window.length()));
        !slides && self.old.is_outlasted_by(&self.newest) && self.newest.at - self.date_since.0 >= CONFIRM_AFTER
    }

    fn take(&mut self, reading: &Reading) {
        if reading.used_pct != self.newest.used_pct {
            self.level_since = reading.at;
        }
        if !reading.resets_at.zip(self.date_since.1).is_some_and(|(new, old)| new.same_reset(old)) {
            self.date_since = (reading.at, reading.resets_at);
        }
        self.newest = reading.clone();
    }
}

impl Series {
    /// Call it before the meter takes the reading. A reading that arrives out of order can only discard.
    pub(super) fn detect(&mut self, reading: &Reading, is_news: bool, world: World) {
        let Some(candidate) = &self.candidate else {
            return if is_news {
                self.open(reading, world)
            };
        };
        if reading.at < candidate.first.at {
            return;
        }
        if let Some(reason) = self.contradiction(candidate, reading, world) {
            return self.discard(reason, world);
        }
        // Once the gauge follows the candidate, a fall from there is as doubtful as any other.
        let falls =
            candidate.followed && self.meter.as_ref().is_some_and(|meter| reading.used_pct < meter.high.used_pct);
        if let Some(candidate) = self.candidate.as_mut().filter(|_| is_news && !falls && is_fresh(reading, world)) {
            candidate.take(reading);
            if candidate.would_be_confirmed_by(reading) {
                candidate.second = Some(reading.clone());
                self.candidate_view(world).into_iter().for_each(|view| world.record(Event::ResetCandidate(view)));
            }
        }
    }

    fn open(&mut self, reading: &Reading, world: World) {
        let Some(old) = &self.meter else { return };
        // Only a window with no known end may be one that drains by itself.
        let elapsed = if old.resets_at.is_some() { Span(0) } else { reading.at - old.high.at };
        let decay = Percent::FULL * elapsed.share_of(self.window.length());
        if old.high.used_pct < LEAST_HIGH || old.high.used_pct - reading.used_pct <= decay + decay + LEAST_FALL {
            return;
        }
        if !is_fresh(reading, world) {
            let was_low = self.latest.as_ref().is_some_and(|latest| latest.used_pct < old.high.used_pct);
            return if !was_low {
                world.skip(self.window, Reason::StaleReading)
            };
        }
        // A date that had moved before the fall says nothing of it.
        let mut old = old.clone();
        old.high.resets_at = old.high.resets_at.max(self.latest.as_ref().and_then(|latest| latest.resets_at));
        let name = format!("{:?}{}", self.name(world), reading.at);
        self.candidate = Some(Candidate {
            id: format!("r{:08x}", xxhash_rust::xxh3::xxh3_64(name.as_bytes()) as u32).as_str().into(),
            old,
            first: reading.clone(),
            second: None,
            newest: reading.clone(),
            level_since: reading.at,
            date_since: (reading.at, reading.resets_at),
            postdated: self.postdated_burn(world),
            proof: None,
            followed: false,
            withheld: None,
        });
        self.candidate_view(world).into_iter().for_each(|view| world.record(Event::ResetCandidate(view)));
    }

    fn contradiction(&self, candidate: &Candidate, reading: &Reading, world: World) -> Option<Reason> {
        let high = &candidate.old.high;
        let ceiling = REBOUND_ABOVE.max(candidate.first.used_pct + REBOUND_RISE) + self.own_burn(high, reading, world);
        let unmoved = reading.used_pct == candidate.newest.used_pct;
        if reading.source == Source::LimitHit {
            Some(Reason::NewerLimitHit)
        } else if reading.used_pct > ceiling || reading.used_pct >= high.used_pct {
            Some(Reason::Rebound)
        } else if unmoved && self.points_burnt(candidate.level_since, reading.at, world) >= FLAT_THROUGH {
            Some(Reason::FlatMeter)
        } else {
            None
        }
    }

    pub(super) fn postdated_burn(&self, world: World) -> Money {
        world.burn.after(world.now, self.quota_scope())
    }

    /// Zero while capacity is unknown.
    fn points_burnt(&self, from: Time, to: Time, world: World) -> Percent {
        let burn = |capacity| world.burn.between(from, to, self.quota_scope()).percent_of(capacity);
        self.capacity().map_or_default(burn)
    }

    /// How much of a rise from one reading to another our own work explains.
    pub(super) fn own_burn(&self, from: &Reading, to: &Reading, world: World) -> Percent {
        self.points_burnt(from.at, to.at, world) * OWN_BURN_MARGIN
    }

    /// The candidate, if it is confirmed, fresh, and low enough that only a sign of life is missing.
    pub(super) fn verifiable(&self, world: World) -> Option<&Candidate> {
        let candidate = self.candidate.as_ref().filter(|candidate| candidate.obstacle(world).is_none())?;
        let is_low = |low: &Reading| low.used_pct <= VERIFY_AT_MOST + self.own_burn(&candidate.old.high, low, world);
        (is_low(&candidate.first) && candidate.second.as_ref().is_some_and(is_low)).then_some(candidate)
    }

    /// Verifies the candidate if it now can be, and acts on a verified one.
    pub(super) fn review(&mut self, world: World) {
        let Some(candidate) = self.verifiable(world) else { return };
        if candidate.proof.is_none() {
            let Some(proof) = self.sign_of_life(candidate, world) else { return };
            world.record(Event::Verified { series: self.name(world), candidate_id: candidate.id.clone(), proof });
            self.candidate.iter_mut().for_each(|candidate| candidate.proof = Some(proof));
        }
        self.act_on_verified(world);
    }

    fn sign_of_life(&self, candidate: &Candidate, world: World) -> Option<Proof> {
        let served_since = |hit: Time| world.burn.since(candidate.first.at.max(hit + IN_FLIGHT), self.quota_scope());
        if candidate.newest.used_pct > candidate.first.used_pct {
            Some(Proof::MeterRose)
        } else if candidate.old.hit_at.is_some_and(|hit| served_since(hit) > candidate.postdated) {
            Some(Proof::RequestSucceeded)
        } else {
            candidate.date_moved_and_stayed(self.window).then_some(Proof::ResetTimeMoved)
        }
    }

    pub(super) fn expire_candidate(&mut self, world: World) {
        if self.candidate.as_ref().is_some_and(|candidate| candidate.old.end(self.window) <= world.now) {
            self.discard(Reason::Rollover, world);
        }
    }

    pub(super) fn discard(&mut self, reason: Reason, world: World) {
        if let Some(Candidate { id, .. }) = self.candidate.take() {
            world.skip(format_args!("{} candidate {id}", self.window), reason);
            self.discarded = Some((id, reason));
        }
    }

    pub(super) fn candidate_view(&self, world: World) -> Option<CandidateView> {
        let candidate @ Candidate { old, first, newest, .. } = self.candidate.as_ref()?;
        let second = |time: Time| time.floor(Span::SECOND);
        let taken = |reading: &Reading| format!("{} ({})", second(reading.at), reading.source);
        let models = self.limit.as_ref().map_or_default(|limit| format!(" for {}", limit.models));
        let later = (newest != first).then_some(newest);
        let again = later.map(|later| format!(", and read {} after {}", later.used_pct, later.at - first.at));
        let readings: Vec<_> = [&old.high, first].into_iter().chain(later).map(taken).collect();
        let date = match newest.resets_at {
            Some(at) if old.is_outlasted_by(newest) => format!("moved to {}", second(at)),
            Some(at) => format!("is {}", second(at)),
            None => "is not given".into(),
        };
        Some(CandidateView {
            id: candidate.id.clone(),
            vendor: world.vendor,
            window: Some(self.window),
            state: match (&candidate.second, candidate.proof) {
                (None, _) => CandidateState::Open,
                (Some(_), None) => CandidateState::Confirmed,
                (Some(_), Some(_)) => CandidateState::Verified,
            },
            grade: candidate.grade(),
            confirmable: candidate.obstacle(world).is_none(),
            // The figures come first, since a narrow dialog cuts the line short.
            evidence: format!(
                "The meter{models} fell from {} to {}{}. The reset time {date}. Read at {}.",
                old.high.used_pct,
                first.used_pct,
                again.unwrap_or_default(),
                readings.join(", ")
            ),
        })
    }
}
