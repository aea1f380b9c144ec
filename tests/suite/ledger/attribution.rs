use super::*;
use crate::support::logs::{CLAUDE_LOG, CODEX_LOG, codex_header};

const PATTERN: &str = r"story (\w+)";

fn prompt(text: &str, cwd: impl serde::Serialize) -> String {
    lines([&json!({"type": "user", "cwd": cwd, "message": {"role": "user", "content": text}})])
}

#[test]
fn spending_is_grouped_by_vendor_model_session_project_and_story() {
    let machine = machine_with(CLAUDE_LOG, reply("a", 100));
    let header = json!({"payload": {"cwd": "/shop", "git": {"branch": "fix/SHOP-7-cart"}}});
    machine.write(CODEX_LOG, lines([&with(codex_header("t1", NOON), header)]));
    machine.append(CODEX_LOG, codex_record("b", "gpt-5", json!({"output_tokens": 50_000})));
    for (group, claude, codex) in [
        ("vendor", "anthropic", "openai"),
        ("model", "claude-opus-4-8", "gpt-5"),
        ("session", "s1", "t1"),
        ("project", "/project", "/shop"),
        ("story", "(none)", "SHOP-7"),
    ] {
        assert_eq!(costs_by(&machine, group), json!({claude: 1.0, codex: 0.5}));
    }
}

#[test]
fn a_session_stays_in_its_project_when_it_changes_folder() {
    let log = reply("a", 100) + &reply_with("b", 50, json!({"cwd": "/project/src"}));
    assert_eq!(costs_by(&machine_with(CLAUDE_LOG, log), "project"), json!({"/project": 1.5}));
}

#[test]
fn a_story_comes_from_the_settings_then_the_branch_then_the_prompt() {
    let (none, pattern) = (json!({}), json!({"storyPattern": PATTERN}));
    let named = |story| json!({"userStoryId": story, "storyPattern": PATTERN});
    for (user, project, branch, story) in [
        (&named("USER-1"), &named("FILE-1"), "feature/PROJ-142-login", "USER-1"),
        (&none, &named("FILE-1"), "feature/PROJ-142-login", "FILE-1"),
        (&pattern, &none, "feature/PROJ-142-login", "PROJ-142"),
        (&pattern, &none, "main", "checkout"),
        (&none, &pattern, "main", "(none)"),
        (&none, &json!({"storyPattern": "task (\\d+)"}), "main", "17"),
        (&none, &none, "release-2", "(none)"),
    ] {
        let machine = machine_with("project/.guardrails-agent.json", project.to_string());
        machine.configure(user.clone());
        let cwd = machine.path("project/src");
        machine.write(CLAUDE_LOG, prompt("Work on story checkout, task 17", &cwd));
        machine.append(CLAUDE_LOG, reply_with("a", 100, json!({"cwd": cwd, "gitBranch": branch})));
        assert_eq!(costs_by(&machine, "story"), json!({story: 1.0}), "{user} {project} {branch}");
    }
}

#[test]
fn a_prompted_story_lasts_across_scans_until_another_is_named() {
    let machine = Machine::new();
    machine.configure(json!({"storyPattern": PATTERN}));
    for text in ["Start story cart", "Go on", "Now story search"] {
        machine.append(CLAUDE_LOG, prompt(text, "/project") + &reply(text, 100));
        machine.run(&["scan"]);
    }
    assert_eq!(costs_by(&machine, "story"), json!({"cart": 2.0, "search": 1.0}));
}

#[test]
fn the_pattern_is_tried_on_codex_and_gemini_prompts_too() {
    let typed = codex_line(NOON, "event_msg", json!({"type": "user_message", "message": "Start story cart"}));
    let machine = machine_with(CODEX_LOG, lines(&[codex_header("t1", NOON), typed]));
    machine.append(CODEX_LOG, codex_record("a", "gpt-5", json!({"output_tokens": 1000})));
    let typed = json!({"id": "b", "type": "user", "content": [{"text": "Start story search"}]});
    machine.write(GEMINI_LOG, lines(&[typed, gemini_reply("c", json!({"output": 2000}))]));
    machine.configure(json!({"storyPattern": PATTERN}));
    assert_eq!(costs_by(&machine, "story"), json!({"cart": 0.01, "search": 0.02}));
}
