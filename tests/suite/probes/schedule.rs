use serde_json::json;
use usage_governor::governor::Timing;
use usage_governor::model::Span;
use usage_governor::probes::Probe::{self, ClaudeGetUsage, CodexAppServer};

use super::Online;

impl Online {
    fn after(&self, wait: Span, probe: Probe) -> String {
        self.clock.advance(wait);
        self.pass(probe, Timing::Scheduled)
    }
}

#[test]
fn a_client_is_asked_every_quarter_hour_while_in_use_or_constrained() {
    let online = Online::new();
    online.codex_reads(20);
    assert_eq!(online.after(Span(0), CodexAppServer), "unused");
    online.use_codex();
    for (minutes, expected) in [(0, "weekly 20"), (12, "waiting"), (5, "weekly 20"), (20, "idle")] {
        assert_eq!(online.after(Span::minutes(minutes), CodexAppServer), expected);
    }
    online.codex_reads(99);
    online.use_codex();
    for _ in 0..3 {
        assert_eq!(online.after(Span::hours(3), CodexAppServer), "weekly 99");
    }
    assert_eq!(online.calls("codex").len(), 5);
}

#[test]
fn an_api_key_is_no_reason_to_ask() {
    let online = Online::new();
    online
        .machine
        .write(crate::support::logs::CLAUDE_LOG, "{\"type\":\"api-request-route\",\"credential\":\"api-key\"}\n");
    online.use_claude(5);
    assert_eq!(online.after(Span(0), ClaudeGetUsage), "unused");
}

#[test]
fn a_refusal_suspends_for_one_to_two_hours_and_keeps_the_last_reading() {
    for (status, reason) in [(429, "rate-limited"), (403, "forbidden")] {
        let online = Online::new();
        online.use_codex();
        online.codex_reads(99);
        online.after(Span(0), CodexAppServer);
        online.codex_replies(json!({"error": {"code": -32603, "message": format!("GET usage failed: {status} No")}}));
        assert_eq!(online.after(Span::minutes(17), CodexAppServer), reason);
        online.codex_reads(99);
        assert_eq!(online.after(Span::minutes(59), CodexAppServer), "suspended");
        assert_eq!(online.pass(CodexAppServer, Timing::Now), "suspended");
        assert_eq!(online.status()["windows"][0]["usedPct"], 99.0);
        assert_eq!(online.after(Span::minutes(61), CodexAppServer), "weekly 99");
    }
}

#[test]
fn a_candidate_is_read_again_after_ten_minutes_and_soon_again_if_that_was_cached() {
    let online = Online::new();
    online.use_claude(1);
    let read = |wait: Span, used: f64, age: Span| {
        online.claude_reads(online.usage(used), online.clock.now() + wait - age);
        online.after(wait, ClaudeGetUsage)
    };
    let state = || online.events("reset-candidate").last().unwrap()["state"].clone();
    assert_eq!(read(Span(0), 80.0, Span(0)), "weekly 80");
    assert_eq!(read(Span::minutes(17), 1.0, Span(0)), "weekly 1");
    assert_eq!(read(Span::seconds(599), 1.0, Span(0)), "waiting");
    assert_eq!(read(Span::SECOND, 1.0, Span::seconds(40)), "weekly 1");
    assert_eq!(state(), "open");
    assert_eq!(read(Span::seconds(30), 1.0, Span(0)), "waiting");
    assert_eq!(read(Span::seconds(35), 1.0, Span(0)), "weekly 1");
    assert_eq!(state(), "confirmed");
    assert_eq!(read(Span::minutes(2), 1.0, Span(0)), "idle");
}

#[test]
fn a_clock_that_jumps_neither_stops_the_probes_nor_bunches_them() {
    let online = Online::new();
    online.use_codex();
    online.codex_reads(99);
    let steps = [(0, "weekly 99"), (2880, "weekly 99"), (0, "waiting"), (-2820, "waiting"), (17, "weekly 99")];
    for (minutes, expected) in steps {
        assert_eq!(online.after(Span::minutes(minutes), CodexAppServer), expected, "after {minutes} minutes");
    }
}
