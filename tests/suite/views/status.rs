use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::*;

#[test]
fn the_status_shows_use_holds_forecast_what_awaits_and_who_burns() {
    let machine = spender();
    machine.run(&["check", "--session", "other", "--estimated-cost", "1"]);
    let shown = machine.run(&["status"]);
    let bar = ["█".repeat(24), "▒".repeat(4), "░".repeat(8), "·".repeat(4)].concat();
    let story = "Story PROJ-7 has cost $6.00 of $5.00";
    for part in [&bar, "60%", "10% held", "$6.00 of $10.00", story, "raise-ceiling PROJ-7 6", "$1.00  project, PROJ-7"]
    {
        assert!(shown.contains(part), "no {part:?} in\n{shown}");
    }
}

#[test]
fn the_reset_time_is_local() {
    let mut machine = spender();
    machine.set("TZ", "IST-5:30");
    let resets_at: usage_governor::model::Time =
        machine.json(&["status"])["windows"][0]["resetsAt"].as_str().unwrap().parse().unwrap();
    let local = (resets_at + Span::minutes(330)).utc().format("%H:%M (in").to_string();
    assert!(cfg!(windows) || machine.run(&["status"]).contains(&local));
}

#[test]
fn a_narrow_terminal_has_no_line_too_long_but_commands() {
    let mut machine = spender();
    for columns in [20, 33, 45, 46, 47, 60] {
        machine.set("COLUMNS", columns);
        let shown = machine.run(&["status"]);
        let mut lines = shown.lines().filter(|line| !line.contains("usage-governor"));
        assert!(shown.contains("60%") && lines.all(|line| line.chars().count() <= columns), "{columns}\n{shown}");
    }
}

#[cfg(unix)]
#[test]
fn colour_is_for_terminals_that_want_it() {
    let mut machine = spender();
    machine.set("TERM", "xterm");
    assert_no_escapes(&machine.run(&["status"]));
    assert!(machine.screen(&["status"]).contains("\u{1b}[32mGREEN"));
    machine.set("NO_COLOR", 1);
    assert_no_escapes(&machine.screen(&["status"]));
}

#[test]
fn a_watch_shows_new_spending() {
    let machine = spender();
    let mut watch = machine.command(&["status", "--watch"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut shown = BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap);
    let before = shown.next().unwrap();
    machine.append(CLAUDE_LOG, lines([&claude_reply("more", now(), 400)]));
    let after = shown.take(60).find(|line| line.contains("100%"));
    watch.kill().and_then(|()| watch.wait()).unwrap();
    assert!(before.contains("GREEN") && after.unwrap().contains("RED"), "{before}");
}

#[test]
fn hostile_names_cannot_drive_the_terminal() {
    let machine = hostile();
    let mut commands = vec![vec!["status"], vec!["log"], vec!["scan"]];
    commands.extend(["model", "session", "story", "project"].map(|by| vec!["report", "--by", by]));
    for args in commands {
        let shown = machine.run(&args);
        assert_no_escapes(&shown);
        assert!(args == ["scan"] || shown.contains("<script>"), "{shown}");
    }
}

#[test]
fn each_shell_has_completions() {
    let machine = Machine::new();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        assert!(machine.run(&["completions", shell]).contains("raise-ceiling"), "{shell}");
    }
}
