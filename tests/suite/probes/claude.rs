use serde_json::json;
use usage_governor::governor::Timing;
use usage_governor::model::Span;
use usage_governor::probes::Probe::ClaudeGetUsage;

use super::Online;

#[test]
fn each_body_gives_its_windows_or_a_reason() {
    let online = Online::new();
    for (body, expected) in online.usage_cases() {
        online.clock.advance(Span::SECOND);
        online.claude_reads(body.clone(), online.clock.now());
        assert_eq!(online.pass(ClaudeGetUsage, Timing::Now), expected, "{body}");
    }
}

#[test]
fn a_client_without_figures_gives_a_reason() {
    let online = Online::new();
    assert_eq!(online.pass(ClaudeGetUsage, Timing::Now), "client-missing");
    let success = |available, body| json!({"subtype": "success", "response": {"rate_limits_available": available, "rate_limits": body}});
    let error = |text: &str| json!({"subtype": "error", "error": text});
    let cases = [
        (success(false, json!(null)), "logged-out"),
        // The client hides its vendor's refusal behind a null.
        (success(true, json!(null)), "no-quota"),
        (success(true, online.usage(40.0)), "undated"),
        (json!({"subtype": "success", "response": {"usage": {}}}), "bad-reply"),
        (error("Unsupported control request subtype: get_usage"), "client-too-old"),
        (error("Request failed with status code 401"), "unauthorized"),
        (error("Request failed with status code 403"), "forbidden"),
        (error("Request failed with status code 429"), "rate-limited"),
    ];
    for (response, expected) in cases {
        online.claude_responds(response.clone());
        assert_eq!(online.pass(ClaudeGetUsage, Timing::Now), expected, "{response}");
        online.clock.advance(Span::hours(2));
    }
    assert_eq!(online.status()["windows"], json!([]));
}

#[test]
fn one_cached_reading_served_twice_is_one_observation() {
    let online = Online::new();
    online.claude_reads(online.usage(80.0), online.start);
    online.pass(ClaudeGetUsage, Timing::Now);
    online.clock.advance(Span::minutes(15));
    let fetched_at = online.clock.now() - Span::seconds(30);
    online.claude_reads(online.usage(1.0), fetched_at);
    assert_eq!(online.pass(ClaudeGetUsage, Timing::Now), "weekly 1");
    assert_eq!(online.pass(ClaudeGetUsage, Timing::Now), "cached");
    online.clock.advance(Span::minutes(20));
    assert_eq!(online.pass(ClaudeGetUsage, Timing::Now), "rate-limited");
    assert_eq!(online.pass(ClaudeGetUsage, Timing::Now), "suspended");

    let observations = online.events("observation");
    assert_eq!(observations.len(), 2);
    let reading = &observations[1]["reading"];
    assert_eq!((&reading["at"], &reading["account"]), (&json!(fetched_at), &json!("account-a")));
    assert_eq!(online.events("reset-candidate").last().unwrap()["state"], "open");
}

#[test]
fn zeros_with_no_later_reset_time_change_nothing() {
    let online = Online::new();
    online.assert_zeros_change_nothing(|body| {
        online.claude_reads(body, online.clock.now());
        online.pass(ClaudeGetUsage, Timing::Now)
    });
}

#[test]
fn a_new_window_with_the_old_figure_is_read_again_before_it_counts() {
    let online = Online::new();
    let read = |minutes: i64, used: u32, resets_in: i64| {
        online.clock.advance(Span::minutes(minutes));
        let window = json!({"utilization": used, "resets_at": online.start + Span::minutes(resets_in)});
        online.claude_reads(json!({"five_hour": window}), online.clock.now());
        online.pass(ClaudeGetUsage, Timing::Now);
        online.status()["tier"].take()
    };
    assert_eq!(read(0, 100, 10), "RED");
    assert_ne!(read(11, 100, 310), "RED");
    assert_eq!(read(15, 2, 310), "GREEN");
}
