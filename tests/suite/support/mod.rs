//! What the tests share. Nothing here sees the real home, environment or clients.

mod client;
pub mod logs;
mod machine;
#[cfg(unix)]
pub mod postgres;
#[cfg(unix)]
mod terminal;

use std::time::{Duration, Instant};

pub use client::{Client, Revision};
pub use machine::{Machine, PROGRAM, TestClock};
use usage_governor::model::Time;

pub fn fixture(name: &str) -> String {
    std::fs::read_to_string(format!("{}/fixtures/{name}.jsonl", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn now() -> Time {
    chrono::Utc::now().into()
}

/// Polls until `probe` gives a value. The limit is generous, since it only ends a test that has failed.
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(start.elapsed() < Duration::from_secs(60), "never saw that {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
