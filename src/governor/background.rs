//! The work that one server does for all: keeping the ledger up with the logs, and asking the vendors.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;
use notify::{EventKind, RecursiveMode, Watcher};

use super::import::BULK;
use super::{Governor, Setting, Timing};
use crate::config::LogRoot;
use crate::logs::LogFile;
use crate::model::Span;
use crate::store::Lock;

const LEADER_LOCK: &str = "leader.lock";
const FULL_SCAN_EVERY: Duration = Duration::from_secs(300);
/// Where the system will not report changes, they are looked for this often.
const BLIND_SCAN_EVERY: Duration = Duration::from_secs(10);
const LOOK_AROUND_EVERY: Duration = Duration::from_secs(2);
const CHECK_PROBES_EVERY: Duration = Duration::from_secs(5);
const SYNC_TEAMS_EVERY: Duration = Duration::from_secs(5);
const ALERT_EVERY: Duration = Duration::from_secs(5);
/// A reply is several writes in quick succession.
const SETTLE: Duration = Duration::from_millis(100);
/// A ledger this fresh is as good as a running leader keeps it.
const FRESH: Span = Span::seconds(5);

/// The background thread of a server. It sleeps until this server is the leader.
pub struct Background {
    /// Closes when the ledger is as current as it will soon get.
    caught_up: Receiver<()>,
}

impl Background {
    pub fn start(setting: Setting) -> Background {
        let (catching_up, caught_up) = mpsc::channel();
        std::thread::spawn(move || {
            let mut catching_up = Some(catching_up);
            let mut last_failure = String::new();
            loop {
                let Err(error) = lead(&setting, &mut catching_up);
                catching_up = None;
                warn_once(&error, &mut last_failure);
                std::thread::sleep(LOOK_AROUND_EVERY);
            }
        });
        Background { caught_up }
    }

    /// Gives a server's first scan a moment, so that its first answer knows what was spent while nobody watched.
    pub fn await_first_scan(&self, patience: Duration) {
        self.caught_up.recv_timeout(patience).ok();
    }
}

fn warn_once(error: &anyhow::Error, last_failure: &mut String) {
    let failure = format!("{error:#}");
    if failure != *last_failure {
        tracing::warn!("background work has stopped, and will be retried: {failure}");
    }
    *last_failure = failure;
}

/// Repeats a job that may hang on a thread of its own, until the sender is dropped.
fn repeat(setting: &Setting, every: Duration, job: fn(&Governor) -> Result<()>) -> Result<mpsc::Sender<()>> {
    let (governor, (leading, stopped)) = (Governor::open(setting.clone())?, mpsc::channel());
    std::thread::spawn(move || {
        let mut last_failure = String::new();
        loop {
            if let Err(error) = job(&governor) {
                warn_once(&error, &mut last_failure);
            }
            if stopped.recv_timeout(every) != Err(RecvTimeoutError::Timeout) {
                return;
            }
        }
    });
    Ok(leading)
}

fn lead(setting: &Setting, catching_up: &mut Option<mpsc::Sender<()>>) -> Result<std::convert::Infallible> {
    let governor = Governor::open(setting.clone())?;
    let mut roots = governor.log_roots()?;
    let leading = Lock::try_take(&setting.home, LEADER_LOCK)?;
    let is_fresh = governor
        .read(|step| Ok(step.scan_state()?.finished_at.is_some_and(|at| leading.is_none() || step.now - at < FRESH)))?;
    catching_up.take_if(|_| is_fresh || leading.is_none());
    let _leading = leading.map_or_else(|| Lock::take(&setting.home, LEADER_LOCK), Ok)?;
    tracing::debug!("this server runs the background work");

    import_apart(&governor, &roots)?;

    let mut jobs = Vec::new();
    loop {
        // A scan on each side of starting to watch: the first answers soonest, the second misses nothing.
        if catching_up.is_some() {
            governor.scan(&|_, _| {})?;
            *catching_up = None;
        }
        let watch = Watch::start(&roots);
        governor.scan(&|_, _| {})?;
        if jobs.is_empty() {
            jobs.push(repeat(setting, SYNC_TEAMS_EVERY, Governor::sync_teams)?);
            jobs.push(repeat(setting, ALERT_EVERY, Governor::alert)?);
            if !setting.offline {
                jobs.push(repeat(setting, CHECK_PROBES_EVERY, |governor| governor.probe(Timing::Scheduled).map(drop))?);
            }
        }
        let due = Instant::now() + if watch.watcher.is_some() { FULL_SCAN_EVERY } else { BLIND_SCAN_EVERY };
        while Instant::now() < due {
            let Some(files) = watch.changes() else { break };
            if !files.is_empty() {
                governor.scan_files(files)?;
            }
            roots = governor.log_roots()?;
            if existing(&roots) != watch.roots
                || !governor.read(|step| step.tx.prices_are_current(&step.config.prices))?
            {
                break;
            }
        }
    }
}

