//! The commands and their options. Doc comments here are the help text.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use crate::model::*;

/// Decides what coding agents may spend.
#[derive(Parser)]
#[command(name = "usage-governor", version, after_help = examples!("demo", "setup", "status --watch"))]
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

/// A command's last lines of help.
macro_rules! examples {
    ($($line:literal),+) => { concat!("Examples:", $("\n  usage-governor ", $line),+) };
}
use examples;

#[derive(Subcommand)]
pub enum Command {
    /// Watch the governor at work on simulated logs, in a throw-away home
    #[command(after_help = examples!("demo", "demo --html demo.html"))]
    Demo(DemoArgs),
    /// Add the server, the hooks and the status line to the installed clients
    #[command(after_help = examples!("setup --dry-run", "setup --yes", "setup --remove --yes"))]
    Setup(SetupArgs),
    /// Check each source, hook, price and setting, and name the fix; exit 1 on a fault
    #[command(after_help = examples!("doctor", "doctor --repair"))]
    Doctor(DoctorArgs),
    /// Show each window's use and tier, what is blocking, and who is spending
    #[command(after_help = examples!("status --watch", "status --vendor claude --json"))]
    Status(StatusArgs),
    /// Add up tokens and cost, or write the page that shows your night
    #[command(after_help = examples!("report --html night.html", "report --by model --since 7d", "report --by day --csv"))]
    Report(ReportArgs),
    /// Show the journal: what was decided, and why
    #[command(after_help = examples!("log -n 10"))]
    Log(LogArgs),
    /// Confirm an early reset; with no arguments, list the candidates
    #[command(after_help = examples!("confirm-reset", "confirm-reset openai weekly r5f3a9c01"))]
    ConfirmReset(ConfirmResetArgs),
    /// Clear an agent family's circuit breaker
    #[command(after_help = examples!("guardrails-reset shop"))]
    GuardrailsReset {
        /// By default, $CLAUDE_AGENT_FAMILY or this project's name
        family: Option<Family>,
    },
    /// Grant a story more money for a time
    #[command(after_help = examples!("raise-ceiling PROJ-142 10 --hours 8 --reason 'one more review'"))]
    RaiseCeiling(RaiseArgs),
    /// Let this project's file name a team database
    Trust {
        /// Take the trust back
        #[arg(long)]
        revoke: bool,
    },
    /// Ask whether work may start. Exits 0 if so, 75 to retry later, 77 if a person must act
    #[command(after_help = examples!("check --vendor claude --story PROJ-142 --estimated-cost 2"))]
    Check(CheckArgs),
    /// Wait until work may start
    #[command(after_help = examples!("wait --vendor codex --timeout 5h"))]
    Wait(WaitArgs),
    /// Wait for room, hold it while a command runs, and pass on its exit code
    #[command(after_help = examples!("run --story PROJ-142 --priority low -- claude -p 'fix the build'"))]
    Run(RunArgs),
    /// Run the MCP server, on standard input and output unless told otherwise
    #[command(after_help = examples!("serve", "serve --http 127.0.0.1:8931"))]
    Serve {
        /// Serve /mcp and /metrics on this loopback address, to holders of the token in the home's http-token
        #[arg(long, value_name = "ADDR", value_parser = address)]
        http: Option<SocketAddr>,
    },
    /// Read what the logs have gained, and list any that are damaged
    Scan(Output),
    /// Scan, then ask the vendors for any quota reading that is due
    #[command(after_help = examples!("watch-resets --now"))]
    WatchResets(WatchArgs),
    /// Be Claude Code's status line: record its quota figures and print a gauge
    Statusline(StatuslineArgs),
    /// Answer a client's hook, from standard input
    Hook {
        /// claude, codex or gemini
        client: Vendor,
    },
    /// Print a shell's completion script
    #[command(after_help = examples!("completions bash >> ~/.bash_completion"))]
    Completions {
        /// Which shell
        shell: clap_complete::Shell,
    },
    /// Print the JSON Schema of config.json, for an editor
    #[command(after_help = examples!("schema > config.schema.json"))]
    Schema {
        /// That of .guardrails-agent.json instead
        #[arg(long)]
        project: bool,
    },
}

