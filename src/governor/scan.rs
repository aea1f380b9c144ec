//! A scan: find the logs that changed, import them, and keep what could not be read.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Governor, Step};
use crate::config::LogRoot;
use crate::logs::{self, LogFile};
use crate::model::*;
use crate::store::{Lock, LogProblem};

const SCAN_LOCK: &str = "scan.lock";
/// Past this, a scan goes ahead beside the one that holds the lock. That costs work, never a wrong count.
const SCAN_LOCK_WAIT: Duration = Duration::from_secs(3);
const SCAN_STATE: &str = "scan";
/// Scans come within seconds of each reply, so the journal gets their sum at this interval.
const JOURNAL_EVERY: Span = Span::minutes(5);

pub(super) const INCOMPLETE: &str = "The first import of the logs is still running, so these figures are incomplete.";

/// Told the bytes that have been read, and the bytes to read in all.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ScanReport {
    pub files: usize,
    pub files_read: usize,
    pub new_requests: u64,
    pub new_cost_usd: Money,
    pub skipped_lines: u64,
    pub problems: Vec<FileProblem>,
    /// Why the audit files lag behind the journal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit_fault: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct FileProblem {
    pub path: String,
    #[serde(flatten)]
    pub problem: LogProblem,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ScanState {
    /// When every log was last known to be read. `None` until the first import ends.
    pub finished_at: Option<Time>,
    pub skipped_lines: u64,
    pub unreadable_files: usize,
    /// Client folders that some process's variables named. Codex hides those variables from its servers.
    pub moved_homes: BTreeSet<(Vendor, PathBuf)>,
    journalled_at: Time,
    unjournalled: (u64, Money),
}

impl ScanState {
    /// Why the ledger may be short.
    pub(super) fn warning(&self) -> Option<String> {
        let (lines, files) = (self.skipped_lines, self.unreadable_files);
        match self.finished_at {
            None => Some(INCOMPLETE.into()),
            Some(_) if lines == 0 && files == 0 => None,
            Some(_) => Some(format!(
                "Not counted: {lines} damaged log lines and {files} unreadable files. `usage-governor scan` lists them."
            )),
        }
    }
}

impl Step<'_> {
    pub(super) fn scan_state(self) -> Result<ScanState> {
        self.tx.load_or_default(SCAN_STATE)
    }
}

impl ScanReport {
    pub(super) fn note(&mut self, path: &std::path::Path, problem: LogProblem) {
        self.skipped_lines += problem.skipped_lines;
        self.problems.push(FileProblem { path: clean(&path.to_string_lossy(), 4096), problem });
    }

    pub(super) fn note_unreadable(&mut self, path: &std::path::Path, error: &std::io::Error) {
        // A log may be archived or deleted between finding it and opening it.
        if error.kind() != std::io::ErrorKind::NotFound {
            self.note(path, LogProblem { skipped_lines: 0, problem: format!("cannot be read: {error}") });
        }
    }
}

impl Governor {
    /// The folders to scan, with those that other processes have named.
    pub(super) fn log_roots(&self) -> Result<Vec<LogRoot>> {
        let environment = &self.setting.environment;
        let mut known = self.store.read(|tx| tx.load_or_default::<ScanState>(SCAN_STATE))?.moved_homes;
        let own = Vendor::ALL.into_iter().filter_map(|vendor| Some((vendor, environment.moved_client_home(vendor)?)));
        for home in own.filter(|home| home.1.is_dir() && known.insert(home.clone())) {
            self.store.write(|tx| {
                tx.edit(SCAN_STATE, |state: &mut ScanState| {
                    state.moved_homes.retain(|(_, folder)| folder.is_dir());
                    Ok(state.moved_homes.insert(home))
                })
            })?;
        }
        let mut roots: BTreeSet<_> = environment.log_roots(&self.config()?.settings).into_iter().collect();
        roots.extend(known.iter().flat_map(|(vendor, home)| LogRoot::under(*vendor, home)));
        Ok(roots.into_iter().collect())
    }

    /// Reads whatever any log has gained.
    pub fn scan(&self, progress: Progress) -> Result<ScanReport> {
        let _one_scanner = Lock::wait(&self.setting.home, SCAN_LOCK, SCAN_LOCK_WAIT).ok();
        if !self.read(|step| step.tx.prices_are_current(&step.config.prices))? {
            self.write(|step| step.tx.reprice(&step.config.prices))?;
        }
        let (files, failures) = logs::discover(&self.log_roots()?);
        let mut report = ScanReport { files: files.len(), ..ScanReport::default() };
        failures.iter().for_each(|(folder, error)| report.note_unreadable(folder, error));

        let mut known = self.store.read(|tx| tx.stamps())?;
        let (mut changed, mut unknown) = (Vec::new(), Vec::new());
        for file in files {
            match known.remove(&file.key()) {
                Some((stamp, None)) if stamp == file.stamp => {}
                Some((stamp, Some(problem))) if stamp == file.stamp => report.note(&file.path, problem),
                Some(_) => changed.push(file),
                None => unknown.push(file),
            }
        }
        self.import(changed, unknown, progress, &mut report)?;
        report.problems.sort_by(|a, b| a.path.cmp(&b.path));
        self.write(|step| {
            known.keys().try_for_each(|gone| step.tx.forget_file(*gone))?;
            step.tx.drop_old_sessions(step.now)?;
            // What time or an edit of the settings has ended is journalled here.
            Vendor::ALL.into_iter().try_for_each(|vendor| step.observe(vendor, Vec::new()))?;
            step.finish_scan(&report, true)
        })?;
        // The journal is the truth, so decisions go on without its mirrors.
        report.audit_fault = self.store.mirror_journal().err().map(|error| format!("{error:#}"));
        report.audit_fault.iter().for_each(|fault| tracing::warn!("{fault}"));
        Ok(report)
    }

    /// Reads only these logs.
    pub(super) fn scan_files(&self, files: Vec<LogFile>) -> Result<()> {
        let mut report = ScanReport::default();
        self.import(files, Vec::new(), &|_, _| {}, &mut report)?;
        self.write(|step| step.finish_scan(&report, false))
    }
}

impl Step<'_> {
    fn finish_scan(self, report: &ScanReport, full: bool) -> Result<()> {
        self.tx.edit(SCAN_STATE, |state: &mut ScanState| {
            if full {
                state.skipped_lines = report.skipped_lines;
                state.unreadable_files = report.problems.iter().filter(|file| file.problem.skipped_lines == 0).count();
            }
            state.finished_at = (full || state.finished_at.is_some()).then_some(self.now);
            let (requests, cost_usd) =
                (state.unjournalled.0 + report.new_requests, state.unjournalled.1 + report.new_cost_usd);
            state.unjournalled = (requests, cost_usd);
            if state.unjournalled != Default::default() && (full || self.now - state.journalled_at >= JOURNAL_EVERY) {
                self.journal(&Event::Scan { requests, cost_usd, skipped_lines: state.skipped_lines })?;
                (state.journalled_at, state.unjournalled) = (self.now, Default::default());
            }
            Ok(())
        })
    }
}
