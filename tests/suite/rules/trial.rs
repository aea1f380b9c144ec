//! The one session that is let in so that a low meter can move.

use usage_governor::model::*;
use usage_governor::policy::{Cause, Demand};

use super::*;

fn session(name: &str) -> Demand {
    Demand { session: SessionId::new(name), ..Demand::default() }
}

impl Scene {
    fn asked_by(mut self, name: &str) -> Scene {
        self.apply(|quota, world| quota.offer_trial(&session(name), world));
        self
    }

    fn cause_for(&self, name: &str) -> Cause {
        self.status_for(&session(name)).cause
    }
}

fn waiting() -> Scene {
    Scene::codex().hit().wait(1).falls()
}

#[test]
fn one_session_is_let_in_where_verification_alone_would_lift_the_block() {
    for scene in [waiting(), Scene::claude().auto_apply().blocked().falls()] {
        let scene = scene.asked_by("").asked_by("first").asked_by("second").asked_by("first");
        assert_eq!(scene.told()[3..], ["trial: first"]);
        assert_eq!(["first", "second"].map(|name| scene.cause_for(name)), [Cause::Trial, Cause::LimitHit]);
        assert_eq!(scene.status_for(&session("first")).tier, Tier::Yellow);
        assert_eq!(scene.wait(1).spend(0.01).cause_for("second"), Cause::Room);
    }
}

#[test]
fn there_is_no_trial_where_verification_would_not_lift_a_block() {
    for (why, scene) in [
        ("unconfirmed", Scene::codex().hit().wait(1).reads(0.0)),
        ("too high to verify", Scene::codex().hit().wait(1).reads(20.0).wait(10).reads(20.0)),
        ("shadow mode", Scene::claude().blocked().falls()),
        ("the cut budget is spent", Scene::codex().blocked().falls()),
        ("another window blocks", waiting().weekly().hit()),
        ("nothing blocks", Scene::codex().reads(60.0).wait(1).falls()),
    ] {
        assert_eq!(scene.clone().asked_by("first").quota, scene.quota, "{why}");
    }
}

#[test]
fn a_trial_lasts_30_minutes() {
    let causes = around(Span::minutes(30)).map(|span| waiting().asked_by("first").after(span).cause_for("first"));
    assert_eq!(causes, [Cause::Trial, Cause::LimitHit, Cause::LimitHit]);
}

#[test]
fn a_refused_trial_ends_and_a_stuck_meter_gets_no_second() {
    let refused = waiting().asked_by("first").wait(1).hit();
    assert_eq!(refused.cause_for("first"), Cause::LimitHit);
    assert_eq!(refused.wait(1).falls().asked_by("second").cause_for("second"), Cause::LimitHit);
}
