//! One transaction of a team's database: send, fetch, let the caller decide, and send what that changed.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::{Outage, Team, TeamOpenings, TeamState};
use crate::governor::{Governor, Step};
use crate::model::*;
use crate::policy::{Breaker, Grant, RATE_OVER};
use crate::store::team::{Backend, CostRow, HoldRow, Waiter, connect};
use crate::store::{Change, Pending};

/// Names this home to a team. It has a file of its own, so that a rebuilt store is not counted as a second machine.
const MACHINE_ID: &str = "machine-id";
/// After a failure the database is left alone this long, doubling, so that an outage does not cost each call its limit.
const FIRST_BACK_OFF: Span = Span::seconds(5);
const LONGEST_BACK_OFF: Span = Span::seconds(60);
/// Less than this may be the network's delay. A steady skew gives a change the same time whenever it is sent.
const LEAST_SKEW_MS: i64 = 2000;

/// What a decision needs of the team.
#[derive(Default)]
pub struct Scope {
    /// For a new session: the families whose breakers bind it. Its user's openings come with them.
    pub opening: BTreeSet<Family>,
    pub stories: Vec<StoryId>,
    /// Also send the costs of every other story.
    pub all_costs: bool,
}

/// The open connections, by team.
#[derive(Default)]
pub struct Links(HashMap<i64, Link>);

pub(super) struct Link {
    pub backend: Box<dyn Backend>,
    pub wait: Waiter,
}

struct Exchange<'a> {
    governor: &'a Governor,
    team: &'a Team,
    scope: &'a Scope,
    link: Link,
    machine: String,
    locks: Vec<String>,
    skew: Span,
    last_change: i64,
    costs: Vec<CostRow>,
    holds: Option<Vec<HoldRow>>,
}

impl Governor {
    /// Runs `decide` whatever becomes of the database, and tells whether the exchange was whole.
    pub(in crate::governor) fn exchange<T>(
        &self,
        team: &Team,
        scope: &Scope,
        decide: impl FnOnce() -> Result<T>,
    ) -> Result<(T, bool)> {
        let state: TeamState = self.store.read(|tx| tx.load_or_default(&team.document("state")))?;
        if state.outage.as_ref().is_some_and(|outage| outage.is_resting(self.setting.now())) {
            return Ok((decide()?, false));
        }
        let begun = Exchange::begin(self, team, scope, &state).and_then(|mut exchange| {
            exchange.send()?;
            exchange.fetch()?;
            Ok(exchange)
        });
        let mut exchange = match begun {
            Ok(exchange) => exchange,
            Err(error) => return self.note_outage(team, &error).and_then(|()| Ok((decide()?, false))),
        };
        let answer = decide()?;
        match exchange.send().and_then(|()| exchange.commit()) {
            Ok(()) => Ok((answer, true)),
            Err(error) => self.note_outage(team, &error).map(|()| (answer, false)),
        }
    }

    pub(super) fn note_outage(&self, team: &Team, error: &anyhow::Error) -> Result<()> {
        self.write(|step| {
            step.tx.edit(&team.document("state"), |state: &mut TeamState| {
                // Calls that failed together are one failure.
                let before = state.outage.take().map_or(0, |old| old.failures - u32::from(old.is_resting(step.now)));
                state.outage = Some(Outage {
                    cause: clean(&format!("{error:#}"), 240),
                    failures: before + 1,
                    failed_at: step.now,
                });
                Ok(())
            })
        })
    }

    /// Begins a transaction, on the connection that is kept if that still works.
    pub(super) fn link(&self, team: &Team, locks: &[String]) -> Result<(Link, Time)> {
        let kept = self.links.borrow_mut().0.remove(&team.key);
        let (wait, backend) = match kept {
            Some(Link { wait, backend }) => (wait, Some(backend)),
            None => (Waiter::new()?, None),
        };
        wait.start_clock();
        let begin = |mut backend: Box<dyn Backend>| backend.begin(&wait, locks).map(|now| (backend, now));
        let (backend, now) = match backend.map(begin) {
            Some(Ok(begun)) => begun,
            _ => begin(connect(&wait, &team.database)?)?,
        };
        Ok((Link { backend, wait }, now))
    }
}

