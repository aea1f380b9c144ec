//! A change to one file, worked out and shown before anything is written.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{ClientFile, Edit, Program, disk};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// In `before` and `after`, `None` is a file that does not exist.
pub struct Plan {
    pub path: PathBuf,
    /// Empty if there is nothing to do.
    pub changes: Vec<String>,
    before: Option<String>,
    after: Option<String>,
    backup: Backup,
}

/// What becomes of the copy of the file as it was before the governor came into it.
#[derive(PartialEq)]
enum Backup {
    Take,
    Leave,
    Discard,
}

/// Beside the file, since it may hold secrets that do not belong in the governor's home.
fn backup_of(path: &Path) -> PathBuf {
    path.with_added_extension("before-usage-governor")
}

/// Edits the text without its byte-order mark and carriage returns, and puts them back.
fn as_saved(text: &str, edit: impl FnOnce(&str) -> Result<Edit>) -> Result<Edit> {
    let (mark, body) = text.strip_prefix(BYTE_ORDER_MARK).map_or(("", text), |body| (BYTE_ORDER_MARK, body));
    let is_crlf = body.contains('\n') && body.matches('\n').count() == body.matches("\r\n").count();
    let newline = if is_crlf { "\r\n" } else { "\n" };
    let edit = edit(&body.replace(newline, "\n"))?;
    Ok(Edit { text: format!("{mark}{}", edit.text.replace('\n', newline)), ..edit })
}

impl ClientFile {
    pub fn plan_adding(&self, program: &Program) -> Result<Plan> {
        let mut plan = Plan::new(&self.path, |text| (self.add)(text, program))?;
        let text = plan.before.as_deref().unwrap_or_default();
        let rest = self.without_ours(text, program)?;
        // An update must not replace the first backup, nor make one of a file that setup created.
        let is_update = !rest.changes.is_empty();
        if is_update && (backup_of(&self.path).exists() || rest.text == self.round_trip("", program)?) {
            plan.backup = Backup::Leave;
        }
        Ok(plan)
    }

    pub fn plan_removing(&self, program: &Program) -> Result<Plan> {
        let mut plan = Plan { backup: Backup::Leave, ..Plan::new(&self.path, |text| (self.remove)(text, program))? };
        let Ok(original) = disk::read(&backup_of(&self.path)) else { return Ok(plan) };
        let nothing_else_changed = self.round_trip(original.as_deref().unwrap_or_default(), program).ok() == plan.after;
        if nothing_else_changed && (original.is_some() || !self.path.is_symlink()) {
            plan.after = original.map(|text| self.without_ours(&text, program)).transpose()?.map(|edit| edit.text);
            plan.backup = Backup::Discard;
        }
        Ok(plan)
    }

    fn without_ours(&self, text: &str, program: &Program) -> Result<Edit> {
        as_saved(text, |text| (self.remove)(text, program))
    }

    /// What adding and then removing leaves of a text. Its layout may differ.
    fn round_trip(&self, text: &str, program: &Program) -> Result<String> {
        Ok(self.without_ours(&as_saved(text, |text| (self.add)(text, program))?.text, program)?.text)
    }
}

impl Plan {
    pub(super) fn new(path: &Path, edit: impl FnOnce(&str) -> Result<Edit>) -> Result<Plan> {
        let before = disk::read(path)?;
        let Edit { text, changes } = as_saved(before.as_deref().unwrap_or_default(), edit)?;
        Ok(Plan { path: path.into(), changes, before, after: Some(text), backup: Backup::Take })
    }

    pub fn apply(&self) -> Result<()> {
        let (path, backup) = (&self.path, &backup_of(&self.path));
        let write = |to: &Path, text: Option<&str>| {
            let written = disk::write(to, text, path);
            written.with_context(|| format!("cannot write {}; check its folder's permissions and space", to.display()))
        };
        ensure!(!path.metadata().is_ok_and(|file| file.permissions().readonly()), "it is read-only; make it writable");
        let check = || {
            ensure!(disk::read(path)? == self.before, "it changed after it was shown; run setup again");
            Ok(())
        };
        check()?;
        if self.backup == Backup::Take {
            write(backup, self.before.as_deref())?;
            // Flushing the backup takes long enough for a running client to save.
            check()?;
        }
        write(path, self.after.as_deref())?;
        if self.backup == Backup::Discard { write(backup, None) } else { Ok(()) }
    }
}

impl std::fmt::Display for Plan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.path.display())?;
        match (&self.before, &self.after, &self.backup) {
            (None, ..) => write!(f, " (new)")?,
            (_, None, _) => write!(f, " (deleted, as it holds nothing else)")?,
            (.., Backup::Take) => write!(f, " (backup: {})", backup_of(&self.path).display())?,
            _ => {}
        }
        self.changes.iter().try_for_each(|change| write!(f, "\n  {change}"))
    }
}
