//! The fields of a rollout's lines, in every shape that they have had.

use serde::Deserialize;

use crate::logs::stencil::{Fill, Stencilled, parsed, text, tokens};
use crate::model::*;

#[derive(Clone, Deserialize)]
pub struct Record {
    pub timestamp: Time,
    #[serde(rename = "type")]
    pub kind: String,
    pub payload: Payload,
}

/// The fields of every kind of payload that matters.
#[derive(Clone, Deserialize)]
pub struct Payload {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub id: Option<String>,
    pub session_id: Option<String>,
    pub cli_version: Option<String>,
    pub cwd: Option<String>,
    #[serde(default, deserialize_with = "crate::logs::short")]
    pub git: Option<serde_json::Value>,
    #[serde(default, deserialize_with = "crate::logs::short")]
    pub source: Option<serde_json::Value>,
    pub account_scoped: Option<bool>,
    pub creator_account_id: Option<String>,
    pub turn_id: Option<String>,
    pub model: Option<String>,
    pub response_id: Option<String>,
    pub usage: Option<WireUsage>,
    pub info: Option<Info>,
    #[serde(default, deserialize_with = "crate::logs::short")]
    pub error: Option<serde_json::Value>,
    pub rate_limits: Option<RateLimits>,
}

#[derive(Deserialize)]
pub struct Prompt<'a> {
    #[serde(borrow)]
    pub payload: Typed<'a>,
}

#[derive(Deserialize)]
pub struct Typed<'a> {
    #[serde(borrow)]
    pub role: Option<Text<'a>>,
    pub content: Option<&'a serde_json::value::RawValue>,
    pub message: Option<Text<'a>>,
}

#[derive(Clone, Deserialize)]
pub struct Info {
    pub last_token_usage: Option<WireUsage>,
    pub total_token_usage: Option<WireUsage>,
}

/// Cached and written tokens are inside input, and reasoning is inside output.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct WireUsage {
    pub input_tokens: Option<Tokens>,
    pub cached_input_tokens: Option<Tokens>,
    pub cache_write_input_tokens: Option<Tokens>,
    pub output_tokens: Option<Tokens>,
}

impl WireUsage {
    pub fn normalised(self) -> Usage {
        let prompt = self.input_tokens.unwrap_or_default();
        let cache_read = self.cached_input_tokens.unwrap_or_default().min(prompt);
        let cache_write_5m = self.cache_write_input_tokens.unwrap_or_default().min(prompt - cache_read);
        let (input, output) = (prompt - cache_read - cache_write_5m, self.output_tokens.unwrap_or_default());
        Usage { input, cache_read, cache_write_5m, output, ..Usage::default() }
    }

    /// Without cache writes, which a migration adds to lines that had none.
    pub fn figures(self) -> [[u8; 8]; 3] {
        let usage = self.normalised();
        [usage.prompt(), usage.cache_read, usage.output].map(|count| count.0.to_le_bytes())
    }
}

#[derive(Clone, Deserialize)]
pub struct RateLimits {
    pub limit_id: Option<String>,
    pub limit_name: Option<String>,
    pub plan_type: Option<String>,
    pub primary: Option<WireWindow>,
    pub secondary: Option<WireWindow>,
    // The flat shape of 0.40.
    pub primary_used_percent: Option<f64>,
    pub primary_window_minutes: Option<f64>,
    pub secondary_used_percent: Option<f64>,
    pub secondary_window_minutes: Option<f64>,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub struct WireWindow {
    pub used_percent: Option<f64>,
    pub window_minutes: Option<f64>,
    pub resets_at: Option<f64>,
    pub resets_in_seconds: Option<f64>,
}

impl RateLimits {
    pub fn windows(&self, at: Time) -> impl Iterator<Item = (Window, Percent, Option<Time>)> + use<> {
        let flat = |used_percent, window_minutes| WireWindow { used_percent, window_minutes, ..WireWindow::default() };
        let primary = self.primary.unwrap_or(flat(self.primary_used_percent, self.primary_window_minutes));
        let secondary = self.secondary.unwrap_or(flat(self.secondary_used_percent, self.secondary_window_minutes));
        [primary, secondary].into_iter().filter_map(move |wire| {
            let relative = wire.resets_in_seconds.map(|seconds| at + Span::SECOND * seconds);
            let resets_at = wire.resets_at.and_then(Time::from_unix_seconds).or(relative);
            Some((Window::from_minutes(wire.window_minutes?)?, Percent::reported(wire.used_percent?)?, resets_at))
        })
    }

    /// A limit that names no model is taken to bind the one whose response carried it.
    pub fn model_limit(&self, model: &str) -> Option<ModelLimit> {
        let id = self.limit_id.as_deref().filter(|id| *id != "codex")?;
        Some(ModelLimit::new(id, self.limit_name.as_deref().unwrap_or(model)))
    }
}

/// Lists slots, with the four counts of each usage and the three figures of each window.
macro_rules! slots {
    ($it:ident; $($slot:expr),+; $($usage_path:literal => $usage:expr),+; $($window_path:literal => $window:ident),+) => {
        &[$($slot,)+
        $(
            (concat!($usage_path, ".input_tokens"), |$it, value| tokens(&mut $usage.as_mut()?.input_tokens, value)),
            (concat!($usage_path, ".output_tokens"), |$it, value| tokens(&mut $usage.as_mut()?.output_tokens, value)),
            (concat!($usage_path, ".cached_input_tokens"), |$it, value| {
                tokens(&mut $usage.as_mut()?.cached_input_tokens, value)
            }),
            (concat!($usage_path, ".cache_write_input_tokens"), |$it, value| {
                tokens(&mut $usage.as_mut()?.cache_write_input_tokens, value)
            }),
        )+
        $(
            (concat!($window_path, ".used_percent"), |it, value| {
                parsed(it.limits()?.$window.as_mut()?.used_percent.as_mut()?, value)
            }),
            (concat!($window_path, ".resets_at"), |it, value| {
                parsed(it.limits()?.$window.as_mut()?.resets_at.as_mut()?, value)
            }),
            (concat!($window_path, ".resets_in_seconds"), |it, value| {
                parsed(it.limits()?.$window.as_mut()?.resets_in_seconds.as_mut()?, value)
            }),
        )+]
    };
}

impl Record {
    fn limits(&mut self) -> Option<&mut RateLimits> {
        self.payload.rate_limits.as_mut()
    }
}

impl Stencilled for Record {
    const SLOTS: &[(&str, Fill<Record>)] = slots!(it;
        (".timestamp", |it, value| parsed(&mut it.timestamp, value)),
        (".payload.response_id", |it, value| text(&mut it.payload.response_id, value));
        ".payload.usage" => it.payload.usage,
        ".payload.info.last_token_usage" => it.payload.info.as_mut()?.last_token_usage,
        ".payload.info.total_token_usage" => it.payload.info.as_mut()?.total_token_usage;
        ".payload.rate_limits.primary" => primary,
        ".payload.rate_limits.secondary" => secondary
    );
    const FIXED: &[&str] = &[
        "type",
        "model",
        "limit_id",
        "limit_name",
        "plan_type",
        "window_minutes",
        "primary_used_percent",
        "primary_window_minutes",
        "secondary_used_percent",
        "secondary_window_minutes",
    ];

    fn is_routine(&self) -> bool {
        self.kind == "token_usage_record"
            || (self.kind == "event_msg" && self.payload.kind.as_deref() == Some("token_count"))
    }
}
