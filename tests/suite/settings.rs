//! `config.json`, as people save it and as they get it wrong.

use serde_json::json;

use crate::support::Machine;

const CONFIG: &str = ".usage-governor/config.json";
const PROJECT: &str = "project/.guardrails-agent.json";
const BUDGET: &str = r#"{"vendors": {"anthropic": {"budgetWeighted": 10}}}"#;

#[test]
fn settings_are_read_as_editors_save_them() {
    let utf16 = format!("\u{feff}{BUDGET}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(&str, Vec<u8>); 7] = [
        ("BOM", format!("\u{feff}{BUDGET}").into()),
        ("UTF-16", utf16),
        ("CRLF", BUDGET.replace('{', "{\r\n").into()),
        ("comments", format!("// mine\r\n/* all\nmine */ {BUDGET} // end").into()),
        ("trailing commas", BUDGET.replace('}', ",}").into()),
        ("a vendor's alias", BUDGET.replace("anthropic", "Claude").into()),
        ("$schema", BUDGET.replacen('{', r#"{"$schema": "schema.json", "#, 1).into()),
    ];
    for (case, contents) in cases {
        let machine = Machine::new();
        machine.write(CONFIG, contents);
        let status = machine.json(&["status"]);
        assert_eq!(status["windows"][0]["budgetWeighted"].as_f64(), Some(10.0), "{case}");
        assert!(status["notes"].is_null(), "{case}: {status}");
    }
}

#[test]
fn empty_settings_are_the_defaults() {
    for contents in ["", " \r\n", "// later", "{}", &BUDGET.replace("10", "null")] {
        let machine = Machine::new();
        machine.write(CONFIG, contents);
        assert_eq!(machine.json(&["status"])["windows"], json!([]), "{contents}");
    }
}

#[test]
fn a_key_that_resembles_no_setting_is_noted() {
    let machine = Machine::new();
    machine.configure(json!({"colour": "blue"}));
    assert_eq!(machine.json(&["status"])["notes"], json!(["config.json: `colour` is no setting, and is ignored."]));
}

#[test]
fn mistakes_name_the_file_the_key_and_the_fix() {
    let machine = Machine::new();
    let cases: [&[u8]; 17] = [
        br#"{"strcit": true}"#,
        br#"{"reserve_pct": 5}"#,
        br#"{"vendors": {"openai": {"budgetWeigthed": 1}}}"#,
        br#"{"budgetWeighted": 1}"#,
        br#"{"vendors": {"acme": {}}}"#,
        br#"{"vendors": {"openai": {"budgetWeighted": -1}}}"#,
        br#"{"vendors": {"openai": {"budgetWeighted": "lots"}}}"#,
        br#"{"reservePct": 101}"#,
        br#"{"reservePct": -1}"#,
        br#"{"strict": "yes"}"#,
        br#"{"strict": true, "strict": false}"#,
        br#"{"storyPattern": "("}"#,
        br#"{"prices": {"m": {"input": 1}}}"#,
        br#"{"strict": true "reservePct": 5}"#,
        br#"{"strict": true"#,
        b"[]",
        b"{\"userStoryId\": \"caf\xe9\"}",
    ];
    let messages = cases.map(|contents| {
        machine.write(CONFIG, contents);
        format!("{}\n  {}", String::from_utf8_lossy(contents), machine.refusal(&["status"]).replace('\\', "/"))
    });
    insta::assert_snapshot!(messages.concat());
}

#[test]
fn what_could_be_read_two_ways_is_named() {
    let cases = [
        (r#"{"Budgets": {"maxCostPerStoryUSD": 2}}"#, "did you mean `budgets`"),
        (r#"{"budgets": {"maxCostPerStoryUsd": 2}}"#, "did you mean `budgets.maxCostPerStoryUSD`"),
        (r#"{"maxCostPerStoryUSD": 2}"#, "did you mean `budgets.maxCostPerStoryUSD`"),
        (r#"{"budgets": {"maxCostPerStoryUSD": "2,50"}}"#, "`budgets.maxCostPerStoryUSD`: invalid value"),
        (r#"{"budgets": {"maxCostPerStoryUSD": 2,50}}"#, "line 1 column 38"),
    ];
    for (text, cause) in cases {
        for file in [CONFIG, PROJECT] {
            let machine = Machine::new();
            machine.write(file, text);
            let output = machine.command(&["check"]).output().unwrap();
            let told = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            assert!(told.contains(cause), "{text} in {file}: {told}");
        }
    }
    let machine = Machine::new();
    machine.configure(json!({"vendors": {"anthropic": {"budgetWeighted": 1}, "claude": {"weeklyBudgetWeighted": 9}}}));
    assert!(machine.refusal(&["status"]).contains("anthropic stands twice"));
}

#[test]
fn a_limit_that_has_no_effect_in_a_projects_file_is_named() {
    let machine = Machine::new();
    machine.write(PROJECT, r#"{"vendors": {}, "budgets": {"dollars": 1}, "otherTool": 1}"#);
    let notes = machine.json(&["status"])["notes"].to_string();
    assert!(notes.contains("`budgets.dollars`, `vendors` has no effect"), "{notes}");
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_and_a_broken_one_is_named() {
    for file in [CONFIG, PROJECT] {
        let machine = Machine::new();
        let target =
            machine.write(".usage-governor/kept elsewhere", r#"{"budgets": {"maxInvocationsPerHour": " 7 "}}"#);
        std::os::unix::fs::symlink(&target, machine.path(file)).unwrap();
        assert_eq!(machine.json(&["status"])["ceilings"]["maxOpenings"], 7);
        std::fs::remove_file(target).unwrap();
        let output = machine.command(&["check"]).output().unwrap();
        assert!(
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).contains("cannot be opened"),
            "{file}"
        );
    }
}
