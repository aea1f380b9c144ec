//! From a fall of the meter to a verified reset.

use usage_governor::model::CandidateState::*;
use usage_governor::model::*;

use super::*;

fn high() -> Scene {
    Scene::claude().reads(80.0).wait(1)
}

#[test]
fn a_candidate_needs_an_earlier_reading_of_30() {
    let states = near(30.0).map(|high| Scene::claude().reads(high).wait(1).reads(0.0).state());
    assert_eq!(states, [None, Some(Open), Some(Open)]);
    assert_eq!(Scene::claude().reads(5.0).wait(1).hit().wait(1).reads(0.0).state(), Some(Open));
}

#[test]
fn a_candidate_needs_a_fall_of_over_10_while_the_reset_time_is_ahead() {
    assert_eq!(near(70.0).map(|low| high().wait(120).reads(low).state()), [Some(Open), None, None]);
}

#[test]
fn with_no_reset_time_the_fall_must_also_exceed_twice_the_decay() {
    let scene = Scene::claude().until(None).reads(80.0).wait(75);
    assert_eq!(near(20.0).map(|low| scene.clone().reads(low).state()), [Some(Open), None, None]);
}

#[test]
fn a_drop_then_a_rebound() {
    let dropped = high().reads(0.0);
    assert_eq!(dropped.used(), 80.0);
    let mut rebounded = dropped.clone().wait(10).reads(50.0);
    assert_eq!(rebounded.told(), ["open", "skipped: rebound"]);
    assert_eq!((rebounded.restore(&dropped.id()), rebounded.used()), (Err(Reason::Rebound), 80.0));
    assert_ne!(rebounded.wait(1).reads(50.0).id(), dropped.id(), "the high reading is kept");
}

#[test]
fn a_rebound_is_over_10_or_5_above_the_first_low_reading_plus_own_burn() {
    let after_own_burn = Scene::claude().calibrated().spend(1.0).reads(0.0);
    for (scene, ceiling) in [(high().reads(0.0), 10.0), (high().reads(20.0), 25.0), (after_own_burn, 25.0)] {
        assert_eq!(near(ceiling).map(|next| scene.clone().wait(1).reads(next).state()), [Some(Open), Some(Open), None]);
    }
}

#[test]
fn own_burn_never_excuses_a_return_to_the_old_level() {
    let scene = Scene::claude().calibrated().reads(0.0).wait(1).spend(5.0);
    assert_eq!(near(40.0).map(|next| scene.clone().reads(next).state()), [Some(Open), None, None]);
}

#[test]
fn a_meter_that_stays_flat_through_3_points_of_burn_is_stuck() {
    let burn = |dollars| Scene::claude().calibrated().reads(0.0).wait(10).spend(dollars);
    let told = [0.299, 0.3, 0.301].map(|dollars| burn(dollars).reads(0.0).last());
    assert_eq!(told, ["confirmed", "skipped: flat-meter", "skipped: flat-meter"]);
    assert_eq!(burn(0.3).reads(1.0).wait(1).spend(0.2).reads(1.0).state(), Some(Verified));
    assert_eq!(high().reads(0.0).wait(10).spend(50.0).reads(0.0).state(), Some(Confirmed), "capacity is unknown");
}

#[test]
fn a_seven_hour_old_reading() {
    let week = Scene::claude().weekly().reads(80.0);
    let later = week.clone().after(Span::hours(8));
    let stale = later.clone().read_ago(0.0, Span::hours(7));
    assert_eq!(stale.read_ago(0.0, Span::minutes(400)).told(), ["skipped: stale-reading"]);
    assert_eq!(later.clone().read_ago(90.0, Span::hours(7)).used(), 90.0);
    let ages = around(Span::hours(6));
    assert_eq!(ages.map(|age| later.clone().read_ago(0.0, age).state()), [Some(Open), Some(Open), None]);
    let open = week.wait(1).reads(0.0).after(Span::hours(8));
    assert_eq!(ages.map(|age| open.clone().read_ago(0.0, age).state()), [Confirmed, Confirmed, Open].map(Some));
}

