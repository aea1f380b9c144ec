//! When the governor talks to a team's database: around an admission, after a change, and in the background.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::{Scope, Team, TeamState};
use crate::governor::work::Work;
use crate::governor::{Caller, Diagnosis, Governor, Step};
use crate::model::*;
use crate::store::team::{TeamRow, describe};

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
            let Some(team) = work.team.clone() else { return Ok(None) };
            // A hold that was freed here is freed there too, whichever story it was on.
            let (mut scope, holds) = (scope(step, &work), step.holds()?);
            let mut freed = step.tx.load_or_default::<TeamState>(&team.document("state"))?.held;
            freed.retain(|story| {
                !scope.stories.contains(story) && holds.iter().all(|hold| !hold.stories.contains(story))
            });
            scope.stories.extend(freed);
            Ok(Some((team, scope)))
        })?;
        match found {
            Some((team, scope)) => self.exchange(&team, &scope, decide).map(|(answer, whole)| (answer, !whole)),
            None => Ok((decide()?, false)),
        }
    }

    /// Sends what has just changed, and refreshes the copy of all that binds the caller.
    pub fn share(&self, caller: &Caller, family: Option<&Family>, stories: &[StoryId]) -> Result<()> {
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
        let (stories, has_failed) = self.read(|step| {
            let is_teams = |project: &Option<String>| {
                team.root
                    .as_ref()
                    .is_none_or(|root| project.as_ref().is_some_and(|project| Path::new(project).starts_with(root)))
            };
            let TeamState { held: mut stories, outage, .. } = step.tx.load_or_default(&team.document("state"))?;
            let active = step.tx.active_stories(step.now - ACTIVE_FOR)?.into_iter();
            stories.extend(active.filter(|(_, project)| is_teams(project)).map(|(story, _)| story));
            Ok((stories, outage.is_some()))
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
        let is_due = has_failed || before != (None, None) || !scope.stories.is_empty();
        while is_due && self.exchange(team, &scope, || Ok(()))?.1 {
            let after = backlog()?;
            if after == (None, None) || std::mem::replace(&mut before, after) == after {
                break;
            }
        }
        Ok(())
    }

    /// A person is asking, so the database is tried even while it is being left alone.
    fn reach(&self, team: &Team) -> Result<()> {
        self.link(team, &[]).map(drop).or_else(|error| self.note_outage(team, &error).and(Err(error)))?;
        self.write(|step| {
            step.tx.edit(&team.document("state"), |state: &mut TeamState| {
                state.outage = None;
                Ok(())
            })
        })?;
        self.sync(team)?;
        let state: TeamState = self.store.read(|tx| tx.load_or_default(&team.document("state")))?;
        state.outage.map_or(Ok(()), |outage| bail!(outage.cause))
    }

    /// Nothing where no database is named.
    pub(in crate::governor) fn diagnose_team(&self) -> Result<Option<Diagnosis>> {
        let (team, fault) = self.read(|step| {
            let work = step.work(&Caller::default())?;
            Ok((work.team.clone(), step.team_fault(&work)?))
        })?;
        let Some(team) = team else {
            return Ok(fault.map(|fault| Diagnosis::warning("team", fault.message, "run `usage-governor trust`")));
        };
        Ok(Some(match self.reach(&team).and_then(|()| describe(&team.database)) {
            Ok(place) => Diagnosis::ok("team", clean(&format!("the {place} answers"), 400)),
            Err(error) => Diagnosis::fault(
                "team",
                clean(&format!("the database failed, so the ceilings count only this machine: {error:#}"), 400),
                "check audit.db, and that the server can be reached",
            ),
        }))
    }

    pub fn team_report(&self) -> Result<TeamReport> {
        let team = self.read(|step| step.team_here())?;
        let team =
            team.context("no team database is in use here; set audit.db.connectionString, and `trust` a project's")?;
        let rows = self.reach(&team).and_then(|()| self.link(&team, &[])).and_then(|(mut link, _)| {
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
            stories: by(|row| row.story.as_deref().unwrap_or(NONE)),
            users: by(|row| &row.user),
            models: by(|row| &row.model),
            total_usd: rows.iter().map(|row| row.cost_usd).sum(),
        })
    }
}
