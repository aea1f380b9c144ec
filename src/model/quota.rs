//! What vendors say about their limits.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AccountId, Percent, Span, Time, Vendor};

/// A quota window, known by its length in minutes and never by the slot it was reported in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Window(u32);

impl Window {
    pub const FIVE_HOURS: Window = Window(300);
    pub const WEEKLY: Window = Window(10_080);

    /// Up to a year. Some Codex versions report a window one minute short.
    pub fn from_minutes(minutes: f64) -> Option<Window> {
        let whole = if minutes < 120.0 { minutes.round() } else { (minutes / 10.0).round() * 10.0 };
        (1.0..=527_040.0).contains(&whole).then_some(Window(whole as u32))
    }

    pub fn length(self) -> Span {
        Span::minutes(self.0.into())
    }
}

impl Default for Window {
    fn default() -> Window {
        Window::FIVE_HOURS
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            10_080 => f.write_str("weekly"),
            minutes if minutes % 1440 == 0 => write!(f, "{}d", minutes / 1440),
            minutes if minutes % 60 == 0 => write!(f, "{}h", minutes / 60),
            minutes => write!(f, "{minutes}m"),
        }
    }
}

impl FromStr for Window {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Window, Self::Err> {
        let length = text.trim().to_ascii_lowercase().replace("weekly", "7d").parse::<Span>().ok();
        let window = length.and_then(|length| Window::from_minutes(length.share_of(Span::minutes(1))));
        window.ok_or("expected a window such as 5h or weekly")
    }
}

super::as_json_string!(Window, { "type": "string" });

/// A limit that binds only some models. A series without one is the vendor's main limit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelLimit {
    pub id: String,
    /// Lower-case text that the names of the bound models contain.
    pub models: String,
}

impl ModelLimit {
    pub fn new(id: &str, models: &str) -> ModelLimit {
        let word = |text: &str| {
            let plain =
                text.trim().chars().take(60).map(|c| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' });
            plain.collect::<String>().to_ascii_lowercase()
        };
        ModelLimit { id: word(id), models: word(models) }
    }
}

/// Whether a limit on `models` binds `model`.
pub fn is_among(model: &str, models: &str) -> bool {
    model.to_ascii_lowercase().contains(models)
}

/// What Anthropic means by `five_hour`, `seven_day` or `seven_day_opus`.
pub fn anthropic_limit(name: &str) -> Option<(Window, Option<ModelLimit>)> {
    let of_model = |model| (Window::WEEKLY, Some(ModelLimit::new(model, model)));
    match name {
        "five_hour" => Some((Window::FIVE_HOURS, None)),
        "seven_day" => Some((Window::WEEKLY, None)),
        _ => name.strip_prefix("seven_day_").map(of_model),
    }
}

/// One reading of one window.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reading {
    pub used_pct: Percent,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resets_at: Option<Time>,
    /// When the vendor said it, which may be long before it was read.
    pub at: Time,
    pub source: Source,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<AccountId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    pub vendor: Vendor,
    pub limit: Option<ModelLimit>,
    pub window: Window,
    pub plan: Option<String>,
    pub reading: Reading,
}

/// Where a reading came from. Status feeds and the ledger are not here, so neither can ever be one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    CodexLog,
    CodexAppServer,
    StatusLine,
    ClaudeGetUsage,
    OauthUsage,
    /// The vendor's structured refusal, which reads as 100%.
    LimitHit,
}

/// How far evidence is trusted, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Grade {
    Api,
    PrivateApi,
    Status,
}

impl Source {
    pub fn grade(self) -> Grade {
        match self {
            Source::CodexLog | Source::CodexAppServer | Source::StatusLine | Source::LimitHit => Grade::Api,
            Source::ClaudeGetUsage | Source::OauthUsage => Grade::PrivateApi,
        }
    }
}

/// From best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Tier {
    #[default]
    Green,
    Unknown,
    Yellow,
    Red,
}

super::display_as_json!(Source, Grade, Tier);
