//! `run`: wait for room, hold it while a command runs, and settle.

use std::path::Path;
use std::process::{ExitCode, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::process::Command;

use super::args::RunArgs;
use super::check::{Applicant, describe, exit_code};
use super::terminal::note;
use crate::governor::{FinishRequest, Governor, LAUNCHER_VARIABLE};
use crate::model::{Decision, Outcome, SessionId};

/// As a shell answers.
const NOT_FOUND: u8 = 127;
const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(60);

pub fn run(governor: &Governor, RunArgs { mut work, patience, command }: RunArgs) -> Result<ExitCode> {
    let (name, arguments) = command.split_first().context("name a command after --")?;
    // Before the wait, which may take hours.
    let Ok(program) = which::which(name) else {
        note(format_args!("cannot find a program named {}", name.display()));
        return Ok(NOT_FOUND.into());
    };
    if work.model.is_none() {
        work.vendor = work.vendor.or_else(|| Path::new(name).file_stem()?.to_str()?.parse().ok());
    }
    let session = SessionId::from(format!("run-{}", uuid::Uuid::new_v4()).as_str());
    let applicant = Applicant::new(governor, Some(session.clone()), work)?;
    let admission = applicant.wait(patience.timeout)?;
    if admission.decision != Decision::Allow {
        note(describe(&admission));
    }
    if admission.decision == Decision::Block {
        return Ok(exit_code(&admission));
    }

    let mut command = Command::new(program);
    command.args(arguments).env(LAUNCHER_VARIABLE, &*session).env("USAGE_GOVERNOR_HOME", governor.setting.home.path());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let status = runtime.block_on(async {
        tokio::select! {
            status = supervise(command) => status,
            never = keep_alive(governor, &session) => match never {},
        }
    });

    let outcome = if status.as_ref().is_ok_and(ExitStatus::success) { Outcome::Success } else { Outcome::Failure };
    let finished = FinishRequest { outcome, session_id: None, agent_family: None, cost_usd: None };
    // The command has run, so its exit code matters more than a fault of ours.
    let scanned = governor.scan(&|_, _| {});
    if let Err(error) = governor.finish_work(&applicant.caller, &finished).and(scanned) {
        note(format_args!("cannot settle the run: {error:#}"));
    }
    // `ExitCode` holds 8 bits, and Windows has 32.
    std::process::exit(code_of(status.with_context(|| format!("cannot run {}", name.display()))?))
}

async fn keep_alive(governor: &Governor, session: &SessionId) -> ! {
    loop {
        tokio::time::sleep(KEEP_ALIVE_EVERY).await;
        // Off this thread, since it may wait for a team's database.
        let (setting, session) = (governor.setting.clone(), session.clone());
        let renewal = tokio::task::spawn_blocking(move || Governor::open(setting)?.keep_alive(&session));
        if let Ok(Err(error)) = renewal.await {
            note(format_args!("cannot renew the hold: {error:#}"));
        }
    }
}

#[cfg(unix)]
async fn supervise(mut command: Command) -> std::io::Result<ExitStatus> {
    use std::io::IsTerminal;

    use process_wrap::tokio::ChildWrapper;
    use tokio::signal::unix::{SignalKind, signal};

    let mut terminate = signal(SignalKind::terminate())?;
    let mut child = command.spawn()?;
    // After the start, so that the command still ignores what `nohup` or `&` told us to ignore.
    let (mut hangup, mut quit) = (signal(SignalKind::hangup())?, signal(SignalKind::quit())?);
    let mut interrupt = signal(SignalKind::interrupt())?;
    // A terminal sends its keys to the command too, and a client takes a second Ctrl-C as an order to quit.
    let has_terminal = std::io::stdin().is_terminal() || std::io::stderr().is_terminal();
    loop {
        let kind = tokio::select! {
            status = child.wait() => return status,
            _ = terminate.recv() => SignalKind::terminate(),
            _ = hangup.recv() => SignalKind::hangup(),
            _ = quit.recv(), if !has_terminal => SignalKind::quit(),
            _ = interrupt.recv(), if !has_terminal => SignalKind::interrupt(),
        };
        child.signal(kind.as_raw_value()).ok();
    }
}

#[cfg(windows)]
async fn supervise(mut command: Command) -> std::io::Result<ExitStatus> {
    // The console sends these to the command too. Listening keeps us alive to settle.
    let _keys = (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_break()?);
    command.status().await
}

fn code_of(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}
