//! Claude Code's `get_usage` control request. It makes no model call and starts no hook or server.

use serde::Deserialize;
use serde_json::{Value, json};

use super::anthropic::{ClientState, Provenance, account_in, observations};
use super::client::{Talk, talk};
use super::{Answer, Context, failure_in_message, parse};
use crate::model::*;

const ARGS: [&str; 8] = [
    "-p",
    "--input-format",
    "stream-json",
    "--output-format",
    "stream-json",
    "--verbose",
    "--safe-mode",
    "--no-session-persistence",
];

#[derive(Deserialize)]
struct Reply {
    subscription_type: Option<String>,
    rate_limits_available: bool,
    rate_limits: Option<Value>,
}

pub async fn ask(context: &Context<'_>) -> Answer {
    let script = async |talk: &mut Talk| {
        let request = json!({"subtype": "get_usage", "skip_behaviors": true});
        talk.send(json!({"type": "control_request", "request_id": "1", "request": request})).await;
        talk.receive(|message| message["type"] == "control_response").await
    };
    let response = &talk(Vendor::Anthropic, &ARGS, context, script).await?["response"];
    if response["subtype"] == "error" {
        return Err(response["error"].as_str().and_then(failure_in_message).unwrap_or(Failure::ClientTooOld));
    }
    let reply: Reply = parse(&response["response"])?;
    if !reply.rate_limits_available {
        return Err(Failure::LoggedOut);
    }
    let body = reply.rate_limits.ok_or(Failure::NoQuota)?;

    // The client passes off an old reading as a new one when the vendor refuses it. Only its cache has the date.
    let state = ClientState::read(context);
    let cache = &state.cached_usage_utilization;
    let at = cache["fetchedAtMs"].as_i64().map(Time).filter(|at| (Time(1)..Time::MAX).contains(at));
    let provenance = Provenance {
        at: at.ok_or(Failure::Undated)?,
        source: Source::ClaudeGetUsage,
        account: account_in(cache).or_else(|| state.logged_in_account()),
        plan: reply.subscription_type,
    };
    let replied = observations(&body, &provenance)?;
    // Another session may have fetched since, so the figures that were stored with the date are the ones it dates.
    cache.get("utilization").map_or(Ok(replied), |stored| observations(stored, &provenance))
}
