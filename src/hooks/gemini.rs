//! Gemini CLI's hooks.

use serde_json::{Value, json};

use super::{Client, Payload, note};
use crate::config::Environment;
use crate::governor::{Caller, HookEvent};
use crate::model::Vendor;
use crate::policy::Ruling;

pub const CLIENT: Client = Client {
    vendor: Vendor::Google,
    events: &["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "PreCompress", "AfterAgent", "SessionEnd"],
    event,
    caller,
    answer,
};

fn event(payload: &Payload, _: &Environment) -> Option<HookEvent> {
    Some(match payload.hook_event_name.as_str() {
        "SessionStart" => payload.opening(),
        "BeforeAgent" => HookEvent::Prompt(as_typed(payload.prompt.as_deref().unwrap_or_default()).into()),
        "BeforeTool" => HookEvent::BeforeTool { tool: payload.tool(&[], &["invoke_agent"]), can_tell: false },
        "AfterTool" => HookEvent::AfterTool,
        // The automatic kind is announced before every request, whether or not it follows.
        "PreCompress" if payload.trigger.as_deref() == Some("manual") => HookEvent::Compacted { opens: true },
        "AfterAgent" => HookEvent::TurnEnded,
        "SessionEnd" => HookEvent::Ended,
        _ => return None,
    })
}

/// The client puts the notes of the opening hooks before an unattended prompt.
fn as_typed(prompt: &str) -> &str {
    let notes = prompt.strip_prefix("<hook_context>").and_then(|rest| rest.split_once("</hook_context>"));
    notes.map_or(prompt, |(_, typed)| typed)
}

fn caller(payload: &Payload, _: &Environment) -> Caller {
    let call = payload.cwd.as_ref().map(|folder| Caller::call_from(Vendor::Google, folder));
    Caller { call, ..payload.caller(Vendor::Google) }
}

fn answer(event: &str, ruling: Ruling) -> Option<Value> {
    Some(match (ruling, event) {
        (Ruling::Pass | Ruling::Pause(_), _) => return None,
        (Ruling::Warn(text), _) => note(event, &text),
        (Ruling::Stop(why), "BeforeTool") => json!({"continue": false, "stopReason": why}),
        (Ruling::Deny(why) | Ruling::Stop(why), _) => json!({"decision": "deny", "reason": why}),
    })
}
