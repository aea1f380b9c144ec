//! Rate cards, kept so that no hook has to decode the price catalogue.

use anyhow::{Context, Result};

use crate::model::{ModelId, Span, Time, Vendor};
use crate::pricing::{self, Overrides, RateCard};
use crate::store::Tx;

pub struct Prices<'a> {
    tx: Tx<'a>,
    overrides: &'a Overrides,
    edition: i64,
    /// By pool and day.
    cards: std::collections::BTreeMap<(i64, Time), RateCard>,
}

impl<'a> Prices<'a> {
    pub fn new(tx: Tx<'a>, overrides: &'a Overrides) -> Self {
        Prices { tx, overrides, edition: pricing::edition(overrides), cards: Default::default() }
    }

    pub fn card(&mut self, vendor: Vendor, pool: i64, at: Time) -> Result<&RateCard> {
        use std::collections::btree_map::Entry;
        let day = at.floor(Span::days(1));
        let slot = match self.cards.entry((pool, day)) {
            Entry::Occupied(card) => return Ok(card.into_mut()),
            Entry::Vacant(slot) => slot,
        };
        let model = self.tx.row("SELECT model FROM pools WHERE id = ?", [pool], |row| row.get::<_, ModelId>(0))?;
        let model = model.ok_or(rusqlite::Error::QueryReturnedNoRows).context("a request has no model")?;
        let name = format!("rates/{:x}/{vendor}/{model}/{}", self.edition, day.0);
        let card = match self.tx.load(&name)? {
            Some(card) => card,
            None => {
                let card = pricing::rate_card(vendor, &model, day, self.overrides);
                self.tx.save(&name, &card).map(|()| card)?
            }
        };
        Ok(slot.insert(card))
    }
}
