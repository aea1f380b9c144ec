use std::process::ExitCode;

use anyhow::Result;

use super::args::DoctorArgs;
use super::scan;
use super::terminal::{json, say};
use crate::governor::{Diagnosis, Governor, Health, Setting};
use crate::setup::doctor;
use crate::store::Rebuilt;

pub fn run(setting: &Setting, DoctorArgs { repair, output }: &DoctorArgs) -> Result<ExitCode> {
    let mut checks = doctor::settings(setting);
    if *repair {
        checks.push(repaired(Governor::repair(setting)?));
    }
    let governor = Governor::open(setting.clone());
    checks.extend(doctor::clients(setting, governor.as_ref().ok())?);
    let sources = governor.and_then(|governor| {
        governor.verify()?;
        governor.diagnose(&scan::with_progress(&governor)?)
    });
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

fn repaired(rebuilt: Option<Rebuilt>) -> Diagnosis {
    let Some(Rebuilt { set_aside, events, unreadable_events }) = rebuilt else {
        return Diagnosis::ok("repair", "the store is sound, and was left alone");
    };
    let message = format!(
        "the damaged store is kept as {}; the new one has the logs and {events} events of the audit files, with \
         {unreadable_events} lines unreadable. It lacks deleted logs, reported costs, declared stories, slots and holds",
        set_aside.display()
    );
    Diagnosis::warning("repair", message, "run `usage-governor trust` again in any project that had it")
}
