//! What is believed of the vendor's meter in the current window.

use serde::{Deserialize, Serialize};

use crate::model::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Meter {
    pub first: (Time, Percent),
    pub high: Reading,
    pub resets_at: Option<Time>,
    /// The newest limit hit.
    pub hit_at: Option<Time>,
    /// The one session that was let in to move a low meter, and when.
    pub trial: Option<(SessionId, Time)>,
}

impl Meter {
    pub fn new(reading: &Reading) -> Meter {
        let (first, high) = ((reading.at, reading.used_pct), reading.clone());
        Meter { first, high, resets_at: reading.resets_at, hit_at: None, trial: None }
    }

    /// With no reset time, a reading stands until all that it counted must have left the window.
    pub fn end(&self, window: Window) -> Time {
        self.resets_at.unwrap_or(self.high.at + window.length())
    }

    /// Takes a reading that is at least as high as any before. A fall changes nothing.
    pub fn raise(&mut self, reading: &Reading) {
        // Staying full is no news. Taking it would move the end of an undated window with each retry.
        let stays_full = self.high.used_pct == Percent::FULL && self.resets_at.or(reading.resets_at).is_none();
        if stays_full || (reading.used_pct, reading.at) <= (self.high.used_pct, self.high.at) {
            return;
        }
        // An unused window has not started, so its reset time slides. A refusal says for certain when it ends.
        let refused_until_other = reading.source == Source::LimitHit
            && reading.resets_at.zip(self.resets_at).is_some_and(|(its, ours)| !its.same_reset(ours));
        if self.resets_at.is_none() || self.high.used_pct == Percent::ZERO || refused_until_other {
            self.resets_at = reading.resets_at.or(self.resets_at);
        }
        self.high = reading.clone();
    }

    /// A reset too small to notice moves the vendor's date and not ours, so the high reading may name a later one.
    pub fn latest_date(&self) -> Option<Time> {
        self.resets_at.max(self.high.resets_at)
    }

    /// Whether `reading` names a later reset than this meter has heard of.
    pub fn is_outlasted_by(&self, reading: &Reading) -> bool {
        reading.resets_at.zip(self.latest_date()).is_some_and(|(its, ours)| its.later_reset_than(ours))
    }
}
