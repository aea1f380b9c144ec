//! Openings and breakers shared through SQL Server, by the real binary.

mod front;
mod server;

use std::process::Stdio;

use serde_json::{Value, json};
use server::{PASSWORD, Server};
use usage_governor::model::{Span, Time};

use crate::support::{Client, Machine, Revision, eventually, now};

const OPENINGS: &str = "SELECT UserId FROM $.[ci-RateLog]";
const BREAKERS: &str = "SELECT AgentFamily, CONVERT(varchar(9), ConsecutiveFailures),
                        CONVERT(varchar(9), CONVERT(int, Tripped)) FROM $.[ci-CircuitBreakerState]";
/// It must arrive as a value, and not as SQL.
const USER: &str = "o'brien--ж";

fn machine_with(connection_string: &str, schema: &str) -> Machine {
    let mut machine = Machine::new();
    machine.set("CLAUDE_USER_ID", USER);
    let db = json!({"connectionString": connection_string, "schema": schema, "tablePrefix": "ci-"});
    machine.configure(json!({"audit": {"db": db}}));
    machine
}

fn machine(server: &Server) -> Machine {
    machine_with(&server.connection_string, &server.schema)
}

fn check(machine: &Machine, options: &[&str]) -> Value {
    serde_json::from_slice(&machine.command(&[&["check", "--json"], options].concat()).output().unwrap().stdout)
        .unwrap()
}

/// Each as `P1 rate: message`.
fn findings(answer: &Value) -> String {
    let line = |found: &Value| ["severity", "check", "message"].map(|key| found[key].as_str().unwrap().to_owned());
    let lines = answer["findings"].as_array().unwrap().iter().map(line);
    lines.map(|[severity, check, message]| format!("{severity} {check}: {message}\n")).collect()
}

fn open(machine: &Machine, session: &str) -> String {
    findings(&check(machine, &["--session", session]))
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in {text:?}");
}

/// A whole session. The stand-in keeps whole seconds, and failures that share one count as one.
fn session(machine: &Machine, outcome: &str) {
    let next = now().floor(Span::SECOND) + Span::SECOND;
    eventually("the next second began", || (now() >= next).then_some(()));
    let mut client = machine.serve(Revision::OLD);
    client.call("check_admission", json!({}));
    client.call("finish_work", json!({"outcome": outcome}));
}

fn stamp(time: Time) -> String {
    time.utc().format("'%Y-%m-%dT%H:%M:%S'").to_string()
}

#[test]
fn one_user_on_two_machines_gets_twenty_openings() {
    let Some(server) = Server::start() else { return };
    let machines = [machine(&server), machine(&server)];
    let start = |n: usize| {
        machines[n % 2].command(&["check", "--session", &format!("s{n}")]).stdout(Stdio::null()).spawn().unwrap()
    };
    let at_once = if server.stand_in.is_some() { 1 } else { 8 };
    let mut admitted = 0;
    for wave in (0..24).collect::<Vec<_>>().chunks(at_once) {
        let racers: Vec<_> = wave.iter().copied().map(start).collect();
        admitted += racers.into_iter().map(|mut racer| usize::from(racer.wait().unwrap().success())).sum::<usize>();
    }
    assert_has(&open(&machine(&server), "late"), "P1 rate");
    assert_eq!((admitted, server.sql(OPENINGS).len()), (20, 20));
    assert_eq!(server.sql("SELECT DISTINCT UserId, AgentFamily FROM $.[ci-RateLog]"), [format!("{USER} project")]);
    let mut colleague = machine(&server);
    colleague.set("CLAUDE_USER_ID", "user-2");
    assert_eq!(open(&colleague, "first"), "");
}

#[test]
fn a_breaker_tripped_elsewhere_blocks_until_a_reset_deletes_its_row() {
    let Some(server) = Server::start() else { return };
    let [here, there, third] = [(); 3].map(|()| machine(&server));
    session(&here, "failure");
    assert_eq!(server.sql(BREAKERS), ["project 1 0"]);
    session(&there, "success");
    assert!(server.sql(BREAKERS).is_empty());
    [&here, &there, &here].into_iter().for_each(|machine| session(machine, "failure"));
    assert_eq!(server.sql(BREAKERS), ["project 3 1"]);
    assert_has(&open(&third, "blocked"), "P1 breaker");
    let mut other = machine(&server);
    other.set("CLAUDE_AGENT_FAMILY", "other");
    assert_eq!(findings(&check(&other, &[])), "");

    let capabilities = json!({"elicitation": {"form": {}}});
    let mut client = Client::spawn(third.command(&["serve"])).greet(Revision::OLD, "test", capabilities);
    client.begin("tools/call", json!({"name": "reset_circuit_breaker", "arguments": {}}));
    let asked = client.receive(|message| message["method"] == "elicitation/create");
    let reply = json!({"action": "accept", "content": {"confirmation": "confirm"}});
    client.send(json!({"jsonrpc": "2.0", "id": asked["id"], "result": reply}));
    client.receive(|message| message["method"].is_null());
    assert!(server.sql(BREAKERS).is_empty());
    assert_eq!(open(&here, "again"), "");
}

