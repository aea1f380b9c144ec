//! Where things are: the governor's home and the clients' folders.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};

use super::Config;
use crate::model::{UserId, Vendor};

/// The process's surroundings, captured once so that nothing below reads them by itself.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub user_home: PathBuf,
    pub cwd: PathBuf,
    pub variables: HashMap<OsString, OsString>,
}

/// A folder that holds one client's logs, at any depth.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogRoot {
    pub vendor: Vendor,
    pub path: PathBuf,
}

impl Environment {
    pub fn capture() -> Result<Environment> {
        Ok(Environment {
            user_home: std::env::home_dir().context("cannot find your home folder; set HOME")?,
            cwd: std::env::current_dir().unwrap_or_default(),
            variables: std::env::vars_os().collect(),
        })
    }

    pub fn var(&self, name: &str) -> Option<&str> {
        self.variables.get(std::ffi::OsStr::new(name))?.to_str().filter(|value| !value.is_empty())
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.var(name).map(|path| self.cwd.join(path))
    }

    /// Where a command is on `PATH`.
    pub fn program(&self, name: &str) -> Option<PathBuf> {
        let is_path = |name: &OsString| name == "PATH" || cfg!(windows) && name.eq_ignore_ascii_case("PATH");
        let (_, path) = self.variables.iter().find(|(name, _)| is_path(name))?;
        // A relative entry would let a cloned project supply the program.
        let folders = std::env::split_paths(path).filter(|folder| folder.is_absolute());
        which::which_in_global(name, std::env::join_paths(folders).ok()).ok()?.next()
    }

    pub fn user(&self) -> UserId {
        let named = self.var("CLAUDE_USER_ID").and_then(UserId::new);
        static LOGIN: LazyLock<Option<UserId>> = LazyLock::new(|| UserId::new(&whoami::username().ok()?));
        named.or_else(|| LOGIN.clone()).unwrap_or("unknown".into())
    }

    /// The client's own folder, if a variable moved it.
    pub fn moved_client_home(&self, vendor: Vendor) -> Option<PathBuf> {
        match vendor {
            Vendor::Anthropic => self.path("CLAUDE_CONFIG_DIR"),
            Vendor::Openai => self.path("CODEX_HOME"),
            Vendor::Google => self.path("GEMINI_CLI_HOME").map(|home| home.join(".gemini")),
            Vendor::Xai => None,
        }
    }

    pub fn client_home(&self, vendor: Vendor) -> PathBuf {
        self.moved_client_home(vendor).unwrap_or_else(|| self.user_home.join(format!(".{}", vendor.client())))
    }

    pub fn log_roots(&self, config: &Config) -> Vec<LogRoot> {
        let mut homes: Vec<_> = Vendor::ALL.map(|vendor| (vendor, self.client_home(vendor))).into();
        if self.moved_client_home(Vendor::Anthropic).is_none() {
            homes.push((Vendor::Anthropic, self.user_home.join(".config/claude")));
        }
        // Gemini CLI writes here when it runs in its macOS sandbox.
        homes.push((Vendor::Google, self.user_home.join(".cache/.gemini")));
        let mut roots: Vec<_> = homes.iter().flat_map(|(vendor, home)| LogRoot::under(*vendor, home)).collect();
        for (&vendor, folders) in &config.log_folders {
            let expand = |folder: &PathBuf| self.user_home.join(folder.strip_prefix("~").unwrap_or(folder));
            roots.extend(folders.iter().map(|folder| LogRoot { vendor, path: expand(folder) }));
        }
        roots
    }
}

impl LogRoot {
    pub fn under(vendor: Vendor, client_home: &Path) -> impl Iterator<Item = LogRoot> {
        let folders: &[&str] = match vendor {
            Vendor::Anthropic => &["projects"],
            Vendor::Openai => &["sessions", "archived_sessions"],
            Vendor::Google => &["tmp"],
            Vendor::Xai => &[],
        };
        folders.iter().map(move |folder| LogRoot { vendor, path: client_home.join(folder) })
    }
}

/// The governor's own folder.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    pub fn locate(flag: Option<&Path>, environment: &Environment) -> Home {
        let chosen = flag.map(|path| environment.cwd.join(path)).or_else(|| environment.path("USAGE_GOVERNOR_HOME"));
        Home(chosen.unwrap_or_else(|| environment.user_home.join(".usage-governor")))
    }

    pub fn create(&self) -> Result<()> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let created = builder.recursive(true).create(&self.0);
        created.with_context(|| format!("cannot create {}; name another folder with --home", self.0.display()))
    }

    /// Opens a file that only its owner can read, creating it if need be.
    pub fn open(&self, name: &str) -> Result<fs::File> {
        let mut options = fs::OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.read(true).write(true).create(true).truncate(false).open(self.file(name));
        file.with_context(|| self.cannot_write(name))
    }

    /// Makes a private file unless there is one. Of several processes, the first wins. The file is never open under its
    /// own name, since closing it would drop this process's locks on it.
    pub fn create_once(&self, name: &str, contents: &str) -> Result<PathBuf> {
        let path = self.file(name);
        if !path.exists() {
            self.create()?;
            let written = tempfile::NamedTempFile::new_in(&self.0).and_then(|mut new| {
                std::io::Write::write_all(&mut new, contents.as_bytes())?;
                if !contents.is_empty() {
                    new.as_file().sync_all()?;
                }
                Ok(new.into_temp_path())
            });
            written.with_context(|| self.cannot_write(name))?.persist_noclobber(&path).ok();
        }
        Ok(path)
    }

    fn cannot_write(&self, name: &str) -> String {
        format!("cannot write {}; check its folder's permissions and the free space", self.file(name).display())
    }

    /// The random text in a private file, which is made on first use.
    pub fn random_name(&self, name: &str) -> Result<String> {
        let path = self.create_once(name, &uuid::Uuid::new_v4().to_string())?;
        let text = super::file::read_text(&path).with_context(|| path.display().to_string())?.unwrap_or_default();
        ensure!(text.trim().len() >= 16, "{} holds under 16 characters; delete it to get a new one", path.display());
        Ok(text.trim().into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn config_file(&self) -> PathBuf {
        self.file("config.json")
    }
}
