//! RSS and Atom.

use feed_rs::model::Entry;

use crate::model::{Failure, FeedItem, Time, Vendor};

/// The items that have a date.
pub fn items(vendor: Vendor, body: &[u8]) -> Result<Vec<FeedItem>, Failure> {
    // The default makes up a missing id from the title, or at random, so that one incident would look like many.
    let parser = feed_rs::parser::Builder::new()
        .id_generator(|links, _, _| links.first().map_or_default(|link| link.href.clone()))
        .build();
    let feed = parser.parse(body).or(Err(Failure::BadReply))?;
    Ok(feed.entries.into_iter().filter_map(|entry| item(vendor, entry)).collect())
}

fn item(vendor: Vendor, entry: Entry) -> Option<FeedItem> {
    let at = Time::from(entry.updated.or(entry.published)?);
    let incident = match entry.links.first() {
        // Google gives each update of an incident an id of its own.
        Some(link) if vendor == Vendor::Google => link.href.clone(),
        _ if entry.id.is_empty() => entry.published.map_or(at, Time::from).to_string(),
        _ => entry.id,
    };
    let body = [entry.summary.map(|text| text.content), entry.content.and_then(|content| content.body)];
    let body = body.map(Option::unwrap_or_default).join(" ");
    Some(FeedItem { vendor, incident, title: entry.title.map_or_default(|text| text.content), body, at })
}
