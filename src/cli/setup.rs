//! Shows what would change in the clients' settings, asks, and writes it.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::args::SetupArgs;
use super::decide::{ask, require_terminal};
use super::terminal::say;
use crate::governor::Setting;
use crate::model::Vendor;
use crate::setup::{self, NO_CLIENT, Program, TRUST_STEP};

pub fn run(setting: &Setting, args: &SetupArgs) -> Result<()> {
    let program = Program::running(&setting.home, &setting.environment)?;
    let clients = setup::installed(&setting.environment);
    ensure!(args.remove || !clients.is_empty(), "{NO_CLIENT}; install one, or put it on PATH");

    let (mut plans, mut faults) = (Vec::new(), Vec::new());
    let left_alone = |path: &Path, error: anyhow::Error| format!("{} was left alone: it {error:#}", path.display());
    for (vendor, file) in clients.iter().flat_map(|client| client.files.iter().map(|file| (client.vendor, file))) {
        match if args.remove { file.plan_removing(&program) } else { file.plan_adding(&program) } {
            Ok(plan) if plan.changes.is_empty() => {}
            Ok(plan) => plans.push((vendor, plan)),
            Err(error) => faults.push(left_alone(&file.path, error) + ". Mend it, and run setup again"),
        }
    }
    plans.iter().try_for_each(|(_, plan)| say(format!("{plan}\n")))?;

    if plans.is_empty() {
        say("There is nothing to change in the clients' settings.")?;
    } else if args.dry_run
        || !(args.yes || agrees("Make these changes?").context("pass --yes to make these changes")?)
    {
        say("Nothing was written.")?;
    } else {
        plans.retain(|(_, plan)| plan.apply().map_err(|error| faults.push(left_alone(&plan.path, error))).is_ok());
        say(format!("Files changed: {}. Restart any client that is running.", plans.len()))?;
        if !args.remove && plans.iter().any(|(vendor, _)| *vendor == Vendor::Openai) {
            say(format!("Codex skips hooks until you trust them: {TRUST_STEP}."))?;
        }
    }
    ensure!(faults.is_empty(), faults.join("\nerror: "));
    Ok(())
}

fn agrees(question: &str) -> Result<bool> {
    require_terminal()?;
    Ok(["y", "yes"].contains(&ask(&format!("{question} [y/N] "))?.to_lowercase().as_str()))
}
