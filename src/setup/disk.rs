//! Reads and replaces a file that belongs to someone else.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => return Ok(None),
        found => ensure!(found.context("it cannot be opened")?.is_file(), "it is not a plain file"),
    }
    let text = String::from_utf8(fs::read(path).context("it cannot be read")?);
    Ok(Some(text.ok().context("it is not UTF-8 text")?))
}

/// Replaces the file behind any link in one step, or deletes it. It gets the owner and permissions of `like`; with
/// no such file, it is private.
pub fn write(path: &Path, text: Option<&str>, like: &Path) -> std::io::Result<()> {
    let Some(text) = text else { return if path.exists() { fs::remove_file(path) } else { Ok(()) } };
    let target = path.canonicalize().unwrap_or(path.into());
    let folder = target.parent().ok_or(ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().prefix(".usage-governor-").tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    if let Ok(like) = like.metadata() {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away, and only root needs to.
            fchown(file.as_file(), Some(like.uid()), Some(like.gid())).ok();
        }
        file.as_file().set_permissions(like.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(target)?;
    Ok(())
}
