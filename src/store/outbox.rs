//! What a team's database has not been told yet.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Tx;
use super::columns::Json;
use super::team::CostRow;
use crate::model::*;
use crate::policy::Grant;

/// The most that one transaction carries, so that catching up fits in its time limit.
const MOST_CHANGES: usize = 100;
const MOST_COSTS: usize = 2000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Change {
    Opened { user: UserId, family: Family },
    Ended { family: Family, outcome: Outcome, cooldown_ms: i64 },
    BreakerCleared { family: Family },
    Granted { story: StoryId, grant: Grant },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pending {
    /// Lets the database take it once, however often it is sent.
    pub id: String,
    pub at: Time,
    pub change: Change,
}

impl Tx<'_> {
    pub fn post(self, team: i64, at: Time, change: Change) -> Result<()> {
        let pending = Pending { id: uuid::Uuid::new_v4().to_string(), at, change };
        self.execute("INSERT INTO outbox VALUES (NULL, ?, ?)", (team, Json(pending))).map(drop)
    }

    /// Oldest first, each with its number.
    pub fn outbox(self, team: i64, after: i64) -> Result<Vec<(i64, Pending)>> {
        let sql = "SELECT id, body FROM outbox WHERE team = ? AND id > ? ORDER BY id LIMIT ?";
        self.rows(sql, (team, after, MOST_CHANGES as i64), |row| Ok((row.get(0)?, row.get::<_, Json<_>>(1)?.0)))
    }

    /// The costs that have changed since they were sent: of one story, or of all that was done under `root`.
    pub fn unsent_costs(self, team: i64, root: Option<&Path>, story: Option<&StoryId>) -> Result<Vec<CostRow>> {
        let of_story = match story {
            Some(_) => {
                "origins.id IN (SELECT id FROM origins WHERE story = ?3 UNION ALL
                        SELECT id FROM declared JOIN origins USING (session) WHERE declared.story = ?3)"
            }
            None => "?3 IS NULL",
        };
        let sql = format!(
            "SELECT origins.id, coalesce(declared.story, origins.story), origins.story, model, origins.cost,
               json_array(session, project, origins.story, vendor, account, api_key, model)
             FROM origins JOIN pools ON pools.id = pool LEFT JOIN declared USING (session)
               LEFT JOIN sent ON team = ?1 AND origin = origins.id
             WHERE {of_story} AND (?2 IS NULL OR substr(project || ?4, 1, length(?2) + 1) = ?2 || ?4)
               AND (sent.cost IS NOT origins.cost OR sent.story IS NOT coalesce(declared.story, origins.story))
             LIMIT {MOST_COSTS}"
        );
        let root = root.map(|root| root.to_string_lossy());
        self.rows(&sql, (team, root, story, std::path::MAIN_SEPARATOR_STR), |row| {
            Ok(CostRow {
                origin: row.get(0)?,
                key: xxhash_rust::xxh3::xxh3_64(row.get_ref(5)?.as_bytes()?) as i64,
                story: row.get(1)?,
                derived: row.get(2)?,
                model: row.get(3)?,
                cost: row.get(4)?,
            })
        })
    }

    pub fn mark_sent(self, team: i64, last_change: i64, costs: &[CostRow]) -> Result<()> {
        self.execute("DELETE FROM outbox WHERE team = ? AND id <= ?", (team, last_change))?;
        let mark = |row: &CostRow| {
            self.execute("REPLACE INTO sent VALUES (?, ?, ?, ?)", (team, row.origin, row.cost, &row.story))
        };
        costs.iter().try_for_each(|row| mark(row).map(drop))
    }
}
