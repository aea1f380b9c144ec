use usage_governor::model::Decision;

use super::*;

fn with_slots(slots: u32) -> Site {
    Site::with_budgets(json!({"maxInvocationsPerHour": slots}))
}

/// Uses up the slots, and counts them.
fn slots_left(site: &Site) -> usize {
    (0..100).take_while(|n| severity(&site.open(&format!("spare-{n}")), "rate") == "-").count()
}

#[test]
fn the_21st_opening_waits_until_the_first_is_an_hour_old() {
    let site = Site::new();
    let frees = site.in_minutes(60);
    for n in 1..=20 {
        assert_eq!(site.open(&format!("s{n}")).decision, Decision::Allow, "opening {n}");
        site.pass(1);
    }
    let refused = site.open("s21");
    assert_eq!((&*severity(&refused, "rate"), refused.retry_at), ("P1", Some(frees)));
    site.clock.advance(frees - site.clock.now() - Span(1));
    assert_eq!(site.open("s21").decision, Decision::Block);
    site.clock.advance(Span(1));
    assert_eq!(site.open("s21").decision, Decision::Allow);
    assert_eq!(site.open("s22").retry_at, Some(site.in_minutes(1)));
}

#[test]
fn retrying_takes_no_slot_is_journalled_once_and_does_not_lengthen_the_wait() {
    let site = with_slots(2);
    let frees = site.in_minutes(60);
    assert_eq!(slots_left(&site), 2);
    for _ in 0..6 {
        assert_eq!(site.open("eager").retry_at, Some(frees));
        site.pass(10);
    }
    let blocks: Vec<_> = site.events("blocked").into_iter().filter(|block| block["sessionId"] == "eager").collect();
    assert_eq!(blocks.len(), 1);
    assert_eq!((&blocks[0]["checks"], &blocks[0]["opening"]), (&json!(["rate"]), &json!(true)));
    assert_eq!([site.open("a"), site.open("b")].map(|admission| admission.decision), [Decision::Allow; 2]);
}

#[test]
fn an_opening_that_another_ceiling_refuses_takes_no_slot() {
    let site = with_slots(2);
    assert_eq!(site.check("big", json!({"contextTokens": 100_000})).decision, Decision::Block);
    assert_eq!(slots_left(&site), 2);
}

#[test]
fn a_session_that_is_open_takes_no_second_slot_and_is_never_refused_one() {
    let site = with_slots(3);
    (0..5).for_each(|_| drop(site.open("s1")));
    assert_eq!(slots_left(&site), 2);
    assert_eq!(site.open("s1").decision, Decision::Allow);
}

#[test]
fn hook_and_tool_count_an_opening_once_in_either_order() {
    let site = with_slots(5);
    site.hook("s1", HookEvent::Opened);
    site.open("s1");
    site.check("s1", json!({"sessionId": "made-up"}));
    site.open("s2");
    site.hook("s2", HookEvent::Opened);
    assert_eq!(slots_left(&site), 3);
}

#[test]
fn a_resume_and_a_compaction_each_count() {
    let site = with_slots(5);
    for event in [HookEvent::Opened, HookEvent::Opened, HookEvent::Compacted { opens: true }] {
        site.hook("s1", event);
    }
    assert_eq!(slots_left(&site), 2);
}

#[test]
fn each_user_has_slots_of_their_own() {
    let mut site = with_slots(1);
    assert_eq!(slots_left(&site), 1);
    site.set("CLAUDE_USER_ID", "user-2");
    assert_eq!(site.open("theirs").decision, Decision::Allow);
}

#[test]
fn of_32_racing_processes_exactly_20_get_a_slot() {
    let site = Site::new();
    assert_eq!(site.race(""), 20);
    assert_eq!(site.events("blocked").len(), 12);
}
