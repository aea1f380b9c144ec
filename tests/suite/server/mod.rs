//! The MCP server, as its clients see it.

pub mod http;
mod lifecycle;
mod protocol;
mod resources;
mod tools;

use serde_json::json;
use usage_governor::model::Span;

use crate::support::logs::{CLAUDE_LOG, claude_reply, lines};
use crate::support::{Client, Machine, Revision, eventually, now};

/// A machine with $10 to spend on Claude in five hours.
fn budgeted() -> Machine {
    let machine = Machine::new();
    machine
        .configure(json!({"budgets": {"maxTokensPerSession": null}, "vendors": {"anthropic": {"budgetWeighted": 10}}}));
    spend(&machine, "first", 100);
    machine
}

/// Logs a reply that is too old to feed a forecast.
fn spend(machine: &Machine, id: &str, cents: u64) {
    machine.append(CLAUDE_LOG, lines([&claude_reply(id, now() - Span::hours(2), cents)]));
}

/// A server whose first import has ended.
fn ready(machine: &Machine, revision: Revision) -> Client {
    let mut client = machine.serve(revision);
    eventually("the import ended", || {
        client.call("get_budget_status", json!({}))["incomplete"].is_null().then_some(())
    });
    client
}

fn subscribe(client: &mut Client, revision: Revision, uri: &str) {
    if revision == Revision::NEWEST {
        client.begin("subscriptions/listen", json!({"notifications": {"resourceSubscriptions": [uri]}}));
        client.receive(|message| message["method"] == "notifications/subscriptions/acknowledged");
    } else {
        assert!(client.request("resources/subscribe", json!({"uri": uri}))["result"].is_object());
    }
}
