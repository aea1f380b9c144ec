//! What the journal records.

use serde::{Deserialize, Serialize};

use super::Money;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Event {
    Scan { requests: u64, cost_usd: Money, skipped_lines: u64 },
}
