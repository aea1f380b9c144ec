//! One model request, as the ledger keeps it.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{AccountId, ModelId, Money, SessionId, StoryId, Time, Tokens, Vendor};

#[derive(Clone, Debug)]
pub struct Request {
    /// A hash of the vendor's id for the response, equal in every copy of its record.
    pub key: i64,
    pub at: Time,
    pub origin: Arc<Origin>,
    pub usage: Usage,
    /// The record is a fork's copy, so its branch may not be the one that spent.
    pub copied: bool,
    /// The request carried the session's own context, unlike a subagent's or an advisor's.
    pub main_thread: bool,
}

/// Everything that a request is charged to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    pub vendor: Vendor,
    pub session: SessionId,
    pub project: Option<PathBuf>,
    pub story: Option<StoryId>,
    pub pool: Pool,
}

/// What decides which of a vendor's limits a request draws on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pool {
    pub account: Option<AccountId>,
    pub billing: Billing,
    pub model: ModelId,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Billing {
    #[default]
    Subscription,
    ApiKey,
}

/// Token classes that do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub input: Tokens,
    pub cache_read: Tokens,
    pub cache_write_5m: Tokens,
    pub cache_write_1h: Tokens,
    /// Reasoning included.
    pub output: Tokens,
    pub web_searches: u16,
    pub fast: bool,
    pub us_only: bool,
    /// What an agent whose logs cannot be read said that it spent. It stands in place of a price.
    pub reported: Money,
}

impl Usage {
    pub fn prompt(&self) -> Tokens {
        self.input + self.cache_read + self.cache_write()
    }

    pub fn cache_write(&self) -> Tokens {
        self.cache_write_5m + self.cache_write_1h
    }

    pub fn total(&self) -> Tokens {
        self.prompt() + self.output
    }
}

/// Of two records of one request, the higher rank is kept. The order is total, so the order of reading is moot.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(Tokens, bool, Reverse<Time>);

impl Rank {
    pub fn new(output: Tokens, copied: bool, at: Time) -> Rank {
        Rank(output, !copied, Reverse(at))
    }
}

impl Request {
    pub fn rank(&self) -> Rank {
        Rank::new(self.usage.output, self.copied, self.at)
    }
}
