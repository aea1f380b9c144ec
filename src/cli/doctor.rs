use std::process::ExitCode;

use anyhow::Result;

use super::args::Output;
use super::scan;
use super::terminal::{json, say};
use crate::governor::{Diagnosis, Governor, Health, Setting};
use crate::setup::doctor;

pub fn run(setting: &Setting, output: &Output) -> Result<ExitCode> {
    let mut checks = doctor::settings(setting);
    let governor = Governor::open(setting.clone());
    checks.extend(doctor::clients(setting, governor.as_ref().ok())?);
    let sources = governor.and_then(|governor| governor.diagnose(&scan::with_progress(&governor)?));
    checks.extend(sources.unwrap_or_else(|error| {
        vec![Diagnosis::fault("sources", format!("not checked: {error:#}"), "mend that, and run doctor again")]
    }));

    let healthy = checks.iter().all(|check| check.health != Health::Fault);
    if output.json {
        json(&serde_json::json!({"healthy": healthy, "checks": checks}))?;
    } else {
        for Diagnosis { check, health, message, fix } in checks {
            say(format!("{:8} {check}: {message}", health.to_string()))?;
            fix.iter().try_for_each(|fix| say(format!("{:8} Fix: {fix}", "")))?;
        }
    }
    Ok(if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
