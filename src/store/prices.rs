//! Rate cards, kept so that no hook has to decode the price catalogue.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Tx;
use crate::model::{Origin, Span, Time};
use crate::pricing::{self, Overrides, RateCard};

pub struct Prices<'a> {
    tx: Tx<'a>,
    overrides: &'a Overrides,
    edition: i64,
    cards: BTreeMap<(i64, Time), RateCard>,
}

impl<'a> Prices<'a> {
    pub fn new(tx: Tx<'a>, overrides: &'a Overrides) -> Self {
        Prices { tx, overrides, edition: pricing::edition(overrides), cards: BTreeMap::new() }
    }

    pub fn card(&mut self, origin: &Origin, pool: i64, at: Time) -> Result<&RateCard> {
        use std::collections::btree_map::Entry;
        let (day, model) = (at.floor(Span::days(1)), &origin.pool.model);
        Ok(match self.cards.entry((pool, day)) {
            Entry::Occupied(card) => card.into_mut(),
            Entry::Vacant(slot) => {
                let name = format!("rates/{:x}/{}/{model}/{}", self.edition, origin.vendor, day.0);
                slot.insert(match self.tx.load(&name)? {
                    Some(card) => card,
                    None => {
                        let card = pricing::rate_card(origin.vendor, model, day, self.overrides);
                        self.tx.save(&name, &card)?;
                        card
                    }
                })
            }
        })
    }
}
