use usage_governor::model::Decision;

use super::*;

#[test]
fn context_plus_expected_output_informs_at_80_percent_and_blocks_at_100() {
    let site = Site::new();
    let cases = [
        (79_999, "-", Decision::Allow),
        (80_000, "P3", Decision::Warn),
        (80_001, "P3", Decision::Warn),
        (99_999, "P3", Decision::Warn),
        (100_000, "P1", Decision::Block),
        (100_001, "P1", Decision::Block),
    ];
    for (tokens, expected, decision) in cases {
        let admission = site.look(json!({"contextTokens": tokens - 500, "expectedOutputTokens": 500}));
        assert_eq!((&*severity(&admission, "tokens"), admission.decision), (expected, decision), "{tokens}");
        assert_eq!(admission.retry_at, None);
    }
}

#[test]
fn the_larger_of_the_callers_figure_and_the_logs_counts() {
    for (logged, claimed, expected) in [(100_000, 10, "P1"), (10, 100_000, "P1"), (60_000, 60_000, "-")] {
        let site = Site::new();
        site.fill_context("s1", logged);
        assert_eq!(severity(&site.check("s1", json!({"contextTokens": claimed})), "tokens"), expected);
    }
}

#[test]
fn it_is_the_context_and_not_the_running_total() {
    let site = Site::new();
    for tokens in [70_000, 100_000, 20_000] {
        site.pass(1);
        site.fill_context("s1", tokens);
    }
    assert_eq!(severity(&site.open("s1"), "tokens"), "-");
}

#[test]
fn null_turns_each_ceiling_off() {
    let site = Site::with_budgets(json!({
        "maxTokensPerSession": null, "maxInvocationsPerHour": null,
        "circuitBreakerCooldownMins": null, "maxCostPerStoryUSD": null,
    }));
    (0..21).for_each(|n| drop(site.session(&format!("s{n}"), "failure")));
    let huge = json!({"contextTokens": 1e9, "userStoryId": "PROJ-1", "accumulatedCost": 1e6, "estimatedCostUsd": 1e6});
    assert_eq!(site.check("last", huge).findings, []);
}

#[test]
fn a_hooked_session_cannot_pass_for_another() {
    let site = Site::new();
    site.hook("full", HookEvent::Opened);
    site.hook("empty", HookEvent::Opened);
    site.fill_context("full", 100_000);
    assert_eq!(severity(&site.check("full", json!({"sessionId": "empty"})), "tokens"), "P1");
}

#[test]
fn a_reply_dated_in_the_future_does_not_freeze_the_context() {
    let site = Site::new();
    site.log("s1", claude_reply("early", site.in_minutes(600), 1));
    site.pass(1);
    site.fill_context("s1", 100_000);
    assert_eq!(severity(&site.open("s1"), "tokens"), "P1");
}

#[test]
fn compaction_brings_no_new_allowance_under_another_block() {
    let site = Site::new();
    let tool = || site.hook("s1", HookEvent::BeforeTool { tool: ToolKind::Other, can_tell: true });
    site.check("s1", json!({"userStoryId": "AB-1"}));
    site.spend("s1", "main", 500);
    (0..4).for_each(|_| drop(tool()));
    site.hook("s1", HookEvent::Compacted { opens: false });
    std::assert_matches!(tool(), Ruling::Stop(_));
}
