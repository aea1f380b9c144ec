//! Limit hits and readings, as the clients log them.

use usage_governor::governor::Caller;

use super::*;
use crate::support::fixture;

/// 2027-01-04T18:10:00Z, a few minutes after the fixtures were captured.
const NOW: Time = Time(1_799_086_200_000);

#[derive(Debug)]
struct Seen {
    /// Each as `window cause used`, with the models of a per-model limit first.
    windows: Vec<String>,
    candidates: Vec<String>,
    journal: Vec<Value>,
}

impl Seen {
    fn on(machine: &Machine) -> Seen {
        let governor = machine.governor(&TestClock::at(NOW));
        governor.scan(&|_, _| {}).unwrap();
        let status = governor.status(&Caller::default(), None).unwrap();
        let windows = status.windows.iter().map(|one| {
            let models = one.models.as_ref().map(|models| format!("{models} ")).unwrap_or_default();
            format!("{models}{} {:?} {}", one.window, one.cause, one.used_pct.as_points())
        });
        Seen {
            windows: windows.collect(),
            candidates: status.candidates.iter().map(|one| format!("{} {}", one.window.unwrap(), one.state)).collect(),
            journal: governor.journal(100, |_| true).unwrap().iter().map(|entry| json!(entry)).collect(),
        }
    }

    fn hits(&self) -> Vec<&Value> {
        self.journal.iter().filter(|entry| entry["event"] == "limit-hit").collect()
    }
}

fn with_claude_log(log: String) -> Machine {
    let machine = Machine::new();
    machine.write(CLAUDE_LOG, log);
    machine
}

fn add_rollouts(machine: &Machine, sample: &str, numbers: &[u32]) {
    for number in numbers {
        machine.write(&format!(".codex/sessions/rollout-{number}.jsonl"), fixture(&format!("codex/{sample}/{number}")));
    }
}

/// A Codex session whose one response read these figures, and which then logged `next`.
fn with_codex_log(five_hours: f64, week: f64, next: &[Value]) -> Machine {
    let (machine, at, ends) = (Machine::new(), NOW - Span::minutes(20), NOW + Span::hours(1));
    let response = codex_response("r1", at, 1, codex_window(300, five_hours, ends), codex_window(10_080, week, ends));
    let mut header = codex_header("t1", at);
    header["payload"]["creator_account_id"] = json!("acct-made-up-0001");
    machine.write(CODEX_LOG, lines([header].iter().chain(&response).chain(next)));
    machine
}

#[test]
fn claudes_limit_record_blocks_the_window_that_it_names() {
    for (kind, window) in [("five_hour", "5h"), ("seven_day", "weekly"), ("seven_day_opus", "opus weekly")] {
        let seen = Seen::on(&with_claude_log(fixture("claude/plan-limit").replace("five_hour", kind)));
        assert_eq!(seen.windows, [format!("{window} LimitHit 100")]);
        assert_eq!(seen.hits()[0]["resetsAt"], "2027-01-04T21:00:00Z");
    }
}

