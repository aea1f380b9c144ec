use usage_governor::model::*;
use usage_governor::policy::{Estimate, Held, Hold, TaskCosts};

use super::*;

fn hold(vendor: Option<Vendor>, api_key: bool, dollars: f64) -> Hold {
    Hold {
        session: "s".into(),
        vendor,
        api_key,
        estimate: Estimate::Given(Money::usd(dollars)),
        stories: Vec::new(),
        cost_before: Money::usd(10.0),
        burnt: Money::ZERO,
        booked_elsewhere: Money::usd(1.0),
        renewed_at: START,
    }
}

#[test]
fn burn_since_the_task_began_draws_its_hold_down() {
    let left = |session_cost| {
        let mut hold = hold(None, false, 5.0);
        hold.draw_down(Money::usd(session_cost));
        hold.left().as_usd()
    };
    assert_eq!([9.0, 12.0, 20.0].map(left), [4.0, 2.0, 0.0]);
}

#[test]
fn a_hold_lasts_30_minutes_and_is_renewed_after_three() {
    let lasts = |span| {
        let mut hold = hold(None, false, 5.0);
        hold.renew(START + span);
        hold.expires_at()
    };
    assert_eq!(around(Span::minutes(3)).map(lasts), [at(30), at(30), at(33) + TICK]);
}

#[test]
fn a_vendor_bears_its_own_holds_and_those_of_no_known_vendor() {
    let own = Some(Vendor::Openai);
    let holds =
        [hold(own, false, 1.0), hold(own, true, 2.0), hold(None, false, 4.0), hold(Some(Vendor::Xai), false, 8.0)];
    let held = Held::of(&holds, Vendor::Openai);
    assert_eq!([held.all, held.on_subscription].map(Money::as_usd), [7.0, 5.0]);
}

#[test]
fn the_estimate_is_the_mean_of_the_last_20_tasks_that_cost_anything() {
    let mut costs = TaskCosts::default();
    [99.0].iter().chain(&[1.0, 0.0, 3.0].repeat(10)).for_each(|dollars| costs.learn(Money::usd(*dollars)));
    assert_eq!((costs.estimate(), costs.estimate().given()), (Estimate::Learned(Money::usd(2.0)), None));
    assert_eq!(Estimate::Given(Money(7)).given(), Some(Money(7)));
}
