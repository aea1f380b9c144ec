//! Codex rollouts. Usage is in `token_usage_record` since 0.153, and in `token_count` before that.
//!
//! Forks, compactions and failed requests repeat old `token_count` lines under new timestamps, so such a line counts
//! only when its figures are new, and its limits are a reading only when they came with a new response.

mod wire;

use std::path::Path;

use serde::{Deserialize, Serialize};
use wire::*;
use xxhash_rust::xxh3::xxh3_64;

use super::sink::{Hit, Owner, Response, project_path, prompt_texts, update};
use super::stencil::Stencils;
use super::{Format, Sink, finder, missing, parse};
use crate::model::*;

/// A line names its type within this many bytes of its start.
const HEAD: usize = 160;
/// A real hit may never show 100%.
const NEARLY_FULL: Percent = Percent::points(90);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rollout {
    owner: Owner,
    model: String,
    /// This file's own thread and when it began.
    thread: Option<(String, Time)>,
    /// The thread of the latest header, which in a fork is the one whose history was copied.
    ancestor: String,
    replaying: Replay,
    /// The client is new enough to write records.
    writes_records: bool,
    has_records: bool,
    /// When the response arrived whose limits are still to come. A slow tool delays them.
    answered_at: Option<Time>,
    last_count: u64,
    /// The last limits that were logged. A refusal does not say which of them it is for.
    last_windows: Vec<(Window, Percent, Option<Time>)>,
    last_limit: Option<ModelLimit>,
    #[serde(skip)]
    records: Stencils<Record>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum Replay {
    #[default]
    No,
    /// Copied history has begun, and no turn id has told where it ends.
    Undated,
    Yes,
}

impl Format for Rollout {
    fn start(path: &Path) -> Rollout {
        let session = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Rollout { owner: Owner { session, ..Owner::default() }, ..Rollout::default() }
    }

    fn line(&mut self, line: &[u8], sink: &mut Sink) -> serde_json::Result<()> {
        let head = &line[..line.len().min(HEAD)];
        let has = |finder: &memchr::memmem::Finder| finder.find(head).is_some();
        if has(finder!(br#""response_item""#)) || has(finder!(br#""user_message""#)) {
            self.prompt(line, sink);
            return Ok(());
        }
        if has(finder!(br#""item_completed""#)) || has(finder!(br#""compacted""#)) {
            return Ok(());
        }
        let mut records = std::mem::take(&mut self.records);
        let outcome = match records.read(line) {
            Ok(record) => self.record(record, sink),
            Err(error) => {
                // Other kinds of line reuse these field names for other things.
                let kinds = [finder!(br#""token_"#), finder!(br#""session_meta""#), finder!(br#""turn_context""#)];
                if kinds.into_iter().any(has) || !error.is_data() { Err(error) } else { Ok(()) }
            }
        };
        self.records = records;
        outcome
    }
}

impl Rollout {
    fn record(&mut self, record: &Record, sink: &mut Sink) -> serde_json::Result<()> {
        let (at, payload) = (record.timestamp, &record.payload);
        match (&*record.kind, payload.kind.as_deref()) {
            ("session_meta", _) => self.header(payload, at),
            ("turn_context", _) | ("event_msg", Some("task_started")) => self.turn(payload),
            ("token_usage_record", _) => {
                let id = payload.response_id.as_deref().ok_or_else(|| missing("response_id"))?;
                let usage = payload.usage.ok_or_else(|| missing("usage"))?;
                self.respond(id.as_bytes(), at, payload.model.as_deref(), usage, sink);
                (self.has_records, self.answered_at) = (true, Some(at));
            }
            ("event_msg", Some("token_count")) => self.count(payload, at, sink),
            ("event_msg", Some("task_complete")) if !self.is_replay(at) => self.turn_ended(payload, at, sink),
            _ => {}
        }
        Ok(())
    }

    fn header(&mut self, meta: &Payload, at: Time) {
        update(&mut self.ancestor, meta.id.as_deref());
        if let Some((thread, _)) = &self.thread {
            self.replaying = if *thread == self.ancestor { Replay::No } else { Replay::Undated };
            return;
        }
        self.thread = Some((self.ancestor.clone(), at));
        let mut version = meta.cli_version.iter().flat_map(|version| version.split('.')).map(str::parse::<u32>);
        self.writes_records =
            (version.next().and_then(Result::ok), version.next().and_then(Result::ok)) >= (Some(0), Some(153));
        let parent =
            meta.source.as_ref().and_then(|source| source["subagent"]["thread_spawn"]["parent_thread_id"].as_str());
        let root = meta.session_id.as_deref().filter(|root| *root != self.ancestor);
        update(&mut self.owner.session, root.or(parent).or(meta.id.as_deref()));
        update(&mut self.owner.branch, meta.git.as_ref().and_then(|git| git["branch"].as_str()));
        self.owner.project = meta.cwd.as_deref().map(project_path);
        self.owner.account = meta.creator_account_id.as_deref().and_then(AccountId::new);
        if meta.account_scoped.is_some() && self.owner.account.is_none() {
            self.owner.billing = Billing::ApiKey;
        }
    }

    fn turn(&mut self, turn: &Payload) {
        update(&mut self.model, turn.model.as_deref());
        // Both ids are UUIDv7, which begin with their time: a turn older than this thread is a copy.
        let born = |id: &'_ str| id.get(..15).filter(|start| start.ends_with("-7")).map(str::to_owned);
        let ages = turn.turn_id.as_deref().and_then(born).zip(self.thread.as_ref().and_then(|own| born(&own.0)));
        if let Some((turn, thread)) = ages.filter(|_| self.replaying != Replay::No) {
            self.replaying = if turn < thread { Replay::Yes } else { Replay::No };
        }
    }

    fn is_replay(&self, at: Time) -> bool {
        let just_opened = self.thread.as_ref().is_some_and(|(_, opened)| at - *opened < Span::seconds(2));
        self.replaying == Replay::Yes || (self.replaying == Replay::Undated && just_opened)
    }

    fn prompt(&mut self, line: &[u8], sink: &mut Sink) {
        let Some(pattern) = sink.story_pattern(self.owner.project.as_deref()) else { return };
        let is_users = finder!(br#""user"#).find(&line[..line.len().min(2 * HEAD)]).is_some();
        let Some(Prompt { payload }) = is_users.then(|| parse(line).ok()).flatten() else { return };
        let typed =
            payload.content.filter(|_| payload.role.as_deref() == Some("user")).into_iter().flat_map(prompt_texts);
        // The client sends instructions and surroundings as user messages too, in tags or under a heading.
        let mut texts =
            typed.chain(payload.message).filter(|text| !text.starts_with('<') && !text.starts_with("# AGENTS"));
        self.owner.prompted_story = texts.find_map(|text| pattern.find(&text)).or(self.owner.prompted_story.take());
    }

    fn respond(&self, id: &[u8], at: Time, model: Option<&str>, usage: WireUsage, sink: &mut Sink) {
        let main_thread = self.thread.as_ref().is_none_or(|(thread, _)| *thread == self.owner.session);
        let (model, copied) = (model.unwrap_or(&self.model), self.is_replay(at));
        sink.response(&self.owner, Response { id, at, model, usage: usage.normalised(), copied, main_thread });
    }

    fn count(&mut self, count: &Payload, at: Time, sink: &mut Sink) {
        if let Some(limits) = count.rate_limits.as_ref().filter(|_| self.owner.account.is_none()) {
            // With no account to go by, limits without windows are the mark of an API key.
            let metered = limits.windows(at).next().is_some() || limits.limit_id.as_deref() != Some("codex");
            self.owner.billing = if metered { Billing::Subscription } else { Billing::ApiKey };
        }
        let usage = count.info.as_ref().and_then(|info| Some((info.last_token_usage?, info.total_token_usage)));
        let is_synthetic = usage.is_some_and(|(last, _)| last.normalised().total() == Tokens(0));
        if is_synthetic {
            return;
        }
        // A subagent's copy of its parent's history has the counts without the records that they were counted by.
        if let Some((last, total)) = usage.filter(|_| !(self.has_records || self.writes_records && self.is_replay(at)))
        {
            let thread = [xxh3_64(self.ancestor.as_bytes()).to_le_bytes(); 3];
            let id =
                xxh3_64([thread, last.figures(), total.unwrap_or_default().figures()].as_flattened().as_flattened());
            if id != self.last_count {
                self.respond(&id.to_le_bytes(), at, None, last, sink);
                (self.last_count, self.answered_at) = (id, Some(at));
            }
        }
        let answered_at = usage.and_then(|_| self.answered_at.take());
        if let Some(limits) = count.rate_limits.as_ref().filter(|_| !self.is_replay(at)) {
            self.observe(limits, answered_at, at, sink);
        }
    }

    /// The hit is on each full window; else on the fullest, if it nearly is; else on the shortest, which costs least
    /// to be wrong about.
    fn turn_ended(&self, turn: &Payload, at: Time, sink: &mut Sink) {
        if turn.error.as_ref().is_none_or(|error| error["codex_error_info"] != "usage_limit_exceeded") {
            return;
        }
        let running = |&(window, used, resets_at): &(Window, Percent, Option<Time>)| match resets_at {
            Some(end) if end <= at => (window, Percent::ZERO, None),
            _ => (window, used, resets_at),
        };
        let mut windows: Vec<_> = self.last_windows.iter().map(running).collect();
        let fullest = windows.iter().map(|(_, used, _)| *used).max().filter(|used| *used >= NEARLY_FULL);
        match fullest {
            Some(fullest) => windows.retain(|(_, used, _)| *used == fullest),
            None => windows = vec![windows.iter().copied().min().unwrap_or_default()],
        }
        for (window, _, resets_at) in windows {
            sink.limit_hit(&self.owner, at, Hit { limit: self.last_limit.clone(), window, resets_at });
        }
    }

    fn observe(&mut self, limits: &RateLimits, answered_at: Option<Time>, logged_at: Time, sink: &mut Sink) {
        let mut windows = limits.windows(logged_at).peekable();
        if windows.peek().is_none() {
            return;
        }
        self.last_windows.clear();
        self.last_windows.extend(windows);
        self.last_limit = limits.model_limit(&self.model);
        for &(window, used_pct, resets_at) in &self.last_windows {
            // Older clients log a refusal only as full limits that come with no response.
            let at = answered_at.or((used_pct == Percent::FULL).then_some(logged_at));
            if let Some(at) = at.filter(|at| sink.is_current(window, *at, resets_at)) {
                let account = self.owner.account.clone();
                let reading = Reading { used_pct, resets_at, at, source: Source::CodexLog, account };
                let (limit, plan) = (self.last_limit.clone(), limits.plan_type.as_deref().map(|plan| clean(plan, 40)));
                sink.observation(Observation { vendor: Vendor::Openai, limit, window, plan, reading });
            }
        }
    }
}
