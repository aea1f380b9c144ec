//! The server under test: a real one if a connection string is given, and else the stand-in.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use tiberius::SqlBrowser;
use tokio_util::compat::TokioAsyncWriteCompatExt;

use super::front::Front;

pub const PASSWORD: &str = "zqhead;zqmidж}=zqtail";
const INSTALL: &str = "cargo install iridium_server@0.1.13 --locked --debug --root target/stand-in";

pub struct Server {
    pub connection_string: String,
    /// Each test has its own.
    pub schema: String,
    pub stand_in: Option<StandIn>,
}

pub struct StandIn {
    pub front: Front,
    process: Child,
    folder: tempfile::TempDir,
}

impl Server {
    pub fn start() -> Option<Server> {
        match std::env::var("USAGE_GOVERNOR_TEST_SQL_SERVER") {
            Ok(connection_string) => Some(Server { connection_string, schema: new_schema(), stand_in: None }),
            Err(_) => Server::stand_in(),
        }
    }

    pub fn stand_in() -> Option<Server> {
        let stand_in = StandIn::start()?;
        let connection_string = stand_in.connection_string("TrustServerCertificate=yes");
        let server = Server { connection_string, schema: new_schema(), stand_in: Some(stand_in) };
        // The stand-in has no named locks, so this grants them all. Only a real server is raced.
        server.sql(
            "CREATE PROCEDURE dbo.sp_getapplock @Resource nvarchar(255), @LockMode varchar(32) AS BEGIN RETURN 0 END",
        );
        Some(server)
    }

    /// As another tool, with `$` for the schema. Gives each row's columns, which must be text, joined by spaces.
    pub fn sql(&self, statement: &str) -> Vec<String> {
        self.try_sql(statement).unwrap_or_else(|error| panic!("{statement}: {error}"))
    }

    fn try_sql(&self, statement: &str) -> anyhow::Result<Vec<String>> {
        let config = usage_governor::store::team::odbc::parse(&self.connection_string)?.config;
        let results = tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let stream = tokio::net::TcpStream::connect_named(&config).await?;
            let mut client = tiberius::Client::connect(config, stream.compat_write()).await?;
            client.simple_query(statement.replace('$', &format!("[{}]", self.schema))).await?.into_results().await
        })?;
        let line = |row: &tiberius::Row| {
            (0..row.len()).map(|column| row.get(column).unwrap_or("NULL")).collect::<Vec<&str>>().join(" ")
        };
        Ok(results.iter().flatten().map(line).collect())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if self.stand_in.is_none() {
            self.try_sql("DROP TABLE IF EXISTS $.[ci-RateLog], $.[ci-CircuitBreakerState]; DROP SCHEMA $").ok();
        }
    }
}

/// With a space, so that it works only when quoted.
fn new_schema() -> String {
    format!("governor test{}", uuid::Uuid::new_v4().simple())
}

impl StandIn {
    fn start() -> Option<StandIn> {
        let installed = concat!(env!("CARGO_MANIFEST_DIR"), "/target/stand-in/bin/iridium-server");
        let Ok(program) = which::which(installed) else {
            let message = format!("a SQL Server test, for want of the stand-in. Install it with `{INSTALL}`");
            assert!(std::env::var("USAGE_GOVERNOR_TEST_ALL").as_deref() != Ok("1"), "cannot run {message}");
            // Not `eprintln!`, which the test runner hides.
            writeln!(std::io::stderr(), "SKIPPED {message}").unwrap();
            return None;
        };
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(program);
        command.args(["--memory", "--tls-gen", "--host", "127.0.0.1", "--port", "0", "-u", "governor", "-P", PASSWORD]);
        command.env_clear().envs([("TZ", "UTC"), ("RUST_LOG", "iridium_server::server=info")]).current_dir(&folder);
        let mut process = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let port = log.find_map(|line| line.split_once("listening on 127.0.0.1:")?.1.parse().ok()).unwrap();
        std::thread::spawn(|| log.for_each(drop));
        let front = Front::start(port, &folder.path().join("tls_cert.pem"), &folder.path().join("tls_key.pem"));
        Some(StandIn { front, process, folder })
    }

    pub fn connection_string(&self, options: &str) -> String {
        let password = PASSWORD.replace('}', "}}");
        format!("SERVER=tcp:127.0.0.1,{};UID=governor;PWD={{{password}}};{options}", self.front.port)
    }

    /// It is self-signed, for `localhost`.
    pub fn certificate(&self) -> PathBuf {
        self.folder.path().join("tls_cert.pem")
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}
