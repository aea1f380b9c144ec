//! A marker in all that is private must come out nowhere.

use std::net::TcpListener;

use usage_governor::governor::{Governor, Setting, Timing};

use super::*;
use crate::server::http::Http;
use crate::support::{Client, TestClock};

const MARKER: &str = "Zq7-private-marker";

fn plant(machine: &Machine, database: u16) {
    machine.configure(json!({
        "vendors": {"anthropic": {"budgetWeighted": 0.001}},
        "storyPattern": "[A-Z]+-[0-9]+",
        "resetFeed": {"oauthProbe": true, "statusFeeds": []},
        "audit": {"db": {"connectionString": format!("postgres://team:{MARKER}@127.0.0.1:{database}/db")}},
    }));
    let login = json!({"claudeAiOauth": {"accessToken": MARKER, "refreshToken": MARKER}});
    machine.write(".claude/.credentials.json", login.to_string());
    let (words, at) = (format!("For PROJ-1: {MARKER}"), now());
    let user = |content: Value| json!({"type": "user", "cwd": "/project", "message": {"content": content}});
    let mut reply = claude_reply("m", at, 5);
    reply["message"]["content"] = json!([{"type": "tool_use", "input": {"command": words}}]);
    let mut broken = claude_reply("n", at, 1);
    broken["message"]["usage"]["output_tokens"] = json!(words);
    let result = user(json!([{"type": "tool_result", "content": words}]));
    machine.write(CLAUDE_LOG, lines([&user(json!(words)), &reply, &result, &broken]) + &words + "\n");
    let typed = codex_line(at, "event_msg", json!({"type": "user_message", "message": words}));
    let error =
        json!({"type": "task_complete", "error": {"message": words, "codex_error_info": "usage_limit_exceeded"}});
    machine.write(CODEX_LOG, lines([&codex_header("t1", at), &typed, &codex_line(at, "event_msg", error)]));
    let chat = json!({"id": "g", "timestamp": at, "type": "user", "content": words, "tokens": {"output": 1}});
    machine.write(".gemini/tmp/project/chats/session-1.jsonl", lines([&chat]));
}

/// A vendor and a database that say back whatever they are sent.
fn echo() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut request = [0; 4096];
            let length = std::io::Read::read(&mut stream, &mut request).unwrap_or(0);
            let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\n");
            stream.write_all(&[head.as_bytes(), &request[..length]].concat()).ok();
        }
    });
    port
}

#[test]
fn the_marker_appears_in_nothing_that_is_stored_logged_or_answered() {
    let (mut machine, port, mut shown) = (Machine::new(), echo(), String::new());
    machine.set("USAGE_GOVERNOR_LOG", "trace");
    plant(&machine, port);
    for event in ["SessionStart", "UserPromptSubmit", "PreToolUse", "BeforeAgent", "AfterTool", "Stop", MARKER] {
        let payload = json!({
            "hook_event_name": event, "session_id": "s1", "transcript_path": machine.path(CLAUDE_LOG), "prompt": MARKER,
            "tool_input": MARKER, "tool_response": MARKER, "last_assistant_message": MARKER, "session_name": MARKER,
        });
        for args in [&["hook", "claude"][..], &["hook", "codex"], &["hook", "gemini"], &["statusline"]] {
            shown += &said(&with_input(machine.command(args), payload.to_string()));
        }
    }
    shown += &said(&with_input(machine.command(&["hook", "claude"]), json!({"source": [MARKER]}).to_string()));

    let oauth_url = format!("http://127.0.0.1:{port}/usage");
    let governor =
        Governor::open(Setting { offline: false, oauth_url, ..machine.setting(&TestClock::at(now())) }).unwrap();
    shown += &json!(governor.scan(&|_, _| {}).and_then(|_| governor.probe(Timing::Now)).unwrap()).to_string();
    assert!(shown.contains("bad-reply"), "the token was not sent: {shown}");

    let mut serve = machine.command(&["serve"]);
    serve.stderr(std::fs::File::create(machine.path(".usage-governor/stderr")).unwrap());
    let mut client = Client::spawn(serve).greet(Revision::OLD, "test", json!({}));
    for tool in ["check_admission", "get_budget_status", "get_usage_report", "list_reset_candidates"] {
        shown += &client.call(tool, json!({})).to_string();
    }
    for name in ["status", "reset-candidates", "audit", "config", "stories/PROJ-1"] {
        shown += &client.read(&format!("governor://{name}")).to_string();
    }
    shown += &Http::start(&machine).metrics();
    let reports =
        ["report --by story --csv", "report --by session", "report --team", "report --html ../.usage-governor/page"];
    for line in reports.into_iter().chain(["status", "scan", "log --all", "doctor", "check", "setup --dry-run"]) {
        shown += &said(&machine.command(&line.split(' ').collect::<Vec<_>>()).output().unwrap());
    }
    assert!(
        shown.contains("PROJ-1") && shown.contains("database failed"),
        "the prompt or the database was not reached"
    );
    for file in
        machine.path(".usage-governor").read_dir().unwrap().flatten().filter(|it| it.file_name() != "config.json")
    {
        shown += &String::from_utf8_lossy(&std::fs::read(file.path()).unwrap());
    }
    assert_eq!(shown.lines().find(|line| line.contains(MARKER)), None);
}
