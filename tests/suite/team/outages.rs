use std::time::{Duration, Instant};

use super::relay::{Fault, Relay};
use super::*;

/// Three seconds for the database, and the rest for the governor.
const LIMIT: Duration = Duration::from_millis(3500);
const WARNING: &str = "team's database failed";

fn in_time<T>(what: &str, call: impl FnOnce() -> T) -> T {
    let (start, answer) = (Instant::now(), call());
    assert!(start.elapsed() < LIMIT, "{what} took {:?}", start.elapsed());
    answer
}

/// Openings, failures, grants and cents.
fn shared_totals(server: &Postgres, schema: &str) -> Vec<String> {
    server.sql(&format!(
        "SELECT count(*) FROM {schema}.openings; SELECT sum(failures) FROM {schema}.breakers;
         SELECT count(*) FROM {schema}.grants; SELECT sum(cost)::bigint / 10000 FROM {schema}.costs"
    ))
}

/// One of each kind of change.
fn work(site: &Site, session: &str) {
    in_time("admission", || site.check(session, task("PROJ-1", 0.5)));
    site.spend(session, "main", 25);
    in_time("finishing", || site.finish(session, json!({"outcome": "failure"})));
    in_time("a grant", || site.grant("PROJ-1", 1));
}

fn catch_up(site: &Site) {
    site.pass(1);
    site.governor.sync_teams().unwrap();
    assert_eq!(severity(&site.look(json!({})), "team"), "-");
}

#[test]
fn each_kind_of_call_answers_in_time_and_says_so_when_the_database_hangs() {
    let Some(team) = Team::new() else { return };
    let relay = Relay::to(team.server.port);
    relay.set(Fault::Silent);
    let site = || site_with(json!({"connectionString": url_at(relay.port)}));
    let tool = |name: &str, arguments| {
        let site = site();
        let mut client = site.machine.serve(Revision::OLD);
        client.call("get_usage_report", json!({}));
        in_time(name, || client.call(name, arguments)).to_string()
    };
    let timed = |what: &str, call: fn(&Site, &str) -> String| {
        let site = site();
        in_time(what, || call(&site, what))
    };
    let calls: [(&(dyn Fn() -> String + Sync), &str); 7] = [
        (&|| tool("check_admission", task("PROJ-1", 1.0)), r#""severity":"P2""#),
        (&|| tool("finish_work", json!({"outcome": "success"})), WARNING),
        (&|| tool("get_budget_status", json!({})), WARNING),
        (&|| timed("UserPromptSubmit", |site, event| hook(site, "s1", event)), WARNING),
        (&|| timed("check --session s1", said), "P2 team"),
        (&|| timed("status", said), WARNING),
        (&|| timed("report --team", said), "no answer within 3 seconds"),
    ];
    std::thread::scope(|scope| {
        for (call, expected) in calls {
            scope.spawn(move || {
                let answer = call();
                assert!(answer.contains(expected), "{answer}");
            });
            // So that they do not compete for the processor.
            std::thread::sleep(Duration::from_millis(250));
        }
    });
}

#[test]
fn after_a_hang_the_database_is_left_alone_and_then_caught_up() {
    let Some(team) = Team::new() else { return };
    let relay = Relay::to(team.server.port);
    let site = site_with(json!({"connectionString": url_at(relay.port), "schema": team.schema}));
    work(&site, "before");
    relay.set(Fault::Silent);
    let admission = in_time("the first call", || site.look(json!({})));
    assert_eq!((&*severity(&admission, "team"), admission.decision), ("P2", Decision::Warn));
    let sent = relay.bytes_sent();
    work(&site, "during");
    // A request is what a call would wait on. Closing the old connection may still add a few bytes.
    assert!(relay.bytes_sent() - sent <= 10);
    relay.set(Fault::None);
    catch_up(&site);
    assert_eq!(shared_totals(team.server, &team.schema), ["2", "2", "2", "50"]);
}

#[test]
fn a_commit_whose_reply_is_lost_is_not_taken_twice() {
    let Some(team) = Team::new() else { return };
    let relay = Relay::to(team.server.port);
    let site = site_with(json!({"connectionString": url_at(relay.port), "schema": team.schema}));
    relay.set(Fault::LosesCommitReply);
    assert_eq!(severity(&site.open("first"), "team"), "P2");
    work(&site, "s1");
    for _ in 0..2 {
        site.pass(1);
        site.governor.sync_teams().unwrap();
        assert_eq!(shared_totals(team.server, &team.schema), ["2", "1", "1", "25"]);
    }
    relay.set(Fault::None);
    catch_up(&site);
    assert_eq!(shared_totals(team.server, &team.schema), ["2", "1", "1", "25"]);
}

#[test]
fn a_stop_or_a_restart_loses_nothing() {
    let Some(mut server) = Postgres::new() else { return };
    let settings = json!({"audit": {"db": {"connectionString": server.url()}}});
    let sites = [(); 2].map(|()| Site::on(TestClock::at(now()), settings.clone()));
    work(&sites[0], "before");
    let mut client = sites[1].machine.serve(Revision::OLD);
    let mut look = || in_time("the tool", || client.call("check_admission", json!({}))).to_string();
    assert!(!look().contains(WARNING));

    // A restart between two calls goes unnoticed.
    server.stop();
    server.start();
    assert_eq!(severity(&sites[0].look(json!({})), "team"), "-");

    server.stop();
    assert!(look().contains(WARNING));
    drop(client);
    sites.iter().for_each(|site| work(site, "during"));
    assert!(in_time("the command", || said(&sites[0], "check")).contains("P2 team"));
    assert_eq!(diagnosis(&sites[0])["health"], "fault");

    server.start();
    sites.iter().for_each(|site| assert_eq!(diagnosis(site)["health"], "ok"));
    assert_eq!(shared_totals(&server, "guardrails"), ["4", "3", "3", "75"]);
}

#[test]
fn a_backlog_of_more_than_one_transaction_is_sent_whole() {
    let Some(team) = Team::new() else { return };
    let database = json!({"connectionString": team.url.replace(PASSWORD, "old"), "schema": team.schema});
    let budgets = json!({"budgets": {"maxInvocationsPerHour": null}});
    let site = Site::on(team.clock.clone(), json!({"audit": {"db": database}, "budgets": budgets["budgets"]}));
    (0..110).for_each(|n| drop(site.open(&format!("s{n}"))));
    site.machine.configure(team.added_to(budgets));
    catch_up(&site);
    assert_eq!(shared_totals(team.server, &team.schema)[0], "110");
}
