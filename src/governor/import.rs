//! Reads logs on every core, and stores what they gained in batches.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, SyncSender};

use anyhow::Result;

use super::ingest::Batch;
use super::{Governor, Progress, ScanReport};
use crate::config::ProjectFiles;
use crate::logs::{Cursor, LogFile};
use crate::model::Time;
use crate::store::{LOOK_FOR_TURN_EVERY, LogProblem};

/// Requests in one transaction, which bounds a scan's memory and how long other writers wait.
const SMALLEST_BATCH: u64 = 32_768;
const LARGEST_BATCH: u64 = 65_536;
/// The same while other processes are writing.
const SHARING_BATCH: usize = 2048;
/// A reader gathers this much before it wakes the writer.
const PART: usize = 200;
/// Parts that may wait while a batch is stored.
const QUEUE: usize = 256;
/// This many bytes of logs are a bulk import, which takes more memory.
pub(super) const BULK: u64 = 50 << 20;

type Part = Result<Batch, (PathBuf, std::io::Error)>;

impl Governor {
    /// No cursor is looked up for the `unknown` files.
    pub(super) fn import(
        &self,
        files: Vec<LogFile>,
        unknown: Vec<LogFile>,
        progress: Progress,
        report: &mut ScanReport,
    ) -> Result<()> {
        let cursors = self.store.read(|tx| files.iter().map(|file| tx.cursor(file)).collect::<Result<Vec<_>>>())?;
        let mut work: Vec<_> =
            files.into_iter().zip(cursors).chain(unknown.into_iter().map(|file| (file, None))).collect();
        // Oldest first, so that readings arrive roughly in order and an interrupted import has a clean edge.
        work.sort_by_cached_key(|(file, _)| file.stamp.modified_ns);
        work.retain(|(file, cursor)| cursor.as_ref().is_none_or(|cursor| cursor.stamp != file.stamp));
        if work.is_empty() {
            return Ok(());
        }
        let (config, now, next) = (self.config()?, self.setting.now(), &AtomicUsize::new(0));
        let (settings, work) = (&config.settings, &work);
        let total = work.iter().map(|(file, _)| file.stamp.size).sum();
        let (batch, others_writes) = (Batch::default(), self.store.others_writes()?);
        let mut writer = Writer { governor: self, report, progress, batch, others_writes, done: 0, total };

        let _bulk = self.store.bulk_mode(total >= BULK)?;
        std::thread::scope(|scope| {
            let (sender, parts) = mpsc::sync_channel(QUEUE);
            for _ in 0..std::thread::available_parallelism().map_or(1, usize::from).min(work.len()) {
                let (sender, files) =
                    (sender.clone(), std::iter::from_fn(|| work.get(next.fetch_add(1, Ordering::Relaxed))));
                scope.spawn(move || read_files(files, &ProjectFiles::new(settings), now, &sender));
            }
            drop(sender);
            if total >= BULK {
                // Or the first batch would decode it while it held the store's lock.
                crate::pricing::load_catalog();
            }
            parts.into_iter().try_for_each(|part| writer.take(part))?;
            writer.store()
        })
    }
}

/// Ends early if the writer has.
fn read_files<'a>(
    files: impl Iterator<Item = &'a (LogFile, Option<Cursor>)>,
    projects: &ProjectFiles,
    now: Time,
    writer: &SyncSender<Part>,
) -> Option<()> {
    let mut gathered = Batch::default();
    for (file, cursor) in files {
        let mut overflow = |found| _ = writer.send(Ok(Batch { found, files: Vec::new() }));
        match Batch::read(file.clone(), cursor.clone(), projects, now, &mut overflow) {
            Ok(rest) => gathered.absorb(rest),
            Err(error) => writer.send(Err((file.path.clone(), error))).ok()?,
        }
        if gathered.weight() >= PART {
            writer.send(Ok(std::mem::take(&mut gathered))).ok()?;
        }
    }
    writer.send(Ok(gathered)).ok()
}

struct Writer<'a> {
    governor: &'a Governor,
    report: &'a mut ScanReport,
    progress: Progress<'a>,
    batch: Batch,
    others_writes: i64,
    done: u64,
    total: u64,
}

impl Writer<'_> {
    fn take(&mut self, part: Part) -> Result<()> {
        let steps_before = self.batch.weight() / SHARING_BATCH;
        match part {
            Ok(part) => {
                self.done += part.files.iter().map(|read| read.file.stamp.size).sum::<u64>();
                (self.progress)(self.done, self.total);
                self.batch.absorb(part);
            }
            Err((path, error)) => self.report.note_unreadable(&path, &error),
        }
        // A batch rewrites the whole index of keys, so batches grow with it to keep the sum of that work linear.
        let full = (self.report.new_requests / 6).clamp(SMALLEST_BATCH, LARGEST_BATCH) as usize;
        if self.batch.weight() / SHARING_BATCH == steps_before {
            return Ok(());
        }
        let seen = std::mem::replace(&mut self.others_writes, self.governor.store.others_writes()?);
        if self.batch.weight() < full && self.others_writes == seen {
            return Ok(());
        }
        self.store()?;
        std::thread::sleep(LOOK_FOR_TURN_EVERY);
        Ok(())
    }

    fn store(&mut self) -> Result<()> {
        let batch = std::mem::take(&mut self.batch);
        self.report.files_read += batch.files.len();
        for read in &batch.files {
            if let Some(problem) = read.cursor.problem.clone() {
                self.report.note(&read.file.path, LogProblem { skipped_lines: read.cursor.skipped_lines, problem });
            }
        }
        let (requests, cost) = self.governor.write(|step| step.ingest(batch))?;
        self.report.new_requests += requests;
        self.report.new_cost_usd += cost;
        Ok(())
    }
}
