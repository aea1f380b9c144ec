use anyhow::Result;

use super::args::ReportArgs;
use super::scan;
use super::terminal::{json, say, table};
use crate::governor::{Governor, ReportRequest, TeamReport};
use crate::model::{Money, Tokens};
use crate::store::Totals;

pub fn run(governor: &Governor, args: ReportArgs) -> Result<()> {
    scan::with_progress(governor)?;
    if args.team {
        return team(&governor.team_report()?, args.output.json);
    }
    let report = governor.report(&ReportRequest { by: args.by, since: args.since, until: args.until, limit: None })?;
    if args.output.json {
        return json(&report);
    }
    let by = report.by.to_string();
    let mut table = table(&[&by, "requests", "input", "cache read", "cache write", "output", "cost"], 1);
    for (key, totals) in report.rows.iter().map(|row| (row.key.as_str(), &row.totals)).chain([("total", &report.total)])
    {
        let Totals { requests, input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, .. } = *totals;
        let counts = [Tokens(requests), input_tokens, cache_read_tokens, cache_write_tokens, output_tokens];
        let mark = if totals.estimated_cost_usd > Money::ZERO { "~" } else { "" };
        table.add_row(
            [key.to_owned()]
                .into_iter()
                .chain(counts.map(|count| count.to_string()))
                .chain([format!("{mark}{}", totals.cost_usd)]),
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
