//! The one way to loosen anything: a person reads a question and types a word.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Caller, Governor, Raise, ResetRequest, Step};
use crate::model::*;

const QUESTIONS: &str = "questions";
/// Bounds the store, however many questions are asked and never answered.
const MOST_OPEN: usize = 32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Loosening {
    Reset(ResetRequest),
    Breaker(Family),
    Ceiling(Raise),
}

pub enum Proposal {
    Ask(Question),
    /// No answer could make it apply.
    Refused(Loosened),
}

pub struct Question {
    /// The governor's own evidence, and the figures before and after.
    pub text: String,
    /// Ties one answer to this question.
    pub ticket: String,
}

pub enum Answer {
    Typed(String),
    Missing(Refusal),
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Loosened {
    pub applied: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Why>,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Figures>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Figures>,
    /// The vendor's tier now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<Tier>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct OpenQuestion {
    ticket: String,
    about: Loosening,
    expires: Time,
}

impl Question {
    pub const WORD: &str = "confirm";
    pub const OPEN_FOR: Span = Span::minutes(10);
}

impl Loosening {
    /// The same decision, made on a terminal.
    pub(super) fn command(&self) -> String {
        let words = match self {
            Loosening::Reset(reset) => {
                vec![
                    "confirm-reset".into(),
                    reset.vendor.to_string(),
                    reset.window.to_string(),
                    reset.candidate_id.to_string(),
                ]
            }
            Loosening::Breaker(family) => vec!["guardrails-reset".into(), family.to_string()],
            Loosening::Ceiling(Raise { story, amount, reason, hours, .. }) => {
                let (amount, hours) = (amount.as_usd().to_string(), hours.0.to_string());
                ["raise-ceiling", story, &amount, "--hours", &hours, "--reason", reason].map(String::from).into()
            }
        };
        format!("usage-governor {}", shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default())
    }
}

impl Governor {
    pub fn propose(&self, loosening: &Loosening) -> Result<Proposal> {
        self.scan(&|_, _| {})?;
        self.share_loosening(loosening)?;
        self.write(|step| {
            let text = match loosening {
                Loosening::Reset(reset) => step.reset_question(reset)?,
                Loosening::Breaker(family) => step.breaker_question(family)?,
                Loosening::Ceiling(raise) => Ok(step.raise_question(raise)?),
            };
            let text = match text {
                Ok(text) => text,
                Err(why) => return step.refuse(loosening, why).map(Proposal::Refused),
            };
            let ticket = uuid::Uuid::new_v4().to_string();
            let open = OpenQuestion {
                ticket: ticket.clone(),
                about: loosening.clone(),
                expires: step.now + Question::OPEN_FOR,
            };
            step.tx.edit(QUESTIONS, |questions: &mut Vec<OpenQuestion>| {
                questions.insert(0, open);
                questions.truncate(MOST_OPEN);
                Ok(())
            })?;
            Ok(Proposal::Ask(Question { text, ticket }))
        })
    }

    /// Spends the ticket and acts on the answer in one transaction, so that each answer works once.
    pub fn decide(&self, loosening: &Loosening, ticket: &str, answer: Answer) -> Result<Loosened> {
        // A limit hit may have been logged while the person was reading.
        self.scan(&|_, _| {})?;
        let loosened = self.write(|step| {
            let open = step.tx.edit(QUESTIONS, |questions: &mut Vec<OpenQuestion>| {
                Ok(questions.extract_if(.., |open| open.ticket == ticket).last())
            })?;
            let refusal = match (open.filter(|open| open.about == *loosening), answer) {
                (_, Answer::Missing(refusal)) => Some(refusal),
                (None, _) => Some(Refusal::AnswerUsed),
                (Some(open), _) if open.expires < step.now => Some(Refusal::TimedOut),
                (_, Answer::Typed(word)) if word.trim().eq_ignore_ascii_case(Question::WORD) => None,
                _ => Some(Refusal::WrongAnswer),
            };
            let outcome = match (refusal, loosening) {
                (Some(refusal), _) => Err(Why::Refusal(refusal)),
                (None, Loosening::Reset(reset)) => step.confirm_reset(reset)?,
                (None, Loosening::Breaker(family)) => Ok(step.reset_breaker(family)?),
                (None, Loosening::Ceiling(raise)) => Ok(step.raise_ceiling(raise)?),
            };
            outcome.or_else(|why| step.refuse(loosening, why))
        })?;
        self.share_loosening(loosening)?;
        Ok(loosened)
    }

    fn share_loosening(&self, loosening: &Loosening) -> Result<()> {
        match loosening {
            Loosening::Reset(_) => Ok(()),
            Loosening::Breaker(family) => self.share(&Caller::default(), Some(family), &[]),
            Loosening::Ceiling(raise) => self.share(&Caller::default(), None, std::slice::from_ref(&raise.story)),
        }
    }
}

impl Step<'_> {
    fn refuse(self, loosening: &Loosening, why: Why) -> Result<Loosened> {
        self.journal(&match loosening {
            Loosening::Reset(ResetRequest { vendor, window, candidate_id }) => {
                Event::Skipped { vendor: *vendor, what: format!("{window} candidate {candidate_id}"), reason: why }
            }
            Loosening::Breaker(family) => {
                Event::OverrideRefused { what: format!("the breaker of {family}"), reason: why }
            }
            Loosening::Ceiling(raise) => Event::OverrideRefused { what: format!("story {}", raise.story), reason: why },
        })?;
        let by_terminal =
            |cause: &str| format!("{cause}. A person can run this on a terminal: {}", loosening.command());
        let cause = match why {
            Why::Refusal(Refusal::Declined) => by_terminal("The question was declined"),
            Why::Refusal(Refusal::Cancelled) => by_terminal("The question was cancelled"),
            Why::Refusal(Refusal::TimedOut) => by_terminal("The question was not answered in time"),
            Why::Refusal(Refusal::WrongAnswer) => by_terminal("The answer was not the word `confirm`"),
            Why::Refusal(Refusal::AnswerUsed) => by_terminal("That answer is used up, or is to another question"),
            Why::Refusal(Refusal::NoElicitation) => by_terminal("This client cannot ask its person"),
            Why::Refusal(Refusal::NothingToLoosen) => "That family has no failures to clear.".into(),
            Why::Refusal(Refusal::NoQuotaEvidence) => "A status feed is advice, and no evidence of a reset.".into(),
            Why::Refusal(Refusal::VendorNotInScope) => "This vendor has no quota that the governor can read.".into(),
            Why::Rule(Reason::UnknownCandidate) => {
                "That vendor and window have no such candidate; list them again.".into()
            }
            Why::Rule(Reason::NotConfirmed) => "It needs a second low reading, 10 minutes after the first.".into(),
            Why::Rule(Reason::StaleEvidence) => "Its newest reading is over 6 hours old; wait for a new one.".into(),
            Why::Rule(Reason::NewerLimitHit) => "The vendor has refused a request since the meter fell.".into(),
            other => format!("The candidate has ended ({other})."),
        };
        Ok(Loosened { reason: Some(why), message: format!("Nothing changed. {cause}"), ..Loosened::default() })
    }
}
