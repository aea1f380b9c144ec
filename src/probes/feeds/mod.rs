//! The vendors' status feeds.

mod fetch;
mod guard;
mod network;
mod parse;

use std::time::Duration;

pub use fetch::Validators;
pub use network::{Internet, Network};
pub use parse::items;

use crate::config::StatusFeed;
use crate::model::{Failure, FeedItem};

/// For the whole of one feed: its look-ups, redirects and body.
const PATIENCE: Duration = Duration::from_secs(3);

/// A feed that has not changed has no items, and the validators that it had.
pub struct Page {
    pub items: Vec<FeedItem>,
    pub validators: Validators,
}

/// Reads the feeds side by side, and answers in their order.
pub fn read_all(network: &impl Network, feeds: &[(StatusFeed, Validators)]) -> Vec<Result<Page, Failure>> {
    std::thread::scope(|scope| {
        let readers: Vec<_> = feeds.iter().map(|(feed, known)| scope.spawn(|| read(network, feed, known))).collect();
        readers.into_iter().map(|reader| reader.join().unwrap_or(Err(Failure::BadReply))).collect()
    })
}

fn read(network: &impl Network, feed: &StatusFeed, known: &Validators) -> Result<Page, Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().or(Err(Failure::Unreachable))?;
    let fetching = fetch::fetch(network, feed.url.0.clone(), known);
    let fetched = runtime.block_on(async { tokio::time::timeout(PATIENCE, fetching).await });
    // Dropping it would wait for a look-up that hangs.
    runtime.shutdown_background();
    Ok(match fetched.or(Err(Failure::NoReply))?? {
        Some((body, validators)) => Page { items: items(feed.vendor, &body)?, validators },
        None => Page { items: Vec::new(), validators: known.clone() },
    })
}
