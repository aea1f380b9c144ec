//! Finds the settings file that governs a folder.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::{Config, ProjectConfig, StoryPattern, file};
use crate::model::{Family, StoryId, clean};

pub const PROJECT_FILE: &str = ".guardrails-agent.json";

fn project_file(folder: &Path) -> Option<PathBuf> {
    let folders = folder.ancestors().filter(|folder| folder.is_absolute());
    // A broken link is found too, so that it is reported and not passed over.
    folders.map(|folder| folder.join(PROJECT_FILE)).find(|file| file.symlink_metadata().is_ok())
}

/// The folder that a session works in.
pub struct Project {
    /// Where its settings file is; else the root of its repository; else the folder itself.
    pub root: PathBuf,
    pub has_file: bool,
    pub settings: Result<ProjectConfig>,
    /// Names the keys that look like limits, but have no effect in this file.
    pub caution: Option<String>,
}

impl Project {
    pub fn at(folder: &Path) -> Project {
        let file = project_file(folder);
        let root = file.as_deref().and_then(Path::parent).or_else(|| repository(folder)).unwrap_or(folder);
        let loaded = file.as_deref().map_or(Ok(Default::default()), file::load);
        let mut keys = loaded.as_ref().map_or_default(|loaded| loaded.foreign_keys.clone());
        keys.retain(|key| key.starts_with("budgets.") || ["vendors", "reservePct", "strict"].contains(&key.as_str()));
        let caution = (!keys.is_empty()).then(|| {
            let keys = clean(&keys.join("`, `"), 200);
            format!("{PROJECT_FILE}: `{keys}` has no effect there; `usage-governor schema --project` lists what has.")
        });
        Project { root: root.into(), has_file: file.is_some(), settings: loaded.map(|loaded| loaded.settings), caution }
    }

    pub fn family(&self) -> Family {
        Family::new(&self.root.file_name().unwrap_or_default().to_string_lossy()).unwrap_or("default".into())
    }

    /// The ticket in the name of the branch that is checked out at `folder`.
    pub fn branch_story(folder: &Path) -> Option<StoryId> {
        let root = repository(folder)?;
        // In a linked work tree, `.git` is a file that names the real folder.
        let link = file::read_text(&root.join(".git")).ok().flatten();
        let git = link.as_deref().and_then(|link| link.strip_prefix("gitdir:")).unwrap_or(".git").trim();
        let head = file::read_text(&root.join(git).join("HEAD")).ok()??;
        StoryId::from_branch(head.strip_prefix("ref: refs/heads/")?)
    }
}

fn repository(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.is_absolute() && folder.join(".git").exists())
}

/// The story settings of every project that one reader meets, each read once.
pub struct ProjectFiles<'a> {
    user: &'a Config,
    seen: RefCell<HashMap<OsString, Rc<ProjectConfig>>>,
}

impl<'a> ProjectFiles<'a> {
    pub fn new(user: &'a Config) -> Self {
        ProjectFiles { user, seen: RefCell::default() }
    }

    pub fn story(&self, project: Option<&Path>) -> Option<StoryId> {
        self.user.story_in(project.map(|project| self.of(project)).as_deref())
    }

    pub fn pattern(&self, project: Option<&Path>) -> Option<StoryPattern> {
        self.user.story_pattern_in(project.map(|project| self.of(project)).as_deref())
    }

    fn of(&self, project: &Path) -> Rc<ProjectConfig> {
        // A broken file must not stop the counting. Admission in that project reports it.
        let read = || project_file(project).and_then(|path| file::load(&path).ok()).unwrap_or_default().settings;
        self.seen.borrow_mut().entry(project.into()).or_insert_with(|| Rc::new(read())).clone()
    }
}
