use std::fs;
use std::process::Stdio;

use super::*;
use crate::support::logs::{CLAUDE_LOG, CODEX_LOG};

fn replies(count: usize) -> String {
    (0..count).map(|id| reply(&id.to_string(), 1)).collect()
}

#[test]
fn a_variable_moves_a_clients_folder() {
    let codex = |id, cents: u64| codex_record(id, "gpt-5", json!({"output_tokens": cents * 1000}));
    for (variable, usual, moved, ignored, counted) in [
        ("CLAUDE_CONFIG_DIR", CLAUDE_LOG, "moved/projects/-project/s2.jsonl", reply("a", 100), reply("b", 50)),
        ("CODEX_HOME", CODEX_LOG, "moved/sessions/rollout-t2.jsonl", codex("a", 100), codex("b", 50)),
    ] {
        let mut machine = machine_with(usual, ignored);
        machine.write(moved, counted);
        machine.set(variable, machine.path("moved").display());
        assert_eq!(cost(&machine), 0.5, "{variable}");
    }
}

#[test]
fn the_settings_add_folders() {
    let machine = machine_with(CLAUDE_LOG, reply("a", 100));
    machine.write("laptop/deep/s2.jsonl", reply("b", 50));
    machine.configure(json!({"logFolders": {"anthropic": ["~/laptop"]}}));
    assert_eq!(cost(&machine), 1.5);
}

#[test]
fn only_logs_that_changed_are_read() {
    let machine = machine_with(CLAUDE_LOG, reply("a", 1));
    machine.write(CODEX_LOG, fixture("codex/records"));
    let files_read = || machine.json(&["scan"])["filesRead"].take();
    assert_eq!([files_read(), files_read()], [2, 0]);
    machine.append(CLAUDE_LOG, reply("b", 1));
    assert_eq!(files_read(), 1);
}

#[test]
fn spending_outlives_its_log() {
    let machine = machine_with(CLAUDE_LOG, reply("a", 100));
    assert_eq!(cost(&machine), 1.0);
    fs::remove_dir_all(machine.path(".claude")).unwrap();
    assert_eq!(cost(&machine), 1.0);
}

#[test]
fn a_log_that_moves_is_followed_and_not_counted_again() {
    let (machine, moved) = (machine_with(CLAUDE_LOG, reply("a", 100)), ".claude/projects/moved.jsonl");
    assert_eq!(cost(&machine), 1.0);
    fs::rename(machine.path(CLAUDE_LOG), machine.path(moved)).unwrap();
    machine.append(moved, reply("b", 50));
    assert_eq!(cost(&machine), 1.5);
}

#[test]
fn a_log_that_shrinks_or_is_rewritten_loses_nothing_and_repeats_nothing() {
    let machine = Machine::new();
    for (version, (ids, known)) in
        [("abc", 3), ("a", 3), ("ad", 4), ("ed", 5), ("fged", 7), ("", 7), ("ah", 8)].into_iter().enumerate()
    {
        let log = machine.write(CLAUDE_LOG, ids.chars().map(|id| reply(&id.to_string(), 1)).collect::<String>());
        // Some file systems keep times too coarse to tell two quick writes apart.
        let modified = minute(version as i64).utc().into();
        fs::File::options().write(true).open(log).unwrap().set_modified(modified).unwrap();
        assert_eq!(counts(&machine)[0], known, "after {ids:?}");
    }
}

#[test]
fn overlapping_scans_count_once() {
    let machine = machine_with(CLAUDE_LOG, replies(2000));
    let scans = [(); 6].map(|()| machine.command(&["scan", "--json"]).stdout(Stdio::piped()).spawn().unwrap());
    let added = scans.map(|scan| {
        let output = scan.wait_with_output().unwrap();
        assert!(output.status.success());
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["newRequests"].as_u64().unwrap()
    });
    assert_eq!(added.iter().sum::<u64>(), 2000);
    assert_eq!(cost(&machine), 20.0);
}

#[test]
fn a_large_log_is_counted_exactly() {
    let output = lines([&json!({"type": "user", "message": {"content": "x".repeat(8000)}})]);
    let log: String = replies(5000).split_inclusive('\n').flat_map(|reply| [reply, &output]).collect();
    assert!(log.len() > 40_000_000);
    assert_eq!(counts(&machine_with(CLAUDE_LOG, log)), [5000, 0, 0, 0, 2_000_000]);
}
