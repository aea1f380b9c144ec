//! Works out who is calling from what each client sends.

use rmcp::RoleServer;
use rmcp::service::RequestContext;

use super::Core;
use crate::governor::Caller;
use crate::model::{ModelId, SessionId, Vendor};

pub fn identify(context: &RequestContext<RoleServer>, core: &Core) -> Caller {
    let vendor = context.client_info().and_then(|client| Vendor::of_model(&client.name));
    let meta = |key: &str| context.meta.get(key).and_then(|value| value.as_str());
    let of_connection = match context.extensions.get::<axum::http::request::Parts>() {
        Some(http) => http.headers.get("mcp-session-id").and_then(|id| id.to_str().ok()),
        // Another client started from Claude Code's shell inherits this variable.
        None if vendor.is_some_and(|vendor| vendor != Vendor::Anthropic) => None,
        None => core.setting.environment.var("CLAUDE_CODE_SESSION_ID"),
    };
    let turn = context.meta.get("x-codex-turn-metadata");
    Caller {
        session: meta("sessionId")
            .or(meta("threadId"))
            .or(of_connection)
            .and_then(SessionId::new)
            .or(Some(core.own_session.clone())),
        call: meta("claudecode/toolUseId").map(String::from).or_else(|| {
            (vendor == Some(Vendor::Google)).then(|| Caller::call_from(Vendor::Google, &core.setting.environment.cwd))
        }),
        vendor,
        model: turn.and_then(|turn| ModelId::new(turn["model"].as_str()?)),
        ..Caller::default()
    }
}
