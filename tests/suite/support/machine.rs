//! A user's machine: a temporary home, a `PATH` of its own, and no other variable.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use serde_json::Value;
use usage_governor::config::{Environment, Home};
use usage_governor::governor::{Governor, Setting};
use usage_governor::model::{Span, Time};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_usage-governor");

pub struct Machine {
    home: tempfile::TempDir,
    variables: Vec<(String, String)>,
}

impl Machine {
    pub fn new() -> Machine {
        let mut machine = Machine {
            home: tempfile::Builder::new().prefix("mon dossier 家").tempdir().unwrap(),
            variables: Vec::new(),
        };
        for (name, folder) in [("HOME", ""), ("USERPROFILE", ""), ("PATH", "bin")] {
            machine.set(name, machine.path(folder).display());
        }
        machine.set("TZ", "UTC");
        // A constrained governor would read the vendors' feeds. Tests of probes set this to 0, with mocks in place.
        machine.set("USAGE_GOVERNOR_OFFLINE", 1);
        machine.set(
            "DBUS_SESSION_BUS_ADDRESS",
            format!(
                "unix:path={}",
                percent_encoding::percent_encode(
                    machine.path("no-desktop").as_os_str().as_encoded_bytes(),
                    percent_encoding::NON_ALPHANUMERIC
                )
            ),
        );
        fs::create_dir(machine.path("project")).unwrap();
        machine
    }

    pub fn set(&mut self, variable: &str, value: impl ToString) {
        self.variables.push((variable.into(), value.to_string()));
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.home.path().join(relative)
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        fs::remove_file(self.path(relative)).ok();
        self.append(relative, contents)
    }

    pub fn append(&self, relative: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::File::options().create(true).append(true).open(&path).unwrap().write_all(contents.as_ref()).unwrap();
        path
    }

    pub fn configure(&self, settings: Value) {
        self.write(".usage-governor/config.json", settings.to_string());
    }

    /// The real binary, started in the folder `project`.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.command_of(PROGRAM);
        command.args(args);
        command
    }

    pub fn command_of(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.variables.clone()).current_dir(self.path("project")).stdin(Stdio::null());
        command
    }

    /// The output of a command that must succeed.
    pub fn run(&self, args: &[&str]) -> String {
        let output = self.command(args).output().unwrap();
        assert!(output.status.success(), "{args:?} failed: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[args, &["--json"]].concat())).unwrap()
    }

    /// The message of a command that must fail, with `~` for the home.
    pub fn refusal(&self, args: &[&str]) -> String {
        let output = self.command(args).output().unwrap();
        assert!(!output.status.success(), "{args:?} passed: {}", String::from_utf8_lossy(&output.stdout));
        String::from_utf8_lossy(&output.stderr).replace(self.home.path().to_str().unwrap(), "~")
    }

    /// The same machine for a governor in this process, on a clock that the test moves.
    pub fn setting(&self, clock: &TestClock) -> Setting {
        let environment = Environment {
            user_home: self.path(""),
            cwd: self.path("project"),
            variables: self.variables.iter().map(|(name, value)| (name.into(), value.into())).collect(),
        };
        let clock = clock.clone();
        Setting {
            clock: Arc::new(move || clock.now()),
            offline: true,
            desktop: Arc::new(|_| {}),
            ..Setting::new(Home::locate(None, &environment), environment)
        }
    }

    pub fn governor(&self, clock: &TestClock) -> Governor {
        Governor::open(self.setting(clock)).unwrap()
    }
}

#[derive(Clone)]
pub struct TestClock(Arc<AtomicI64>, Arc<dyn Fn(Time) + Send + Sync>);

impl TestClock {
    pub fn at(time: Time) -> TestClock {
        TestClock::followed(time, drop)
    }

    /// `follower` is told each time that it shows.
    pub fn followed(time: Time, follower: impl Fn(Time) + Send + Sync + 'static) -> TestClock {
        follower(time);
        TestClock(Arc::new(time.0.into()), Arc::new(follower))
    }

    pub fn now(&self) -> Time {
        Time(self.0.load(Ordering::SeqCst))
    }

    pub fn advance(&self, by: Span) {
        self.0.fetch_add(by.0, Ordering::SeqCst);
        self.1(self.now());
    }
}
