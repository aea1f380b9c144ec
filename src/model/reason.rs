//! Why something was not done. The names are stable codes, in the journal and in results.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The quota rules' reasons.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    // A reading is dropped or doubted.
    FutureReading,
    WindowEnded,
    StaleReading,
    CarriedOver,
    // A hit cuts nothing.
    SpentElsewhere,
    NoBaseline,
    // A cut ends.
    WeeklyBoundary,
    BudgetEdited,
    AccountChanged,
    PlanChanged,
    // A candidate ends.
    Rebound,
    FlatMeter,
    NewerLimitHit,
    Rollover,
    ClockWentBack,
    // A reset is not restored.
    UnknownCandidate,
    NotConfirmed,
    StaleEvidence,
    UnknownAccount,
    ResetTimeUnmoved,
    RestoredRecently,
}

/// Why a person's decision was not acted on, before any quota rule was asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Refusal {
    Declined,
    Cancelled,
    TimedOut,
    WrongAnswer,
    AnswerUsed,
    NoElicitation,
    NoQuotaEvidence,
    VendorNotInScope,
    NothingToLoosen,
}

/// Why a client or a feed gave nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Failure {
    ClientMissing,
    ClientTooOld,
    LoggedOut,
    NoQuota,
    NoReply,
    Unauthorized,
    Forbidden,
    RateLimited,
    BadReply,
    ClockSkew,
    Undated,
    Cached,

    Unreachable,
    AddressRefused,
    TooLarge,
}

/// Any of the three, as its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Why {
    Rule(Reason),
    Refusal(Refusal),
    Failure(Failure),
}

super::json_schema!(Why, { "type": "string" });
super::display_as_json!(Reason, Refusal, Failure, Why);
