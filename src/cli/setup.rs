//! Shows what would change in the clients' settings, asks, and writes it.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::args::SetupArgs;
use super::decide::{ask, require_terminal};
use super::scan;
use super::terminal::{say, table};
use crate::config::Home;
use crate::governor::{Governor, Setting};
use crate::model::Vendor;
use crate::policy::{Fit, Trial};
use crate::setup::{self, NO_CLIENT, Program, TRUST_STEP};

pub fn run(setting: &Setting, args: &SetupArgs) -> Result<()> {
    let program = Program::running(&setting.home, &setting.environment)?;
    let clients = setup::installed(&setting.environment);
    ensure!(args.remove || !clients.is_empty(), "{NO_CLIENT}; install one, or put it on PATH");

    let (mut plans, mut faults) = (Vec::new(), Vec::new());
    let left_alone = |path: &Path, error: anyhow::Error| format!("{} was left alone: {error:#}", path.display());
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
    if !args.remove {
        faults
            .extend(fit_ceilings(setting, args).err().map(|error| format!("the ceilings were not fitted: {error:#}")));
    }
    ensure!(faults.is_empty(), faults.join("\nerror: "));
    Ok(())
}

/// Loosening is a person's decision, so `--yes` does not answer for them here.
fn fit_ceilings(setting: &Setting, args: &SetupArgs) -> Result<()> {
    // A dry run does not create the home.
    let scratch = (args.dry_run && !setting.home.path().exists()).then(tempfile::tempdir).transpose()?;
    let home = scratch.as_ref().map_or(setting.home.clone(), |it| Home::locate(Some(it.path()), &setting.environment));
    let governor = Governor::open(Setting { home, ..setting.clone() })?;
    scan::with_progress(&governor)?;
    let replay = governor.replay()?;
    if replay.sessions == 0 {
        return say("\nYour logs have no session from the last two weeks to fit the ceilings to.");
    }
    let mut rows = table(&["Ceiling", "Now", "Would stop", "Proposed", "Would stop"], 1);
    let cells = |trial: &Trial| [trial.value.to_string(), trial.stopped.to_string()];
    for Fit { key, current, proposed } in &replay.fits {
        rows.add_row([&[key.to_string()][..], &cells(current), &proposed.as_ref().map_or_default(cells)].concat());
    }
    say(format!("\nSessions in the last two weeks: {}\n{}", replay.sessions, rows.trim_fmt()))?;

    let file = setting.home.config_file();
    let mut accepted = Vec::new();
    for (key, value) in replay.fits.iter().filter_map(|fit| Some((fit.key, fit.proposed.as_ref()?.value as u64))) {
        if args.dry_run || require_terminal().is_err() {
            let how = format!("run setup in a terminal, or set them under `budgets` in {}", file.display());
            return say(format!("No ceiling was changed. To accept these, {how}."));
        }
        accepted.extend(agrees(&format!("Set {key} to {value}?"))?.then_some((key, value)));
    }
    if !accepted.is_empty() {
        let plan = setup::plan_ceilings(&setting.home, &accepted)?;
        plan.apply().with_context(|| file.display().to_string())?;
        say(plan)?;
    }
    Ok(())
}

fn agrees(question: &str) -> Result<bool> {
    require_terminal()?;
    Ok(["y", "yes"].contains(&ask(&format!("{question} [y/N] "))?.to_lowercase().as_str()))
}
