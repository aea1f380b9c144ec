//! The resources, and telling subscribers when one changes.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use percent_encoding::percent_decode_str;
use rmcp::ErrorData;
use rmcp::model::{
    CompleteRequestParams, CompleteResult, CompletionInfo, ReadResourceResult, Resource, ResourceContents,
    ResourceTemplate,
};
use serde_json::{Value, to_value};
use tokio_util::sync::CancellationToken;

use super::Server;
use crate::governor::{Caller, Governor, ReportRequest};
use crate::model::{GroupBy, NONE, StoryId, clean};

const STATUS: &str = "governor://status";
const CANDIDATES: &str = "governor://reset-candidates";
const AUDIT: &str = "governor://audit";
const STORIES: &str = "governor://stories/";
const CONFIG: &str = "governor://config";
const AUDIT_ENTRIES: usize = 100;
const JSON: &str = "application/json";
/// Other processes change the store, and time alone changes a tier, so subscribed resources are polled.
const POLL_EVERY: Duration = Duration::from_secs(1);

pub fn list() -> Vec<Resource> {
    let resource = |uri: &str, about: &str| {
        Resource::new(uri, uri.trim_start_matches("governor://")).with_description(about).with_mime_type(JSON)
    };
    vec![
        resource(STATUS, "Every window's use and tier. Subscribable."),
        resource(CANDIDATES, "Possible early resets and their evidence. Subscribable."),
        resource(AUDIT, "The last 100 entries of the journal."),
        resource(CONFIG, "The settings in force, without secrets."),
    ]
}

pub fn templates() -> Vec<ResourceTemplate> {
    let story = ResourceTemplate::new(format!("{STORIES}{{id}}"), "story");
    vec![story.with_description("One story's cost, holds, ceiling and grants.").with_mime_type(JSON)]
}

fn contents(governor: &Governor, uri: &str) -> Result<Option<Value>> {
    Ok(Some(match uri {
        STATUS => to_value(governor.status(&Caller::default(), None)?)?,
        CANDIDATES => to_value(governor.candidates(None)?)?,
        AUDIT => serde_json::json!({ "entries": governor.journal(AUDIT_ENTRIES, |_| true)? }),
        CONFIG => to_value(&governor.config()?.settings)?,
        _ => match uri.strip_prefix(STORIES).and_then(|id| StoryId::new(&percent_decode_str(id).decode_utf8_lossy())) {
            Some(id) => to_value(governor.story(&id)?)?,
            None => return Ok(None),
        },
    }))
}

/// One connection's subscriptions.
#[derive(Default)]
pub struct Subscriptions {
    pub closed: CancellationToken,
    by_uri: Mutex<HashMap<String, tokio_util::sync::DropGuard>>,
}

impl Subscriptions {
    /// The token is cancelled when the subscription is replaced or removed, or the connection ends.
    pub fn add(&self, uri: &str) -> CancellationToken {
        let ended = self.closed.child_token();
        self.by_uri.lock().unwrap_or_else(PoisonError::into_inner).insert(uri.into(), ended.clone().drop_guard());
        ended
    }

    pub fn remove(&self, uri: &str) {
        self.by_uri.lock().unwrap_or_else(PoisonError::into_inner).remove(uri);
    }
}

/// Notices changes in some resources.
pub struct Watcher {
    server: Server,
    seen: Vec<(String, Option<Value>)>,
}

impl Watcher {
    pub async fn start(server: &Server, uris: Vec<String>) -> Watcher {
        // A watcher must not keep its connection's subscriptions alive.
        let server = server.for_another_connection();
        let mut watcher = Watcher { server, seen: uris.into_iter().map(|uri| (uri, None)).collect() };
        watcher.changed().await;
        watcher
    }

    pub async fn next_changes(&mut self) -> Vec<String> {
        tokio::time::sleep(POLL_EVERY).await;
        self.changed().await
    }

    async fn changed(&mut self) -> Vec<String> {
        let mut changed = Vec::new();
        for (uri, seen) in &mut self.seen {
            let current = self.server.contents(uri).await.ok().flatten().map(without_clock);
            if std::mem::replace(seen, current) != *seen {
                changed.push(uri.clone());
            }
        }
        changed
    }
}

/// Leaves out what changes with the clock alone.
fn without_clock(mut value: Value) -> Value {
    match &mut value {
        Value::Object(fields) => {
            fields.retain(|key, _| !["advice", "scannedAt", "runsOutAt", "retryAt"].contains(&key.as_str()));
            fields.values_mut().for_each(|field| *field = without_clock(field.take()));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| *item = without_clock(item.take())),
        _ => {}
    }
    value
}

impl Server {
    async fn contents(&self, uri: &str) -> Result<Option<Value>> {
        let uri = uri.to_owned();
        self.ask(move |governor| contents(governor, &uri)).await
    }

    /// A story's id is the only argument that a resource or a prompt takes.
    pub(super) async fn complete_story(&self, request: CompleteRequestParams) -> Result<CompleteResult> {
        if !request.r#ref.as_resource_uri().is_some_and(|uri| uri.starts_with(STORIES)) {
            return Ok(CompleteResult::default());
        }
        let report = self.ask(|governor| governor.report(&ReportRequest { by: GroupBy::Story, ..Default::default() }));
        let ids = report.await?.rows.into_iter().map(|row| row.key);
        let ids = ids.filter(|id| id != NONE && id.starts_with(&request.argument.value));
        let ids = CompletionInfo::new(ids.take(CompletionInfo::MAX_VALUES).collect());
        Ok(CompleteResult::new(ids.map_err(anyhow::Error::msg)?))
    }

    pub(super) async fn read(&self, uri: &str) -> Result<ReadResourceResult, ErrorData> {
        match self.contents(uri).await {
            Ok(Some(value)) => {
                Ok(ReadResourceResult::new(vec![ResourceContents::text(value.to_string(), uri).with_mime_type(JSON)]))
            }
            Ok(None) => {
                let uri = clean(uri, 200);
                Err(ErrorData::resource_not_found(
                    format!("no resource {uri}; resources/list names them"),
                    Some(serde_json::json!({ "uri": uri })),
                ))
            }
            Err(error) => Err(ErrorData::internal_error(format!("{error:#}"), None)),
        }
    }
}
