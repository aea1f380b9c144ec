//! The four ceilings: tokens, rate, breaker and story cost.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Breaker;
use super::holds::LOOK_AGAIN_AFTER;
use crate::config::Ceilings;
use crate::model::*;

pub const RATE_OVER: Span = Span::minutes(60);

/// What has been counted against one session's ceilings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Standing {
    /// The context, and the output that is expected.
    pub tokens: Tokens,
    /// The user's openings in the last [`RATE_OVER`], oldest first. Only a new session is held to them.
    pub openings: Option<Vec<Time>>,
    pub breakers: Vec<(Family, Breaker)>,
    pub stories: Vec<Story>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Story {
    pub id: StoryId,
    pub cost_usd: Money,
    pub held_usd: Money,
    /// What a person has granted above the ceiling.
    pub granted_usd: Money,
}

/// More room for a story, from a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    pub amount_usd: Money,
    pub reason: String,
    pub expires_at: Time,
}

impl Standing {
    /// `estimate` is what the work would hold against its stories.
    pub fn findings(&self, ceilings: Ceilings, estimate: Money, now: Time) -> Vec<Finding> {
        let tokens = ceilings.tokens.and_then(|most| tokens(self.tokens, most));
        let rate = self.openings.as_ref().zip(ceilings.openings).and_then(|(times, most)| rate(times, most, now));
        let breakers =
            self.breakers.iter().filter_map(|(family, state)| breaker(family, *state, ceilings.cooldown?, now));
        let stories = self.stories.iter().filter_map(|story| story.finding(ceilings.story?, estimate, now));
        tokens.into_iter().chain(rate).chain(breakers).chain(stories).collect()
    }
}

fn is_near(used: i64, most: i64) -> bool {
    i128::from(used) * 5 >= i128::from(most) * 4
}

fn tokens(used: Tokens, most: Tokens) -> Option<Finding> {
    let (severity, next) = match used >= most {
        true => (Severity::P1, "Compact it, or start a new session."),
        false => (Severity::P3, "Finish up, or compact it soon."),
    };
    let message = || format!("The session's context is {used} of {most} tokens. {next}");
    is_near(used.0, most.0).then(|| Finding::new(Check::Tokens, severity, message()))
}

fn rate(openings: &[Time], Count(most): Count, now: Time) -> Option<Finding> {
    let over = openings.len().checked_sub(most as usize)?;
    let frees = openings.get(over).map(|opened| (*opened + RATE_OVER).ceil(Span::SECOND));
    let next = frees.map_or("Raise maxInvocationsPerHour.".into(), |at| format!("A slot frees in {}.", at - now));
    let message = format!("{} sessions opened in the last hour, and the limit is {most}. {next}", openings.len());
    Some(Finding::new(Check::Rate, Severity::P1, message).until(frees))
}

fn breaker(family: &Family, state: Breaker, cooldown: Span, now: Time) -> Option<Finding> {
    let ends = state.tripped_until(now, cooldown)?;
    let message = format!(
        "The breaker of {family} tripped after {} failed sessions in a row. Wait {}, or ask your person to allow \
         reset_circuit_breaker.",
        state.failures,
        ends - now
    );
    Some(Finding::new(Check::Breaker, Severity::P1, message).until(Some(ends)).about(family))
}

impl Story {
    /// Only a person can make room in it.
    pub fn is_spent(&self, ceiling: Money) -> bool {
        self.cost_usd >= ceiling + self.granted_usd
    }

    fn finding(&self, ceiling: Money, estimate: Money, now: Time) -> Option<Finding> {
        let Story { id, cost_usd: cost, held_usd: held, granted_usd: granted } = self;
        let most = ceiling + *granted;
        let is_full = |used: Money| used >= most || used + estimate > most;
        let part =
            |amount: Money, what| if amount > Money::ZERO { format!(", {what} {amount}") } else { String::new() };
        let (severity, next, retry_at) = if is_full(*cost) {
            (Severity::P1, "Stop, and ask your person to allow raise_story_ceiling.", None)
        } else if is_full(*cost + *held) {
            (Severity::P1, "Retry when that work has finished.", Some((now + LOOK_AGAIN_AFTER).ceil(Span::SECOND)))
        } else if is_near((*cost + *held + estimate).0, most.0) {
            (Severity::P3, "Finish what matters most.", None)
        } else {
            return None;
        };
        let (held, needs) = (part(*held, "other work holds"), part(estimate, "this task needs"));
        let message = format!("Story {id} has cost {cost} of {most}{held}{needs}. {next}");
        Some(Finding::new(Check::Story, severity, message).until(retry_at).about(format_args!("{id} {most}")))
    }
}
