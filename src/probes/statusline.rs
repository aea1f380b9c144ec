//! What Claude Code hands its status-line command. The figures come with no date and no account.

use std::path::Path;

use serde_json::Value;

use super::anthropic::Provenance;
use crate::model::*;

pub struct StatusLine(Value);

impl StatusLine {
    /// Anything but JSON is a status line that says nothing.
    pub fn parse(input: &[u8]) -> StatusLine {
        StatusLine(serde_json::from_slice(input).unwrap_or_default())
    }

    pub fn session(&self) -> Option<SessionId> {
        SessionId::new(self.0["session_id"].as_str()?)
    }

    pub fn log(&self) -> Option<&Path> {
        self.0["transcript_path"].as_str().map(Path::new)
    }

    /// The tokens of the reply that the figures came with: zero before the first, `None` if the client does not say.
    pub fn reply_tokens(&self) -> Option<Tokens> {
        let usage = self.0["context_window"].get("current_usage")?;
        let classes = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];
        let count = |class| super::parse::<Tokens>(&usage[class]).unwrap_or_default();
        Some(classes.into_iter().fold(Tokens(0), |sum, class| sum + count(class)))
    }

    pub fn observations(&self, at: Time, account: Option<AccountId>) -> Vec<Observation> {
        let provenance = Provenance { at, source: Source::StatusLine, account, plan: None };
        let observation = |key| {
            let wire: &Value = &self.0["rate_limits"][key];
            let resets_at = super::parse::<Option<f64>>(&wire["resets_at"]).ok()?.and_then(Time::from_unix_seconds);
            provenance.observation(anthropic_limit(key)?, wire["used_percentage"].as_f64(), resets_at)
        };
        ["five_hour", "seven_day"].into_iter().filter_map(observation).collect()
    }
}
