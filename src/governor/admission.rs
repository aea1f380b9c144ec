//! May this work start, or go on?

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::scan::INCOMPLETE;
use super::team::Scope;
use super::work::Work;
use super::{Caller, Governor, Step};
use crate::model::*;
use crate::policy::*;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AdmissionRequest {
    pub session_id: Option<SessionId>,
    /// anthropic, openai, google or xai
    pub vendor: Option<Vendor>,
    pub model: Option<ModelId>,
    pub agent_family: Option<Family>,
    /// The ticket that this work is for
    pub user_story_id: Option<StoryId>,
    pub context_tokens: Option<Tokens>,
    pub expected_output_tokens: Option<Tokens>,
    /// Held for you until finish_work
    pub estimated_cost_usd: Option<Money>,
    /// USD that the story has cost so far
    pub accumulated_cost: Option<Money>,
    /// low waits when quota is tight; only a person can grant high
    pub priority: Option<Priority>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Admission {
    pub decision: Decision,
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_at: Option<Time>,
    /// Another vendor with room.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alternative_vendor: Option<Vendor>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    /// A session that has no task yet.
    Idle,
    NewTask,
    Running,
}

impl Governor {
    /// Checks and, if the work is admitted, takes its slot and its hold. A caller with no session only looks.
    pub fn check_admission(&self, caller: &Caller, request: &AdmissionRequest) -> Result<Admission> {
        let caller = &self.meet(caller, request.session_id.as_ref())?;
        let scope = |step: Step, work: &Work| step.scope(work, request, work.is_new);
        match self.with_team(caller, scope, || self.admit(caller, request))? {
            // The team's database may have failed after the decision. Asking again changes nothing, and says so.
            (admission, true) if admission.findings.iter().all(|finding| finding.check != Check::Team) => {
                self.admit(caller, request)
            }
            (admission, _) => Ok(admission),
        }
    }

    fn admit(&self, caller: &Caller, request: &AdmissionRequest) -> Result<Admission> {
        self.write_if_needed(|step| {
            let mut work = step.work(caller)?;
            let findings = step.judge(&mut work, caller, request, Stage::NewTask)?;
            step.save(&work)?;
            let is_tight = findings.iter().any(|finding| finding.check == Check::Quota);
            let alternative_vendor = if is_tight { step.vendor_with_room(request.vendor(&work))? } else { None };
            Ok(Admission {
                decision: Decision::from(&findings),
                retry_at: retry_time(&findings),
                findings,
                alternative_vendor,
            })
        })
    }
}

impl AdmissionRequest {
    fn vendor(&self, work: &Work) -> Option<Vendor> {
        self.vendor.or_else(|| Vendor::of_model(self.model.as_ref()?)).or(work.session.vendor)
    }
}

impl Step<'_> {
    pub(super) fn scope(self, work: &Work, request: &AdmissionRequest, opens: bool) -> Scope {
        let families = work.families().into_iter().chain(request.agent_family.clone());
        let stories = self.stories_of(work, request.user_story_id.as_ref());
        Scope { opening: families.filter(|_| opens).collect(), stories, all_costs: false }
    }

    /// The one decision behind every tool, hook and command.
    pub(super) fn judge(
        self,
        work: &mut Work,
        caller: &Caller,
        request: &AdmissionRequest,
        stage: Stage,
    ) -> Result<Vec<Finding>> {
        work.session.open &= !work.is_new;
        self.inherit_from_launcher(work)?;
        self.keep_story(work)?;
        let is_new = !work.session.open;
        if is_new {
            work.session.named_family = request.agent_family.clone().or(work.session.named_family.take());
        }
        let vendor = request.vendor(work);
        work.session.vendor = work.session.vendor.or(vendor);

        let mut others = self.holds()?;
        let own = others.extract_if(.., |hold| Some(&hold.session) == work.id.as_ref()).last();
        let own = own.filter(|own| own.left() > Money::ZERO);
        // A promise that still stands is kept, and a guess is no reason to stop work that has begun.
        let keeps_promise = own.as_ref().is_some_and(|own| own.estimate.given().is_some());
        let estimate = match (request.estimated_cost_usd, stage) {
            (Some(given), _) => Some(Estimate::Given(given)),
            (None, Stage::NewTask) if own.is_none() => Some(self.learned_estimate(vendor)?),
            (None, _) => None,
        };
        if estimate.is_none() {
            others.retain(|hold| !keeps_promise && hold.estimate.given().is_some());
        }

        let stories = self.stories_of(work, request.user_story_id.as_ref());
        let standing = self.standing(work, request, &stories, &others)?;
        let needs = estimate.and_then(Estimate::given);
        let mut findings = standing.findings(work.ceilings, needs.unwrap_or_default(), self.now);
        let may_try = stage == Stage::NewTask && !findings.iter().any(Finding::blocks);
        // A caller whose vendor is not known could be spending any.
        for each in Vendor::all_or(vendor) {
            let logged = work.demand(each);
            let model = request.model.clone().or(caller.model.clone().filter(|_| caller.vendor == vendor));
            let demand = Demand {
                model: model.or(logged.model.clone()),
                priority: request.priority.map_or(logged.priority, |asked| asked.min(logged.priority)),
                running: stage == Stage::Running,
                held: Held::of(&others, each),
                estimate,
                ..logged
            };
            findings.extend(self.quota_finding(each, &demand, may_try)?);
        }
        findings.extend(self.faults(work)?);
        findings.extend(self.team_fault(work)?);
        findings.sort_by_key(|finding| finding.severity);

        if let Some(id) = work.id.clone() {
            self.note_blocks(work, &id, &findings)?;
            if work.session.blocked_by.is_empty() {
                if is_new {
                    self.take_slot(work)?;
                }
                work.session.declared_story = work.session.declared_story.take().or(request.user_story_id.clone());
                self.hold(work, id, vendor, estimate, stories)?;
            }
        }
        Ok(findings)
    }

    pub(super) fn standing(
        self,
        work: &Work,
        request: &AdmissionRequest,
        stories: &[StoryId],
        holds: &[Hold],
    ) -> Result<Standing> {
        let context = work.context().max(request.context_tokens.unwrap_or_default());
        let mut standing =
            Standing { tokens: context + request.expected_output_tokens.unwrap_or_default(), ..Standing::default() };
        if !work.session.open {
            standing.openings = Some(self.opening_times(work.team.as_ref())?);
            for family in work.families() {
                standing.breakers.push((family.clone(), self.breaker(&family)?));
            }
        }
        let claimed = request.accumulated_cost.unwrap_or_default();
        for id in stories.iter().filter(|_| work.ceilings.story.is_some()) {
            let story = self.story(work.team.as_ref(), id.clone(), holds)?;
            let is_claimed = request.user_story_id.as_ref().or(stories.first()) == Some(id);
            standing
                .stories
                .push(Story { cost_usd: story.cost_usd.max(if is_claimed { claimed } else { Money::ZERO }), ..story });
        }
        if stories.is_empty() && claimed > Money::ZERO {
            let (held_usd, granted_usd) = Default::default();
            standing.stories.push(Story { id: "(unnamed)".into(), cost_usd: claimed, held_usd, granted_usd });
        }
        Ok(standing)
    }

    fn quota_finding(self, vendor: Vendor, demand: &Demand, may_try: bool) -> Result<Option<Finding>> {
        let find = |quota: &mut Quota, world: World| {
            quota.verdict(demand, world).finding(demand, self.config.strict, self.now)
        };
        match self.view_quota(vendor, find)? {
            Some(finding) if finding.blocks() && may_try => self.edit_quota(vendor, |quota, world| {
                quota.offer_trial(demand, world);
                find(quota, world)
            }),
            finding => Ok(finding),
        }
    }

    fn faults(self, work: &Work) -> Result<Vec<Finding>> {
        let severity = if self.config.strict { Severity::P1 } else { Severity::P2 };
        let broken = work.project.settings.as_ref().err().map(|error| {
            Finding::new(Check::Settings, severity, format!("{error}. Its last good ceilings apply until it is fixed."))
        });
        let incomplete = self.scan_state()?.finished_at.is_none();
        Ok(broken
            .into_iter()
            .chain(incomplete.then(|| Finding::new(Check::Ledger, Severity::P2, INCOMPLETE)))
            .collect())
    }

    /// A block is journalled when it begins, however often the session asks again.
    fn note_blocks(self, work: &mut Work, id: &SessionId, findings: &[Finding]) -> Result<()> {
        let blocks = || findings.iter().filter(|finding| finding.blocks());
        let checks: Vec<_> = blocks().map(|finding| finding.check).collect();
        if checks.iter().any(|check| !work.session.blocked_by.contains(check)) {
            let (session_id, opening) = (id.clone(), !work.session.open);
            self.journal(&Event::Blocked { session_id, checks: checks.clone(), message: messages(blocks()), opening })?;
        }
        work.session.blocked_by = checks;
        Ok(())
    }

    /// With no estimate, the session's hold only shows that it is alive.
    fn hold(
        self,
        work: &Work,
        session: SessionId,
        vendor: Option<Vendor>,
        estimate: Option<Estimate>,
        stories: Vec<StoryId>,
    ) -> Result<()> {
        let Some(estimate) = estimate else { return self.renew_hold(&session) };
        let (cost_before, renewed_at) = (self.tx.session_cost(&session)?, self.now);
        let just_begun =
            |hold: &Hold| hold.cost_before == cost_before && hold.estimate == estimate && hold.vendor == vendor;
        let stories = if estimate.given().is_some() { stories } else { Vec::new() };
        self.free_hold(&session, |hold| !just_begun(hold) || hold.stories != stories)?;
        let api_key = vendor.is_some_and(|vendor| work.demand(vendor).api_key);
        self.edit_holds(|holds| match holds.iter_mut().find(|hold| hold.session == session) {
            Some(hold) => hold.renew(self.now),
            None => holds.push(Hold {
                session,
                vendor,
                api_key,
                estimate,
                stories,
                cost_before,
                burnt: Money::ZERO,
                booked_elsewhere: Money::ZERO,
                renewed_at,
            }),
        })
    }

    pub(super) fn renew_hold(self, session: &SessionId) -> Result<()> {
        self.edit_holds(|holds| {
            holds.iter_mut().filter(|hold| hold.session == *session).for_each(|hold| hold.renew(self.now))
        })
    }

    /// The sessions that `run` starts are the work that it was admitted for.
    fn inherit_from_launcher(self, work: &mut Work) -> Result<()> {
        let (false, Some(id), Some(launcher)) = (work.session.open, &work.id, &work.session.launcher) else {
            return Ok(());
        };
        let Some(mut run) = self.tx.session(launcher)?.filter(|run| run.open) else { return Ok(()) };
        let session = &mut work.session;
        (session.priority, session.named_family) = (run.priority, run.named_family.clone());
        session.declared_story = run.declared_story.clone();
        if run.heir.is_none() {
            let (launcher, cost_before) = (session.launcher.clone(), self.tx.session_cost(id)?);
            self.edit_holds(|holds| {
                for hold in holds.iter_mut().filter(|hold| Some(&hold.session) == launcher.as_ref()) {
                    (hold.session, hold.cost_before, hold.vendor) =
                        (id.clone(), cost_before, session.vendor.or(hold.vendor));
                }
            })?;
            (run.heir, session.open) = (Some(id.clone()), true);
            launcher.map_or(Ok(()), |launcher| self.tx.save_session(&launcher, &run, self.now))?;
        }
        Ok(())
    }

    fn vendor_with_room(self, except: Option<Vendor>) -> Result<Option<Vendor>> {
        let holds = self.holds()?;
        for vendor in Vendor::ALL.into_iter().filter(|vendor| Some(*vendor) != except) {
            let demand = Demand { held: Held::of(&holds, vendor), ..Demand::default() };
            if self.view_quota(vendor, |quota, world| quota.verdict(&demand, world).tier(None))? == Some(Tier::Green) {
                return Ok(Some(vendor));
            }
        }
        Ok(None)
    }
}
