//! The hook front. Each client has one file: what its payloads mean, and the answers that it obeys.

mod claude;
mod codex;
mod gemini;

use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::config::{Environment, says_strict};
use crate::governor::{Caller, Governor, HookEvent, Setting};
use crate::model::*;
use crate::policy::{Moment, Ruling, ToolKind};

/// A payload may hold a whole tool result.
const LARGEST_PAYLOAD: u64 = 64 << 20;

/// One client's hook protocol.
pub struct Client {
    pub vendor: Vendor,
    /// The events that `setup` installs the hook for.
    pub events: &'static [&'static str],
    /// `None` for an event that means nothing to the governor, or that another client sent.
    event: fn(&Payload, &Environment) -> Option<HookEvent>,
    caller: fn(&Payload, &Environment) -> Caller,
    /// `None` prints nothing.
    answer: fn(&str, Ruling) -> Option<Value>,
}

pub const CLIENTS: [Client; 3] = [claude::CLIENT, codex::CLIENT, gemini::CLIENT];

/// The fields that are used, of every client's payloads.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    hook_event_name: String,
    session_id: Option<SessionId>,
    transcript_path: Option<PathBuf>,
    cwd: Option<PathBuf>,
    /// An object in some events.
    model: Option<Box<serde_json::value::RawValue>>,
    source: Option<String>,
    trigger: Option<String>,
    prompt: Option<String>,
    tool_name: Option<String>,
    tool_use_id: Option<String>,
    agent_id: Option<String>,
    #[serde(rename = "hookEventName")]
    mark_of_grok: Option<String>,
    #[serde(rename = "cursor_version")]
    mark_of_cursor: Option<String>,
}

impl Payload {
    fn caller(&self, vendor: Vendor) -> Caller {
        Caller {
            session: self.session_id.clone(),
            call: self.tool_use_id.clone(),
            vendor: Some(vendor),
            model: self.model.as_ref().and_then(|model| serde_json::from_str(model.get()).ok()),
            folder: self.cwd.clone(),
            logs: self.transcript_path.iter().cloned().collect(),
            ..Caller::default()
        }
    }

    fn opening(&self) -> HookEvent {
        if self.source.as_deref() == Some("compact") { HookEvent::Compacted { opens: true } } else { HookEvent::Opened }
    }

    fn prompt(&self) -> HookEvent {
        HookEvent::Prompt(self.prompt.clone().unwrap_or_default())
    }

    /// Each client puts `mcp` and the server's name before an MCP tool's, in its own way.
    fn tool(&self, search: &[&str], delegation: &[&str]) -> ToolKind {
        let is_own = |name: &str| {
            let server = OwnTool::NAMES.iter().find_map(|(_, own)| name.strip_prefix("mcp")?.strip_suffix(own));
            server.is_some_and(|server| server.to_ascii_lowercase().contains("governor"))
        };
        match self.tool_name.as_deref().unwrap_or_default() {
            name if is_own(name) => ToolKind::Governors,
            name if search.contains(&name) => ToolKind::Search,
            name if delegation.contains(&name) => ToolKind::Delegation,
            _ => ToolKind::Other,
        }
    }
}

/// A note that all three clients show to the person and add to the model's context.
fn note(event: &str, text: &str) -> Value {
    json!({"systemMessage": text, "hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})
}

/// What tells the person that the governor is broken, and blocks nothing.
pub fn complaint(error: &anyhow::Error) -> Value {
    json!({"systemMessage": format!("usage-governor is not guarding this work: {}", clean(&format!("{error:#}"), 600))})
}

impl Client {
    /// What to print. It never fails: a broken governor says so, and blocks only under `strict`.
    pub fn respond(&self, input: impl Read, setting: &Setting) -> Option<Value> {
        let payload = match read(input) {
            Ok(payload) => payload,
            Err(error) => return Some(complaint(&error)),
        };
        let event = (self.event)(&payload, &setting.environment)?;
        let rule = || Governor::open(setting.clone())?.hook(&(self.caller)(&payload, &setting.environment), &event);
        let ruling = match catch_unwind(AssertUnwindSafe(rule)).unwrap_or_else(|_| Err(anyhow!("it crashed"))) {
            Ok(ruling) => ruling,
            Err(error) if can_block(&event) && says_strict(&setting.home.config_file()) => {
                Ruling::Stop(format!("It is broken, and `strict` is set: {}", clean(&format!("{error:#}"), 600)))
            }
            Err(error) => return Some(complaint(&error)),
        };
        let signed = |text: String| format!("usage-governor: {text}");
        let ruling = match ruling {
            Ruling::Pass => return None,
            Ruling::Pause(pause) => {
                std::thread::sleep(pause.std());
                return None;
            }
            Ruling::Warn(text) => Ruling::Warn(signed(text)),
            Ruling::Deny(text) => Ruling::Deny(signed(text)),
            Ruling::Stop(text) => Ruling::Stop(signed(text)),
        };
        (self.answer)(&payload.hook_event_name, ruling)
    }
}

fn can_block(event: &HookEvent) -> bool {
    let blockable = |moment: Moment| matches!(moment, Moment::Prompt { .. } | Moment::BeforeTool { .. });
    event.moment().is_some_and(|moment| blockable(moment) && !moment.always_passes())
}

fn read(input: impl Read) -> Result<Payload> {
    let mut bytes = Vec::new();
    input.take(LARGEST_PAYLOAD + 1).read_to_end(&mut bytes).context("cannot read the hook's input")?;
    ensure!(bytes.len() as u64 <= LARGEST_PAYLOAD, "the hook's input is over 64 MiB");
    // The parser's own message could quote a prompt.
    let payload = serde_json::from_slice(bytes.trim_prefix("\u{feff}".as_bytes()));
    payload.map_err(|error| anyhow!("the hook's input is not the JSON that a client sends (column {})", error.column()))
}
