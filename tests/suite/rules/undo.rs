//! Taking back a reset that proves false.

use usage_governor::model::*;

use super::*;

#[test]
fn the_old_level_undoes_every_kind_of_restore() {
    for (blocked, by_person) in
        [(Scene::claude(), true), (Scene::claude().auto_apply(), false), (Scene::codex(), false)]
    {
        let blocked = blocked.blocked();
        let restored = if by_person { blocked.clone().resets().confirm() } else { blocked.clone().resets() };
        assert_ne!(restored.status(), blocked.status());
        let undone = restored.wait(1).reads(99.0);
        assert!(undone.told().contains(&"undone".into()));
        assert_eq!(undone.status(), blocked.status());
    }
}

#[test]
fn the_old_level_is_back_within_5_points() {
    let restored = Scene::claude().blocked().falls().confirm().wait(1);
    assert_eq!(near(95.0).map(|level| restored.clone().reads(level).dollars()), [10.0, 8.0, 8.0].map(Some));
}

#[test]
fn a_rise_that_own_burn_explains_to_within_5_points_undoes_nothing() {
    let restored = Scene::claude().calibrated().falls().confirm().wait(1).spend(2.0);
    assert_eq!(near(35.0).map(|level| restored.clone().reads(level).last() == "undone"), [false, false, true]);
}

#[test]
fn the_old_level_with_the_old_reset_time_undoes_whatever_was_burnt() {
    let moved = Scene::claude().calibrated().restarted().falls().confirm().wait(1).spend(4.0);
    assert_eq!(moved.clone().reads(40.0).last(), "applied: person");
    assert_eq!(moved.five_hours().reads(40.0).last(), "undone");
}

#[test]
fn a_hit_undoes_unless_half_the_baseline_was_burnt_since() {
    let hit_after = |burn| Scene::claude().blocked().falls().confirm().wait(1).spend(burn).hit().last();
    assert_eq!([4.999999, 5.0, 5.000001].map(hit_after), ["undone", "cut to 5 of 10", "cut to 5 of 10"]);
}

#[test]
fn nothing_is_undone_from_the_old_reset_time_on() {
    let restored = Scene::claude().blocked().restarted().falls().confirm();
    let undone = |span| restored.clone().after(span).reads(99.0).last() == "undone";
    assert_eq!(around(START + Span::hours(4) - restored.now).map(undone), [true, false, false]);
}

#[test]
fn an_undo_does_not_bring_back_a_cut_that_has_ended() {
    let undone = Scene::claude().blocked().falls().confirm().budget(30.0).wait(1).reads(99.0);
    assert_eq!((undone.last(), undone.dollars()), ("undone".into(), Some(30.0)));
}

#[test]
fn a_hit_before_the_old_reset_time_leaves_no_higher_budget_than_the_last() {
    let hit = |scene: Scene| scene.falls().confirm().wait(1).spend(12.0).hit().dollars();
    let blocked = Scene::claude().blocked();
    assert_eq!([hit(blocked.clone()), hit(blocked.restarted())], [Some(8.0), Some(9.6)]);
}

#[test]
fn two_restores_in_one_window_are_undone_together() {
    let twice = Scene::claude().blocked().falls().confirm().wait(1).reads(40.0).wait(1).falls().confirm();
    assert_eq!([twice.dollars(), twice.wait(1).reads(99.0).dollars()], [Some(10.0), Some(8.0)]);
}

#[test]
fn an_undo_keeps_the_gauge_when_the_high_reading_had_named_a_later_reset() {
    let later = Scene::claude().reads(20.0).wait(30).restarted().reads(60.0);
    let undone = later.wait(1).falls().confirm().wait(225).reads(61.0);
    assert_eq!((undone.last(), undone.used()), ("undone".into(), 61.0));
}

#[test]
fn burn_that_a_wrong_clock_postdated_explains_no_return() {
    let postdated = Scene::claude().calibrated().wait(40).spend(3.0).wait(-39);
    assert_eq!(postdated.falls().confirm().wait(40).reads(35.0).last(), "undone");
}

#[test]
fn a_false_reset_time_that_has_passed_hides_no_return() {
    let restored = Scene::claude().blocked().until(START + Span::hours(2)).falls().confirm();
    assert_eq!(restored.wait(60).five_hours().reads(99.0).last(), "undone");
}

#[test]
fn a_clock_that_leaps_ahead_and_comes_back_loses_no_undo() {
    let back_after = |span| Scene::claude().blocked().falls().confirm().after(span).after(Span::minutes(1) - span);
    let spans = around(START + Span::hours(4 + 24) - Scene::claude().blocked().falls().now);
    assert_eq!(spans.map(|span| back_after(span).reads(99.0).told().contains(&"undone".into())), [true, false, false]);
}

#[test]
fn a_meter_that_comes_back_after_its_own_end_lasts_until_the_later_date_that_it_heard() {
    let restored =
        Scene::claude().until(at(60)).reads(50.0).wait(1).until(at(200)).reads(90.0).wait(1).falls().confirm();
    let ends = |minutes| restored.clone().wait(minutes).reads(90.0).status().resets_at;
    assert_eq!([10, 60].map(ends), [Some(at(60)), Some(at(200))]);
}
