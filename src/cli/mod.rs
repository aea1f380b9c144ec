//! The command-line front.

mod args;
mod check;
mod dashboard;
mod decide;
mod demo;
mod doctor;
mod hook;
mod launch;
mod log;
mod report;
mod scan;
mod serve;
mod setup;
mod status;
mod statusline;
mod terminal;
mod watch;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Result;
use args::{Cli, Command};
use clap::{CommandFactory, Parser};

use crate::config::{Config, Environment, Home, ProjectConfig, schema};
use crate::governor::{Governor, Setting};

pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // A usage error exits 2, which a client would take as a block.
        Err(error) if error.use_stderr() && is_hook() => {
            return hook::complain(&anyhow::anyhow!("{}", error.to_string().lines().next().unwrap_or_default()));
        }
        Err(error) => error.exit(),
    };
    let is_status_line = matches!(cli.command, Command::Statusline(_));
    match run(cli) {
        Ok(code) => code,
        Err(error) if is_status_line => {
            terminal::say(statusline::fault(&error)).ok();
            ExitCode::SUCCESS
        }
        // The reader of a pipe has seen enough.
        Err(error) if error.downcast_ref::<std::io::Error>().is_some_and(|io| io.kind() == ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            writeln!(std::io::stderr(), "error: {error:#}").ok();
            ExitCode::FAILURE
        }
    }
}

/// For a line that does not parse. Only the first command counts: `run --typo -- git hook` must not exit 0.
fn is_hook() -> bool {
    let commands = Cli::command();
    std::env::args_os().skip(1).find(|word| commands.find_subcommand(word).is_some()).is_some_and(|word| word == "hook")
}

fn completions(shell: clap_complete::Shell) -> Result<String> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
    Ok(String::from_utf8(script)?)
}

fn run(cli: Cli) -> Result<ExitCode> {
    let setting = Environment::capture().map(|environment| {
        let home = Home::locate(cli.home.as_deref(), &environment);
        Setting { offline: cli.offline, ..Setting::new(home, environment) }
    });
    let setting = match cli.command {
        Command::Hook { client } => return Ok(hook::run(client, setting)),
        _ => setting?,
    };
    let open = || Governor::open(setting.clone());
    match cli.command {
        Command::Serve { http } => serve::run(setting, http)?,
        Command::Demo(args) => demo::run(&args)?,
        Command::Completions { shell } => terminal::say(completions(shell)?)?,
        Command::Schema { project: false } => terminal::json(&schema::<Config>())?,
        Command::Schema { project: true } => terminal::json(&schema::<ProjectConfig>())?,
        Command::Status(args) => status::run(&open()?, &args)?,
        Command::Setup(args) => setup::run(&setting, &args)?,
        Command::Doctor(args) => return doctor::run(&setting, &args),
        Command::Scan(output) => scan::run(&open()?, &output)?,
        Command::WatchResets(args) => watch::run(&open()?, &args)?,
        Command::Statusline(args) => statusline::run(setting, &args),
        Command::Report(args) => report::run(&open()?, args)?,
        Command::GuardrailsReset { family } => decide::reset_breaker(&open()?, family)?,
        Command::RaiseCeiling(args) => decide::raise_ceiling(&open()?, args)?,
        Command::Check(args) => return check::check(&open()?, args),
        Command::Wait(args) => return check::wait(&open()?, args),
        Command::Run(args) => return launch::run(&open()?, args),
        Command::Trust { revoke } => decide::trust(&open()?, revoke)?,
        Command::Hook { .. } => {}
        Command::Log(args) => log::run(&open()?, &args)?,
        Command::ConfirmReset(args) => decide::confirm_reset(&open()?, args)?,
    }
    Ok(ExitCode::SUCCESS)
}
