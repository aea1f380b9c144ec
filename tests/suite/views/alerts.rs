use std::sync::{Arc, mpsc};

use usage_governor::demo::{Demo, Stage};
use usage_governor::governor::{Governor, Setting};

use super::*;
use crate::support::{Revision, TestClock, eventually};

/// The titles that a new process shows.
fn told(setting: Setting) -> Vec<String> {
    let (desktop, titles) = mpsc::channel();
    let desktop = Arc::new(move |alert: &usage_governor::desktop::Alert| desktop.send(alert.title.clone()).unwrap());
    let governor = Governor::open(Setting { desktop, ..setting }).unwrap();
    governor.scan(&|_, _| {}).and_then(|_| governor.alert()).unwrap();
    titles.try_iter().collect()
}

#[test]
fn red_is_told_once_and_again_only_after_a_calm() {
    let (machine, clock) = (spender(), TestClock::at(now()));
    let with_budget = |dollars: u32, after| {
        clock.advance(Span::minutes(after));
        machine.configure(json!({"vendors": {"anthropic": {"budgetWeighted": dollars}}}));
        told(machine.setting(&clock)).join(", ")
    };
    let red = "anthropic 5h is RED";
    let steps = [(100, 0), (5, 0), (5, 40), (100, 0), (5, 29), (100, 0), (5, 30)];
    assert_eq!(steps.map(|(dollars, after)| with_budget(dollars, after)), ["", red, "", "", "", "", red]);
}

#[test]
fn a_tripped_breaker_is_told_once_and_shown_with_its_command() {
    let machine = Machine::new();
    let mut client = machine.serve(Revision::OLD);
    machine.configure(json!({"notifications": false}));
    for session in ["a", "b", "c"] {
        client.call("finish_work", json!({"outcome": "failure", "sessionId": session, "agentFamily": "nightly"}));
    }
    drop(client);
    let told = || told(machine.setting(&TestClock::at(now())));
    assert_eq!(told(), [""; 0], "the setting turns them off");
    machine.configure(json!({}));
    assert_eq!([told(), told()].concat(), ["The breaker of nightly tripped"]);
    assert!(machine.run(&["status"]).contains("usage-governor guardrails-reset nightly"));
}

#[test]
fn a_reset_that_awaits_confirmation_is_told_once() {
    let stage = Stage::new().unwrap();
    let play = async { Demo::begin(&stage, mpsc::channel().0).await?.play_until_reset().await };
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(play).unwrap();
    let file = stage.setting().home.config_file();
    let settings = std::fs::read_to_string(&file).unwrap();
    std::fs::write(file, settings.replace(r#""notifications":false"#, r#""notifications":true"#)).unwrap();
    let twice = [(); 2].map(|()| told(stage.setting().clone())).concat();
    assert_eq!(twice, ["openai weekly is RED", "The openai quota seems to have been reset"]);
}

#[cfg(target_os = "linux")]
#[test]
fn the_server_turns_to_the_desktop_and_needs_none() {
    let machine = spender();
    machine.configure(json!({"vendors": {"anthropic": {"budgetWeighted": 1}}}));
    let bus = std::os::unix::net::UnixListener::bind(machine.path("no-desktop")).unwrap();
    bus.set_nonblocking(true).unwrap();
    let mut client = machine.serve(Revision::OLD);
    let _never_answered = eventually("the server called on the desktop", || bus.accept().ok());
    assert_eq!(client.call("get_budget_status", json!({}))["tier"], "RED");
}
