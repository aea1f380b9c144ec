//! The sources of readings, against scripted clients and a loopback endpoint.

#[cfg(unix)]
mod claude;
#[cfg(unix)]
mod codex;
#[cfg(unix)]
mod fakes;
mod oauth;
#[cfg(unix)]
mod processes;
#[cfg(unix)]
mod schedule;
mod statusline;

use serde_json::{Value, json};
use usage_governor::governor::{Caller, Governor, ProbeOutcome, Setting, Timing};
use usage_governor::model::{Span, Time};
use usage_governor::probes::Probe;

use crate::support::logs::{CLAUDE_LOG, claude_reply, lines};
use crate::support::{Machine, TestClock, now};

/// A machine whose probes are on, with no feed to read and no endpoint but a test's own.
struct Online {
    machine: Machine,
    clock: TestClock,
    start: Time,
    oauth_url: String,
}

impl Online {
    fn new() -> Online {
        let (mut machine, start) = (Machine::new(), now().floor(Span::SECOND));
        machine.set("USAGE_GOVERNOR_OFFLINE", 0);
        machine.configure(json!({"resetFeed": {"statusFeeds": []}}));
        Online { machine, clock: TestClock::at(start), start, oauth_url: String::new() }
    }

    fn governor(&self) -> Governor {
        let setting =
            Setting { offline: false, oauth_url: self.oauth_url.clone(), ..self.machine.setting(&self.clock) };
        Governor::open(setting).unwrap()
    }

    fn use_claude(&self, cents: u64) {
        let at = self.clock.now() - Span::SECOND;
        self.machine.append(CLAUDE_LOG, lines([&claude_reply(&format!("m{}", at.0), at, cents)]));
    }

    /// What `probe` gave in one pass: its figures, or the code of its failure or of why it was not asked.
    fn pass(&self, probe: Probe, timing: Timing) -> String {
        let governor = self.governor();
        governor.scan(&|_, _| {}).unwrap();
        match governor.probe(timing).unwrap().into_iter().find(|report| report.source == probe).unwrap().outcome {
            ProbeOutcome::Read { readings } => {
                let figures = readings.iter().map(|it| {
                    let models = it.models.as_ref().map(|models| format!("/{models}")).unwrap_or_default();
                    format!("{}{models} {}", it.window, it.reading.used_pct.as_points())
                });
                figures.collect::<Vec<_>>().join(", ")
            }
            ProbeOutcome::Failed { reason, .. } => reason.to_string(),
            other => json!(other)["outcome"].as_str().unwrap().into(),
        }
    }

    fn status(&self) -> Value {
        json!(self.governor().status(&Caller::default(), None).unwrap())
    }

    /// The journal's events of one kind.
    fn events(&self, kind: &str) -> Vec<Value> {
        let store = rusqlite::Connection::open(self.machine.path(".usage-governor/governor.db")).unwrap();
        let mut query = store.prepare("SELECT body FROM journal WHERE body ->> 'event' = ? ORDER BY id").unwrap();
        let bodies = query.query_map([kind], |row| row.get::<_, String>(0)).unwrap();
        bodies.map(|body| serde_json::from_str(&body.unwrap()).unwrap()).collect()
    }

    fn assert_not_stored(&self, secret: &str) {
        for file in std::fs::read_dir(self.machine.path(".usage-governor")).unwrap() {
            let path = file.unwrap().path();
            let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap_or_default()).into_owned();
            assert!(!text.contains(secret), "{} holds {secret}", path.display());
        }
    }

    /// Anthropic's usage body.
    fn usage(&self, weekly: f64) -> Value {
        json!({"five_hour": null, "seven_day": {"utilization": weekly, "resets_at": self.start + Span::days(3)}})
    }

    /// Usage bodies, and what either Anthropic probe makes of each.
    fn usage_cases(&self) -> Vec<(Value, &'static str)> {
        let end = self.start + Span::hours(2);
        let window = |used: Value| json!({"utilization": used, "resets_at": end, "locked_reason": null});
        let scoped = |name: &str| json!({"kind": "weekly_scoped", "percent": 12, "resets_at": end, "scope": {"model": {"display_name": name}}});
        vec![
            (json!({"five_hour": window(json!(1.0)), "seven_day": window(json!(101)), "new": 1}), "5h 1, weekly 100"),
            (json!({"five_hour": window(json!(1_799_096_400)), "seven_day": window(json!(8))}), "weekly 8"),
            (
                json!({"seven_day_opus": window(json!(9)), "limits": [{"kind": "new"}, scoped("Opus"), scoped("Fable")]}),
                "weekly/opus 9, weekly/fable 12",
            ),
            (json!({"five_hour": window(Value::Null), "seven_day": null}), "no-quota"),
            (json!({"five_hour": window(json!("27"))}), "bad-reply"),
            (json!({"five_hour": {"used": 27, "resets_at": end}}), "bad-reply"),
            (json!({"five_hour": {"utilization": 27, "resets_at": "soon"}}), "bad-reply"),
            (json!({"windows": []}), "bad-reply"),
            (json!({"error": {"type": "overloaded_error"}}), "bad-reply"),
            (json!("<html>Sign in</html>"), "bad-reply"),
        ]
    }

    /// After a weekly 80, zeros with no later reset time are a question for a person and lower nothing.
    fn assert_zeros_change_nothing(&self, read: impl Fn(Value) -> String) {
        assert_eq!(read(self.usage(80.0)), "weekly 80");
        for zeros in [self.usage(0.0), self.usage(0.0), json!({"seven_day": {"utilization": 0, "resets_at": null}})] {
            self.clock.advance(Span::minutes(11));
            assert_eq!(read(zeros), "weekly 0");
        }
        let status = self.status();
        let weekly = status["windows"].as_array().unwrap().iter().find(|it| it["window"] == "weekly").unwrap();
        assert_eq!(weekly["usedPct"], 80.0);
        assert!(!self.events("reset-candidate").is_empty());
        assert_eq!([self.events("applied"), self.events("would-have-applied")].concat(), [] as [Value; 0]);
    }
}
