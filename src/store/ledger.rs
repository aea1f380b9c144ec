//! One row for each model request, and the sums that are kept in step with those rows.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::Result;
use rusqlite::Row;

use super::burn::BurnChanges;
use super::origins::OriginIds;
use super::prices::Prices;
use super::{Totals, Tx};
use crate::model::*;
use crate::pricing::{self, Overrides};

pub(super) const QUARTER: Span = Span::minutes(15);
const FAST: i64 = 1;
const US_ONLY: i64 = 2;
const COPIED: i64 = 4;
pub(super) const ESTIMATED: i64 = 8;
const REPORTED: i64 = 16;
const COLUMNS: &str =
    "id, at, origin, input, cache_read, cache_write_5m, cache_write_1h, output, searches, flags, cost";
const PRICE_EDITION: &str = "prices";

/// What one batch changed.
#[derive(Debug, Default)]
pub struct Added {
    pub requests: u64,
    pub cost: Money,
    pub spending: Vec<Spending>,
}

/// New requests of one origin.
#[derive(Debug)]
pub struct Spending {
    pub origin: Arc<Origin>,
    pub first: Time,
    pub last: Time,
}

struct Priced {
    request: Request,
    ids: OriginIds,
    cost: Money,
    estimated: bool,
}

#[derive(Default)]
struct Sums {
    quarters: BTreeMap<(i64, Time), Totals>,
    origins: BTreeMap<i64, (Money, Option<Spending>)>,
    burn: BurnChanges,
}

impl Sums {
    /// `sign` is 1 for a row that enters the ledger and -1 for one that leaves it.
    fn count(&mut self, Priced { request, ids, cost, estimated }: &Priced, sign: i64) {
        let (cost, usage, signed) = (Money(cost.0 * sign), request.usage, |tokens: Tokens| Tokens(tokens.0 * sign));
        self.quarters.entry((ids.origin, request.at.floor(QUARTER))).or_default().add(&Totals {
            requests: sign,
            input_tokens: signed(usage.input),
            cache_read_tokens: signed(usage.cache_read),
            cache_write_tokens: signed(usage.cache_write()),
            output_tokens: signed(usage.output),
            cost_usd: cost,
            estimated_cost_usd: if *estimated { cost } else { Money::ZERO },
        });
        self.burn.add(request.origin.vendor, ids.pool, request.at, cost);
        let (total, spending) = self.origins.entry(ids.origin).or_default();
        *total += cost;
        if sign > 0 {
            let at = request.at;
            let spending =
                spending.get_or_insert_with(|| Spending { origin: request.origin.clone(), first: at, last: at });
            (spending.first, spending.last) = (spending.first.min(at), spending.last.max(at));
        }
    }

    fn store(self, tx: Tx, now: Time) -> Result<Added> {
        let mut added = Added::default();
        for ((origin, at), sum) in self.quarters {
            added.requests = added.requests.saturating_add_signed(sum.requests.max(0));
            tx.execute(
                "INSERT INTO quarters VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT DO UPDATE SET
                 requests = requests + ?3, input = input + ?4, cache_read = cache_read + ?5,
                 cache_write = cache_write + ?6, output = output + ?7, cost = cost + ?8, estimated = estimated + ?9",
                (
                    origin,
                    at,
                    sum.requests,
                    sum.input_tokens,
                    sum.cache_read_tokens,
                    sum.cache_write_tokens,
                    sum.output_tokens,
                    sum.cost_usd,
                    sum.estimated_cost_usd,
                ),
            )?;
        }
        for (origin, (cost, spending)) in self.origins {
            tx.execute("UPDATE origins SET cost = cost + ? WHERE id = ?", (cost, origin))?;
            added.cost += cost;
            added.spending.extend(spending);
        }
        self.burn.store(tx, now)?;
        Ok(added)
    }
}

impl Priced {
    fn new(request: Request, ids: OriginIds, prices: &mut Prices) -> Result<Priced> {
        let card = prices.card(&request.origin, ids.pool, request.at)?;
        Ok(Priced {
            cost: card.cost(&request.usage),
            estimated: card.estimated && request.usage.reported == Money::ZERO,
            request,
            ids,
        })
    }

    fn read(row: &Row, (origin, ids): (Arc<Origin>, OriginIds)) -> rusqlite::Result<Priced> {
        let flags: i64 = row.get(9)?;
        let usage = Usage {
            input: row.get(3)?,
            cache_read: row.get(4)?,
            cache_write_5m: row.get(5)?,
            cache_write_1h: row.get(6)?,
            output: row.get(7)?,
            web_searches: row.get(8)?,
            fast: flags & FAST != 0,
            us_only: flags & US_ONLY != 0,
            reported: if flags & REPORTED != 0 { row.get(10)? } else { Money::ZERO },
        };
        let request = Request {
            key: row.get(0)?,
            at: row.get(1)?,
            origin,
            usage,
            copied: flags & COPIED != 0,
            main_thread: false,
        };
        Ok(Priced { request, ids, cost: row.get(10)?, estimated: flags & ESTIMATED != 0 })
    }

