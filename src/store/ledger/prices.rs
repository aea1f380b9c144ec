//! Rate cards, kept so that no hook has to decode the price catalogue.

use anyhow::{Context, Result};

use crate::model::{ModelId, Span, Time, Vendor};
use crate::pricing::{self, Overrides, RateCard};
use crate::store::Tx;

pub struct Prices<'a> {
    tx: Tx<'a>,
    overrides: &'a Overrides,
    edition: i64,
    days_ahead: i64,
    /// By pool and day.
    cards: std::collections::BTreeMap<(i64, Time), RateCard>,
}

impl<'a> Prices<'a> {
    pub fn new(tx: Tx<'a>, overrides: &'a Overrides) -> Self {
        Prices { tx, overrides, edition: pricing::edition(overrides), days_ahead: 0, cards: Default::default() }
    }

    /// Live work that has had to wait for the catalogue once should not do so again tomorrow.
    pub fn looking_ahead(self) -> Self {
        Prices { days_ahead: 60, ..self }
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
        let name = |day: Time| format!("rates/{:x}/{vendor}/{model}/{}", self.edition, day.0);
        let ask = |day| {
            let card = pricing::rate_card(vendor, &model, day, self.overrides);
            self.tx.save(&name(day), &card).map(|()| card)
        };
        let card = match self.tx.load(&name(day))? {
            Some(card) => card,
            None => (1..=self.days_ahead)
                .try_for_each(|ahead| ask(day + Span::days(ahead)).map(drop))
                .and_then(|()| ask(day))?,
        };
        Ok(slot.insert(card))
    }
}
