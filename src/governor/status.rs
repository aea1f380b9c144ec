//! How things stand.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Caller, Governor, Step};
use crate::model::*;
use crate::policy::{Demand, Verdict, WindowStatus};

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub tier: Tier,
    pub advice: String,
    pub windows: Vec<WindowStatus>,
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

pub(super) const INCOMPLETE: &str = "The first import of the logs is still running, so these figures are incomplete.";

impl Governor {
    pub fn status(&self, caller: &Caller, only: Option<Vendor>) -> Result<Status> {
        let demand =
            self.catch_up(caller)?.map(|activity| (activity.origin.vendor, Demand::from(activity.origin.pool)));
        let foreign_keys = self.config()?.foreign_keys.clone();
        self.read(|step| {
            let (mut tier, mut findings) = (Tier::Green, Vec::new());
            let (mut windows, mut unknown) = (Vec::new(), Vec::new());
            let (mut candidates, mut would_have_applied) = (Vec::new(), Vec::new());
            for vendor in Vendor::all_or(only) {
                let own =
                    demand.clone().filter(|(own, _)| *own == vendor).map(|(_, demand)| demand).unwrap_or_default();
                let own = Demand { session: caller.session.clone(), ..own };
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
                _ => findings.iter().map(|finding| finding.message.as_str()).collect::<Vec<_>>().join(" "),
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
            notes.extend(step.probe_notes(only)?);
            let scanned_at = scan.finished_at.map(|at| at.floor(Span::SECOND));
            Ok(Status {
                tier,
                advice,
                windows,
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

impl super::scan::ScanState {
    /// Why the ledger may be short.
    pub(super) fn warning(&self) -> Option<String> {
        let (lines, files) = (self.skipped_lines, self.unreadable_files);
        match self.finished_at {
            None => Some(INCOMPLETE.into()),
            Some(_) if lines == 0 && files == 0 => None,
            Some(_) => Some(format!(
                "Not counted: {lines} damaged log lines and {files} unreadable files. `usage-governor scan` lists them."
            )),
        }
    }
}

impl Step<'_> {
    pub(super) fn verdict(self, vendor: Vendor, demand: &Demand) -> Result<Verdict> {
        self.view_quota(vendor, |quota, world| quota.verdict(demand, world))
    }
}
