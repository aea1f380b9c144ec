//! Each fault is named, with its fix.

use serde_json::json;

use super::*;
use crate::support::logs::{CLAUDE_LOG, claude_reply, lines};
use crate::support::now;

/// Asserts that `check` has this health, in these words, and that the exit code follows.
fn assert_diagnosis(machine: &Machine, check: &str, health: &str, words: &str) {
    let output = machine.command(&["doctor", "--json"]).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut checks = report["checks"].as_array().unwrap().iter();
    let found = checks.find(|it| it["check"] == check && it["health"] == health && it.to_string().contains(words));
    assert_eq!(found.map(|it| it["fix"].is_string()), Some(health != "ok"), "{check}: {report:#}");
    assert_eq!(output.status.success(), health != "fault", "{report:#}");
}

#[test]
fn setup_mends_what_doctor_finds() {
    let machine = with_clients();
    assert_diagnosis(&machine, "claude hooks, status line and allow rules", "fault", "statusLine.command");
    machine.run(&["setup", "--yes", "--home", "elsewhere"]);
    assert_diagnosis(&machine, "codex hooks", "fault", "hooks.PreToolUse");
    machine.run(SETUP);
    assert!(machine.run(&["doctor"]).contains("ok       gemini server and hooks"));
    machine.write(GEMINI, r#"{"tools": {"sandbox": "docker"}}"#);
    machine.run(SETUP);
    assert_diagnosis(&machine, "gemini sandbox", "warning", "tools.sandbox");
}

#[test]
fn each_fault_and_warning_has_a_fix() {
    let mut reply = claude_reply("m1", now(), 1);
    reply["message"]["model"] = json!("claude-unheard-of");
    let (log, config, project) = (lines([&reply]), ".usage-governor/config.json", "project/.guardrails-agent.json");
    for (file, contents, check, health, words) in [
        (config, r#"{"reservPct": 1}"#, "settings", "fault", "reservePct"),
        (config, r#"{"colour": 1}"#, "settings", "warning", "colour"),
        (project, "{", "project settings", "fault", "not valid JSON"),
        (project, r#"{"budgets": {"maxCostPerStoryUSD": 9}}"#, "project settings", "warning", "cannot loosen"),
        (CLAUDE, r#"{"disableAllHooks": true}"#, "claude settings", "fault", "disableAllHooks"),
        (GEMINI, r#"{"hooksConfig": {"enabled": false}}"#, "gemini settings", "fault", "hooksConfig"),
        (
            GEMINI,
            r#"{"hooksConfig": {"disabled": ["/bin/usage-governor hook"]}}"#,
            "gemini settings",
            "fault",
            "disabled",
        ),
        (GEMINI, r#"{"mcp": {"allowed": ["other"]}}"#, "gemini settings", "fault", "mcp.allowed"),
        (CODEX, "[", "codex server", "fault", "not valid TOML"),
        (CLAUDE_LOG, &log, "prices", "warning", "claude-unheard-of"),
        (CLAUDE_LOG, &log, "anthropic quota", "warning", "nothing measures"),
    ] {
        let machine = with_clients();
        machine.configure(json!({"budgets": {"maxCostPerStoryUSD": 2}}));
        machine.run(SETUP);
        machine.write(file, contents);
        assert_diagnosis(&machine, check, health, words);
    }
}

#[cfg(unix)]
#[test]
fn codex_is_asked_whether_it_trusts_the_hooks() {
    let mut machine = with_clients();
    machine.set("USAGE_GOVERNOR_OFFLINE", 0);
    machine.run(SETUP);
    assert_diagnosis(&machine, "codex hook trust", "warning", "not on the governor's PATH");

    fs::create_dir(machine.path("bin")).unwrap();
    let client = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/probes/client.sh");
    std::os::unix::fs::symlink(client, machine.path("bin/codex")).unwrap();
    let ours = "/bin/usage-governor hook codex";
    for (command, trust, enabled, health, words) in [
        (ours, "trusted", true, "ok", "are trusted"),
        (ours, "untrusted", true, "fault", "stop (untrusted)"),
        (ours, "modified", true, "fault", "/hooks"),
        (ours, "trusted", false, "fault", "stop (disabled)"),
        ("theirs", "trusted", true, "fault", "loads none"),
    ] {
        let hook = json!({"eventName": "stop", "command": command, "enabled": enabled, "trustStatus": trust});
        let reply = json!({"id": 2, "result": {"data": [{"hooks": [hook]}]}});
        machine.write("codex.sh", format!(r#"echo '{{"id":1,"result":{{}}}}'; echo '{reply}'; cat > /dev/null"#));
        assert_diagnosis(&machine, "codex hook trust", health, words);
    }
}
