use super::*;

fn held(site: &Site) -> Value {
    site.story("PROJ-1")["heldUsd"].clone()
}

#[test]
fn an_estimate_must_fit_beside_the_cost_and_other_holds() {
    let site = Site::new();
    site.spend("earlier", "PROJ-1", 100);
    site.check("s1", task("PROJ-1", 2.0));
    // Time helps only where it is another's hold that is in the way.
    let soon = Some(site.in_minutes(1));
    let cases = [(0.99, "-", None), (1.99, "P3", None), (2.0, "P3", None), (2.01, "P1", soon), (4.01, "P1", None)];
    for (dollars, expected, retry_at) in cases {
        let admission = site.look(task("PROJ-1", dollars));
        assert_eq!((&*severity(&admission, "story"), admission.retry_at), (expected, retry_at), "{dollars}");
    }
    site.check("refused", task("PROJ-1", 3.0));
    assert_eq!(held(&site), 2.0);
}

#[test]
fn racing_holds_never_overdraw_a_story() {
    let site = Site::new();
    assert_eq!(site.race("--story PROJ-1 --estimated-cost 0.60"), 8);
    assert_eq!(held(&site), 4.8);
}

#[test]
fn asking_again_replaces_a_sessions_hold() {
    let site = Site::new();
    for dollars in [3.0, 3.0, 1.0] {
        assert_eq!(severity(&site.check("s1", task("PROJ-1", dollars)), "story"), "-");
        assert_eq!(held(&site), dollars);
    }
}

#[test]
fn burn_draws_a_hold_down_so_that_nothing_counts_twice() {
    let site = Site::new();
    site.spend("s1", "main", 50);
    site.check("s1", task("PROJ-1", 3.0));
    for (cents, cost, left) in [(100, 1.5, 2.0), (200, 3.5, 0.0), (50, 4.0, 0.0)] {
        site.spend("s1", "main", cents);
        assert_eq!([site.story("PROJ-1")["costUsd"].clone(), held(&site)], [cost, left]);
    }
}

#[test]
fn finishing_or_the_sessions_end_frees_the_rest() {
    let site = Site::new();
    site.check("s1", task("PROJ-1", 3.0));
    site.spend("s1", "main", 100);
    assert_eq!(site.finish("s1", json!({"outcome": "failure"}))["freedUsd"], 2.0);
    site.hook("s2", HookEvent::Opened);
    site.check("s2", task("PROJ-1", 1.0));
    assert_eq!(held(&site), 1.0);
    site.hook("s2", HookEvent::Ended);
    assert_eq!(held(&site), 0.0);
}

#[test]
fn a_hold_expires_after_30_minutes_without_a_sign_of_life() {
    let site = Site::new();
    for (session, dollars) in [("dead", 2.0), ("asks", 1.0), ("kept", 0.5)] {
        site.check(session, task("PROJ-1", dollars));
    }
    site.clock.advance(Span::minutes(30) - Span(1));
    site.open("asks");
    site.governor.keep_alive(&"kept".into()).unwrap();
    assert_eq!(held(&site), 3.5);
    site.clock.advance(Span(1));
    assert_eq!(held(&site), 1.5);
    site.pass(30);
    assert_eq!(held(&site), 0.0);
}
