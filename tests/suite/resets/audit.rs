//! The audit files hold each event once, whatever interrupts them.

use std::fs;

use super::*;

#[track_caller]
pub fn assert_mirrored(machine: &Machine) {
    let text =
        [BURN_HISTORY, RESET_FEED].map(|file| fs::read_to_string(machine.path(file)).unwrap_or_default()).concat();
    let mut entries: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    entries.sort_by_key(|entry| entry["seq"].as_i64());
    assert_eq!(json!(entries), machine.json(&["log", "--all", "-n", "100000"]));
}

/// Logs that hold events for both files, and are not yet read.
fn with_news() -> User {
    let user = User::refused();
    user.response(Span::minutes(20), 1, 0.0);
    user
}

/// The first file is written and the second cannot be, so the mirror's progress is never committed.
fn interrupted() -> User {
    let user = with_news();
    fs::create_dir_all(user.machine.path(RESET_FEED)).unwrap();
    let scan = user.machine.command(&["scan"]).output().unwrap();
    assert!(scan.status.success() && String::from_utf8_lossy(&scan.stderr).contains("reset-feed.jsonl"), "{scan:?}");
    assert!(user.audit(BURN_HISTORY).iter().any(|entry| entry["event"] == "limit-hit"));
    fs::remove_dir(user.machine.path(RESET_FEED)).unwrap();
    user
}

#[test]
fn a_crash_between_append_and_commit_repeats_nothing() {
    let user = interrupted();
    user.response(Span::minutes(5), 1, 0.0);
    user.machine.run(&["scan"]);
    assert_mirrored(&user.machine);
}

#[test]
fn a_torn_line_is_written_again_whole() {
    let tears: [fn(usize) -> usize; 4] = [|_| 0, |_| 9, |length| length - 9, |length| length - 1];
    for kept in tears {
        let user = interrupted();
        let written = fs::read(user.machine.path(BURN_HISTORY)).unwrap();
        user.machine.write(BURN_HISTORY, &written[..kept(written.len())]);
        user.machine.run(&["scan"]);
        assert_mirrored(&user.machine);
    }
}

#[test]
fn processes_that_scan_at_once_write_each_event_once() {
    let user = with_news();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| user.machine.run(&["scan"]));
        }
    });
    assert_mirrored(&user.machine);
    assert_eq!(user.audit(BURN_HISTORY).iter().filter(|entry| entry["event"] == "limit-hit").count(), 1);
}
