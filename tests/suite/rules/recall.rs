//! A quota that is rebuilt from its journal stands as it did.

use usage_governor::model::*;
use usage_governor::policy::{Quota, WindowStatus, World};

use super::*;

fn rebuilt(scene: &Scene, vendor: Vendor) -> Scene {
    let mut rebuilt = scene.clone();
    rebuilt.quota = Quota::default();
    rebuilt.apply(|quota, world| {
        let world = World { vendor, ..world };
        scene.journal.iter().for_each(|entry| quota.recall(entry, world));
    });
    rebuilt.events.take();
    rebuilt
}

#[test]
fn readings_hits_cuts_and_restores_come_back() {
    let (claude, codex) = (Scene::claude, Scene::codex);
    let scenes = [
        claude().reads(50.0).wait(1).reads(20.0),
        claude().reads(90.0).wait(240).restarted().reads(5.0),
        claude().budget(10.0).wait(300).hit_ago(Span::hours(2)),
        claude().blocked(),
        claude().blocked().budget(20.0).budget(10.0),
        claude().blocked().falls().confirm(),
        claude().auto_apply().blocked().resets(),
        claude().blocked().falls().confirm().wait(1).reads(99.0),
        claude().blocked().falls().confirm().wait(1).hit(),
        codex().blocked().resets(),
        codex().blocked().resets().confirm().wait(1).reads(99.0),
    ];
    for (index, scene) in scenes.iter().enumerate() {
        let vendor = scene.status().vendor;
        // A repeated hit is not journalled, so its time is lost.
        let figures = |scene: &Scene| WindowStatus { reading: None, ..scene.status() };
        assert_eq!(figures(&rebuilt(scene, vendor)), figures(scene), "{index}");
        assert_eq!(
            rebuilt(scene, Vendor::Xai).gauge(&Default::default()).and_then(|status| status.reading),
            None,
            "{index}"
        );
    }
}

#[test]
fn a_hit_that_is_read_again_is_not_told_again() {
    let scene = Scene::claude().until(None).hit().wait(1).hit().wait(400);
    assert_eq!(rebuilt(&scene, Vendor::Anthropic).hit_ago(Span::minutes(400)).told(), [""; 0]);
}

#[test]
fn an_automatic_restore_keeps_its_time() {
    let scene = Scene::claude().auto_apply().weekly().blocked().resets().wait(25 * 60);
    assert_eq!(rebuilt(&scene, Vendor::Anthropic).reads(90.0).wait(1).resets().last(), "applied: automatic");
}

#[test]
fn a_models_limit_still_hears_its_readings() {
    let scene = Scene::codex().limit(Some("spark")).hit().wait(1);
    assert_eq!(rebuilt(&scene, Vendor::Openai).reads(0.0).state(), Some(CandidateState::Open));
}