/// A process never gives back all the memory that a large first import takes, so a short-lived one does it. The scan
/// that follows reads whatever it has left.
fn import_apart(governor: &Governor, roots: &[LogRoot]) -> Result<()> {
    let Some(program) = &governor.setting.program else { return Ok(()) };
    let is_large = || crate::logs::discover(roots).0.iter().map(|file| file.stamp.size).sum::<u64>() >= BULK;
    if governor.read(|step| step.scan_state())?.finished_at.is_none() && is_large() {
        let mut scan = Command::new(program);
        scan.arg("--home").arg(governor.setting.home.path()).arg("scan");
        scan.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status().ok();
    }
    Ok(())
}

fn existing(roots: &[LogRoot]) -> Vec<LogRoot> {
    roots.iter().filter(|root| root.path.is_dir()).cloned().collect()
}

struct Watch {
    roots: Vec<LogRoot>,
    /// Each root with its links resolved. These are watched, since macOS reports real paths whatever it was given.
    real_paths: Vec<PathBuf>,
    watcher: Option<notify::RecommendedWatcher>,
    /// `None` where single files will not tell the whole story.
    paths: Receiver<Option<PathBuf>>,
    _open: mpsc::Sender<Option<PathBuf>>,
}

impl Watch {
    fn start(roots: &[LogRoot]) -> Watch {
        let (roots, (open, paths)) = (existing(roots), mpsc::channel());
        let real_paths: Vec<_> =
            roots.iter().map(|root| root.path.canonicalize().unwrap_or(root.path.clone())).collect();
        let sender = open.clone();
        let report = move |event: notify::Result<notify::Event>| match event {
            Ok(event) if event.need_rescan() => drop(sender.send(None)),
            Ok(event) if matches!(event.kind, EventKind::Access(_) | EventKind::Remove(_)) => {}
            Ok(event) => event.paths.into_iter().for_each(|path| drop(sender.send(Some(path)))),
            Err(_) => drop(sender.send(None)),
        };
        let watcher = notify::recommended_watcher(report).and_then(|mut watcher| {
            real_paths.iter().try_for_each(|path| watcher.watch(path, RecursiveMode::Recursive))?;
            Ok(watcher)
        });
        let watcher =
            watcher.inspect_err(|error| tracing::debug!("cannot watch the logs, so they are polled: {error}")).ok();
        Watch { roots, real_paths, watcher, paths, _open: open }
    }

    /// A reported path under the name that a full scan gives it, which is what its cursor is stored by.
    fn as_configured(&self, reported: &Path) -> Option<LogRoot> {
        self.roots.iter().zip(&self.real_paths).find_map(|(root, real)| {
            Some(LogRoot { vendor: root.vendor, path: root.path.join(reported.strip_prefix(real).ok()?) })
        })
    }

    /// Waits a little for logs to change. `None` asks for a full scan.
    fn changes(&self) -> Option<Vec<LogFile>> {
        let Ok(first) = self.paths.recv_timeout(LOOK_AROUND_EVERY) else { return Some(Vec::new()) };
        std::thread::sleep(SETTLE);
        let paths: BTreeSet<PathBuf> = std::iter::once(first).chain(self.paths.try_iter()).collect::<Option<_>>()?;
        let mut files = Vec::new();
        for path in paths {
            let LogRoot { vendor, path } = self.as_configured(&path)?;
            // A new folder may have filled before it was watched.
            match path.is_dir() {
                true => files.extend(crate::logs::discover(&[LogRoot { vendor, path }]).0),
                false => files.extend(LogFile::at(vendor, &path)),
            }
        }
        Some(files)
    }
}
