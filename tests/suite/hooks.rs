//! The hooks, called as each client calls them.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};
use usage_governor::model::{Check, Finding, Severity, Span, Time};
use usage_governor::policy::{Enforcement, Moment, Ruling, ToolKind};

use crate::support::logs::*;
use crate::support::{Machine, Revision, now};

const CLIENTS: [&str; 3] = ["claude", "codex", "gemini"];
const CEILING: u64 = 100_000;
const ALLOWANCE: usize = 3;

/// One session of one client.
struct Agent {
    machine: Machine,
    client: &'static str,
    session: &'static str,
}

/// The answer, or null. A hook never fails, since the clients take that as a block.
fn run_hook(machine: &Machine, args: &[&str], input: &[u8]) -> Value {
    let mut hook = machine.command(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    // With bad arguments it exits without reading.
    hook.stdin.take().unwrap().write_all(input).ok();
    let output = hook.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(0), "{args:?}");
    if output.stdout.is_empty() { Value::Null } else { serde_json::from_slice(&output.stdout).unwrap() }
}

fn says(answer: &Value, text: &str) -> bool {
    answer.to_string().contains(text)
}

fn refuses(answer: &Value) -> bool {
    answer["continue"] == false || says(answer, r#":"deny""#) || answer["decision"] == "block"
}

impl Agent {
    fn new(client: &'static str) -> Agent {
        let machine = Machine::new();
        machine.write("project/.guardrails-agent.json", "{}");
        // With no gauge there would be a warning about that too.
        let ample = json!({"budgetWeighted": 10_000});
        machine.configure(json!({"vendors": {"anthropic": ample, "openai": ample}}));
        machine.run(&["scan"]);
        Agent { machine, client, session: "s1" }
    }

    fn at_work(client: &'static str) -> Agent {
        let agent = Agent::new(client);
        agent.open("startup");
        assert!(!refuses(&agent.prompt("Fix it")));
        agent
    }

    fn log(&self) -> String {
        match self.client {
            "claude" => format!(".claude/projects/-project/{}.jsonl", self.session),
            "codex" => format!(".codex/sessions/2027/01/04/rollout-{}.jsonl", self.session),
            _ => format!(".gemini/tmp/project/chats/session-{}.jsonl", self.session),
        }
    }

    /// Logs a reply that leaves the context at `tokens`.
    fn reach(&self, tokens: u64) {
        let (id, at) = (format!("{}-{tokens}", self.session), now());
        let (header, reply) = match self.client {
            "claude" => {
                let mut reply = claude_reply(&id, at, 0);
                (reply["sessionId"], reply["message"]["usage"]["input_tokens"]) = (self.session.into(), tokens.into());
                (json!({"type": "summary"}), reply)
            }
            "codex" => {
                let usage = json!({"input_tokens": tokens, "output_tokens": 0});
                let record = json!({"response_id": id, "model": "gpt-5", "usage": usage});
                (codex_header(self.session, at), codex_line(at, "token_usage_record", record))
            }
            _ => (
                json!({"sessionId": self.session, "projectHash": "p", "startTime": at, "kind": "main"}),
                json!({"type": "gemini", "id": id, "timestamp": at, "model": "gemini-2.5-pro", "tokens": {"input": tokens}}),
            ),
        };
        let is_new = !self.machine.path(&self.log()).exists();
        self.machine.append(&self.log(), lines(is_new.then_some(&header).into_iter().chain([&reply])));
    }

    fn send(&self, event: &str, mut payload: Value) -> Value {
        payload["hook_event_name"] = event.into();
        payload["session_id"] = self.session.into();
        payload["cwd"] = json!(self.machine.path("project"));
        payload["transcript_path"] = json!(self.machine.path(&self.log()));
        run_hook(&self.machine, &["hook", self.client], payload.to_string().as_bytes())
    }

    fn name(&self, usual: &'static str, in_gemini: &'static str) -> &'static str {
        if self.client == "gemini" { in_gemini } else { usual }
    }

    fn open(&self, source: &str) -> Value {
        self.send("SessionStart", json!({"source": source}))
    }

    fn end(&self) {
        assert_eq!(self.send("SessionEnd", json!({})), Value::Null);
    }

    fn prompt(&self, text: &str) -> Value {
        self.send(self.name("UserPromptSubmit", "BeforeAgent"), json!({"prompt": text}))
    }

    /// The answer before the tool or, where there is none, the one after it.
    fn tool(&self, name: &str) -> Value {
        let call = json!({"tool_name": name, "tool_use_id": "call-1"});
        match self.send(self.name("PreToolUse", "BeforeTool"), call.clone()) {
            Value::Null if self.client == "gemini" => self.send("AfterTool", call),
            answer => answer,
        }
    }

    fn governors_tool(&self) -> Value {
        self.tool(match self.client {
            "claude" => "mcp__usage-governor__get_budget_status",
            "codex" => "mcp__usage_governor__get_budget_status",
            _ => "mcp_usage-governor_get_budget_status",
        })
    }

    fn mirror(&self, name: &str) -> Value {
        let text = std::fs::read(self.machine.path(&format!("project/.guardrails-{name}.json")));
        text.map_or(Value::Null, |text| serde_json::from_slice(&text).unwrap())
    }

    fn openings(&self) -> usize {
        self.mirror("rate")["invocations"].as_array().map_or(0, Vec::len)
    }
}

