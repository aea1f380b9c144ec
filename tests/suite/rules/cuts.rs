//! Limit hits.

use usage_governor::model::*;
use usage_governor::policy::Cause;

use super::*;

fn hit_after_spending(dollars: f64) -> Scene {
    Scene::claude().budget(10.0).spend(dollars).hit()
}

/// No budget, and `dollars` in a window that ended `hours` before this one began.
fn with_earlier_window(dollars: f64, hours: i64) -> Scene {
    Scene::claude().spend(dollars).after(Span::hours(5 + hours)).restarted()
}

#[test]
fn a_hit_blocks_its_window_until_the_reset() {
    let scene = Scene::claude().reads(20.0).wait(60).hit();
    assert_eq!((scene.status().cause, scene.status().retry_at), (Cause::LimitHit, Some(START + Span::hours(4))));
    let is_red = |span| scene.clone().after(span).apply(|quota, world| quota.is_constrained(world));
    assert_eq!(around(Span::hours(3)).map(is_red), [true, false, false]);
}

#[test]
fn a_cut_is_four_fifths_of_the_burn_between_half_the_baseline_and_the_budget() {
    for (burn, budget) in [
        (5.0, 5.0),
        (6.25, 5.0),
        (6.250002, 5.000001),
        (9.999999, 7.999999),
        (10.0, 8.0),
        (12.499999, 9.999999),
        (12.5, 10.0),
        (20.0, 10.0),
    ] {
        assert_eq!(hit_after_spending(burn).told(), [format!("cut to {budget} of 10")], "{burn}");
    }
}

#[test]
fn a_window_is_cut_once_however_many_hits_it_has() {
    assert_eq!(hit_after_spending(9.0).hit().wait(5).hit().hit_ago(Span::minutes(2)).told(), ["cut to 7.2 of 10"]);
}

#[test]
fn later_windows_cut_further_from_the_first_baseline_and_never_raise() {
    let next = |scene: Scene, burn| scene.wait(300).restarted().spend(burn).hit();
    let scene = [8.0, 10.0, 5.0].into_iter().fold(hit_after_spending(10.0), next);
    assert_eq!(scene.told(), ["cut to 8 of 10", "cut to 6.4 of 10", "cut to 6.4 of 10", "cut to 5 of 10"]);
    assert_eq!(scene.status().baseline_weighted, Some(Money::usd(10.0)));
}

#[test]
fn under_half_the_budget_the_quota_went_elsewhere() {
    let scene = hit_after_spending(4.999999);
    assert_eq!((scene.last(), scene.dollars()), ("no cut: spent-elsewhere".into(), Some(10.0)));
    assert_eq!(scene.status().tier, Tier::Red);
    let after_a_cut = hit_after_spending(10.0).wait(300).restarted().spend(1.0).hit();
    assert_eq!((after_a_cut.last(), after_a_cut.dollars()), ("no cut: spent-elsewhere".into(), Some(8.0)));
}

#[test]
fn with_no_budget_the_baseline_is_the_burn_at_the_hit() {
    let told = [4.999999, 5.0, 20.0].map(|burn| with_earlier_window(10.0, 0).spend(burn).hit().last());
    assert_eq!(told, ["no cut: spent-elsewhere", "cut to 4 of 5", "cut to 16 of 20"]);
}

#[test]
fn the_fullest_window_of_the_last_week_is_the_measure() {
    let two = with_earlier_window(10.0, 0).spend(2.0).wait(300).restarted();
    assert_eq!(
        [4.0, 5.0].map(|burn| two.clone().spend(burn).hit().last()),
        ["no cut: spent-elsewhere", "cut to 4 of 5"]
    );
    let told = [160, 161].map(|hours| with_earlier_window(10.0, hours).spend(10.0).hit().last());
    assert_eq!(told, ["cut to 8 of 10", "no cut: no-baseline"]);
}

#[test]
fn there_is_no_default_baseline() {
    let scene = Scene::claude().spend(50.0).hit();
    assert_eq!((scene.last(), scene.dollars()), ("no cut: no-baseline".into(), None));
}

#[test]
fn a_hit_in_a_window_that_has_ended_is_history_only() {
    let late = Scene::claude().budget(10.0).spend(10.0).wait(360).hit_ago(Span::hours(4)).hit_ago(Span::hours(3));
    assert_eq!(late.told(), ["no cut: window-ended"]);
    assert_eq!((late.status().tier, late.dollars()), (Tier::Green, Some(10.0)));
    assert_eq!(hit_after_spending(10.0).wait(360).hit_ago(Span::hours(4)).told(), ["cut to 8 of 10"]);
}

#[test]
fn a_cut_ends_at_the_weekly_boundary() {
    let five_hours = Scene::claude().weekly().reads(10.0).five_hours().blocked();
    for scene in [five_hours, Scene::claude().weekly().blocked()] {
        let later = around(START + Span::days(3) - scene.now).map(|span| scene.clone().after(span));
        assert_eq!(later.each_ref().map(Scene::dollars), [8.0, 10.0, 10.0].map(Some));
        assert_eq!(later[1].last(), "cut ended: weekly-boundary");
    }
}

#[test]
fn a_cut_ends_on_a_change_of_account_or_plan() {
    let scene = Scene::codex().plan("plus").reads(50.0).blocked();
    assert_eq!(scene.clone().reads(100.0).dollars(), Some(8.0));
    assert_eq!(scene.clone().plan("pro").reads(100.0).last(), "cut ended: plan-changed");
    assert_eq!(scene.account("b").reads(3.0).last(), "cut ended: account-changed");
}

#[test]
fn a_hit_on_one_model_leaves_the_main_limit_and_its_budget_alone() {
    let scene = Scene::claude().weekly().budget(100.0).spend(1.0).limit(Some("opus")).hit();
    assert_eq!((scene.status().tier, scene.dollars()), (Tier::Red, None));
    let main = scene.limit(None);
    assert_eq!((main.status().tier, main.dollars()), (Tier::Green, Some(100.0)));
}

#[test]
fn a_hit_says_when_its_window_ends() {
    let (old, other) = (START + Span::hours(4), START + Span::hours(3));
    for (named, ends) in [(Some(other), other), (Some(old + Span::minutes(2)), old), (None, old)] {
        assert_eq!(Scene::claude().reads(50.0).wait(1).until(named).hit().status().resets_at, Some(ends));
    }
}

#[test]
fn retries_do_not_prolong_a_hit_with_no_reset_time() {
    let scene = Scene::codex().until(None).hit().wait(200).hit();
    let is_red = |span| scene.clone().after(span).apply(|quota, world| quota.is_constrained(world));
    assert_eq!(around(Span::minutes(100)).map(is_red), [true, false, false]);
}

#[test]
fn undated_hits_of_one_past_window_are_told_once() {
    let scene = Scene::claude().until(None).hit_ago(Span::minutes(400)).hit_ago(Span::minutes(399));
    assert_eq!(scene.told(), ["no cut: window-ended"]);
}

#[test]
fn a_cut_just_after_the_weekly_boundary_lasts() {
    let scene = Scene::claude().weekly().until(at(10)).reads(50.0).five_hours();
    assert_eq!(scene.blocked().dollars(), Some(8.0));
}

#[test]
fn a_late_reading_of_the_old_plan_ends_no_cut() {
    let scene = Scene::claude().plan("max").reads(10.0).blocked().plan("plus");
    assert_eq!(scene.read_ago(50.0, Span::minutes(45)).dollars(), Some(8.0));
}
