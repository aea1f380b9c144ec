//! What a vendor's windows mean for one piece of work.

use usage_governor::model::*;
use usage_governor::policy::{Demand, Estimate, Verdict};

use super::*;

impl Scene {
    fn verdict(&self, demand: &Demand) -> Verdict {
        self.clone().apply(|quota, world| quota.verdict(demand, world))
    }

    fn finding(&self, demand: &Demand) -> String {
        let finding = self.verdict(demand).finding(demand, false, self.now);
        finding.map_or("-".into(), |it| {
            format!("{} {:?} {}", it.severity, it.retry_at.map(|at| at.to_string()), it.message)
        })
    }
}

#[test]
fn each_cause_for_each_kind_of_work() {
    let budget = || Scene::claude().budget(10.0);
    let work = Demand::default;
    let low = || Demand { priority: Priority::Low, ..work() };
    let running = || Demand { running: true, ..low() };
    let of_model = |model: &str| Demand { model: Some(model.into()), ..work() };
    let mut beside_others = work();
    beside_others.held.all = Money::usd(10.0);
    let (burst, opus) = (budget().spend(7.0).wait(1), Scene::claude().limit(Some("opus")).reads(99.0));
    let mut trial = Scene::codex().hit().wait(1).falls();
    let tester = Demand { session: Some("s".into()), ..work() };
    trial.apply(|quota, world| quota.offer_trial(&tester, world));
    let cases = [
        ("room", budget(), low()),
        ("mostly used", Scene::claude().reads(80.0), work()),
        ("mostly used, low", Scene::claude().reads(80.0), low()),
        ("mostly used, low, undated", Scene::claude().until(None).reads(80.0), low()),
        ("mostly used, running", Scene::claude().reads(80.0), running()),
        ("slow", budget().spend(4.0).wait(30), work()),
        ("fast", burst.clone(), low()),
        ("fast, running", burst, running()),
        ("held", budget(), beside_others),
        ("too large", budget(), Demand { estimate: Some(Estimate::Given(Money::usd(11.0))), ..work() }),
        ("hit, running", Scene::claude().hit(), running()),
        ("cut", Scene::codex().blocked().resets(), work()),
        ("trial", trial, tester),
        ("that model", opus.clone(), of_model("claude-Opus-4")),
        ("another model", opus.clone(), of_model("sonnet")),
        ("no known model", opus, work()),
        ("the longer of two blocks", Scene::claude().hit().weekly().reads(99.0), work()),
        ("a block beside a longer forecast", budget().spend(9.0).weekly().until(at(5)).reads(99.0), running()),
        ("unmeasured", Scene::claude().spend(1.0), work()),
    ];
    let told = cases.map(|(name, scene, demand)| format!("{name}: {}\n", scene.finding(&demand)));
    insta::assert_snapshot!(told.concat());
}

#[test]
fn a_subscription_is_unknown_for_a_week_after_its_last_use_unless_a_main_window_measures_it() {
    let tier = |scene: Scene| scene.verdict(&Demand::default()).tier(None);
    let used = || Scene::claude().spend(1.0);
    assert_eq!(around(Span::days(7)).map(|span| tier(used().after(span))), [Some(Tier::Unknown), None, None]);
    assert_eq!(tier(used().limit(Some("opus")).reads(1.0)), Some(Tier::Unknown));
    assert_eq!(tier(used().reads(1.0)), Some(Tier::Green));
    assert_eq!(tier(Scene::claude().pay(Billing::ApiKey, 1.0)), None);
}

#[test]
fn work_is_held_to_its_own_account_or_else_to_the_newest() {
    let scene = Scene::claude().reads(99.0).wait(1).account("b").reads(1.0);
    let used =
        |account: &str| scene.status_for(&Demand { account: AccountId::new(account), ..Demand::default() }).used_pct;
    assert_eq!(["a", "b", "c", ""].map(used), [99, 1, 1, 1].map(Percent::points));
}
