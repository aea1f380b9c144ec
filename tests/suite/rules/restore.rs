//! What a believed reset changes.

use usage_governor::model::*;
use usage_governor::policy::Cause;

use super::*;

#[test]
fn a_person_restores_the_baseline_and_an_automatic_restore_one_step() {
    for (burn, cut, stepped) in [(5.0, 5.0, 6.25), (9.999999, 7.999999, 9.999998), (10.0, 8.0, 10.0), (11.0, 8.8, 10.0)]
    {
        let scene = Scene::claude().budget(10.0).spend(burn).hit().wait(70);
        assert_eq!(scene.clone().auto_apply().resets().dollars(), Some(stepped));
        let mut scene = scene.falls();
        let Restore { before, after, .. } = scene.restore(&scene.id()).unwrap();
        assert_eq!((before.tier, before.budget_weighted), (Tier::Red, Some(Money::usd(cut))));
        assert_eq!((after.tier, after.budget_weighted), (Tier::Green, Some(Money::usd(10.0))));
        assert_eq!(scene.state(), None);
    }
}

#[test]
fn no_baseline() {
    for (scene, budget) in [(Scene::claude(), None), (Scene::claude().budget(10.0), Some(10.0))] {
        let scene = scene.hit().wait(1);
        for restored in [scene.clone().resets().confirm(), scene.auto_apply().resets()] {
            assert_eq!((restored.dollars(), restored.status().tier, restored.used()), (budget, Tier::Green, 1.0));
        }
    }
}

#[test]
fn a_hit_at_or_after_the_first_low_reading_wins() {
    let confirmed = Scene::claude().auto_apply().blocked().falls();
    let hit = around(Span::minutes(10)).map(|age| confirmed.clone().hit_ago(age));
    let refusals = hit.clone().map(|mut scene| scene.restore(&confirmed.id()).err());
    assert_eq!(refusals, [Some(Reason::NewerLimitHit), Some(Reason::NewerLimitHit), None]);
    assert_eq!(hit.map(|scene| scene.wait(1).reads(1.0).dollars()), [8.0, 8.0, 10.0].map(Some));
}

#[test]
fn a_person_needs_the_window_and_id_of_a_confirmed_candidate() {
    let mut open = Scene::claude().blocked().reads(0.0);
    let id = open.id();
    assert_eq!(open.restore(&id), Err(Reason::NotConfirmed));
    let mut confirmed = open.wait(10).reads(0.0);
    assert_eq!(confirmed.restore(&"other".into()), Err(Reason::UnknownCandidate));
    assert_eq!(confirmed.clone().weekly().restore(&id), Err(Reason::UnknownCandidate));
    assert_eq!(confirmed.clone().hit().restore(&"other".into()), Err(Reason::UnknownCandidate));
    assert_eq!(confirmed.confirm().restore(&id), Err(Reason::UnknownCandidate));
}

#[test]
fn evidence_goes_stale_after_6_hours_and_a_later_reading_freshens_it() {
    let confirmed = Scene::claude().weekly().blocked().falls();
    let refusals = around(Span::hours(6)).map(|span| confirmed.clone().after(span).restore(&confirmed.id()).err());
    assert_eq!(refusals, [None, None, Some(Reason::StaleEvidence)]);
    assert_eq!(confirmed.after(Span::hours(7)).reads(0.0).confirm().dollars(), Some(10.0));
}

#[test]
fn a_manual_budget_edit() {
    for edit in [6.0, 30.0] {
        let edited = Scene::claude().blocked().falls().budget(edit);
        assert_eq!(edited.last(), "cut ended: budget-edited");
        assert_eq!(edited.clone().confirm().dollars(), Some(edit));
        assert_eq!(edited.auto_apply().wait(1).reads(1.0).dollars(), Some(edit));
    }
}

#[test]
fn local_burn_after_the_reset_survives_the_sync() {
    let scene = Scene::claude().blocked().reads(4.0).wait(10).spend(0.1).reads(4.0).wait(1).spend(0.5).confirm();
    assert_eq!(scene.status().burn_weighted, Some(Money::usd(0.9)));
    assert_eq!(scene.clone().wait(1).spend(1.0).status().burn_weighted, Some(Money::usd(1.9)));
    assert_eq!(scene.wait(240).spend(0.2).status().burn_weighted, Some(Money::usd(0.2)), "it ends with its window");
}

#[test]
fn the_window_follows_the_vendors_reset_time() {
    let blocked = Scene::claude().blocked();
    for (scene, hours) in [(blocked.clone().restarted(), 6), (blocked.clone(), 4), (blocked.until(None), 4)] {
        let restored = scene.falls().confirm().wait(1).spend(10.0);
        assert_eq!(restored.status().retry_at, Some(START + Span::hours(hours)));
    }
}

