//! Claude Code transcripts: one line for each content block of a reply, each with the reply's usage.

mod wire;

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};
use wire::*;

use super::sink::{Hit, Owner, Response, project_path, prompt_texts, update};
use super::stencil::Stencils;
use super::{Format, Sink, finder, missing, parse};
use crate::model::*;

/// The lines that name the account and the credential are short.
const LONGEST_HEADER: usize = 400;
/// A line from the user's side names its type within this many bytes of its start.
const HEAD: usize = 256;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Transcript {
    owner: Owner,
    is_side_call_log: bool,
    /// Compaction logs its model one line before its usage.
    side_call_model: String,
    /// The id and usage of the last reply, as they were written.
    #[serde(skip)]
    last_reply: Vec<u8>,
    #[serde(skip)]
    outline: Vec<u8>,
    #[serde(skip)]
    replies: Stencils<Record>,
}

impl Format for Transcript {
    fn start(path: &Path) -> Transcript {
        let is_side_call_log = path.extension().is_some_and(|extension| extension == "record");
        let mut transcript = Transcript { is_side_call_log, ..Transcript::default() };
        let session_folder = path.ancestors().find(|folder| folder.ends_with("subagents")).and_then(Path::parent);
        let session = session_folder.and_then(Path::file_name).or(path.file_stem()).unwrap_or_default();
        transcript.owner.session = session.to_string_lossy().into_owned();
        // A subagent's file does not say who pays; the top of its parent's does.
        if let Some(parent) = session_folder.and_then(|folder| std::fs::File::open(folder.with_extension("jsonl")).ok())
        {
            for line in BufReader::with_capacity(2048, parent.take(2048)).split(b'\n').map_while(Result::ok) {
                transcript.header(&line);
            }
        }
        transcript
    }

