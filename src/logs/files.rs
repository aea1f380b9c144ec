//! Finds the log files.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::config::LogRoot;
use crate::model::Vendor;

/// Real logs are at most 6 deep. The limit also ends a loop of links.
const DEEPEST: usize = 12;

#[derive(Clone, Debug)]
pub struct LogFile {
    pub vendor: Vendor,
    pub path: PathBuf,
    pub stamp: Stamp,
}

/// A file whose stamp is unchanged is not opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    pub size: u64,
    pub modified_ns: i64,
}

impl LogFile {
    /// `None` unless `path` is a file, named as that vendor's logs are.
    pub fn at(vendor: Vendor, path: &Path) -> Option<LogFile> {
        let metadata = is_log(vendor, path).then(|| path.metadata().ok())??;
        metadata.is_file().then(|| LogFile::new(vendor, path.to_owned(), &metadata))
    }

    fn new(vendor: Vendor, path: PathBuf, metadata: &Metadata) -> LogFile {
        let modified = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let stamp = Stamp { size: metadata.len(), modified_ns: modified.unwrap_or_default().as_nanos() as i64 };
        LogFile { vendor, path, stamp }
    }

    pub fn key(&self) -> i64 {
        xxh3_64(self.path.as_os_str().as_encoded_bytes()) as i64
    }
}

fn is_log(vendor: Vendor, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let plain = name.ends_with(b".jsonl") || name.ends_with(b".jsonl.zst");
    match vendor {
        Vendor::Anthropic => plain || name.ends_with(b".jsonl.record"),
        Vendor::Openai => plain,
        Vendor::Google => {
            let is_chat = plain || (name.starts_with(b"session-") && name.ends_with(b".json"));
            is_chat && path.ancestors().take(4).any(|folder| folder.ends_with("chats"))
        }
        Vendor::Xai => false,
    }
}

/// Every log under `roots`, and every folder that could not be listed.
pub fn discover(roots: &[LogRoot]) -> (Vec<LogFile>, Vec<(PathBuf, io::Error)>) {
    let (mut files, mut failures) = (Vec::new(), Vec::new());
    let mut level: Vec<LogRoot> = roots.to_vec();
    for _ in 0..DEEPEST {
        let listings: Vec<_> = level.par_iter().map(list).collect();
        let mut deeper = Vec::new();
        for (folder, listing) in level.into_iter().zip(listings) {
            match listing {
                Ok((logs, folders)) => {
                    files.extend(logs);
                    deeper.extend(folders);
                }
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => failures.push((folder.path, error)),
            }
        }
        level = deeper;
    }
    (files, failures)
}

fn list(folder: &LogRoot) -> io::Result<(Vec<LogFile>, Vec<LogRoot>)> {
    let (vendor, mut files, mut folders) = (folder.vendor, Vec::new(), Vec::new());
    for entry in fs::read_dir(&folder.path)? {
        let entry = entry?;
        let (path, kind) = (entry.path(), entry.file_type()?);
        if kind.is_dir() || (kind.is_symlink() && leads_elsewhere(&path)) {
            folders.push(LogRoot { vendor, path });
        } else if kind.is_symlink() {
            files.extend(LogFile::at(vendor, &path));
        } else if kind.is_file() && is_log(vendor, &path) {
            files.extend(entry.metadata().ok().map(|metadata| LogFile::new(vendor, path, &metadata)));
        }
    }
    Ok((files, folders))
}

/// Whether a link leads to a folder that does not hold the link itself.
fn leads_elsewhere(link: &Path) -> bool {
    let parent = link.parent().and_then(|parent| parent.canonicalize().ok());
    link.canonicalize().is_ok_and(|target| target.is_dir() && parent.is_some_and(|parent| !parent.starts_with(target)))
}
