//! The morning after: how each window filled, what it all cost, and what was blocked.

use anyhow::Result;

use super::{Governor, Overview, Report, ReportRequest, Step};
use crate::model::*;
use crate::policy::{Scope, WindowStatus};

const MOST_BLOCKS: usize = 200;
const SHORTEST_HISTORY: Span = Span::days(1);
const POINTS_IN_A_WINDOW: i64 = 60;

pub struct Review {
    pub overview: Overview,
    pub histories: Vec<History>,
    pub days: Report,
    pub stories: Report,
    pub models: Report,
    /// Oldest first.
    pub blocks: Vec<Entry>,
}

pub struct History {
    pub window: WindowStatus,
    pub from: Time,
    /// Each level stands until the next.
    pub levels: Vec<(Time, Percent)>,
    /// The levels are burn over today's budget, since the vendor gave no readings.
    pub estimated: bool,
    pub marks: Vec<(Time, Mark, Event)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Hit,
    Cut,
    Reset,
}

impl Governor {
    /// The request's bounds apply to costs and blocks. The windows are as they stand now.
    pub fn review(&self, request: &ReportRequest) -> Result<Review> {
        let overview = self.overview(None)?;
        let (since, until) = request.bounds(overview.at)?;
        let is_block = |Entry { at, event, .. }: &Entry| {
            let is_within = since.is_none_or(|since| since <= *at) && until.is_none_or(|until| *at < until);
            is_within && matches!(event, Event::Blocked { .. } | Event::Stopped { .. })
        };
        let report = |by| self.report(&ReportRequest { by, limit: None, ..request.clone() });
        Ok(Review {
            histories: self.read(|step| overview.status.windows.iter().map(|window| step.history(window)).collect())?,
            days: report(GroupBy::Day)?,
            stories: report(GroupBy::Story)?,
            models: report(GroupBy::Model)?,
            blocks: self.journal(MOST_BLOCKS, is_block)?,
            overview,
        })
    }
}

impl Step<'_> {
    fn history(self, window: &WindowStatus) -> Result<History> {
        let from = self.now - window.window.length().max(SHORTEST_HISTORY);
        let is_its = |series: &SeriesName| {
            (series.vendor, series.window, &series.models) == (window.vendor, window.window, &window.models)
        };
        let (mut readings, mut marks) = (Vec::new(), Vec::new());
        for Entry { at, event, .. } in self.tx.entries_since(from)? {
            match &event {
                Event::Observation { series, reading, .. } if is_its(series) => {
                    readings.push((reading.at, reading.used_pct, reading.resets_at));
                }
                Event::LimitHit { series, hit_at, resets_at, cut, .. } if is_its(series) => {
                    readings.push((*hit_at, Percent::FULL, *resets_at));
                    marks.push((*hit_at, Mark::Hit, event.clone()));
                    marks.extend(cut.map(|_| (*hit_at, Mark::Cut, event.clone())));
                }
                Event::ResetRestore(restore) if is_its(&restore.series) => marks.push((at, Mark::Reset, event)),
                _ => {}
            }
        }
        // A reading that was already old when it was found is not in the journal.
        readings.extend(window.reading.iter().map(|shown| (shown.at, shown.used_pct, None)));
        readings.sort_by_key(|(at, ..)| *at);
        readings.dedup_by_key(|(at, ..)| *at);
        marks.retain(|(at, ..)| *at >= from);
        let budget = window.budget_weighted.filter(|_| readings.is_empty());
        let levels = match budget {
            Some(budget) => self.budget_levels(window, budget, from)?,
            None => with_rollovers(&readings, self.now),
        };
        Ok(History { window: window.clone(), from, levels, estimated: budget.is_some(), marks })
    }

    /// With no vendor to say otherwise, each window starts at the first request after the last one ended.
    fn budget_levels(self, window: &WindowStatus, budget: Money, from: Time) -> Result<Vec<(Time, Percent)>> {
        let length = window.window.length();
        self.tx.with_burn(window.vendor, self.now, |burn| {
            let starts = std::iter::successors(burn.first_from(Time(0)), |start| burn.first_from(*start + length));
            let mut levels = Vec::new();
            for start in starts.filter(|start| *start + length > from) {
                let times = (0..POINTS_IN_A_WINDOW).map(|step| start + Span(length.0 / POINTS_IN_A_WINDOW * step));
                let level = |at| (at, burn.between(start - Span(1), at, Scope::Everything).percent_of(budget));
                levels.extend(times.map(level).chain([(start + length, Percent::ZERO)]));
            }
            levels.retain(|(at, _)| *at <= self.now);
            levels
        })
    }
}

/// A meter is empty from its reset time until it is next read.
fn with_rollovers(readings: &[(Time, Percent, Option<Time>)], now: Time) -> Vec<(Time, Percent)> {
    let next_times = readings.iter().skip(1).map(|(at, ..)| *at).chain([now]);
    let levels = readings.iter().zip(next_times).flat_map(|(&(at, used, resets_at), next)| {
        [(at, used)].into_iter().chain(resets_at.filter(|end| (at..next).contains(end)).map(|end| (end, Percent::ZERO)))
    });
    levels.collect()
}