impl Outage {
    fn is_resting(&self, now: Time) -> bool {
        let rest = (FIRST_BACK_OFF * 2f64.powi(self.failures.min(10) as i32 - 1)).min(LONGEST_BACK_OFF);
        (self.failed_at..self.failed_at + rest).contains(&now)
    }
}

fn breaker_lock(change: &Change) -> Option<String> {
    match change {
        Change::Ended { family, .. } | Change::BreakerCleared { family } => Some(format!("breaker/{family}")),
        _ => None,
    }
}

fn shifted(breaker: Breaker, by: Span) -> Breaker {
    Breaker {
        last_failure: breaker.last_failure.map(|at| at + by),
        tripped_at: breaker.tripped_at.map(|at| at + by),
        ..breaker
    }
}

impl<'a> Exchange<'a> {
    fn begin(governor: &'a Governor, team: &'a Team, scope: &'a Scope, state: &TeamState) -> Result<Self> {
        let machine = governor.setting.home.random_name(MACHINE_ID)?;
        // This machine's own exchanges take turns, so that an older figure never overwrites a newer one.
        let mut locks = vec![format!("machine/{machine}")];
        locks.extend(scope.stories.iter().map(|story| format!("story/{story}")));
        locks.extend((!scope.opening.is_empty()).then(|| format!("user/{}", governor.setting.environment.user())));
        let pending = governor.store.read(|tx| tx.outbox(team.key, 0))?;
        locks.extend(pending.iter().filter_map(|(_, pending)| breaker_lock(&pending.change)));
        let (link, now) = governor.link(team, &locks)?;
        let measured = (now - governor.setting.now()).0;
        let skew = Span(if (measured - state.skew_ms).abs() < LEAST_SKEW_MS { state.skew_ms } else { measured });
        Ok(Exchange {
            governor,
            team,
            scope,
            link,
            machine,
            locks,
            skew,
            last_change: 0,
            costs: Vec::new(),
            holds: None,
        })
    }

    fn send(&mut self) -> Result<()> {
        let (team, scope) = (self.team, self.scope);
        let (pending, costs, holds) = self.governor.read(|step| {
            // A decision changes no cost, so they are sent once, before it.
            let wanted =
                scope.stories.iter().map(Some).chain(scope.all_costs.then_some(None)).filter(|_| self.holds.is_none());
            let costs: Result<Vec<_>> =
                wanted.map(|story| step.tx.unsent_costs(team.key, team.root.as_deref(), story)).collect();
            Ok((
                step.tx.outbox(team.key, self.last_change)?,
                costs?.concat(),
                step.hold_rows(&scope.stories, self.skew)?,
            ))
        })?;
        for (number, pending) in pending {
            if breaker_lock(&pending.change).is_some_and(|lock| !self.locks.contains(&lock)) {
                break;
            }
            self.apply(pending)?;
            self.last_change = number;
        }
        let Link { backend, wait } = &mut self.link;
        let is_first = self.holds.is_none();
        if let Some(stories) = backend.stories() {
            if !costs.is_empty() {
                stories.put_costs(wait, &self.machine, &self.governor.setting.environment.user(), &costs)?;
                self.costs.extend(costs);
            }
            if !is_first && !scope.stories.is_empty() {
                stories.put_holds(wait, &self.machine, &scope.stories, &holds)?;
            }
        }
        self.holds = Some(holds);
        Ok(())
    }

