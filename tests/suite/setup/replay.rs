//! Fitting the ceilings to the last two weeks.

use serde_json::json;
use usage_governor::config::{Budgets, Ceilings};
use usage_governor::model::{Money, Span, Time, Tokens};
use usage_governor::policy::{PastRequest, Replay};
use usage_governor::setup::plan_ceilings;

use super::*;
use crate::support::logs::{CLAUDE_LOG, claude_reply, lines};
use crate::support::{TestClock, now};

const CONFIG: &str = ".usage-governor/config.json";

#[test]
fn each_ceiling_stops_sessions_from_its_threshold_on() {
    // Sessions, minutes between them, each one's context and cost; those stopped by tokens, rate and story.
    for (sessions, gap, context, usd, stopped) in [
        (20, 1, 99_999, 0.25, [0, 0, 0]),
        (21, 1, 100_000, 0.25, [21, 1, 1]),
        (21, 3, 1, 0.24, [0, 0, 0]),
        (61, 1, 1, 0.0, [0, 40, 0]),
    ] {
        let request = |index: i64| PastRequest {
            at: Time(0) + Span::minutes(index * gap),
            session: format!("s{index}").as_str().into(),
            story: Some("PROJ-1".into()),
            context: Tokens(context),
            cost: Money::usd(usd),
        };
        let defaults = Ceilings::of(Budgets::default(), Budgets::default());
        let replay = Replay::of(&Vec::from_iter((0..sessions).map(request)), defaults);
        assert_eq!(Vec::from_iter(replay.fits.iter().map(|fit| fit.current.stopped)), stopped);
        for fit in replay.fits {
            assert_eq!(fit.proposed.map(|trial| trial.stopped), (fit.current.stopped > 0).then_some(0));
        }
    }
}

#[test]
fn proposals_are_printed_and_not_written_without_a_terminal() {
    let machine = with_clients();
    let reply = |id: &str, days, cents| {
        let mut reply = claude_reply(id, now() - Span::days(days), cents);
        (reply["sessionId"], reply["gitBranch"]) = (json!(id), json!(format!("PROJ-{}", days / 14 + 1)));
        reply
    };
    machine.write(CLAUDE_LOG, lines(&[reply("old", 15, 2000), reply("a", 2, 600), reply("b", 1, 200)]));
    for (command, has_home) in [(&["setup", "--dry-run"][..], false), (SETUP, true)] {
        let words = machine.run(command).split_whitespace().collect::<Vec<_>>().join(" ");
        let rows = "maxTokensPerSession 100000 1 300000 0 maxInvocationsPerHour 20 0 maxCostPerStoryUSD 5 1 10 0";
        assert!(words.contains("two weeks: 2") && words.contains(&format!("{rows} No ceiling was changed")), "{words}");
        assert_eq!(machine.path(".usage-governor").exists(), has_home);
        assert!(!machine.path(CONFIG).exists());
    }
}

#[test]
fn accepted_values_join_the_users_own_settings() {
    let machine = Machine::new();
    machine.write(CONFIG, "{\n  // mine\n  \"budgets\": {\"maxTokensPerSession\": 1 /* low */}\n}\n");
    let home = machine.setting(&TestClock::at(now())).home;
    plan_ceilings(&home, &[("maxTokensPerSession", 300_000)]).unwrap().apply().unwrap();
    assert_eq!(text(&machine, CONFIG), "{\n  // mine\n  \"budgets\": {\"maxTokensPerSession\": 300000 /* low */}\n}\n");
    assert_eq!(machine.json(&["status"])["ceilings"]["maxTokens"], 300_000);
}

#[cfg(unix)]
#[test]
fn a_person_accepts_the_changes_and_each_ceiling_one_by_one() {
    let machine = with_clients();
    let mut reply = claude_reply("a", now() - Span::days(1), 600);
    reply["gitBranch"] = json!("PROJ-1");
    machine.write(CLAUDE_LOG, lines([&reply]));
    assert!(machine.on_terminal(&["setup"], "\nn\n").0);
    assert!(!machine.path(CLAUDE).exists() && !machine.path(CONFIG).exists());
    assert!(machine.on_terminal(&["setup"], "y\ny\n").0 && machine.path(CLAUDE).exists());
    assert_eq!(parsed(&machine, CONFIG), json!({"budgets": {"maxTokensPerSession": 300_000}}));
}
