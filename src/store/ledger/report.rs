//! The ledger, added up.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use chrono::Local;

use super::blocks::{QUARTER, Row};
use crate::model::*;
use crate::policy::PastRequest;
use crate::store::Tx;

const STORY: &str = "coalesce(declared.story, origins.story)";
const ORIGINS_WITH_STORIES: &str = "origins LEFT JOIN declared USING (session)";

impl Tx<'_> {
    /// Oldest first.
    pub fn requests_since(self, since: Time) -> Result<Vec<PastRequest>> {
        let sql = format!("SELECT id, session, {STORY} FROM {ORIGINS_WITH_STORIES}");
        let owners = self.rows(&sql, [], |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?))))?;
        let (owners, mut requests) = (HashMap::<i64, (SessionId, Option<StoryId>)>::from_iter(owners), Vec::new());
        for vendor in Vendor::ALL {
            self.visit_blocks(vendor, since..Time(i64::MAX), |rows| {
                for row in rows {
                    let (at, context, cost) = (row.at(), row.usage().total(), row.cost());
                    let owner = owners.get(&row.ids.origin).cloned();
                    requests.extend(owner.map(|(session, story)| PastRequest { at, session, story, context, cost }));
                }
            })?;
        }
        requests.sort_by_key(|request| request.at);
        Ok(requests)
    }

    /// The requests from `since` up to, but not at, `until`.
    pub fn totals(self, by: GroupBy, since: Option<Time>, until: Option<Time>) -> Result<BTreeMap<String, Totals>> {
        let (key, table) = match by {
            GroupBy::Vendor | GroupBy::Model | GroupBy::Day => (by.to_string(), "pools"),
            GroupBy::Session | GroupBy::Project => (by.to_string(), "origins"),
            GroupBy::Story => (STORY.into(), ORIGINS_WITH_STORIES),
        };
        let sums: Vec<(Option<String>, Totals)> = if by == GroupBy::Day {
            let day = |(quarter, sum)| (Some(Time(quarter).utc().with_timezone(&Local).date_naive()), sum);
            let quarters: Vec<_> =
                self.add_up(|row| row.at().floor(QUARTER).0, since, until)?.into_iter().map(day).collect();
            let days = quarters.chunk_by(|a, b| a.0 == b.0);
            days.map(|day| (day[0].0.map(|date| date.to_string()), day.iter().map(|(_, sum)| sum).sum())).collect()
        } else if since.or(until).is_none() {
            self.rows(&format!("SELECT {key}, totals FROM {table}"), [], |row| row.try_into())?
        } else {
            let group = if table == "pools" { |row: &Row| row.ids.pool } else { |row: &Row| row.ids.origin };
            let sql = format!("SELECT {key} FROM {table} WHERE id = ?");
            let named = |(id, sum)| Ok((self.row(&sql, [id], |row| row.get(0))?.flatten(), sum));
            self.add_up(group, since, until)?.into_iter().map(named).collect::<Result<_>>()?
        };
        let mut totals: BTreeMap<String, Totals> = BTreeMap::new();
        for (key, sum) in sums.into_iter().filter(|(_, sum)| sum.requests > 0) {
            totals.entry(key.unwrap_or_else(|| NONE.into())).or_default().add(&sum);
        }
        Ok(totals)
    }

    fn add_up(
        self,
        group: impl Fn(&Row) -> i64,
        since: Option<Time>,
        until: Option<Time>,
    ) -> Result<BTreeMap<i64, Totals>> {
        let (during, mut sums) = (since.unwrap_or(Time(i64::MIN))..until.unwrap_or(Time(i64::MAX)), BTreeMap::new());
        for vendor in Vendor::ALL {
            self.visit_blocks(vendor, during.clone(), |rows| {
                for run in rows.chunk_by(|a, b| group(a) == group(b)) {
                    let sum: &mut Totals = sums.entry(group(&run[0])).or_default();
                    sum.add(&Totals::of(run));
                }
            })?;
        }
        Ok(sums)
    }
}
