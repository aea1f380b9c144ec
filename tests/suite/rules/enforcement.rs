//! Warn once, allow a little, then stop.

use usage_governor::model::*;
use usage_governor::policy::Moment::*;
use usage_governor::policy::{Enforcement, Moment, Ruling, ToolKind};

use super::*;

const fn tool(tool: ToolKind) -> Moment {
    BeforeTool { tool, can_tell: true }
}

const TOOL: Moment = tool(ToolKind::Other);
const MUTE_TOOL: Moment = BeforeTool { tool: ToolKind::Other, can_tell: false };
const SUBAGENT: Moment = tool(ToolKind::Delegation);
const SEARCH: Moment = tool(ToolKind::Search);
const OWN: Moment = tool(ToolKind::Governors);
const PROMPT: Moment = Prompt { to_governor: false };
const TO_GOVERNOR: Moment = Prompt { to_governor: true };

fn word(state: &mut Enforcement, severity: Severity, moment: Moment, now: Time) -> String {
    match state.rule(moment, &[Finding::new(Check::Story, severity, "Full.")], now) {
        Ruling::Pass => "pass".into(),
        Ruling::Warn(_) => "warn".into(),
        Ruling::Deny(_) => "deny".into(),
        Ruling::Stop(_) => "stop".into(),
        Ruling::Pause(span) => (span.0 / 1000).to_string(),
    }
}

fn rulings(state: &mut Enforcement, severity: Severity, moments: &[Moment]) -> String {
    moments.iter().map(|moment| word(state, severity, *moment, START)).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_warning_is_given_once_where_it_can_be_heard() {
    let moments = [MUTE_TOOL, BeforeRequest, AfterTool, TOOL];
    assert_eq!(rulings(&mut Enforcement::default(), Severity::P3, &moments), "pass pass warn pass");
}

#[test]
fn only_64_warnings_are_remembered() {
    let repeats = |others: usize| {
        let mut state = Enforcement::default();
        let mut tell = |topic| state.rule(TOOL, &[Finding::new(Check::Quota, Severity::P3, "!").about(topic)], START);
        (0..others).for_each(|topic| drop(tell(topic)));
        tell(0) != Ruling::Pass
    };
    assert_eq!([63, 64, 65, 66].map(repeats), [false, false, true, true]);
}

#[test]
fn under_a_block() {
    for (moments, expected) in [
        (&[TOOL, TOOL, AfterTool, SEARCH, OWN, TOOL, TOOL, OWN][..], "warn pass pass pass pass pass stop pass"),
        (&[MUTE_TOOL, SUBAGENT, MUTE_TOOL], "deny deny pass"),
        (&[SUBAGENT], "deny"),
        (&[Opened, PROMPT, SEARCH], "warn stop stop"),
        (&[TO_GOVERNOR, SEARCH, OWN, TOOL, TOOL, TOOL, TOOL], "warn pass pass deny deny deny stop"),
        (
            &[BeforeRequest, PROMPT, TOOL, BeforeRequest, BeforeRequest, PROMPT, BeforeRequest],
            "pass stop stop 0 1 stop pass",
        ),
    ] {
        assert_eq!(rulings(&mut Enforcement::default(), Severity::P1, moments), expected);
    }
    assert_eq!([TO_GOVERNOR, OWN, PROMPT, TOOL].map(Moment::always_passes), [true, true, false, false]);
}

#[test]
fn each_request_after_a_stop_waits_twice_as_long() {
    let state = &mut Enforcement::default();
    rulings(state, Severity::P1, &[PROMPT, TOOL]);
    assert_eq!(rulings(state, Severity::P1, &[BeforeRequest; 13]), "0 1 2 4 8 16 32 64 128 256 512 540 540");
}

#[test]
fn the_allowance_lasts_five_minutes_and_comes_back_when_the_block_has_lifted() {
    let ruling = |span| {
        let state = &mut Enforcement::default();
        rulings(state, Severity::P1, &[PROMPT, TOOL]);
        rulings(state, Severity::P3, &[TOOL]);
        assert_eq!(rulings(state, Severity::P1, &[TOOL]), "warn");
        (word(state, Severity::P1, TOOL, START + span), state.stopped)
    };
    assert_eq!(
        around(Span::minutes(5)).map(ruling),
        [("pass", false), ("pass", false), ("stop", true)].map(|(a, b)| (a.into(), b))
    );
}
