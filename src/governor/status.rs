//! How things stand.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::work::Work;
use super::{Caller, Governor, Step};
use crate::model::*;
use crate::policy::{Demand, Held, Hold, Story, WindowStatus};

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub tier: Tier,
    pub advice: String,
    /// What the advice is made of.
    #[serde(skip)]
    pub findings: Vec<Finding>,
    pub windows: Vec<WindowStatus>,
    pub ceilings: CeilingStatus,
    /// Possible early resets. Ask your person about one that is confirmable.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<CandidateView>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub would_have_applied: Vec<Restore>,
    /// Subscriptions in use that nothing measures.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<Vendor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scanned_at: Option<Time>,
    /// The first import of the logs is still running.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub incomplete: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// The caller's ceilings. One that is off has no `max`.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CeilingStatus {
    pub context_tokens: Tokens,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<Tokens>,
    pub openings_last_hour: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_openings: Option<Count>,
    pub agent_family: Family,
    pub consecutive_failures: u32,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stories: Vec<Story>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_story_usd: Option<Money>,
}

impl Governor {
    pub fn status(&self, caller: &Caller, only: Option<Vendor>) -> Result<Status> {
        let caller = &self.meet(caller, None)?;
        let foreign_keys = &self.config()?.foreign_keys;
        self.write_if_needed(|step| {
            let (work, mut holds) = (step.work(caller)?, step.holds()?);
            holds.retain(|hold| Some(&hold.session) != work.id.as_ref());
            let (ceilings, mut findings) = step.ceiling_status(&work, &holds)?;
            let mut tier = Tier::Green;
            let (mut windows, mut unknown) = (Vec::new(), Vec::new());
            let (mut candidates, mut would_have_applied) = (Vec::new(), Vec::new());
            for vendor in Vendor::all_or(only) {
                let own = Demand { held: Held::of(&holds, vendor), ..work.demand(vendor) };
                let verdict = step.view_quota(vendor, |quota, world| {
                    candidates.extend(quota.candidates(world));
                    would_have_applied.extend(quota.would_have_applied());
                    quota.verdict(&own, world)
                })?;
                tier = tier.max(verdict.tier(own.model.as_ref()).unwrap_or_default());
                findings.extend(verdict.finding(&own, step.config.strict, step.now));
                unknown.extend(verdict.unknown.then_some(vendor));
                windows.extend(verdict.windows);
            }
            findings.sort_by_key(|finding| finding.severity);
            let mut advice = match (findings.is_empty(), windows.is_empty()) {
                (true, true) => "No quota or budget applies yet. Go ahead.".into(),
                (true, false) => "There is room. Go ahead.".into(),
                _ => messages(&findings),
            };
            if candidates.iter().any(|candidate| candidate.confirmable) {
                advice += " The quota may have been reset early: call confirm_reset, which asks your person.";
            }
            let scan = step.scan_state()?;
            let mut notes: Vec<_> = foreign_keys
                .iter()
                .map(|key| format!("config.json: `{}` is no setting, and is ignored.", clean(key, 60)))
                .collect();
            notes.extend(scan.warning());
            notes.extend(step.team_fault(&work)?.map(|fault| fault.message));
            notes.extend(step.probe_notes(only)?);
            notes.extend(work.project.settings.as_ref().err().map(ToString::to_string));
            notes.extend(work.project.caution.clone());
            let scanned_at = scan.finished_at.map(|at| at.floor(Span::SECOND));
            Ok(Status {
                tier,
                advice,
                findings,
                windows,
                ceilings,
                candidates,
                would_have_applied,
                unknown,
                scanned_at,
                incomplete: scanned_at.is_none(),
                notes,
            })
        })
    }
}

impl Step<'_> {
    fn ceiling_status(self, work: &Work, holds: &[Hold]) -> Result<(CeilingStatus, Vec<Finding>)> {
        let standing = self.standing(work, &Default::default(), &self.stories_of(work, None), holds)?;
        let (ceilings, findings) = (work.ceilings, standing.findings(work.ceilings, Money::ZERO, self.now));
        let status = CeilingStatus {
            context_tokens: standing.tokens,
            max_tokens: ceilings.tokens,
            openings_last_hour: self.opening_times(work.team.as_ref())?.len(),
            max_openings: ceilings.openings,
            agent_family: work.family(),
            consecutive_failures: self
                .breaker(&work.family())?
                .at(self.now, ceilings.cooldown.unwrap_or_default())
                .failures,
            stories: standing.stories,
            max_story_usd: ceilings.story,
        };
        Ok((status, findings))
    }
}
