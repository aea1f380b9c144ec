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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    Quota,
    Ledger,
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Priority {
    Low,
    #[default]
    Normal,
    High,
}

impl Finding {
    pub fn new(check: Check, severity: Severity, message: impl Into<String>) -> Finding {
        Finding { check, severity, message: message.into(), retry_at: None }
    }

    pub fn until(self, retry_at: Option<Time>) -> Finding {
        Finding { retry_at, ..self }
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

super::display_as_json!(Check, Severity, Decision);
