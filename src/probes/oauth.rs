//! Anthropic's usage endpoint, asked directly with the login in Claude Code's credentials file.
//!
//! The refresh token is never parsed: it works once, and spending it would log the user out.

use reqwest::header::{ACCEPT, DATE};
use reqwest::{Client, NoProxy, Proxy, Response, redirect};
use serde::Deserialize;

use super::anthropic::{ClientState, Provenance, client_home, observations, read_json};
use super::{Answer, Context, MOST_BYTES, TIME_LIMIT, failure_of_status};
use crate::model::*;

const MOST_SKEW: Span = Span::minutes(5);

/// It has no `Debug`, `Display` or `Serialize`, so it cannot reach a log or the store.
#[derive(Deserialize)]
struct Token(String);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Credentials {
    claude_ai_oauth: Login,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Login {
    access_token: Token,
    expires_at: Option<i64>,
    subscription_type: Option<String>,
}

pub async fn ask(context: &Context<'_>) -> Answer {
    let credentials: Option<Credentials> = read_json(&client_home(context).join(".credentials.json"));
    let login = credentials.ok_or(Failure::LoggedOut)?.claude_ai_oauth;
    if login.expires_at.is_some_and(|at| Time(at) <= context.now) {
        return Err(Failure::Unauthorized);
    }
    let account = ClientState::read(context).logged_in_account();
    let mut response = send(&login.access_token, context).await.map_err(failure_of_error)?;
    if response.status() != 200 {
        return Err(failure_of_status(response.status().as_u16()));
    }
    if date(&response).is_some_and(|date| (date - context.now).0.abs() > MOST_SKEW.0) {
        return Err(Failure::ClockSkew);
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failure_of_error)? {
        body.extend(chunk);
        if body.len() > MOST_BYTES {
            return Err(Failure::TooLarge);
        }
    }
    let provenance = Provenance { at: context.now, source: Source::OauthUsage, account, plan: login.subscription_type };
    observations(&serde_json::from_slice(&body).map_err(|_| Failure::BadReply)?, &provenance)
}

async fn send(token: &Token, context: &Context<'_>) -> reqwest::Result<Response> {
    let var = |name: &str| context.environment.var(name).or_else(|| context.environment.var(&name.to_lowercase()));
    let mut client = Client::builder()
        .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .timeout(TIME_LIMIT)
        .no_proxy();
    // A proxy gets only a tunnel, never the token.
    if let Some(proxy) = var("HTTPS_PROXY") {
        client = client.proxy(Proxy::https(proxy)?.no_proxy(var("NO_PROXY").and_then(NoProxy::from_string)));
    }
    let request = client.build()?.get(context.oauth_url).bearer_auth(&token.0);
    request.header("anthropic-beta", "oauth-2025-04-20").header(ACCEPT, "application/json").send().await
}

fn date(response: &Response) -> Option<Time> {
    chrono::DateTime::parse_from_rfc2822(response.headers().get(DATE)?.to_str().ok()?).ok().map(Time::from)
}

fn failure_of_error(error: reqwest::Error) -> Failure {
    if error.is_timeout() { Failure::NoReply } else { Failure::Unreachable }
}
