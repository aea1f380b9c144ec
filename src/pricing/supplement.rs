//! What the catalogue lacks, worked out on 2027-01-04 from the cost figures of Claude Code 2.1.358.

use super::{RateCard, Rates};
use crate::config::PriceOverride;
use crate::model::Money;

/// Name, then input, output and cache read in USD for a million tokens.
pub const MODELS: [(&str, f64, f64, f64); 3] = [
    ("claude-fable-5-2", 8.0, 40.0, 0.20),
    ("claude-opus-5-6", 4.0, 20.0, 0.20),
    ("claude-sonnet-5-6", 2.0, 10.0, 0.10),
];

pub fn card(name: &str) -> Option<RateCard> {
    let is_date = |suffix: &str| suffix.len() == 8 && suffix.bytes().all(|byte| byte.is_ascii_digit());
    let undated = name.rsplit_once('-').filter(|(_, suffix)| is_date(suffix)).map_or(name, |(model, _)| model);
    MODELS.iter().find(|model| model.0 == undated).map(|&(_, input, output, read)| flat(input, output, read))
}

/// For a model with no known relative: the rates of the dearest models that coding agents use.
pub fn stranger() -> RateCard {
    flat(10.0, 50.0, 1.0)
}

/// What fast mode multiplies every token price by.
pub fn fast_factor(name: &str) -> u8 {
    match name {
        _ if name.contains("opus-4-6") => 6,
        _ if name.contains("opus") || name.contains("fable-5-2") => 2,
        _ => 1,
    }
}

fn flat(input: f64, output: f64, cache_read: f64) -> RateCard {
    let (input, output, cache_read) = (Money::usd(input), Money::usd(output), Some(Money::usd(cache_read)));
    RateCard::flat(Rates::from(&PriceOverride { input, output, cache_read, cache_write: None, cache_write_1h: None }))
}
