//! Puts what was read from logs into the ledger, and tells the quota rules.

use anyhow::Result;

use super::{Governor, Step};
use crate::config::ProjectFiles;
use crate::logs::{self, Cursor, Found, LogFile, Sink};
use crate::model::*;

/// Findings and the cursors that they lead up to. They are stored together or not at all.
#[derive(Default)]
pub(super) struct Batch {
    pub found: Found,
    pub files: Vec<ReadFile>,
}

pub(super) struct ReadFile {
    pub file: LogFile,
    pub cursor: Cursor,
    /// The session whose own thread the file ended on.
    pub session: Option<SessionId>,
}

impl Batch {
    /// Reads what `file` has gained. A huge file's early parts go to `overflow`.
    pub fn read(
        file: LogFile,
        cursor: Option<Cursor>,
        projects: &ProjectFiles,
        now: Time,
        overflow: &mut dyn FnMut(Found),
    ) -> std::io::Result<Batch> {
        let mut sink = Sink::new(file.vendor, projects, now, overflow);
        let cursor = logs::read(&file, cursor, &mut sink)?;
        let found = sink.finish();
        let own = found.requests.iter().rfind(|request| request.main_thread && !request.copied);
        let session = own.map(|request| request.origin.session.clone());
        Ok(Batch { found, files: vec![ReadFile { file, cursor, session }] })
    }

    /// The work of storing it, in requests.
    pub fn weight(&self) -> usize {
        self.found.requests.len() + 4 * self.files.len()
    }

    pub fn absorb(&mut self, other: Batch) {
        self.found.absorb(other.found);
        self.files.extend(other.files);
    }
}

impl Governor {
    /// Reads the unread tail of one log, if it has one.
    pub(super) fn unread_tail(&self, vendor: Vendor, log: &std::path::Path) -> Result<Option<Batch>> {
        let Some(file) = LogFile::at(vendor, log) else { return Ok(None) };
        let cursor = self.store.read(|tx| tx.cursor(&file))?;
        if cursor.as_ref().is_some_and(|cursor| cursor.stamp == file.stamp) {
            return Ok(None);
        }
        let (config, mut batch) = (self.config()?, Batch::default());
        let projects = ProjectFiles::new(&config.settings);
        // A log that cannot be read is the full scan's to report.
        let Ok(rest) = Batch::read(file, cursor, &projects, self.setting.now(), &mut |part| batch.found.absorb(part))
        else {
            return Ok(None);
        };
        batch.absorb(rest);
        Ok(Some(batch))
    }
}

impl Step<'_> {
    /// Gives the number of new requests, and what the ledger's cost grew by.
    pub(super) fn ingest(self, Batch { found, files }: Batch) -> Result<(u64, Money)> {
        let (Found { requests, mut observations }, mut new) = (found, (0, Money::ZERO));
        for vendor in Vendor::ALL {
            let observations: Vec<_> =
                observations.extract_if(.., |observation| observation.vendor == vendor).collect();
            if observations.is_empty() && requests.iter().all(|request| request.origin.vendor != vendor) {
                continue;
            }
            let added = self.tx.add_requests(vendor, &requests, &self.config.prices, self.now)?;
            new = (new.0 + added.requests, new.1 + added.cost);
            self.edit_quota(vendor, |quota, world| {
                added.spending.iter().for_each(|new| quota.spent(&new.origin.pool, new.first, new.last, world));
                quota.advance(world);
                quota.observe(observations, world);
            })?;
        }
        for ReadFile { file, cursor, session } in &files {
            self.tx.save_cursor(file, cursor)?;
            if let Some(session) = session {
                self.tx.note_log(session, &file.path)?;
            }
        }
        Ok(new)
    }
}
