//! Locks between processes. The system frees one when its holder dies.

use std::fs::File;
use std::io::ErrorKind;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::config::Home;

/// Held until it is dropped, which closes its file.
pub struct Lock {
    _file: fd_lock::RwLock<File>,
}

impl Lock {
    pub fn try_take(home: &Home, name: &str) -> Result<Option<Lock>> {
        let mut file = fd_lock::RwLock::new(home.open(name)?);
        match file.try_write().map(std::mem::forget) {
            Ok(()) => Ok(Some(Lock { _file: file })),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Sleeps until the holder lets go, however long that takes.
    pub fn take(home: &Home, name: &str) -> Result<Lock> {
        let mut file = fd_lock::RwLock::new(home.open(name)?);
        std::mem::forget(file.write()?);
        Ok(Lock { _file: file })
    }

    pub fn wait(home: &Home, name: &str, patience: Duration) -> Result<Lock> {
        let start = Instant::now();
        loop {
            if let Some(lock) = Lock::try_take(home, name)? {
                return Ok(lock);
            }
            ensure!(
                start.elapsed() < patience,
                "{} is held by another usage-governor process; resume or end that process",
                home.file(name).display()
            );
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}
