use std::sync::Barrier;

use usage_governor::governor::{Caller, HookEvent};

use super::relay::Relay;
use super::*;

/// Every site asks at the same moment. Counts those admitted.
fn race(sites: &mut [Site], asks: usize, arguments: &Value) -> usize {
    let start = &Barrier::new(sites.len());
    let admitted = |site: &Site, n| {
        let admission = site.check(&format!("racer-{n}"), arguments.clone());
        assert_eq!(severity(&admission, "team"), "-", "{admission:?}");
        admission.decision != Decision::Block
    };
    std::thread::scope(|scope| {
        let racers = sites.iter_mut().map(|site| {
            scope.spawn(move || {
                start.wait();
                (0..asks).filter(|n| admitted(site, *n)).count()
            })
        });
        racers.collect::<Vec<_>>().into_iter().map(|racer| racer.join().unwrap()).sum()
    })
}

#[test]
fn twenty_homes_racing_on_one_story_never_overdraw_it() {
    let Some(team) = Team::new() else { return };
    let mut sites: Vec<_> = (0..20).map(|_| member(&team)).collect();
    sites.iter_mut().enumerate().for_each(|(n, site)| site.set("CLAUDE_USER_ID", &format!("user-{n}")));
    // They race to create the tables too.
    assert_eq!(race(&mut sites, 1, &task("PROJ-1", 0.6)), 8);
    assert_eq!(member(&team).story("PROJ-1")["heldUsd"], 4.8);
}

#[test]
fn one_user_on_two_machines_gets_20_openings_an_hour() {
    let Some(team) = Team::new() else { return };
    let mut sites = [member(&team), member(&team)];
    assert_eq!(race(&mut sites, 20, &json!({})), 20);
    team.clock.advance(Span::hours(1));
    assert_eq!(sites[0].open("later").decision, Decision::Allow);
}

#[test]
fn a_machine_with_a_wrong_clock_goes_by_the_databases() {
    let Some(team) = Team::new() else { return };
    let settings = team.added_to(json!({"budgets": {"maxInvocationsPerHour": 1}}));
    let [slow, fast] =
        [-5, 5].map(|hours| Site::on(TestClock::at(team.clock.now() + Span::hours(hours)), settings.clone()));
    slow.check("s1", task("PROJ-1", 2.0));
    assert_eq!(fast.open("s2").retry_at, Some(fast.clock.now() + Span::hours(1)));
    assert_eq!(fast.story("PROJ-1")["heldUsd"], 2.0);
}

#[test]
fn failures_on_three_machines_trip_a_breaker_that_a_fourth_can_clear() {
    let Some(team) = Team::new() else { return };
    for count in 1..=3 {
        assert_eq!(member(&team).session("s1", "failure")["consecutiveFailures"], count);
    }
    let (blocked, fresh) = (member(&team), member(&team));
    assert_eq!(severity(&blocked.open("new"), "breaker"), "P1");
    fresh.confirm(&fresh.governor.breaker_loosening(&Caller::default(), &Default::default()).unwrap());
    assert_eq!(blocked.open("new").decision, Decision::Allow);
}

#[test]
fn cost_holds_and_grants_bind_and_free_the_others() {
    let Some(team) = Team::new() else { return };
    let (here, there) = (member(&team), member(&team));
    let figures = || ["costUsd", "heldUsd", "ceilingUsd"].map(|name| here.story("PROJ-1")[name].clone());
    there.check("s1", task("PROJ-1", 4.0));
    assert_eq!(severity(&here.look(task("PROJ-1", 2.0)), "story"), "P1");
    there.spend("s1", "main", 150);
    there.governor.sync_teams().unwrap();
    assert_eq!(figures(), [1.5, 2.5, 5.0]);
    there.finish("s1", json!({"outcome": "success", "costUsd": 5}));
    assert_eq!(severity(&here.look(on("PROJ-1")), "story"), "P1");
    there.grant("PROJ-1", 3);
    assert_eq!((figures(), here.look(on("PROJ-1")).decision), ([5.0, 0.0, 8.0].map(Value::from), Decision::Allow));
    team.clock.advance(Span::hours(24));
    assert_eq!(figures(), [5.0, 0.0, 5.0]);
}

