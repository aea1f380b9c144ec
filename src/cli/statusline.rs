//! Claude Code shows nothing for a status-line command that fails, so every fault here becomes the line itself.

use std::io::{self, IsTerminal, Read, Write};
use std::process::{Command, Stdio};

use anyhow::Result;

use super::args::StatuslineArgs;
use super::terminal::{local, say};
use crate::governor::{Governor, Setting};
use crate::model::{Tier, clean};
use crate::policy::WindowStatus;

const MOST_BYTES: u64 = 1 << 20;

pub fn run(setting: Setting, args: &StatuslineArgs) {
    let mut input = Vec::new();
    if !io::stdin().is_terminal() {
        io::stdin().take(MOST_BYTES).read_to_end(&mut input).ok();
    }
    let line = gauge(setting, &input).unwrap_or_else(|error| fault(&error));
    if let Some(command) = &args.then {
        let theirs = output_of(command, &input).unwrap_or_else(|error| format!("--then cannot run: {error}"));
        theirs.lines().try_for_each(say).ok();
    }
    say(line).ok();
}

pub fn fault(error: &anyhow::Error) -> String {
    format!("usage-governor: {}", clean(&format!("{error:#}"), 200))
}

fn gauge(setting: Setting, input: &[u8]) -> Result<String> {
    let now = setting.now();
    let verdict = Governor::open(setting)?.status_line(input)?;
    let Some(tier) = verdict.tier(None).filter(|_| !verdict.windows.is_empty()) else {
        return Ok("quota: no reading".into());
    };
    let figure = |window: &WindowStatus| {
        let models = window.models.as_ref().map_or_default(|models| format!(" {models}"));
        let reset = window.resets_at.filter(|_| window.tier != Tier::Green);
        let reset = reset.map_or_default(|at| format!(" (resets {})", local(at, now)));
        format!(" | {}{models} {}{reset}", window.window, window.used_pct)
    };
    Ok(format!("{tier}{}", verdict.windows.iter().map(figure).collect::<String>()))
}

fn output_of(command: &str, input: &[u8]) -> io::Result<String> {
    let mut child = shell(command).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let stdin = child.stdin.take();
    // The command may print before it reads, or never read.
    let output = std::thread::scope(|scope| {
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
        child.wait_with_output()
    })?;
    Ok(String::from_utf8_lossy_owned(output.stdout))
}

#[cfg(unix)]
fn shell(command: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", command]);
    shell
}

#[cfg(windows)]
fn shell(command: &str) -> Command {
    let mut shell = Command::new("cmd");
    std::os::windows::process::CommandExt::raw_arg(shell.args(["/S", "/C"]), format!("\"{command}\""));
    shell
}
