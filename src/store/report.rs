//! The ledger, added up.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use chrono::Local;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Tx;
use super::ledger::{ESTIMATED, QUARTER};
use crate::model::{Money, Time, Tokens};
use crate::policy::PastRequest;

/// The key of the requests that have no story or no project.
pub const NONE: &str = "(none)";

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

impl Tx<'_> {
    /// Oldest first.
    pub fn requests_since(self, since: Time) -> Result<Vec<PastRequest>> {
        let sql = "SELECT at, session, coalesce(declared.story, origins.story),
                     input + cache_read + cache_write_5m + cache_write_1h + output, requests.cost
                   FROM requests JOIN origins ON origins.id = origin LEFT JOIN declared USING (session)
                   WHERE at >= ? ORDER BY at";
        self.rows(sql, [since], |row| {
            let (at, session, story, context, cost) = row.try_into()?;
            Ok(PastRequest { at, session, story, context, cost })
        })
    }

    /// The requests from `since` up to, but not at, `until`.
    pub fn totals(self, by: GroupBy, since: Option<Time>, until: Option<Time>) -> Result<BTreeMap<String, Totals>> {
        let on_quarters = [since, until].iter().flatten().all(|bound| bound.floor(QUARTER) == *bound);
        let source = match on_quarters {
            true => "requests, input, cache_read, cache_write, output, cost, estimated FROM quarters".to_owned(),
            false => format!(
                "1, input, cache_read, cache_write_5m + cache_write_1h, output, cost, iif(flags & {ESTIMATED}, cost, 0) FROM requests"
            ),
        };
        let mut sums: HashMap<i64, Totals> = HashMap::new();
        let bounds = (since.unwrap_or(Time(i64::MIN)), until.unwrap_or(Time(i64::MAX)));
        self.rows(&format!("SELECT origin, at, {source} WHERE at >= ? AND at < ?"), bounds, |row| {
            let group = if by == GroupBy::Day { row.get::<_, Time>(1)?.floor(QUARTER).0 } else { row.get(0)? };
            sums.entry(group).or_default().add(&Totals {
                requests: row.get(2)?,
                input_tokens: row.get(3)?,
                cache_read_tokens: row.get(4)?,
                cache_write_tokens: row.get(5)?,
                output_tokens: row.get(6)?,
                cost_usd: row.get(7)?,
                estimated_cost_usd: row.get(8)?,
            });
            Ok(())
        })?;

        let mut totals: BTreeMap<String, Totals> = BTreeMap::new();
        let mut count = |group: i64, key: &str| {
            if let Some(sum) = sums.get(&group).filter(|sum| sum.requests > 0) {
                totals.entry(key.to_owned()).or_default().add(sum);
            }
        };
        if by == GroupBy::Day {
            for &quarter in sums.keys() {
                count(quarter, &Time(quarter).utc().with_timezone(&Local).date_naive().to_string());
            }
        } else {
            let key = if by == GroupBy::Story { "declared.story, origins.story".into() } else { by.to_string() };
            let sql = format!(
                "SELECT origins.id, coalesce({key}, '(none)') FROM origins JOIN pools ON pools.id = pool
                 LEFT JOIN declared USING (session)"
            );
            self.rows(&sql, [], |row| {
                count(row.get(0)?, row.get_ref(1)?.as_str()?);
                Ok(())
            })?;
        }
        Ok(totals)
    }
}
