//! The four ceilings, the breaker, and what a session tells it.

use usage_governor::config::Ceilings;
use usage_governor::model::Outcome::*;
use usage_governor::model::*;
use usage_governor::policy::{Breaker, Session, Standing, Story};

use super::*;

const COOLDOWN: Span = Span::minutes(30);

/// The one finding's severity and its wait in minutes.
fn found(standing: Standing, estimate: f64) -> String {
    let ceilings = Ceilings { openings: Some(Count(2)), ..Ceilings::of(Default::default(), Default::default()) };
    let describe = |finding: &Finding| match finding.retry_at {
        Some(at) => format!("{} {}", finding.severity, at - START),
        None => finding.severity.to_string(),
    };
    standing.findings(ceilings, Money::usd(estimate), START).iter().map(describe).collect()
}

fn story(cost: f64, held: f64, granted: f64) -> Story {
    let [cost_usd, held_usd, granted_usd] = [cost, held, granted].map(Money::usd);
    Story { id: "S-1".into(), cost_usd, held_usd, granted_usd }
}

fn after(outcomes: &[(Outcome, i64)]) -> Breaker {
    outcomes.iter().fold(Breaker::default(), |breaker, (outcome, minute)| breaker.fed(*outcome, at(*minute), COOLDOWN))
}

#[test]
fn tokens_inform_at_80_percent_and_block_at_100() {
    let at = |tokens| found(Standing { tokens: Tokens(tokens), ..Standing::default() }, 0.0);
    assert_eq!([79_999, 80_000, 99_999, 100_000].map(at), ["", "P3", "P3", "P1"]);
}

#[test]
fn the_rate_blocks_until_enough_openings_are_an_hour_old() {
    for (opened, expected) in [(&[-50][..], ""), (&[-50, -40], "P1 10m"), (&[-50, -40, -30], "P1 20m")] {
        let openings = Some(opened.iter().copied().map(at).collect());
        assert_eq!(found(Standing { openings, ..Standing::default() }, 0.0), expected);
    }
}

#[test]
fn a_story_counts_its_cost_the_holds_the_estimate_and_its_grants() {
    for (cost, held, estimate, granted, expected) in [
        (1.0, 1.0, 1.99, 0.0, ""),
        (1.0, 1.0, 2.0, 0.0, "P3"),
        (2.0, 1.0, 2.0, 0.0, "P3"),
        (2.0, 1.0, 2.01, 0.0, "P1 1m"),
        (2.0, 3.0, 0.0, 0.0, "P1 1m"),
        (2.0, 0.0, 3.01, 0.0, "P1"),
        (5.0, 0.0, 0.0, 0.0, "P1"),
        (5.0, 0.0, 0.0, 1.0, "P3"),
    ] {
        let standing = Standing { stories: vec![story(cost, held, granted)], ..Standing::default() };
        assert_eq!(found(standing, estimate), expected, "{cost} {held} {estimate} {granted}");
    }
    assert_eq!([5.99, 6.0].map(|cost| story(cost, 9.0, 1.0).is_spent(Money::usd(5.0))), [false, true]);
}

#[test]
fn a_storys_finding_names_only_the_figures_that_there_are() {
    let standing = Standing { stories: vec![story(4.0, 0.5, 0.0)], ..Standing::default() };
    let findings = standing.findings(Ceilings::of(Default::default(), Default::default()), Money::ZERO, START);
    assert!(findings[0].message.starts_with("Story S-1 has cost $4.00 of $5.00, other work holds $0.50. "));
}

#[test]
fn three_failures_in_a_row_trip_the_breaker_for_its_cooldown() {
    let blocks =
        |outcomes: &[_]| found(Standing { breakers: vec![("f".into(), after(outcomes))], ..Default::default() }, 0.0);
    let tripped = [(Failure, -12), (Failure, -11), (Failure, -10)];
    assert_eq!(blocks(&tripped[1..]), "");
    assert_eq!(blocks(&[tripped[0], (Success, -12), tripped[1], tripped[2]]), "");
    assert_eq!(blocks(&[&tripped[..], &[(Success, -5), (Failure, -4)]].concat()), "P1 20m");
    let failures = around(COOLDOWN).map(|span| after(&tripped).at(at(-10) + span, COOLDOWN).failures);
    assert_eq!(failures, [3, 0, 0]);
}

#[test]
fn a_session_counts_once_at_its_worst_and_succeeds_only_by_ending_unblocked() {
    let open = || Session { open: true, ..Session::default() };
    for (mut session, reported, on_token_ceiling, goes_on, told) in [
        (open(), Success, false, false, Some(Success)),
        (open(), Success, false, true, None),
        (open(), Failure, false, true, Some(Failure)),
        (open(), Success, true, true, Some(Failure)),
        (Session::default(), Success, false, false, None),
        (Session { failed_within: true, ..open() }, Success, false, false, Some(Failure)),
        (Session { blocked_by: vec![Check::Story], ..open() }, Success, false, false, None),
        (Session { outcome: Some(Success), ..open() }, Failure, false, false, Some(Failure)),
        (Session { outcome: Some(Failure), ..open() }, Failure, false, false, None),
    ] {
        assert_eq!(session.settle(reported, on_token_ceiling, goes_on), told, "{session:?}");
    }
}
