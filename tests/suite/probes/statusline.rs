use std::io::{Seek, Write};

use serde_json::{Value, json};
use usage_governor::model::{Span, Time};

use super::Online;
use crate::support::logs::{claude_reply, lines};

fn log_of(session: &str) -> String {
    format!(".claude/projects/-project/{session}.jsonl")
}

impl Online {
    fn ago(&self, minutes: i64) -> Time {
        self.start - Span::minutes(minutes)
    }

    fn log_reply(&self, session: &str, minutes_ago: i64, cents: u64) {
        let mut reply = claude_reply(&format!("{session}-{minutes_ago}"), self.ago(minutes_ago), cents);
        reply["sessionId"] = json!(session);
        let owner = json!({"type": "session-owner", "accountUuid": "account-a"});
        self.machine.append(&log_of(session), lines([&owner, &reply]));
    }

    /// The input after a reply that cost `cents`.
    fn payload(&self, session: &str, cents: Option<u64>, weekly: f64) -> Value {
        let usage = cents.map(|cents| json!({"input_tokens": 0, "output_tokens": cents * 400}));
        json!({
            "session_id": session, "transcript_path": self.machine.path(&log_of(session)),
            "context_window": {"current_usage": usage},
            "rate_limits": {"seven_day": {"used_percentage": weekly, "resets_at": (self.start + Span::days(3)).0 / 1000}},
        })
    }

    fn status_line(&self, args: &[&str], input: impl ToString) -> String {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.to_string().as_bytes()).and_then(|()| file.rewind()).unwrap();
        let output = self.machine.command(&[&["statusline"], args].concat()).stdin(file).output().unwrap();
        assert!(output.status.success());
        String::from_utf8(output.stdout).unwrap()
    }

    fn assert_observed(&self, expected: &[(i64, f64)]) {
        let seen = self.events("observation");
        let seen: Vec<_> =
            seen.iter().map(|it| (it["reading"]["at"].clone(), it["reading"]["usedPct"].as_f64())).collect();
        let expected: Vec<_> = expected.iter().map(|&(ago, used)| (json!(self.ago(ago)), Some(used))).collect();
        assert_eq!(seen, expected);
    }
}

#[test]
fn figures_are_dated_by_their_reply_and_shown() {
    let online = Online::new();
    online.log_reply("s1", 3, 1);
    let mut payload = online.payload("s1", Some(1), 37.0);
    payload["rate_limits"]["five_hour"] = json!({"used_percentage": 1.0, "resets_at": online.ago(-60).0 / 1000});
    assert_eq!(online.status_line(&[], payload), "GREEN | 5h 1% | weekly 37%\n");
    online.assert_observed(&[(3, 1.0), (3, 37.0)]);
    assert_eq!(online.events("observation")[0]["reading"]["account"], "account-a");
}

#[test]
fn repeated_figures_are_no_observation() {
    let online = Online::new();
    online.log_reply("idle", 60, 1);
    online.log_reply("busy", 30, 2);
    for _ in 0..2 {
        online.status_line(&[], online.payload("idle", Some(1), 1.0));
        online.status_line(&[], online.payload("busy", Some(2), 60.0));
    }
    // After /clear, a new session has the old figures and no reply.
    assert_eq!(online.status_line(&[], online.payload("cleared", None, 1.0)), "GREEN | weekly 60%\n");
    online.assert_observed(&[(60, 1.0), (30, 60.0)]);
    assert!(online.events("reset-candidate").is_empty());

    online.log_reply("idle", 1, 3);
    online.status_line(&[], online.payload("idle", Some(3), 1.0));
    assert_eq!(online.events("reset-candidate").len(), 1);
}

#[test]
fn figures_never_take_the_date_of_another_reply() {
    let online = Online::new();
    online.log_reply("s1", 40, 1);
    // The log is behind.
    online.status_line(&[], online.payload("s1", Some(2), 20.0));
    online.log_reply("s1", 20, 2);
    online.status_line(&[], online.payload("s1", Some(2), 20.0));
    // The status line is behind.
    online.log_reply("s1", 1, 3);
    online.status_line(&[], online.payload("s1", Some(2), 20.0));
    online.assert_observed(&[(20, 20.0)]);
    online.status_line(&[], online.payload("s1", Some(3), 30.0));
    online.assert_observed(&[(20, 20.0), (1, 30.0)]);
}

#[test]
fn bad_input_is_no_reading_and_no_error() {
    let online = Online::new();
    online.log_reply("s1", 1, 1);
    let mut null = online.payload("s1", Some(1), 0.0);
    null["rate_limits"]["seven_day"]["used_percentage"] = Value::Null;
    let epoch = online.payload("s1", Some(1), 1_799_096_400.0);
    for input in [String::new(), "[1]".into(), "{".repeat(3 << 20), null.to_string(), epoch.to_string()] {
        assert_eq!(online.status_line(&[], input), "quota: no reading\n");
    }
    online.assert_observed(&[]);
}

#[test]
fn a_broken_governor_says_so_in_one_line() {
    let online = Online::new();
    online.machine.write(".usage-governor/governor.db", "not a database ".repeat(100));
    let line = online.status_line(&[], "{}");
    assert!(line.starts_with("usage-governor: ") && line.lines().count() == 1, "{line}");
}

#[cfg(unix)]
#[test]
fn an_existing_command_gets_the_same_input_and_prints_first() {
    let online = Online::new();
    let cases = [
        ("read -r line; printf '%s' \"$line\"", "{\"a\":1}\n"),
        ("echo one; echo two; exit 3", "one\ntwo\n"),
        ("missing", ""),
    ];
    for (command, theirs) in cases {
        assert_eq!(online.status_line(&["--then", command], "{\"a\":1}"), format!("{theirs}quota: no reading\n"));
    }
}