#[test]
fn the_second_reading_really_can_confirm() {
    let open = high().reads(0.0);
    assert_eq!(open.quota.confirmation_due(), Some(open.now + Span::minutes(10)));
    let seconds = around(Span::minutes(10)).map(|span| open.clone().after(span).reads(0.0));
    assert_eq!(seconds.each_ref().map(|scene| scene.candidate().unwrap().confirmable), [false, true, true]);
    assert_eq!(seconds[1].quota.confirmation_due(), None);
    assert_eq!(seconds[1].clone().wait(10).reads(0.0).told(), ["open", "confirmed"]);
}

#[test]
fn a_scheduled_rollover() {
    let read = |span| Scene::claude().reads(80.0).after(span).restarted().reads(2.0);
    let [early, on_time, late] = around(Span::hours(4)).map(read);
    for scene in [on_time, late] {
        assert_eq!((scene.told(), scene.used()), (vec![], 2.0));
    }
    assert_eq!((early.state(), early.used()), (Some(Open), 80.0));
    let overtaken = early.after(TICK);
    assert_eq!((overtaken.last(), overtaken.used()), ("skipped: rollover".into(), 2.0));
}

#[test]
fn a_daylight_saving_change() {
    let time = |text: &str| text.parse::<Time>().unwrap();
    let before = Scene::claude().after(time("2027-03-14T01:50:00-05:00") - START).restarted();
    let open = before.reads(80.0).wait(5).reads(0.0);
    let read_at = |text| open.clone().after(time(text) - open.now).reads(0.0).state();
    assert_eq!(["2027-03-14T03:04:00-04:00", "2027-03-14T03:05:00-04:00"].map(read_at), [Some(Open), Some(Confirmed)]);
}

#[test]
fn a_clock_jump() {
    let open = high().wait(60).reads(0.0);
    let states = around(Span::minutes(-1)).map(|span| open.clone().after(span).state());
    assert_eq!(states, [None, Some(Open), Some(Open)]);
    let back = open.clone().wait(-30);
    assert_eq!(back.last(), "skipped: clock-went-back");
    assert_eq!(back.clone().via(Source::ClaudeGetUsage).wait(1).reads(0.0).state(), Some(Open), "a probe is news");
    let logged = around(Span::minutes(30)).map(|span| back.clone().after(span).reads(0.0).state());
    assert_eq!(logged, [None, None, Some(Open)], "a log may be an old one, until the clock has caught up");
    assert_eq!(open.wait(60).state(), Some(Open), "time alone confirms nothing");
}

#[test]
fn one_cached_reading_served_twice() {
    let scene = high().reads(0.0).wait(15).read_ago(0.0, Span::minutes(15));
    assert_eq!((scene.told(), scene.state()), (vec!["open".into()], Some(Open)));
}

#[test]
fn a_late_reading_discards_only_if_it_is_from_after_the_fall() {
    let open = high().wait(10).reads(0.0).wait(5).reads(0.0);
    assert_eq!(around(Span::minutes(5)).map(|age| open.clone().read_ago(80.0, age).state()), [None, None, Some(Open)]);
}

#[test]
fn both_low_readings_must_be_at_most_5_plus_own_burn() {
    for (scene, most) in [(high(), 5.0), (Scene::claude().calibrated().spend(1.0), 20.0)] {
        let expected = [Verified, Verified, Confirmed].map(Some);
        assert_eq!(near(most).map(|second| scene.clone().reads(1.0).wait(10).reads(second).state()), expected);
        let from = |first| scene.clone().reads(first).wait(10).reads(most - 1.0).wait(1).reads(most + 1.0).state();
        assert_eq!(near(most).map(from), expected);
    }
}

