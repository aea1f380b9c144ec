//! What was spent.

use anyhow::{Context, Result, ensure};
use chrono::{Days, Local, NaiveDate, NaiveTime, TimeDelta};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Governor;
use crate::model::*;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ReportRequest {
    pub by: GroupBy,
    /// A local date (2027-01-31), an RFC 3339 time, or an age (5h, 7d)
    pub since: Option<String>,
    /// As since; a date includes its whole day
    pub until: Option<String>,
    /// Most rows, default 20
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub by: GroupBy,
    /// Days in order; anything else by cost, dearest first.
    pub rows: Vec<ReportRow>,
    pub total: Totals,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ReportRow {
    pub key: String,
    #[serde(flatten)]
    pub totals: Totals,
}

impl Governor {
    pub fn report(&self, request: &ReportRequest) -> Result<Report> {
        self.read(|step| {
            let ((since, until), by) = (request.bounds(step.now)?, request.by);
            let row = |(key, totals): (String, _)| ReportRow { key: clean(&key, 4096), totals };
            let mut rows: Vec<_> = step.tx.totals(by, since, until)?.into_iter().map(row).collect();
            let total = rows.iter().map(|row| &row.totals).sum();
            let mut notes = Vec::from_iter(step.scan_state()?.warning());
            let extra = rows.len().saturating_sub(request.limit.unwrap_or(u32::MAX) as usize);
            if by == GroupBy::Day {
                rows.drain(..extra);
            } else {
                rows.sort_by_key(|row| std::cmp::Reverse(row.totals.cost_usd));
                rows.truncate(rows.len() - extra);
            }
            notes.extend((extra > 0).then(|| format!("{extra} more rows are in the total only.")));
            Ok(Report { by, rows, total, notes })
        })
    }
}

impl ReportRequest {
    pub(super) fn bounds(&self, now: Time) -> Result<(Option<Time>, Option<Time>)> {
        let bound = |text: &Option<String>, days| text.as_deref().map(|text| parse_bound(text, days, now)).transpose();
        let (since, until) = (bound(&self.since, 0).context("since")?, bound(&self.until, 1).context("until")?);
        ensure!(since.zip(until).is_none_or(|(since, until)| since < until), "since must be before until");
        Ok((since, until))
    }
}

/// A date stands for the local midnight `days` after it begins.
fn parse_bound(text: &str, days: u64, now: Time) -> Result<Time> {
    let text = text.trim();
    let midnight = || {
        let date = ["%Y-%m-%d", "%Y%m%d"].iter().find_map(|format| NaiveDate::parse_from_str(text, format).ok())?;
        let start = date.checked_add_days(Days::new(days))?.and_time(NaiveTime::MIN);
        // Where daylight saving skips midnight, the day begins an hour later.
        [start, start + TimeDelta::hours(1)]
            .iter()
            .find_map(|time| time.and_local_timezone(Local).earliest())
            .map(Time::from)
    };
    let age = || text.parse::<Span>().ok().map(|age| now - age);
    text.parse().ok().or_else(midnight).or_else(age).with_context(|| {
        format!(
            "cannot read {:?} as a time; use a date (2027-01-31), an RFC 3339 time, or an age (5h, 7d)",
            clean(text, 60)
        )
    })
}