    /// Whether the statement wrote the row.
    fn write(&self, statement: &mut rusqlite::Statement) -> Result<bool> {
        let Request { key, at, usage, copied, .. } = &self.request;
        let flags = [
            (usage.fast, FAST),
            (usage.us_only, US_ONLY),
            (*copied, COPIED),
            (self.estimated, ESTIMATED),
            (usage.reported > Money::ZERO, REPORTED),
        ];
        let flags: i64 = flags.iter().map(|(set, flag)| i64::from(*set) * flag).sum();
        let Usage { input, cache_read, cache_write_5m, cache_write_1h, output, web_searches, .. } = usage;
        let row = (
            key,
            at,
            self.ids.origin,
            input,
            cache_read,
            cache_write_5m,
            cache_write_1h,
            output,
            web_searches,
            flags,
            self.cost,
        );
        Ok(statement.execute(row)? == 1)
    }
}

impl<'a> Tx<'a> {
    /// Adds each request once. A better record of a known request replaces the one that is stored.
    pub fn add_requests(self, requests: Vec<Request>, overrides: &Overrides, now: Time) -> Result<Added> {
        let (mut prices, mut sums) = (Prices::new(self, overrides), Sums::default());
        let mut rows = Vec::with_capacity(requests.len());
        let mut last: Option<(Arc<Origin>, OriginIds)> = None;
        for request in requests {
            let ids = match &last {
                Some((origin, ids)) if Arc::ptr_eq(origin, &request.origin) => *ids,
                _ => last.insert((request.origin.clone(), self.intern(&request.origin)?)).1,
            };
            rows.push(Priced::new(request, ids, &mut prices)?);
        }
        // Most rows are new, and in the order of their files they add up quickly. The rest are taken out again below.
        rows.iter().for_each(|row| sums.count(row, 1));
        let mut order: Vec<(i64, u32)> = rows.iter().zip(0..).map(|(row, index)| (row.request.key, index)).collect();
        order.sort_unstable();

        let mut insert = self.request_writer("IGNORE")?;
        for row in order.iter().map(|(_, index)| &rows[*index as usize]) {
            if row.write(&mut insert)? {
                continue;
            }
            let stored = self.stored_requests("id = ?", row.request.key, &mut HashMap::new())?.remove(0);
            if row.request.rank() > stored.request.rank() {
                row.write(&mut *self.request_writer("REPLACE")?)?;
                sums.count(&stored, -1);
            } else {
                sums.count(row, -1);
            }
        }
        self.note_activity(rows.iter().map(|row| (&row.request, row.ids.origin)))?;
        sums.store(self, now)
    }

    pub fn prices_are_current(self, overrides: &Overrides) -> Result<bool> {
        Ok(self.load(PRICE_EDITION)? == Some(pricing::edition(overrides)))
    }

    /// Prices the whole ledger again.
    pub fn reprice(self, overrides: &Overrides, now: Time) -> Result<()> {
        self.forget_all("rates/")?;
        let (mut prices, mut origins, mut from) = (Prices::new(self, overrides), HashMap::new(), Some(i64::MIN));
        while let Some(key) = from {
            let (rows, mut sums) =
                (self.stored_requests("id >= ? ORDER BY id LIMIT 50000", key, &mut origins)?, Sums::default());
            from = rows.last().and_then(|row| row.request.key.checked_add(1));
            for old in rows {
                let new = Priced::new(old.request.clone(), old.ids, &mut prices)?;
                if (new.cost, new.estimated) != (old.cost, old.estimated) {
                    new.write(&mut *self.request_writer("REPLACE")?)?;
                    sums.count(&old, -1);
                    sums.count(&new, 1);
                }
            }
            sums.store(self, now)?;
        }
        self.save(PRICE_EDITION, &pricing::edition(overrides))
    }

    fn request_writer(self, on_conflict: &str) -> Result<rusqlite::CachedStatement<'a>> {
        Ok(self.connection.prepare_cached(&format!(
            "INSERT OR {on_conflict} INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        ))?)
    }

    fn stored_requests(
        self,
        filter: &str,
        key: i64,
        origins: &mut HashMap<i64, (Arc<Origin>, OriginIds)>,
    ) -> Result<Vec<Priced>> {
        let mut statement =
            self.connection.prepare_cached(&format!("SELECT {COLUMNS} FROM requests WHERE {filter}"))?;
        let rows = statement.query_and_then([key], |row| {
            let id = row.get(2)?;
            if let std::collections::hash_map::Entry::Vacant(slot) = origins.entry(id) {
                slot.insert(self.origin(id).map(|(origin, ids)| (Arc::new(origin), ids))?);
            }
            Ok(Priced::read(row, origins[&id].clone())?)
        })?;
        rows.collect()
    }
}
