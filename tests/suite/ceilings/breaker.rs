use usage_governor::model::Decision;

use super::*;

fn failures(finished: Value) -> Value {
    finished["consecutiveFailures"].clone()
}

#[test]
fn the_third_failure_trips_it_until_the_cooldown_ends() {
    let site = Site::new();
    site.open("running");
    for (count, tripped) in [(1, false), (2, false), (3, true)] {
        assert_eq!(site.look(json!({})).decision, Decision::Allow);
        let finished = site.session(&format!("s{count}"), "failure");
        let state =
            json!({"freedUsd": 0.0, "agentFamily": "project", "consecutiveFailures": count, "breakerTripped": tripped});
        assert_eq!(finished, state);
    }
    let ends = site.in_minutes(30);
    assert_eq!(site.open("running").decision, Decision::Allow);
    site.clock.advance(Span::minutes(30) - Span(1));
    let refused = site.open("new");
    assert_eq!((&*severity(&refused, "breaker"), refused.retry_at), ("P1", Some(ends)));
    site.clock.advance(Span(1));
    assert_eq!(site.open("new").decision, Decision::Allow);
    assert_eq!(failures(site.session("new", "failure")), 1);
}

#[test]
fn a_clean_end_clears_the_count_and_another_block_leaves_it() {
    let site = Site::new();
    site.session("s1", "failure");
    site.open("dear");
    assert_eq!(site.check("dear", task("PROJ-1", 6.0)).decision, Decision::Block);
    assert_eq!(failures(site.finish("dear", json!({"outcome": "success"}))), 1);
    assert_eq!(failures(site.finish("never-opened", json!({"outcome": "success"}))), 1);
    assert_eq!(failures(site.session("s2", "success")), 0);
}

#[test]
fn ending_on_the_token_ceiling_is_a_failure_whatever_is_reported() {
    let site = Site::new();
    site.open("claimed");
    site.check("claimed", json!({"contextTokens": 100_000}));
    assert_eq!(failures(site.finish("claimed", json!({"outcome": "success"}))), 1);
    site.hook("measured", HookEvent::Opened);
    site.fill_context("measured", 100_000);
    site.hook("measured", HookEvent::Ended);
    assert_eq!(site.events("breaker-changed").last().unwrap()["failures"], 2);
}

#[test]
fn a_hooked_session_counts_once_at_its_worst() {
    let site = Site::new();
    site.hook("s1", HookEvent::Opened);
    for outcome in ["failure", "failure", "success"] {
        assert_eq!(failures(site.finish("s1", json!({"outcome": outcome}))), 1);
    }
    site.hook("s1", HookEvent::Ended);
    assert_eq!(failures(site.session("s2", "failure")), 2);
}

#[test]
fn sessions_that_were_running_neither_clear_it_nor_lengthen_the_wait() {
    let site = Site::new();
    site.open("success");
    site.open("failure");
    site.trip();
    let ends = site.in_minutes(30);
    for outcome in ["success", "failure"] {
        site.pass(5);
        site.finish(outcome, json!({"outcome": outcome}));
        assert_eq!(site.open("new").retry_at, Some(ends));
    }
}

#[test]
fn a_new_family_name_is_no_way_out() {
    let site = Site::new();
    for name in ["one", "two", "three"] {
        site.check(name, json!({"agentFamily": name}));
        site.fill_context(name, 100_000);
        site.finish(name, json!({"outcome": "success"}));
    }
    assert_eq!(severity(&site.check("new", json!({"agentFamily": "four"})), "breaker"), "P1");
}

#[test]
fn the_family_is_the_argument_then_the_variable_and_others_go_on() {
    let mut site = Site::new();
    site.set("CLAUDE_AGENT_FAMILY", "night");
    assert_eq!(site.session("s1", "success")["agentFamily"], "night");
    for session in ["a", "b", "c"] {
        site.check(session, json!({"agentFamily": "linter"}));
        assert_eq!(site.finish(session, json!({"outcome": "failure"}))["agentFamily"], "linter");
    }
    assert_eq!(severity(&site.look(json!({"agentFamily": "linter"})), "breaker"), "P1");
    assert_eq!(site.look(json!({})).decision, Decision::Allow);
}

#[test]
fn a_hooked_session_clears_the_count_only_by_ending() {
    let site = Site::new();
    site.session("s1", "failure");
    site.hook("s2", HookEvent::Opened);
    assert_eq!(failures(site.finish("s2", json!({"outcome": "success"}))), 1);
    site.hook("s2", HookEvent::Ended);
    assert_eq!(failures(site.session("s3", "failure")), 1);
}

#[test]
fn a_session_without_hooks_is_a_new_one_after_a_long_silence() {
    let site = Site::new();
    site.open("silent");
    site.open("slow");
    site.open("working");
    site.session("s1", "failure");
    site.pass(31);
    assert_eq!(failures(site.finish("slow", json!({"outcome": "success"}))), 0);
    site.trip();
    site.fill_context("working", 10);
    assert_eq!(["silent", "working"].map(|session| severity(&site.open(session), "breaker")), ["P1", "-"]);
}
