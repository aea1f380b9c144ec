//! A project's own file, and the mirrors beside it.

use super::*;

const RATE_MIRROR: &str = "project/.guardrails-rate.json";
const BREAKER_MIRROR: &str = "project/.guardrails-cb-state.json";

fn set_tokens(site: &Site, most: Value) {
    site.machine.write(PROJECT_FILE, json!({"budgets": {"maxTokensPerSession": most}, "linter": true}).to_string());
}

fn at_tokens(site: &Site, session: &str, tokens: u32) -> String {
    severity(&site.check(session, json!({"contextTokens": tokens})), "tokens")
}

fn mirror(site: &Site, name: &str) -> Option<Value> {
    Some(serde_json::from_slice(&std::fs::read(site.machine.path(name)).ok()?).unwrap())
}

#[test]
fn it_replaces_defaults_and_cannot_loosen_the_users_file() {
    let user = |most: Value| json!({"maxTokensPerSession": most});
    let cases = [
        (json!({}), json!(200_000), 200_000),
        (json!({}), json!(1000), 1000),
        (user(json!(5000)), json!(200_000), 5000),
        (user(json!(5000)), json!(null), 5000),
        (user(json!(5000)), json!(1000), 1000),
        (user(json!(null)), json!(200_000), 200_000),
    ];
    for (users, projects, most) in cases {
        let site = Site::with_budgets(users);
        set_tokens(&site, projects);
        assert_eq!([at_tokens(&site, "s1", most - 1), at_tokens(&site, "s1", most)], ["P3", "P1"], "{most}");
    }
}

#[test]
fn the_longer_cooldown_is_the_tighter() {
    for (projects, minutes) in [(json!(5), 10), (json!(null), 10), (json!(45), 45)] {
        let site = Site::with_budgets(json!({"circuitBreakerCooldownMins": 10}));
        site.machine.write(PROJECT_FILE, json!({"budgets": {"circuitBreakerCooldownMins": projects}}).to_string());
        site.trip();
        assert_eq!(site.open("new").retry_at, Some(site.in_minutes(minutes)));
    }
}

#[test]
fn it_governs_the_folders_below_it() {
    let site = Site::new();
    set_tokens(&site, json!(1000));
    let below = Caller { folder: Some(site.machine.path("project/src/deep")), ..caller("s1") };
    assert_eq!(severity(&site.check_as(&below, json!({"contextTokens": 1000})), "tokens"), "P1");
}

#[test]
fn loosening_is_journalled_and_helps_only_sessions_that_open_afterwards() {
    let site = Site::new();
    set_tokens(&site, json!(1000));
    site.open("open");
    assert_eq!(at_tokens(&site, "refused", 2000), "P1");
    set_tokens(&site, json!(9000));
    assert_eq!(["open", "refused", "new"].map(|session| at_tokens(&site, session, 2000)), ["P1", "-", "-"]);
    set_tokens(&site, json!(500));
    assert_eq!(at_tokens(&site, "new", 500), "P1");
    let keys: Vec<_> = site.events("settings-loosened").iter().map(|event| event["keys"].clone()).collect();
    assert_eq!(keys, [json!(["maxTokensPerSession"])]);
}

#[test]
fn deleting_it_is_a_loosening_too() {
    let site = Site::new();
    set_tokens(&site, json!(1000));
    site.open("s1");
    std::fs::remove_file(site.machine.path(PROJECT_FILE)).unwrap();
    assert_eq!(at_tokens(&site, "s1", 1000), "P1");
    assert_eq!(site.events("settings-loosened").len(), 1);
}

#[test]
fn a_broken_file_is_named_and_keeps_its_last_ceilings() {
    for (strict, expected) in [(false, "P2"), (true, "P1")] {
        let site = Site::with(json!({"strict": strict}));
        set_tokens(&site, json!(1000));
        site.open("s1");
        set_tokens(&site, json!("plenty"));
        let admission = site.open("s2");
        assert_eq!(severity(&admission, "settings"), expected);
        let message = &admission.findings[0].message;
        assert!(message.contains(".guardrails-agent.json") && message.contains("maxTokensPerSession"), "{message}");
        assert_eq!(at_tokens(&site, "s3", 1000), "P1");
    }
}

