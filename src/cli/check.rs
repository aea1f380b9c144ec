//! Admission for scripts, by exit code.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::args::{CheckArgs, WaitArgs, WorkArgs};
use super::scan;
use super::terminal::{json, note, say};
use crate::governor::*;
use crate::model::*;

/// `EX_TEMPFAIL` and `EX_NOPERM` of `sysexits.h`.
const RETRY_LATER: u8 = 75;
const NEEDS_A_PERSON: u8 = 77;
/// What the clients, and `run`, set for the commands that they start.
const AGENT_VARIABLES: [&str; 6] =
    ["CLAUDECODE", "CODEX_THREAD_ID", "CODEX_SANDBOX", "CODEX_MANAGED_BY_NPM", "GEMINI_CLI", LAUNCHER_VARIABLE];

/// A script's request, and who makes it.
pub struct Applicant<'a> {
    governor: &'a Governor,
    pub caller: Caller,
    request: AdmissionRequest,
}

pub fn check(governor: &Governor, args: CheckArgs) -> Result<ExitCode> {
    let admission = Applicant::new(governor, args.session, args.work)?.ask()?;
    Ok(present(&admission, args.output.json))
}

pub fn wait(governor: &Governor, WaitArgs { check, patience }: WaitArgs) -> Result<ExitCode> {
    let admission = Applicant::new(governor, check.session, check.work)?.wait(patience.timeout)?;
    Ok(present(&admission, check.output.json))
}

impl Applicant<'_> {
    /// Scans, so that the first answer knows all that was spent.
    pub fn new(governor: &Governor, session: Option<SessionId>, work: WorkArgs) -> Result<Applicant<'_>> {
        let agent = AGENT_VARIABLES.into_iter().find(|name| governor.setting.environment.var(name).is_some());
        if let (Some(Priority::High), Some(variable)) = (work.priority, agent) {
            bail!("only a person can give --priority high, and this is an agent's shell ({variable} is set)");
        }
        scan::with_progress(governor)?;
        // An agent may lower its session's priority, and never raise it.
        let priority = work.priority.filter(|priority| agent.is_none() || *priority == Priority::Low);
        let request = AdmissionRequest {
            session_id: None,
            vendor: work.vendor,
            model: work.model,
            agent_family: work.family,
            user_story_id: work.story,
            context_tokens: work.context_tokens,
            expected_output_tokens: work.expected_output_tokens,
            estimated_cost_usd: work.estimated_cost,
            accumulated_cost: work.accumulated_cost,
            priority: work.priority,
        };
        Ok(Applicant { governor, caller: Caller { session, priority, ..Caller::default() }, request })
    }

    fn ask(&self) -> Result<Admission> {
        self.governor.check_admission(&self.caller, &self.request)
    }

    /// Asks until there is room or the time is up. A reset or a grant can come at any moment, so it does not sleep
    /// until the retry time.
    pub fn wait(&self, timeout: Option<Span>) -> Result<Admission> {
        let (began, timeout) = (Instant::now(), timeout.map_or(Duration::MAX, Span::std));
        let (mut told, mut background) = (Vec::new(), None);
        loop {
            let (admission, left) = (self.ask()?, timeout.saturating_sub(began.elapsed()));
            if admission.decision != Decision::Block || left.is_zero() {
                return Ok(admission);
            }
            // With no server running, nobody else would scan or ask the vendors.
            background.get_or_insert_with(|| Background::start(self.governor.setting.clone()));
            for block in admission.findings.into_iter().filter(Finding::blocks) {
                if !told.contains(&block.topic) {
                    note(format_args!("waiting: {}", block.message));
                    told.push(block.topic);
                }
            }
            std::thread::sleep(pause(&mut fastrand::Rng::new()).min(left));
        }
    }
}

/// Each waiter draws its own, so that they do not all start at the moment when there is room.
fn pause(random: &mut fastrand::Rng) -> Duration {
    Duration::from_millis(random.u64(1000..5000))
}

pub fn exit_code(admission: &Admission) -> ExitCode {
    match (admission.decision, admission.retry_at) {
        (Decision::Allow | Decision::Warn, _) => ExitCode::SUCCESS,
        (Decision::Block, Some(_)) => RETRY_LATER.into(),
        (Decision::Block, None) => NEEDS_A_PERSON.into(),
    }
}

fn present(admission: &Admission, as_json: bool) -> ExitCode {
    // The code is the answer, so a closed pipe must not change it.
    if as_json { json(admission) } else { say(describe(admission)) }.ok();
    exit_code(admission)
}

pub fn describe(Admission { decision, findings, retry_at, alternative_vendor }: &Admission) -> String {
    let mut lines = vec![decision.to_string()];
    lines.extend(findings.iter().map(|finding| format!("{} {}: {}", finding.severity, finding.check, finding.message)));
    lines.extend(retry_at.map(|at| format!("Retry at {at}.")));
    lines.extend(alternative_vendor.map(|vendor| format!("{vendor} has room.")));
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn waiters_wake_spread_over_several_seconds() {
        let pauses = (0..64).map(|seed| super::pause(&mut fastrand::Rng::with_seed(seed)).as_secs());
        assert_eq!(pauses.collect::<std::collections::BTreeSet<_>>(), [1, 2, 3, 4].into());
    }
}
