//! Mirrors the journal into two JSON Lines files, each event once.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};

use anyhow::{Context, Result};

use super::Store;
use crate::config::Home;
use crate::model::{AuditFile, Entry};

/// The last entry that is known to be in its file.
pub const MIRRORED: &str = "mirrored";
/// Far longer than any two lines.
const TAIL: u64 = 64 << 10;

const FILES: [(AuditFile, &str); 2] =
    [(AuditFile::BurnHistory, "burn-history.jsonl"), (AuditFile::ResetFeed, "reset-feed.jsonl")];

impl Store {
    /// The write lock makes processes take turns. A failure loses nothing: the next call starts from the same place.
    pub fn mirror_journal(&self) -> Result<()> {
        self.transaction("BEGIN IMMEDIATE", |tx| {
            let entries = tx.entries_after(tx.load_or_default(MIRRORED)?)?;
            for (which, name) in FILES {
                let own = entries.iter().filter(|entry| entry.event.audit_file() == which);
                let lines: Vec<_> = own.map(serde_json::to_string).collect::<Result<_, _>>()?;
                if !lines.is_empty() {
                    let appended = append_new(self.home.open(name)?, &lines);
                    appended.with_context(|| {
                        format!("cannot write {}; check the free space", self.home.file(name).display())
                    })?;
                }
            }
            entries.last().map_or(Ok(()), |last| tx.save(MIRRORED, &last.seq))
        })
    }
}

pub fn has_history(home: &Home) -> bool {
    FILES.iter().any(|(_, name)| home.file(name).metadata().is_ok_and(|file| file.is_file() && file.len() > 0))
}

/// Every entry in order, and the number of lines that hold none.
pub fn read(home: &Home) -> Result<(Vec<Entry>, usize)> {
    let (mut entries, mut unreadable) = (Vec::<Entry>::new(), 0);
    for (_, name) in FILES {
        for line in BufReader::new(home.open(name)?).split(b'\n') {
            match serde_json::from_slice(&line?) {
                Ok(entry) => entries.push(entry),
                Err(_) => unreadable += 1,
            }
        }
    }
    entries.sort_by_key(|entry| entry.seq);
    Ok((entries, unreadable))
}

/// A process that died here may have written some of `lines`, and part of one more.
fn append_new(mut file: File, lines: &[String]) -> std::io::Result<()> {
    let start = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL)))?;
    let mut tail = Vec::new();
    file.read_to_end(&mut tail)?;
    let whole = memchr::memrchr(b'\n', &tail).map_or(0, |newline| newline + 1);
    let last = tail[..whole].trim_ascii_end().rsplit(|byte| *byte == b'\n').next();
    let written = lines.iter().position(|line| Some(line.as_bytes()) == last).map_or(0, |index| index + 1);
    if whole < tail.len() {
        file.set_len(start + whole as u64)?;
        file.seek(SeekFrom::End(0))?;
    }
    file.write_all(lines[written..].iter().flat_map(|line| [line, "\n"]).collect::<String>().as_bytes())
}
