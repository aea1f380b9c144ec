//! What each session has been doing.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Tx;
use super::columns::Json;
use crate::model::*;
use crate::policy::Session;

/// A session that has not changed for this long is a new one if it returns.
const SESSIONS_KEPT: Span = Span::days(30);

/// A session's newest request on its own thread.
#[derive(Clone, Debug)]
pub struct Activity {
    pub at: Time,
    pub context: Tokens,
    pub origin: Origin,
    pub log: Option<PathBuf>,
}

impl Tx<'_> {
    /// A time that a wrong clock put ahead must not outrank all that follows.
    pub(super) fn note_activity(self, request: &Request, origin: i64, now: Time) -> Result<()> {
        let sql = "INSERT INTO activity VALUES (?1, ?2, ?3, ?4, NULL)
                   ON CONFLICT DO UPDATE SET at = ?2, context = ?3, origin = ?4 WHERE at <= ?2 OR at > ?5";
        self.execute(sql, (&request.origin.session, request.at.min(now), request.usage.total(), origin, now)).map(drop)
    }

    pub fn note_log(self, session: &SessionId, log: &Path) -> Result<()> {
        self.execute("UPDATE activity SET log = ?2 WHERE session = ?1 AND log IS NOT ?2", (session, log.to_str()))
            .map(drop)
    }

    /// The log of the vendor's newest request on a subscription.
    pub fn newest_log(self, vendor: Vendor) -> Result<Option<PathBuf>> {
        let sql = "SELECT log FROM activity JOIN origins ON origins.id = origin JOIN pools ON pools.id = pool
                   WHERE vendor = ? AND NOT api_key AND log IS NOT NULL ORDER BY at DESC LIMIT 1";
        self.row(sql, [vendor], |row| row.get::<_, String>(0).map(Into::into))
    }

    pub fn session(self, id: &SessionId) -> Result<Option<Session>> {
        self.row("SELECT body FROM sessions WHERE id = ?", [id], |row| row.get(0).map(|Json(body)| body))
    }

    pub fn save_session(self, id: &SessionId, session: &Session, now: Time) -> Result<()> {
        if let Some(story) = &session.declared_story {
            self.execute("INSERT OR IGNORE INTO declared VALUES (?, ?)", (id, story))?;
        }
        self.execute("REPLACE INTO sessions VALUES (?, ?, ?)", (id, now, Json(session))).map(drop)
    }

    pub fn declared_story(self, id: &SessionId) -> Result<Option<StoryId>> {
        self.row("SELECT story FROM declared WHERE session = ?", [id], |row| row.get(0))
    }

    pub fn drop_old_sessions(self, now: Time) -> Result<()> {
        self.execute("DELETE FROM sessions WHERE changed < ?", [now - SESSIONS_KEPT]).map(drop)
    }

    pub fn session_cost(self, id: &SessionId) -> Result<Money> {
        let sum = self.row("SELECT total(cost) FROM origins WHERE session = ?", [id], |row| row.get(0))?;
        Ok(sum.unwrap_or_default())
    }

    /// A request counts toward its declared story and its derived one, so that a new name is no way out.
    pub fn story_cost(self, story: &StoryId) -> Result<Money> {
        let sql = "SELECT (SELECT total(cost) FROM origins WHERE story = ?1) + (SELECT total(cost)
                   FROM declared JOIN origins USING (session) WHERE declared.story = ?1 AND origins.story IS NOT ?1)";
        Ok(self.row(sql, [story], |row| row.get(0))?.unwrap_or_default())
    }

    /// The stories of the sessions that have spent since `since`, with their projects.
    pub fn active_stories(self, since: Time) -> Result<BTreeSet<(StoryId, Option<String>)>> {
        let sql = "SELECT origins.story, declared.story, project FROM activity JOIN origins ON origins.id = origin
                   LEFT JOIN declared ON declared.session = activity.session WHERE at >= ?";
        let rows: Vec<(Option<StoryId>, Option<StoryId>, Option<String>)> =
            self.rows(sql, [since], |row| row.try_into())?;
        let pairs = rows.into_iter().flat_map(|(derived, declared, project)| {
            derived.into_iter().chain(declared).map(move |story| (story, project.clone()))
        });
        Ok(pairs.collect())
    }

    pub fn activity(self, session: &SessionId) -> Result<Option<Activity>> {
        let sql = "SELECT at, context, origin, log FROM activity WHERE session = ?";
        let found: Option<(Time, Tokens, i64, Option<String>)> = self.row(sql, [session], |row| row.try_into())?;
        let Some((at, context, origin, log)) = found else { return Ok(None) };
        Ok(Some(Activity { at, context, origin: self.origin(origin)?, log: log.map(Into::into) }))
    }
}