#[test]
fn the_tables_and_rows_of_another_tool_count() {
    for time_type in ["datetime", "datetime2"] {
        let Some(server) = Server::start() else { return };
        server.sql("CREATE SCHEMA $");
        server.sql(&format!(
            "CREATE TABLE $.[ci-RateLog] (Id int IDENTITY(1, 1) PRIMARY KEY,
               AgentFamily varchar(50), UserId nvarchar(50), [Timestamp] {time_type});
             CREATE TABLE $.[ci-CircuitBreakerState] (AgentFamily varchar(50) PRIMARY KEY, Tripped tinyint,
               ConsecutiveFailures smallint, TripTimestamp {time_type}, LastFailureTimestamp {time_type})"
        ));
        let began = now().floor(Span::SECOND);
        let ago = |minutes| stamp(began - Span::minutes(minutes));
        let opening = |minutes| format!("({}, N'{}', 'other')", ago(minutes), USER.replace('\'', "''"));
        let rows: Vec<_> = (32..=50).chain(61..=70).map(opening).collect();
        server.sql(&format!("INSERT INTO $.[ci-RateLog] ([Timestamp], UserId, AgentFamily) VALUES {}", rows.join(",")));
        server.sql(&format!(
            "INSERT INTO $.[ci-CircuitBreakerState]
               (AgentFamily, ConsecutiveFailures, LastFailureTimestamp, Tripped, TripTimestamp)
             VALUES ('tripped', 3, {0}, 1, {0}), ('cooled', 3, {1}, 1, {1}), ('cleared', 0, {0}, 0, {0}),
               ('timeless', 3, NULL, 1, NULL), ('project', 2, {0}, 0, NULL)",
            ago(5),
            ago(31)
        ));
        let machine = machine(&server);
        let is_blocked = |family| findings(&check(&machine, &["--family", family])).contains("P1 breaker");
        assert_eq!(["tripped", "cooled", "cleared", "timeless"].map(is_blocked), [true, false, false, true]);
        session(&machine, "failure");
        assert_eq!(server.sql(&format!("{BREAKERS} WHERE AgentFamily = 'project'")), ["project 3 1"]);
        assert_eq!(server.sql(OPENINGS).len(), 30);
        assert_has(&findings(&check(&machine, &["--session", "late", "--family", "cleared"])), "P1 rate");
    }
}

#[test]
fn an_outage_is_a_warning_and_what_was_missed_is_counted_once() {
    let Some(server) = Server::start() else { return };
    let (machine, twin) = (machine(&server), machine(&server));
    // A real server cannot be stopped from here, but a table that cannot be read fails each exchange as well.
    let set_down = |is_down| match &server.stand_in {
        Some(stand_in) => stand_in.front.set_down(is_down),
        None => {
            let (from, to) = if is_down { ("UserId", "Gone") } else { ("Gone", "UserId") };
            server.sql(&format!("EXEC sp_rename '$.[ci-RateLog].{from}', '{to}', 'COLUMN'"));
        }
    };
    assert_eq!(open(&machine, "before"), "");
    set_down(true);
    (0..2).for_each(|_| session(&machine, "failure"));
    for name in ["a", "b", "c"] {
        let answer = check(&machine, &["--session", name]);
        assert_has(&findings(&answer), "P2 team");
        assert_eq!(answer["decision"], "warn");
    }
    // The twin is this machine as it would be had it never heard that its changes were committed.
    for file in
        std::fs::read_dir(machine.path(".usage-governor")).unwrap().flatten().filter(|file| file.path().is_file())
    {
        std::fs::copy(file.path(), twin.path(".usage-governor").join(file.file_name())).unwrap();
    }
    set_down(false);
    for machine in [&machine, &twin] {
        eventually("it caught up", || findings(&check(machine, &[])).is_empty().then_some(()));
        assert_eq!((server.sql(OPENINGS).len(), server.sql(BREAKERS)), (6, vec!["project 2 0".into()]));
    }
}

