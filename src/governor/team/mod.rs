//! One ceiling across machines.
//!
//! The rules run on the local store, as ever. Around a decision, an [`exchange`] sends what the team's database lacks
//! and fetches a copy of what the other machines have, all in one transaction there.

mod exchange;
mod sync;
mod trust;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
pub(super) use exchange::{Links, Scope};
use serde::{Deserialize, Serialize};
pub use sync::TeamReport;

use super::Step;
use super::work::Work;
use crate::config::{Database, Project};
use crate::model::*;
use crate::policy::{RATE_OVER, Story};
use crate::store::Change;
use crate::store::team::Elsewhere;

#[derive(Clone, Debug)]
pub(super) struct Team {
    key: i64,
    database: Database,
    /// The project whose file names it. Only work in that project is shared with it.
    root: Option<PathBuf>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TeamState {
    /// How far the database's clock is ahead of ours.
    skew_ms: i64,
    outage: Option<Outage>,
    /// The stories on which the database has holds of ours.
    held: BTreeSet<StoryId>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Outage {
    cause: String,
    failures: u32,
    failed_at: Time,
}

/// The user's openings on every machine, as of `fetched_at`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct TeamOpenings {
    times: Vec<Time>,
    fetched_at: Time,
}

impl Team {
    fn new(database: &Database, root: Option<PathBuf>) -> Option<Team> {
        // A new password is the same team.
        database.secret()?;
        let place = crate::store::team::describe(database).unwrap_or_default();
        let name = format!("{place}/{:?}/{:?}/{root:?}", database.schema, database.table_prefix);
        Some(Team { key: xxhash_rust::xxh3::xxh3_64(name.as_bytes()) as i64, database: database.clone(), root })
    }

    fn document(&self, name: impl std::fmt::Display) -> String {
        format!("team/{:x}/{name}", self.key)
    }
}

impl Step<'_> {
    /// The user's own database comes first, since a project's file cannot loosen theirs.
    pub(super) fn team_of(self, project: &Project) -> Result<Option<Team>> {
        match Team::new(&self.config.audit.db, None) {
            Some(team) => Ok(Some(team)),
            None => self.trusted_team(project),
        }
    }

    pub(super) fn team_here(self) -> Result<Option<Team>> {
        Ok(self.work(&super::Caller::default())?.team)
    }

    pub(super) fn tell_team(self, team: Option<&Team>, change: Change) -> Result<()> {
        team.map_or(Ok(()), |team| self.tx.post(team.key, self.now, change))
    }

    /// Adds what the other machines had when they were last asked.
    pub(super) fn with_team_share(self, team: Option<&Team>, mut story: Story) -> Result<Story> {
        let Some(team) = team else { return Ok(story) };
        let elsewhere: Elsewhere = self.tx.load_or_default(&team.document(format_args!("story/{}", story.id)))?;
        let live =
            |amounts: &[(Money, Time)]| amounts.iter().filter(|(_, ends)| *ends > self.now).map(|part| part.0).sum();
        story.cost_usd += elsewhere.cost;
        story.held_usd += live(&elsewhere.holds);
        story.granted_usd += live(&elsewhere.grants);
        Ok(story)
    }

    /// Oldest first.
    pub(super) fn opening_times(self, team: Option<&Team>) -> Result<Vec<Time>> {
        let user = self.environment.user();
        let local: Vec<_> = self.openings(&user)?.into_iter().map(|(at, _)| at).collect();
        let Some(team) = team else { return Ok(local) };
        let TeamOpenings { mut times, fetched_at } =
            self.tx.load_or_default(&team.document(format_args!("openings/{user}")))?;
        times.extend(local.iter().filter(|at| **at > fetched_at));
        times.retain(|at| self.now - *at < RATE_OVER);
        times.sort();
        Ok(std::cmp::max_by_key(local, times, Vec::len))
    }

    pub(super) fn team_fault(self, work: &Work) -> Result<Option<Finding>> {
        let names_one = work.project.settings.as_ref().is_ok_and(|settings| settings.audit.db.secret().is_some());
        let message = match &work.team {
            Some(team) => self.tx.load_or_default::<TeamState>(&team.document("state"))?.outage.map(|outage| {
                format!("The team's database failed ({}), so this goes by local state. It will catch up.", outage.cause)
            }),
            None if names_one => {
                Some("This project's database is not used until a person runs `usage-governor trust` in it.".into())
            }
            None => self.trusted_root(&work.session.folder)?.map(|_| {
                "This project no longer names its team's database, so this goes by local state. A person can restore \
                 audit.db, or run `usage-governor trust --revoke`."
                    .into()
            }),
        };
        Ok(message.map(|message| Finding::new(Check::Team, Severity::P2, message)))
    }
}
