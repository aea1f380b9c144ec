//! When a source is asked, and when it is left alone.

use serde::{Deserialize, Serialize};

use crate::model::*;

pub const INTERVAL: Wait = Wait { least: Span::minutes(13), most: Span::minutes(17) };
pub const SUSPENSION: Wait = Wait { least: Span::hours(1), most: Span::hours(2) };
const RECENT: Span = Span::minutes(30);
/// Just over the time that a client reuses a reading for.
const RETRY_AFTER: Span = Span::seconds(65);
/// A client that still repeats a reading this old is being refused by its vendor.
const LONGEST_REUSE: Span = Span::minutes(5);
/// Vendors throttle those who ask every minute.
const SHORTEST_INTERVAL: Span = Span::minutes(3);

/// A wait whose length varies, so that machines do not ask in step.
pub struct Wait {
    least: Span,
    pub most: Span,
}

impl Wait {
    /// `chance` is from 0 to 1.
    pub fn pick(self, chance: f64) -> Span {
        Span(self.least.0 + ((self.most - self.least) * chance).0)
    }
}

/// What calls for a reading of one vendor.
#[derive(Clone, Copy)]
pub struct Need {
    pub last_request: Time,
    pub constrained: bool,
    /// From when a reading could confirm a candidate.
    pub confirmation_due: Option<Time>,
    /// Much has been spent since the last reading, and nothing says yet how much of the quota that is.
    pub blind: bool,
}

/// One source's schedule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Cadence {
    asked_at: Time,
    pub due: Time,
    suspended: bool,
    /// The date of the last reading.
    read_at: Time,
    pub failure: Option<Failure>,
}

impl Cadence {
    /// After the clock has gone back, a wait starts again rather than lasting until the clock catches up.
    pub fn follow_clock(&mut self, now: Time) {
        if now < self.asked_at {
            (self.asked_at, self.due) = (now, now + (self.due - self.asked_at));
        }
    }

    pub fn is_suspended(&self, now: Time) -> bool {
        self.suspended && now < self.due
    }

    pub fn is_wanted(&self, need: Need, now: Time) -> bool {
        let unmeasured = need.last_request > self.asked_at;
        need.constrained || need.confirmation_due.is_some() || unmeasured || now - need.last_request < RECENT
    }

    pub fn is_due(&self, need: Need, now: Time) -> bool {
        let confirms = |from: Time| {
            let got_cached = self.read_at < from && matches!(self.failure, None | Some(Failure::Cached));
            let retry = got_cached && self.asked_at - from < LONGEST_REUSE && now - self.asked_at >= RETRY_AFTER;
            from <= now && (self.asked_at < from || retry)
        };
        let early = need.blind && self.failure.is_none() && now - self.asked_at >= SHORTEST_INTERVAL;
        self.due <= now || early || need.confirmation_due.is_some_and(confirms)
    }

    pub fn ask(&mut self, now: Time, chance: f64) {
        (self.asked_at, self.due, self.suspended) = (now, now + INTERVAL.pick(chance), false);
    }

    /// Takes the date of a reading, or why there is none. Gives the failure, which a repeated reading is too.
    pub fn answered(&mut self, read_at: Result<Time, Failure>, now: Time, chance: f64) -> Option<Failure> {
        self.failure = match read_at {
            Ok(at) if at == self.read_at && now - at > LONGEST_REUSE => Some(Failure::RateLimited),
            Ok(at) if at == self.read_at => Some(Failure::Cached),
            other => other.err(),
        };
        self.read_at = read_at.unwrap_or(self.read_at);
        if matches!(self.failure, Some(Failure::RateLimited | Failure::Forbidden)) {
            (self.due, self.suspended) = (now + SUSPENSION.pick(chance), true);
        }
        self.failure
    }
}
