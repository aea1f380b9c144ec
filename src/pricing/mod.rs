//! A request's cost at API list prices.
//!
//! Decoding the price catalogue takes tens of milliseconds, so it is asked once for each model and day, and its
//! answer, a [`RateCard`], is what gets stored and applied.

mod card;
mod catalog;
mod supplement;

use std::collections::BTreeMap;

pub use card::RateCard;
use card::Rates;
pub use catalog::load as load_catalog;

use crate::config::PriceOverride;
use crate::model::{Time, Vendor};

pub type Overrides = BTreeMap<String, PriceOverride>;

/// Changes whenever any price may have, so that history can be priced again.
pub fn edition(overrides: &Overrides) -> i64 {
    let inputs = format!("{}{:?}{overrides:?}", env!("CARGO_PKG_VERSION"), supplement::MODELS);
    xxhash_rust::xxh3::xxh3_64(inputs.as_bytes()) as i64
}

pub fn rate_card(vendor: Vendor, model: &str, day: Time, overrides: &Overrides) -> RateCard {
    // `[1m]` names a context size, not another model.
    let name = model.split('[').next().unwrap_or(model).to_ascii_lowercase();
    let known = |name: &str| {
        let own = overrides.iter().find(|(key, _)| key.eq_ignore_ascii_case(name) || *key == model);
        let card = match own {
            Some((_, price)) => RateCard::flat(Rates::from(price)),
            None => {
                supplement::card(name).or_else(|| catalog::card(Vendor::of_model(name).unwrap_or(vendor), name, day))?
            }
        };
        Some(RateCard { fast_factor: supplement::fast_factor(name), ..card })
    };
    known(&name).unwrap_or_else(|| {
        let relatives = nearest_relatives(vendor, &name).into_iter().filter_map(known);
        let dearest = relatives.max_by_key(|card| (card.base.output, card.base.input));
        let card = dearest.filter(|card| card.base.output.0 > 0).unwrap_or_else(supplement::stranger);
        RateCard { estimated: true, ..card }
    })
}

/// The known models that share the most words with `name`, then have the fewest others, then the closest generation.
fn nearest_relatives(vendor: Vendor, name: &str) -> Vec<&'static str> {
    fn words(name: &str) -> Vec<&str> {
        name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| word.len() > 1).collect()
    }
    fn generation(name: &str) -> i64 {
        name.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse::<u8>().ok()).map_or(99, i64::from)
    }
    let own = words(name);
    let kinship = |relative: &str| {
        let (shared, other): (Vec<_>, Vec<_>) = words(relative).into_iter().partition(|word| own.contains(word));
        // One shared word is only the brand; then the generation says more than the absence of other words.
        let other = if shared.len() > 1 { other.len() as i64 } else { 0 };
        (shared.len(), -other, -(generation(relative) - generation(name)).abs())
    };
    let known: Vec<_> = catalog::models(vendor).chain(supplement::MODELS.iter().map(|model| model.0)).collect();
    let best = known.iter().map(|relative| kinship(relative)).max().filter(|best| best.0 > 0);
    known.into_iter().filter(|relative| Some(kinship(relative)) == best).collect()
}
