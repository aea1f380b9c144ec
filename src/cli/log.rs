use anyhow::Result;

use super::args::LogArgs;
use super::terminal::{json, local, say};
use crate::governor::Governor;
use crate::model::{Entry, Event};

pub fn run(governor: &Governor, args: &LogArgs) -> Result<()> {
    let is_routine = |entry: &Entry| matches!(entry.event, Event::Scan { .. } | Event::Observation { .. });
    let entries = governor.journal(args.last, |entry| args.all || !is_routine(entry))?;
    if args.output.json {
        return json(&entries);
    }
    let now = governor.setting.now();
    entries.iter().try_for_each(|entry| say(format!("{:>12}  {}", local(entry.at, now), entry.event)))?;
    if entries.is_empty() { say("Nothing has been decided yet.") } else { Ok(()) }
}
