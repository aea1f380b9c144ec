//! Every decision, written in the transaction that acts on it.

use anyhow::Result;

use super::Tx;
use super::columns::Json;
use crate::model::{Event, Time};

impl Tx<'_> {
    pub fn journal(self, at: Time, event: &Event) -> Result<()> {
        self.execute("INSERT INTO journal (at, body) VALUES (?, ?)", (at, Json(event))).map(drop)
    }
}
