//! A person's decisions, made on a terminal.

use std::io::{IsTerminal, Write};

use anyhow::{Result, bail, ensure};

use super::args::{ConfirmResetArgs, RaiseArgs};
use super::scan;
use super::terminal::say;
use crate::governor::*;
use crate::model::{Count, Family, Refusal};

pub fn confirm_reset(governor: &Governor, args: ConfirmResetArgs) -> Result<()> {
    if let ConfirmResetArgs { vendor: Some(vendor), window: Some(window), candidate_id: Some(candidate_id) } = args {
        return loosen(governor, &Loosening::Reset(ResetRequest { vendor, window, candidate_id }));
    }
    scan::with_progress(governor)?;
    let (candidates, advisories) = (governor.candidates(None)?.candidates, governor.advisories()?);
    for candidate in &candidates {
        say(candidate)?;
        if let Some(advisory) = advisories.iter().find(|advisory| advisory.id == candidate.id) {
            say(format!("  The feed's words: {}", advisory.title))?;
        }
        if let Some(window) = candidate.window.filter(|_| candidate.confirmable) {
            say(format!("  usage-governor confirm-reset {} {window} {}", candidate.vendor, candidate.id))?;
        }
    }
    if candidates.is_empty() { say("There is no sign of an early reset.") } else { Ok(()) }
}

pub fn reset_breaker(governor: &Governor, agent_family: Option<Family>) -> Result<()> {
    loosen(governor, &governor.breaker_loosening(&Caller::default(), &BreakerRequest { agent_family })?)
}

pub fn raise_ceiling(governor: &Governor, RaiseArgs { story, amount, reason, hours }: RaiseArgs) -> Result<()> {
    let request =
        RaiseRequest { user_story_id: Some(story), amount_usd: amount, reason, expires_in_hours: Some(Count(hours)) };
    loosen(governor, &governor.raise_loosening(&Caller::default(), &request)?)
}

pub fn trust(governor: &Governor, revoke: bool) -> Result<()> {
    if revoke {
        // Without its team, a project forgets what the other machines have spent.
        require_terminal()?;
        governor.revoke_trust()?;
        return say("This project's database is no longer used.");
    }
    let (root, database) = governor.project_database()?;
    require_terminal()?;
    let sent = "user, family, story and model names, and costs";
    let question = format!("Send this project's {sent} to the {database}?\nType {} to go ahead: ", Question::WORD);
    ensure!(ask(&question)?.eq_ignore_ascii_case(Question::WORD), "nothing changed");
    governor.trust(root, database)?;
    say("This project's database is now used.")
}

pub fn loosen(governor: &Governor, loosening: &Loosening) -> Result<()> {
    require_terminal()?;
    let outcome = match governor.propose(loosening)? {
        Proposal::Refused(refused) => refused,
        Proposal::Ask(Question { text, ticket }) => {
            let typed = ask(&format!("{text}\nType {} to go ahead: ", Question::WORD))?;
            let answer = if typed.is_empty() { Answer::Missing(Refusal::Cancelled) } else { Answer::Typed(typed) };
            governor.decide(loosening, &ticket, answer)?
        }
    };
    if outcome.applied { say(outcome.message) } else { bail!(outcome.message) }
}

pub fn require_terminal() -> Result<()> {
    let attended = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    ensure!(attended, "this is a person's decision, and there is no terminal to ask on; run it yourself in one");
    Ok(())
}

pub fn ask(question: &str) -> Result<String> {
    std::io::stderr().write_all(question.as_bytes())?;
    let mut typed = String::new();
    std::io::stdin().read_line(&mut typed)?;
    Ok(typed.trim().into())
}
