use anyhow::Result;

use super::args::StatusArgs;
use super::scan;
use super::terminal::{json, local, say, table};
use crate::governor::{Caller, Governor};
use crate::model::Event;

pub fn run(governor: &Governor, args: &StatusArgs) -> Result<()> {
    scan::with_progress(governor)?;
    governor.share(&Caller::default(), None, &[])?;
    let (status, now) = (governor.status(&Caller::default(), args.vendor)?, governor.setting.now());
    if args.output.json {
        return json(&status);
    }
    let mut table = table(&["window", "tier", "used", "resets", "from"], usize::MAX);
    for window in &status.windows {
        let budget =
            window.burn_weighted.zip(window.budget_weighted).map(|(burn, budget)| format!("{burn} of {budget}"));
        let reading = window
            .reading
            .as_ref()
            .map(|reading| format!("{} by {}, {} ago", reading.used_pct, reading.source, now - reading.at));
        let sources: Vec<_> = budget.into_iter().chain(reading).collect();
        let resets = window.resets_at.map(|at| local(at, now)).unwrap_or_default();
        table.add_row([
            window.name(),
            window.tier.to_string(),
            window.used_pct.to_string(),
            resets,
            sources.join("; "),
        ]);
    }
    if !status.windows.is_empty() {
        say(table.trim_fmt() + "\n")?;
    }
    say(&status.advice)?;
    status.candidates.iter().try_for_each(say)?;
    let shadowed = status.would_have_applied.iter().cloned().map(Event::WouldHaveApplied);
    shadowed.into_iter().try_for_each(say)?;
    status.notes.iter().try_for_each(say)
}
