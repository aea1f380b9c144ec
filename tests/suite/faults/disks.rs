//! Each fault of the disk is named, blocks nothing by accident, and loses nothing.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::*;

/// A command must fail with `cause`, and a hook must say the same and let the work go on.
#[track_caller]
fn assert_named(machine: &Machine, cause: &str, command: impl Fn(&[&str]) -> Command + Sync) {
    let (status, hook) = std::thread::scope(|scope| {
        let status = scope.spawn(|| command(&["status"]).output().unwrap());
        let hook = with_input(command(&["hook", "claude"]), tool_call(machine));
        (status.join().unwrap(), hook)
    });
    assert!(status.status.code() == Some(1) && said(&status).contains(cause), "{}", said(&status));
    let answer: Value = serde_json::from_slice(&hook.stdout).unwrap();
    assert!(hook.status.success() && answer["systemMessage"].as_str().unwrap().contains(cause), "{answer}");
    assert_eq!(answer.as_object().unwrap().len(), 1, "{answer}");
}

/// One request is counted, and 500 are not yet.
fn in_use() -> Machine {
    let machine = Machine::new();
    spend(&machine, 0..1);
    machine.run(&["scan"]);
    spend(&machine, 1..501);
    machine
}

#[test]
fn a_disk_with_no_room() {
    let machine = in_use();
    assert_named(&machine, "free space", |args| limited(&machine, "trap '' XFSZ; ulimit -f 0", args));
    assert_eq!(requests(&machine), 501);
    assert_mirrored(&machine);
}

#[test]
fn a_read_only_home() {
    let machine = in_use();
    let (home, program) = (machine.path(".usage-governor"), machine.path("usage-governor"));
    let permit =
        |path: &std::path::Path, mode| std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
    home.read_dir().unwrap().for_each(|file| permit(&file.unwrap().path(), 0o444));
    [home.clone(), machine.path("")].iter().for_each(|folder| permit(folder, 0o555));
    // Root may write anything, and another user may not be able to reach the build.
    let is_root = home.metadata().unwrap().uid() == 0;
    assert!(!is_root || Command::new("/bin/cp").arg(PROGRAM).arg(&program).status().unwrap().success());
    assert_named(&machine, "permissions", |args| {
        let mut command = machine.command_of(if is_root { program.to_str().unwrap() } else { PROGRAM });
        command.args(args);
        if is_root {
            command.uid(65534);
        }
        command
    });
    [home.clone(), machine.path("")].iter().for_each(|folder| permit(folder, 0o700));
    home.read_dir().unwrap().for_each(|file| permit(&file.unwrap().path(), 0o600));
    assert_eq!(requests(&machine), 501);
}

#[test]
fn a_store_from_a_newer_version_is_neither_used_nor_repaired() {
    let machine = in_use();
    checkpoint(&machine).execute_batch("PRAGMA user_version = 99").unwrap();
    let stored = std::fs::read(machine.path(STORE)).unwrap();
    assert_named(&machine, "has format 99, and this usage-governor knows up to 1; upgrade it", |args| {
        machine.command(args)
    });
    assert!(machine.refusal(&["doctor", "--repair"]).contains("upgrade it"));
    assert!(stored == std::fs::read(machine.path(STORE)).unwrap());
}

#[test]
fn a_write_lock_that_is_never_let_go() {
    let machine = in_use();
    let holder = checkpoint(&machine);
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_named(&machine, "is locked by another usage-governor process", |args| machine.command(args));
    drop(holder);
    assert_eq!(requests(&machine), 501);
}

#[test]
fn another_server_covers_for_a_leader_that_is_stopped() {
    let machine = in_use();
    let mut leader = machine.serve(Revision::OLD);
    eventually("it led", || (leader.call("get_usage_report", json!({}))["total"]["requests"] == 501).then_some(()));
    let store = checkpoint(&machine);
    // Holding the lock meanwhile makes sure that the leader is not stopped with it.
    store.execute_batch("BEGIN IMMEDIATE").unwrap();
    kill(Pid::from_raw(leader.server.id() as i32), Signal::SIGSTOP).unwrap();
    let age = "REPLACE INTO documents VALUES ('led-at', json_quote(?))";
    store.execute(age, [(now() - Span::minutes(7)).to_string()]).and_then(|_| store.execute_batch("COMMIT")).unwrap();
    spend(&machine, 501..502);
    let mut other = machine.serve(Revision::OLD);
    eventually("it covered", || (other.call("get_usage_report", json!({}))["total"]["requests"] == 502).then_some(()));
}
