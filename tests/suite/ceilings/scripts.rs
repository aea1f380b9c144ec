//! `check` and `wait`.

use std::io::{BufRead, BufReader};
use std::process::Child;

use super::quota::with_reading;
use super::*;
use crate::support::eventually;

/// Starts a command, and returns once it says that it is waiting.
pub fn waiting(mut command: std::process::Command) -> Child {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert!(line.starts_with("usage-governor: waiting: "), "{line}");
    child
}

pub fn code_of(mut child: Child) -> Option<i32> {
    eventually("the command ended", || child.try_wait().unwrap()).code()
}

#[test]
fn the_exit_code_is_the_answer() {
    let site = with_reading(96.0);
    let cases = [
        ("check --vendor claude", 0),
        ("check --vendor claude --context-tokens 80000", 0),
        ("check --vendor codex", 75),
        ("check --model gpt-5", 75),
        ("check", 75),
        ("check --priority high", 0),
        ("check --context-tokens 99000 --expected-output-tokens 1000", 77),
        ("check --vendor claude --story PROJ-1 --accumulated-cost 5", 77),
        ("check --vendor nobody", 2),
        ("check --estimated-cost lots", 2),
        ("wait --vendor claude", 0),
        ("wait --timeout 0", 75),
        ("wait --timeout 1s --context-tokens 100000", 77),
        ("wait --timeout soon", 2),
        ("run", 2),
        ("run --typo -- git hook", 2),
        ("check --family hook --typo", 2),
    ];
    for (line, code) in cases {
        assert_eq!(site.exit_code(line), code, "{line}");
    }
    site.machine.configure(json!({"reservePct": "some"}));
    assert_eq!(site.exit_code("check"), 1);
}

#[test]
fn it_prints_the_tools_answer_as_text_or_json() {
    let site = with_reading(96.0);
    let json: Value = serde_json::from_slice(&site.command("check --json").output().unwrap().stdout).unwrap();
    assert_eq!([&json["decision"], &json["findings"][0]["check"]], ["block", "quota"]);
    assert_eq!(json["retryAt"], json!(site.in_minutes(60)));
    assert_eq!(
        site.machine.run(&["check", "--vendor", "xai", "--context-tokens", "80000"]),
        "warn\nP3 tokens: The session's context is 80,000 of 100,000 tokens. Finish up, or compact it soon.\n"
    );
}

#[test]
fn check_scans_first() {
    let site = Site::with(json!({"vendors": {"anthropic": {"budgetWeighted": 1}}}));
    site.machine.write(CLAUDE_LOG, lines([&site.reply(100)]));
    assert_eq!(site.exit_code("check"), 75);
}

#[test]
fn only_a_named_session_takes_a_slot_and_a_hold() {
    let site = Site::with_budgets(json!({"maxInvocationsPerHour": 1}));
    for (session, code, held) in [("", 0, 0.0), ("", 0, 0.0), ("--session a", 0, 2.0), ("--session b", 75, 2.0)] {
        assert_eq!(site.exit_code(&format!("check --story PROJ-1 --estimated-cost 2 {session}")), code);
        assert_eq!(site.story("PROJ-1")["heldUsd"], held);
    }
}

#[test]
fn an_agents_shell_cannot_claim_high_priority() {
    let site = Site::new();
    for variable in ["CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", LAUNCHER_VARIABLE] {
        let output = site.command("check --priority high").env(variable, "1").output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains(variable));
    }
}

#[test]
fn wait_notices_a_grant_and_then_takes_its_hold() {
    let site = Site::new();
    site.spend("s1", "PROJ-1", 500);
    let waiter = waiting(site.command("wait --timeout 1m --session w --story PROJ-1 --estimated-cost 1"));
    site.grant("PROJ-1", 5);
    assert_eq!(code_of(waiter), Some(0));
    assert_eq!(site.story("PROJ-1")["heldUsd"], 1.0);
    assert_eq!(site.events("blocked").len(), 1);
}

#[test]
fn wait_notices_an_early_reset_long_before_the_retry_time() {
    let site = Site::new();
    let read = |minutes: i64, used: f64| {
        let (at, window) = (site.in_minutes(minutes), codex_window(300, used, site.in_minutes(120)));
        site.machine.append(CODEX_LOG, lines(&codex_response(&at.to_string(), at, 1, window, Value::Null)));
    };
    site.machine.write(CODEX_LOG, lines([&codex_header("t1", site.in_minutes(-60))]));
    read(-40, 97.0);
    let waiter = waiting(site.command("wait --timeout 1m --vendor codex"));
    read(-20, 1.0);
    read(-5, 2.0);
    assert_eq!(code_of(waiter), Some(0));
}
