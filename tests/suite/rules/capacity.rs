//! Learning how much burn fills a window.

use usage_governor::model::{Billing, Failure, Span, Time};
use usage_governor::policy::{Cadence, Need};

use super::*;

fn points_a_dollar(scene: Scene) -> f64 {
    let scene = scene.wait(1);
    (scene.clone().spend(1.0).used() - scene.used()).round()
}

fn rises(scene: Scene, points: f64, dollars: f64) -> Scene {
    scene.reads(10.0).wait(1).spend(dollars).reads(10.0 + points)
}

#[test]
fn capacity_is_learned_from_a_rise_of_5_points() {
    assert_eq!(near(5.0).map(|rise| points_a_dollar(rises(Scene::claude(), rise, 1.0))), [0.0, 5.0, 5.0]);
}

#[test]
fn capacity_is_learned_from_25_cents_of_burn() {
    let learned = [0.249999, 0.25, 0.250001].map(|burn| points_a_dollar(rises(Scene::claude(), 5.0, burn)));
    assert_eq!(learned, [0.0, 20.0, 20.0]);
}

#[test]
fn burn_in_the_first_reading_or_on_an_api_key_teaches_nothing() {
    let scene = Scene::claude().spend(7.0).reads(10.0).wait(1).pay(Billing::ApiKey, 9.0).spend(1.0).reads(20.0);
    assert_eq!(points_a_dollar(scene), 10.0);
}

#[test]
fn capacity_outlives_its_window_and_shrinks_slowly() {
    let next = Scene::claude().calibrated().wait(300).restarted();
    assert_eq!(points_a_dollar(next.clone()), 10.0);
    assert_eq!(points_a_dollar(rises(next.clone(), 5.0, 1.0)), 5.0);
    assert_eq!(rises(next, 50.0, 1.0).wait(1).spend(1.0).used(), 72.5);
}

#[test]
fn a_new_plan_forgets_the_capacity_of_earlier_windows() {
    let next = Scene::codex().plan("plus").calibrated().wait(300).restarted();
    assert_eq!(["plus", "pro"].map(|plan| points_a_dollar(next.clone().plan(plan).reads(1.0))), [10.0, 0.0]);
}

#[test]
fn three_unread_dollars_call_for_a_reading_until_capacity_is_known() {
    let blind = |scene: Scene, dollars| scene.wait(1).spend(dollars).apply(|quota, world| quota.need(world).blind);
    let unlearned = Scene::claude().five_hours().reads(10.0);
    assert_eq!([2.999999, 3.0, 3.000001].map(|dollars| blind(unlearned.clone(), dollars)), [false, true, true]);
    assert!(!blind(rises(Scene::claude().five_hours(), 5.0, 1.0), 9.0));
    assert!(!blind(Scene::claude().weekly().reads(10.0), 9.0));
}

#[test]
fn that_reading_waits_three_minutes_and_spares_a_failing_source() {
    let need = Need { last_request: Time(0), constrained: false, confirmation_due: None, blind: true };
    let (mut cadence, asked_at) = (Cadence::default(), Scene::claude().now);
    cadence.ask(asked_at, 0.0);
    let due = |cadence: Cadence| [179, 180, 181].map(|seconds| cadence.is_due(need, asked_at + Span::seconds(seconds)));
    assert_eq!(due(cadence), [false, true, true]);
    cadence.answered(Err(Failure::NoQuota), asked_at, 0.0);
    assert_eq!(due(cadence), [false; 3]);
}
