//! Real PostgreSQL servers on loopback, made from the installed binaries in temporary folders.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};
use tokio_postgres::{NoTls, SimpleQueryMessage};
use usage_governor::model::Span;

use super::{TestClock, eventually, now};

pub const PASSWORD: &str = "made-up-Zq7secret";
const NOBODY: u32 = 65534;
/// Runs the server until its input closes, which it does however the tests end. With no line first, it cleans up.
const KEEPER: &str = r#"
"$0" -D data -p "$1" >>log 2>&1 & server=$!
read -r keep; kill -QUIT $server; wait; [ -n "$keep" ] || rm -rf "$2""#;
const SETTINGS: &str =
    "listen_addresses = '127.0.0.1'\nunix_socket_directories = ''\nfsync = off\nshared_buffers = 16MB
max_connections = 300\nssl = on\nssl_cert_file = '../server.crt'\nssl_key_file = '../server.key'\n";

static PROGRAMS: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten().map(|it| it.path().join("bin"));
    let others = ["/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"].map(PathBuf::from);
    let found = debian.chain(others).find(|folder| ["initdb", "postgres"].iter().all(|it| folder.join(it).exists()));
    if found.is_none() {
        let is_required = std::env::var_os("USAGE_GOVERNOR_TEST_ALL").is_some_and(|value| value == "1");
        assert!(!is_required, "USAGE_GOVERNOR_TEST_ALL is set, and PostgreSQL is not installed");
        // The harness hides only what the printing macros write.
        let notice = "\nSKIPPED: PostgreSQL is not installed. The team:: tests that need it check nothing, and the \
                      ceilings_on_postgres:: tests run on the embedded store.\n";
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    found
});

static SHARED: LazyLock<Option<Postgres>> = LazyLock::new(Postgres::new);

pub struct Postgres {
    pub port: u16,
    folder: tempfile::TempDir,
    keeper: Option<Child>,
}

impl Postgres {
    /// A server for one test to stop and start. `None` if PostgreSQL is not installed.
    pub fn new() -> Option<Postgres> {
        let programs = PROGRAMS.as_ref()?;
        let mut server = Postgres { port: 0, folder: tempfile::tempdir().unwrap(), keeper: None };
        let folder = server.folder.path();
        if folder.metadata().unwrap().uid() == 0 {
            chown(folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let prepare = format!(
            "echo {PASSWORD} >password && \"$0\" -D data -U team -A password --pwfile password -E UTF8 --no-locale -N &&
             printf %s \"$1\" >>data/postgresql.conf && umask 077 &&
             openssl req -x509 -newkey rsa:2048 -nodes -days 2 -keyout server.key -out server.crt -subj /CN=test \
               -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
        );
        let output = server.shell(&prepare, &programs.join("initdb")).arg(SETTINGS).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        // Below the ports that the system hands out, so that it is still free after a stop.
        let is_free = |port: &u16| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok();
        server.port = std::iter::repeat_with(|| fastrand::u16(10_000..32_000)).find(is_free).unwrap();
        server.start();
        Some(server)
    }

    pub fn shared() -> Option<&'static Postgres> {
        SHARED.as_ref()
    }

    /// As the folder's owner, since PostgreSQL refuses to run as root.
    fn shell(&self, script: &str, program: &Path) -> Command {
        let (mut shell, owner) = (Command::new("/bin/sh"), self.folder.path().metadata().unwrap());
        shell.args(["-c", script]).arg(program).current_dir(&self.folder);
        shell.env_clear().env("PATH", "/usr/bin:/bin").env("LC_ALL", "C");
        if owner.uid() == NOBODY {
            shell.uid(NOBODY).gid(NOBODY);
        }
        shell
    }

    pub fn start(&mut self) {
        let mut keeper = self.shell(KEEPER, &PROGRAMS.as_ref().unwrap().join("postgres"));
        // In a group of its own, it outlives a Ctrl-C for long enough to clean up.
        keeper.arg(self.port.to_string()).arg(self.folder.path()).process_group(0);
        self.keeper = Some(keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        eventually("PostgreSQL started", || query(&self.url(), "SELECT 1").ok());
    }

    /// With no warning to its clients, as in a crash.
    pub fn stop(&mut self) {
        if let Some(mut keeper) = self.keeper.take() {
            keeper.stdin.take().unwrap().write_all(b"keep\n").ok();
            keeper.wait().unwrap();
        }
    }

    pub fn url(&self) -> String {
        url_at(self.port)
    }

    pub fn certificate(&self) -> PathBuf {
        self.folder.path().join("server.crt")
    }

    /// The first column of each row.
    pub fn sql(&self, statements: &str) -> Vec<String> {
        query(&self.url(), statements).unwrap()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}

pub fn url_at(port: u16) -> String {
    format!("postgres://team:{PASSWORD}@127.0.0.1:{port}/postgres")
}

fn query(url: &str, statements: &str) -> Result<Vec<String>, tokio_postgres::Error> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
        tokio::spawn(connection);
        let first = |reply| match reply {
            SimpleQueryMessage::Row(row) => Some(row.get(0).unwrap_or_default().to_owned()),
            _ => None,
        };
        Ok(client.simple_query(statements).await?.into_iter().filter_map(first).collect())
    })
}

/// A schema of its own on the shared server, where the database's clock is the test's.
pub struct Team {
    pub server: &'static Postgres,
    pub schema: String,
    pub url: String,
    pub clock: TestClock,
}

impl Team {
    pub fn new() -> Option<Team> {
        let (server, schema) = (Postgres::shared()?, format!("t{}", uuid::Uuid::new_v4().simple()));
        // Functions earlier in the search path hide the built-in ones.
        let functions = format!("{schema}_clock");
        let url = format!("{}?options=-csearch_path%3D{functions},pg_catalog", server.url());
        server.sql(&format!("CREATE SCHEMA {functions}"));
        let clock = TestClock::followed(now().floor(Span::SECOND), move |time| {
            let body = format!("RETURNS timestamptz LANGUAGE sql AS $$ SELECT timestamptz '{}' $$;", time.utc());
            let define = |name| format!("CREATE OR REPLACE FUNCTION {functions}.{name}() {body}");
            server.sql(&["now", "clock_timestamp"].map(define).concat());
        });
        Some(Team { server, schema, url, clock })
    }

    pub fn added_to(&self, mut settings: Value) -> Value {
        settings["audit"] = json!({"db": {"connectionString": self.url, "schema": self.schema}});
        settings
    }
}
