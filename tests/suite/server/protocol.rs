use std::io::Write;

use rmcp::model::ProtocolVersion;
use serde_json::{Value, json};

use super::{budgeted, ready};
use crate::support::{Client, Machine, Revision};

#[test]
fn every_revision_lists_and_calls_the_tools() {
    let machine = budgeted();
    for version in ProtocolVersion::KNOWN_VERSIONS {
        let mut client = ready(&machine, Revision(version.as_str()));
        let listed = client.request("tools/list", json!({}));
        let tools = listed["result"]["tools"].as_array().unwrap();
        for (name, field, expected) in [
            ("get_budget_status", "/tier", json!("GREEN")),
            ("check_admission", "/decision", json!("allow")),
            ("get_usage_report", "/total/requests", json!(1)),
        ] {
            assert!(tools.iter().any(|tool| tool["name"] == name), "{version} lacks {name}");
            let result = &client.request("tools/call", json!({"name": name}))["result"];
            let text: Value = serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
            assert_eq!(text.pointer(field), Some(&expected), "{version} {name}");
            assert_eq!(text, result["structuredContent"], "{version} {name}");
        }
    }
}

#[test]
fn discovery_may_come_first_and_leaves_every_revision_open() {
    let machine = budgeted();
    for revision in [Revision::OLD, Revision::NEWEST] {
        let mut client = machine.serve(Revision::NEWEST);
        let found = &client.request("server/discover", json!({}))["result"];
        assert_eq!(found["supportedVersions"], json!(ProtocolVersion::KNOWN_VERSIONS));
        assert!(found["instructions"].as_str().unwrap().contains("check_admission"));
        client.meta = json!({});
        assert_eq!(client.greet(revision, "test", json!({})).call("get_budget_status", json!({}))["tier"], "GREEN");
    }
}

fn assert_bad_lines_are_answered(client: &mut Client) {
    let deep = "[".repeat(1000);
    let cases: [(&[u8], i32, &str); 7] = [
        (b"hello", -32700, "not JSON: expected value"),
        (br#"{"jsonrpc": "2.0", "id": 1"#, -32700, "not JSON: EOF"),
        (b"{} {}", -32700, "not JSON: trailing characters"),
        (deep.as_bytes(), -32700, "not JSON: recursion limit"),
        (b"{\"method\": \"\xff\"}", -32700, "not UTF-8"),
        (b"[]", -32600, "Invalid request"),
        (br#"{"jsonrpc": "2.0"}"#, -32600, "Invalid request"),
    ];
    for (line, code, cause) in cases {
        client.server.stdin.as_mut().unwrap().write_all(&[line, b"\n"].concat()).unwrap();
        let reply = client.receive(|_| true);
        assert_eq!(reply["error"]["code"], code, "{reply}");
        assert!(reply["error"]["message"].as_str().unwrap().contains(cause), "{reply}");
        assert!(code != -32700 || reply.get("id") == Some(&Value::Null), "{reply}");
    }
}

#[test]
fn bad_lines_are_answered_before_and_after_the_handshake() {
    let machine = budgeted();
    for revision in [Revision::OLD, Revision::NEWEST] {
        let mut client = Client::spawn(machine.command(&["serve"]));
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client.send(json!({"jsonrpc": "2.0", "id": 7, "result": {}}));
        assert_bad_lines_are_answered(&mut client);
        let mut client = client.greet(revision, "test", json!({}));
        assert_eq!(client.call("get_budget_status", json!({}))["tier"], "GREEN");
        assert_bad_lines_are_answered(&mut client);
        assert_eq!(client.request("no/such", json!({}))["error"]["code"], -32601);
        assert_eq!(client.call("get_budget_status", json!({}))["tier"], "GREEN");
    }
}

#[test]
fn blank_lines_a_bom_and_crlf_are_no_errors() {
    let machine = Machine::new();
    let mut client = machine.serve(Revision::OLD);
    client.send(format!("\n \r\n\u{feff}{}\r", json!({"jsonrpc": "2.0", "id": "a", "method": "ping"})));
    assert_eq!(client.receive(|_| true), json!({"jsonrpc": "2.0", "id": "a", "result": {}}));
}

#[test]
fn an_oversized_request_is_refused_once_by_its_id() {
    let machine = Machine::new();
    let mut client = machine.serve(Revision::OLD);
    client.send(format!(r#"{{"jsonrpc":"2.0","id":"big","method":"ping","params":"{}"}}"#, "x".repeat(1 << 20)));
    let refusal = client.receive(|_| true);
    assert_eq!((&refusal["id"], &refusal["error"]["code"]), (&json!("big"), &json!(-32600)));
    let id = client.begin("ping", json!({}));
    assert_eq!(client.receive(|_| true)["id"], id);
}
