use super::{Time, Vendor};

/// One entry of a status feed. Its text is a stranger's.
#[derive(Clone, Debug, PartialEq)]
pub struct FeedItem {
    pub vendor: Vendor,
    /// What stays the same through an incident's updates and edits.
    pub incident: String,
    pub title: String,
    pub body: String,
    pub at: Time,
}
