use serde_json::{Value, json};
use usage_governor::governor::Timing;
use usage_governor::model::Span;
use usage_governor::probes::Probe::CodexAppServer;

use super::Online;
use crate::support::logs::CODEX_LOG;

#[test]
fn a_reading_reaches_the_status_and_nothing_else_is_asked() {
    let online = Online::new();
    online.use_codex();
    online.codex_reads(37);
    assert!(online.machine.run(&["watch-resets"]).contains("openai codex-app-server: weekly 37%"));
    assert_eq!(online.machine.json(&["status"])["windows"][0]["usedPct"], 37.0);
    let sent = std::fs::read_to_string(online.machine.path("codex.input")).unwrap();
    let methods: Vec<_> =
        sent.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["method"].take()).collect();
    assert_eq!(methods, ["initialize", "initialized", "account/rateLimits/read"]);
    assert!(online.calls("codex")[0].ends_with("/.usage-governor with "));

    assert_eq!(online.machine.json(&["watch-resets"])["sources"][2]["outcome"], "waiting");
    let again = &online.machine.json(&["watch-resets", "--now"])["sources"][2]["readings"][0];
    assert_eq!((&again["usedPct"], &again["account"]), (&json!(37.0), &json!("account-1")));
    assert_eq!(online.machine.json(&["watch-resets", "--now", "--offline"])["sources"][2]["outcome"], "offline");
    assert_eq!(online.calls("codex").len(), 2);
}

#[test]
fn each_reply_gives_its_windows_or_a_reason() {
    let online = Online::new();
    let window = |minutes, used: Value| online.codex_window(minutes, used);
    let main = |primary: Value| json!({"result": {"rateLimits": {"primary": primary, "secondary": null}}});
    let error = |code: i32, message: &str| json!({"error": {"code": code, "message": message}});
    let backend = |status: &str| error(-32603, &format!("GET https://host/usage failed: {status}; body=PRIVATE 429"));
    let both = json!({"limitId": "codex", "primary": window(300, json!(12)), "secondary": window(10_080, json!(37))});
    let spark = json!({"limitName": "GPT-5-Spark", "primary": window(300, json!(3))});
    let cases = [
        (
            json!({"result": {"rateLimits": both, "rateLimitsByLimitId": {"codex": both, "codex_other": spark}}}),
            "5h 12, weekly 37, 5h/gpt-5-spark 3",
        ),
        (main(window(43_200, json!(101))), "30d 100"),
        (main(Value::Null), "no-quota"),
        (main(window(300, Value::Null)), "no-quota"),
        (main(window(300, json!("12"))), "bad-reply"),
        (json!({"result": {"limits": []}}), "bad-reply"),
        (error(-32600, "codex account authentication required to read rate limits"), "logged-out"),
        (error(-32600, "Invalid request: unknown variant"), "client-too-old"),
        (error(-32603, "Decode error; content-type=text/html; body=<html> PRIVATE 429 </html>"), "bad-reply"),
        (backend("401 Unauthorized"), "unauthorized"),
        (backend("403 Forbidden"), "forbidden"),
        (backend("429 Too Many Requests"), "rate-limited"),
    ];
    for (reply, expected) in cases {
        online.codex_replies(reply.clone());
        assert_eq!(online.pass(CodexAppServer, Timing::Now), expected, "{reply}");
        online.clock.advance(Span::hours(2));
    }
    online.assert_not_stored("PRIVATE");
}

#[test]
fn a_failure_is_journalled_when_it_changes_and_noted_while_it_lasts() {
    let online = Online::new();
    online.use_codex();
    for _ in 0..2 {
        assert_eq!(online.pass(CodexAppServer, Timing::Now), "client-missing");
    }
    let status = online.status();
    assert_eq!((&status["tier"], &status["windows"]), (&json!("UNKNOWN"), &json!([])));
    assert_eq!(
        status["notes"],
        json!(["No openai reading from codex-app-server: `codex` is not on the governor's PATH; add its folder."])
    );
    for (script, expected) in [("echo 'unknown command' >&2; exit 2", "client-too-old"), ("cat /dev/zero", "too-large")]
    {
        online.install("codex", script);
        assert_eq!(online.pass(CodexAppServer, Timing::Now), expected);
    }
    let skipped = online.events("skipped").into_iter().filter(|event| event["vendor"] == "openai");
    let reasons: Vec<_> = skipped.map(|mut event| event["reason"].take()).collect();
    assert_eq!(reasons, ["client-missing", "client-too-old", "too-large"]);

    online.codex_reads(5);
    assert_eq!(online.pass(CodexAppServer, Timing::Now), "weekly 5");
    assert_eq!(online.status()["notes"], Value::Null);
}

#[test]
fn a_moved_home_is_passed_on_by_a_process_that_was_not_told_of_it() {
    let online = Online::new();
    online.use_codex();
    online.codex_reads(5);
    let moved = online.machine.path("elsewhere");
    std::fs::rename(online.machine.path(".codex"), &moved).unwrap();
    assert!(!online.machine.path(CODEX_LOG).exists());
    assert!(online.machine.command(&["scan"]).env("CODEX_HOME", &moved).output().unwrap().status.success());
    online.machine.run(&["watch-resets"]);
    assert!(online.calls("codex")[0].ends_with(moved.to_str().unwrap()));
}

#[test]
fn a_project_cannot_supply_the_client() {
    let online = Online::new();
    online.codex_reads(5);
    let output = online.machine.command(&["watch-resets", "--now"]).env("PATH", "../bin").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("`codex` is not on the governor's PATH"));
}
