//! Possible resets: listing them, and restoring at a person's word.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Governor, Loosened, Step};
use crate::model::*;
use crate::policy::Demand;

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Candidates {
    pub candidates: Vec<CandidateView>,
    /// What `resetFeed.autoApply` would have restored by now.
    pub would_have_applied: Vec<Restore>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ResetRequest {
    pub vendor: Vendor,
    /// 5h or weekly
    pub window: Window,
    pub candidate_id: CandidateId,
}

impl Governor {
    pub fn candidates(&self, only: Option<Vendor>) -> Result<Candidates> {
        self.read(|step| {
            let mut all = Candidates::default();
            for vendor in Vendor::all_or(only) {
                step.view_quota(vendor, |quota, world| {
                    all.candidates.extend(quota.candidates(world));
                    all.would_have_applied.extend(quota.would_have_applied());
                })?;
            }
            let advisories = step.advisories()?.into_iter().filter(|one| only.is_none_or(|only| only == one.vendor));
            all.candidates.extend(advisories.map(|advisory| advisory.view()));
            Ok(all)
        })
    }
}

impl Step<'_> {
    pub(super) fn reset_question(self, request: &ResetRequest) -> Result<Result<String, Why>> {
        if matches!(request.vendor, Vendor::Google | Vendor::Xai) {
            return Ok(Err(Why::Refusal(Refusal::VendorNotInScope)));
        }
        if self.advisories()?.iter().any(|advisory| advisory.id == request.candidate_id) {
            return Ok(Err(Why::Refusal(Refusal::NoQuotaEvidence)));
        }
        self.view_quota(request.vendor, |quota, world| {
            let shown = quota.candidates(world).into_iter().find(|candidate| candidate.id == request.candidate_id);
            let Restore { series, before, after, .. } =
                quota.restore(request.window, &request.candidate_id, world).map_err(Why::Rule)?;
            let evidence = shown.map(|shown| format!(" ({}, grade {})\n{}", shown.state, shown.grade, shown.evidence));
            // Claude Code shows at most four lines, and wraps none.
            Ok(format!(
                "Was the {series} quota reset early?{}\nNow: {before}\nIf you confirm: {after}",
                evidence.unwrap_or_default()
            ))
        })
    }

    pub(super) fn confirm_reset(self, request: &ResetRequest) -> Result<Result<Loosened, Why>> {
        self.edit_quota(request.vendor, |quota, world| {
            let restore = quota.restore(request.window, &request.candidate_id, world).map_err(Why::Rule)?;
            let tier = quota.verdict(&Demand::default(), world).tier(None).unwrap_or_default();
            Ok(Loosened {
                applied: true,
                reason: None,
                message: format!("Restored {restore}. {} is now {tier}.", request.vendor),
                before: Some(restore.before),
                after: Some(restore.after),
                tier: Some(tier),
            })
        })
    }
}
