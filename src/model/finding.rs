//! The answer to "may I spend?".

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Finding {
    pub check: Check,
    pub severity: Severity,
    pub message: String,
    /// When a block lifts by itself, if it does.
    #[serde(skip)]
    pub retry_at: Option<Time>,
    /// What it is about, without the figures, so that each threshold is told once.
    #[serde(skip)]
    pub topic: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    Quota,
    Tokens,
    Rate,
    Breaker,
    Story,
    Ledger,
    Team,
    Settings,
}

/// `P1` blocks, `P2` warns of a fault, `P3` informs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Severity {
    P1,
    P2,
    P3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Allow,
    Warn,
    Block,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Priority {
    Low,
    #[default]
    Normal,
    High,
}

/// How a piece of work ended, from better to worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Success,
    Failure,
}

impl Finding {
    pub fn new(check: Check, severity: Severity, message: impl Into<String>) -> Finding {
        Finding { check, severity, message: message.into(), retry_at: None, topic: format!("{check} {severity}") }
    }

    pub fn until(self, retry_at: Option<Time>) -> Finding {
        Finding { retry_at, ..self }
    }

    pub fn about(self, subject: impl std::fmt::Display) -> Finding {
        Finding { topic: format!("{} {subject}", self.topic), ..self }
    }

    pub fn blocks(&self) -> bool {
        self.severity == Severity::P1
    }
}

impl Decision {
    pub fn from(findings: &[Finding]) -> Decision {
        match findings {
            [] => Decision::Allow,
            _ if findings.iter().any(Finding::blocks) => Decision::Block,
            _ => Decision::Warn,
        }
    }
}

/// When every block has lifted. `None` if nothing blocks, or if time alone will not do it.
pub fn retry_time(findings: &[Finding]) -> Option<Time> {
    let times: Option<Vec<Time>> = findings.iter().filter(|f| f.blocks()).map(|f| f.retry_at).collect();
    times?.into_iter().max()
}

pub fn messages<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    findings.into_iter().map(|finding| finding.message.as_str()).collect::<Vec<_>>().join(" ")
}

super::display_as_json!(Check, Severity, Decision, Outcome, Priority);
