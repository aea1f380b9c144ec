//! What the rules may ask of the ledger.

use crate::model::{AccountId, Billing, ModelLimit, Money, Pool, Span, Time, is_among};

/// One vendor's weighted burn over time.
pub trait Burn {
    /// The cost of the requests at or after `from`.
    fn since(&self, from: Time, scope: Scope) -> Money;

    /// The time of the first request at or after `from`.
    fn first_from(&self, from: Time) -> Option<Time>;

    /// The cost since a reading. The response that carried the reading is already in it.
    fn after(&self, reading_at: Time, scope: Scope) -> Money {
        self.since(reading_at + Span(1), scope)
    }

    fn between(&self, earlier_reading: Time, later_reading: Time, scope: Scope) -> Money {
        (self.after(earlier_reading, scope) - self.after(later_reading, scope)).max(Money::ZERO)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Scope<'a> {
    /// What a user's budget counts: every account, and API keys too.
    Everything,
    /// What one subscription's limit counts.
    Quota { account: Option<&'a AccountId>, limit: Option<&'a ModelLimit> },
}

impl Scope<'_> {
    pub fn includes(self, pool: &Pool) -> bool {
        let Scope::Quota { account, limit } = self else { return true };
        // Burn of an unknown account is charged to whichever account is asked about.
        pool.billing == Billing::Subscription
            && account.zip(pool.account.as_ref()).is_none_or(|(ours, theirs)| ours == theirs)
            && limit.is_none_or(|limit| is_among(&pool.model, &limit.models))
    }
}
