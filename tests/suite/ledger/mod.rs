//! From the clients' logs to the figures of a report.

mod attribution;
mod claude;
mod codex;
mod damage;
mod files;
mod gemini;
mod pieces;
mod prices;
mod stencils;
mod time;

use serde_json::{Value, json};
use usage_governor::model::{Span, Time};

use crate::support::logs::{claude_reply, codex_line, lines};
use crate::support::{Machine, fixture};

const GEMINI_LOG: &str = ".gemini/tmp/project/chats/session-1.jsonl";
/// Noon UTC on 2027-01-04.
const NOON: Time = Time(1_799_064_000_000);

fn minute(count: i64) -> Time {
    NOON + Span::minutes(count)
}

fn machine_with(log: &str, contents: impl AsRef<[u8]>) -> Machine {
    let machine = Machine::new();
    machine.write(log, contents);
    machine
}

/// `record` with the fields of `changes`, at any depth.
fn with(mut record: Value, changes: Value) -> Value {
    let Value::Object(fields) = changes else { return changes };
    for (name, change) in fields {
        record[&name] = with(record[&name].take(), change);
    }
    record
}

/// A Claude reply at noon, as a line.
fn reply(id: &str, cents: u64) -> String {
    reply_with(id, cents, json!({}))
}

fn reply_with(id: &str, cents: u64, changes: Value) -> String {
    lines([&with(claude_reply(id, NOON, cents), changes)])
}

fn codex_record(id: &str, model: &str, usage: Value) -> String {
    lines([&codex_line(NOON, "token_usage_record", json!({"response_id": id, "model": model, "usage": usage}))])
}

/// The old shape: the output of one response, and of the thread so far.
fn codex_count(at: Time, last: u64, total: u64) -> Value {
    let info = json!({"last_token_usage": {"output_tokens": last}, "total_token_usage": {"output_tokens": total}});
    codex_line(at, "event_msg", json!({"type": "token_count", "info": info}))
}

fn gemini_reply(id: &str, tokens: Value) -> Value {
    json!({"id": id, "timestamp": NOON, "type": "gemini", "model": "gemini-2.5-pro", "tokens": tokens})
}

fn total(machine: &Machine) -> Value {
    machine.json(&["report"])["total"].take()
}

fn cost(machine: &Machine) -> f64 {
    total(machine)["costUsd"].as_f64().unwrap()
}

/// Requests, then input, cache read, cache write and output tokens.
fn counts(machine: &Machine) -> [u64; 5] {
    let total = total(machine);
    ["requests", "inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens"]
        .map(|field| total[field].as_u64().unwrap())
}

/// The cost of each row, by its key.
fn costs_by(machine: &Machine, group: &str) -> Value {
    let report = machine.json(&["report", "--by", group]);
    let rows = report["rows"].as_array().unwrap();
    rows.iter().map(|row| (row["key"].as_str().unwrap(), row["costUsd"].clone())).collect()
}
