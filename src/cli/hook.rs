//! The hooks' entry. It always exits 0, because the clients take other codes as a block.

use std::process::ExitCode;

use anyhow::{Context, Result};

use super::terminal::say;
use crate::governor::Setting;
use crate::hooks::{CLIENTS, complaint};
use crate::model::Vendor;

pub fn run(vendor: Vendor, setting: Result<Setting>) -> ExitCode {
    let client =
        CLIENTS.iter().find(|client| client.vendor == vendor).context("hooks are for claude, codex and gemini");
    match client.and_then(|client| Ok(client.respond(std::io::stdin().lock(), &setting?))) {
        Ok(answer) => {
            answer.map(say);
            ExitCode::SUCCESS
        }
        Err(error) => complain(&error),
    }
}

pub fn complain(error: &anyhow::Error) -> ExitCode {
    say(complaint(error)).ok();
    ExitCode::SUCCESS
}
