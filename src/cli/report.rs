use std::path::Path;

use anyhow::{Context, Result};

use super::args::ReportArgs;
use super::scan;
use super::terminal::{json, note, say, table};
use crate::governor::{Governor, Report, ReportRequest, TeamReport};
use crate::model::{Money, Tokens, Totals};

pub fn run(governor: &Governor, args: ReportArgs) -> Result<()> {
    scan::with_progress(governor)?;
    let request = ReportRequest { by: args.by, since: args.since, until: args.until, limit: None };
    match &args.html {
        Some(file) => write_page(governor, &request, file).and_then(|()| say(format!("Wrote {}.", file.display()))),
        None if args.team => team(&governor.team_report()?, args.output.json),
        None if args.output.json => json(&governor.report(&request)?),
        None if args.csv => csv(&governor.report(&request)?),
        None => plain(&governor.report(&request)?),
    }
}

pub fn write_page(governor: &Governor, request: &ReportRequest, file: &Path) -> Result<()> {
    let page = crate::page::render(&governor.review(request)?);
    std::fs::write(file, page).with_context(|| format!("cannot write {}", file.display()))
}

fn counts(totals: &Totals) -> [Tokens; 5] {
    let Totals { requests, input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, .. } = *totals;
    [Tokens(requests), input_tokens, cache_read_tokens, cache_write_tokens, output_tokens]
}

fn plain(report: &Report) -> Result<()> {
    let by = report.by.to_string();
    let mut table = table(&[&by, "requests", "input", "cache read", "cache write", "output", "cost"], 1);
    for (key, totals) in report.rows.iter().map(|row| (row.key.as_str(), &row.totals)).chain([("total", &report.total)])
    {
        table.add_row(
            [&[key.to_owned()][..], &counts(totals).map(|count| count.to_string()), &[totals.to_string()]].concat(),
        );
    }
    say(table.trim_fmt())?;
    if report.total.estimated_cost_usd > Money::ZERO {
        say(format!(
            "\n~ {} is estimated: those models have no known price. Set `prices` in config.json.",
            report.total.estimated_cost_usd
        ))?;
    }
    say("\nTotals are a lower bound: the clients do not log every call.")?;
    report.notes.iter().try_for_each(say)
}

fn csv(report: &Report) -> Result<()> {
    let mut sheet = csv::Writer::from_writer(Vec::new());
    let tokens = ["inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens"];
    sheet.serialize((report.by.to_string(), "requests", tokens, "costUsd", "estimatedCostUsd"))?;
    for row in &report.rows {
        let costs = [row.totals.cost_usd, row.totals.estimated_cost_usd].map(|cost| format!("{:.6}", cost.as_usd()));
        sheet.serialize((as_text(&row.key), counts(&row.totals), costs))?;
    }
    report.notes.iter().for_each(note);
    say(String::from_utf8(sheet.into_inner()?)?.trim_end())
}

/// A spreadsheet runs a cell that starts like a formula. Where it takes `;` as the separator, a cell starts there too.
fn as_text(name: &str) -> String {
    let defuse = |cell: &str| match cell.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']) {
        true => format!("'{cell}"),
        false => cell.into(),
    };
    name.split(';').map(defuse).collect::<Vec<_>>().join(";")
}

fn team(report: &TeamReport, as_json: bool) -> Result<()> {
    if as_json {
        return json(report);
    }
    for (by, costs) in [("story", &report.stories), ("user", &report.users), ("model", &report.models)] {
        let mut table = table(&[by, "cost"], 1);
        table.add_rows(costs.iter().map(|cost| [cost.key.clone(), cost.cost_usd.to_string()]));
        say(table.trim_fmt() + "\n")?;
    }
    say(format!("The team has spent {}.", report.total_usd))
}
