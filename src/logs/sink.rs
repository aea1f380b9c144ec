//! Collects what a parser finds, and charges it to a session, project and story.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

use crate::config::{ProjectFiles, StoryPattern};
use crate::model::*;

/// A huge file is handed over in parts of this many requests.
const PART: usize = 256;

#[derive(Debug, Default)]
pub struct Found {
    pub requests: Vec<Request>,
    pub observations: Vec<Observation>,
}

impl Found {
    pub fn absorb(&mut self, other: Found) {
        self.requests.extend(other.requests);
        self.observations.extend(other.observations);
    }
}

/// What a file has said so far about whose work it records.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Owner {
    pub session: String,
    pub project: Option<PathBuf>,
    pub branch: String,
    pub prompted_story: Option<StoryId>,
    pub account: Option<AccountId>,
    pub billing: Billing,
}

/// One record of a response.
pub(super) struct Response<'a> {
    pub id: &'a [u8],
    pub at: Time,
    pub model: &'a str,
    pub usage: Usage,
    pub copied: bool,
    pub main_thread: bool,
}

/// The limit that a refusal names.
pub(super) struct Hit {
    pub limit: Option<ModelLimit>,
    pub window: Window,
    pub resets_at: Option<Time>,
}

pub struct Sink<'a> {
    vendor: Vendor,
    projects: &'a ProjectFiles<'a>,
    now: Time,
    overflow: &'a mut dyn FnMut(Found),
    found: Found,
    last_origin: Option<(Owner, String, Arc<Origin>)>,
    pattern: Option<Option<StoryPattern>>,
}

impl<'a> Sink<'a> {
    pub fn new(vendor: Vendor, projects: &'a ProjectFiles, now: Time, overflow: &'a mut dyn FnMut(Found)) -> Self {
        Sink { vendor, projects, now, overflow, found: Found::default(), last_origin: None, pattern: None }
    }

    pub fn finish(self) -> Found {
        self.found
    }

    pub(super) fn response(&mut self, owner: &Owner, response: Response) {
        let Response { id, at, model, usage, copied, main_thread } = response;
        if usage.total() == Tokens(0) {
            return;
        }
        // The vendor is not the seed: neighbouring seeds give neighbouring short ids the same hash.
        let key = xxh3_64(id) as i64 ^ self.vendor as i64;
        let request = Request { key, at, origin: self.origin(owner, model), usage, copied, main_thread };
        match self.found.requests.last_mut() {
            Some(last) if last.key == key && last.rank() >= request.rank() => {}
            Some(last) if last.key == key => *last = request,
            _ => self.found.requests.push(request),
        }
        if self.found.requests.len() >= PART {
            // The last may yet be bettered, and it tells whose log this is.
            let requests = self.found.requests.split_off(PART - 1);
            (self.overflow)(std::mem::replace(&mut self.found, Found { requests, ..Found::default() }));
        }
    }

    /// Whether a reading could still matter. Most of a long history's readings are of windows that have ended.
    pub(super) fn is_current(&self, window: Window, at: Time, resets_at: Option<Time>) -> bool {
        resets_at.unwrap_or(at + window.length()) > self.now
    }

    pub(super) fn observation(&mut self, observation: Observation) {
        self.found.observations.push(observation);
    }

    pub(super) fn limit_hit(&mut self, owner: &Owner, at: Time, hit: Hit) {
        let (Hit { limit, window, resets_at }, account) = (hit, owner.account.clone());
        let reading = Reading { used_pct: Percent::FULL, resets_at, at, source: Source::LimitHit, account };
        self.observation(Observation { vendor: self.vendor, limit, window, plan: None, reading });
    }

    /// The pattern to try on prompts. Without one, prompts are not even parsed.
    pub(super) fn story_pattern(&mut self, project: Option<&Path>) -> Option<&StoryPattern> {
        project?;
        self.pattern.get_or_insert_with(|| self.projects.pattern(project)).as_ref()
    }

    fn origin(&mut self, owner: &Owner, model: &str) -> Arc<Origin> {
        if let Some((_, _, origin)) = self.last_origin.as_ref().filter(|last| last.0 == *owner && last.1 == model) {
            return origin.clone();
        }
        let story = (self.projects.story(owner.project.as_deref()))
            .or_else(|| StoryId::from_branch(&owner.branch))
            .or_else(|| owner.prompted_story.clone());
        let origin = Arc::new(Origin {
            vendor: self.vendor,
            session: SessionId::new(&owner.session).unwrap_or("unknown".into()),
            project: owner.project.clone(),
            story,
            pool: Pool {
                account: owner.account.clone(),
                billing: owner.billing,
                model: ModelId::new(model).unwrap_or("unknown".into()),
            },
        });
        self.last_origin = Some((owner.clone(), model.to_owned(), origin.clone()));
        origin
    }
}

/// Replaces `field` only if it differs, which is rare.
pub(super) fn update(field: &mut String, value: Option<&str>) {
    if let Some(value) = value.filter(|value| value != field) {
        *field = clean(value, 400);
    }
}

pub(super) fn project_path(cwd: &str) -> PathBuf {
    clean(cwd, 4096).into()
}

/// The text of a prompt: a string, or a list of blocks of which some have `text`.
pub(super) fn prompt_texts(content: &RawValue) -> impl Iterator<Item = Text<'_>> {
    #[derive(Deserialize)]
    struct Block<'a> {
        #[serde(borrow)]
        text: Option<Text<'a>>,
    }
    let blocks: Vec<&RawValue> = serde_json::from_str(content.get()).unwrap_or_default();
    let texts = blocks.into_iter().filter_map(|block| serde_json::from_str::<Block>(block.get()).ok()?.text);
    serde_json::from_str(content.get()).into_iter().chain(texts)
}
