//! `setup` and `doctor`, through the real binary.

mod clients;
mod doctor;
mod files;
mod replay;

use std::fs;

use serde_json::Value;

use crate::support::Machine;

const CLAUDE: &str = ".claude/settings.json";
const CLAUDE_STATE: &str = ".claude.json";
const CODEX: &str = ".codex/config.toml";
const CODEX_HOOKS: &str = ".codex/hooks.json";
const GEMINI: &str = ".gemini/settings.json";
const FILES: [&str; 5] = [CLAUDE, CLAUDE_STATE, CODEX, CODEX_HOOKS, GEMINI];
pub const SETUP: &[&str] = &["setup", "--yes"];
pub const REMOVE: &[&str] = &["setup", "--remove", "--yes"];

pub fn with_clients() -> Machine {
    let machine = Machine::new();
    [".claude", ".codex", ".gemini"].iter().for_each(|folder| fs::create_dir(machine.path(folder)).unwrap());
    machine
}

fn text(machine: &Machine, file: &str) -> String {
    fs::read_to_string(machine.path(file)).unwrap()
}

pub fn all_files(machine: &Machine) -> [Option<String>; 5] {
    FILES.map(|file| fs::read_to_string(machine.path(file)).ok())
}

fn parsed(machine: &Machine, file: &str) -> Value {
    let text = text(machine, file);
    jsonc_parser::parse_to_serde_value(text.trim_start_matches('\u{feff}'), &Default::default()).unwrap()
}
