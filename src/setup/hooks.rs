//! The `hooks` object, which has one shape in all three clients: events, their groups, and each group's handlers.

use anyhow::Result;
use jsonc_parser::cst::{CstNode, CstObjectProp};
use serde_json::json;

use super::Program;
use super::json::Json;
use crate::hooks::CLIENTS;
use crate::model::Vendor;

struct Handler {
    group: CstNode,
    node: CstNode,
    command: CstObjectProp,
    line: String,
}

/// `second` is one second in the unit of the client's time-outs.
pub fn add(json: &mut Json, program: &Program, vendor: Vendor, second: u32) -> Result<()> {
    let line = program.hook_command(vendor)?;
    let events = CLIENTS.iter().find(|client| client.vendor == vendor).map_or(&[][..], |client| client.events);
    for &event in events {
        let path = ["hooks", event];
        match handlers(json, program, event).first() {
            Some(handler) if handler.line == line => {}
            // In place, because Codex ties its trust in every hook to that hook's position.
            Some(handler) => {
                handler.command.set_value(line.as_str().into());
                json.note('~', &path, &line);
            }
            None => {
                let seconds = match event {
                    // A client that is closing waits for this one.
                    "SessionEnd" => 3,
                    // This one holds a stopped session back.
                    "PreModelRequest" => 600,
                    _ => 30,
                };
                let timeout = second * seconds;
                json.push(&path, &json!({"hooks": [{"type": "command", "command": line, "timeout": timeout}]}))?;
            }
        }
    }
    keep_only(json, program, events);
    Ok(())
}

pub fn remove(json: &mut Json, program: &Program) -> Result<()> {
    keep_only(json, program, &[]);
    Ok(())
}

/// Leaves one of the governor's handlers on each of `events`, and none on any other.
fn keep_only(json: &mut Json, program: &Program, events: &[&str]) {
    for event in &events_in(json) {
        let (path, kept) = (["hooks", event], events.contains(&event.as_str()));
        for Handler { group, node, .. } in handlers(json, program, event).into_iter().skip(kept.into()) {
            (if members(&group).len() == 1 { group } else { node }).remove();
            json.note('-', &path, "the governor's hook");
            json.prune(&path);
        }
    }
}

/// The event, group and place in the group of each of the governor's handlers.
pub fn positions(json: &Json, program: &Program) -> Vec<(String, usize, usize)> {
    let of_event = |event: String| {
        let handlers = handlers(json, program, &event).into_iter();
        handlers.filter_map(move |it| Some((event.clone(), it.group.element_index()?, it.node.element_index()?)))
    };
    events_in(json).into_iter().flat_map(of_event).collect()
}

fn events_in(json: &Json) -> Vec<String> {
    json.get(&["hooks"]).as_object().into_iter().flat_map(|hooks| hooks.keys().cloned()).collect()
}

fn members(group: &CstNode) -> Vec<CstNode> {
    group.as_object().and_then(|group| group.array_value("hooks")).map_or_default(|list| list.elements())
}

fn handlers(json: &Json, program: &Program, event: &str) -> Vec<Handler> {
    let ours = |group: &CstNode, node: CstNode| {
        let command = node.as_object()?.get("command")?;
        let line = command.value()?.as_string_lit()?.decoded_value().ok()?;
        program.arguments_in(&line, "hook").map(|_| Handler { group: group.clone(), node, command, line })
    };
    let groups = json.elements(&["hooks", event]);
    groups.iter().flat_map(|group| members(group).into_iter().filter_map(|node| ours(group, node))).collect()
}
