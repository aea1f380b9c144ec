//! Log lines in the shapes that the clients write. A test changes the fields that it is about.

use serde_json::{Value, json};
use usage_governor::model::Time;

pub const CLAUDE_LOG: &str = ".claude/projects/-project/s1.jsonl";
pub const CODEX_LOG: &str = ".codex/sessions/2027/01/04/rollout-t1.jsonl";

pub fn lines<'a>(records: impl IntoIterator<Item = &'a Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

/// A reply in session `s1` that costs `cents`, at 400 output tokens a cent.
pub fn claude_reply(id: &str, at: Time, cents: u64) -> Value {
    json!({
        "type": "assistant", "timestamp": at, "sessionId": "s1", "requestId": format!("req_{id}"),
        "cwd": "/project", "gitBranch": "main", "isSidechain": false,
        "message": {
            "id": id, "model": "claude-opus-4-8", "content": [], "stop_reason": "end_turn",
            "usage": {"input_tokens": 0, "output_tokens": cents * 400},
        },
    })
}

pub fn codex_line(at: Time, kind: &str, payload: Value) -> Value {
    json!({"timestamp": at, "type": kind, "payload": payload})
}

pub fn codex_header(thread: &str, at: Time) -> Value {
    codex_line(at, "session_meta", json!({"id": thread, "cwd": "/project", "creator_account_id": "account-1"}))
}

/// A window of `rate_limits`.
pub fn codex_window(minutes: u32, used: f64, resets_at: Time) -> Value {
    json!({"used_percent": used, "window_minutes": minutes, "resets_at": resets_at.0 / 1000})
}

/// A response that costs `cents`, at 1,000 output tokens a cent, and the count that brings its limits.
pub fn codex_response(id: &str, at: Time, cents: u64, primary: Value, secondary: Value) -> [Value; 2] {
    let usage = json!({"input_tokens": 0, "output_tokens": cents * 1000});
    let limits = json!({"limit_id": "codex", "primary": primary, "secondary": secondary, "plan_type": "plus"});
    let info = json!({"last_token_usage": usage, "total_token_usage": usage});
    [
        codex_line(at, "token_usage_record", json!({"response_id": id, "model": "gpt-5", "usage": usage})),
        codex_line(at, "event_msg", json!({"type": "token_count", "info": info, "rate_limits": limits})),
    ]
}
