//! A project's file comes with a clone, so its database is used only when a person has said so.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Team;
use crate::config::{Database, Project};
use crate::governor::{Governor, Step};
use crate::model::{Event, clean};
use crate::store::team::describe;

const TRUSTED: &str = "trusted";

/// By project, what its database was when it was trusted. Naming another takes the trust away.
type Trusted = BTreeMap<PathBuf, String>;

fn identity(database: &Database) -> Result<String> {
    Ok(clean(
        &format!("{}, schema {:?}, prefix {:?}", describe(database)?, database.schema, database.table_prefix),
        2000,
    ))
}

impl Governor {
    /// This folder's project, and the database that its file names, with no secret in it.
    pub fn project_database(&self) -> Result<(PathBuf, String)> {
        let has_own = self.config()?.settings.audit.db.secret().is_some();
        ensure!(!has_own, "your config.json sets audit.db.connectionString, which comes before any project's");
        let Project { root, settings, .. } = Project::at(&self.setting.environment.cwd);
        let database = settings?.audit.db;
        database.secret().context("no .guardrails-agent.json here or above sets audit.db.connectionString")?;
        Ok((root, identity(&database)?))
    }

    /// `database` is what the person was shown.
    pub fn trust(&self, root: PathBuf, database: String) -> Result<()> {
        self.set_trust(root, Some(database))
    }

    /// Works whatever has become of the project's file.
    pub fn revoke_trust(&self) -> Result<()> {
        let root = self.read(|step| step.trusted_root(&self.setting.environment.cwd))?;
        self.set_trust(root.context("no project here or above is trusted")?, None)
    }

    fn set_trust(&self, root: PathBuf, database: Option<String>) -> Result<()> {
        self.write(|step| {
            step.journal(&Event::Trust { project: clean(&root.to_string_lossy(), 400), trusted: database.is_some() })?;
            step.tx.edit(TRUSTED, |trusted: &mut Trusted| {
                trusted.remove(&root);
                trusted.extend(database.map(|database| (root, database)));
                Ok(())
            })
        })
    }
}

impl Step<'_> {
    pub(super) fn trusted_team(self, project: &Project) -> Result<Option<Team>> {
        let named =
            project.settings.as_ref().ok().map(|settings| &settings.audit.db).filter(|db| db.secret().is_some());
        let Some(database) = named else { return Ok(None) };
        let trusted = self.tx.load_or_default::<Trusted>(TRUSTED)?.remove(&project.root);
        let is_trusted = trusted.is_some() && trusted == identity(database).ok();
        Ok(Team::new(database, Some(project.root.clone())).filter(|_| is_trusted))
    }

    pub(super) fn trusted_root(self, folder: &Path) -> Result<Option<PathBuf>> {
        let trusted: Trusted = self.tx.load_or_default(TRUSTED)?;
        Ok(folder.ancestors().find(|folder| trusted.contains_key(*folder)).map(PathBuf::from))
    }

    pub(super) fn may_have_team(self) -> Result<bool> {
        Ok(self.config.audit.db.secret().is_some() || !self.tx.load_or_default::<Trusted>(TRUSTED)?.is_empty())
    }

    pub(super) fn teams(self) -> Result<Vec<Team>> {
        if let Some(own) = Team::new(&self.config.audit.db, None) {
            return Ok(vec![own]);
        }
        let roots = self.tx.load_or_default::<Trusted>(TRUSTED)?.into_keys();
        roots.filter_map(|root| self.trusted_team(&Project::at(&root)).transpose()).collect()
    }
}
