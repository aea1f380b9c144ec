//! Drives the real quota rules against a fake vendor whose truth is known.

mod agents;
mod dice;
mod ledger;
mod lies;
mod machine;
mod resets;
mod vendor;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
enum Scenario {
    /// Real and false resets. Fails on an unsafe step, an unreached reason code or slow detection.
    Resets {
        #[arg(long, default_value_t = 1000)]
        weeks: u64,
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
    /// Prints one life of `resets`, to explain a failure.
    Trace {
        life: u64,
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
    /// Ten agents that want three times the quota, and light use. Fails on a missed target.
    Agents {
        #[arg(long, default_value = "1000")]
        windows: NonZeroUsize,
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
}

fn main() -> ExitCode {
    let (text, failures) = match Scenario::parse() {
        Scenario::Resets { weeks, seed } => {
            let tally = resets::simulate(weeks, seed);
            (tally.to_string(), tally.failures())
        }
        Scenario::Trace { life, seed } => {
            resets::trace(life, seed);
            return ExitCode::SUCCESS;
        }
        Scenario::Agents { windows, seed } => {
            let report = agents::simulate(windows.get(), seed);
            (report.to_string(), report.failures())
        }
    };
    print!("{text}");
    failures.iter().for_each(|failure| eprintln!("FAILED: {failure}"));
    if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[test]
fn a_thousand_weeks_of_resets_are_safe_and_seen_in_time() {
    let tally = resets::simulate(1000, 1);
    assert!(tally.failures().is_empty(), "{:#?}\n{tally}", tally.failures());
}

#[test]
fn ten_agents_use_the_quota_without_hitting_the_limit() {
    let report = agents::simulate(100, 1);
    assert!(report.failures().is_empty(), "{:#?}\n{report}", report.failures());
}
