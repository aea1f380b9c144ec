//! Feeds libFuzzer's bytes to the parser that `FUZZ_TARGET` names. `fuzz.py` builds and runs it.
#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;

use usage_governor::config::{self, Config, Database, Environment, Home, ProjectConfig, ProjectFiles};
use usage_governor::governor::{Governor, Setting};
use usage_governor::logs::{self, LogFile, Sink};
use usage_governor::model::{Source, Time, Vendor};
use usage_governor::probes::{self, anthropic::Provenance};
use usage_governor::{hooks, pricing, setup, store};

/// 2027-01-04T12:00:00Z
const NOW: Time = Time(1_799_064_000_000);

static SETTING: LazyLock<Setting> = LazyLock::new(|| {
    let environment = Environment::capture().unwrap();
    // A stopped session's hook would sleep.
    let no_ceilings = br#"{"budgets": {"maxInvocationsPerHour": null}}"#;
    write(environment.user_home.join(".usage-governor/config.json"), no_ceilings);
    Setting::new(Home::locate(None, &environment), environment)
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| match SETTING.environment.var("FUZZ_TARGET").unwrap() {
    "settings" => settings(data),
    "database" => database(data),
    "setup" => client_settings(data),
    "hook" => hooks::CLIENTS.iter().for_each(|client| drop(client.respond(data, &SETTING))),
    "statusline" => drop(Governor::open(SETTING.clone()).unwrap().status_line(data).unwrap()),
    "probe" => probe_reply(data),
    "feed" => drop(probes::feeds::items(Vendor::Openai, data)),
    client => log(client.parse().unwrap(), data),
});

fn write(path: PathBuf, data: &[u8]) -> PathBuf {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, data).unwrap();
    path
}

fn log(vendor: Vendor, data: &[u8]) {
    static CONFIG: LazyLock<Config> =
        LazyLock::new(|| Config { story_pattern: "[A-Z]+-[0-9]+".parse().ok(), ..Config::default() });
    static CARD: LazyLock<pricing::RateCard> =
        LazyLock::new(|| pricing::rate_card(Vendor::Anthropic, "claude-opus-4-6", NOW, &CONFIG.prices));
    let file = LogFile::at(vendor, &write(SETTING.home.file("chats/log.jsonl"), data)).unwrap();
    let (projects, overflow) = (ProjectFiles::new(&CONFIG), &mut drop);
    let mut sink = Sink::new(vendor, &projects, NOW, overflow);
    assert!(logs::read(&file, None, &mut sink).unwrap().offset <= data.len() as u64);
    for request in sink.finish().requests {
        assert!(request.usage.total().0 > 0 && CARD.cost(&request.usage).0 >= 0);
    }
}

fn settings(data: &[u8]) {
    let path = write(SETTING.home.file("typed.json"), data);
    drop((config::load::<Config>(&path), config::load::<ProjectConfig>(&path), config::says_strict(&path)));
}

fn database(data: &[u8]) {
    let named = serde_json::json!({"connectionString": String::from_utf8_lossy(data)});
    drop(store::team::describe(&serde_json::from_value::<Database>(named).unwrap()));
}

/// What setup has added needs no adding again, and can be taken out.
fn client_settings(data: &[u8]) {
    let environment = &SETTING.environment;
    let program = setup::Program::running(&SETTING.home, environment).unwrap();
    Vendor::ALL.iter().for_each(|vendor| std::fs::create_dir_all(environment.client_home(*vendor)).unwrap());
    for file in setup::installed(environment).iter().flat_map(|client| &client.files) {
        write(file.path.clone(), data);
        if let Ok(plan) = file.plan_adding(&program) {
            plan.apply().unwrap();
            assert_eq!(file.plan_adding(&program).unwrap().changes, [""; 0], "{}", file.holds);
            file.plan_removing(&program).unwrap().apply().unwrap();
        }
    }
}

fn probe_reply(data: &[u8]) {
    let Ok(reply) = serde_json::from_slice(data) else { return };
    let provenance = Provenance { at: NOW, source: Source::OauthUsage, account: None, plan: None };
    let answers = [probes::codex::observations(&reply, NOW), probes::anthropic::observations(&reply, &provenance)];
    assert!(answers.iter().flatten().flatten().all(|each| (0.0..=100.0).contains(&each.reading.used_pct.as_points())));
}
