//! The requests themselves. A row of SQLite costs more than parsing a reply does, so they are packed in blocks.

use std::ops::Range;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::origins::OriginIds;
use crate::model::*;
use crate::pricing::RateCard;
use crate::store::Tx;
use crate::store::columns::Packed;

/// A block holds requests of one vendor and one such span. Every time zone's midnight is on its edge.
pub const QUARTER: Span = Span::minutes(15);
/// Keeps a block within one page.
const MOST_ROWS: usize = 96;

const FAST: u8 = 1;
const US_ONLY: u8 = 2;
const COPIED: u8 = 4;
const ESTIMATED: u8 = 8;
const REPORTED: u8 = 16;

/// One request. The order of its fields is part of the store's format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    #[serde(with = "postcard::fixint::le")]
    pub key: i64,
    at: i64,
    pub ids: OriginIds,
    /// Input, cache reads, five-minute and one-hour cache writes, and output.
    tokens: [i64; 5],
    searches: u16,
    flags: u8,
    cost: i64,
}

impl Row {
    pub fn new(request: &Request, ids: OriginIds, card: &RateCard) -> Row {
        let Request { key, at, usage, copied, .. } = *request;
        let Usage { input, cache_read, cache_write_5m, cache_write_1h, output, web_searches: searches, .. } = usage;
        let tokens = [input, cache_read, cache_write_5m, cache_write_1h, output].map(|count| count.0);
        let flags = [(usage.fast, FAST), (usage.us_only, US_ONLY), (copied, COPIED), (usage.reported.0 > 0, REPORTED)];
        let flags = flags.iter().map(|(set, flag)| u8::from(*set) * flag).sum();
        Row { key, at: at.0, ids, tokens, searches, flags, cost: usage.reported.0 }.priced(card)
    }

    pub fn priced(self, card: &RateCard) -> Row {
        let estimated = if card.estimated && !self.has(REPORTED) { ESTIMATED } else { 0 };
        Row { cost: card.cost(&self.usage()).0, flags: self.flags & !ESTIMATED | estimated, ..self }
    }

    pub fn at(&self) -> Time {
        Time(self.at)
    }

    pub fn cost(&self) -> Money {
        Money(self.cost)
    }

    pub fn is_estimated(&self) -> bool {
        self.has(ESTIMATED)
    }

    pub fn usage(&self) -> Usage {
        let [input, cache_read, cache_write_5m, cache_write_1h, output] = self.tokens.map(Tokens);
        let (fast, us_only, web_searches) = (self.has(FAST), self.has(US_ONLY), self.searches);
        let reported = if self.has(REPORTED) { self.cost() } else { Money::ZERO };
        Usage { input, cache_read, cache_write_5m, cache_write_1h, output, web_searches, fast, us_only, reported }
    }

    pub fn rank(&self) -> Rank {
        Rank::new(self.usage().output, self.has(COPIED), self.at())
    }

    fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }
}

impl Tx<'_> {
    pub(super) fn block(self, id: i64) -> Result<Vec<Row>> {
        let rows = self.row("SELECT rows FROM blocks WHERE id = ?", [id], |row| row.get(0).map(|Packed(rows)| rows));
        Ok(rows?.unwrap_or_default())
    }

    pub(super) fn save_block(self, id: i64, rows: &[Row]) -> Result<()> {
        self.execute("UPDATE blocks SET rows = ? WHERE id = ?", (Packed(rows), id)).map(drop)
    }

    pub(super) fn block_ids(self, vendor: Vendor) -> Result<Vec<i64>> {
        self.rows("SELECT id FROM blocks WHERE vendor = ?", [vendor as u8], |row| row.get(0))
    }

    /// Stores new rows, and gives each one's key with its block.
    pub(super) fn append(self, vendor: Vendor, mut rows: Vec<&Row>) -> Result<Vec<(i64, i64)>> {
        rows.sort_by_cached_key(|row| row.at().floor(QUARTER));
        let mut placed = Vec::with_capacity(rows.len());
        let of_one_quarter = rows.chunk_by(|a, b| a.at().floor(QUARTER) == b.at().floor(QUARTER));
        for block in of_one_quarter.flat_map(|rows| rows.chunks(MOST_ROWS)) {
            let place = (vendor as u8, block[0].at().floor(QUARTER));
            // Live work comes a reply at a time, and fills up a block. An import only appends, so it rewrites nothing.
            let sql = "SELECT id, rows FROM blocks WHERE vendor = ? AND quarter = ? ORDER BY id DESC LIMIT 1";
            let newest: Option<(i64, Packed<Vec<Row>>)> =
                if rows.len() < MOST_ROWS { self.row(sql, place, |row| row.try_into())? } else { None };
            let id = match newest.filter(|(_, old)| old.0.len() + block.len() <= MOST_ROWS) {
                Some((id, Packed(mut old))) => {
                    old.extend(block.iter().copied());
                    self.save_block(id, &old).map(|()| id)?
                }
                None => self.insert("INSERT INTO blocks VALUES (NULL, ?, ?, ?)", (place.0, place.1, Packed(block)))?,
            };
            placed.extend(block.iter().map(|row| (row.key, id)));
        }
        Ok(placed)
    }

    /// Shows `visit` the requests made `during` a span, a block at a time.
    pub(super) fn visit_blocks(self, vendor: Vendor, during: Range<Time>, mut visit: impl FnMut(&[Row])) -> Result<()> {
        let sql = "SELECT rows FROM blocks WHERE vendor = ? AND quarter > ? AND quarter < ?";
        let visited = self.rows(sql, (vendor as u8, during.start - QUARTER, during.end), |block| {
            let Packed::<Vec<Row>>(mut rows) = block.get(0)?;
            rows.retain(|row| during.contains(&row.at()));
            visit(&rows);
            Ok(())
        });
        visited.map(drop)
    }

    /// The time of the first request `during` a span that cost anything.
    pub(super) fn first_request(self, vendor: Vendor, mut during: Range<Time>) -> Result<Option<Time>> {
        let sql =
            "SELECT quarter FROM blocks WHERE vendor = ? AND quarter > ? AND quarter < ? ORDER BY quarter LIMIT 1";
        while let Some(quarter) =
            self.row(sql, (vendor as u8, during.start - QUARTER, during.end), |row| row.get::<_, Time>(0))?
        {
            let (end, mut first) = (quarter + QUARTER, None);
            self.visit_blocks(vendor, during.start.max(quarter)..during.end.min(end), |rows| {
                first = rows.iter().filter(|row| row.cost > 0).map(Row::at).chain(first).min();
            })?;
            if first.is_some() {
                return Ok(first);
            }
            during.start = end;
        }
        Ok(None)
    }
}
