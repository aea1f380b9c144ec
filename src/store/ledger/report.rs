//! The ledger, added up.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;

use anyhow::Result;
use chrono::Local;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::blocks::{QUARTER, Row};
use crate::model::*;
use crate::policy::PastRequest;
use crate::store::Tx;

/// The key of the requests that have no story or no project.
pub const NONE: &str = "(none)";
const STORY_OF_ORIGIN: &str =
    "SELECT coalesce(declared.story, origins.story) FROM origins LEFT JOIN declared USING (session) WHERE id = ?";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum GroupBy {
    #[default]
    Vendor,
    Model,
    Day,
    Session,
    Story,
    Project,
}

crate::model::display_as_json!(GroupBy);

#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub requests: i64,
    /// Uncached.
    pub input_tokens: Tokens,
    pub cache_read_tokens: Tokens,
    pub cache_write_tokens: Tokens,
    /// Reasoning included.
    pub output_tokens: Tokens,
    pub cost_usd: Money,
    /// The part of `costUsd` that is on models with no known price.
    pub estimated_cost_usd: Money,
}

/// The cost, marked if any of it is at a guessed price.
impl std::fmt::Display for Totals {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", if self.estimated_cost_usd > Money::ZERO { "~" } else { "" }, self.cost_usd)
    }
}

impl Totals {
    pub fn add(&mut self, other: &Totals) {
        self.requests += other.requests;
        self.input_tokens += other.input_tokens;
        self.cache_read_tokens += other.cache_read_tokens;
        self.cache_write_tokens += other.cache_write_tokens;
        self.output_tokens += other.output_tokens;
        self.cost_usd += other.cost_usd;
        self.estimated_cost_usd += other.estimated_cost_usd;
    }
}

impl From<&Row> for Totals {
    fn from(row: &Row) -> Totals {
        let usage = row.usage();
        Totals {
            requests: 1,
            input_tokens: usage.input,
            cache_read_tokens: usage.cache_read,
            cache_write_tokens: usage.cache_write(),
            output_tokens: usage.output,
            cost_usd: row.cost(),
            estimated_cost_usd: if row.is_estimated() { row.cost() } else { Money::ZERO },
        }
    }
}

impl Tx<'_> {
    /// Oldest first.
    pub fn requests_since(self, since: Time) -> Result<Vec<PastRequest>> {
        let sql = "SELECT id, session, coalesce(declared.story, origins.story) FROM origins LEFT JOIN declared USING (session)";
        let owners = self.rows(sql, [], |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?))))?;
        let (owners, mut requests) = (HashMap::<i64, (SessionId, Option<StoryId>)>::from_iter(owners), Vec::new());
        for vendor in Vendor::ALL {
            self.visit_rows(vendor, since..Time(i64::MAX), |row| {
                let (at, context, cost) = (row.at(), row.usage().total(), row.cost());
                let owner = owners.get(&row.ids.origin).cloned();
                requests.extend(owner.map(|(session, story)| PastRequest { at, session, story, context, cost }));
            })?;
        }
        requests.sort_by_key(|request| request.at);
        Ok(requests)
    }

    /// The requests from `since` up to, but not at, `until`.
    pub fn totals(self, by: GroupBy, since: Option<Time>, until: Option<Time>) -> Result<BTreeMap<String, Totals>> {
        let during = since.unwrap_or(Time(i64::MIN))..until.unwrap_or(Time(i64::MAX));
        let group = |row: &Row| match by {
            GroupBy::Vendor | GroupBy::Model => row.ids.pool,
            GroupBy::Day => row.at().floor(QUARTER).0,
            GroupBy::Session | GroupBy::Story | GroupBy::Project => row.ids.origin,
        };
        let mut sums: BTreeMap<i64, Totals> = BTreeMap::new();
        for vendor in Vendor::ALL {
            self.visit_blocks(vendor, during.clone(), |_, rows| {
                for run in rows.chunk_by(|a, b| group(a) == group(b)) {
                    let sum = sums.entry(group(&run[0])).or_default();
                    run.iter().for_each(|row| sum.add(&row.into()));
                }
                ControlFlow::Continue(())
            })?;
        }

        let sql = match by {
            GroupBy::Vendor | GroupBy::Model => format!("SELECT {by} FROM pools WHERE id = ?"),
            GroupBy::Story => STORY_OF_ORIGIN.into(),
            _ => format!("SELECT {by} FROM origins WHERE id = ?"),
        };
        let mut totals: BTreeMap<String, Totals> = BTreeMap::new();
        for (group, sum) in sums {
            let key = match by {
                GroupBy::Day => Some(Time(group).utc().with_timezone(&Local).date_naive().to_string()),
                _ => self.row(&sql, [group], |row| row.get(0))?.flatten(),
            };
            totals.entry(key.unwrap_or_else(|| NONE.into())).or_default().add(&sum);
        }
        Ok(totals)
    }
}
