//! Kills at random moments. `USAGE_GOVERNOR_TEST_KILLS` sets how many of each kind.

use std::process::{Child, Stdio};
use std::time::Duration;

use super::*;
use crate::setup::{REMOVE, SETUP, all_files, with_clients};

/// Aims each kill within the time that the work has been seen to take.
struct Killer {
    random: fastrand::Rng,
    takes: Duration,
    landed: usize,
    wanted: usize,
}

impl Killer {
    fn new(seed: u64) -> Killer {
        let wanted = std::env::var("USAGE_GOVERNOR_TEST_KILLS").map_or(8, |count| count.parse().unwrap());
        Killer { random: fastrand::Rng::with_seed(seed), takes: Duration::from_millis(40), landed: 0, wanted }
    }

    fn goes_on(&self) -> bool {
        self.landed < self.wanted
    }

    fn strike(&mut self, process: &mut Child) {
        std::thread::sleep(self.takes.mul_f64(self.random.f64()));
        process.kill().unwrap();
    }

    /// Too early a kill finds nothing begun, and too late a one nothing left, so about one in five is let miss.
    fn learn(&mut self, has_finished: bool) -> bool {
        self.takes = self.takes.mul_f64(if has_finished { 0.7 } else { 1.1 });
        self.landed += usize::from(!has_finished);
        has_finished
    }

    /// Whether the command ended by itself. If so, it must have succeeded.
    fn run(&mut self, machine: &Machine, args: &[&str]) -> bool {
        let mut process = machine.command(args).stdout(Stdio::null()).spawn().unwrap();
        self.strike(&mut process);
        let code = process.wait().unwrap().code();
        assert!(code.is_none_or(|code| code == 0), "{args:?} gave {code:?}");
        self.learn(code.is_some())
    }
}

#[test]
fn killed_scans_count_each_request_once() {
    let (machine, mut killer, mut logged) = (Machine::new(), Killer::new(1), 1);
    spend(&machine, 0..1);
    machine.run(&["scan"]);
    while killer.goes_on() {
        spend(&machine, logged..logged + 100);
        logged += 100;
        killer.run(&machine, &["scan"]);
    }
    let total = machine.json(&["report"])["total"].take();
    assert_eq!([&total["requests"], &total["costUsd"]], [&json!(logged), &json!(logged as f64 / 100.0)]);
    assert_mirrored(&machine);
}

#[test]
fn killed_admissions_keep_what_was_answered_and_take_one_slot_each() {
    let (machine, mut killer, mut sessions) = (Machine::new(), Killer::new(2), 0);
    machine.configure(
        json!({"budgets": {"maxInvocationsPerHour": null, "maxCostPerStoryUSD": 1e6}, "userStoryId": "S-1"}),
    );
    let standing = || {
        let ceilings = machine.json(&["status"])["ceilings"].take();
        [&ceilings["openingsLastHour"], &ceilings["stories"][0]["heldUsd"]]
            .map(|figure| figure.as_f64().unwrap() as usize)
    };
    while killer.goes_on() {
        let admit = ["check", "--session", &format!("s{sessions}"), "--estimated-cost", "1"];
        let (was_answered, [slots, held]) = (killer.run(&machine, &admit), standing());
        assert!(slots == held && (slots == sessions + 1 || (slots == sessions && !was_answered)), "{slots} {held}");
        machine.run(&admit);
        sessions += 1;
    }
    assert_eq!(standing(), [sessions; 2]);
}

#[test]
fn a_killed_restore_is_whole_or_absent() {
    let mut killer = Killer::new(3);
    while killer.goes_on() {
        let (user, arguments) = User::with_candidate(Span::minutes(5));
        let mut chat = user.chat(Revision::OLD);
        let asked = chat.ask(&arguments);
        chat.client.send(json!({"jsonrpc": "2.0", "id": asked.handle["id"], "result": typed("confirm")}));
        killer.strike(&mut chat.client.server);
        let was_answered = killer.learn(chat.client.last_words().contains(r#""applied":true"#));
        let budget = user.budget();
        let restores = user.machine.run(&["log"]).matches("(person)").count();
        assert!((budget, restores) == (10.0, 1) || ((budget, restores) == (8.0, 0) && !was_answered), "{budget}");
        assert_mirrored(&user.machine);
    }
}

#[test]
fn a_store_that_was_killed_while_it_was_made_works() {
    let mut killer = Killer::new(4);
    while killer.goes_on() {
        let machine = Machine::new();
        killer.run(&machine, &["log"]);
        assert_eq!(machine.json(&["check", "--session", "s1"])["decision"], "allow");
    }
}

#[test]
fn a_killed_setup_leaves_each_file_old_or_new_and_can_be_removed() {
    let (machine, mut killer) = (with_clients(), Killer::new(5));
    machine.write(".claude/settings.json", "{\n  // mine\n  \"model\": \"opus\"\n}\n");
    machine.write(".codex/config.toml", "model = \"gpt-5\" # mine\n");
    let before = all_files(&machine);
    let after = (machine.run(SETUP), all_files(&machine)).1;
    while killer.goes_on() {
        for step in [REMOVE, SETUP] {
            killer.run(&machine, step);
            let now = all_files(&machine);
            assert!((0..now.len()).all(|file| now[file] == before[file] || now[file] == after[file]), "{now:?}");
            machine.run(step);
            assert_eq!(&all_files(&machine), if step == SETUP { &after } else { &before });
        }
    }
}
