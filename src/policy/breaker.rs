//! Stops a family of agents that keeps failing.

use serde::{Deserialize, Serialize};

use crate::model::{Outcome, Span, Time};

const TRIPS_AT: u32 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Breaker {
    pub failures: u32,
    pub last_failure: Option<Time>,
    pub tripped_at: Option<Time>,
}

impl Breaker {
    /// The breaker at `now`. The end of its cooldown clears it.
    pub fn at(self, now: Time, cooldown: Span) -> Breaker {
        if self.tripped_at.is_some_and(|tripped| tripped + cooldown <= now) { Breaker::default() } else { self }
    }

    /// When its cooldown ends, if it is tripped at `now`.
    pub fn tripped_until(self, now: Time, cooldown: Span) -> Option<Time> {
        Some((self.at(now, cooldown).tripped_at? + cooldown).ceil(Span::SECOND))
    }

    /// A session that was already running when it tripped neither clears it nor lengthens the wait.
    pub fn fed(self, outcome: Outcome, now: Time, cooldown: Span) -> Breaker {
        let Breaker { failures, tripped_at, .. } = self.at(now, cooldown);
        match outcome {
            Outcome::Success if tripped_at.is_some() => self,
            Outcome::Success => Breaker::default(),
            Outcome::Failure => {
                let failures = failures.saturating_add(1);
                let tripped_at = tripped_at.or((failures >= TRIPS_AT).then_some(now));
                Breaker { failures, last_failure: Some(now), tripped_at }
            }
        }
    }
}
