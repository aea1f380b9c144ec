//! Rates from the `genai-prices` crate. It prices requests and hides its rates, so they are read off sample requests.

use genai_prices::{Calculator, PriceRequest, Usage, UsageKey};

use super::{RateCard, Rates};
use crate::model::{Money, Time, Tokens, Vendor};

const SHORT_PROMPT: i64 = 1000;
const LONG_PROMPT: i64 = 1_000_000;

fn provider(vendor: Vendor) -> &'static str {
    if vendor == Vendor::Xai { "x-ai" } else { vendor.name() }
}

pub fn load() {
    _ = Calculator::bundled();
}

/// General models only: a `-pro` or `-cyber` edition costs many times what an agent's model does.
pub fn models(vendor: Vendor) -> impl Iterator<Item = &'static str> {
    let provider = Calculator::bundled().find_provider(Some(provider(vendor)), None).ok().flatten();
    let special = move |id: &str| vendor == Vendor::Openai && (id.ends_with("-pro") || id.ends_with("-cyber"));
    provider.into_iter().flat_map(|provider| provider.models()).map(|model| model.id()).filter(move |id| !special(id))
}

pub fn card(vendor: Vendor, model: &str, day: Time) -> Option<RateCard> {
    let price = |prompt: i64, classes: &[UsageKey]| {
        let mut usage = Usage::from([(UsageKey::INPUT_TOKENS, prompt as f64)]);
        for class in classes {
            usage.insert(class.clone(), prompt as f64);
        }
        let request = PriceRequest::new(model, &usage).with_provider_id(provider(vendor)).with_timestamp(day.utc());
        let price = Calculator::bundled().calculate(&request).ok()?;
        let dollars = if classes == [UsageKey::OUTPUT_TOKENS] { price.output_price } else { price.input_price };
        Some(Money::usd(dollars * 1e6 / prompt as f64))
    };
    let rates = |prompt| {
        Some(Rates {
            input: price(prompt, &[])?,
            cache_read: price(prompt, &[UsageKey::CACHE_READ_TOKENS])?,
            cache_write_5m: price(prompt, &[UsageKey::CACHE_WRITE_TOKENS])?,
            cache_write_1h: price(prompt, &[UsageKey::CACHE_WRITE_TOKENS, UsageKey::CACHE_WRITE_1H_TOKENS])?,
            output: price(prompt, &[UsageKey::OUTPUT_TOKENS])?,
        })
    };

    let base = rates(SHORT_PROMPT)?;
    if price(LONG_PROMPT, &[])? == base.input {
        return Some(RateCard::flat(base));
    }
    let (mut short, mut long) = (SHORT_PROMPT, LONG_PROMPT);
    while long - short > 1 {
        let middle = short.midpoint(long);
        *(if price(middle, &[])? == base.input { &mut short } else { &mut long }) = middle;
    }
    Some(RateCard { long: Some((Tokens(short), rates(LONG_PROMPT)?)), ..RateCard::flat(base) })
}