#[test]
fn encryption_is_as_the_string_asks() {
    let Some(server) = Server::stand_in() else { return };
    let stand_in = server.stand_in.as_ref().unwrap();
    let cases = [
        ("Driver={ODBC Driver 17 for SQL Server}", false, "login"),
        ("Driver={ODBC Driver 18 for SQL Server}", false, ""),
        ("Driver={ODBC Driver 18 for SQL Server};TrustServerCertificate=yes", false, "all"),
        ("Encrypt=optional", false, "login"),
        ("Encrypt=yes", true, ""),
        ("Encrypt=mandatory;HostNameInCertificate=localhost", true, "all"),
        ("Encrypt=strict;TrustServerCertificate=yes", false, ""),
        ("Encrypt=strict;HostNameInCertificate=localhost", true, "from the start"),
    ];
    for (options, is_root, encrypted) in cases {
        let mut machine = machine_with(&stand_in.connection_string(options), &server.schema);
        if is_root {
            machine.set("SSL_CERT_FILE", stand_in.certificate().display());
        }
        stand_in.front.take_encrypted();
        let found = findings(&check(&machine, &[]));
        assert_eq!(stand_in.front.take_encrypted(), encrypted, "{options}: {found}");
        assert!(
            if encrypted.is_empty() { found.contains("certificate") } else { found.is_empty() },
            "{options}: {found}"
        );
    }
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    let cases = [
        ("dsn=sales", "DSN is not supported"),
        ("PORT=1433", "Port is not supported; write Server=host,port"),
        ("ColumnEncryption=Enabled", "ColumnEncryption is not supported"),
        ("Authentication=ActiveDirectoryMsi", "Authentication must be SqlPassword"),
        ("ApplicationIntent=ReadOnly", "ApplicationIntent must be ReadWrite"),
        ("Encrypt=maybe", "Encrypt must be"),
        ("Driver=FreeTDS", "Driver must be"),
        ("Encrpyt=yes", "`Encrpyt` is not a known option"),
        ("Address=127.0.0.1,2", "Server is given twice"),
        #[cfg(not(windows))]
        ("Trusted_Connection=yes", "Trusted_Connection works only on Windows"),
    ];
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    for (option, message) in cases {
        let text = format!("Server=127.0.0.1,{port};{option};UID=u;PWD=p");
        let machine = machine_with(&text, "guardrails");
        assert_has(&findings(&check(&machine, &[])), message);
    }
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err(), "it connected all the same");
}

#[test]
fn the_password_appears_nowhere() {
    let Some(server) = Server::stand_in() else { return };
    let right = &server.connection_string;
    let cases = [
        (right.clone(), ""),
        (right.replace("zqhead;", "zqhead;wrong"), "Login failed"),
        (right.replace("}}", "}"), "the braces of PWD"),
        (right.replace(['{', '}'], ""), "part 4 is not a known option"),
        (right.replace(";PWD", " PWD"), "UID holds `=`"),
    ];
    for (text, cause) in cases {
        let mut machine = machine_with(&text, &server.schema);
        machine.set("USAGE_GOVERNOR_LOG", "trace");
        let mut shown = open(&machine, "first");
        assert_has(&shown, cause);
        let mut serve = machine.command(&["serve"]);
        serve.stderr(std::fs::File::create(machine.path(".usage-governor/stderr")).unwrap());
        let mut client = Client::spawn(serve).greet(Revision::OLD, "test", json!({}));
        shown += &client.call("check_admission", json!({})).to_string();
        for resource in client.request("resources/list", json!({}))["result"]["resources"].as_array().unwrap() {
            shown += &client.request("resources/read", json!({"uri": resource["uri"]})).to_string();
        }
        for command in [&["status"][..], &["doctor"], &["report", "--team"]] {
            let output = machine.command(command).output().unwrap();
            shown += &String::from_utf8_lossy(&[output.stdout, output.stderr].concat());
        }
        for file in std::fs::read_dir(machine.path(".usage-governor")).unwrap().flatten() {
            if file.file_name() != "config.json" {
                shown += &String::from_utf8_lossy(&std::fs::read(file.path()).unwrap_or_default());
            }
        }
        for piece in PASSWORD.split([';', '}', '=']).filter(|piece| !piece.is_empty()) {
            assert!(!shown.contains(piece), "{piece} was shown for {cause:?}");
        }
    }
}
