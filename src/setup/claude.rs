//! Claude Code: the server in `.claude.json`, and the rest in `settings.json`.

use anyhow::Result;
use serde_json::Value;

use super::json::Json;
use super::{ClientFile, Program, SERVER, hooks};
use crate::config::Environment;
use crate::model::{OwnTool, Vendor};

const VENDOR: Vendor = Vendor::Anthropic;
const ALLOW: [&str; 2] = ["permissions", "allow"];
const STATUS_COMMAND: [&str; 2] = ["statusLine", "command"];

pub fn files(environment: &Environment) -> Vec<ClientFile> {
    vec![
        ClientFile {
            path: environment.client_home(VENDOR).join("settings.json"),
            holds: "hooks, status line and allow rules",
            add: |text, program| Json::edit(text, |json| add_settings(json, program)),
            remove: Box::new(|text, program| Json::edit(text, |json| remove_settings(json, program))),
        },
        ClientFile {
            path: environment.moved_client_home(VENDOR).unwrap_or(environment.user_home.clone()).join(".claude.json"),
            holds: "server",
            add: |text, program| Json::edit(text, |json| json.add_server(program)),
            remove: Box::new(|text, _| Json::edit(text, Json::remove_server)),
        },
    ]
}

fn rules() -> Vec<Value> {
    let harmless = OwnTool::NAMES.iter().filter(|(tool, _)| !tool.loosens());
    harmless.map(|(_, name)| format!("mcp__{SERVER}__{name}").into()).collect()
}

fn add_settings(json: &mut Json, program: &Program) -> Result<()> {
    hooks::add(json, program, VENDOR, 1)?;
    for rule in rules() {
        if !json.get(&ALLOW).as_array().is_some_and(|rules| rules.contains(&rule)) {
            json.push(&ALLOW, &rule)?;
        }
    }
    let alone = program.command(VENDOR, &["statusline"])?;
    json.set(&["statusLine", "type"], "command")?;
    let Some(theirs) = their_status_line(json, program) else { return json.set(&STATUS_COMMAND, alone) };
    let chained = program.command(VENDOR, &["statusline", "--then", &theirs])?;
    json.set_shown_as(&STATUS_COMMAND, &chained.into(), &format!("{alone} --then <your command>"))
}

fn remove_settings(json: &mut Json, program: &Program) -> Result<()> {
    hooks::remove(json, program)?;
    for node in json.elements(&ALLOW) {
        if let Some(rule) = node.to_serde_value().filter(|rule| rules().contains(rule)) {
            node.remove();
            json.note('-', &ALLOW, rule);
            json.prune(&ALLOW);
        }
    }
    if json.get(&STATUS_COMMAND).as_str().and_then(|line| program.arguments_in(line, "statusline")).is_some() {
        match their_status_line(json, program) {
            Some(theirs) => json.set_shown_as(&STATUS_COMMAND, &theirs.into(), "<your command>")?,
            None => json.remove(&["statusLine"]),
        }
    }
    Ok(())
}

/// The person's own status-line command, chained or not.
fn their_status_line(json: &Json, program: &Program) -> Option<String> {
    let line = json.get(&STATUS_COMMAND).as_str().filter(|line| !line.trim().is_empty())?.to_owned();
    let Some(words) = program.arguments_in(&line, "statusline") else { return Some(line) };
    let joined = words.iter().find_map(|word| word.strip_prefix("--then=")).map(str::to_owned);
    joined.or_else(|| words.into_iter().skip_while(|word| word != "--then").nth(1))
}
