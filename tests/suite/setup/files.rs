//! Files as people save them.

use usage_governor::setup::{Program, installed};

use super::*;
use crate::support::{TestClock, now};

#[test]
fn setup_keeps_the_rest_repeats_as_a_no_op_and_removes_to_the_byte() {
    for (json, toml) in [
        ("", ""),
        ("{}", "key = 'SECRET'"),
        ("// kept\n", "# kept\n"),
        (r#"{"env":{"KEY":"SECRET"},"hooks":{},"mcpServers":{}}"#, "mcp_servers = { other = { key = 'SECRET' } }\n"),
        ("\u{feff}{\r\n\t// kept\r\n\t\"key\": \"SECRET\"\r\n}\r\n", "\u{feff}# kept\r\nkey = 'SECRET'\r\n"),
        (
            "{\n  \"permissions\": {\"allow\": [\"SECRET\",],}, /* kept */\n}",
            "mcp_servers.other.key = 'SECRET' # kept\n",
        ),
        (r#"{"statusLine": {"type": "command", "command": "a SECRET"}}"#, "[mcp_servers.a]\n\n[b]\nc = 1\n# kept"),
    ] {
        let machine = with_clients();
        let original = |file| if file == CODEX { toml } else { json };
        FILES.iter().for_each(|file| drop(machine.write(file, original(*file))));
        let before = all_files(&machine);

        assert!(!machine.run(SETUP).contains("SECRET"));
        for file in FILES {
            let (old, new) = (original(file), text(&machine, file));
            assert!(new.contains("usage-governor"));
            assert!(["kept", "SECRET", "\u{feff}", "\r\n"].iter().all(|part| old.contains(part) == new.contains(part)));
            assert!(!old.contains('\r') || !new.replace("\r\n", "").contains('\n'), "{new:?}");
            assert_eq!(text(&machine, &format!("{file}.before-usage-governor")), old);
        }
        let after = all_files(&machine);
        assert!(machine.run(SETUP).contains("nothing to change"), "{after:?}");
        assert_eq!(all_files(&machine), after);

        assert!(!machine.run(REMOVE).contains("SECRET"));
        assert_eq!(all_files(&machine), before);
        assert_eq!(fs::read_dir(machine.path(".codex")).unwrap().count(), 2);
    }
}

#[test]
fn removal_deletes_the_files_that_setup_created_even_after_an_update() {
    let machine = with_clients();
    machine.run(&["setup", "--yes", "--home", "elsewhere"]);
    machine.run(SETUP);
    machine.run(REMOVE);
    assert_eq!(all_files(&machine), [const { None }; 5]);
}

#[test]
fn removal_keeps_later_edits() {
    let machine = with_clients();
    machine.run(SETUP);
    machine.write(CLAUDE, text(&machine, CLAUDE).replacen('{', "{\n  // mine\n  \"model\": \"opus\",", 1));
    machine.write(CODEX, format!("model = 'a'\n\n# mine\n{}[tui]\n", text(&machine, CODEX)));
    machine.run(REMOVE);
    assert_eq!(text(&machine, CLAUDE), "{\n  // mine\n  \"model\": \"opus\"\n}\n");
    assert_eq!(text(&machine, CODEX), "model = 'a'\n\n# mine\n[tui]\n");
}

#[test]
fn a_file_that_cannot_be_understood_is_left_alone() {
    let cases: [(&str, &[u8], &str); 7] = [
        (CLAUDE, br#"{"key": "SECRET" "b": 1}"#, "not valid JSON"),
        (CLAUDE, b"[]", "one JSON object"),
        (CLAUDE, br#"{"hooks": []}"#, "`hooks` must be an object"),
        (CLAUDE, br#"{"hooks": {}, "hooks": {}}"#, "stands twice"),
        (CLAUDE, b"\xff\xfe{\0}\0", "not UTF-8"),
        (CODEX, b"\nkey = 'SECRET", "on line 2"),
        (CODEX, b"mcp_servers = 1", "must be a table"),
    ];
    for (file, bytes, cause) in cases {
        let machine = with_clients();
        let path = machine.write(file, bytes);
        let message = machine.refusal(SETUP);
        assert!(message.contains("left alone") && message.contains(cause) && !message.contains("SECRET"), "{message}");
        assert_eq!(fs::read(path).unwrap(), bytes);
        assert!(machine.path(GEMINI).exists());
    }
}

#[test]
fn a_file_that_changed_after_it_was_shown_is_not_written() {
    let machine = with_clients();
    let setting = machine.setting(&TestClock::at(now()));
    let program = Program::running(&setting.home, &setting.environment).unwrap();
    let plan = installed(&setting.environment)[0].files[0].plan_adding(&program).unwrap();
    machine.write(CLAUDE, "{}");
    assert!(plan.apply().unwrap_err().to_string().contains("changed after it was shown"));
    assert_eq!(text(&machine, CLAUDE), "{}");
}

#[cfg(unix)]
#[test]
fn a_link_is_written_through_and_permissions_stay() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let machine = with_clients();
    let target = machine.write("dotfiles/claude.json", "{}");
    fs::set_permissions(&target, PermissionsExt::from_mode(0o640)).unwrap();
    symlink(&target, machine.path(CLAUDE)).unwrap();
    for (command, is_in) in [(SETUP, true), (REMOVE, false)] {
        machine.run(command);
        assert!(machine.path(CLAUDE).is_symlink());
        assert_eq!(text(&machine, "dotfiles/claude.json").contains("hook claude"), is_in);
        assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }
}

#[test]
fn removal_takes_codexs_trust_in_our_hooks_and_no_other() {
    let machine = with_clients();
    let hooks = machine.write(CODEX_HOOKS, r#"{"hooks": {"PreToolUse": [{"hooks": [{"command": "theirs"}]}]}}"#);
    let trust = |group| format!("\n[hooks.state.'{}:pre_tool_use:{group}:0']\ntrusted_hash = 'a'\n", hooks.display());
    machine.write(CODEX, trust(0));
    machine.run(SETUP);
    machine.append(CODEX, trust(1));
    machine.run(REMOVE);
    assert_eq!(text(&machine, CODEX), trust(0));
}
