//! Claude Code's hooks.

use serde_json::{Value, json};

use super::{Client, Payload, note};
use crate::config::Environment;
use crate::governor::{Caller, HookEvent};
use crate::model::{Priority, Vendor};
use crate::policy::Ruling;

pub const CLIENT: Client = Client {
    vendor: Vendor::Anthropic,
    events: &["SessionStart", "UserPromptSubmit", "PreToolUse", "Stop", "SessionEnd"],
    event,
    caller,
    answer,
};

fn event(payload: &Payload, environment: &Environment) -> Option<HookEvent> {
    if is_from_other_client(payload, environment) {
        return None;
    }
    Some(match payload.hook_event_name.as_str() {
        "SessionStart" => payload.opening(),
        "UserPromptSubmit" => payload.prompt(),
        "PreToolUse" => {
            HookEvent::BeforeTool { tool: payload.tool(&["ToolSearch"], &["Agent", "Task"]), can_tell: true }
        }
        "Stop" => HookEvent::TurnEnded,
        "SessionEnd" => HookEvent::Ended,
        _ => return None,
    })
}

/// Grok Build and Cursor run the hooks in Claude Code's settings too.
fn is_from_other_client(payload: &Payload, environment: &Environment) -> bool {
    let mut folders = payload.transcript_path.iter().flat_map(|log| log.iter());
    payload.mark_of_grok.is_some()
        || payload.mark_of_cursor.is_some()
        || environment.var("GROK_HOOK_EVENT").is_some()
        || folders.any(|folder| [".grok", ".cursor", ".codex", ".gemini"].iter().any(|other| folder == *other))
}

fn caller(payload: &Payload, environment: &Environment) -> Caller {
    let mut caller = payload.caller(Vendor::Anthropic);
    // Inside a subagent the payload still names the parent's log.
    if let Some((log, agent)) = payload.transcript_path.as_ref().zip(payload.agent_id.as_ref()) {
        caller.logs.push(log.with_extension("").join("subagents").join(format!("agent-{agent}.jsonl")));
    }
    Caller {
        folder: environment.path("CLAUDE_PROJECT_DIR").or(caller.folder),
        priority: (environment.var("CLAUDE_CODE_SESSION_ATTENDED") == Some("1")).then_some(Priority::High),
        ..caller
    }
}

/// A denial alone has the model called again, and `continue: false` alone lets the tool run.
fn answer(event: &str, ruling: Ruling) -> Option<Value> {
    let deny =
        |why: &str| json!({"hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": why});
    Some(match (ruling, event) {
        (Ruling::Pass | Ruling::Pause(_), _) => return None,
        (Ruling::Warn(text), _) => note(event, &text),
        (Ruling::Deny(why), _) => json!({"hookSpecificOutput": deny(&why)}),
        (Ruling::Stop(why), "PreToolUse") => {
            json!({"continue": false, "stopReason": why, "hookSpecificOutput": deny(&why)})
        }
        (Ruling::Stop(why), _) => json!({"decision": "block", "reason": why}),
    })
}
