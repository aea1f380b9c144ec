//! Reading the status feeds of constrained vendors, and what is kept of them.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Governor, Step};
use crate::config::StatusFeed;
use crate::model::*;
use crate::policy::{Advisories, Advisory};
use crate::policy::{INTERVAL, SUSPENSION};
use crate::probes::feeds::{self, Internet, Network, Page, Validators};

const ADVISORIES: &str = "advisories";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct FeedState {
    due: Time,
    validators: Validators,
}

impl Governor {
    /// Reads the feeds that are due. Having none costs one read of the store.
    pub fn read_feeds(&self) -> Result<()> {
        self.read_feeds_through(&Internet)
    }

    pub fn read_feeds_through(&self, network: &impl Network) -> Result<()> {
        if self.setting.offline || self.read(|step| step.due_feeds())?.is_empty() {
            return Ok(());
        }
        let claimed = self.write(|step| step.claim_feeds())?;
        let pages = feeds::read_all(network, &claimed);
        self.write(|step| step.take_pages(claimed.iter().map(|(feed, _)| feed).zip(pages)))
    }

    /// With their titles, which are for a person's eyes only.
    pub fn advisories(&self) -> Result<Vec<Advisory>> {
        self.read(|step| step.advisories())
    }
}

impl Step<'_> {
    pub(super) fn advisories(self) -> Result<Vec<Advisory>> {
        Ok(self.tx.load_or_default::<Advisories>(ADVISORIES)?.current(self.now))
    }

    fn due_feeds(self) -> Result<Vec<StatusFeed>> {
        let mut due = Vec::new();
        for feed in self.config.reset_feed.feeds() {
            let wait = self.tx.load_or_default::<FeedState>(&document(&feed))?.due - self.now;
            // A longer wait than any that is ever set means that the clock went back.
            let is_due = wait <= Span(0) || wait > SUSPENSION.most;
            if is_due && self.view_quota(feed.vendor, |quota, world| quota.is_constrained(world))? {
                due.push(feed);
            }
        }
        Ok(due)
    }

    /// Stores the next turn before anything is sent, so that neither a crash nor another process sends it again.
    fn claim_feeds(self) -> Result<Vec<(StatusFeed, Validators)>> {
        let next = self.now + INTERVAL.pick(fastrand::f64());
        let claim = |feed| self.edit_feed(&feed, |state| state.due = next).map(|state| (feed, state.validators));
        self.due_feeds()?.into_iter().map(claim).collect()
    }

    fn take_pages<'a>(self, pages: impl Iterator<Item = (&'a StatusFeed, Result<Page, Failure>)>) -> Result<()> {
        let (mut items, mut failures) = (Vec::new(), BTreeMap::new());
        for (feed, page) in pages {
            match page {
                Ok(page) => {
                    self.edit_feed(feed, |state| state.validators = page.validators)?;
                    items.extend(page.items);
                }
                Err(failure) => {
                    if matches!(failure, Failure::Forbidden | Failure::RateLimited) {
                        self.edit_feed(feed, |state| state.due = self.now + SUSPENSION.pick(fastrand::f64()))?;
                    }
                    failures.entry(feed.vendor).or_insert(failure);
                }
            }
        }
        let mut events = self.tx.edit(ADVISORIES, |known: &mut Advisories| Ok(known.notice(&items, self.now)))?;
        for (vendor, failure) in failures {
            events.push(Event::Skipped { vendor, what: "status-feed".into(), reason: Why::Failure(failure) });
        }
        events.iter().try_for_each(|event| self.journal(event))
    }

    fn edit_feed(self, feed: &StatusFeed, change: impl FnOnce(&mut FeedState)) -> Result<FeedState> {
        self.tx.edit(&document(feed), |state| {
            change(state);
            Ok(state.clone())
        })
    }
}

fn document(feed: &StatusFeed) -> String {
    format!("feed/{}/{}", feed.vendor, feed.url)
}