    fn apply(&mut self, Pending { id, at, change }: Pending) -> Result<()> {
        let (Link { backend, wait }, at) = (&mut self.link, at + self.skew);
        if !backend.is_new(wait, &id)? {
            return Ok(());
        }
        let (family, ending) = match change {
            Change::Opened { user, family } => return backend.add_opening(wait, &user, &family, at),
            Change::Granted { story, grant } => {
                let grant = Grant { expires_at: grant.expires_at + self.skew, ..grant };
                return backend
                    .stories()
                    .map_or(Ok(()), |stories| stories.add_grant(wait, &self.machine, &story, &grant));
            }
            Change::Ended { family, outcome, cooldown_ms } => (family, Some((outcome, Span(cooldown_ms)))),
            Change::BreakerCleared { family } => (family, None),
        };
        let before = backend.breaker(wait, &family)?;
        let after = match ending {
            // Where ids are not kept, only its time tells that a failure was sent before.
            Some((Outcome::Failure, _)) if !backend.remembers_changes() && before.last_failure == Some(at) => before,
            Some((Outcome::Failure, cooldown)) => before.fed(Outcome::Failure, at, cooldown),
            // News that comes late clears nothing that has failed since.
            _ if before.last_failure > Some(at + Span(LEAST_SKEW_MS)) => before,
            Some((outcome, cooldown)) => before.fed(outcome, at, cooldown),
            None => Breaker::default(),
        };
        match after == before {
            true => Ok(()),
            false => backend.set_breaker(wait, &family, Some(after).filter(|after| *after != Breaker::default())),
        }
    }

    fn fetch(&mut self) -> Result<()> {
        let (Link { backend, wait }, Scope { opening, stories, .. }) = (&mut self.link, self.scope);
        let (team, back, fetched_at) = (self.team, Span(-self.skew.0), self.governor.setting.now());
        let user = (!opening.is_empty()).then(|| self.governor.setting.environment.user());
        let openings =
            user.as_ref().map(|user| backend.openings(wait, user, fetched_at + self.skew - RATE_OVER)).transpose()?;
        let breakers: Vec<_> = opening.iter().map(|family| backend.breaker(wait, family)).collect::<Result<_>>()?;
        let shares = backend.stories().map(|shared| shared.elsewhere(wait, &self.machine, stories)).transpose()?;
        self.governor.write_if_needed(|step| {
            if let Some((user, times)) = user.as_ref().zip(openings.as_ref()) {
                let times = times.iter().map(|at| *at + back).collect();
                step.tx.save(&team.document(format_args!("openings/{user}")), &TeamOpenings { times, fetched_at })?;
            }
            // The team's breaker is the truth, unless it has yet to hear from us.
            if step
                .tx
                .outbox(team.key, self.last_change)?
                .iter()
                .all(|(_, pending)| breaker_lock(&pending.change).is_none())
            {
                opening
                    .iter()
                    .zip(&breakers)
                    .try_for_each(|(family, state)| step.adopt_breaker(family, shifted(*state, back)))?;
            }
            for (story, mut share) in stories.iter().zip(shares.iter().flatten().cloned()) {
                share.holds.iter_mut().chain(&mut share.grants).for_each(|(_, ends)| *ends = *ends + back);
                step.tx.put(&team.document(format_args!("story/{story}")), share)?;
            }
            step.tx.edit(&team.document("state"), |state: &mut TeamState| {
                (state.skew_ms, state.outage) = (self.skew.0, None);
                state.held.extend(stories.iter().cloned());
                Ok(())
            })
        })
    }

    fn commit(mut self) -> Result<()> {
        self.link.backend.commit(&self.link.wait)?;
        let (team, stories, holds) = (self.team, &self.scope.stories, self.holds.unwrap_or_default());
        self.governor.links.borrow_mut().0.insert(team.key, self.link);
        self.governor.write(|step| {
            step.tx.mark_sent(team.key, self.last_change, &self.costs)?;
            step.tx.edit(&team.document("state"), |state: &mut TeamState| {
                state.held.retain(|story| !stories.contains(story) || holds.iter().any(|hold| hold.story == *story));
                state.held.extend(holds.iter().map(|hold| hold.story.clone()));
                Ok(())
            })
        })
    }
}

impl Step<'_> {
    fn hold_rows(self, stories: &[StoryId], skew: Span) -> Result<Vec<HoldRow>> {
        let mut rows = Vec::new();
        for hold in self.holds()?.iter().filter(|hold| hold.left() > Money::ZERO) {
            let row = |story: &StoryId| HoldRow {
                story: story.clone(),
                left: hold.left(),
                expires_at: hold.expires_at() + skew,
            };
            rows.extend(hold.stories.iter().filter(|story| stories.contains(story)).map(row));
        }
        Ok(rows)
    }
}