    fn line(&mut self, line: &[u8], sink: &mut Sink) -> serde_json::Result<()> {
        // Inside a JSON string every quote is escaped, so these needles match only structure.
        let type_at = finder!(br#""type":"user""#).find(&line[..line.len().min(HEAD)]);
        if type_at.is_some_and(|at| memchr::memrchr(b'{', &line[..at]) == Some(0)) {
            self.prompt(line, sink);
            return Ok(());
        }
        if let Some(usage_at) = finder!(br#""usage""#).find(line) {
            return self.reply(line, usage_at, sink).unwrap_or_else(|| self.record(&parse(line)?, sink));
        }
        if self.is_side_call_log && finder!(br#""model_call""#).find(line).is_some() {
            return self.record(&parse(line)?, sink);
        }
        if line.len() <= LONGEST_HEADER {
            self.header(line);
        }
        self.prompt(line, sink);
        Ok(())
    }
}

impl Transcript {
    /// Parses a reply without its content, and not at all if it repeats the line before. That is most of an import's
    /// work saved. `None` for a line that is laid out in any other way, which is then parsed whole.
    fn reply(&mut self, line: &[u8], usage_at: usize, sink: &mut Sink) -> Option<serde_json::Result<()>> {
        let message_at = finder!(br#""message":{"#).find(line)?;
        let content_at = message_at + finder!(br#""content":["#).find(&line[message_at..])?;
        let near_usage = usage_at.saturating_sub(128).max(content_at);
        let rest_at = near_usage + finder!(br#"],"stop_reason":"#).find(line.get(near_usage..usage_at)?)?;
        // A tool's input may have these keys too, but then the reply's own are still to come.
        if finder!(br#""stop_reason":"#).find(&line[usage_at..]).is_some() {
            return None;
        }
        let (name, usage) = (&line[message_at..content_at], up_to_closing_brace(&line[usage_at..])?);
        finder!(br#""id":""#).find(name)?;
        if self.last_reply.strip_prefix(name) == Some(usage) {
            return Some(Ok(()));
        }
        line[..content_at].clone_into(&mut self.outline);
        self.outline.extend_from_slice(&line[rest_at + 2..]);
        let mut replies = std::mem::take(&mut self.replies);
        let outcome = self.record(replies.read(&self.outline).ok()?, sink);
        self.replies = replies;
        if outcome.is_ok() {
            name.clone_into(&mut self.last_reply);
            self.last_reply.extend_from_slice(usage);
        }
        Some(outcome)
    }

    fn header(&mut self, line: &[u8]) {
        match parse(line) {
            Ok(Header::SessionOwner { account }) => self.owner.account = account,
            Ok(Header::ApiRequestRoute { credential }) => {
                self.owner.billing = if credential == "login" { Billing::Subscription } else { Billing::ApiKey };
            }
            Err(_) => {}
        }
    }

    fn prompt(&mut self, line: &[u8], sink: &mut Sink) {
        let wanted = self.owner.project.is_none() || sink.story_pattern(self.owner.project.as_deref()).is_some();
        if !wanted || finder!(br#""user""#).find(line).is_none() || finder!(br#""tool_result""#).find(line).is_some() {
            return;
        }
        let Ok(Prompt { kind, cwd, is_meta: false, message }) = parse(line) else { return };
        self.owner.project.get_or_insert_with(|| project_path(&cwd));
        if let Some(pattern) = sink.story_pattern(self.owner.project.as_deref()).filter(|_| &*kind == "user") {
            let story = prompt_texts(message.content).find_map(|text| pattern.find(&text));
            self.owner.prompted_story = story.or(self.owner.prompted_story.take());
        }
    }

    fn record(&mut self, record: &Record, sink: &mut Sink) -> serde_json::Result<()> {
        let (id, model, usage) = match (&*record.kind, &record.message, &record.attachment) {
            ("assistant", Some(message), _) => {
                (message.id.as_ref().or(record.request_id.as_ref()), message.model.as_deref(), message.usage.as_ref())
            }
            ("attachment", _, Some(Attachment { sent: Some(sent), .. })) => {
                update(&mut self.side_call_model, sent.model.as_deref());
                return Ok(());
            }
            ("attachment", _, Some(Attachment { came: Some(came), .. })) => {
                (came.request_id.as_ref(), Some(self.side_call_model.as_str()), came.usage.as_ref())
            }
            _ => return Ok(()),
        };
        // A fork rewrites the session of the history it copies, but names the original.
        update(&mut self.owner.session, record.request_session_id.as_deref().or(record.session_id.as_deref()));
        update(&mut self.owner.branch, record.git_branch.as_deref());
        if self.owner.project.is_none() {
            self.owner.project = record.cwd.as_deref().map(project_path);
        }
        if let Some((at, hit)) = record.timestamp.zip(record.quota_limits.as_ref().and_then(limit_hit)) {
            // A fork's copy of a hit keeps its time, so it is the same hit.
            sink.limit_hit(&self.owner, at, hit);
        }
        let (Some(usage), model) = (usage, model.unwrap_or_default()) else { return Ok(()) };
        if model == "<synthetic>" {
            return Ok(());
        }
        let id = id.or(record.uuid.as_ref()).ok_or_else(|| missing("id"))?;
        let at = record.timestamp.ok_or_else(|| missing("timestamp"))?;
        let copied =
            record.request_session_id.is_some() && record.request_session_id.as_deref() != record.session_id.as_deref();
        let main_thread = record.is_sidechain != Some(true);
        sink.response(
            &self.owner,
            Response { id: id.as_bytes(), at, model, usage: usage.normalised(), copied, main_thread },
        );

        // Advisor, compaction and fallback calls are left out of the top-level figures.
        let iterations = usage.iterations.iter().flatten().enumerate();
        for (index, call) in iterations.filter(|(_, call)| !usage.repeats(call, model)) {
            let (id, model) = (format!("{id}#{index}"), call.model.as_deref().unwrap_or(model));
            sink.response(
                &self.owner,
                Response { id: id.as_bytes(), at, model, usage: call.normalised(), copied, main_thread: false },
            );
        }
        Ok(())
    }
}

/// A plain 429 has no such record, and its text is never looked at.
fn limit_hit(limits: &serde_json::Value) -> Option<Hit> {
    let refused = limits["status"] == "rejected" && limits["isUsingOverage"] != true;
    let (window, limit) = anthropic_limit(limits["rateLimitType"].as_str().filter(|_| refused)?)?;
    Some(Hit { limit, window, resets_at: limits["resetsAt"].as_f64().and_then(Time::from_unix_seconds) })
}

fn up_to_closing_brace(text: &[u8]) -> Option<&[u8]> {
    let mut depth = 0;
    let end = memchr::memchr2_iter(b'{', b'}', text).find(|&at| {
        depth += if text[at] == b'{' { 1 } else { -1 };
        depth <= 0
    });
    Some(&text[..=end?])
}
