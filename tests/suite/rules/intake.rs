//! Which readings count.

use usage_governor::model::*;
use usage_governor::policy::Cause;

use super::*;

#[test]
fn a_reported_figure_is_in_points_and_an_epoch_time_is_none() {
    let figures = [-0.01, 0.0, 1.0, 101.0, 200.0, 200.01, 1_799_064_000.0, f64::NAN];
    let read = figures.map(|figure| Percent::reported(figure).map(Percent::as_points));
    assert_eq!(read, [None, Some(0.0), Some(1.0), Some(100.0), Some(100.0), None, None, None]);
    assert_eq!([1.0, 100.0].map(|used| Scene::claude().reads(used).status().cause), [Cause::Room, Cause::Exhausted]);
}

#[test]
fn an_idle_session_with_an_older_figure_lowers_nothing() {
    for high in [5.0, 80.0] {
        let scene = Scene::claude().wait(30).reads(high).read_ago(1.0, Span::minutes(20));
        assert_eq!((scene.used(), scene.state()), (high, None));
    }
}

#[test]
fn the_old_figure_with_the_new_reset_time_is_doubted_for_15_minutes() {
    let rolled = |high| Scene::claude().reads(high).wait(240).restarted();
    let doubted = |scene: Scene| scene.told() == ["skipped: carried-over"];
    assert_eq!(near(30.0).map(|high| doubted(rolled(high).reads(high))), [false, true, true]);
    assert_eq!(near(80.0).map(|next| doubted(rolled(80.0).reads(next))), [false, true, true]);
    let soon = around(Span::minutes(15)).map(|span| doubted(rolled(80.0).after(span).reads(80.0)));
    assert_eq!(soon, [true, true, false]);
    for (minutes, next) in [(1, 1.0), (16, 100.0)] {
        let scene = rolled(100.0).reads(100.0).wait(minutes).reads(next);
        assert_eq!((scene.used(), scene.state()), (next, None));
    }
    assert_eq!(rolled(100.0).hit().status().cause, Cause::LimitHit);
}

#[test]
fn windows_are_known_by_their_length() {
    let names = [299.0, 300.0, 10_079.0, 43_200.0].map(|minutes| Window::from_minutes(minutes).unwrap().to_string());
    assert_eq!(names, ["5h", "5h", "weekly", "30d"]);
    let verdict = Scene::codex().weekly().reads(40.0).apply(|quota, world| quota.verdict(&Default::default(), world));
    assert_eq!(verdict.windows.iter().map(|status| status.window).collect::<Vec<_>>(), [Window::WEEKLY]);
}

#[test]
fn limits_and_accounts_that_interleave_are_series_of_their_own() {
    let high = || Scene::codex().reads(80.0).wait(1);
    for other in [high().limit(Some("spark")), high().account("b")] {
        let other = other.falls();
        assert_eq!((other.told(), other.used()), (vec![], 0.0));
        assert_eq!(other.limit(None).account("a").wait(1).reads(79.0).used(), 80.0);
    }
}

#[test]
fn a_reading_from_the_future_is_dropped_and_journalled_once() {
    let read = |age| Scene::claude().reads(10.0).read_ago(50.0, age);
    let scenes = around(Span::minutes(-1)).map(read);
    assert_eq!(scenes.each_ref().map(Scene::used), [10.0, 50.0, 50.0]);
    assert_eq!(scenes[0].clone().read_ago(50.0, Span::hours(-1)).told(), ["skipped: future-reading"]);
}

#[test]
fn a_reading_whose_reset_time_has_passed_is_dropped() {
    let told = around(Span(0)).map(|left| Scene::claude().until(START + left).reads(50.0).last());
    assert_eq!(told, ["skipped: window-ended", "skipped: window-ended", ""]);
}

#[test]
fn a_reading_from_before_the_window_began_is_not_of_it() {
    let used = around(Span::minutes(62)).map(|age| Scene::claude().reads(10.0).read_ago(50.0, age).used());
    assert_eq!(used, [50.0, 50.0, 10.0]);
}

#[test]
fn readings_are_taken_in_the_order_of_their_own_times() {
    let mut scene = Scene::claude().wait(30);
    let readings = [(0.0, 0), (80.0, 20), (0.0, 10)].map(|(used, ago)| scene.observation(used, Span::minutes(ago)));
    scene.apply(|quota, world| quota.observe(readings.into(), world));
    assert_eq!(scene.told(), ["open", "confirmed"]);
}

#[test]
fn a_later_reset_time_alone_changes_nothing_unless_the_window_was_unused() {
    let ends = |used| Scene::claude().reads(used).wait(1).restarted().reads(50.0).status().resets_at;
    assert_eq!([0.01, 0.0].map(ends), [240, 301].map(|minutes| Some(START + Span::minutes(minutes))));
}

#[test]
fn only_readings_that_tell_something_new_are_journalled() {
    let scene = Scene::claude().reads(80.0).wait(1).reads(80.99).wait(1).reads(0.0).wait(1).falls();
    let figure = |event: &Event| match event {
        Event::Observation { reading, .. } => Some(reading.used_pct.as_points()),
        _ => None,
    };
    assert_eq!(scene.events.borrow().iter().filter_map(figure).collect::<Vec<_>>(), [80.0, 0.0, 0.0]);
}

#[test]
fn a_reading_of_the_same_instant_can_raise_and_opens_nothing() {
    assert_eq!(Scene::claude().until(at(360)).reads(10.0).reads(20.0).used(), 20.0);
    assert_eq!(Scene::claude().reads(90.0).reads(0.0).state(), None);
    assert_eq!(Scene::claude().reads(100.0).hit().last(), "no cut: no-baseline");
}

#[test]
fn an_undated_meter_rises() {
    assert_eq!(Scene::claude().until(None).reads(10.0).wait(1).reads(20.0).used(), 20.0);
}

#[test]
fn a_flood_of_limits_does_not_push_out_the_main_one() {
    let flood = |scene: Scene, number: u8| scene.wait(1).limit(Some(&format!("model-{number}"))).reads(1.0);
    assert_eq!((0..70).fold(Scene::claude().reads(99.0), flood).limit(None).used(), 99.0);
}
