use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use usage_governor::store::Lock;

use super::{budgeted, ready, spend, subscribe};
use crate::support::logs::{claude_reply, lines};
use crate::support::{Client, Machine, Revision, TestClock, eventually, now};

/// The report reads no log, so only the background scan can move it.
fn await_requests(client: &mut Client, count: u64) {
    eventually("the replies were counted", || {
        (client.call("get_usage_report", json!({}))["total"]["requests"] == count).then_some(())
    });
}

fn assert_clean_exit(client: &mut Client) {
    let status = eventually("the server exited", || client.server.try_wait().unwrap());
    assert!(status.success(), "{status}");
}

#[test]
fn the_background_scan_notices_new_folders_files_and_replies() {
    let machine = Machine::new();
    let mut client = ready(&machine, Revision::NEWEST);
    spend(&machine, "first", 1);
    await_requests(&mut client, 1);
    spend(&machine, "second", 1);
    await_requests(&mut client, 2);
    machine.write(".claude/projects/-other/s2.jsonl", lines([&claude_reply("third", now(), 1)]));
    await_requests(&mut client, 3);
}

#[cfg(unix)]
#[test]
fn logs_behind_a_link_are_watched_under_their_configured_name() {
    let machine = Machine::new();
    std::fs::create_dir_all(machine.path("real/projects")).unwrap();
    std::os::unix::fs::symlink(machine.path("real"), machine.path(".claude")).unwrap();
    let mut client = ready(&machine, Revision::NEWEST);
    for count in 1..=3 {
        spend(&machine, &format!("reply-{count}"), 1);
        await_requests(&mut client, count);
    }
    assert_eq!(machine.json(&["scan"])["filesRead"], 0);
}

#[test]
fn a_second_server_takes_over_when_the_leader_is_killed() {
    let machine = budgeted();
    let leader = ready(&machine, Revision::OLD);
    let mut follower = ready(&machine, Revision::NEWEST);
    spend(&machine, "second", 1);
    await_requests(&mut follower, 2);
    drop(leader);
    spend(&machine, "third", 1);
    await_requests(&mut follower, 3);
}

#[test]
fn answers_say_that_they_are_incomplete_during_a_first_import() {
    let machine = budgeted();
    let home = machine.setting(&TestClock::at(now())).home;
    home.create().unwrap();
    // A scan gives up on `scan.lock` after a while, so the lead is held as well, as by a server that is importing.
    let importing = ["leader.lock", "scan.lock"].map(|name| Lock::take(&home, name).unwrap());
    let mut client = machine.serve(Revision::NEWEST);
    let tools = ["get_budget_status", "check_admission", "get_usage_report"];
    let mut warned = || tools.map(|tool| client.call(tool, json!({})).to_string().contains("figures are incomplete"));
    assert_eq!(warned(), [true; 3]);
    drop(importing);
    eventually("the warnings ended", || (warned() == [false; 3]).then_some(()));
    await_requests(&mut client, 1);
}

#[test]
fn the_server_exits_when_its_input_ends_before_a_handshake() {
    assert_eq!(Machine::new().run(&["serve"]), "");
}

#[test]
fn the_server_answers_and_exits_when_its_input_ends() {
    let machine = budgeted();
    for revision in [Revision::OLD, Revision::NEWEST] {
        for subscribed in [false, true] {
            let mut client = ready(&machine, revision);
            if subscribed {
                subscribe(&mut client, revision, "governor://status");
            }
            let last = client.begin("tools/list", json!({}));
            drop(client.server.stdin.take());
            assert!(client.receive(|message| message["id"] == last)["result"]["tools"].is_array());
            assert_clean_exit(&mut client);
        }
    }
}

#[cfg(unix)]
#[test]
fn the_server_exits_on_a_signal() {
    let machine = budgeted();
    for signal in ["INT", "TERM", "HUP"] {
        let mut client = ready(&machine, Revision::NEWEST);
        subscribe(&mut client, Revision::NEWEST, "governor://status");
        let kill = format!("kill -{signal} {}", client.server.id());
        assert!(Command::new("/bin/sh").env_clear().args(["-c", &kill]).status().unwrap().success());
        assert_clean_exit(&mut client);
    }
}

#[test]
fn bad_settings_are_an_error_in_each_answer_until_they_are_fixed() {
    let machine = budgeted();
    machine.configure(json!({"strict": "very"}));
    let mut client = machine.serve(Revision::OLD);
    let result = &client.request("tools/call", json!({"name": "check_admission"}))["result"];
    assert_eq!(result["isError"], true);
    assert!(result["content"][0]["text"].as_str().unwrap().contains("config.json: `strict`"), "{result}");
    let reply = client.request("resources/read", json!({"uri": "governor://status"}));
    assert!(reply["error"]["message"].as_str().unwrap().contains("`strict`"), "{reply}");
    machine.configure(json!({}));
    await_requests(&mut client, 1);
}

#[test]
fn the_example_configuration_works_as_written() {
    let example: Value = serde_json::from_str(include_str!("../../../mcp-config.example.json")).unwrap();
    let entry = &example["mcpServers"]["usage-governor"];
    let machine = Machine::new();
    let installed = Path::new(env!("CARGO_BIN_EXE_usage-governor")).parent().unwrap();
    let mut command = Command::new(entry["command"].as_str().unwrap());
    command.args(entry["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()));
    command.env_clear().envs(["HOME", "USERPROFILE"].map(|name| (name, machine.path("")))).env("PATH", installed);
    command.current_dir(machine.path("project"));
    let mut client = Client::spawn(command).greet(Revision::OLD, "test", json!({}));
    eventually("work was allowed", || (client.call("check_admission", json!({}))["decision"] == "allow").then_some(()));
}
