//! Several machines on one PostgreSQL database.

mod connecting;
mod outages;
mod relay;
mod sharing;
mod trust;

use serde_json::{Value, json};
use usage_governor::model::{Decision, Span};

use crate::ceilings::{PROJECT_FILE, Site, severity, task};
use crate::support::postgres::{PASSWORD, Postgres, Team, url_at};
use crate::support::{Revision, TestClock, eventually, now};

fn member(team: &Team) -> Site {
    Site::on(team.clock.clone(), team.added_to(json!({})))
}

fn site_with(database: Value) -> Site {
    Site::on(TestClock::at(now()), json!({"audit": {"db": database}}))
}

fn on(story: &str) -> Value {
    json!({"userStoryId": story})
}

/// Both streams of a command, whether or not it succeeds.
fn said(site: &Site, line: &str) -> String {
    let output = site.command(line).output().unwrap();
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into()
}

/// What `doctor` says of the team.
fn diagnosis(site: &Site) -> Value {
    let report: Value = serde_json::from_slice(&site.command("doctor --json").output().unwrap().stdout).unwrap();
    report["checks"].as_array().unwrap().iter().find(|it| it["check"] == "team").cloned().unwrap_or_default()
}

/// The answer of the real binary to one of Claude Code's hooks.
fn hook(site: &Site, session: &str, event: &str) -> String {
    let call = json!({
        "hook_event_name": event, "session_id": session, "cwd": site.machine.path("project"),
        "source": "startup", "prompt": "a private prompt", "tool_name": "Bash", "tool_use_id": "call-1",
    });
    let input = std::fs::File::open(site.machine.write("hook.json", call.to_string())).unwrap();
    String::from_utf8(site.command("hook claude").stdin(input).output().unwrap().stdout).unwrap()
}
