//! Gemini CLI chats: a message is written again, under one id, each time it changes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::sink::{Owner, Response, prompt_texts, update};
use super::{Format, Sink, missing, parse};
use crate::model::*;

#[derive(Clone, Serialize, Deserialize)]
pub struct Chat {
    owner: Owner,
    is_subagent: bool,
}

impl Format for Chat {
    /// The path is `tmp/<project name>/chats/[<parent session>/]<file>`.
    fn start(path: &Path) -> Chat {
        let chats = path.ancestors().find(|folder| folder.ends_with("chats"));
        let parent = path.parent().filter(|folder| Some(*folder) != chats).and_then(Path::file_name);
        let owner = Owner {
            session: parent.or(path.file_stem()).unwrap_or_default().to_string_lossy().into_owned(),
            project: chats.and_then(Path::parent).and_then(project_named),
            // Gemini CLI serves paid keys and enterprise seats, and neither has a quota that can be read.
            billing: Billing::ApiKey,
            ..Owner::default()
        };
        Chat { owner, is_subagent: parent.is_some() }
    }

    fn line(&mut self, line: &[u8], sink: &mut Sink) -> serde_json::Result<()> {
        let record = parse(line)?;
        // An older chat is one document that holds all its messages. One bad message must not hide the rest.
        let first = self.record(&record, sink);
        let each = |message: &&RawValue| self.record(&serde_json::from_str(message.get())?, sink);
        record.messages.iter().map(each).fold(first, Result::and)
    }
}

impl Chat {
    fn record(&mut self, record: &Record, sink: &mut Sink) -> serde_json::Result<()> {
        update(&mut self.owner.session, record.session_id.as_deref().filter(|_| !self.is_subagent));
        if let Some((content, pattern)) = record.content.zip(sink.story_pattern(self.owner.project.as_deref()))
            && record.kind.as_deref() == Some("user")
        {
            let story = prompt_texts(content).find_map(|text| pattern.find(&text));
            self.owner.prompted_story = story.or(self.owner.prompted_story.take());
        }
        if let Some(tokens) = &record.tokens {
            let response = Response {
                id: record.id.as_deref().ok_or_else(|| missing("id"))?.as_bytes(),
                at: record.timestamp.ok_or_else(|| missing("timestamp"))?,
                model: record.model.as_deref().unwrap_or_default(),
                usage: tokens.normalised(),
                copied: false,
                main_thread: !self.is_subagent,
            };
            sink.response(&self.owner, response);
        }
        Ok(())
    }
}

fn project_named(folder: &Path) -> Option<PathBuf> {
    #[derive(Deserialize)]
    struct Registry {
        projects: HashMap<PathBuf, String>,
    }
    let name = folder.file_name()?;
    let registry = std::fs::read(folder.parent()?.with_file_name("projects.json")).unwrap_or_default();
    let projects = serde_json::from_slice(&registry).map_or_default(|registry: Registry| registry.projects);
    Some(projects.into_iter().find(|(_, known)| name == known.as_str()).map_or(name.into(), |(path, _)| path))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record<'a> {
    #[serde(rename = "type", borrow)]
    kind: Option<Text<'a>>,
    session_id: Option<Text<'a>>,
    id: Option<Text<'a>>,
    timestamp: Option<Time>,
    model: Option<Text<'a>>,
    content: Option<&'a RawValue>,
    tokens: Option<WireUsage>,
    #[serde(default)]
    messages: Vec<&'a RawValue>,
}

/// Cached tokens are inside input. Tool prompts are outside input, and thoughts are outside output.
#[derive(Deserialize)]
struct WireUsage {
    input: Option<Tokens>,
    output: Option<Tokens>,
    cached: Option<Tokens>,
    thoughts: Option<Tokens>,
    tool: Option<Tokens>,
}

impl WireUsage {
    fn normalised(&self) -> Usage {
        let [input, output, cached, thoughts, tool] =
            [self.input, self.output, self.cached, self.thoughts, self.tool].map(Option::unwrap_or_default);
        let cache_read = cached.min(input);
        Usage { input: input - cache_read + tool, cache_read, output: output + thoughts, ..Usage::default() }
    }
}
