//! What the journal records.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Event {
    Scan {
        requests: u64,
        cost_usd: Money,
        skipped_lines: u64,
    },
    LimitHit {
        #[serde(flatten)]
        series: SeriesName,
        hit_at: Time,
        resets_at: Option<Time>,
        cut: Option<Cut>,
        /// Why there is no cut.
        reason: Option<Reason>,
    },
    CutEnded {
        #[serde(flatten)]
        series: SeriesName,
        reason: Reason,
    },
    ResetRestore(Restore),
    /// The old level came back, and what was restored is as it was before.
    ResetUndone {
        #[serde(flatten)]
        series: SeriesName,
        cut: Option<Cut>,
    },
    Blocked {
        session_id: SessionId,
        checks: Vec<Check>,
        message: String,
        /// It was a new session, and took no slot.
        opening: bool,
    },
    /// Running work has used its allowance.
    Stopped {
        session_id: SessionId,
    },
    BreakerChanged {
        agent_family: Family,
        failures: u32,
        tripped_at: Option<Time>,
    },
    BreakerReset {
        agent_family: Family,
    },
    CeilingRaised {
        user_story_id: StoryId,
        amount_usd: Money,
        reason: String,
        expires_at: Time,
    },
    OverrideRefused {
        what: String,
        reason: Why,
    },
    Trust {
        project: String,
        trusted: bool,
    },
    SettingsLoosened {
        project: String,
        keys: Vec<String>,
    },
    Observation {
        #[serde(flatten)]
        series: SeriesName,
        reading: Reading,
        grade: Grade,
    },
    ResetCandidate(CandidateView),
    Verified {
        #[serde(flatten)]
        series: SeriesName,
        candidate_id: CandidateId,
        proof: Proof,
    },
    Trial {
        #[serde(flatten)]
        series: SeriesName,
        session_id: SessionId,
    },
    Applied(Restore),
    WouldHaveApplied(Restore),
    Skipped {
        vendor: Vendor,
        /// A window, a source or a candidate.
        what: String,
        reason: Why,
    },
}

/// Which of a vendor's limits something is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SeriesName {
    pub vendor: Vendor,
    pub window: Window,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub models: Option<String>,
    #[serde(rename = "limitId", skip_serializing_if = "Option::is_none")]
    pub limit_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<AccountId>,
}

impl fmt::Display for SeriesName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.vendor, self.window)?;
        self.models.iter().try_for_each(|models| write!(f, " ({models} only)"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AuditFile {
    BurnHistory,
    ResetFeed,
}

impl Event {
    pub fn audit_file(&self) -> AuditFile {
        use Event::*;
        match self {
            Observation { .. } | ResetCandidate(_) | Verified { .. } | Trial { .. } => AuditFile::ResetFeed,
            Applied(_) | WouldHaveApplied(_) | Skipped { .. } => AuditFile::ResetFeed,
            _ => AuditFile::BurnHistory,
        }
    }
}

/// One row of the journal, and one line of an audit file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub seq: i64,
    pub at: Time,
    #[serde(flatten)]
    pub event: Event,
}

/// What was decided, and why, for a person.
impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Event::Scan { requests, cost_usd, .. } => write!(f, "counted {requests} requests, {cost_usd}"),
            Event::LimitHit { series, cut: Some(cut), .. } => {
                write!(f, "{series} hit its limit; the budget is cut to {} of {}", cut.budget, cut.baseline)
            }
            Event::LimitHit { series, reason, .. } => {
                let why = match reason {
                    Some(Reason::SpentElsewhere) => "little was spent here, so the quota went elsewhere",
                    Some(Reason::WindowEnded) => "that window has ended",
                    _ => "there is no budget and no earlier window to go by",
                };
                write!(f, "{series} hit its limit; no cut: {why}")
            }
            Event::CutEnded { series, reason } => write!(f, "{series}: the cut ended ({reason})"),
            Event::ResetRestore(restore) => write!(f, "restored {restore}"),
            Event::ResetUndone { series, .. } => write!(f, "{series}: the old level is back, so the reset is undone"),
            Event::Blocked { session_id, message, .. } => write!(f, "blocked session {session_id}: {message}"),
            Event::Stopped { session_id } => write!(f, "stopped session {session_id}, which had used its allowance"),
            Event::BreakerChanged { agent_family, failures, tripped_at } => {
                let tripped = if tripped_at.is_some() { "; the breaker is tripped" } else { "" };
                write!(f, "{agent_family} has {failures} failed sessions in a row{tripped}")
            }
            Event::BreakerReset { agent_family } => write!(f, "a person cleared the breaker of {agent_family}"),
            Event::CeilingRaised { user_story_id, amount_usd, reason, expires_at } => {
                write!(f, "a person granted {user_story_id} {amount_usd} more until {expires_at}: {reason}")
            }
            Event::OverrideRefused { what, reason } => write!(f, "did not loosen {what} ({reason})"),
            Event::Trust { project, trusted: true } => write!(f, "a person trusted the database of {project}"),
            Event::Trust { project, .. } => write!(f, "the database of {project} is no longer trusted"),
            Event::SettingsLoosened { project, keys } => {
                write!(f, "{project} loosened {}, for sessions that open from now on", keys.join(", "))
            }
            Event::Observation { series, reading, .. } => {
                write!(f, "{series} reads {} ({})", reading.used_pct, reading.source)
            }
            Event::ResetCandidate(candidate) => write!(f, "{candidate}"),
            Event::Verified { series, candidate_id, proof } => {
                write!(f, "{series}: reset {candidate_id} is verified ({proof})")
            }
            Event::Trial { series, session_id } => write!(f, "{series}: session {session_id} may try the reset"),
            Event::Applied(restore) => write!(f, "applied reset {} ({})", restore.candidate_id, restore.by),
            Event::WouldHaveApplied(restore) => write!(f, "with autoApply on, would have restored {restore}"),
            Event::Skipped { vendor, what, reason } => write!(f, "{vendor} {what}: skipped ({reason})"),
        }
    }
}