#[test]
fn each_client_gets_the_answers_that_it_obeys() {
    for client in CLIENTS {
        let agent = Agent::at_work(client);
        agent.reach(80_000);
        let warning = agent.tool("Bash");
        agent.reach(CEILING);
        let calls: Vec<_> = (0..ALLOWANCE + 2).map(|_| agent.tool("Bash")).collect();
        let answers = json!({
            "1 warning": warning,
            "2 notice, allowance and stop": calls,
            "3 next prompt": agent.prompt("Go on"),
            "4 prompt to the governor": agent.prompt("governor, why?"),
            "5 other tool in that turn": agent.tool("Bash"),
        });
        insta::assert_json_snapshot!(client, answers);
    }
}

#[test]
fn a_threshold_is_told_once() {
    for client in CLIENTS {
        let agent = Agent::at_work(client);
        for (tokens, is_told) in [(79_999, false), (80_000, true), (80_001, false), (99_999, false), (CEILING, true)] {
            agent.reach(tokens);
            assert_eq!(!agent.tool("Bash").is_null(), is_told, "{client} at {tokens}");
        }
    }
}

#[test]
fn the_allowance_ends_after_its_calls_and_the_stop_is_journalled_once() {
    for client in CLIENTS {
        let agent = Agent::at_work(client);
        agent.reach(CEILING);
        assert!(says(&agent.tool("Bash"), "save your work"));
        for call in 1..=ALLOWANCE + 2 {
            assert_eq!(agent.governors_tool(), Value::Null, "{client}: it passes, and spends nothing");
            assert_eq!(refuses(&agent.tool("Bash")), call > ALLOWANCE, "{client}, call {call}");
        }
        assert_eq!(agent.machine.run(&["log", "--json"]).matches(r#""stopped""#).count(), 1, "{client}");
    }
}

const TOOL: Moment = Moment::BeforeTool { tool: ToolKind::Other, can_tell: true };

fn block() -> [Finding; 1] {
    [Finding::new(Check::Tokens, Severity::P1, "Full.")]
}

#[test]
fn the_allowance_ends_after_five_minutes() {
    for (late, is_stopped) in [(-1, false), (0, false), (1, true)] {
        let mut enforcement = Enforcement::default();
        enforcement.rule(TOOL, &block(), Time(0));
        let ruling = enforcement.rule(TOOL, &block(), Time(late) + Span::minutes(5));
        assert_eq!(matches!(ruling, Ruling::Stop(_)), is_stopped, "{late} ms late");
    }
}

#[test]
fn a_turn_that_ignores_its_stop_waits_ever_longer_until_a_person_speaks() {
    let mut enforcement = Enforcement::default();
    let mut rule = |moment| enforcement.rule(moment, &block(), Time(0));
    for _ in 0..ALLOWANCE + 2 {
        assert_eq!(rule(Moment::BeforeRequest), Ruling::Pass);
        rule(TOOL);
    }
    for seconds in [0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 540, 540] {
        assert_eq!(rule(Moment::BeforeRequest), Ruling::Pause(Span(seconds * 1000)));
        rule(TOOL);
    }
    rule(Moment::Prompt { to_governor: true });
    assert_eq!(rule(Moment::BeforeRequest), Ruling::Pass);
}

#[test]
fn no_subagent_starts_during_the_allowance() {
    for (client, tool) in CLIENTS.into_iter().zip(["Agent", "spawn_agent", "invoke_agent"]) {
        let agent = Agent::at_work(client);
        assert!(!refuses(&agent.tool(tool)), "{client}");
        agent.reach(CEILING);
        assert!(refuses(&agent.tool(tool)) && refuses(&agent.tool(tool)), "{client}");
        assert!(!refuses(&agent.tool("Bash")), "{client}");
    }
}

#[test]
fn a_blocked_person_reaches_the_governor_and_nothing_else() {
    let after_note = "<hook_context>A note</hook_context>\n\ngovernor, why?";
    for (client, prompt) in CLIENTS.into_iter().zip(["/mcp__usage-governor__review-resets", " Governor?", after_note]) {
        let agent = Agent::at_work(client);
        agent.reach(CEILING);
        assert!(refuses(&agent.prompt("Ask the governor")), "{client}");
        assert!(!refuses(&agent.prompt(prompt)), "{client}");
        assert_eq!(agent.governors_tool(), Value::Null, "{client}");
        assert_eq!(refuses(&agent.tool("ToolSearch")), client != "claude", "{client}");
        assert!(refuses(&agent.tool("Bash")) && refuses(&agent.prompt("Go on")), "{client}");
    }
}

#[test]
fn sessions_that_end_on_the_token_ceiling_trip_the_breaker_and_count_once_each() {
    let mut agent = Agent::new("claude");
    for (session, tokens, failures) in
        [("a", CEILING, 1), ("b", 10, 0), ("c", CEILING, 1), ("d", CEILING, 2), ("e", CEILING, 3)]
    {
        agent.session = session;
        agent.open("startup");
        agent.reach(tokens);
        agent.end();
        agent.open("resume");
        agent.end();
        assert_eq!(agent.mirror("cb-state")["consecutiveFailures"], failures, "{session}");
    }
    agent.session = "f";
    assert!(says(&agent.open("startup"), "breaker") && refuses(&agent.prompt("Fix it")));
}

#[test]
fn a_tool_call_joins_the_session_of_its_hook_whose_end_frees_the_hold() {
    for (client, name, meta) in [
        ("claude", "claude-code", json!({"claudecode/toolUseId": "call-1"})),
        ("codex", "codex-mcp-client", json!({"sessionId": "s1", "threadId": "child"})),
        #[cfg(target_os = "linux")] // Elsewhere the temporary folder may have two names.
        ("gemini", "gemini-cli-mcp-client", json!({})),
    ] {
        let agent = Agent::at_work(client);
        let serve = agent.machine.command(&["serve"]);
        let mut server = crate::support::Client::spawn(serve).greet(Revision::OLD, name, json!({}));
        server.meta = meta;
        agent.governors_tool();
        server.call("check_admission", json!({"userStoryId": "PROJ-1", "estimatedCostUsd": 2}));
        assert_eq!(agent.openings(), 1, "{client}");
        assert_eq!(server.read("governor://stories/PROJ-1")["heldUsd"].as_f64(), Some(2.0), "{client}");
        agent.end();
        assert_eq!(server.read("governor://stories/PROJ-1")["heldUsd"].as_f64(), Some(0.0), "{client}");
    }
}

#[test]
fn compaction_lifts_the_token_ceiling() {
    for (client, event, payload, lifts, openings) in [
        ("claude", "SessionStart", json!({"source": "compact"}), true, 2),
        ("codex", "PostCompact", json!({}), true, 1),
        ("codex", "PostCompact", json!({"agent_id": "child"}), false, 1),
        ("gemini", "PreCompress", json!({"trigger": "manual"}), true, 2),
        ("gemini", "PreCompress", json!({"trigger": "auto"}), false, 1),
    ] {
        let agent = Agent::at_work(client);
        agent.reach(CEILING);
        assert!(refuses(&agent.prompt("Go on")));
        agent.send(event, payload.clone());
        assert_eq!((!refuses(&agent.prompt("Go on")), agent.openings()), (lifts, openings), "{client} {payload}");
    }
}

#[test]
fn only_an_attended_session_spends_the_reserve() {
    for (attended, is_refused) in [("0", true), ("1", false)] {
        let mut agent = Agent::new("claude");
        agent.machine.set("CLAUDE_CODE_SESSION_ATTENDED", attended);
        let resets_at = (now() + Span::minutes(120)).0 / 1000;
        agent.reach(10);
        let line = json!({
            "session_id": "s1", "transcript_path": agent.machine.path(CLAUDE_LOG),
            "rate_limits": {"five_hour": {"used_percentage": 96, "resets_at": resets_at}},
        });
        let input = std::fs::File::open(agent.machine.write("line.json", line.to_string())).unwrap();
        let shown = String::from_utf8(agent.machine.command(&["statusline"]).stdin(input).output().unwrap().stdout);
        assert!(shown.as_ref().unwrap().contains("96%"), "{shown:?}");
        let answer = agent.prompt("Fix it");
        assert_eq!(refuses(&answer), is_refused, "attended {attended}: {answer}");
    }
}

#[test]
fn other_clients_that_run_claudes_hooks_are_not_charged() {
    let mut agent = Agent::new("claude");
    for marks in [
        json!({"hookEventName": "session_start"}),
        json!({"cursor_version": "3.0"}),
        json!({"hookEventName": "session_start", "cursor_version": "3.0"}),
    ] {
        assert_eq!(agent.send("SessionStart", marks), Value::Null);
    }
    let by_log = json!({"hook_event_name": "SessionStart", "session_id": "s2", "transcript_path": "/h/.grok/s.jsonl"});
    assert_eq!(run_hook(&agent.machine, &["hook", "claude"], by_log.to_string().as_bytes()), Value::Null);
    agent.machine.set("GROK_HOOK_EVENT", "session_start");
    assert_eq!((agent.open("startup"), agent.openings()), (Value::Null, 0));
}

#[test]
fn a_broken_governor_says_so_and_blocks_only_under_strict() {
    for (client, strict) in CLIENTS.into_iter().flat_map(|client| [(client, false), (client, true)]) {
        let agent = Agent::new(client);
        agent.machine.configure(json!({"strict": strict, "reservePct": "much"}));
        for answer in [agent.prompt("Fix it"), agent.tool("Bash")] {
            assert!(says(&answer, "reservePct"), "{client}: {answer}");
            assert_eq!(refuses(&answer), strict, "{client}: {answer}");
        }
        for answer in [agent.open("startup"), agent.prompt("governor, help"), agent.governors_tool()] {
            assert!(says(&answer["systemMessage"], "not guarding") && !refuses(&answer), "{client}: {answer}");
        }
    }
}

#[test]
fn bad_input_and_bad_arguments_are_told_and_block_nothing() {
    let machine = Machine::new();
    let inputs: [&[u8]; 5] = [b"", b"secret", b"\xff\xfe", br#"{"prompt": "secret"#, br#"{"cwd": ["secret"]}"#];
    let bad_input = CLIENTS.into_iter().flat_map(|client| inputs.map(|input| (vec!["hook", client], input)));
    let arguments = [vec!["hook"], vec!["hook", "grok"], vec!["hook", "vim"], vec!["--what", "hook", "claude"]];
    for (args, input) in bad_input.chain(arguments.map(|args| (args, b"{}".as_slice()))) {
        let answer = run_hook(&machine, &args, input);
        assert!(says(&answer["systemMessage"], "not guarding"), "{args:?}: {answer}");
        assert!(!refuses(&answer) && !says(&answer, "secret"), "{args:?}: {answer}");
    }
    assert_eq!(run_hook(&machine, &["hook", "claude"], br#"{"hook_event_name": "Novel"}"#), Value::Null);
}
