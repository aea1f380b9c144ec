//! TLS, names and passwords.

use super::*;

fn fault(site: &Site) -> Option<String> {
    let mut findings = site.open("s1").findings.into_iter();
    findings.find(|finding| finding.check.to_string() == "team").map(|finding| finding.message)
}

#[test]
fn tls_is_used_where_the_url_asks_and_always_verifies_the_server() {
    let Some(Team { server, schema, .. }) = Team::new() else { return };
    let root = format!("sslrootcert={}", server.certificate().display());
    let cases = [
        ("127.0.0.1", "sslmode=disable".into(), Ok("f")),
        ("127.0.0.1", root.clone(), Ok("t")),
        ("127.0.0.1", format!("sslmode=verify-full&{root}"), Ok("t")),
        ("other.test", format!("hostaddr=127.0.0.1&sslmode=require&{root}"), Err("not valid for name")),
        ("127.0.0.1", "sslmode=require".into(), Err("certificate")),
        ("127.0.0.1", "sslrootcert=system".into(), Err("certificate")),
        ("127.0.0.1", "sslrootcert=/no/such/file".into(), Err("sslrootcert")),
    ];
    for (n, (host, options, expected)) in cases.into_iter().enumerate() {
        let url = format!("{}?application_name={schema}+{n}&{options}", server.url().replace("127.0.0.1", host));
        let site = site_with(json!({"connectionString": url, "schema": schema}));
        let fault = fault(&site);
        let sql = "SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name";
        match expected {
            Ok(ssl) => assert_eq!((fault, server.sql(&format!("{sql} = '{schema}+{n}'"))), (None, vec![ssl.into()])),
            Err(words) => assert!(fault.as_ref().is_some_and(|fault| fault.contains(words)), "{options}: {fault:?}"),
        }
    }
}

#[test]
fn any_name_is_only_a_name() {
    let Some(server) = Postgres::shared() else { return };
    for (schema, prefix) in [("Odd \"one\"; --", "it's."), ("{costs} $1 é", "{version}"), ("public", "Ab\\")] {
        let site = site_with(json!({"connectionString": server.url(), "schema": schema, "tablePrefix": prefix}));
        site.check("s1", task("'; --{holds}", 1.0));
        assert_eq!(fault(&site), None);
        let sql = format!("SELECT tablename FROM pg_tables WHERE schemaname = $q${schema}$q$");
        assert!(server.sql(&sql).contains(&format!("{prefix}openings")), "{schema}");
    }
    for (schema, prefix) in [(String::new(), String::new()), ("s".into(), "p".repeat(60))] {
        let site = site_with(json!({"connectionString": server.url(), "schema": schema, "tablePrefix": prefix}));
        assert!(fault(&site).unwrap().contains("empty or over 63 bytes"));
    }
}

#[test]
fn a_role_that_may_create_nothing_works_once_the_tables_exist_and_newer_tables_are_refused() {
    let Some(team) = Team::new() else { return };
    let Team { server, schema, .. } = &team;
    member(&team).open("s1");
    server.sql(&format!(
        "CREATE ROLE {schema} LOGIN PASSWORD 'a@b/c'; GRANT USAGE ON SCHEMA {schema} TO {schema};
         GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA {schema} TO {schema}"
    ));
    let url = format!("postgres://{schema}:a%40b%2Fc@127.0.0.1:{}/postgres", server.port);
    assert_eq!(fault(&site_with(json!({"connectionString": url, "schema": schema}))), None);
    server.sql(&format!("UPDATE {schema}.version SET version = 99"));
    assert!(fault(&member(&team)).unwrap().contains("upgrade"));
}

#[test]
fn a_password_is_shown_and_stored_nowhere() {
    let Some(team) = Team::new() else { return };
    let (url, place) = (team.server.url(), format!("127.0.0.1:{}/postgres", team.server.port));
    let mut databases = [
        url.clone(),
        format!("postgres://team:wrong-{PASSWORD}@{place}"),
        format!("postgres://team@{place}?password=wrong-{PASSWORD}"),
        format!("{url}?{PASSWORD}=1"),
        format!("postgres://127.0.0.1:{}/{PASSWORD}@{place}", team.server.port),
    ]
    .map(|url| json!({"connectionString": url, "schema": team.schema}))
    .to_vec();
    databases.push(url.into());
    for database in databases {
        let site = site_with(json!({}));
        site.machine.configure(json!({"audit": {"db": database}}));
        let mut shown =
            ["check --session s1", "doctor", "report --team", "log --all"].map(|it| said(&site, it)).concat();
        shown += &hook(&site, "s2", "UserPromptSubmit");
        let mut client = site.machine.serve(Revision::OLD);
        for uri in ["config", "status", "audit", "stories/PROJ-1"] {
            shown += &client.request("resources/read", json!({"uri": format!("governor://{uri}")})).to_string();
        }
        drop(client);
        for file in std::fs::read_dir(site.machine.path(".usage-governor")).unwrap().flatten() {
            if file.file_name() != "config.json" {
                shown += &String::from_utf8_lossy(&std::fs::read(file.path()).unwrap_or_default());
            }
        }
        assert!(shown.contains("connectionString") && !shown.contains(PASSWORD), "{database}");
    }
}
