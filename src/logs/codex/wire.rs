//! The fields of a rollout's lines, in every shape that they have had.

use serde::Deserialize;

use crate::model::*;

#[derive(Deserialize)]
pub struct Record<'a> {
    pub timestamp: Time,
    #[serde(rename = "type", borrow)]
    pub kind: Text<'a>,
    pub payload: Payload<'a>,
}

/// The fields of every kind of payload that matters.
#[derive(Deserialize)]
pub struct Payload<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Option<Text<'a>>,
    pub id: Option<Text<'a>>,
    pub session_id: Option<Text<'a>>,
    pub cli_version: Option<Text<'a>>,
    pub cwd: Option<Text<'a>>,
    pub git: Option<serde_json::Value>,
    pub source: Option<serde_json::Value>,
    pub account_scoped: Option<bool>,
    pub creator_account_id: Option<Text<'a>>,
    pub turn_id: Option<Text<'a>>,
    pub model: Option<Text<'a>>,
    pub response_id: Option<Text<'a>>,
    pub usage: Option<WireUsage>,
    pub info: Option<Info>,
    pub error: Option<serde_json::Value>,
    pub rate_limits: Option<RateLimits<'a>>,
}

#[derive(Deserialize)]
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
    pub fn figures(self) -> String {
        let usage = self.normalised();
        format!("{}-{}-{}", usage.prompt().0, usage.cache_read.0, usage.output.0)
    }
}

#[derive(Deserialize)]
pub struct RateLimits<'a> {
    #[serde(borrow)]
    pub limit_id: Option<Text<'a>>,
    pub limit_name: Option<Text<'a>>,
    pub plan_type: Option<Text<'a>>,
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

impl RateLimits<'_> {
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
