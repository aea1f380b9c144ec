//! When a source is asked.

use usage_governor::model::*;
use usage_governor::policy::{Cadence, Need, Quota};

use super::*;

const NONE: Need = Need { last_request: Time(0), constrained: false, confirmation_due: None, blind: false };

/// Asked at the start, with 15 minutes to wait, and given each of `answers`.
fn asked(answers: &[Result<Time, Failure>]) -> Cadence {
    let mut cadence = Cadence::default();
    cadence.ask(START, 0.5);
    answers.iter().for_each(|answer| _ = cadence.answered(*answer, START, 0.5));
    cadence
}

fn due_around(cadence: Cadence, need: Need, span: Span) -> [bool; 3] {
    around(span).map(|span| cadence.is_due(need, START + span))
}

#[test]
fn it_is_asked_every_15_minutes_or_after_three_while_the_gauge_is_blind() {
    let blind = Need { blind: true, ..NONE };
    assert_eq!(due_around(asked(&[]), NONE, Span::minutes(15)), [false, true, true]);
    assert_eq!(due_around(asked(&[]), blind, Span::minutes(3)), [false, true, true]);
    assert_eq!(due_around(asked(&[Err(Failure::BadReply)]), blind, Span::minutes(3)), [false; 3]);
}

#[test]
fn it_is_wanted_for_a_constraint_a_candidate_or_work_that_is_recent_or_unmeasured() {
    let wanted = |need, now| asked(&[]).is_wanted(need, now);
    assert!(wanted(Need { constrained: true, ..NONE }, START) && !wanted(NONE, START));
    assert!(wanted(Need { confirmation_due: Some(at(5)), ..NONE }, START));
    let recent = around(Span::minutes(30)).map(|age| wanted(Need { last_request: START, ..NONE }, START + age));
    assert_eq!(recent, [true, false, false]);
    assert_eq!(
        around(Span(0)).map(|span| wanted(Need { last_request: START + span, ..NONE }, at(60))),
        [false, false, true]
    );
}

#[test]
fn a_candidate_is_asked_about_once_and_again_only_after_a_cached_reading() {
    let from = |due| Need { confirmation_due: Some(due), ..NONE };
    assert_eq!(due_around(asked(&[]), from(at(10)), Span::minutes(10)), [false, true, true]);
    let retries = |answers: &[_], due| due_around(asked(answers), from(due), Span::seconds(65));
    assert_eq!(retries(&[Ok(at(-1))], START), [false, true, true]);
    assert_eq!(retries(&[Ok(at(-1)), Ok(at(-1))], START), [false, true, true]);
    assert_eq!(retries(&[Ok(START)], START), [false; 3]);
    assert_eq!(retries(&[Err(Failure::BadReply)], START), [false; 3]);
    assert_eq!(around(Span::minutes(5)).map(|ago| retries(&[Ok(at(-9))], START - ago)[2]), [true, false, false]);
}

#[test]
fn a_reading_that_is_repeated_for_five_minutes_is_a_refusal_and_suspends_it() {
    let repeated = around(Span::minutes(5)).map(|age| asked(&[Ok(START - age)]).answered(Ok(START - age), START, 0.5));
    assert_eq!(repeated, [Failure::Cached, Failure::Cached, Failure::RateLimited].map(Some));
    assert_eq!(asked(&[Ok(at(-20)), Ok(at(-10))]).failure, None);
    let suspended = |failure| around(Span::minutes(90)).map(|span| asked(&[Err(failure)]).is_suspended(START + span));
    assert_eq!([Failure::RateLimited, Failure::Forbidden].map(suspended), [[true, false, false]; 2]);
    assert!(!asked(&[Err(Failure::BadReply)]).is_suspended(START));
}

#[test]
fn a_wait_starts_again_when_the_clock_goes_back() {
    let due = |now| {
        let mut cadence = asked(&[]);
        cadence.follow_clock(at(now));
        cadence.due
    };
    assert_eq!([-60, 0, 5].map(due), [-45, 15, 15].map(at));
}

#[test]
fn a_cut_a_block_and_an_open_candidate_call_for_a_reading() {
    let need = |mut scene: Scene| scene.apply(|quota, world| Quota::need(quota, world));
    let (calm, cut) = (Scene::claude().reads(60.0).wait(1), Scene::claude().blocked());
    let scenes = [calm.clone(), calm.clone().reads(99.0), cut.clone().wait(180), cut.falls().confirm()];
    assert_eq!(scenes.map(|scene| need(scene).constrained), [false, true, true, false]);
    assert_eq!([calm.clone().reads(0.0), calm.falls()].map(|scene| need(scene).confirmation_due), [Some(at(11)), None]);
}

#[test]
fn three_dollars_unread_in_a_short_window_of_unknown_capacity_are_blind() {
    let blind = |scene: Scene, dollars| scene.wait(1).spend(dollars).apply(|quota, world| quota.need(world).blind);
    let read = || Scene::claude().reads(10.0);
    assert_eq!([2.99, 3.0].map(|dollars| blind(read(), dollars)), [false, true]);
    let others = [
        Scene::claude().calibrated(),
        Scene::claude().weekly().reads(10.0),
        Scene::claude().limit(Some("sonnet")).reads(10.0),
        read().wait(1).spend(3.0).account("b"),
    ];
    assert_eq!(others.map(|scene| blind(scene, 3.0)), [false; 4]);
}
