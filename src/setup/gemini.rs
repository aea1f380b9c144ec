//! Gemini CLI: everything is in `settings.json`, with time-outs in milliseconds.

use anyhow::Result;

use super::json::Json;
use super::{ClientFile, Program, SERVER, hooks};
use crate::config::Environment;
use crate::model::Vendor;

pub fn files(environment: &Environment) -> Vec<ClientFile> {
    vec![ClientFile {
        path: environment.client_home(Vendor::Google).join("settings.json"),
        holds: "server and hooks",
        add: |text, program| Json::edit(text, |json| add(json, program)),
        remove: Box::new(|text, program| {
            Json::edit(text, |json| hooks::remove(json, program).and_then(|()| json.remove_server()))
        }),
    }]
}

fn add(json: &mut Json, program: &Program) -> Result<()> {
    json.add_server(program)?;
    // An unattended run cannot approve a tool. The tools that loosen refuse here anyway, for lack of elicitation.
    let trust = ["mcpServers", SERVER, "trust"];
    if json.get(&trust).is_null() {
        json.set(&trust, true)?;
    }
    hooks::add(json, program, Vendor::Google, 1000)
}
