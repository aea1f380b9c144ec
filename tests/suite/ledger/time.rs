use usage_governor::governor::Caller;
use usage_governor::model::Tier;
use usage_governor::policy::WindowStatus;

use super::*;
use crate::support::TestClock;
use crate::support::logs::{CLAUDE_LOG, CODEX_LOG, codex_header, codex_response, codex_window};

/// Replies that cost $1, $2, $4 and so on, so that a sum tells which were counted.
fn machine_with_replies_at(times: &[&str]) -> Machine {
    let replies = times.iter().zip(0..).map(|(at, index)| reply_with(at, 100 << index, json!({"timestamp": at})));
    machine_with(CLAUDE_LOG, replies.collect::<String>())
}

/// The window after one cheap response at 11:55, under a budget with plenty of room.
fn window_after_reading(used: f64, resets_at: Time) -> WindowStatus {
    let response = codex_response("a", minute(-5), 1, codex_window(300, used, resets_at), Value::Null);
    let machine = machine_with(CODEX_LOG, lines([&codex_header("t1", minute(-6))]) + &lines(&response));
    machine.configure(json!({"vendors": {"openai": {"budgetWeighted": 100}}}));
    let governor = machine.governor(&TestClock::at(NOON));
    governor.scan(&|_, _| {}).unwrap();
    governor.status(&Caller::default(), None).unwrap().windows.remove(0)
}

#[test]
fn a_window_ends_when_the_vendor_says() {
    for resets_at in [minute(240), minute(290)] {
        assert_eq!(window_after_reading(10.0, resets_at).resets_at, Some(resets_at));
    }
}

#[test]
fn the_vendors_reading_outweighs_room_in_the_ledger() {
    let window = window_after_reading(100.0, minute(60));
    assert_eq!((window.tier, window.retry_at), (Tier::Red, Some(minute(60))));
}

/// Windows takes its zone from the system, not from `TZ`.
#[cfg(unix)]
#[test]
fn days_are_local() {
    let mut machine =
        machine_with_replies_at(&["2026-07-01T03:59:59Z", "2026-07-01T04:00:00Z", "2026-07-01T18:15:00Z"]);
    for (zone, days) in [
        ("UTC0", json!({"2026-07-01": 7.0})),
        ("EST5EDT,M3.2.0,M11.1.0", json!({"2026-06-30": 1.0, "2026-07-01": 6.0})),
        ("NPT-5:45", json!({"2026-07-01": 3.0, "2026-07-02": 4.0})),
    ] {
        machine.set("TZ", zone);
        assert_eq!(costs_by(&machine, "day"), days, "{zone}");
        let one_day = machine.json(&["report", "--since", "2026-07-01", "--until", "2026-07-01"]);
        assert_eq!(one_day["total"]["costUsd"], days["2026-07-01"], "{zone}");
    }
}

#[test]
fn since_includes_its_moment_and_until_does_not() {
    let machine = machine_with_replies_at(&["2026-07-01T10:00:00Z", "2026-07-01T10:07:00Z", "2026-07-01T10:15:00Z"]);
    for (option, when, expected) in [
        ("--since", "2026-07-01T10:07:00Z", 6.0),
        ("--until", "2026-07-01T10:07:00Z", 1.0),
        ("--since", "2026-07-01T12:15:00+02:00", 4.0),
        ("--until", "2026-07-01T10:15:00Z", 3.0),
    ] {
        assert_eq!(machine.json(&["report", option, when])["total"]["costUsd"], expected, "{option} {when}");
    }
}

#[test]
fn an_age_counts_back_from_now() {
    let ago = |hours| crate::support::now() - Span::hours(hours);
    let machine = machine_with(CLAUDE_LOG, lines(&[claude_reply("a", ago(6), 100), claude_reply("b", ago(4), 50)]));
    assert_eq!(machine.json(&["report", "--since", "5h"])["total"]["costUsd"], 0.5);
}

#[test]
fn a_bad_range_is_refused_with_its_cause() {
    let machine = Machine::new();
    for (since, cause) in [("last week", "use a date"), ("2027-02-30", "use a date"), ("2027-03-01", "before until")] {
        let message = machine.refusal(&["report", "--since", since, "--until", "2027-02-01"]);
        assert!(message.contains(cause), "{message}");
    }
}
