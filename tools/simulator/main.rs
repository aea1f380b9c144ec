//! Drives the real quota rules against a fake vendor whose truth is known.

mod dice;
mod ledger;
mod lies;
mod machine;
mod resets;
mod vendor;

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
}

fn main() -> ExitCode {
    let Scenario::Resets { weeks, seed } = Scenario::parse();
    let tally = resets::simulate(weeks, seed);
    print!("{tally}");
    let failures = tally.failures();
    failures.iter().for_each(|failure| eprintln!("FAILED: {failure}"));
    if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[test]
fn a_thousand_weeks_of_resets_are_safe_and_seen_in_time() {
    let tally = resets::simulate(1000, 1);
    assert!(tally.failures().is_empty(), "{:#?}\n{tally}", tally.failures());
}
