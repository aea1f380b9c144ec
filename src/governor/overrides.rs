//! Clearing a breaker, and granting a story more. Both pass through the gate.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Caller, Governor, Loosened, Loosening, Step};
use crate::model::*;
use crate::policy::{Grant, Story};
use crate::store::Change;

pub(super) const GRANT_HOURS: Count = Count(24);
const LONGEST_GRANT_HOURS: Count = Count(24 * 365);
/// What fits on one line of a client's dialog, after its label.
const REASON_SHOWN: usize = 54;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BreakerRequest {
    /// Default: this session's
    pub agent_family: Option<Family>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RaiseRequest {
    /// Default: this session's
    pub user_story_id: Option<StoryId>,
    /// Added to the ceiling
    pub amount_usd: Money,
    pub reason: String,
    /// Default 24
    pub expires_in_hours: Option<Count>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Raise {
    pub story: StoryId,
    pub amount: Money,
    pub reason: String,
    pub hours: Count,
    /// The ceiling where it was asked for, before any grant.
    pub ceiling: Option<Money>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StoryView {
    #[serde(flatten)]
    pub story: Story,
    /// With grants. `None` is no ceiling.
    pub ceiling_usd: Option<Money>,
    pub grants: Vec<Grant>,
}

impl Governor {
    pub fn breaker_loosening(&self, caller: &Caller, request: &BreakerRequest) -> Result<Loosening> {
        let caller = &self.meet(caller, None)?;
        // It may have tripped on other machines.
        self.share(caller, request.agent_family.as_ref(), &[])?;
        self.write_if_needed(|step| {
            let work = step.work(caller)?;
            let mut family = request.agent_family.clone();
            for own in work.families() {
                family = family.or(step.breaker(&own)?.tripped_at.map(|_| own));
            }
            Ok(Loosening::Breaker(family.unwrap_or(work.family())))
        })
    }

    pub fn raise_loosening(&self, caller: &Caller, request: &RaiseRequest) -> Result<Loosening> {
        let (hours, reason) = (request.expires_in_hours.unwrap_or(GRANT_HOURS), clean(&request.reason, 200));
        ensure!(request.amount_usd > Money::ZERO, "the amount must be more than 0");
        ensure!(!reason.is_empty(), "give a reason, for the journal");
        ensure!(
            (Count(1)..=LONGEST_GRANT_HOURS).contains(&hours),
            "a grant lasts from 1 to {} hours",
            LONGEST_GRANT_HOURS.0
        );
        let caller = &self.meet(caller, None)?;
        self.share(caller, None, request.user_story_id.as_slice())?;
        self.write_if_needed(|step| {
            let work = step.work(caller)?;
            let own: Result<Vec<_>> =
                step.stories_of(&work, None).into_iter().map(|id| step.story(work.team.as_ref(), id, &[])).collect();
            let fullest = own?.into_iter().max_by_key(|story| story.cost_usd - story.granted_usd);
            let Some(story) = request.user_story_id.clone().or(fullest.map(|story| story.id)) else {
                anyhow::bail!("this work has no story; name one");
            };
            Ok(Loosening::Ceiling(Raise {
                story,
                amount: request.amount_usd,
                reason: reason.clone(),
                hours,
                ceiling: work.ceilings.story,
            }))
        })
    }

    pub fn story(&self, id: &StoryId) -> Result<StoryView> {
        self.share(&Caller::default(), None, std::slice::from_ref(id))?;
        self.read(|step| {
            let here = step.work(&Caller::default())?;
            let story = step.story(here.team.as_ref(), id.clone(), &step.holds()?)?;
            let ceiling_usd = here.ceilings.story.map(|ceiling| ceiling + story.granted_usd);
            Ok(StoryView { story, ceiling_usd, grants: step.grants(id)? })
        })
    }
}

impl Step<'_> {
    pub(super) fn breaker_question(self, family: &Family) -> Result<Result<String, Why>> {
        let breaker = self.breaker(family)?;
        let Some(last) = breaker.last_failure else { return Ok(Err(Why::Refusal(Refusal::NothingToLoosen))) };
        let state = if breaker.tripped_at.is_some() { "tripped" } else { "not tripped" };
        Ok(Ok(format!(
            "Clear the breaker of {family}?\nNow: {state}, {} failed sessions in a row, the last {} ago\n\
             If you confirm: no failures, and its sessions may start",
            breaker.failures,
            self.now - last
        )))
    }

    pub(super) fn reset_breaker(self, family: &Family) -> Result<Loosened> {
        self.clear_breaker(family)?;
        self.tell_team(self.team_here()?.as_ref(), Change::BreakerCleared { family: family.clone() })?;
        self.journal(&Event::BreakerReset { agent_family: family.clone() })?;
        Ok(Loosened { applied: true, message: format!("The breaker of {family} is clear."), ..Loosened::default() })
    }

    pub(super) fn raise_question(self, raise: &Raise) -> Result<String> {
        let Story { id, cost_usd, granted_usd, .. } =
            self.story(self.team_here()?.as_ref(), raise.story.clone(), &[])?;
        let ceiling = |more| raise.ceiling.map_or("none here".into(), |base| (base + granted_usd + more).to_string());
        Ok(format!(
            "Grant story {id} {} more, for {} hours?\nNow: it has cost {cost_usd}, and its ceiling is {}\n\
             If you confirm: its ceiling is {}\nThe reason given: {:?}",
            raise.amount,
            raise.hours.0,
            ceiling(Money::ZERO),
            ceiling(raise.amount),
            shorten(&raise.reason)
        ))
    }

    pub(super) fn raise_ceiling(self, Raise { story, amount, reason, hours, .. }: &Raise) -> Result<Loosened> {
        let (amount_usd, expires_at) = (*amount, (self.now + Span::hours(hours.0.into())).ceil(Span::SECOND));
        let grant = Grant { amount_usd, reason: reason.clone(), expires_at };
        self.add_grant(story, grant.clone())?;
        self.tell_team(self.team_here()?.as_ref(), Change::Granted { story: story.clone(), grant })?;
        self.journal(&Event::CeilingRaised {
            user_story_id: story.clone(),
            amount_usd,
            reason: reason.clone(),
            expires_at,
        })?;
        let message = format!("Story {story} has {amount_usd} more until {expires_at}.");
        Ok(Loosened { applied: true, message, ..Loosened::default() })
    }
}

fn shorten(reason: &str) -> String {
    if reason.chars().count() > REASON_SHOWN { clean(reason, REASON_SHOWN - 1) + "…" } else { reason.into() }
}
