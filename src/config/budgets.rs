//! The four ceilings, and how the user's file and a project's combine.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::model::{Count, Money, Span, Tokens};

/// What one file says. The outer `None` is an absent key, and the inner one is `null`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Budgets {
    /// The most tokens in a session's context. The default is 100000; null turns it off.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub max_tokens_per_session: Option<Option<Tokens>>,
    /// The most sessions that one user opens in 60 minutes. The default is 20; null turns it off.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub max_invocations_per_hour: Option<Option<Count>>,
    /// Minutes that a family waits after three failed sessions in a row. The default is 30; null turns it off.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub circuit_breaker_cooldown_mins: Option<Option<Count>>,
    /// The most that one story may cost across all sessions, in USD. The default is 5; null turns it off.
    #[serde(rename = "maxCostPerStoryUSD", deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub max_cost_per_story: Option<Option<Money>>,
}

fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// The ceilings in force. `None` is off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ceilings {
    pub tokens: Option<Tokens>,
    pub openings: Option<Count>,
    pub cooldown: Option<Span>,
    pub story: Option<Money>,
}

impl Ceilings {
    /// A project's file replaces the defaults, but cannot loosen what the user's own file sets.
    pub fn of(user: Budgets, project: Budgets) -> Ceilings {
        Ceilings::preferring(user, project).tightest(Ceilings::preferring(project, user))
    }

    pub fn preferring(first: Budgets, second: Budgets) -> Ceilings {
        let minutes = first.circuit_breaker_cooldown_mins.or(second.circuit_breaker_cooldown_mins);
        Ceilings {
            tokens: first.max_tokens_per_session.or(second.max_tokens_per_session).unwrap_or(Some(Tokens(100_000))),
            openings: first.max_invocations_per_hour.or(second.max_invocations_per_hour).unwrap_or(Some(Count(20))),
            cooldown: minutes.unwrap_or(Some(Count(30))).map(|minutes| Span::minutes(minutes.0.into())),
            story: first.max_cost_per_story.or(second.max_cost_per_story).unwrap_or(Some(Money::usd(5.0))),
        }
    }

    pub fn tightest(self, other: Ceilings) -> Ceilings {
        fn lower<T: Ord>(one: Option<T>, other: Option<T>) -> Option<T> {
            one.into_iter().chain(other).min()
        }
        Ceilings {
            tokens: lower(self.tokens, other.tokens),
            openings: lower(self.openings, other.openings),
            cooldown: self.cooldown.max(other.cooldown),
            story: lower(self.story, other.story),
        }
    }

    /// The keys in which these are looser than `before`.
    pub fn looser_than(self, before: Ceilings) -> Vec<String> {
        let tight = self.tightest(before);
        let keys = [
            (self.tokens != tight.tokens, "maxTokensPerSession"),
            (self.openings != tight.openings, "maxInvocationsPerHour"),
            (self.cooldown != tight.cooldown, "circuitBreakerCooldownMins"),
            (self.story != tight.story, "maxCostPerStoryUSD"),
        ];
        keys.into_iter().filter(|(looser, _)| *looser).map(|(_, key)| key.into()).collect()
    }
}
