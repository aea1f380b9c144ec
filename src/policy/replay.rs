//! What the ceilings would have done to past work, and values that would fit it.

use std::collections::{HashMap, HashSet, VecDeque};

use super::ceilings::RATE_OVER;
use crate::config::Ceilings;
use crate::model::*;

#[derive(Clone, Debug)]
pub struct PastRequest {
    pub at: Time,
    pub session: SessionId,
    pub story: Option<StoryId>,
    pub context: Tokens,
    pub cost: Money,
}

#[derive(Debug)]
pub struct Replay {
    pub sessions: usize,
    /// One for each ceiling that is on and that logs can tell about.
    pub fits: Vec<Fit>,
}

#[derive(Debug)]
pub struct Fit {
    /// The setting under `budgets`.
    pub key: &'static str,
    pub current: Trial,
    /// Always looser than `current`.
    pub proposed: Option<Trial>,
}

/// A value in the setting's own unit, and the sessions that it would have stopped.
#[derive(Debug)]
pub struct Trial {
    pub value: f64,
    pub stopped: usize,
}

impl Replay {
    /// `requests` are oldest first.
    pub fn of(requests: &[PastRequest], ceilings: Ceilings) -> Replay {
        let (mut peaks, mut openings) = (HashMap::new(), Vec::new());
        // Each story's cost, and what it had cost when each of its sessions last asked for more.
        let (mut stories, mut met) = (HashMap::new(), HashMap::new());
        let mut seen = HashSet::new();
        for PastRequest { at, session, story, context, cost } in requests {
            openings.extend(seen.insert(session).then_some(*at));
            let peak: &mut Tokens = peaks.entry(session).or_default();
            *peak = (*context).max(*peak);
            if let Some(story) = story {
                let (spent, most): (&mut Money, &mut Money) =
                    (stories.entry(story).or_default(), met.entry(session).or_default());
                *most = (*spent).max(*most);
                *spent += *cost;
            }
        }
        let peaks: Vec<_> = peaks.values().map(|peak| peak.0 as f64).collect();
        let [stories, met] = [Vec::from_iter(stories.into_values()), Vec::from_iter(met.into_values())]
            .map(|costs| costs.into_iter().map(Money::as_usd).collect::<Vec<_>>());
        let in_hour = |(index, at): (usize, &Time)| index + 1 - openings.partition_point(|old| *old + RATE_OVER <= *at);
        let hours: Vec<_> = openings.iter().enumerate().map(in_hour).map(|count| count as f64).collect();
        let reaching = |figures: &[f64], most: f64| figures.iter().filter(|figure| **figure >= most).count();

        let fits = [
            ceilings
                .tokens
                .map(|most| fit("maxTokensPerSession", most.0 as f64, &peaks, |most| reaching(&peaks, most))),
            ceilings
                .openings
                .map(|most| fit("maxInvocationsPerHour", most.0.into(), &hours, |n| refused(&openings, n))),
            ceilings.story.map(|most| fit("maxCostPerStoryUSD", most.as_usd(), &stories, |most| reaching(&met, most))),
        ];
        Replay { sessions: seen.len(), fits: fits.into_iter().flatten().collect() }
    }
}

/// A refused opening takes no slot.
fn refused(openings: &[Time], most: f64) -> usize {
    let (mut slots, mut refused) = (VecDeque::new(), 0);
    for &at in openings {
        while slots.pop_front_if(|taken| *taken + RATE_OVER <= at).is_some() {}
        if (slots.len() as f64) < most { slots.push_back(at) } else { refused += 1 }
    }
    refused
}

/// Proposes a quarter above the 95th percentile: usual work stays short of the warning, and a runaway is still stopped.
fn fit(key: &'static str, value: f64, figures: &[f64], stopped: impl Fn(f64) -> usize) -> Fit {
    let mut sorted = figures.to_vec();
    sorted.sort_by(f64::total_cmp);
    let usual = sorted.get((sorted.len() * 95).div_ceil(100).saturating_sub(1));
    let trial = |value| Trial { value, stopped: stopped(value) };
    let current = trial(value);
    let proposed = usual.map(|usual| trial(round_up(usual * 1.25))).filter(|trial| trial.stopped < current.stopped);
    Fit { key, current, proposed }
}

/// To a whole number with two significant digits.
fn round_up(value: f64) -> f64 {
    let step = 10_u64.pow((value as u64).max(10).ilog10() - 1) as f64;
    (value / step).ceil() * step
}
