//! What people see.

mod alerts;
mod demo;
mod report;
mod status;

use serde_json::json;
use usage_governor::model::Span;

use crate::support::logs::*;
use crate::support::{Machine, now};

/// A formula, markup, quotes and terminal escapes in one name.
const HOSTILE: &str = "=1+1;@A1,\"<script>alert(1)</script>\u{1b}[31m\u{9b}2J\n\u{202e}\\";

/// Someone who has spent $6 of a $10 budget on one story, $1 of it just now.
fn spender() -> Machine {
    let machine = Machine::new();
    machine.configure(json!({"vendors": {"anthropic": {"budgetWeighted": 10}}}));
    for (minutes, cents) in [(120, 500), (1, 100)] {
        let mut reply = claude_reply(&minutes.to_string(), now() - Span::minutes(minutes), cents);
        reply["gitBranch"] = json!("PROJ-7-login");
        machine.append(CLAUDE_LOG, lines([&reply]));
    }
    machine
}

/// Every name that can come from outside is hostile, and the story is blocked.
pub fn hostile() -> Machine {
    let machine = Machine::new();
    machine.configure(json!({"userStoryId": HOSTILE, "vendors": {"anthropic": {"budgetWeighted": 1000}}}));
    let mut reply = claude_reply("a", now(), 600);
    for field in ["sessionId", "cwd", "gitBranch"] {
        reply[field] = json!(HOSTILE);
    }
    reply["message"]["model"] = json!(HOSTILE);
    machine.write(CLAUDE_LOG, lines([&reply]));
    machine.refusal(&["check", "--session", HOSTILE, "--family", HOSTILE]);
    machine
}

fn assert_no_escapes(text: &str) {
    assert!(!text.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{text:?}");
}
