//! Anthropic's usage body, which both the client and the endpoint give, and the client's files that go with it.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Answer, Context, parse};
use crate::model::*;

const WINDOWS: [&str; 4] = ["five_hour", "seven_day", "seven_day_opus", "seven_day_sonnet"];

/// What the figures do not say about themselves.
pub struct Provenance {
    pub at: Time,
    pub source: Source,
    pub account: Option<AccountId>,
    pub plan: Option<String>,
}

impl Provenance {
    pub fn observation(
        &self,
        (window, limit): (Window, Option<ModelLimit>),
        used: Option<f64>,
        resets_at: Option<Time>,
    ) -> Option<Observation> {
        let (at, source, account) = (self.at, self.source, self.account.clone());
        Some(Observation {
            vendor: Vendor::Anthropic,
            limit,
            window,
            plan: self.plan.as_deref().map(|plan| clean(plan, 60)),
            reading: Reading { used_pct: Percent::reported(used?)?, resets_at, at, source, account },
        })
    }
}

/// Both keys may be null, but must be there.
#[derive(Deserialize)]
struct WireWindow {
    #[serde(alias = "percent", deserialize_with = "Option::deserialize")]
    utilization: Option<f64>,
    #[serde(deserialize_with = "Option::deserialize")]
    resets_at: Option<Time>,
}

pub fn observations(body: &Value, provenance: &Provenance) -> Answer {
    let named: Vec<_> = WINDOWS.iter().filter_map(|key| body.get(key).zip(anthropic_limit(key))).collect();
    if named.is_empty() {
        return Err(Failure::BadReply);
    }
    let scoped = body["limits"].as_array().into_iter().flatten().filter(|limit| limit["kind"] == "weekly_scoped");
    let scoped = scoped.filter_map(|limit| {
        let models = limit["scope"]["model"]["display_name"].as_str().filter(|name| !name.trim().is_empty())?;
        Some((limit, (Window::WEEKLY, Some(ModelLimit::new(models, models)))))
    });
    let mut found: Vec<Observation> = Vec::new();
    for (wire, limit) in named.into_iter().chain(scoped) {
        let Some(WireWindow { utilization, resets_at }) = parse(wire)? else { continue };
        let new = provenance.observation(limit, utilization, resets_at);
        let new = new.filter(|new| !found.iter().any(|old| (&old.limit, old.window) == (&new.limit, new.window)));
        found.extend(new);
    }
    Ok(found)
}

/// The parts of `.claude.json` that say when a reading was fetched, and for whom.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClientState {
    pub cached_usage_utilization: Value,
    oauth_account: Value,
}

impl ClientState {
    pub fn read(context: &Context) -> ClientState {
        let folder = context.moved_home.as_ref().unwrap_or(&context.environment.user_home);
        read_json(&folder.join(".claude.json")).unwrap_or_default()
    }

    pub fn logged_in_account(&self) -> Option<AccountId> {
        account_in(&self.oauth_account)
    }
}

pub fn account_in(object: &Value) -> Option<AccountId> {
    AccountId::new(object["accountUuid"].as_str()?)
}

pub fn client_home(context: &Context) -> PathBuf {
    context.moved_home.clone().unwrap_or_else(|| context.environment.client_home(Vendor::Anthropic))
}

/// The parser's error is dropped, since it could quote the file.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&path.is_file().then(|| std::fs::read(path).ok())??).ok()
}
