use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::json;
use usage_governor::governor::Timing;
use usage_governor::model::{Span, Time};
use usage_governor::probes::Probe::OauthUsage;

use super::Online;

const CREDENTIALS: &str = ".claude/.credentials.json";

/// A machine whose small budget is spent, with the probe turned on and a loopback endpoint for it.
struct Constrained {
    online: Online,
    reply: Arc<Mutex<String>>,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Constrained {
    fn new() -> Constrained {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let online = Online { oauth_url: format!("http://{}/usage", listener.local_addr().unwrap()), ..Online::new() };
        let this = Constrained { online, reply: Arc::default(), requests: Arc::default() };
        let (reply, requests) = (this.reply.clone(), this.requests.clone());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map_while(Result::ok) {
                let head = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                requests.lock().unwrap().push(head.collect::<Vec<_>>().join("\n"));
                stream.write_all(reply.lock().unwrap().as_bytes()).ok();
            }
        });
        this.configure(true, 0.01);
        this.log_in(this.online.start + Span::days(2));
        this.online.machine.write(".claude.json", json!({"oauthAccount": {"accountUuid": "account-a"}}).to_string());
        this.online.use_claude(2);
        this
    }

    fn configure(&self, probe: bool, budget: f64) {
        self.online.machine.configure(json!({
            "resetFeed": {"oauthProbe": probe, "statusFeeds": []},
            "vendors": {"anthropic": {"budgetWeighted": budget}},
        }));
    }

    fn log_in(&self, expires_at: Time) {
        let login =
            json!({"accessToken": "MADE-UP-ACCESS", "refreshToken": "MADE-UP-REFRESH", "expiresAt": expires_at.0});
        self.online.machine.write(CREDENTIALS, json!({"claudeAiOauth": login}).to_string());
    }

    fn ask(&self, status: u16, headers: &str, body: impl ToString) -> String {
        *self.reply.lock().unwrap() =
            format!("HTTP/1.1 {status} X\r\n{headers}connection: close\r\n\r\n{}", body.to_string());
        self.online.clock.advance(Span::SECOND);
        self.online.pass(OauthUsage, Timing::Now)
    }
}

#[test]
fn it_reads_under_its_own_name_and_keeps_no_token() {
    let it = Constrained::new();
    let before = std::fs::read(it.online.machine.path(CREDENTIALS)).unwrap();
    assert_eq!(it.ask(200, "", it.online.usage(38.0)), "weekly 38");
    assert_eq!(it.online.events("observation")[0]["reading"]["account"], "account-a");
    assert_eq!(it.ask(401, "", "MADE-UP-ACCESS is invalid"), "unauthorized");
    let requests = it.requests.lock().unwrap();
    assert_eq!(requests.len(), 2);
    for part in
        ["GET /usage ", "authorization: Bearer MADE-UP-ACCESS", "user-agent: usage-governor/", "anthropic-beta: "]
    {
        assert!(requests.iter().all(|request| request.contains(part) && !request.contains("REFRESH")), "{requests:?}");
    }
    assert_eq!(std::fs::read(it.online.machine.path(CREDENTIALS)).unwrap(), before);
    it.online.assert_not_stored("MADE-UP");
}

#[test]
fn it_sends_nothing_unless_it_is_on_needed_and_logged_in() {
    let it = Constrained::new();
    for (probe, budget, expected) in [(false, 0.01, "turned-off"), (true, 500.0, "idle")] {
        it.configure(probe, budget);
        assert_eq!(it.ask(200, "", ""), expected);
    }
    it.configure(true, 0.01);
    it.log_in(it.online.start);
    assert_eq!(it.ask(200, "", ""), "unauthorized");
    it.online.machine.write(CREDENTIALS, r#"{"mcpOAuth": {}}"#);
    assert_eq!(it.ask(200, "", ""), "logged-out");
    std::fs::remove_file(it.online.machine.path(CREDENTIALS)).unwrap();
    assert_eq!(it.ask(200, "", ""), "logged-out");
    assert_eq!(it.requests.lock().unwrap().len(), 0);
}

#[test]
fn each_body_gives_its_windows_or_a_reason() {
    let it = Constrained::new();
    for (body, expected) in it.online.usage_cases() {
        assert_eq!(it.ask(200, "", &body), expected, "{body}");
    }
}

#[test]
fn a_doubtful_reply_is_no_reading() {
    let it = Constrained::new();
    let good = it.online.usage(38.0).to_string();
    let dated = |minutes| {
        format!("date: {}\r\n", (it.online.start + Span::minutes(minutes)).utc().format("%a, %d %b %Y %T GMT"))
    };
    let cases = [
        (200, String::new(), "<html>Sign in</html>".into(), "bad-reply"),
        (200, String::new(), " ".repeat(2 << 20), "too-large"),
        (302, "location: /elsewhere\r\n".into(), good.clone(), "bad-reply"),
        (503, String::new(), good.clone(), "unreachable"),
        (200, dated(6), good.clone(), "clock-skew"),
        (200, dated(-6), good.clone(), "clock-skew"),
        (200, dated(4), good, "weekly 38"),
    ];
    for (status, headers, body, expected) in &cases {
        assert_eq!(it.ask(*status, headers, body), *expected, "{status} {headers}");
    }
    assert_eq!((it.requests.lock().unwrap().len(), it.online.events("observation").len()), (cases.len(), 1));
}

#[test]
fn a_403_or_429_suspends_it_whatever_the_reply_says() {
    for (status, expected) in [(403, "forbidden"), (429, "rate-limited")] {
        let it = Constrained::new();
        assert_eq!(it.ask(status, "retry-after: 0\r\n", "{}"), expected);
        it.online.clock.advance(Span::minutes(59));
        assert_eq!(it.ask(200, "", it.online.usage(38.0)), "suspended");
        it.online.clock.advance(Span::minutes(61));
        assert_eq!(it.ask(200, "", it.online.usage(38.0)), "weekly 38");
    }
}

#[test]
fn zeros_with_no_later_reset_time_change_nothing() {
    let it = Constrained::new();
    it.online.assert_zeros_change_nothing(|body| it.ask(200, "", body));
}
