//! From use, holds and pace to a cause and a time to retry.

use usage_governor::model::*;
use usage_governor::policy::Cause::{self, *};
use usage_governor::policy::{Demand, Estimate};

use super::*;

/// A $10 budget whose window began `began` minutes ago, with `early` dollars then and `late` five minutes ago.
fn spent(began: i64, early: f64, late: f64) -> Scene {
    Scene::claude().budget(10.0).spend(early).wait(began - 5).spend(late).wait(5)
}

fn outlook(scene: &Scene, demand: &Demand) -> (Cause, Option<i64>) {
    let status = scene.status_for(demand);
    (status.cause, status.retry_at.map(|at| (at - scene.now).0 / 60_000))
}

#[test]
fn use_and_pace_set_the_cause() {
    for (began, early, late, expected) in [
        (180, 7.49, 0.0, (Room, None)),
        (180, 7.5, 0.0, (MostlyUsed, None)),
        (180, 10.0, 0.0, (Exhausted, Some(120))),
        (180, 1.0, 3.0, (Room, None)),
        (180, 0.99, 3.01, (SlowForecast, None)),
        (180, 3.01, 2.99, (SlowForecast, None)),
        (180, 3.0, 3.0, (FastForecast, Some(1))),
        (180, 2.0, 6.0, (FastForecast, Some(13))),
        (290, 2.0, 6.0, (FastForecast, Some(10))),
        (290, 3.0, 3.0, (Room, None)),
    ] {
        assert_eq!(outlook(&spent(began, early, late), &Demand::default()), expected, "{began} {early} {late}");
    }
}

#[test]
fn the_forecast_goes_by_the_last_hour_or_for_a_week_by_the_last_day() {
    let status = spent(180, 1.0, 2.0).status();
    assert_eq!((status.forecast_pct, status.runs_out_at), (Some(Percent::points(70)), None));
    assert_eq!(spent(180, 2.0, 3.0).status().runs_out_at, Some(at(280)));
    let cause = |hours: i64| Scene::claude().weekly().budget(10.0).spend(3.0).wait(hours * 60).status().cause;
    assert_eq!([23, 25].map(cause), [SlowForecast, Room]);
}

#[test]
fn an_estimate_must_fit_beside_the_holds() {
    let (given, guess) = (|usd| Some(Estimate::Given(Money::usd(usd))), |usd| Some(Estimate::Learned(Money::usd(usd))));
    for (held, estimate, expected) in [
        (0.0, given(6.0), (Room, None)),
        (0.0, given(6.01), (TooLarge, Some(120))),
        (2.0, given(4.0), (Room, None)),
        (2.0, given(4.01), (Held, Some(1))),
        (5.99, None, (Room, None)),
        (6.0, None, (Held, Some(1))),
        (5.0, guess(50.0), (Room, None)),
        (5.01, guess(50.0), (Held, Some(1))),
    ] {
        let mut demand = Demand { estimate, ..Demand::default() };
        demand.held.all = Money::usd(held);
        let scene = spent(180, 4.0, 0.0);
        assert_eq!(outlook(&scene, &demand), expected, "{held} {estimate:?}");
        assert_eq!(scene.status_for(&demand).held_pct, (held > 0.0).then(|| Percent::new(held * 10.0)));
    }
}

#[test]
fn only_high_priority_spends_the_reserve() {
    let cause =
        |used, priority| Scene::claude().reads(used).status_for(&Demand { priority, ..Demand::default() }).cause;
    assert_eq!(near(95.0).map(|used| cause(used, Priority::Normal)), [MostlyUsed, Exhausted, Exhausted]);
    assert_eq!([99.99, 100.0].map(|used| cause(used, Priority::High)), [MostlyUsed, Exhausted]);
}

#[test]
fn an_api_key_is_bound_only_by_a_budget_that_the_user_set() {
    let pool = Pool { account: Some("b".into()), billing: Billing::ApiKey, model: "m".into() };
    let by_key = Demand::from(pool);
    assert_eq!((by_key.account.as_deref(), by_key.model.as_deref()), (Some("b"), Some("m")));
    let causes = |mut scene: Scene| {
        let verdict = scene.apply(|quota, world| quota.verdict(&by_key, world));
        (verdict.unknown, verdict.windows.iter().map(|window| window.cause).collect::<Vec<_>>())
    };
    let cut = Scene::claude().spend(10.0).wait(360).restarted().spend(10.0).wait(1).hit();
    assert_eq!((cut.dollars(), causes(cut)), (Some(8.0), (false, vec![])));
    assert_eq!(causes(Scene::claude().blocked()), (false, vec![Exhausted]));
}

#[test]
fn of_two_gauges_a_sure_block_outranks_a_forecast() {
    let scene = Scene::claude().calibrated().budget(10.0).spend(4.0).wait(1);
    assert_eq!(outlook(&scene, &Demand::default()).0, FastForecast);
    let mut demand = Demand::default();
    demand.held.all = Money::usd(5.0);
    assert_eq!(outlook(&scene, &demand).0, Held);
}

#[test]
fn the_baseline_shows_while_the_budget_is_below_it() {
    let cut = Scene::claude().blocked();
    assert_eq!(
        [&cut, &cut.clone().falls().confirm()].map(|it| it.status().baseline_weighted),
        [Some(Money::usd(10.0)), None]
    );
}

#[test]
fn a_window_that_rolled_over_unread_is_gauged_for_a_week_unless_the_vendor_leaves_it_out() {
    let is_gauged = |scene: Scene| scene.gauge(&Demand::default()).is_some();
    let read = || Scene::claude().calibrated().wait(-1);
    assert_eq!(around(Span::days(7)).map(|span| is_gauged(read().after(span))), [true, false, false]);
    assert!(!is_gauged(read().wait(300).weekly().reads(1.0).five_hours()));
}

#[test]
fn a_budgets_window_starts_at_the_first_request_until_the_vendor_dates_it() {
    let ends = |scene: Scene| scene.status().resets_at.unwrap();
    let late_news = |scene: Scene| scene.paid_at(at(-100), Billing::Subscription, 1.0);
    let budget = || Scene::claude().budget(10.0);
    assert_eq!(ends(budget().reads(0.0).spend(1.0)), at(300));
    assert_eq!(ends(budget().reads(1.0).spend(1.0)), at(240));
    assert_eq!(ends(late_news(budget().spend(1.0))), at(200));
    assert_eq!(ends(late_news(budget().reads(0.0).spend(1.0))), at(300));
}
