//! When the governor talks to a team's database: around an admission, after a change, and in the background.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use super::{Scope, Team, TeamState};
use crate::governor::work::Work;
use crate::governor::{Caller, Governor, Step};
use crate::model::*;
use crate::store::team::TeamRow;

/// The copy of a story is kept fresh for this long after its last request here.
const ACTIVE_FOR: Span = Span::hours(1);

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TeamReport {
    pub stories: Vec<TeamCost>,
    pub users: Vec<TeamCost>,
    pub models: Vec<TeamCost>,
    pub total_usd: Money,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TeamCost {
    pub key: String,
    pub cost_usd: Money,
}

impl Governor {
    /// Runs `decide` within an exchange with the caller's team, if it has one. Also tells whether that failed.
    pub(in crate::governor) fn with_team<T>(
        &self,
        caller: &Caller,
        scope: impl Fn(Step, &Work) -> Scope,
        decide: impl FnOnce() -> Result<T>,
    ) -> Result<(T, bool)> {
        let found = self.write_if_needed(|step| {
            if !step.may_have_team()? {
                return Ok(None);
            }
            let work = step.work(caller)?;
            Ok(work.team.clone().map(|team| (team, scope(step, &work))))
        })?;
        match found {
            Some((team, scope)) => self.exchange(&team, &scope, decide).map(|(answer, whole)| (answer, !whole)),
            None => Ok((decide()?, false)),
        }
    }

    /// Sends what has just changed, and refreshes the copy of all that binds the caller.
    pub(in crate::governor) fn share(
        &self,
        caller: &Caller,
        family: Option<&Family>,
        stories: &[StoryId],
    ) -> Result<()> {
        let scope = |step: Step, work: &Work| Scope {
            opening: work.families().into_iter().chain(family.cloned()).collect(),
            stories: [step.stories_of(work, None), stories.to_vec()].concat(),
            all_costs: false,
        };
        self.with_team(caller, scope, || Ok(())).map(drop)
    }

    /// Catches every team up, and refreshes the copies that the per-tool hooks read.
    pub fn sync_teams(&self) -> Result<()> {
        self.read(|step| step.teams())?.iter().try_for_each(|team| self.sync(team))
    }

    fn sync(&self, team: &Team) -> Result<()> {
        let stories = self.read(|step| {
            let is_teams = |project: &Option<String>| {
                team.root
                    .as_ref()
                    .is_none_or(|root| project.as_ref().is_some_and(|project| Path::new(project).starts_with(root)))
            };
            let mut stories = step.tx.load_or_default::<TeamState>(&team.document("state"))?.held;
            let active = step.tx.active_stories(step.now - ACTIVE_FOR)?.into_iter();
            stories.extend(active.filter(|(_, project)| is_teams(project)).map(|(story, _)| story));
            Ok(stories)
        })?;
        let scope = Scope { stories: stories.into_iter().collect(), all_costs: true, ..Scope::default() };
        let backlog = || {
            self.store.read(|tx| {
                let costs = tx.unsent_costs(team.key, team.root.as_deref(), None)?;
                Ok((tx.outbox(team.key, 0)?.first().map(|(number, _)| *number), costs.first().map(|row| row.origin)))
            })
        };
        // A long backlog takes several exchanges. One that does not shrink is of costs that this database does not take.
        let mut before = backlog()?;
        while (before != (None, None) || !scope.stories.is_empty()) && self.exchange(team, &scope, || Ok(()))?.1 {
            let after = backlog()?;
            if after == (None, None) || std::mem::replace(&mut before, after) == after {
                break;
            }
        }
        Ok(())
    }

    pub fn team_report(&self) -> Result<TeamReport> {
        let team = self.read(|step| step.team_here())?;
        let team =
            team.context("no team database is in use here; set audit.db.connectionString, and `trust` a project's")?;
        self.sync(&team)?;
        let rows = self.link(&team, &[]).and_then(|(mut link, _)| {
            link.backend
                .stories()
                .context("SQL Server holds no costs; `report --team` needs PostgreSQL")?
                .totals(&link.wait)
        });
        let rows = rows.context("cannot read the team's database")?;
        let by = |key: fn(&TeamRow) -> &str| {
            let mut sums = BTreeMap::<&str, Money>::new();
            rows.iter().for_each(|row| *sums.entry(key(row)).or_default() += row.cost_usd);
            let mut costs: Vec<_> =
                sums.into_iter().map(|(key, cost_usd)| TeamCost { key: key.into(), cost_usd }).collect();
            costs.sort_by_key(|cost| std::cmp::Reverse(cost.cost_usd));
            costs
        };
        Ok(TeamReport {
            stories: by(|row| row.story.as_deref().unwrap_or("(none)")),
            users: by(|row| &row.user),
            models: by(|row| &row.model),
            total_usd: rows.iter().map(|row| row.cost_usd).sum(),
        })
    }
}
