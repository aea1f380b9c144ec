//! Hears from the system which logs have changed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use notify::{EventKind, RecursiveMode, Watcher};

use super::{LogFile, discover};
use crate::config::LogRoot;

/// A reply is several writes in quick succession.
const SETTLE: Duration = Duration::from_millis(100);

fn existing(roots: &[LogRoot]) -> Vec<LogRoot> {
    roots.iter().filter(|root| root.path.is_dir()).cloned().collect()
}

pub struct Watch {
    roots: Vec<LogRoot>,
    /// Each root with its links resolved. These are watched, since macOS reports real paths whatever it was given.
    real_paths: Vec<PathBuf>,
    watcher: Option<notify::RecommendedWatcher>,
    /// `None` where single files will not tell the whole story.
    paths: Receiver<Option<PathBuf>>,
    _open: mpsc::Sender<Option<PathBuf>>,
}

impl Watch {
    pub fn start(roots: &[LogRoot]) -> Watch {
        let (roots, (open, paths)) = (existing(roots), mpsc::channel());
        let real_paths: Vec<_> =
            roots.iter().map(|root| root.path.canonicalize().unwrap_or(root.path.clone())).collect();
        let sender = open.clone();
        let report = move |event: notify::Result<notify::Event>| match event {
            Ok(event) if event.need_rescan() => drop(sender.send(None)),
            Ok(event) if matches!(event.kind, EventKind::Access(_) | EventKind::Remove(_)) => {}
            Ok(event) => event.paths.into_iter().for_each(|path| drop(sender.send(Some(path)))),
            Err(_) => drop(sender.send(None)),
        };
        let watcher = notify::recommended_watcher(report).and_then(|mut watcher| {
            real_paths.iter().try_for_each(|path| watcher.watch(path, RecursiveMode::Recursive))?;
            Ok(watcher)
        });
        let watcher =
            watcher.inspect_err(|error| tracing::debug!("cannot watch the logs, so they are polled: {error}")).ok();
        Watch { roots, real_paths, watcher, paths, _open: open }
    }

    /// The system will not report changes here.
    pub fn is_blind(&self) -> bool {
        self.watcher.is_none()
    }

    pub fn covers(&self, roots: &[LogRoot]) -> bool {
        existing(roots) == self.roots
    }

    /// A reported path under the name that a full scan gives it, which is what its cursor is stored by.
    fn as_configured(&self, reported: &Path) -> Option<LogRoot> {
        self.roots.iter().zip(&self.real_paths).find_map(|(root, real)| {
            Some(LogRoot { vendor: root.vendor, path: root.path.join(reported.strip_prefix(real).ok()?) })
        })
    }

    /// Waits a little for logs to change. `None` asks for a full scan.
    pub fn changes(&self, patience: Duration) -> Option<Vec<LogFile>> {
        let Ok(first) = self.paths.recv_timeout(patience) else { return Some(Vec::new()) };
        std::thread::sleep(SETTLE);
        let paths: BTreeSet<PathBuf> = std::iter::once(first).chain(self.paths.try_iter()).collect::<Option<_>>()?;
        let mut files = Vec::new();
        for path in paths {
            let LogRoot { vendor, path } = self.as_configured(&path)?;
            // A new folder may have filled before it was watched.
            match path.is_dir() {
                true => files.extend(discover(&[LogRoot { vendor, path }]).0),
                false => files.extend(LogFile::at(vendor, &path)),
            }
        }
        Some(files)
    }
}
