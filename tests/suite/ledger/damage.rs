use super::*;
use crate::support::logs::{CLAUDE_LOG, CODEX_LOG};

/// The one problem that a scan lists, which must be in `log`.
fn problem(machine: &Machine, log: &str) -> String {
    let scan = machine.json(&["scan"]);
    let [problem] = &scan["problems"].as_array().unwrap()[..] else { panic!("{scan}") };
    assert!(std::path::Path::new(problem["path"].as_str().unwrap()).ends_with(log), "{scan}");
    problem["problem"].as_str().unwrap().to_owned()
}

#[test]
fn a_damaged_line_is_skipped_and_its_cause_is_named_without_quoting_it() {
    let output = |tokens: Value| reply_with("x", 1, json!({"message": {"usage": {"output_tokens": tokens}}}));
    for (line, cause) in [
        (b"\0\0\xff secret\n".to_vec(), "not a JSON object"),
        (b"{\"usage\": secret}\n".to_vec(), "not valid JSON"),
        (output(json!("secret")).into(), "impossible value"),
        (output(json!(-5)).into(), "impossible value"),
        (reply_with("x", 1, json!({"timestamp": "secret"})).into(), "impossible value"),
    ] {
        let machine = machine_with(CLAUDE_LOG, [reply("a", 100).into(), line, reply("b", 50).into()].concat());
        let problem = problem(&machine, CLAUDE_LOG);
        assert!(problem.contains(cause) && !problem.contains("secret"), "{problem}");
        let report = machine.json(&["report"]);
        assert_eq!(report["total"]["costUsd"], 1.5, "{cause}");
        assert!(report["notes"].to_string().contains("1 damaged"), "{report}");
    }
}

#[test]
fn an_oversized_line_is_skipped_and_the_rest_is_read() {
    let machine = machine_with(CLAUDE_LOG, reply("a", 100));
    machine.append(CLAUDE_LOG, format!("{{\"text\":\"{}\"}}\n", "x".repeat(65 << 20)));
    machine.append(CLAUDE_LOG, reply("b", 50));
    assert!(problem(&machine, CLAUDE_LOG).contains("over 64 MiB"));
    machine.append(CLAUDE_LOG, reply("c", 25));
    assert_eq!(cost(&machine), 1.75);
}

#[test]
fn a_half_written_line_waits_for_its_end() {
    let (machine, line) = (machine_with(CLAUDE_LOG, reply("a", 100)), reply("b", 50));
    let (start, end) = line.trim_end().split_at(line.len() / 2);
    for (piece, expected) in [(start, 1.0), (end, 1.5), ("\n", 1.5)] {
        machine.append(CLAUDE_LOG, piece);
        assert_eq!(cost(&machine), expected);
        assert_eq!(machine.json(&["scan"])["problems"], json!([]));
    }
}

#[test]
fn a_byte_order_mark_blank_lines_and_windows_line_ends_are_no_damage() {
    let log = format!("\u{feff}{}\n{}", reply("a", 100), reply("b", 50)).replace('\n', "\r\n");
    let machine = machine_with(CLAUDE_LOG, log);
    assert_eq!(cost(&machine), 1.5);
    assert_eq!(machine.json(&["scan"])["problems"], json!([]));
}

#[test]
fn a_cut_archive_is_named_and_counted_once_it_is_whole() {
    let (log, packed) = (format!("{CODEX_LOG}.zst"), zstd::encode_all(fixture("codex/records").as_bytes(), 0).unwrap());
    let machine = machine_with(&log, &packed[..packed.len() / 2]);
    assert!(problem(&machine, &log).contains("cannot be unpacked"));
    machine.write(&log, packed);
    assert_eq!(counts(&machine)[0], 3);
    assert_eq!(machine.json(&["scan"])["problems"], json!([]));
}

#[test]
fn a_folder_that_cannot_be_listed_is_named_and_the_others_are_read() {
    let machine = machine_with(CLAUDE_LOG, reply("a", 100));
    machine.write(".codex/sessions", "a file where a folder belongs");
    assert!(problem(&machine, ".codex/sessions").contains("cannot be read"));
    assert_eq!(cost(&machine), 1.0);
}

#[cfg(unix)]
#[test]
fn an_unreadable_log_is_named_and_counted_once_it_can_be_read() {
    use std::fs::{File, Permissions, set_permissions};
    use std::os::unix::fs::PermissionsExt;

    let (machine, log) = (machine_with(CLAUDE_LOG, reply("a", 100)), ".claude/projects/-project/s2.jsonl");
    let path = machine.write(log, reply("b", 50));
    set_permissions(&path, Permissions::from_mode(0o000)).unwrap();
    // Permissions do not stop the superuser.
    if File::open(&path).is_err() {
        assert!(problem(&machine, log).contains("cannot be read"));
        assert_eq!(cost(&machine), 1.0);
    }
    set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
    assert_eq!(cost(&machine), 1.5);
}
