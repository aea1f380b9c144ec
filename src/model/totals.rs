//! Requests, added up.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Money, Tokens};

/// The key of the requests that have no story or no project.
pub const NONE: &str = "(none)";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum GroupBy {
    #[default]
    Vendor,
    Model,
    Day,
    Session,
    Story,
    Project,
}

super::display_as_json!(GroupBy);

#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub requests: i64,
    /// Uncached.
    pub input_tokens: Tokens,
    pub cache_read_tokens: Tokens,
    pub cache_write_tokens: Tokens,
    /// Reasoning included.
    pub output_tokens: Tokens,
    pub cost_usd: Money,
    /// The part of `costUsd` that is on models with no known price.
    pub estimated_cost_usd: Money,
}

/// The cost, marked if any of it is at a guessed price.
impl std::fmt::Display for Totals {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", if self.estimated_cost_usd > Money::ZERO { "~" } else { "" }, self.cost_usd)
    }
}

impl Totals {
    pub fn add(&mut self, other: &Totals) {
        self.add_times(other.figures(), 1);
    }

    /// Their order is part of the store's format.
    pub fn figures(&self) -> [i64; 7] {
        self.clone().fields().map(|field| *field)
    }

    fn fields(&mut self) -> [&mut i64; 7] {
        [
            &mut self.requests,
            &mut self.input_tokens.0,
            &mut self.cache_read_tokens.0,
            &mut self.cache_write_tokens.0,
            &mut self.output_tokens.0,
            &mut self.cost_usd.0,
            &mut self.estimated_cost_usd.0,
        ]
    }

    pub fn add_times(&mut self, figures: [i64; 7], factor: i64) {
        for (field, figure) in self.fields().into_iter().zip(figures) {
            *field = field.saturating_add(figure * factor);
        }
    }
}

impl<'a> std::iter::Sum<&'a Totals> for Totals {
    fn sum<I: Iterator<Item = &'a Totals>>(parts: I) -> Totals {
        let mut sum = Totals::default();
        parts.for_each(|part| sum.add(part));
        sum
    }
}
