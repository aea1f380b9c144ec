//! What each client is given.

use serde_json::json;
use usage_governor::hooks::CLIENTS;

use super::*;

#[test]
fn each_client_gets_the_server_and_its_hooks() {
    let machine = with_clients();
    assert!(machine.run(SETUP).contains("type /hooks"));

    let (binary, home) = (env!("CARGO_BIN_EXE_usage-governor"), machine.path(".usage-governor"));
    for file in [CLAUDE_STATE, GEMINI] {
        let server = &parsed(&machine, file)["mcpServers"]["usage-governor"];
        assert_eq!(fs::canonicalize(server["command"].as_str().unwrap()).unwrap(), fs::canonicalize(binary).unwrap());
        assert_eq!(server["args"], json!(["--home", home, "serve"]));
    }
    for (client, (file, timeout)) in CLIENTS.iter().zip([(CLAUDE, 30), (CODEX_HOOKS, 30), (GEMINI, 30_000)]) {
        let hooks = &parsed(&machine, file)["hooks"];
        assert_eq!(hooks["SessionStart"][0]["hooks"][0]["timeout"], timeout);
        for event in client.events {
            let command = hooks[event][0]["hooks"][0]["command"].as_str().unwrap();
            let never_fails = if cfg!(windows) { " ; exit 0" } else { " || true" };
            let call = if file == GEMINI { command.strip_suffix(never_fails).unwrap() } else { command };
            assert!(call.ends_with(&format!(" hook {}", client.vendor.client())), "{command}");
        }
    }
    let codex: toml_edit::DocumentMut = text(&machine, CODEX).parse().unwrap();
    let server = &codex["mcp_servers"]["usage-governor"];
    assert_eq!(server["args"][1].as_str(), home.to_str());
    assert_eq!(server["default_tools_approval_mode"].as_str(), Some("approve"));
    assert_eq!(server["tool_timeout_sec"].as_integer(), Some(660));
    assert!(server["env_vars"].to_string().contains("USAGE_GOVERNOR_RUN"));

    let allowed = &parsed(&machine, CLAUDE)["permissions"]["allow"];
    assert_eq!(allowed.as_array().unwrap().len(), 5);
    assert!(!["confirm_reset", "reset_circuit", "raise_"].iter().any(|tool| allowed.to_string().contains(tool)));
}

#[test]
fn only_installed_clients_are_set_up_and_variables_move_them() {
    let mut machine = Machine::new();
    assert!(machine.refusal(SETUP).contains("found none of"));
    fs::create_dir(machine.path("moved")).unwrap();
    machine.set("CLAUDE_CONFIG_DIR", machine.path("moved").display());
    assert!(!machine.run(SETUP).contains("Codex"));
    assert!(machine.path("moved/settings.json").exists() && machine.path("moved/.claude.json").exists());
    assert_eq!(all_files(&machine), [const { None }; 5]);
}

#[test]
fn nothing_is_written_without_consent() {
    let machine = with_clients();
    assert!(machine.run(&["setup", "--dry-run", "--yes"]).contains("+ hooks.PreToolUse"));
    assert!(machine.refusal(&["setup"]).contains("--yes"));
    assert_eq!(all_files(&machine), [const { None }; 5]);
}

#[test]
fn a_moved_binary_is_updated_in_place() {
    let (machine, old) = (with_clients(), "/old/usage-governor --home /old");
    let hook = |command: &str| json!({"type": "command", "command": command});
    let stop = json!([{"hooks": [hook(&format!("{old} hook claude")), hook("theirs")]}]);
    let status_line = hook(&format!("{old} statusline --then 'echo mine'"));
    machine.write(CLAUDE, json!({"hooks": {"Stop": stop}, "statusLine": status_line}).to_string());
    machine.write(CODEX, "[mcp_servers.usage-governor]\ncommand = '/old/usage-governor'\nenv_vars = ['MINE']\n");
    machine.run(SETUP);

    assert!(!format!("{:?}", all_files(&machine)).contains("/old"));
    assert!(text(&machine, CODEX).contains("'MINE'"));
    assert_eq!(parsed(&machine, CLAUDE)["hooks"]["Stop"].as_array().unwrap().len(), 1);
    machine.run(REMOVE);
    let rest = json!({"hooks": {"Stop": [{"hooks": [hook("theirs")]}]}, "statusLine": hook("echo mine")});
    assert_eq!(parsed(&machine, CLAUDE), rest);
}

#[cfg(unix)]
#[test]
fn the_chained_status_line_runs_from_an_awkward_path() {
    let machine = with_clients();
    let home = machine.path("it's a $home");
    machine.write(CLAUDE, json!({"statusLine": {"type": "command", "command": "echo \"it's\" 'mine'"}}).to_string());
    machine.run(&["setup", "--yes", "--home", home.to_str().unwrap()]);
    fs::remove_dir_all(&home).ok();

    let line = parsed(&machine, CLAUDE)["statusLine"]["command"].as_str().unwrap().to_owned();
    let mut shell = std::process::Command::new("/bin/sh");
    let output = shell.args(["-c", &line]).env_clear().env("HOME", machine.path("")).output().unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().starts_with("it's mine\n"));
    assert!(home.is_dir());
}
