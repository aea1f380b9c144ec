//! What a client's hooks report, and the ruling on each.

use anyhow::Result;

use super::admission::Stage;
use super::work::Work;
use super::{AdmissionRequest, Caller, Governor, Step};
use crate::config::Project;
use crate::model::*;
use crate::policy::{Enforcement, Moment, Ruling, Session, ToolKind};

#[derive(Clone, Debug, PartialEq)]
pub enum HookEvent {
    /// Startup, resume or clear.
    Opened,
    /// `opens` where the client reports it as a new start of the session.
    Compacted {
        opens: bool,
    },
    /// The text is searched for a story, and never kept.
    Prompt(String),
    BeforeTool {
        tool: ToolKind,
        can_tell: bool,
    },
    AfterTool,
    BeforeRequest,
    TurnEnded,
    Ended,
}

impl HookEvent {
    /// `None` where there is nothing to rule on.
    pub fn moment(&self) -> Option<Moment> {
        match *self {
            HookEvent::Opened => Some(Moment::Opened),
            HookEvent::Prompt(ref text) => Some(Moment::Prompt { to_governor: is_to_governor(text) }),
            HookEvent::BeforeTool { tool, can_tell } => Some(Moment::BeforeTool { tool, can_tell }),
            HookEvent::AfterTool => Some(Moment::AfterTool),
            HookEvent::BeforeRequest => Some(Moment::BeforeRequest),
            HookEvent::Compacted { .. } | HookEvent::TurnEnded | HookEvent::Ended => None,
        }
    }
}

/// It starts with the word, or is one of the server's prompts as a slash command.
fn is_to_governor(prompt: &str) -> bool {
    let first = prompt.split_whitespace().next().unwrap_or_default().to_lowercase();
    first.starts_with("governor") || (first.starts_with('/') && first.contains("governor"))
}

impl Governor {
    pub fn hook(&self, caller: &Caller, event: &HookEvent) -> Result<Ruling> {
        let caller =
            &Caller { call: caller.call.clone(), ..self.meet(&Caller { call: None, ..caller.clone() }, None)? };
        let decide = || self.decide_hook(caller, event);
        match event {
            // The hooks around a tool read only the local copy of a team's state.
            HookEvent::Opened | HookEvent::Prompt(_) => {
                let opens = |work: &Work| *event == HookEvent::Opened || !work.session.open;
                let scope = |step: Step, work: &Work| step.scope(work, &AdmissionRequest::default(), opens(work));
                Ok(self.with_team(caller, scope, decide)?.0)
            }
            HookEvent::Ended => decide().and_then(|ruling| self.share(caller, None, &[]).map(|()| ruling)),
            _ => decide(),
        }
    }

    fn decide_hook(&self, caller: &Caller, event: &HookEvent) -> Result<Ruling> {
        self.write_if_needed(|step| {
            let mut work = step.work(caller)?;
            if *event == HookEvent::Opened && work.session.hooked {
                work = step.reopen(caller, work)?;
            }
            work.session.hooked = true;
            step.take_note(&mut work, caller, event)?;
            let ruling = event.moment().map_or(Ok(Ruling::Pass), |moment| step.rule(&mut work, caller, moment))?;
            step.save(&work)?;
            Ok(ruling)
        })
    }
}

impl Step<'_> {
    /// A resumed session starts afresh, but for its story and its context.
    fn reopen(self, caller: &Caller, old: Work) -> Result<Work> {
        let Session { declared_story, compacted_at, outcome, .. } = old.session.clone();
        let mut work = self.work_from(caller, Some(old.session), None)?;
        work.session = Session { declared_story, compacted_at, ..work.session };
        // Resuming on the token ceiling is the same failure, not another.
        if work.ceilings.tokens.is_some_and(|most| work.context() >= most) {
            work.session.outcome = outcome;
        }
        Ok(work)
    }

    fn take_note(self, work: &mut Work, caller: &Caller, event: &HookEvent) -> Result<()> {
        let Some(id) = work.id.clone() else { return Ok(()) };
        match event {
            // It counts as an opening, but it is no new session, so it is not refused.
            HookEvent::Compacted { opens } => {
                work.session.compacted_at = self.now;
                work.session.blocked_by.retain(|check| *check != Check::Tokens);
                if work.session.blocked_by.is_empty() {
                    work.session.enforcement = Enforcement::default();
                }
                if *opens && work.session.open {
                    self.take_slot(work)?;
                }
            }
            HookEvent::Prompt(text) => {
                let pattern = self.config.story_pattern_in(work.project.settings.as_ref().ok());
                let prompted = pattern.and_then(|pattern| pattern.find(text));
                work.session.expected_story = Project::branch_story(&work.session.folder).or(prompted);
            }
            HookEvent::BeforeTool { tool: ToolKind::Governors, .. } => {
                caller.call.iter().try_for_each(|call| self.note_call(call, &id))?;
            }
            HookEvent::TurnEnded => drop(self.free_hold(&id, |hold| hold.estimate.given().is_none())?),
            HookEvent::Ended => drop(self.settle(work, Outcome::Success, false)?),
            _ => {}
        }
        Ok(())
    }

    fn rule(self, work: &mut Work, caller: &Caller, moment: Moment) -> Result<Ruling> {
        let stage = match moment {
            Moment::Opened | Moment::Prompt { to_governor: true } => Stage::Idle,
            Moment::Prompt { .. } => Stage::NewTask,
            Moment::BeforeTool { .. } | Moment::AfterTool | Moment::BeforeRequest => Stage::Running,
        };
        let findings = self.judge(work, caller, &AdmissionRequest::default(), stage)?;
        let was_stopped = work.session.enforcement.stopped;
        let ruling = work.session.enforcement.rule(moment, &findings, self.now);
        if let Some(id) = work.id.clone().filter(|_| work.session.enforcement.stopped && !was_stopped) {
            self.free_hold(&id, |_| true)?;
            self.journal(&Event::Stopped { session_id: id })?;
        }
        Ok(ruling)
    }
}