#[test]
fn a_hold_on_a_second_story_ends_with_its_session_and_a_dead_machines_expires() {
    let Some(team) = Team::new() else { return };
    let (here, there) = (member(&team), member(&team));
    there.check("dead", task("PROJ-3", 1.0));
    there.check("s1", on("PROJ-1"));
    there.check("s1", task("PROJ-2", 2.0));
    assert_eq!(here.story("PROJ-2")["heldUsd"], 2.0);
    there.finish("s1", json!({"outcome": "success"}));
    assert_eq!(["PROJ-2", "PROJ-3"].map(|story| here.story(story)["heldUsd"].clone()), [0.0, 1.0]);
    team.clock.advance(Span::minutes(30));
    assert_eq!(here.story("PROJ-3")["heldUsd"], 0.0);
}

#[test]
fn work_that_is_kept_alive_keeps_its_hold_for_the_team() {
    let Some(team) = Team::new() else { return };
    let there = member(&team);
    there.check("s1", task("PROJ-1", 2.0));
    there.pass(20);
    there.governor.keep_alive(&"s1".into()).unwrap();
    there.pass(20);
    assert_eq!(member(&team).story("PROJ-1")["heldUsd"], 2.0);
}

#[test]
fn a_tools_hook_reads_the_local_copy_and_a_server_refreshes_it() {
    let Some(team) = Team::new() else { return };
    let relay = Relay::to(team.server.port);
    let (here, there) =
        (site_with(json!({"connectionString": url_at(relay.port), "schema": team.schema})), member(&team));
    here.hook("s1", HookEvent::Opened);
    let mut reply = here.reply(1);
    reply["gitBranch"] = "PROJ-1".into();
    here.log("s1", reply);
    there.spend("s2", "PROJ-1", 500);
    there.governor.sync_teams().unwrap();
    let sent = relay.bytes_sent();
    assert!(!hook(&here, "s1", "PreToolUse").contains("PROJ-1"));
    assert_eq!(relay.bytes_sent(), sent);
    let _server = here.machine.serve(Revision::OLD);
    eventually("the hook knew", || hook(&here, "s1", "PreToolUse").contains("PROJ-1").then_some(()));
}

#[test]
fn the_report_adds_up_every_machine() {
    let Some(team) = Team::new() else { return };
    let (here, mut there) = (member(&team), member(&team));
    there.set("CLAUDE_USER_ID", "user-2");
    here.spend("s1", "PROJ-1", 100);
    there.spend("s2", "PROJ-1", 200);
    there.spend("s3", "main", 50);
    there.machine.run(&["scan"]);
    let row = |key, cost| json!({"key": key, "costUsd": cost});
    let expected = json!({
        "stories": [row("PROJ-1", 3.0), row("(none)", 0.5)], "users": [row("user-2", 2.5), row("user-1", 1.0)],
        "models": [row("claude-opus-4-8", 3.5)], "totalUsd": 3.5,
    });
    assert_eq!(here.machine.json(&["report", "--team"]), expected);
    assert!(there.machine.run(&["report", "--team"]).contains("The team has spent $3.50."));
}

#[test]
fn only_ids_and_figures_leave_a_machine() {
    let Some(team) = Team::new() else { return };
    let site = member(&team);
    hook(&site, "private-session", "UserPromptSubmit");
    site.check("private-session", task("PROJ-1", 1.0));
    let mut reply = site.reply(10);
    (reply["cwd"], reply["gitBranch"]) = ("/private/folder".into(), "PROJ-1-private-branch".into());
    site.log("private-session", reply);
    site.session("failed", "failure");
    site.grant("PROJ-1", 1);
    site.governor.sync_teams().unwrap();
    let tables = team.server.sql(&format!("SELECT tablename FROM pg_tables WHERE schemaname = '{}'", team.schema));
    for table in &tables {
        let rows = team.server.sql(&format!("SELECT entry::text FROM {}.{table} entry", team.schema)).concat();
        assert!(!rows.is_empty() && !["private", "/", "release"].iter().any(|it| rows.contains(it)), "{table}: {rows}");
    }
    assert_eq!(tables.len(), 7);
}

#[test]
fn a_repair_erases_no_story_that_the_team_knows() {
    let Some(team) = Team::new() else { return };
    let site = member(&team);
    for (session, branch) in [("s1", "main"), ("s2", "PROJ-2")] {
        site.check(session, json!({"userStoryId": "PROJ-1"}));
        site.spend(session, branch, 100);
    }
    let before = site.machine.json(&["report", "--team"]);
    let store = rusqlite::Connection::open(site.machine.path(".usage-governor/governor.db")).unwrap();
    store.execute_batch("UPDATE documents SET body = '[7' WHERE name = 'scan'").unwrap();
    let repaired = site.command("doctor --repair").output().unwrap();
    assert!(String::from_utf8_lossy(&[repaired.stdout, repaired.stderr].concat()).contains("is kept as"));
    assert_eq!(site.machine.json(&["report", "--team"]), before);
}
