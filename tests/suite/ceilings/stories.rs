use super::*;
use crate::support::Revision;

fn on(story: &str) -> Value {
    json!({"userStoryId": story})
}

#[test]
fn cost_across_sessions_informs_at_80_percent_and_blocks_at_100() {
    let site = Site::new();
    assert_eq!(site.look(on("PROJ-1")).findings, []);
    let mut spent = 0;
    for (cents, expected) in [(399, "-"), (400, "P3"), (401, "P3"), (499, "P3"), (500, "P1"), (501, "P1")] {
        site.spend(&format!("s{cents}"), "PROJ-1", cents - std::mem::replace(&mut spent, cents));
        let admission = site.look(on("PROJ-1"));
        assert_eq!((&*severity(&admission, "story"), admission.retry_at), (expected, None), "{cents}");
    }
    site.pass(30 * 24 * 60);
    assert_eq!(severity(&site.look(on("PROJ-1")), "story"), "P1");
    assert_eq!(severity(&site.look(on("PROJ-2")), "story"), "-");
}

#[test]
fn the_larger_of_the_callers_cost_and_the_ledgers_counts() {
    let site = Site::new();
    for (story, cents, claimed, expected) in [("AB-1", 500, 1, "P1"), ("AB-2", 100, 5, "P1"), ("AB-3", 300, 3, "-")] {
        site.spend(story, story, cents);
        let admission = site.look(json!({"userStoryId": story, "accumulatedCost": claimed}));
        assert_eq!(severity(&admission, "story"), expected, "{story}");
    }
    assert_eq!(severity(&site.look(json!({"accumulatedCost": 5})), "story"), "P1");
}

#[test]
fn a_new_name_does_not_escape_the_branchs_story() {
    let site = Site::new();
    site.machine.write("project/.git/HEAD", "ref: refs/heads/feature/PROJ-1-login\n");
    site.check("s1", on("FRESH-1"));
    site.spend("s1", "feature/PROJ-1-login", 500);
    assert_eq!([site.story("PROJ-1"), site.story("FRESH-1")].map(|story| story["costUsd"].clone()), [5.0, 5.0]);
    assert_eq!(severity(&site.check("s2", on("FRESH-2")), "story"), "P1");
}

#[test]
fn a_new_name_does_not_escape_the_declared_story_even_after_finishing() {
    let site = Site::new();
    site.check("s1", on("PROJ-1"));
    site.fill_context("s1", 10);
    site.spend("s1", "main", 500);
    assert_eq!(severity(&site.check("s1", on("FRESH-1")), "story"), "P1");
    site.finish("s1", json!({"outcome": "success"}));
    assert_eq!(severity(&site.check("s1", on("FRESH-1")), "story"), "P1");
}

#[test]
fn a_reported_cost_goes_to_the_story_of_its_own_task() {
    let site = Site::new();
    for (story, cost) in [(Some("PROJ-1"), 1.0), (Some("PROJ-2"), 2.0), (None, 0.25), (Some("PROJ-1"), 0.5)] {
        site.check("s1", json!({"userStoryId": story, "estimatedCostUsd": 3}));
        assert_eq!(site.finish("s1", json!({"outcome": "success", "costUsd": cost}))["freedUsd"], 3.0 - cost);
    }
    assert_eq!([site.story("PROJ-1"), site.story("PROJ-2")].map(|story| story["costUsd"].clone()), [1.5, 2.0]);
    assert_eq!(site.machine.json(&["report"])["total"]["costUsd"], 3.75);
}

#[test]
fn a_reported_cost_adds_only_what_the_logs_did_not_show() {
    for (reported, counted) in [(1.0, 2.0), (2.0, 2.0), (3.0, 3.0)] {
        let site = Site::new();
        site.check("s1", on("PROJ-1"));
        site.spend("s1", "main", 200);
        site.finish("s1", json!({"outcome": "success", "costUsd": reported}));
        assert_eq!(site.story("PROJ-1")["costUsd"], counted);
    }
}

#[test]
fn the_resource_shows_cost_holds_and_grants() {
    let site = Site::new();
    site.spend("s1", "PROJ-1", 150);
    site.check("s2", task("PROJ-1", 2.0));
    site.grant("PROJ-1", 3);
    let grants = json!([{"amountUsd": 3.0, "reason": "release", "expiresAt": site.in_minutes(24 * 60)}]);
    assert_eq!(
        site.machine.serve(Revision::OLD).read("governor://stories/PROJ-1"),
        json!({"id": "PROJ-1", "costUsd": 1.5, "heldUsd": 2.0, "grantedUsd": 3.0, "ceilingUsd": 8.0, "grants": grants})
    );
}

#[test]
fn a_reported_cost_that_no_task_could_have_is_refused() {
    let site = Site::new();
    let request = from_value(json!({"outcome": "success", "costUsd": 52_000})).unwrap();
    assert!(site.governor.finish_work(&caller("s1"), &request).unwrap_err().to_string().contains("costUsd"));
    assert_eq!(site.machine.json(&["report"])["total"]["costUsd"], 0.0);
}

#[test]
fn a_standards_name_in_a_branch_is_no_story() {
    let site = Site::new();
    site.spend("s1", "fix/UTF-8-in-PROJ-3", 100);
    assert_eq!([site.story("UTF-8"), site.story("PROJ-3")].map(|story| story["costUsd"].clone()), [0.0, 1.0]);
}
