use serde_json::{Value, json};
use usage_governor::governor::{AdmissionRequest, Caller};
use usage_governor::model::{Span, Time};

use super::{budgeted, ready, spend};
use crate::support::logs::{CLAUDE_LOG, claude_reply, lines};
use crate::support::{Machine, Revision, TestClock};

fn tools() -> Vec<Value> {
    let listed = Machine::new().serve(Revision::NEWEST).request("tools/list", json!({}));
    listed["result"]["tools"].as_array().unwrap().clone()
}

#[test]
fn schemas() {
    for tool in tools() {
        insta::assert_json_snapshot!(tool["name"].as_str().unwrap(), tool);
    }
}

#[test]
fn what_an_agent_must_read_of_the_tools_is_under_7000_bytes() {
    let size = |tool: &Value| json!([tool["name"], tool["description"], tool["inputSchema"]]).to_string().len();
    let bytes: usize = tools().iter().map(size).sum();
    assert!(bytes < 7000, "{bytes} bytes");
}

#[test]
fn messages_of_each_tier() {
    let now: Time = "2027-01-04T12:00:00Z".parse().unwrap();
    let cases = [("green", Some(10), 100), ("yellow", Some(10), 800), ("red", Some(10), 1000), ("unknown", None, 100)];
    for (tier, budget, cents) in cases {
        let machine = Machine::new();
        machine.configure(json!({"vendors": {"anthropic": {"budgetWeighted": budget}}}));
        machine.write(CLAUDE_LOG, lines([&claude_reply("a", now - Span::hours(2), cents)]));
        let governor = machine.governor(&TestClock::at(now));
        governor.scan(&|_, _| {}).unwrap();
        let status = governor.status(&Caller::default(), None).unwrap();
        let admission = governor.check_admission(&Caller::default(), &AdmissionRequest::default()).unwrap();
        insta::assert_json_snapshot!(tier, (status, admission));
    }
}

#[test]
fn a_warning_and_a_block_are_normal_results_under_600_bytes() {
    let machine = budgeted();
    let mut client = ready(&machine, Revision::NEWEST);
    for (decision, cents) in [("allow", 100), ("warn", 600), ("block", 200)] {
        spend(&machine, decision, cents);
        // Naming the session reads its log now, with no wait for the background scan.
        let reply = client.request("tools/call", json!({"name": "check_admission", "arguments": {"sessionId": "s1"}}));
        let answer = &reply["result"]["structuredContent"];
        assert_eq!(answer["decision"], decision);
        assert_eq!(answer["retryAt"].is_string(), decision == "block");
        assert_ne!(reply["result"]["isError"], true);
        assert!(answer.to_string().len() < 600, "{answer}");
    }
}

#[test]
fn bad_arguments() {
    let machine = budgeted();
    let mut client = ready(&machine, Revision::OLD);
    let messages = [
        ("get_budget_status", json!({"vendor": "acme"})),
        ("get_budget_status", json!({"vendor": 7})),
        ("get_budget_status", json!({"vendr": "openai"})),
        ("check_admission", json!({"priority": "urgent"})),
        ("check_admission", json!({"sessionId": ["s1"]})),
        ("get_usage_report", json!({"by": "colour"})),
        ("get_usage_report", json!({"since": "last spring"})),
        ("get_usage_report", json!({"limit": -1})),
    ]
    .map(|(name, arguments)| {
        let result = &client.request("tools/call", json!({"name": name, "arguments": arguments}))["result"];
        assert_eq!(result["isError"], true, "{name} {arguments}");
        format!("{name} {arguments}\n  {}", result["content"][0]["text"].as_str().unwrap())
    });
    insta::assert_snapshot!(messages.join("\n"));
    assert_eq!(client.request("tools/call", json!({"name": "spend"}))["error"]["code"], -32602);
    assert_eq!(client.call("check_admission", json!({}))["decision"], "allow");
}

#[test]
fn aliases_nulls_and_empty_strings_are_understood() {
    let machine = budgeted();
    let mut client = ready(&machine, Revision::OLD);
    for (vendor, windows) in [(json!("Claude"), 1), (json!("CODEX"), 0), (json!(""), 1), (Value::Null, 1)] {
        let status = client.call("get_budget_status", json!({"vendor": vendor}));
        assert_eq!(status["windows"].as_array().unwrap().len(), windows, "{vendor}");
    }
}