#[test]
fn a_plain_429_text_and_overage_never_count() {
    let mut quoting = claude_reply("m1", NOW, 1);
    quoting["message"]["content"] = json!([{"type": "text", "text": fixture("claude/plan-limit")}]);
    for machine in [
        with_claude_log(fixture("claude/throttle").replace("A reply.", "You have hit your 5-hour limit.")),
        with_claude_log(lines([&quoting])),
        with_claude_log(fixture("claude/plan-limit").replace(r#""isUsingOverage":false"#, r#""isUsingOverage":true"#)),
        with_claude_log(
            fixture("claude/plan-limit").replace(r#""status":"rejected""#, r#""status":"allowed_warning""#),
        ),
        with_codex_log(92.0, 10.0, &[codex_error(NOW, "rate_limit_exceeded")]),
    ] {
        let seen = Seen::on(&machine);
        assert!(seen.hits().is_empty() && !seen.windows.concat().contains("100"), "{seen:?}");
    }
}

#[test]
fn several_sessions_that_hit_the_limit_cut_once() {
    let machine = with_claude_log(lines([&claude_reply("m1", NOW - Span::hours(1), 900)]));
    machine.configure(json!({"vendors": {"anthropic": {"budgetWeighted": 10}}}));
    for session in 1..=3 {
        let log = fixture("claude/plan-limit").replace("18:00:53", &format!("18:0{session}:00"));
        let log = log.replace("ee6ff05f", &format!("0000000{session}"));
        machine.write(&format!(".claude/projects/-project/hit{session}.jsonl"), log);
        let cuts: Vec<_> = Seen::on(&machine).hits().iter().map(|hit| hit["cut"]["budget"].as_f64()).collect();
        assert_eq!(cuts, [Some(7.2)]);
    }
}

#[test]
fn codex_refusals_block_and_old_clients_log_only_a_full_meter() {
    for (sample, cause, hits) in
        [("limit", "LimitHit", 1), ("limit-0.144", "Exhausted", 0), ("limit-0.63", "Exhausted", 0)]
    {
        let machine = Machine::new();
        add_rollouts(&machine, sample, &[1, 2]);
        let blocked = Seen::on(&machine);
        assert_eq!(blocked.windows, [format!("5h {cause} 100"), "weekly Room 37.5".into()], "{sample}");
        assert_eq!(blocked.hits().len(), hits, "{sample}");

        add_rollouts(&machine, sample, &[3]);
        let reset = Seen::on(&machine);
        assert_eq!(reset.candidates, ["5h open", "weekly open"], "{sample}");
        assert_eq!(reset.windows, blocked.windows, "{sample}");
    }
}

#[test]
fn a_refusal_after_99_percent_and_null_windows_is_on_the_fullest_window() {
    let limits = json!({"limit_id": "premium", "primary": null, "secondary": null});
    let null_windows =
        codex_line(NOW, "event_msg", json!({"type": "token_count", "info": null, "rate_limits": limits}));
    let refused = [null_windows, codex_error(NOW, "usage_limit_exceeded")];
    for (five_hours, week, windows) in [
        (99.0, 40.0, ["5h LimitHit 100", "weekly Room 40"]),
        (40.0, 99.0, ["5h Room 40", "weekly LimitHit 100"]),
        (40.0, 90.0, ["5h Room 40", "weekly LimitHit 100"]),
        (40.0, 89.0, ["5h LimitHit 100", "weekly MostlyUsed 89"]),
        (100.0, 100.0, ["5h LimitHit 100", "weekly LimitHit 100"]),
    ] {
        assert_eq!(Seen::on(&with_codex_log(five_hours, week, &refused)).windows, windows);
    }
}

#[test]
fn null_limits_are_no_reading() {
    let seen = Seen::on(&with_codex_log(60.0, 40.0, &codex_response("r2", NOW, 1, Value::Null, Value::Null)));
    assert_eq!(seen.windows, ["5h Room 60", "weekly Room 40"]);
    assert!(seen.candidates.is_empty());
}

#[test]
fn the_stale_limits_sample() {
    let machine = Machine::new();
    add_rollouts(&machine, "stale-limits", &[1, 2, 3]);
    let seen = Seen::on(&machine);
    let read = seen.journal.iter().filter(|entry| entry["event"] == "observation" && entry["window"] == "5h");
    let read: Vec<_> = read.map(|entry| entry["reading"]["usedPct"].as_f64().unwrap()).collect();
    assert_eq!(read, [90.0, 0.5, 60.0]);
    assert_eq!(seen.windows, ["5h MostlyUsed 90", "weekly Room 37.5"]);
    assert_eq!(seen.candidates, ["weekly open"]);
}

#[test]
fn the_two_limits_sample() {
    let machine = with_codex_log(80.0, 70.0, &[]);
    add_rollouts(&machine, "two-limits", &[1]);
    let seen = Seen::on(&machine);
    assert_eq!(seen.windows[..2], ["5h MostlyUsed 80", "weekly Room 70"]);
    assert_eq!((seen.windows.len(), seen.candidates.len()), (4, 0), "{seen:?}");
}
