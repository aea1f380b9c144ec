//! Codex's hooks. One key that it does not expect voids a block.

use serde_json::{Value, json};

use super::{Client, Payload, note};
use crate::config::Environment;
use crate::governor::HookEvent;
use crate::model::Vendor;
use crate::policy::Ruling;

pub const CLIENT: Client = Client {
    vendor: Vendor::Openai,
    events: &["SessionStart", "UserPromptSubmit", "PreToolUse", "PreModelRequest", "PostCompact", "Stop", "SessionEnd"],
    event,
    caller: |payload, _| payload.caller(Vendor::Openai),
    answer,
};

fn event(payload: &Payload, _: &Environment) -> Option<HookEvent> {
    Some(match payload.hook_event_name.as_str() {
        "SessionStart" => payload.opening(),
        "UserPromptSubmit" => payload.prompt(),
        "PreToolUse" => {
            HookEvent::BeforeTool { tool: payload.tool(&["tool_search"], &["spawn_agent"]), can_tell: true }
        }
        "PreModelRequest" => HookEvent::BeforeRequest,
        "PostCompact" if payload.agent_id.is_none() => HookEvent::Compacted { opens: false },
        "Stop" => HookEvent::TurnEnded,
        "SessionEnd" => HookEvent::Ended,
        _ => return None,
    })
}

/// No answer ends a turn, so a stop is a denial of every tool, a pause before each request, and a refusal
/// of the next prompt.
fn answer(event: &str, ruling: Ruling) -> Option<Value> {
    Some(match (ruling, event) {
        (Ruling::Pass | Ruling::Pause(_), _) => return None,
        (Ruling::Warn(text), _) => note(event, &text),
        (Ruling::Deny(why) | Ruling::Stop(why), "PreToolUse") => json!({
            "hookSpecificOutput": {"hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": why}
        }),
        (Ruling::Deny(why) | Ruling::Stop(why), _) => json!({"decision": "block", "reason": why}),
    })
}
