//! A damaged store is never taken for an empty one, and `doctor --repair` brings back what was decided.

use std::fs;
use std::os::unix::fs::FileExt;

use super::*;

fn overwrite(machine: &Machine, at: u64, length: usize) {
    fs::File::options().write(true).open(machine.path(STORE)).unwrap().write_all_at(&vec![0xAB; length], at).unwrap();
}

fn cut_short(machine: &Machine, length: u64) {
    fs::File::options().write(true).open(machine.path(STORE)).unwrap().set_len(length).unwrap();
}

fn repair(machine: &Machine) -> String {
    said(&machine.command(&["doctor", "--repair"]).output().unwrap())
}

/// All that decides.
fn standing(machine: &Machine) -> Value {
    let (mut status, total) = (machine.json(&["status"]), machine.json(&["report"])["total"].take());
    json!([status["tier"].take(), status["windows"].take(), status["ceilings"]["consecutiveFailures"].take(), total])
}

#[test]
fn each_kind_of_damage_is_named_and_the_cut_and_the_breaker_come_back() {
    let damages: [fn(&Machine); 6] = [
        |machine| overwrite(machine, 0, 100),
        |machine| overwrite(machine, 4096, 40_000),
        |machine| cut_short(machine, 10_000),
        |machine| cut_short(machine, 0),
        |machine| fs::remove_file(machine.path(STORE)).unwrap(),
        |machine| {
            checkpoint(machine).execute_batch("UPDATE documents SET body = '[7' WHERE name = 'quota/openai'").unwrap()
        },
    ];
    for (kind, damage) in damages.iter().enumerate() {
        let User { machine, .. } = User::refused();
        let mut client = machine.serve(Revision::OLD);
        for session in ["a", "b", "c"] {
            client.call("finish_work", json!({"outcome": "failure", "sessionId": session}));
        }
        drop(client);
        let before = standing(&machine);
        assert_eq!([&before[1][0]["budgetWeighted"], &before[2]], [&json!(8.0), &json!(3)]);
        drop(checkpoint(&machine));
        damage(&machine);
        let damaged = fs::read(machine.path(STORE)).unwrap_or_default();
        assert!(machine.refusal(&["check"]).contains("is damaged; run `usage-governor doctor --repair`"), "{kind}");
        assert!(
            said(&with_input(machine.command(&["hook", "codex"]), tool_call(&machine))).contains("doctor --repair")
        );

        let told = repair(&machine);
        let aside =
            told.split_once("is kept as ").unwrap_or_else(|| panic!("{kind}: {told}")).1.split_once(';').unwrap().0;
        assert!(fs::read(aside).unwrap() == damaged, "{kind}");
        assert_eq!(standing(&machine), before, "{kind}");
        assert_eq!(machine.run(&["log"]).matches("hit its limit").count(), 1, "{kind}");
        assert_mirrored(&machine);
    }
}

#[test]
fn a_restore_and_a_grant_come_back_and_a_running_server_carries_on() {
    let (user, arguments) = User::with_candidate(Span::minutes(5));
    let (mut chat, machine) = (user.chat(Revision::OLD), &user.machine);
    chat.confirm(&arguments, typed("confirm"));
    assert!(machine.on_terminal(&["raise-ceiling", "S-1", "7", "--reason", "more"], "confirm\n").0);
    let before = standing(machine);
    checkpoint(machine).execute_batch("UPDATE documents SET body = '[7' WHERE name = 'scan'").unwrap();
    assert!(repair(machine).contains("is kept as"));
    assert_eq!((standing(machine), &before[0]), (before.clone(), &json!("GREEN")));
    assert_eq!(chat.client.read("governor://stories/S-1")["grantedUsd"], 7.0);
}

#[test]
fn a_sound_store_is_left_alone() {
    let machine = Machine::new();
    machine.run(&["check", "--session", "s1"]);
    assert!(repair(&machine).contains("the store is sound"));
    assert_eq!(machine.json(&["status"])["ceilings"]["openingsLastHour"], 1);
}
