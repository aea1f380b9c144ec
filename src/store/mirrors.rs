//! Two files beside a project's settings, for other tools to read. The governor never reads them.

use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};

use crate::model::{Family, Time, UserId};
use crate::policy::Breaker;

const RATE: &str = ".guardrails-rate.json";
const BREAKER: &str = ".guardrails-cb-state.json";

pub fn write_rate(folder: &Path, user: &UserId, openings: &[(Time, Family)]) {
    let invocations: Vec<_> =
        openings.iter().map(|(at, family)| json!({"timestamp": at, "agentFamily": family})).collect();
    replace(folder, RATE, json!({"userId": user, "invocations": invocations}));
}

pub fn write_breaker(folder: &Path, breaker: Breaker) {
    let state = json!({
        "consecutiveFailures": breaker.failures,
        "lastFailureTimestamp": breaker.last_failure,
        "tripped": breaker.tripped_at.is_some(),
        "tripTimestamp": breaker.tripped_at,
    });
    replace(folder, BREAKER, state);
}

pub fn delete_breaker(folder: &Path) {
    std::fs::remove_file(folder.join(BREAKER)).ok();
}

/// By renaming, so that no reader sees half a file and no link from a clone is followed. A read-only project is no
/// reason to fail a decision.
fn replace(folder: &Path, name: &str, contents: Value) {
    let written = tempfile::NamedTempFile::new_in(folder).and_then(|mut file| {
        file.write_all(format!("{contents:#}\n").as_bytes())?;
        Ok(file.persist(folder.join(name))?)
    });
    if let Err(error) = written {
        tracing::debug!("cannot write {name}: {error}");
    }
}
