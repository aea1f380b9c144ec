use serde_json::json;

use crate::support::{Client, Machine, Revision};

fn machine() -> Machine {
    let mut machine = Machine::new();
    std::fs::create_dir(machine.path("tmp")).unwrap();
    for name in ["TMPDIR", "TMP"] {
        machine.set(name, machine.path("tmp").display());
    }
    machine
}

#[test]
fn the_demo_tells_the_whole_story_and_leaves_nothing() {
    let machine = machine();
    let told = machine.run(&["demo"]).split_whitespace().collect::<Vec<_>>().join(" ");
    let story = ["simulated", "allow.", "warn.", "YELLOW", "block.", "RED", "limit was hit", "reset early?"];
    let mut rest = &told[..];
    for part in story.into_iter().chain(["types confirm", "is now GREEN", "allow.", "openai weekly GREEN"]) {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in its turn: {told}")).1;
    }
    assert!(!machine.path(".usage-governor").exists());
    assert_eq!(machine.path("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn the_demo_can_be_served_with_a_reset_pending() {
    let machine = machine();
    let mut client = Client::spawn(machine.command(&["demo", "--serve"])).greet(Revision::OLD, "test", json!({}));
    let status = client.call("get_budget_status", json!({}));
    assert_eq!([&status["tier"], &status["candidates"][0]["confirmable"]], [&json!("RED"), &json!(true)]);
}

#[test]
fn the_demos_page_marks_the_hit_the_cut_and_the_reset() {
    let machine = machine();
    machine.run(&["demo", "--html", "demo.html"]);
    let page = machine.read("project/demo.html");
    for shown in ["mark hit", "mark cut", "mark reset", "line forecast", "confirm-reset openai weekly", "limit was hit"]
    {
        assert!(page.contains(shown), "{shown}");
    }
}
