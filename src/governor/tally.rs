//! What the ceilings count: openings, breakers, holds and grants.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Step;
use super::team::Team;
use super::work::Work;
use crate::model::*;
use crate::policy::*;
use crate::store::{Change, mirrors};

const HOLDS: &str = "holds";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct StoredBreaker {
    state: Breaker,
    /// The projects that hold a mirror of it.
    mirrors: BTreeSet<PathBuf>,
}

impl Step<'_> {
    /// Oldest first. One that a wrong clock put far in the future is dropped.
    pub(super) fn openings(self, user: &UserId) -> Result<Vec<(Time, Family)>> {
        let mut openings: Vec<(Time, Family)> = self.tx.load_or_default(&format!("openings/{user}"))?;
        openings.retain(|(at, _)| self.now - *at < RATE_OVER && *at - self.now < RATE_OVER);
        openings.sort();
        Ok(openings)
    }

    pub(super) fn take_slot(self, work: &mut Work) -> Result<()> {
        let user = self.environment.user();
        let mut openings = self.openings(&user)?;
        openings.push((self.now, work.family()));
        self.tx.save(&format!("openings/{user}"), &openings)?;
        work.session.open = true;
        work.mirror_folder().inspect(|folder| mirrors::write_rate(folder, &user, &openings));
        self.tell_team(work.team.as_ref(), Change::Opened { user, family: work.family() })
    }

    pub(super) fn breaker(self, family: &Family) -> Result<Breaker> {
        Ok(self.tx.load_or_default::<StoredBreaker>(&format!("breaker/{family}"))?.state)
    }

    /// The breakers that are tripped now, each with the end of its cooldown.
    pub(super) fn tripped_breakers(self) -> Result<Vec<(Family, Breaker, Time)>> {
        let mut stored = self.tx.load_all::<StoredBreaker>("breaker/")?;
        stored.retain(|(_, breaker)| breaker.state.tripped_at.is_some());
        let tripped = |(family, StoredBreaker { state, mirrors }): (String, StoredBreaker)| {
            let cooldown = self.ceilings_in(mirrors.first().map(PathBuf::as_path)).cooldown?;
            Some((family.as_str().into(), state, state.tripped_until(self.now, cooldown)?))
        };
        Ok(stored.into_iter().filter_map(tripped).collect())
    }

    /// Changes a family's breaker for `work`, with its mirror.
    pub(super) fn change_breaker(
        self,
        work: &Work,
        family: &Family,
        change: impl Fn(Breaker) -> Breaker,
    ) -> Result<()> {
        let name = format!("breaker/{family}");
        let mut stored: StoredBreaker = self.tx.load_or_default(&name)?;
        let state = change(stored.state);
        if std::mem::replace(&mut stored.state, state) == state {
            return Ok(());
        }
        stored.mirrors.extend(work.mirror_folder().filter(|_| *family == work.family()).map(PathBuf::from));
        self.tx.save(&name, &stored)?;
        let Breaker { failures, tripped_at, .. } = state;
        self.journal(&Event::BreakerChanged { agent_family: family.clone(), failures, tripped_at })?;
        stored.mirrors.iter().for_each(|folder| mirrors::write_breaker(folder, state));
        Ok(())
    }

    /// Takes the team's state of a breaker for our own.
    pub(super) fn adopt_breaker(self, family: &Family, state: Breaker) -> Result<()> {
        self.tx.edit(&format!("breaker/{family}"), |stored: &mut StoredBreaker| {
            if std::mem::replace(&mut stored.state, state) != state {
                stored.mirrors.iter().for_each(|folder| mirrors::write_breaker(folder, state));
            }
            Ok(())
        })
    }

    pub(super) fn clear_breaker(self, family: &Family) -> Result<()> {
        let name = format!("breaker/{family}");
        let stored: StoredBreaker = self.tx.load_or_default(&name)?;
        self.tx.forget(&name)?;
        stored.mirrors.iter().for_each(|folder| mirrors::delete_breaker(folder));
        Ok(())
    }

    /// The live holds, each drawn down by what its session has spent.
    pub(super) fn holds(self) -> Result<Vec<Hold>> {
        let mut holds: Vec<Hold> = self.tx.load_or_default(HOLDS)?;
        holds.retain(|hold| hold.expires_at() > self.now);
        for hold in &mut holds {
            hold.draw_down(self.tx.session_cost(&hold.session)?);
        }
        Ok(holds)
    }

    pub(super) fn edit_holds<T>(self, change: impl FnOnce(&mut Vec<Hold>) -> T) -> Result<T> {
        self.tx.edit(HOLDS, |holds: &mut Vec<Hold>| {
            holds.retain(|hold| hold.expires_at() > self.now);
            Ok(change(holds))
        })
    }

    /// Frees a session's hold if it is `done`, learns from it, and gives it back as it stood.
    pub(super) fn free_hold(self, session: &SessionId, done: impl Fn(&Hold) -> bool) -> Result<Option<Hold>> {
        let freed =
            self.edit_holds(|holds| holds.extract_if(.., |hold| hold.session == *session && done(hold)).last())?;
        let Some(mut hold) = freed else { return Ok(None) };
        hold.draw_down(self.tx.session_cost(session)?);
        if let Some(vendor) = hold.vendor {
            self.tx.edit(&format!("tasks/{vendor}"), |costs: &mut TaskCosts| {
                costs.learn(hold.burnt);
                Ok(())
            })?;
        }
        Ok(Some(hold))
    }

    pub(super) fn learned_estimate(self, vendor: Option<Vendor>) -> Result<Estimate> {
        let costs = vendor.map(|vendor| self.tx.load_or_default::<TaskCosts>(&format!("tasks/{vendor}")));
        Ok(costs.transpose()?.unwrap_or_default().estimate())
    }

    pub(super) fn grants(self, story: &StoryId) -> Result<Vec<Grant>> {
        let mut grants: Vec<Grant> = self.tx.load_or_default(&format!("grants/{story}"))?;
        grants.retain(|grant| grant.expires_at > self.now);
        Ok(grants)
    }

    pub(super) fn add_grant(self, story: &StoryId, grant: Grant) -> Result<()> {
        self.tx.save(&format!("grants/{story}"), &[self.grants(story)?, vec![grant]].concat())
    }

    pub(super) fn story(self, team: Option<&Team>, id: StoryId, holds: &[Hold]) -> Result<Story> {
        self.with_team_share(
            team,
            Story {
                cost_usd: self.tx.story_cost(&id)?,
                held_usd: holds.iter().filter(|hold| hold.stories.contains(&id)).map(Hold::left).sum(),
                granted_usd: self.grants(&id)?.iter().map(|grant| grant.amount_usd).sum(),
                id,
            },
        )
    }
}
