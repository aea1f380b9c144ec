use usage_governor::governor::{AdmissionRequest, Caller};
use usage_governor::model::Decision;

use super::*;
use crate::support::TestClock;
use crate::support::logs::CLAUDE_LOG;

#[test]
fn cost_equals_the_clients_own_figure() {
    for (name, figure) in [("claude/basic", 0.070642), ("claude/advisor", 0.19127)] {
        assert_eq!(cost(&machine_with(CLAUDE_LOG, fixture(name))), figure, "{name}");
    }
}

#[test]
fn a_streamed_reply_counts_once_at_its_final_size() {
    let row = |output| reply_with("a", 0, json!({"message": {"usage": {"input_tokens": 30, "output_tokens": output}}}));
    assert_eq!(counts(&machine_with(CLAUDE_LOG, [9, 9, 159].map(row).concat())), [1, 30, 0, 0, 159]);

    let machine = Machine::new();
    for output in [9, 9, 159] {
        machine.append(CLAUDE_LOG, row(output));
        assert_eq!(counts(&machine), [1, 30, 0, 0, output]);
    }
}

#[test]
fn rows_without_a_request_id_are_told_apart_by_message_id() {
    let rows = ["a", "b", "a", "b"].map(|id| reply(id, 1).replace(&format!(r#""requestId":"req_{id}","#), ""));
    assert!(!rows.concat().contains("requestId"));
    assert_eq!(counts(&machine_with(CLAUDE_LOG, rows.concat())), [2, 0, 0, 0, 800]);
}

#[test]
fn history_copied_into_another_session_counts_once() {
    let machine = machine_with(CLAUDE_LOG, reply("a", 100));
    let in_fork = |id, cents| reply_with(id, cents, json!({"sessionId": "s2"}));
    machine.write(".claude/projects/-project/s2.jsonl", in_fork("a", 100) + &in_fork("b", 50));
    assert_eq!(cost(&machine), 1.5);
}

#[test]
fn side_chains_count() {
    let log = reply("a", 100) + &reply_with("b", 50, json!({"isSidechain": true}));
    assert_eq!(cost(&machine_with(CLAUDE_LOG, log)), 1.5);
}

#[test]
fn subagents_at_any_depth_are_charged_to_their_parent() {
    let machine = machine_with(CLAUDE_LOG, reply("a", 100));
    for (id, file) in [("b", "agent-b"), ("c", "workflows/run-1/agent-c")] {
        let log = reply_with(id, 25, json!({"isSidechain": true, "agentId": id}));
        machine.write(&format!(".claude/projects/-project/s1/subagents/{file}.jsonl"), log);
    }
    assert_eq!(costs_by(&machine, "session"), json!({"s1": 1.5}));
}

#[test]
fn a_reply_whose_end_was_never_logged_counts_as_far_as_it_goes() {
    let message = json!({"stop_reason": null, "usage": {"input_tokens": 5000, "output_tokens": 1}});
    let row = reply_with("a", 0, json!({"isSidechain": true, "message": message}));
    let machine = machine_with(".claude/projects/-project/s1/subagents/agent-a.jsonl", row.repeat(2));
    assert_eq!(counts(&machine), [1, 5000, 0, 0, 1]);
}

#[test]
fn an_advisor_is_added_at_its_own_price_and_ordinary_iterations_are_not() {
    let iterations = json!([
        {"type": "message", "input_tokens": 0, "output_tokens": 40_000},
        {"type": "advisor_message", "model": "claude-haiku-4-5", "input_tokens": 159_419, "output_tokens": 7805},
    ]);
    let log = reply_with("a", 100, json!({"message": {"usage": {"iterations": iterations}}}));
    let expected = json!({"claude-opus-4-8": 1.0, "claude-haiku-4-5": 0.198444});
    assert_eq!(costs_by(&machine_with(CLAUDE_LOG, log), "model"), expected);
}

#[test]
fn a_refused_request_is_not_counted() {
    for name in ["claude/throttle", "claude/plan-limit"] {
        assert_eq!(counts(&machine_with(CLAUDE_LOG, fixture(name))), [0; 5], "{name}");
    }
}

#[test]
fn neither_a_passing_throttle_nor_talk_of_limits_blocks() {
    let words = r#"429 rate_limit_error: "usage" limit reached, resets at 9pm"#;
    let talk = json!({"type": "user", "timestamp": minute(361), "cwd": "/project", "message": {"content": words}});
    for log in [fixture("claude/throttle"), lines([&talk])] {
        let machine = machine_with(CLAUDE_LOG, log);
        machine.configure(json!({"vendors": {"anthropic": {"budgetWeighted": 10}}}));
        let governor = machine.governor(&TestClock::at(minute(362)));
        let scan = governor.scan(&|_, _| {}).unwrap();
        assert_eq!((scan.files_read, scan.new_requests, scan.skipped_lines), (1, 0, 0));
        let request: AdmissionRequest = serde_json::from_value(json!({"vendor": "anthropic"})).unwrap();
        assert_eq!(governor.check_admission(&Caller::default(), &request).unwrap().decision, Decision::Allow);
    }
}
