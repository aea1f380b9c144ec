//! Cuts, and the resets that take them back.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::*;

/// A budget lowered by a limit hit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cut {
    pub budget: Money,
    pub baseline: Money,
    /// The user's budget when the cut was made. An edit of it ends the cut.
    pub configured: Option<Money>,
    pub ends: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CandidateState {
    Advisory,
    Open,
    Confirmed,
    Verified,
}

/// What shows that a low meter is not just stuck.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Proof {
    MeterRose,
    RequestSucceeded,
    ResetTimeMoved,
}

/// A possible reset, as agents and people are shown it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CandidateView {
    pub id: CandidateId,
    pub vendor: Vendor,
    /// A status feed names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<Window>,
    pub state: CandidateState,
    pub grade: Grade,
    pub confirmable: bool,
    pub evidence: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Restore {
    #[serde(flatten)]
    pub series: SeriesName,
    pub candidate_id: CandidateId,
    pub by: Restorer,
    pub before: Figures,
    pub after: Figures,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Restorer {
    Person,
    Automatic,
    /// Only the vendor gauge and the limit hit moved.
    VendorGauge,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    pub tier: Tier,
    pub used_pct: Percent,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget_weighted: Option<Money>,
}

impl fmt::Display for CandidateView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let CandidateView { id, vendor, window, state, evidence, .. } = self;
        let window = window.map_or_default(|window| format!(" {window}"));
        write!(f, "{vendor}{window}: possible reset {id} is {state}. {evidence}")
    }
}

impl fmt::Display for Restore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} from {} to {}", self.series, self.before, self.after)
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let budget = self.budget_weighted.map_or_default(|budget| format!(", budget {budget}"));
        write!(f, "{} ({} used{budget})", self.tier, self.used_pct)
    }
}

super::display_as_json!(CandidateState, Proof, Restorer);
