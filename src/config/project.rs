//! Finds the settings file that governs a folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::{Config, ProjectConfig, StoryPattern, file};
use crate::model::StoryId;

pub const PROJECT_FILE: &str = ".guardrails-agent.json";

pub fn project_file(folder: &Path) -> Option<PathBuf> {
    let folders = folder.ancestors().filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(PROJECT_FILE)).find(|file| file.is_file())
}

/// The story settings of every project that one scan meets, each read once.
pub struct ProjectFiles<'a> {
    user: &'a Config,
    seen: Mutex<HashMap<PathBuf, Arc<ProjectConfig>>>,
}

impl<'a> ProjectFiles<'a> {
    pub fn new(user: &'a Config) -> Self {
        ProjectFiles { user, seen: Mutex::default() }
    }

    pub fn story(&self, project: Option<&Path>) -> Option<StoryId> {
        self.user.user_story_id.clone().or_else(|| self.of(project?).user_story_id.clone())
    }

    pub fn pattern(&self, project: Option<&Path>) -> Option<StoryPattern> {
        self.user.story_pattern.clone().or_else(|| self.of(project?).story_pattern.clone())
    }

    fn of(&self, project: &Path) -> Arc<ProjectConfig> {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        // A broken file must not stop the counting. Admission in that project reports it.
        let read = || project_file(project).and_then(|path| file::load(&path).ok()).unwrap_or_default().settings;
        seen.entry(project.to_owned()).or_insert_with(|| Arc::new(read())).clone()
    }
}