#[test]
fn mirrors_follow_the_state_and_never_decide() {
    let site = Site::with_budgets(json!({"maxInvocationsPerHour": 3}));
    site.machine.write(PROJECT_FILE, "{}");
    site.trip();
    let at = site.clock.now();
    let invocations = vec![json!({"timestamp": at, "agentFamily": "project"}); 3];
    assert_eq!(mirror(&site, RATE_MIRROR), Some(json!({"userId": "user-1", "invocations": invocations})));
    let state = json!({"consecutiveFailures": 3, "lastFailureTimestamp": at, "tripped": true, "tripTimestamp": at});
    assert_eq!(mirror(&site, BREAKER_MIRROR), Some(state));

    site.machine.write(RATE_MIRROR, r#"{"userId": "user-1", "invocations": []}"#);
    site.machine.write(BREAKER_MIRROR, r#"{"consecutiveFailures": 0, "tripped": false}"#);
    let admission = site.open("new");
    assert_eq!([severity(&admission, "rate"), severity(&admission, "breaker")], ["P1", "P1"]);
    site.confirm(&Loosening::Breaker("project".into()));
    assert_eq!(mirror(&site, BREAKER_MIRROR), None);
}

#[test]
fn a_project_with_no_file_gets_no_mirrors() {
    let site = Site::new();
    site.trip();
    assert_eq!(std::fs::read_dir(site.machine.path("project")).unwrap().count(), 0);
}

#[test]
fn renaming_the_story_helps_only_sessions_that_open_afterwards() {
    let site = Site::new();
    site.machine.write(PROJECT_FILE, r#"{"userStoryId": "OLD-1"}"#);
    site.open("s1");
    site.machine.write(PROJECT_FILE, r#"{"userStoryId": "NEW-1"}"#);
    site.open("s1");
    site.spend("s1", "main", 500);
    assert_eq!(["s1", "s2"].map(|session| severity(&site.open(session), "story")), ["P1", "-"]);
    let keys: Vec<_> = site.events("settings-loosened").iter().map(|event| event["keys"].clone()).collect();
    assert_eq!(keys, [json!(["userStoryId"])]);
}

#[test]
fn a_broken_file_keeps_its_ceilings_in_every_folder() {
    let site = Site::new();
    set_tokens(&site, json!(1000));
    site.open("s1");
    set_tokens(&site, json!("plenty"));
    let below = Caller { folder: Some(site.machine.path("project/src")), ..caller("s2") };
    assert_eq!(severity(&site.check_as(&below, json!({"contextTokens": 1000})), "tokens"), "P1");
}

#[test]
fn its_pattern_finds_tickets_and_no_other_words() {
    let site = Site::new();
    site.machine.write(PROJECT_FILE, r#"{"storyPattern": "on (.+)"}"#);
    for (found, kept) in [("AB-12", true), ("#7", true), ("hunter2 is it", false), ("sk-9f3a77c1", false)] {
        site.hook(found, HookEvent::Prompt(format!("work on {found}")));
        assert_eq!(site.governor.status(&caller(found), None).unwrap().ceilings.stories.len(), usize::from(kept));
    }
}

#[test]
fn naming_a_story_does_not_lift_the_block_of_the_branchs() {
    let site = Site::new();
    site.machine.write("project/.git/HEAD", "ref: refs/heads/PROJ-1\n");
    site.check("s1", json!({"userStoryId": "OWN-1"}));
    site.spend("other", "PROJ-1", 500);
    site.machine.write(PROJECT_FILE, r#"{"userStoryId": "NEW-1"}"#);
    assert_eq!([1, 2].map(|_| severity(&site.open("s1"), "story")), ["P1", "P1"]);
    assert_eq!(site.events("settings-loosened").len(), 1);
}
