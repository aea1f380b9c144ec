//! The work that one server does for all: keeping the ledger up with the logs, and asking the vendors.

use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::import::BULK;
use super::{Governor, Setting, Timing};
use crate::config::LogRoot;
use crate::logs::Watch;
use crate::model::{Span, Time};
use crate::store::Lock;

const LEADER_LOCK: &str = "leader.lock";
/// When the background work was last seen to run.
const LED_AT: &str = "led-at";
const FULL_SCAN_EVERY: Duration = Duration::from_secs(300);
/// Where the system will not report changes, they are looked for this often.
const BLIND_SCAN_EVERY: Duration = Duration::from_secs(10);
const LOOK_AROUND_EVERY: Duration = Duration::from_secs(2);
const CHECK_PROBES_EVERY: Duration = Duration::from_secs(5);
const TELL_OTHERS_EVERY: Duration = Duration::from_secs(5);
const LOOK_AT_LEADER_EVERY: Duration = Duration::from_secs(60);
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

fn lead(setting: &Setting, catching_up: &mut Option<mpsc::Sender<()>>) -> Result<!> {
    let governor = Governor::open(setting.clone())?;
    let mut roots = governor.log_roots()?;
    let leading = Lock::try_take(&setting.home, LEADER_LOCK)?;
    let is_fresh = governor
        .read(|step| Ok(step.scan_state()?.finished_at.is_some_and(|at| leading.is_none() || step.now - at < FRESH)))?;
    catching_up.take_if(|_| is_fresh || leading.is_none());
    let _leading = leading.map_or_else(
        || {
            let _covering = repeat(setting, LOOK_AT_LEADER_EVERY, Governor::cover_for_leader)?;
            Lock::take(&setting.home, LEADER_LOCK)
        },
        Ok,
    )?;
    tracing::debug!("this server runs the background work");

    import_apart(&governor, &roots)?;

    let mut jobs = Vec::new();
    loop {
        // A scan on each side of starting to watch: the first answers soonest, the second misses nothing.
        if catching_up.is_some() {
            governor.scan(&|_, _| {})?;
            *catching_up = None;
        }
        governor.note_leading()?;
        let watch = Watch::start(&roots);
        governor.scan(&|_, _| {})?;
        if jobs.is_empty() {
            jobs.push(repeat(setting, TELL_OTHERS_EVERY, Governor::tell_others)?);
            if !setting.offline {
                jobs.push(repeat(setting, CHECK_PROBES_EVERY, |governor| governor.probe(Timing::Scheduled).map(drop))?);
            }
        }
        let due = Instant::now() + if watch.is_blind() { BLIND_SCAN_EVERY } else { FULL_SCAN_EVERY };
        while Instant::now() < due {
            let Some(files) = watch.changes(LOOK_AROUND_EVERY) else { break };
            if !files.is_empty() {
                governor.scan_files(files)?;
            }
            roots = governor.log_roots()?;
            if !watch.covers(&roots) || !governor.read(|step| step.tx.prices_are_current(&step.config.prices))? {
                break;
            }
        }
    }
}

impl Governor {
    /// Suspending a client stops its server too, with the leader's lock in hand.
    fn cover_for_leader(&self) -> Result<()> {
        let overdue = FULL_SCAN_EVERY + LOOK_AT_LEADER_EVERY;
        let Some(led_at) = self.read(|step| step.tx.load::<Time>(LED_AT))? else { return self.note_leading() };
        if (self.setting.now() - led_at).std() > overdue {
            self.note_leading()?;
            tracing::warn!("the server that holds {LEADER_LOCK} has stopped working, so this one covers for it");
            self.scan(&|_, _| {})?;
            self.probe(Timing::Scheduled)?;
            self.tell_others()?;
        }
        Ok(())
    }

    fn note_leading(&self) -> Result<()> {
        self.write(|step| step.tx.save(LED_AT, &step.now))
    }

    fn tell_others(&self) -> Result<()> {
        self.sync_teams().and(self.alert())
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
