//! Which evidence may restore without a person.

use serde_json::json;
use usage_governor::model::*;

use super::*;

fn blocked() -> Scene {
    Scene::claude().auto_apply().blocked()
}

#[test]
fn status_and_local_evidence_cannot_reach_a_restore() {
    for source in ["status", "status-feed", "local", "ledger"] {
        assert!(serde_json::from_value::<Source>(json!(source)).is_err(), "a reading can come from {source}");
    }
    let busy_again = blocked().spend(0.5).wait(20).spend(0.5).wait(20);
    assert_eq!((busy_again.told(), busy_again.status().tier), (vec!["cut to 8 of 10".into()], Tier::Red));
}

#[test]
fn api_evidence_restores_with_an_unmoved_reset_time() {
    for source in [Source::StatusLine, Source::CodexLog, Source::CodexAppServer] {
        assert_eq!(blocked().via(source).resets().last(), "applied: automatic");
    }
}

#[test]
fn private_api_with_an_unmoved_reset_time_waits_for_a_person() {
    for source in [Source::ClaudeGetUsage, Source::OauthUsage] {
        let waiting = blocked().via(source).resets().wait(1).reads(2.0);
        assert_eq!(waiting.told()[3..], ["verified: meter-rose", "skipped: reset-time-unmoved"]);
        assert_eq!([waiting.dollars(), waiting.confirm().dollars()], [Some(8.0), Some(10.0)]);
        assert_eq!(blocked().via(source).restarted().resets().last(), "applied: automatic");
    }
}

#[test]
fn a_candidate_is_as_weak_as_the_weaker_of_its_two_readings() {
    for (first, second) in [(Source::StatusLine, Source::OauthUsage), (Source::OauthUsage, Source::StatusLine)] {
        let scene = blocked().via(first).reads(0.0).wait(10).via(second).reads(1.0);
        assert_eq!((scene.candidate().unwrap().grade, scene.dollars()), (Grade::PrivateApi, Some(8.0)));
    }
}

#[test]
fn every_reading_must_be_of_the_same_known_account() {
    for [high, first, second] in [["", "", ""], ["", "a", "a"], ["a", "", "a"], ["a", "a", ""]] {
        let scene = Scene::claude().auto_apply().account(high).blocked();
        let scene = scene.account(first).reads(0.0).wait(10).account(second).reads(1.0);
        assert_eq!(scene.last(), "skipped: unknown-account");
        assert_eq!(scene.confirm().dollars(), Some(10.0));
    }
}
