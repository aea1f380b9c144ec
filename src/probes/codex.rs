//! `codex app-server`, asked for its rate limits or its hooks.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::client::{Talk, talk};
use super::{Answer, Context, failure_in_message, parse};
use crate::model::*;

const MAIN_LIMIT: &str = "codex";

pub async fn ask(context: &Context<'_>) -> Answer {
    // Older versions refuse any `params` here.
    let result = request(context, json!({"id": 2, "method": "account/rateLimits/read"})).await?;
    observations(&result, context.now)
}

pub fn observations(result: &Value, at: Time) -> Answer {
    Ok(parse::<Reply>(result)?.observations(at))
}

pub async fn hooks(context: &Context<'_>) -> Result<Vec<CodexHook>, Failure> {
    let params = json!({"cwds": [context.cwd.to_string_lossy()]});
    parse(&request(context, json!({"id": 2, "method": "hooks/list", "params": params})).await?["data"][0]["hooks"])
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CodexHook {
    pub command: Option<String>,
    event_name: String,
    enabled: bool,
    trust_status: String,
}

impl CodexHook {
    pub fn why_skipped(&self) -> Option<String> {
        let state = if self.enabled { self.trust_status.as_str() } else { "disabled" };
        (!["trusted", "managed"].contains(&state)).then(|| clean(&format!("{} ({state})", self.event_name), 60))
    }
}

async fn request(context: &Context<'_>, request: Value) -> Result<Value, Failure> {
    let script = async |talk: &mut Talk| {
        let client = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")});
        call(talk, json!({"id": 1, "method": "initialize", "params": {"clientInfo": client}})).await?;
        talk.send(json!({"method": "initialized"})).await;
        call(talk, request).await
    };
    talk(Vendor::Openai, &["app-server"], context, script).await
}

async fn call(talk: &mut Talk, request: Value) -> Result<Value, Failure> {
    let id = request["id"].clone();
    talk.send(request).await;
    let mut reply = talk.receive(|message| message["id"] == id && message["method"].is_null()).await?;
    let Some(error) = reply.get("error").filter(|error| !error.is_null()) else { return Ok(reply["result"].take()) };
    let message = error["message"].as_str().unwrap_or_default();
    Err(match error["code"].as_i64() {
        Some(-32600) if message.contains("authentication required") => Failure::LoggedOut,
        Some(-32602..=-32600) => Failure::ClientTooOld,
        _ if message.contains("error sending request") => Failure::Unreachable,
        _ => failure_in_message(message).unwrap_or(Failure::BadReply),
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    rate_limits: Limit,
    rate_limits_by_limit_id: Option<BTreeMap<String, Limit>>,
    account_id: Option<AccountId>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Limit {
    limit_id: Option<String>,
    limit_name: Option<String>,
    plan_type: Option<String>,
    primary: Option<WireWindow>,
    secondary: Option<WireWindow>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireWindow {
    used_percent: Option<f64>,
    window_duration_mins: Option<f64>,
    resets_at: Option<f64>,
}

impl Reply {
    fn observations(self, at: Time) -> Vec<Observation> {
        let mut limits = self.rate_limits_by_limit_id.unwrap_or_default();
        limits.entry(self.rate_limits.limit_id.clone().unwrap_or(MAIN_LIMIT.into())).or_insert(self.rate_limits);
        let windows =
            limits.iter().flat_map(|(id, limit)| [limit.primary, limit.secondary].map(|wire| (id, limit, wire)));
        let observation = |(id, limit, wire): (&String, &Limit, Option<WireWindow>)| {
            Some(Observation {
                vendor: Vendor::Openai,
                limit: (id != MAIN_LIMIT).then(|| ModelLimit::new(id, limit.limit_name.as_ref().unwrap_or(id))),
                window: Window::from_minutes(wire?.window_duration_mins?)?,
                plan: limit.plan_type.as_deref().map(|plan| clean(plan, 60)),
                reading: Reading {
                    used_pct: Percent::reported(wire?.used_percent?)?,
                    resets_at: wire?.resets_at.and_then(Time::from_unix_seconds),
                    at,
                    source: Source::CodexAppServer,
                    account: self.account_id.clone(),
                },
            })
        };
        windows.filter_map(observation).collect()
    }
}
