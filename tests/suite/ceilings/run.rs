use std::io::{BufRead, BufReader};
use std::process::{Child, Command};

use super::quota::with_reading;
use super::scripts::{code_of, waiting};
use super::*;

/// In the script, `$0` is the governor.
fn run(site: &Site, options: &str, script: &str) -> Command {
    let mut command = site.command(&format!("run {options} -- /bin/sh -c"));
    command.args([script, env!("CARGO_BIN_EXE_usage-governor")]);
    command
}

fn code(mut command: Command) -> Option<i32> {
    command.output().unwrap().status.code()
}

/// A run that lasts until its input closes, and its session's id.
fn running(site: &Site, options: &str, first: &str) -> (Child, String) {
    let mut command = run(site, options, &format!("{first} echo ${LAUNCHER_VARIABLE}; read line; exit 0"));
    let (mut child, mut id) = (command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap(), String::new());
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut id).unwrap();
    (child, id.trim().into())
}

fn end(mut run: Child) {
    assert!(run.wait().unwrap().success());
}

#[test]
fn it_passes_on_output_and_exit_codes_and_feeds_the_breaker() {
    let site = Site::new();
    let output = run(&site, "", "echo out; echo err >&2").output().unwrap();
    assert_eq!((output.status.code(), &*output.stdout, &*output.stderr), (Some(0), &b"out\n"[..], &b"err\n"[..]));
    assert_eq!(site.exit_code("run -- no-such-program"), 127);
    for (script, expected) in [("exit 1", 1), ("exit 42", 42), ("kill -KILL $$", 137)] {
        assert_eq!(code(run(&site, "--timeout 0 --family night", script)), Some(expected));
    }
    assert_eq!(code(run(&site, "--timeout 0 --family night", "echo > ran")), Some(75));
    assert!(!site.machine.path("project/ran").exists());
}

#[test]
fn it_holds_while_the_command_runs_and_the_next_run_waits_for_that() {
    let (site, options) = (Site::new(), "--timeout 1m --story PROJ-1 --estimated-cost 3");
    let (first, _) = running(&site, options, "");
    assert_eq!(site.story("PROJ-1")["heldUsd"], 3.0);
    let second = waiting(run(&site, options, "exit 7"));
    end(first);
    assert_eq!(code_of(second), Some(7));
    assert_eq!(site.story("PROJ-1")["heldUsd"], 0.0);
}

#[test]
fn a_signal_reaches_the_command_and_the_run_still_settles() {
    let site = Site::new();
    for (trap, expected) in [("trap 'exit 9' TERM;", 9), ("", 143)] {
        let (child, _) = running(&site, "--story PROJ-1 --estimated-cost 3", trap);
        let kill = format!("kill -TERM {}", child.id());
        assert!(Command::new("/bin/sh").env_clear().args(["-c", &kill]).status().unwrap().success());
        assert_eq!(code_of(child), Some(expected));
        assert_eq!(site.story("PROJ-1")["heldUsd"], 0.0);
    }
}

#[test]
fn the_first_hooked_session_inside_inherits_slot_hold_and_story() {
    let mut site = Site::with_budgets(json!({"maxInvocationsPerHour": 1}));
    let (child, id) = running(&site, "--story PROJ-1 --estimated-cost 3", "");
    site.set(LAUNCHER_VARIABLE, &id);
    assert_eq!(site.hook("inner", HookEvent::Opened), Ruling::Pass);
    assert_eq!(severity(&site.open("second"), "rate"), "P1");
    site.spend("inner", "main", 100);
    assert_eq!(["costUsd", "heldUsd"].map(|key| site.story("PROJ-1")[key].clone()), [1.0, 2.0]);
    end(child);
    assert_eq!(site.story("PROJ-1")["heldUsd"], 0.0);
}

#[test]
fn a_session_that_fails_inside_fails_the_run_once() {
    let mut site = Site::new();
    let (child, id) = running(&site, "--family night", "");
    site.set(LAUNCHER_VARIABLE, &id);
    site.hook("inner", HookEvent::Opened);
    site.fill_context("inner", 100_000);
    site.hook("inner", HookEvent::Ended);
    end(child);
    let changes = site.events("breaker-changed");
    assert_eq!((changes.len(), &changes[0]["agentFamily"], &changes[0]["failures"]), (1, &json!("night"), &json!(1)));
}

#[test]
fn sessions_inside_inherit_high_priority_and_cannot_claim_it() {
    let site = with_reading(96.0);
    assert_eq!(code(run(&site, "--timeout 0", "exit 0")), Some(75));
    assert_eq!(code(run(&site, "--timeout 0 --priority high", r#""$0" check --session inner"#)), Some(0));
    assert_eq!(code(run(&site, "--timeout 0 --vendor claude", r#""$0" check --priority high"#)), Some(1));
}

#[test]
fn a_clients_name_gives_the_vendor() {
    let site = with_reading(96.0);
    std::fs::create_dir(site.machine.path("bin")).unwrap();
    for (client, expected) in [("claude", 0), ("codex", 75)] {
        std::os::unix::fs::symlink("/bin/sh", site.machine.path("bin").join(client)).unwrap();
        assert_eq!(site.exit_code(&format!("run --timeout 0 -- {client} -c :")), expected);
    }
}
