use super::relay::Relay;
use super::*;

fn in_project(team: &Team, port: u16) -> Site {
    let site = site_with(json!({}));
    name_database(&site, team, port);
    site
}

fn name_database(site: &Site, team: &Team, port: u16) {
    let database = json!({"connectionString": url_at(port), "schema": team.schema});
    site.machine.write(PROJECT_FILE, json!({"audit": {"db": database}}).to_string());
}

fn trust(site: &Site) -> String {
    let (succeeded, screen) = site.machine.on_terminal(&["trust"], "confirm\n");
    assert!(succeeded, "{screen}");
    screen
}

fn is_used(site: &Site) -> bool {
    site.look(json!({})).findings.iter().all(|finding| !finding.message.contains("usage-governor trust"))
}

#[test]
fn a_projects_database_is_not_contacted_until_a_person_trusts_it() {
    let Some(team) = Team::new() else { return };
    let relay = Relay::to(team.server.port);
    let site = in_project(&team, relay.port);
    assert!(site.machine.refusal(&["trust"]).contains("no terminal"));
    assert!(!site.machine.on_terminal(&["trust"], "yes\n").0);
    assert!(site.machine.refusal(&["report", "--team"]).contains("trust"));
    assert_eq!(diagnosis(&site)["health"], "warning");
    assert_eq!((&*severity(&site.open("s1"), "team"), relay.bytes_sent()), ("P2", 0));

    let screen = trust(&site);
    assert!(screen.contains(&format!("127.0.0.1 port {}", relay.port)) && !screen.contains(PASSWORD), "{screen}");
    assert_eq!(site.open("s2").findings, []);
    assert_eq!(team.server.sql(&format!("SELECT count(*) FROM {}.openings", team.schema)), ["1"]);
}

#[test]
fn another_server_or_a_revocation_ends_the_trust() {
    let Some(team) = Team::new() else { return };
    let site = in_project(&team, team.server.port);
    trust(&site);
    name_database(&site, &team, Relay::to(team.server.port).port);
    assert!(!is_used(&site));
    name_database(&site, &team, team.server.port);
    assert!(is_used(&site));
    std::fs::remove_file(site.machine.path(PROJECT_FILE)).unwrap();
    assert!(site.open("s1").findings[0].message.contains("no longer names"));
    assert!(site.machine.refusal(&["trust", "--revoke"]).contains("no terminal"));
    assert!(site.machine.on_terminal(&["trust", "--revoke"], "").0);
    assert_eq!(site.open("s1").findings, []);
    name_database(&site, &team, team.server.port);
    assert!(!is_used(&site));
}

#[test]
fn it_hears_only_of_its_own_project() {
    let Some(team) = Team::new() else { return };
    let site = in_project(&team, team.server.port);
    for (folder, cents) in [("project", 100), ("project/src", 20), ("project-2", 3)] {
        let mut reply = site.reply(cents);
        reply["cwd"] = json!(site.machine.path(folder));
        site.log(&format!("s{cents}"), reply);
    }
    trust(&site);
    assert_eq!(site.machine.json(&["report", "--team"])["totalUsd"], 1.2);
}

#[test]
fn the_users_own_database_comes_first() {
    let Some(team) = Team::new() else { return };
    let (site, relay) = (member(&team), Relay::to(team.server.port));
    name_database(&site, &team, relay.port);
    assert!(site.machine.refusal(&["trust"]).contains("comes before"));
    assert_eq!((site.open("s1").findings, relay.bytes_sent()), (vec![], 0));
}
