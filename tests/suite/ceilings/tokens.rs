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