#[derive(Args)]
pub struct DemoArgs {
    /// Stop while a reset awaits confirmation, and serve that state on standard input and output
    #[arg(long)]
    pub serve: bool,
    /// Also write the report of that moment as a page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
}

#[derive(Args)]
pub struct Output {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct DoctorArgs {
    /// If the store is damaged, set it aside and rebuild it from the logs and the audit files
    #[arg(long)]
    pub repair: bool,
    #[command(flatten)]
    pub output: Output,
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
    /// Keep it up to date, until Ctrl-C
    #[arg(long, conflicts_with = "json")]
    pub watch: bool,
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
    /// The whole team's cost by story, user and model, from its PostgreSQL database
    #[arg(long, conflicts_with_all = ["by", "since", "until", "csv", "html"])]
    pub team: bool,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,
    /// Write one page with the windows, costs, blocks and what awaits you
    #[arg(long, value_name = "FILE", conflicts_with_all = ["by", "json", "csv"])]
    pub html: Option<PathBuf>,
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
    #[arg(value_parser = figure::<Money>)]
    pub amount: Money,
    /// Why, for the journal
    #[arg(long)]
    pub reason: String,
    /// How long the grant lasts
    #[arg(long, default_value_t = 24)]
    pub hours: u32,
}

#[derive(Args)]
pub struct WorkArgs {
    /// anthropic, openai, google or xai [default: the model's, else all of them]
    #[arg(long)]
    pub vendor: Option<Vendor>,
    /// The model, for limits that bind only some
    #[arg(long)]
    pub model: Option<ModelId>,
    /// The agent family, for the breaker
    #[arg(long)]
    pub family: Option<Family>,
    /// The ticket that the work is for
    #[arg(long)]
    pub story: Option<StoryId>,
    /// The size of the context
    #[arg(long, value_name = "COUNT", value_parser = figure::<Tokens>)]
    pub context_tokens: Option<Tokens>,
    /// The output that is expected
    #[arg(long, value_name = "COUNT", value_parser = figure::<Tokens>)]
    pub expected_output_tokens: Option<Tokens>,
    /// What the work is expected to cost
    #[arg(long, value_name = "USD", value_parser = figure::<Money>)]
    pub estimated_cost: Option<Money>,
    /// What the story has cost so far
    #[arg(long, value_name = "USD", value_parser = figure::<Money>)]
    pub accumulated_cost: Option<Money>,
    /// low waits when quota is tight; high may spend the reserve, and is for people only
    #[arg(long)]
    pub priority: Option<Priority>,
}

#[derive(Args)]
pub struct CheckArgs {
    /// Take a slot and a hold under this id. Without it, only look
    #[arg(long, value_name = "ID")]
    pub session: Option<SessionId>,
    #[command(flatten)]
    pub work: WorkArgs,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Patience {
    /// Stop waiting after this long: 90s, 20m, 5h or 2d [default: never]
    #[arg(long, value_name = "TIME", value_parser = length_of_time)]
    pub timeout: Option<Span>,
}

#[derive(Args)]
pub struct WaitArgs {
    #[command(flatten)]
    pub check: CheckArgs,
    #[command(flatten)]
    pub patience: Patience,
}

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub work: WorkArgs,
    #[command(flatten)]
    pub patience: Patience,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "CMD")]
    pub command: Vec<OsString>,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    text.replacen("localhost", "127.0.0.1", 1)
        .parse()
        .map_err(|_| "expected an address and a port, such as 127.0.0.1:8931")
}

fn length_of_time(text: &str) -> Result<Span, &'static str> {
    text.parse().or_else(|error| format!("{text}s").parse().or(Err(error)))
}

/// By the same rules as a tool's argument.
fn figure<T: serde::de::DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_value(text.trim_start_matches('$').into())
}