#[test]
fn a_meter_that_rose_is_not_stuck() {
    let states = near(2.0).map(|second| high().reads(2.0).wait(10).reads(second).state());
    assert_eq!(states, [Confirmed, Confirmed, Verified].map(Some));
    assert_eq!(high().resets().told()[2], "verified: meter-rose");
}

#[test]
fn a_request_that_succeeds_after_a_hit_verifies_unless_it_was_under_way() {
    let served = |span| Scene::claude().hit().after(TICK).reads(0.0).after(span).spend(0.01).wait(10).reads(0.0);
    let scenes = around(Span(Span::minutes(1).0 - TICK.0)).map(served);
    assert_eq!(scenes.each_ref().map(Scene::state), [Confirmed, Verified, Verified].map(Some));
    assert_eq!(scenes[1].told()[3], "verified: request-succeeded");
    assert_eq!(Scene::claude().hit().wait(5).spend(0.01).wait(5).falls().state(), Some(Confirmed));
    assert_eq!(high().falls().spend(0.01).state(), Some(Confirmed), "with no hit it proves nothing");
}

#[test]
fn a_reset_time_that_moved_later_and_stayed_verifies() {
    let moved = around(Span::minutes(2)).map(|by| high().until(START + Span::hours(4) + by).falls());
    assert_eq!(moved.each_ref().map(Scene::state), [Confirmed, Confirmed, Verified].map(Some));
    assert_eq!(moved[2].told()[2], "verified: reset-time-moved");
    assert_eq!(high().until(START + Span::hours(3)).falls().state(), Some(Confirmed));

    let sliding = high().restarted().reads(0.0).wait(10).restarted().reads(0.0);
    let states = around(Span::minutes(10)).map(|span| sliding.clone().after(span).reads(0.0).state());
    assert_eq!(states, [Confirmed, Verified, Verified].map(Some));
}

#[test]
fn a_log_from_the_future_is_no_fall_when_its_time_comes() {
    let early = high().read_ago(0.0, Span::minutes(-20));
    assert_eq!(early.clone().wait(25).read_ago(0.0, Span::minutes(5)).state(), None);
    assert_eq!(early.wait(25).reads(0.0).state(), Some(Open));
}

#[test]
fn a_reset_time_that_moved_before_the_fall_verifies_nothing() {
    let moved = high().wait(30).restarted();
    let stuck = |scene: Scene| scene.wait(1).reads(0.0).wait(10).reads(0.0).state();
    assert_eq!([stuck(moved.clone().reads(75.0)), stuck(moved)], [Some(Confirmed), Some(CandidateState::Verified)]);
}

#[test]
fn a_reset_time_that_is_a_whole_window_away_has_not_stayed_put() {
    let state = |end| Scene::claude().reads(90.0).wait(1).until(at(end)).falls().state();
    assert_eq!([301, 311].map(state), [Some(CandidateState::Verified), Some(CandidateState::Confirmed)]);
}

#[test]
fn a_steady_reading_keeps_a_followed_candidate_fresh() {
    let scene = Scene::codex().weekly().blocked().resets().wait(300).reads(1.0).wait(300);
    assert!(scene.candidate().unwrap().confirmable);
}

#[test]
fn a_stale_fall_is_told_once() {
    let scene = Scene::claude().weekly().reads(90.0).wait(600).read_ago(0.0, Span::hours(9));
    assert_eq!(scene.told(), ["skipped: stale-reading"]);
    assert_eq!(scene.clone().read_ago(0.0, Span::hours(8)).told(), scene.told());
}

#[test]
fn the_evidence_gives_each_reading_and_says_whether_the_reset_time_moved() {
    let high = || Scene::claude().reads(90.0).wait(1);
    let scenes = [high().reads(0.0), high().restarted().resets(), high().until(None).falls()];
    insta::assert_snapshot!(scenes.map(|scene| scene.candidate().unwrap().evidence).join("\n"));
}
