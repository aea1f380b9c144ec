//! Which items of the status feeds are worth a mention. Nothing here can become a reading, or see a quota.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::model::*;

/// Found anywhere in a word, so `limit` also finds `rate-limited`.
const KEYWORDS: [&str; 5] = ["usage", "quota", "limit", "capacity", "reset"];
const RECENT: Span = Span::hours(6);
const REMEMBERED: Span = Span::hours(24);
const MOST_IN_A_PASS: usize = 5;
const LONGEST_TITLE: usize = 120;

/// An incident that speaks of limits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Advisory {
    pub id: CandidateId,
    pub vendor: Vendor,
    /// For a person's terminal only: an agent might obey it.
    pub title: String,
    posted_at: Time,
    seen_at: Time,
}

impl Advisory {
    fn of(item: &FeedItem, now: Time) -> Option<Advisory> {
        let text = format!("{} {}", item.title, item.body).to_lowercase();
        let is_relevant = (now - RECENT..=now).contains(&item.at) && KEYWORDS.iter().any(|word| text.contains(word));
        // The feed's own id is a stranger's text too.
        let digest = xxh3_64(format!("{} {}", item.vendor, item.incident).as_bytes()) as u32;
        is_relevant.then(|| Advisory {
            id: format!("feed-{digest:08x}").as_str().into(),
            vendor: item.vendor,
            title: clean(&item.title, LONGEST_TITLE),
            posted_at: item.at,
            seen_at: now,
        })
    }

    pub fn view(&self) -> CandidateView {
        CandidateView {
            id: self.id.clone(),
            vendor: self.vendor,
            window: None,
            state: CandidateState::Advisory,
            grade: Grade::Status,
            confirmable: false,
            evidence: format!("A status feed spoke of limits at {}. That is no evidence of a reset.", self.posted_at),
        }
    }

    fn is_current(&self, now: Time) -> bool {
        now - self.seen_at < REMEMBERED
    }
}

/// Every vendor's advisories, newest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Advisories(Vec<Advisory>);

impl Advisories {
    pub fn current(self, now: Time) -> Vec<Advisory> {
        self.0.into_iter().filter(|advisory| advisory.is_current(now)).collect()
    }

    /// Takes in all the items of one pass.
    pub fn notice(&mut self, items: &[FeedItem], now: Time) -> Vec<Event> {
        self.0.retain(|advisory| advisory.is_current(now));
        let mut found: Vec<_> = items.iter().filter_map(|item| Advisory::of(item, now)).collect();
        found.sort_by_key(|advisory| Reverse(advisory.posted_at));
        let mut events = Vec::new();
        for advisory in found {
            if events.len() < MOST_IN_A_PASS && self.0.iter().all(|known| known.id != advisory.id) {
                events.push(Event::ResetCandidate(advisory.view()));
                self.0.push(advisory);
            }
        }
        self.0.sort_by_key(|advisory| Reverse(advisory.posted_at));
        events
    }
}
