//! What the governor remembers of one session.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Enforcement;
use crate::config::Budgets;
use crate::model::*;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Session {
    pub vendor: Option<Vendor>,
    /// Where it began. Changing folder later changes no ceiling.
    pub folder: PathBuf,
    /// What the project's file said when it opened, so that loosening it does not help this session.
    pub pinned: Budgets,
    /// The story that the settings last named, and those that an edit of the project's file has replaced.
    pub pinned_story: Option<StoryId>,
    pub former_stories: BTreeSet<StoryId>,
    /// From `CLAUDE_AGENT_FAMILY`, and from a tool argument.
    pub launched_as: Option<Family>,
    pub named_family: Option<Family>,
    /// The first story that it declared. Its cost goes there.
    pub declared_story: Option<StoryId>,
    /// From the branch or a prompt, which the log will show only later.
    pub expected_story: Option<StoryId>,
    /// What a person gave it.
    pub priority: Priority,
    /// It has taken its slot.
    pub open: bool,
    /// Its client tells when it opens and ends.
    pub hooked: bool,
    /// The `run` that started it, and that answers for it to the breaker.
    pub launcher: Option<SessionId>,
    /// For a `run`: the first session that it started, which takes over its slot and hold.
    pub heir: Option<SessionId>,
    /// For a `run`: one of its sessions failed.
    pub failed_within: bool,
    /// Its context before this time is gone.
    pub compacted_at: Time,
    /// What blocked it when it last asked.
    pub blocked_by: Vec<Check>,
    /// What the breaker has been told of it.
    pub outcome: Option<Outcome>,
    pub enforcement: Enforcement,
}

impl Session {
    /// What the breaker is told when the session ends or reports. A session counts once, at its worst.
    /// One that `goes_on` has not succeeded yet, or an agent could clear the count by saying so.
    pub fn settle(&mut self, reported: Outcome, on_token_ceiling: bool, goes_on: bool) -> Option<Outcome> {
        let outcome = match reported {
            _ if on_token_ceiling || self.failed_within => Outcome::Failure,
            Outcome::Success if goes_on || !self.open || !self.blocked_by.is_empty() => return None,
            reported => reported,
        };
        (Some(outcome) > self.outcome).then(|| *self.outcome.insert(outcome))
    }
}
