//! Finds the block that holds a request, so that none is counted twice.
//!
//! An entry is the top 40 bits of a key over 24 bits of a block's id. Entries are kept in order, in leaves of a page
//! each. A match is only a hint: the block has the whole key.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use crate::store::Tx;

const BLOCK_BITS: i64 = (1 << 24) - 1;
const MOST_IN_A_LEAF: usize = 500;

impl Tx<'_> {
    /// Every block that may hold one of `keys`, which are in order.
    pub(super) fn blocks_of(self, keys: &[i64]) -> Result<BTreeSet<i64>> {
        let mut found = BTreeSet::new();
        self.visit_leaves(keys, |_, entries, keys| {
            let mut rest = &entries[..];
            for &key in keys {
                rest = &rest[rest.iter().take_while(|entry| **entry < key & !BLOCK_BITS).count()..];
                let alike = rest.iter().take_while(|entry| **entry <= key | BLOCK_BITS);
                found.extend(alike.map(|entry| entry & BLOCK_BITS));
            }
            Ok(())
        })?;
        Ok(found)
    }

    /// Takes keys with their blocks.
    pub(super) fn index(self, placed: &[(i64, i64)]) -> Result<()> {
        ensure!(
            placed.iter().all(|(_, block)| *block <= BLOCK_BITS),
            "the ledger is full; start a new home with --home"
        );
        let mut new: Vec<_> = placed.iter().map(|(key, block)| key & !BLOCK_BITS | block).collect();
        new.sort_unstable();
        self.visit_leaves(&new, |last, mut entries, new| {
            entries.extend(new);
            entries.sort();
            entries.dedup();
            self.save_leaf(last, &entries)
        })
    }

    /// Gives `visit` a leaf's upper bound, its entries, and those of `keys` that fall in it.
    fn visit_leaves(self, mut keys: &[i64], mut visit: impl FnMut(i64, Vec<i64>, &[i64]) -> Result<()>) -> Result<()> {
        while let Some(first) = keys.first() {
            let leaf = self.row("SELECT last, entries FROM keys WHERE last >= ? LIMIT 1", [first], |row| {
                let entries = row.get_ref(1)?.as_blob()?.as_chunks().0;
                Ok((row.get(0)?, entries.iter().copied().map(i64::from_le_bytes).collect()))
            })?;
            let (last, entries) = leaf.unwrap_or((i64::MAX, Vec::new()));
            let own;
            (own, keys) = keys.split_at(keys.partition_point(|key| *key <= last));
            visit(last, entries, own)?;
        }
        Ok(())
    }

    fn save_leaf(self, last: i64, entries: &[i64]) -> Result<()> {
        // Entries that look alike stay together.
        let middle = entries[entries.len() / 2] | BLOCK_BITS;
        let (lower, upper) = entries.split_at(entries.partition_point(|entry| *entry <= middle));
        if entries.len() > MOST_IN_A_LEAF && !upper.is_empty() {
            return self.save_leaf(middle, lower).and_then(|()| self.save_leaf(last, upper));
        }
        let bytes: Vec<_> = entries.iter().map(|entry| entry.to_le_bytes()).collect();
        let sql = "INSERT INTO keys VALUES (?1, ?2) ON CONFLICT DO UPDATE SET entries = ?2";
        self.execute(sql, (last, bytes.as_flattened())).map(drop)
    }
}
