//! Work has ended: free its hold, and feed the breaker.

use std::sync::Arc;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::work::Work;
use super::{Caller, Governor, Step};
use crate::model::*;
use crate::policy::Session;
use crate::store::Change;

/// The ledger is never edited, so a count of tokens that is sent as dollars would stay for good.
const LARGEST_REPORT: Money = Money(1_000_000_000);

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FinishRequest {
    pub outcome: Outcome,
    pub session_id: Option<SessionId>,
    pub agent_family: Option<Family>,
    /// What the task cost, if your logs cannot be read
    pub cost_usd: Option<Money>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finished {
    pub freed_usd: Money,
    pub agent_family: Family,
    pub consecutive_failures: u32,
    pub breaker_tripped: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

impl Governor {
    pub fn finish_work(&self, caller: &Caller, request: &FinishRequest) -> Result<Finished> {
        ensure!(
            request.cost_usd <= Some(LARGEST_REPORT),
            "`costUsd` is one task's cost in USD, at most {LARGEST_REPORT}"
        );
        let caller = &self.meet(caller, request.session_id.as_ref())?;
        let (family, cooldown, freed_usd, stories) = self.write(|step| {
            let mut work = step.work(caller)?;
            let stories = step.stories_of(&work, None);
            work.session.named_family = request.agent_family.clone().or(work.session.named_family.take());
            if let Some(cost) = request.cost_usd {
                step.charge(&work, cost)?;
            }
            let goes_on = work.session.hooked;
            let (freed_usd, family) = (step.settle(&mut work, request.outcome, goes_on)?, work.family());
            if !goes_on {
                // No hook will say that the session has ended, so this does. The next check opens a new one.
                let Session { vendor, folder, launched_as, launcher, declared_story, .. } = work.session;
                // What its log shows is still charged to that story, which therefore still binds it.
                let declared_story = declared_story.filter(|_| work.activity.is_some());
                work.session = Session { vendor, folder, launched_as, launcher, declared_story, ..Session::default() };
            }
            step.save(&work)?;
            Ok((family, work.ceilings.cooldown.unwrap_or_default(), freed_usd, stories))
        })?;
        self.share(caller, Some(&family), &stories)?;
        let (breaker, fault) = self.write_if_needed(|step| {
            Ok((step.breaker(&family)?.at(step.now, cooldown), step.team_fault(&step.work(caller)?)?))
        })?;
        let warning = fault.map(|fault| fault.message);
        let (consecutive_failures, breaker_tripped) = (breaker.failures, breaker.tripped_at.is_some());
        Ok(Finished { freed_usd, agent_family: family, consecutive_failures, breaker_tripped, warning })
    }

    /// Keeps the hold of work that is alive but makes no calls.
    pub fn keep_alive(&self, session: &SessionId) -> Result<()> {
        self.write_if_needed(|step| {
            let heir = step.tx.session(session)?.and_then(|run| run.heir);
            step.renew_hold(heir.as_ref().unwrap_or(session))
        })?;
        self.share(&Caller { session: Some(session.clone()), ..Caller::default() }, None, &[])
    }
}

impl Step<'_> {
    /// Gives what was still held.
    pub(super) fn settle(self, work: &mut Work, reported: Outcome, goes_on: bool) -> Result<Money> {
        let mut freed = Money::ZERO;
        for session in work.id.iter().chain(&work.session.heir) {
            freed += self.free_hold(session, |_| true)?.map_or_default(|hold| hold.left());
        }
        let on_token_ceiling = work.session.blocked_by.contains(&Check::Tokens)
            || work.ceilings.tokens.is_some_and(|most| work.context() >= most);
        let outcome = work.session.settle(reported, on_token_ceiling, goes_on);
        if let Some(launcher) = &work.session.launcher
            && let Some(mut run) = self.tx.session(launcher)?.filter(|run| run.open)
        {
            // The run answers for its sessions when it ends. Their success would only clear the count before that.
            run.blocked_by.extend(&work.session.blocked_by);
            run.failed_within |= outcome == Some(Outcome::Failure);
            self.tx.save_session(launcher, &run, self.now)?;
        } else if let Some((outcome, cooldown)) = outcome.zip(work.ceilings.cooldown) {
            // A failure that we measured counts against the derived family too, whatever name the agent took.
            for family in if on_token_ceiling { work.families() } else { [work.family()].into() } {
                self.change_breaker(work, &family, |breaker| breaker.fed(outcome, self.now, cooldown))?;
                self.tell_team(work.team.as_ref(), Change::Ended { family, outcome, cooldown_ms: cooldown.0 })?;
            }
        }
        Ok(freed)
    }

    /// The ledger knows one story for a session, so a later task for another story gets a session of its own there.
    /// Its `cost` draws the hold down all the same.
    fn payer(self, work: &Work, session: SessionId, cost: Money) -> Result<SessionId> {
        let declared_story = work.session.declared_story.clone();
        if self.tx.declared_story(&session)? == declared_story {
            return Ok(session);
        }
        self.edit_holds(|holds| {
            for hold in holds.iter_mut().filter(|hold| hold.session == session) {
                hold.booked_elsewhere += cost;
            }
        })?;
        let payer = SessionId::from(format!("{session}/{}", declared_story.as_deref().unwrap_or("-")).as_str());
        self.tx.save_session(&payer, &Session { declared_story, ..Session::default() }, self.now)?;
        Ok(payer)
    }

    /// Adds to the ledger what the agent says it spent, beyond what was measured.
    fn charge(self, work: &Work, cost: Money) -> Result<()> {
        let session = work.id.clone().unwrap_or("unknown".into());
        let hold = self.holds()?.into_iter().find(|hold| hold.session == session);
        let measured = match (&hold, &work.activity) {
            (Some(hold), _) => hold.burnt,
            (None, Some(_)) => self.tx.session_cost(&session)?,
            (None, None) => Money::ZERO,
        };
        if cost <= measured {
            return Ok(());
        }
        let vendor = hold.and_then(|hold| hold.vendor).or(work.session.vendor);
        let origin = Origin {
            // Of the four, only this vendor's logs are never read.
            vendor: vendor.unwrap_or(Vendor::Xai),
            session: self.payer(work, session, cost - measured)?,
            project: Some(work.session.folder.clone()),
            story: self
                .stories_of(work, None)
                .into_iter()
                .find(|story| Some(story) != work.session.declared_story.as_ref()),
            pool: Pool { account: None, billing: Billing::ApiKey, model: "(reported)".into() },
        };
        let request = Request {
            key: uuid::Uuid::new_v4().as_u64_pair().0 as i64,
            at: self.now,
            origin: Arc::new(origin),
            usage: Usage { reported: cost - measured, ..Usage::default() },
            copied: false,
            main_thread: false,
        };
        let found = crate::logs::Found { requests: vec![request], ..Default::default() };
        self.ingest(super::ingest::Batch { found, files: Vec::new() }).map(drop)
    }
}
