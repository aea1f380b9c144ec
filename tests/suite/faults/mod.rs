//! What real machines do to a program: kills, bad disks, huge input. And what must never leak meanwhile.

mod disks;
mod kills;
mod limits;
mod repair;
mod secrets;

use std::io::{Seek, Write};
use std::process::{Command, Output};

use serde_json::{Value, json};
use usage_governor::model::Span;

use crate::resets::{User, assert_mirrored, typed};
use crate::support::logs::*;
use crate::support::{Machine, PROGRAM, Revision, eventually, now};

const STORE: &str = ".usage-governor/governor.db";

fn with_input(mut command: Command, input: impl AsRef<[u8]>) -> Output {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_ref()).and_then(|()| file.rewind()).unwrap();
    command.stdin(file).output().unwrap()
}

fn said(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

fn tool_call(machine: &Machine) -> String {
    json!({"hook_event_name": "PreToolUse", "session_id": "s1", "transcript_path": machine.path(CLAUDE_LOG)})
        .to_string()
}

/// A command, after the shell has run `limits`.
fn limited(machine: &Machine, limits: &str, args: &[&str]) -> Command {
    let mut shell = machine.command_of("/bin/sh");
    shell.args(["-c", &format!("{limits}; exec \"$0\" \"$@\""), PROGRAM]).args(args);
    shell
}

fn spend(machine: &Machine, ids: std::ops::Range<usize>) {
    let at = now() - Span::minutes(30);
    machine.append(CLAUDE_LOG, lines(&ids.map(|id| claude_reply(&format!("m{id}"), at, 1)).collect::<Vec<_>>()));
}

fn requests(machine: &Machine) -> usize {
    machine.json(&["report"])["total"]["requests"].as_u64().unwrap() as usize
}

/// Moves all that is stored into the main file.
fn checkpoint(machine: &Machine) -> rusqlite::Connection {
    let store = rusqlite::Connection::open(machine.path(STORE)).unwrap();
    store.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    store
}
