//! What a hook makes of the findings: warn once, allow a little to save, then stop.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::model::*;

/// Tool calls, after the one that brings the news.
const ALLOWANCE: u32 = 3;
const ALLOWANCE_LASTS: Span = Span::minutes(5);
/// Under the ten minutes that `setup` gives the hook.
const LONGEST_PAUSE_SECONDS: i64 = 540;
const MOST_TOPICS: usize = 64;
const WAY_OUT: &str = "To reach the governor, start a message with `governor`.";

/// The points in a session at which a client asks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    Opened,
    Prompt {
        to_governor: bool,
    },
    /// `can_tell` is false where the client carries no note to the model until after the tool.
    BeforeTool {
        tool: ToolKind,
        can_tell: bool,
    },
    AfterTool,
    /// Asked only by a client that cannot end a turn.
    BeforeRequest,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ToolKind {
    Governors,
    Search,
    /// It starts a subagent.
    Delegation,
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ruling {
    Pass,
    /// Go on, and tell the model and the person this.
    Warn(String),
    /// Skip this tool call, and tell the model why.
    Deny(String),
    /// End the turn, or do not begin it.
    Stop(String),
    /// Hold the next request back.
    Pause(Span),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Enforcement {
    told: BTreeSet<String>,
    /// When the allowance began, and the tool calls made since.
    allowance: Option<(Time, u32)>,
    governor_turn: bool,
    /// The seconds that the next request waits, once this turn has been told to end.
    pause: Option<i64>,
    pub stopped: bool,
}

impl Moment {
    /// What a blocked person needs in order to reach the governor.
    pub fn always_passes(self) -> bool {
        matches!(self, Moment::Prompt { to_governor: true } | Moment::BeforeTool { tool: ToolKind::Governors, .. })
    }
}

impl Enforcement {
    pub fn rule(&mut self, moment: Moment, findings: &[Finding], now: Time) -> Ruling {
        let block = messages(findings.iter().filter(|finding| finding.blocks()));
        if let Moment::Prompt { to_governor } = moment {
            // A turn that was refused gets no allowance. One for the governor gets as many refusals.
            (self.governor_turn, self.allowance) = (to_governor, Some((now, if to_governor { 0 } else { ALLOWANCE })));
            self.pause = None;
        }
        if block.is_empty() {
            (self.allowance, self.pause, self.stopped) = (None, None, false);
            let silent = matches!(moment, Moment::BeforeTool { can_tell: false, .. } | Moment::BeforeRequest);
            return if silent { Ruling::Pass } else { self.tell(findings) };
        }
        match moment {
            Moment::BeforeTool { tool: ToolKind::Governors, .. } => Ruling::Pass,
            Moment::BeforeTool { tool: ToolKind::Search, .. } if self.governor_turn => Ruling::Pass,
            Moment::Opened => Ruling::Warn(format!("{block} {WAY_OUT}")),
            Moment::Prompt { to_governor: true } => {
                Ruling::Warn(format!("{block} Only the governor's tools run in this turn."))
            }
            Moment::Prompt { to_governor: false } => Ruling::Stop(format!("{block} {WAY_OUT}")),
            Moment::BeforeTool { tool, can_tell } => self.spend_allowance(tool, can_tell, &block, now),
            Moment::AfterTool => Ruling::Pass,
            Moment::BeforeRequest => self.pace(),
        }
    }

    /// The request that ends the turn goes at once. Each further one waits twice as long as the last.
    fn pace(&mut self) -> Ruling {
        let Some(pause) = self.pause else { return Ruling::Pass };
        self.pause = Some((pause * 2).clamp(1, LONGEST_PAUSE_SECONDS));
        Ruling::Pause(Span(pause * Span::SECOND.0))
    }

    fn tell(&mut self, findings: &[Finding]) -> Ruling {
        if self.told.len() > MOST_TOPICS {
            self.told.clear();
        }
        let news = messages(findings.iter().filter(|finding| self.told.insert(finding.topic.clone())));
        if news.is_empty() { Ruling::Pass } else { Ruling::Warn(news) }
    }

    fn spend_allowance(&mut self, tool: ToolKind, can_tell: bool, block: &str, now: Time) -> Ruling {
        let Some((began, calls)) = &mut self.allowance else {
            self.allowance = Some((now, 0));
            let notice = format!("{block} You have {ALLOWANCE} more tool calls to save your work. Then stop.");
            // Where a note cannot ride on the call, a refusal carries it.
            return if can_tell && tool != ToolKind::Delegation { Ruling::Warn(notice) } else { Ruling::Deny(notice) };
        };
        if *calls >= ALLOWANCE || now - *began > ALLOWANCE_LASTS {
            self.stopped = true;
            self.pause.get_or_insert_default();
            return Ruling::Stop(format!("{block} No more tools will run, so end your turn. {WAY_OUT}"));
        }
        *calls += 1;
        match tool {
            _ if self.governor_turn => Ruling::Deny(format!("{block} Only the governor's tools run in this turn.")),
            ToolKind::Delegation => Ruling::Deny(format!("{block} Start no subagent; save your work.")),
            _ => Ruling::Pass,
        }
    }
}
