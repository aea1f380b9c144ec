//! Holds and priorities against a vendor's windows.

use usage_governor::model::{Decision, Priority};

use super::*;

fn with_budget() -> Site {
    Site::with(json!({"vendors": {"anthropic": {"budgetWeighted": 100}}}))
}

pub fn with_reading(used: f64) -> Site {
    let site = Site::new();
    let (at, window) = (site.in_minutes(-1), codex_window(300, used, site.in_minutes(60)));
    site.machine.write(CODEX_LOG, lines([&codex_header("t1", at)]));
    site.machine.append(CODEX_LOG, lines(&codex_response("r1", at, 1, window, Value::Null)));
    site.scan();
    site
}

fn held_pct(site: &Site) -> Value {
    to_value(site.governor.status(&Caller::default(), None).unwrap()).unwrap()["windows"][0]["heldPct"].clone()
}

#[test]
fn a_hold_counts_against_its_own_vendors_window() {
    let site = with_budget();
    site.check("s1", json!({"vendor": "claude", "estimatedCostUsd": 60}));
    site.check("s2", json!({"vendor": "codex", "estimatedCostUsd": 60}));
    for (dollars, expected) in [(39.99, "-"), (40.0, "-"), (40.01, "P1")] {
        let admission = site.look(json!({"vendor": "claude", "estimatedCostUsd": dollars}));
        assert_eq!(severity(&admission, "quota"), expected, "{dollars}");
    }
}

#[test]
fn with_no_estimate_the_mean_of_earlier_tasks_is_held_against_windows_only() {
    let site = with_budget();
    for (session, cents) in [("s1", 400), ("s2", 800)] {
        site.check(session, json!({"vendor": "claude"}));
        site.spend(session, "main", cents);
        site.finish(session, json!({"outcome": "success"}));
    }
    let admission = site.check("s3", json!({"vendor": "claude", "userStoryId": "PROJ-1"}));
    assert_eq!(severity(&admission, "story"), "-");
    assert_eq!([held_pct(&site), site.story("PROJ-1")["heldUsd"].clone()], [6.0, 0.0]);
}

#[test]
fn low_waits_from_yellow_and_only_high_spends_the_reserve() {
    use Decision::*;
    let cases = [
        (74.9, [Allow, Allow, Allow]),
        (75.0, [Block, Warn, Warn]),
        (94.9, [Block, Warn, Warn]),
        (95.0, [Block, Block, Warn]),
        (99.9, [Block, Block, Warn]),
        (100.0, [Block, Block, Block]),
    ];
    for (used, expected) in cases {
        let site = with_reading(used);
        let decide = |priority| site.check_as(&Caller { priority: Some(priority), ..Caller::default() }, json!({}));
        assert_eq!([Priority::Low, Priority::Normal, Priority::High].map(|p| decide(p).decision), expected, "{used}");
    }
}

#[test]
fn an_agent_can_lower_its_priority_and_cannot_raise_it() {
    assert_eq!(with_reading(96.0).check("s1", json!({"priority": "high"})).decision, Decision::Block);
    assert_eq!(with_reading(80.0).check("s1", json!({"priority": "low"})).decision, Decision::Block);
}

#[test]
fn naming_an_attended_session_does_not_bring_its_priority() {
    let site = with_reading(96.0);
    site.governor.hook(&Caller { priority: Some(Priority::High), ..caller("attended") }, &HookEvent::Opened).unwrap();
    assert_eq!(site.open("attended").decision, Decision::Warn);
    assert_eq!(site.check("s1", json!({"sessionId": "attended"})).decision, Decision::Block);
    assert_eq!(site.open("attended").decision, Decision::Warn);
}
