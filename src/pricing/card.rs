use serde::{Deserialize, Serialize};

use crate::config::PriceOverride;
use crate::model::{Money, Tokens, Usage};

const WEB_SEARCH: Money = Money(10_000);
/// Ten million dollars, which keeps every sum far from overflowing.
const DEAREST_REQUEST: Money = Money(10_000_000_000_000);

/// What one model charged on one day.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RateCard {
    pub base: Rates,
    /// A prompt over this size puts the whole request on these rates.
    pub long: Option<(Tokens, Rates)>,
    pub fast_factor: u8,
    /// The model is unknown, and these are a relative's rates.
    pub estimated: bool,
}

/// Prices of a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rates {
    pub input: Money,
    pub cache_read: Money,
    pub cache_write_5m: Money,
    pub cache_write_1h: Money,
    pub output: Money,
}

impl RateCard {
    pub(super) fn flat(base: Rates) -> RateCard {
        RateCard { base, long: None, fast_factor: 1, estimated: false }
    }

    pub fn cost(&self, usage: &Usage) -> Money {
        let rates = self.long.filter(|(over, _)| usage.prompt() > *over).map_or(self.base, |(_, long)| long);
        let classes = [
            (usage.input, rates.input),
            (usage.cache_read, rates.cache_read),
            (usage.cache_write_5m, rates.cache_write_5m),
            (usage.cache_write_1h, rates.cache_write_1h),
            (usage.output, rates.output),
        ];
        let list: f64 = classes.iter().map(|(tokens, rate)| tokens.0 as f64 * rate.0 as f64).sum();
        let speed = if usage.fast { f64::from(self.fast_factor) } else { 1.0 };
        let region = if usage.us_only { 1.1 } else { 1.0 };
        let tokens = Money((list * speed * region / 1e6).round() as i64);
        (tokens + WEB_SEARCH.scale(usage.web_searches.into(), 1) + usage.reported).min(DEAREST_REQUEST)
    }
}

impl From<&PriceOverride> for Rates {
    fn from(price: &PriceOverride) -> Rates {
        Rates {
            input: price.input,
            cache_read: price.cache_read.unwrap_or(price.input.scale(1, 10)),
            cache_write_5m: price.cache_write.unwrap_or(price.input.scale(5, 4)),
            cache_write_1h: price.cache_write_1h.unwrap_or(price.input.scale(2, 1)),
            output: price.output,
        }
    }
}
