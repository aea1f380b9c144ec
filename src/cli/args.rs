//! The commands and their options. Doc comments here are the help text.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use crate::model::*;
use crate::store::GroupBy;

/// Decides what coding agents may spend.
#[derive(Parser)]
#[command(name = "usage-governor", version)]
pub struct Cli {
    /// The governor's own folder [default: $USAGE_GOVERNOR_HOME, else ~/.usage-governor]
    #[arg(long, global = true, value_name = "DIR")]
    pub home: Option<PathBuf>,

    /// Turn off every probe: start no client and send no request
    #[arg(long, global = true, env = "USAGE_GOVERNOR_OFFLINE", value_parser = clap::builder::FalseyValueParser::new())]
    pub offline: bool,

    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Add the server, the hooks and the status line to the installed clients
    Setup(SetupArgs),
    /// Check each source, hook, price and setting, and name the fix; exit 1 on a fault
    Doctor(Output),
    /// Run the MCP server on standard input and output
    Serve,
    /// Show each window's use and tier
    Status(StatusArgs),
    /// Read what the logs have gained, and list any that are damaged
    Scan(Output),
    /// Scan, then ask the vendors for any quota reading that is due
    WatchResets(WatchArgs),
    /// Be Claude Code's status line: record its quota figures and print a gauge
    Statusline(StatuslineArgs),
    /// Add up tokens and cost
    Report(ReportArgs),
    /// Show the journal: what was decided, and why
    Log(LogArgs),
    /// Confirm an early reset; with no arguments, list the candidates
    ConfirmReset(ConfirmResetArgs),
    /// Clear an agent family's circuit breaker
    GuardrailsReset {
        /// By default, $CLAUDE_AGENT_FAMILY or this project's name
        family: Option<Family>,
    },
    /// Grant a story more money for a time
    RaiseCeiling(RaiseArgs),
    /// Answer a client's hook, from standard input
    Hook {
        /// claude, codex or gemini
        client: Vendor,
    },
}

#[derive(Args)]
pub struct Output {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct SetupArgs {
    /// Show the changes and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Change the clients' settings without asking. It loosens no ceiling
    #[arg(long, short)]
    pub yes: bool,
    /// Take the governor out of the clients' settings
    #[arg(long)]
    pub remove: bool,
}

#[derive(Args)]
pub struct StatusArgs {
    /// Only this vendor: anthropic, openai, google or xai
    #[arg(long)]
    pub vendor: Option<Vendor>,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct WatchArgs {
    /// Ask the clients even if no reading is due. A suspension still holds
    #[arg(long)]
    pub now: bool,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct StatuslineArgs {
    /// Your own status-line command. It gets the same input, and its output comes first
    #[arg(long, value_name = "CMD")]
    pub then: Option<String>,
}

#[derive(Args)]
pub struct ReportArgs {
    /// What each row is
    #[arg(long, default_value = "vendor", ignore_case = true)]
    pub by: GroupBy,
    /// From a local date (2027-01-31), an RFC 3339 time, or an age (5h, 7d)
    #[arg(long, value_name = "WHEN")]
    pub since: Option<String>,
    /// Up to the same; a date includes its whole day
    #[arg(long, value_name = "WHEN")]
    pub until: Option<String>,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct LogArgs {
    /// How many entries
    #[arg(long, short = 'n', default_value_t = 50, value_name = "COUNT")]
    pub last: usize,
    /// Include scans and readings
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct ConfirmResetArgs {
    /// anthropic or openai
    #[arg(requires_all = ["window", "candidate_id"])]
    pub vendor: Option<Vendor>,
    /// 5h or weekly
    pub window: Option<Window>,
    /// The candidate's id
    pub candidate_id: Option<CandidateId>,
}

#[derive(Args)]
pub struct RaiseArgs {
    /// The story's id
    pub story: StoryId,
    /// USD to add to its ceiling
    #[arg(value_parser = dollars)]
    pub amount: Money,
    /// Why, for the journal
    #[arg(long)]
    pub reason: String,
    /// How long the grant lasts
    #[arg(long, default_value_t = 24)]
    pub hours: u32,
}

fn dollars(text: &str) -> serde_json::Result<Money> {
    serde_json::from_value(text.trim_start_matches('$').into())
}
