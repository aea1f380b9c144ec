//! May this work start?

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::status::INCOMPLETE;
use super::{Governor, Step};
use crate::model::*;
use crate::policy::Demand;
use crate::store::Activity;

/// What a front can tell about who is calling, without taking the agent's word.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    pub session: Option<SessionId>,
    pub vendor: Option<Vendor>,
    pub model: Option<ModelId>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AdmissionRequest {
    pub session_id: Option<SessionId>,
    /// anthropic, openai, google or xai
    pub vendor: Option<Vendor>,
    pub model: Option<ModelId>,
    /// low waits when quota is tight; only a person can grant high
    pub priority: Option<Priority>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Admission {
    pub decision: Decision,
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_at: Option<Time>,
    /// Another vendor with room.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alternative_vendor: Option<Vendor>,
}

impl Governor {
    pub fn check_admission(&self, caller: &Caller, request: &AdmissionRequest) -> Result<Admission> {
        let caller = &Caller { session: request.session_id.clone().or(caller.session.clone()), ..caller.clone() };
        let origin = self.catch_up(caller)?.map(|activity| activity.origin);
        let named_model = request.model.clone();
        let vendor = (request.vendor.or_else(|| Vendor::of_model(named_model.as_ref()?)))
            .or(caller.vendor)
            .or(origin.as_ref().map(|origin| origin.vendor));
        let mut demand = origin
            .filter(|origin| Some(origin.vendor) == vendor)
            .map(|origin| Demand::from(origin.pool))
            .unwrap_or_default();
        demand.model = named_model.or(caller.model.clone().filter(|_| caller.vendor == vendor)).or(demand.model);
        demand.priority = request.priority.unwrap_or_default().min(Priority::Normal);

        demand.session = caller.session.clone();

        self.write(|step| {
            let mut findings = Vec::new();
            // A caller whose vendor is not known could be spending any.
            for vendor in Vendor::all_or(vendor) {
                findings.extend(step.edit_quota(vendor, |quota, world| {
                    quota.offer_trial(&demand, world);
                    quota.verdict(&demand, world).finding(&demand, step.config.strict, step.now)
                })?);
            }
            let alternative_vendor = if findings.is_empty() { None } else { step.vendor_with_room(vendor)? };
            if step.scan_state()?.finished_at.is_none() {
                findings.push(Finding::new(Check::Ledger, Severity::P2, INCOMPLETE));
            }
            findings.sort_by_key(|finding| finding.severity);
            Ok(Admission {
                decision: Decision::from(&findings),
                retry_at: retry_time(&findings),
                findings,
                alternative_vendor,
            })
        })
    }

    /// Counts the newest lines of the caller's own log, which the background scan may not have reached.
    pub(super) fn catch_up(&self, caller: &Caller) -> Result<Option<Activity>> {
        let Some(session) = &caller.session else { return Ok(None) };
        let activity = self.store.read(|tx| tx.activity(session))?;
        let Some(Activity { origin, log: Some(log), .. }) = &activity else { return Ok(activity) };
        match self.unread_tail(origin.vendor, log)? {
            Some(tail) => self.write(|step| step.ingest(tail).and_then(|_| step.tx.activity(session))),
            None => Ok(activity),
        }
    }
}

impl Step<'_> {
    fn vendor_with_room(self, except: Option<Vendor>) -> Result<Option<Vendor>> {
        for vendor in Vendor::ALL.into_iter().filter(|vendor| Some(*vendor) != except) {
            if self.verdict(vendor, &Demand::default())?.tier(None) == Some(Tier::Green) {
                return Ok(Some(vendor));
            }
        }
        Ok(None)
    }
}
