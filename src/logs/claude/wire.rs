//! The fields of a transcript's lines.

use serde::Deserialize;

use crate::logs::stencil::{Fill, Stencilled, parsed, text, tokens};
use crate::model::*;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Header {
    SessionOwner {
        #[serde(rename = "accountUuid")]
        account: Option<AccountId>,
    },
    ApiRequestRoute {
        credential: String,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Prompt<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Text<'a>,
    pub cwd: Text<'a>,
    #[serde(default)]
    pub is_meta: bool,
    pub message: Typed<'a>,
}

#[derive(Deserialize)]
pub struct Typed<'a> {
    #[serde(borrow)]
    pub content: &'a serde_json::value::RawValue,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    #[serde(rename = "type", default)]
    pub kind: String,
    pub timestamp: Option<Time>,
    pub uuid: Option<String>,
    pub request_id: Option<String>,
    pub session_id: Option<String>,
    pub request_session_id: Option<String>,
    pub cwd: Option<String>,
    pub git_branch: Option<String>,
    pub is_sidechain: Option<bool>,
    pub message: Option<Message>,
    pub attachment: Option<Attachment>,
    #[serde(default, deserialize_with = "crate::logs::short")]
    pub quota_limits: Option<serde_json::Value>,
}

#[derive(Clone, Deserialize)]
pub struct Attachment {
    pub sent: Option<Message>,
    pub came: Option<Message>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub id: Option<String>,
    pub request_id: Option<String>,
    pub model: Option<String>,
    pub usage: Option<WireUsage>,
}

#[derive(Clone, Deserialize)]
pub struct WireUsage {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub model: Option<String>,
    pub input_tokens: Option<Tokens>,
    pub output_tokens: Option<Tokens>,
    pub cache_read_input_tokens: Option<Tokens>,
    pub cache_creation_input_tokens: Option<Tokens>,
    pub cache_creation: Option<CacheCreation>,
    pub server_tool_use: Option<ServerToolUse>,
    pub speed: Option<String>,
    pub inference_geo: Option<String>,
    #[serde(default, deserialize_with = "crate::logs::short")]
    pub iterations: Option<Vec<WireUsage>>,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub struct CacheCreation {
    pub ephemeral_5m_input_tokens: Option<Tokens>,
    pub ephemeral_1h_input_tokens: Option<Tokens>,
}

#[derive(Clone, Copy, Deserialize)]
pub struct ServerToolUse {
    pub web_search_requests: Option<u16>,
}

impl WireUsage {
    pub fn normalised(&self) -> Usage {
        let split = self.cache_creation.unwrap_or_default();
        let hour = split.ephemeral_1h_input_tokens.unwrap_or_default();
        let unsplit = self.cache_creation_input_tokens.unwrap_or_default() - hour;
        Usage {
            input: self.input_tokens.unwrap_or_default(),
            cache_read: self.cache_read_input_tokens.unwrap_or_default(),
            cache_write_5m: split.ephemeral_5m_input_tokens.unwrap_or_default().max(unsplit),
            cache_write_1h: hour,
            output: self.output_tokens.unwrap_or_default(),
            web_searches: self.server_tool_use.and_then(|tools| tools.web_search_requests).unwrap_or(0),
            fast: self.speed.as_deref() == Some("fast"),
            us_only: self.inference_geo.as_deref() == Some("us"),
            reported: Money::ZERO,
        }
    }

    /// Whether the top-level figures already hold this iteration. After a fallback they hold the last attempt.
    pub fn repeats(&self, call: &WireUsage, model: &str) -> bool {
        match call.kind.as_deref() {
            None | Some("message") => call.model.as_deref().is_none_or(|own| own == model),
            Some("advisor_message" | "compaction") => false,
            Some(_) => (call.input_tokens, call.output_tokens) == (self.input_tokens, self.output_tokens),
        }
    }
}

impl Record {
    fn usage(&mut self) -> Option<&mut WireUsage> {
        self.message.as_mut()?.usage.as_mut()
    }
}

impl Stencilled for Record {
    const SLOTS: &[(&str, Fill<Record>)] = &[
        (".timestamp", |it, value| parsed(it.timestamp.as_mut()?, value)),
        (".message.id", |it, value| text(&mut it.message.as_mut()?.id, value)),
        (".message.usage.input_tokens", |it, value| tokens(&mut it.usage()?.input_tokens, value)),
        (".message.usage.output_tokens", |it, value| tokens(&mut it.usage()?.output_tokens, value)),
        (".message.usage.cache_read_input_tokens", |it, value| tokens(&mut it.usage()?.cache_read_input_tokens, value)),
        (".message.usage.cache_creation_input_tokens", |it, value| {
            tokens(&mut it.usage()?.cache_creation_input_tokens, value)
        }),
        (".message.usage.cache_creation.ephemeral_5m_input_tokens", |it, value| {
            tokens(&mut it.usage()?.cache_creation.as_mut()?.ephemeral_5m_input_tokens, value)
        }),
        (".message.usage.cache_creation.ephemeral_1h_input_tokens", |it, value| {
            tokens(&mut it.usage()?.cache_creation.as_mut()?.ephemeral_1h_input_tokens, value)
        }),
    ];
    const FIXED: &[&str] = &[
        "type",
        "model",
        "sessionId",
        "requestSessionId",
        "cwd",
        "gitBranch",
        "speed",
        "inference_geo",
        "server_tool_use",
        "quotaLimits",
    ];

    /// A reply with an id of its own, and no call that the top-level figures leave out.
    fn is_routine(&self) -> bool {
        let Some(Message { id: Some(_), usage: Some(usage), .. }) = &self.message else { return false };
        let is_plain = |call: &WireUsage| call.model.is_none() && call.kind.as_deref().is_none_or(|it| it == "message");
        self.kind == "assistant" && usage.iterations.iter().flatten().all(is_plain)
    }
}
