//! What the settings files may say. Doc comments here become the published JSON Schema.

use std::collections::BTreeMap;
use std::path::PathBuf;

use regex_lite::Regex;
use reqwest::Url;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Audit, Budgets};
use crate::model::{Money, Percent, StoryId, Vendor, Window, as_json_string};

/// `config.json` in the governor's home.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    /// Budgets for each vendor: anthropic, openai, google or xai.
    #[serde(deserialize_with = "by_vendor")]
    pub vendors: BTreeMap<Vendor, VendorBudgets>,
    /// The share of a vendor's quota that only high-priority work may spend.
    #[serde(deserialize_with = "Percent::share")]
    pub reserve_pct: Percent,
    /// Block when the quota is unknown or the governor is broken.
    pub strict: bool,
    /// Tell the desktop when a reset awaits you, a vendor turns RED or a breaker trips.
    pub notifications: bool,
    /// How early resets are watched for.
    pub reset_feed: ResetFeed,
    /// Prices by exact model name, in USD for a million tokens. They replace the built-in ones.
    pub prices: BTreeMap<String, PriceOverride>,
    /// More folders of logs for each vendor, searched at any depth. A relative path starts at your home folder.
    #[serde(deserialize_with = "by_vendor")]
    pub log_folders: BTreeMap<Vendor, Vec<PathBuf>>,
    /// The ceilings.
    pub budgets: Budgets,
    /// What a team shares.
    pub audit: Audit,
    /// The story that work is charged to, unless its session declares one.
    pub user_story_id: Option<StoryId>,
    /// A regular expression that finds a story id in a prompt: its first group, or else the whole match.
    pub story_pattern: Option<StoryPattern>,
}

/// A vendor has two names, and the second entry would replace the first.
fn by_vendor<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<BTreeMap<Vendor, T>, D::Error> {
    let mut map = BTreeMap::new();
    for (name, value) in BTreeMap::<String, T>::deserialize(deserializer)? {
        let vendor: Vendor = name.parse().map_err(D::Error::custom)?;
        if map.insert(vendor, value).is_some() {
            return Err(D::Error::custom(format!("{vendor} stands twice, once as {name:?}; keep one")));
        }
    }
    Ok(map)
}

impl Default for Config {
    fn default() -> Config {
        Config {
            vendors: BTreeMap::new(),
            reserve_pct: Percent::points(5),
            strict: false,
            notifications: true,
            reset_feed: ResetFeed::default(),
            prices: BTreeMap::new(),
            log_folders: BTreeMap::new(),
            budgets: Budgets::default(),
            audit: Audit::default(),
            user_story_id: None,
            story_pattern: None,
        }
    }
}

impl Config {
    pub fn budgets_of(&self, vendor: Vendor) -> VendorBudgets {
        self.vendors.get(&vendor).copied().unwrap_or_default()
    }

    pub fn story_in(&self, project: Option<&ProjectConfig>) -> Option<StoryId> {
        self.user_story_id.clone().or_else(|| project?.user_story_id.clone())
    }

    pub fn story_pattern_in(&self, project: Option<&ProjectConfig>) -> Option<StoryPattern> {
        let of_project = || Some(StoryPattern { tickets_only: true, ..project?.story_pattern.clone()? });
        self.story_pattern.clone().or_else(of_project)
    }
}

/// `.guardrails-agent.json` in a project or above it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ProjectConfig {
    /// The ceilings.
    pub budgets: Budgets,
    /// What a team shares.
    pub audit: Audit,
    /// The story that work is charged to, unless its session declares one.
    pub user_story_id: Option<StoryId>,
    /// A regular expression that finds a story id in a prompt: its first group, or else the whole match.
    pub story_pattern: Option<StoryPattern>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct VendorBudgets {
    /// What five hours may cost, in USD at list prices.
    pub budget_weighted: Option<Money>,
    /// What a week may cost, in USD at list prices.
    pub weekly_budget_weighted: Option<Money>,
}

impl VendorBudgets {
    pub fn of(self, window: Window) -> Option<Money> {
        match window {
            Window::FIVE_HOURS => self.budget_weighted,
            Window::WEEKLY => self.weekly_budget_weighted,
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ResetFeed {
    /// Restore after a verified reset without asking. When off, what would have been restored is only journalled.
    pub auto_apply: bool,
    /// While constrained, also ask Anthropic's usage endpoint directly, with Claude Code's login.
    pub oauth_probe: bool,
    /// Status feeds to read in place of the vendors' own four. An empty list reads none.
    pub status_feeds: Option<Vec<StatusFeed>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StatusFeed {
    /// Whose incidents it lists.
    pub vendor: Vendor,
    /// An HTTPS address of RSS or Atom.
    pub url: FeedUrl,
}

impl ResetFeed {
    pub fn feeds(&self) -> Vec<StatusFeed> {
        let own = [
            (Vendor::Anthropic, "https://status.claude.com/history.rss"),
            (Vendor::Openai, "https://status.openai.com/feed.rss"),
            (Vendor::Google, "https://status.cloud.google.com/en/feed.atom"),
            (Vendor::Xai, "https://status.x.ai/feed.xml"),
        ];
        let feed = |(vendor, url): (Vendor, &str)| StatusFeed { vendor, url: url.parse().expect("these are HTTPS") };
        self.status_feeds.clone().unwrap_or_else(|| own.map(feed).into())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct FeedUrl(pub Url);

impl std::str::FromStr for FeedUrl {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<FeedUrl, Self::Err> {
        match Url::parse(text).ok().filter(|url| url.scheme() == "https") {
            None => Err("a feed is read over HTTPS only; give a whole address that starts with https://"),
            Some(url) if url.authority().contains('@') => Err("no login is sent to a feed; remove the part before @"),
            Some(url) => Ok(FeedUrl(url)),
        }
    }
}

impl std::fmt::Display for FeedUrl {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

as_json_string!(FeedUrl, { "type": "string" });

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PriceOverride {
    /// Uncached input.
    pub input: Money,
    /// Output, reasoning included.
    pub output: Money,
    /// Cache reads. The default is a tenth of input.
    pub cache_read: Option<Money>,
    /// Five-minute cache writes. The default is 1.25 times input.
    pub cache_write: Option<Money>,
    /// One-hour cache writes. The default is twice input.
    pub cache_write_1h: Option<Money>,
}

#[derive(Clone, Debug)]
pub struct StoryPattern {
    regex: Regex,
    /// A project's file comes with a clone, so its pattern must not be able to copy words out of a prompt.
    tickets_only: bool,
}

impl StoryPattern {
    /// A match is kept, so a pattern that swallows a prompt must not put it in the store.
    const LONGEST_MATCH: usize = 64;

    pub fn find(&self, prompt: &str) -> Option<StoryId> {
        let found = self.regex.captures(prompt)?;
        let id = found.get(1).or(found.get(0))?.as_str();
        StoryId::new(id).filter(|id| id.len() <= Self::LONGEST_MATCH && (!self.tickets_only || id.is_ticket()))
    }
}

impl std::str::FromStr for StoryPattern {
    type Err = String;
    fn from_str(text: &str) -> Result<StoryPattern, String> {
        let regex = Regex::new(text).map_err(|error| format!("not a regular expression: {error}"))?;
        Ok(StoryPattern { regex, tickets_only: false })
    }
}

impl std::fmt::Display for StoryPattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.regex.fmt(f)
    }
}

as_json_string!(StoryPattern, { "type": "string" });
