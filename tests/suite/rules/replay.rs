//! What the ceilings would have done to past work.

use usage_governor::config::Ceilings;
use usage_governor::model::*;
use usage_governor::policy::{PastRequest, Replay, Trial};

use super::*;

const OFF: Ceilings = Ceilings { tokens: None, openings: None, cooldown: None, story: None };

fn request(session: i64, minute: i64, context: i64, dollars: f64) -> PastRequest {
    let (session, story) = (session.to_string().as_str().into(), Some("S-1".into()));
    PastRequest { at: at(minute), session, story, context: Tokens(context), cost: Money::usd(dollars) }
}

/// The sessions that the ceiling stops, and the proposal with those that it would.
fn fit(requests: impl IntoIterator<Item = PastRequest>, ceilings: Ceilings) -> (usize, Option<(f64, usize)>) {
    let fit = Replay::of(&Vec::from_iter(requests), ceilings).fits.remove(0);
    (fit.current.stopped, fit.proposed.map(|Trial { value, stopped }| (value, stopped)))
}

#[test]
fn a_quarter_above_the_95th_percentile_is_proposed_if_it_stops_fewer() {
    let sessions = || (1..=40).map(|n| request(n, n, if n > 38 { 900_000 } else { n * 1000 }, 0.0));
    let at_most = |tokens| Ceilings { tokens: Some(Tokens(tokens)), ..OFF };
    assert_eq!(fit(sessions(), at_most(30_000)), (11, Some((48_000.0, 2))));
    assert_eq!(fit(sessions(), at_most(39_000)), (2, None));
}

#[test]
fn a_refused_opening_takes_no_slot() {
    let sessions = [0, 10, 20, 59, 60, 65, 70].map(|minute| request(minute, minute, 0, 0.0));
    assert_eq!(fit(sessions, Ceilings { openings: Some(Count(2)), ..OFF }), (3, Some((7.0, 0))));
}

#[test]
fn a_story_stops_the_sessions_that_ask_once_it_is_spent() {
    let requests = [request(1, 0, 0, 3.0), request(2, 1, 0, 2.0), request(3, 2, 0, 1.0), request(1, 3, 0, 2.0)];
    assert_eq!(fit(requests, Ceilings { story: Some(Money::usd(5.0)), ..OFF }), (2, Some((10.0, 0))));
}
