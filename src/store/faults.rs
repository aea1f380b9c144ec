//! Names the file and the fix for the failures that a machine causes.

use std::fmt;
use std::path::PathBuf;

use rusqlite::ErrorCode;

use super::FILE;
use crate::config::Home;

/// Marks the errors that a repair would mend.
#[derive(Debug)]
pub struct Damaged(PathBuf);

impl Damaged {
    pub(super) fn error(home: &Home, cause: impl Into<anyhow::Error>) -> anyhow::Error {
        cause.into().context(Damaged(home.file(FILE)))
    }
}

impl fmt::Display for Damaged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the store {} is damaged; run `usage-governor doctor --repair`", self.0.display())
    }
}

pub fn explain(error: anyhow::Error, home: &Home) -> anyhow::Error {
    let Some(cause) = error.downcast_ref::<rusqlite::Error>() else { return error };
    let what = match cause.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked | ErrorCode::FileLockingProtocolFailed) => {
            "is locked by another usage-governor process; resume or end that process"
        }
        Some(ErrorCode::DiskFull) => "cannot grow, because the disk is full; free some space",
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            "cannot be written; check the permissions of it and its folder"
        }
        Some(ErrorCode::SystemIoFailure) => "cannot be read or written; check the disk and its free space",
        Some(ErrorCode::OutOfMemory) => "cannot be used, because memory has run out; free some",
        _ => return Damaged::error(home, error),
    };
    error.context(format!("the store {} {what}", home.file(FILE).display()))
}
