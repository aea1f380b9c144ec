//! What a person wants to know at a glance: the status, who is spending, and what awaits them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::overrides::GRANT_HOURS;
use super::{Caller, Governor, Loosening, Raise, ResetRequest, Status, Step};
use crate::model::*;

const MOST_BURNERS: usize = 3;
/// A spent story that nobody has worked on for this long is taken to be finished.
const STORY_AWAITS_FOR: Span = Span::days(1);

pub struct Overview {
    pub at: Time,
    pub status: Status,
    pub awaiting: Vec<Awaiting>,
    /// Dearest first.
    pub burners: Vec<Burner>,
}

/// A decision that only a person can make.
pub struct Awaiting {
    pub message: String,
    pub command: String,
}

/// A session, and what it has cost over the last [`Burner::OVER`].
pub struct Burner {
    pub session: SessionId,
    pub cost: Money,
    pub origin: Option<Origin>,
}

impl Burner {
    pub const OVER: Span = Span::minutes(15);
}

impl Governor {
    pub fn overview(&self, only: Option<Vendor>) -> Result<Overview> {
        let status = self.status(&Caller::default(), only)?;
        self.read(|step| {
            let resets = status.candidates.iter().filter(|candidate| candidate.confirmable).filter_map(|candidate| {
                let CandidateView { vendor, window, id, evidence, .. } = candidate.clone();
                let message = format!("The {vendor} {} quota seems to have been reset early. {evidence}", window?);
                Some((message, Loosening::Reset(ResetRequest { vendor, window: window?, candidate_id: id })))
            });
            let breakers = step.tripped_breakers()?.into_iter().map(|(family, state, until)| {
                let (failures, left) = (state.failures, until - step.now);
                let message = format!("{family} failed {failures} sessions in a row, so none may start for {left}.");
                (message, Loosening::Breaker(family))
            });
            let all = resets.chain(breakers).chain(step.spent_stories(&status)?);
            let awaiting = all.map(|(message, decision)| Awaiting { message, command: decision.command() }).collect();
            Ok(Overview { at: step.now, awaiting, burners: step.burners(only)?, status: status.clone() })
        })
    }
}

impl Step<'_> {
    fn spent_stories(self, status: &Status) -> Result<Vec<(String, Loosening)>> {
        let here = status.ceilings.stories.iter().map(|story| (story.id.clone(), Some(self.environment.cwd.clone())));
        let active = self.tx.active_stories(self.now - STORY_AWAITS_FOR)?.into_iter();
        let folders: BTreeMap<_, _> = active.map(|(id, folder)| (id, folder.map(PathBuf::from))).chain(here).collect();
        let (team, mut ceilings, mut spent) = (self.team_here()?, BTreeMap::new(), Vec::new());
        for (id, folder) in folders {
            let ceiling =
                *ceilings.entry(folder).or_insert_with_key(|folder| self.ceilings_in(folder.as_deref()).story);
            let story = self.story(team.as_ref(), id, &[])?;
            spent.extend(ceiling.filter(|ceiling| story.is_spent(*ceiling)).map(|ceiling| (story, ceiling)));
        }
        spent.sort_by_key(|(story, _)| Reverse(story.cost_usd));
        let decision = |(story, ceiling): (crate::policy::Story, Money)| {
            let most = ceiling + story.granted_usd;
            let message = format!("Story {} has cost {} of {most}, so its work is stopped.", story.id, story.cost_usd);
            // As much room again as a new story has.
            let amount = Money::usd((story.cost_usd - story.granted_usd).as_usd().ceil().max(1.0));
            let raise = Raise { story: story.id, amount, reason: "WHY".into(), hours: GRANT_HOURS, ceiling: None };
            (message, Loosening::Ceiling(raise))
        };
        Ok(spent.into_iter().map(decision).collect())
    }

    fn burners(self, only: Option<Vendor>) -> Result<Vec<Burner>> {
        let mut burners = Vec::new();
        for (session, totals) in self.tx.totals(GroupBy::Session, Some(self.now - Burner::OVER), None)? {
            let session = SessionId::from(session.as_str());
            let origin = self.tx.activity(&session)?.map(|activity| activity.origin);
            if only.is_none_or(|only| origin.as_ref().is_some_and(|origin| origin.vendor == only)) {
                burners.push(Burner { session, cost: totals.cost_usd, origin });
            }
        }
        burners.sort_by_key(|burner| Reverse(burner.cost));
        burners.truncate(MOST_BURNERS);
        Ok(burners)
    }
}