#[test]
fn a_weekly_reset_leaves_five_hours_alone_and_the_reverse() {
    let both = Scene::claude().weekly().budget(10.0).five_hours().blocked().weekly().hit().wait(1);
    let (weekly, five_hours): (fn(_) -> _, fn(_) -> _) = (Scene::weekly, Scene::five_hours);
    for (reset, other) in [(weekly, five_hours), (five_hours, weekly)] {
        let confirmed = reset(both.clone()).falls();
        let restored = confirmed.clone().confirm();
        assert_eq!(restored.dollars(), Some(10.0));
        assert_eq!(other(restored.clone()).dollars(), Some(8.0));
        assert_eq!(other(restored).status(), other(confirmed).status());
    }
}

#[test]
fn a_second_automatic_restore_within_24_hours() {
    let once = Scene::claude().weekly().auto_apply().budget(10.0).spend(5.0).hit().wait(1).resets();
    let again = once.after(Span::hours(23)).reads(60.0).wait(30).reads(0.0);
    let scenes = around(Span::minutes(30)).map(|span| again.clone().after(span).reads(1.0));
    assert_eq!(scenes.each_ref().map(Scene::dollars), [6.25, 7.8125, 7.8125].map(Some));
    assert_eq!(scenes[0].last(), "skipped: restored-recently");
    assert_eq!(scenes[0].clone().confirm().dollars(), Some(10.0), "a person need not wait");
}

#[test]
fn shadow_mode_journals_and_changes_nothing() {
    let blocked = Scene::claude().blocked();
    let shadow = blocked.clone().resets().wait(1).reads(2.0);
    assert_eq!(shadow.told()[1..], ["open", "confirmed", "verified: meter-rose", "would have applied"]);
    assert_eq!(shadow.status(), blocked.status());
    let applied = blocked.auto_apply().resets().events.take().pop();
    assert_eq!(shadow.quota.would_have_applied().pop().map(Event::ResetRestore), applied);
}

#[test]
fn red_stands_after_a_restore_when_the_forecast_says_so() {
    let status = Scene::claude().blocked().falls().wait(1).spend(5.0).confirm().status();
    assert_eq!((status.tier, status.cause, status.used_pct), (Tier::Red, Cause::FastForecast, Percent::points(50)));
}

#[test]
fn openais_gauge_follows_a_verified_reset_and_its_budget_waits() {
    let unbudgeted = Scene::codex().hit().wait(1).resets();
    assert_eq!((unbudgeted.status().tier, unbudgeted.used(), unbudgeted.state()), (Tier::Green, 1.0, None));

    let cut = Scene::codex().blocked().resets().wait(1).reads(2.0);
    assert_eq!(cut.told()[4..], ["would have applied", "applied: vendor-gauge"]);
    assert_eq!((cut.status().cause, cut.dollars()), (Cause::Exhausted, Some(8.0)));
    assert_eq!(cut.confirm().status().tier, Tier::Green);
}

#[test]
fn a_new_hit_after_a_restore_blocks_and_cuts_again() {
    let was_cut = Scene::claude().blocked();
    let spent_elsewhere = Scene::claude().budget(10.0).spend(1.0).hit().wait(60);
    let never_hit = Scene::claude().budget(10.0).spend(6.0).reads(60.0).wait(60);
    for scene in [was_cut, spent_elsewhere, never_hit] {
        let again = scene.falls().confirm().wait(30).spend(7.0).hit();
        assert_eq!((again.last(), again.status().cause), ("cut to 5.6 of 10".into(), Cause::LimitHit));
    }
}

#[test]
fn what_was_read_before_a_restored_reset_is_moot() {
    let restored = Scene::claude().blocked().falls().confirm();
    let tiers = around(Span::minutes(10)).map(|age| restored.clone().hit_ago(age).status().tier);
    assert_eq!(tiers, [Tier::Red, Tier::Red, Tier::Green]);
}

#[test]
fn a_second_fall_does_not_become_the_evidence_of_a_reset_that_the_gauge_follows() {
    let followed = Scene::codex().blocked().resets().wait(1).reads(9.0);
    assert_eq!(followed.wait(1).reads(0.0).confirm().status().burn_weighted, Some(Money::usd(0.9)));
}

#[test]
fn a_restore_with_no_reset_time_carries_the_vendors_figure() {
    let scene = Scene::claude().until(None).budget(10.0).reads(90.0).wait(1).reads(20.0).wait(10).reads(20.0);
    assert_eq!(scene.confirm().status().burn_weighted, Some(Money::usd(2.0)));
}
