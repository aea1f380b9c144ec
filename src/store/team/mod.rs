//! The databases that a team shares. A back end stores and counts, and decides nothing.
//!
//! Every time that crosses this boundary is on the database's clock.

pub mod odbc;
mod postgres;
mod sqlserver;

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use crate::config::Database;
use crate::model::*;
use crate::policy::{Breaker, Grant};

/// For all that one call of the governor asks of the database.
pub const TIME_LIMIT: Duration = Duration::from_secs(3);

pub trait Backend: Send {
    /// Begins a transaction that has the named things to itself, and tells the time.
    fn begin(&mut self, wait: &Waiter, locks: &[String]) -> Result<Time>;
    fn commit(&mut self, wait: &Waiter) -> Result<()>;
    /// Whether the change with this id has not been taken before. A back end that cannot tell says yes.
    fn is_new(&mut self, wait: &Waiter, id: &str) -> Result<bool>;
    fn remembers_changes(&self) -> bool {
        false
    }
    fn add_opening(&mut self, wait: &Waiter, user: &UserId, family: &Family, at: Time) -> Result<()>;
    /// Oldest first.
    fn openings(&mut self, wait: &Waiter, user: &UserId, after: Time) -> Result<Vec<Time>>;
    fn breaker(&mut self, wait: &Waiter, family: &Family) -> Result<Breaker>;
    /// `None` deletes it.
    fn set_breaker(&mut self, wait: &Waiter, family: &Family, state: Option<Breaker>) -> Result<()>;
    /// `None` for a back end that shares only openings and breakers.
    fn stories(&mut self) -> Option<&mut dyn Stories>;
}

/// Costs and holds are sent as they stand, not as changes, so sending one twice is harmless.
pub trait Stories {
    fn put_costs(&mut self, wait: &Waiter, machine: &str, user: &UserId, costs: &[CostRow]) -> Result<()>;
    /// Replaces this machine's holds on `stories`.
    fn put_holds(&mut self, wait: &Waiter, machine: &str, stories: &[StoryId], holds: &[HoldRow]) -> Result<()>;
    fn add_grant(&mut self, wait: &Waiter, machine: &str, story: &StoryId, grant: &Grant) -> Result<()>;
    /// What every machine but this one has on each story, in order.
    fn elsewhere(&mut self, wait: &Waiter, machine: &str, stories: &[StoryId]) -> Result<Vec<Elsewhere>>;
    fn totals(&mut self, wait: &Waiter) -> Result<Vec<TeamRow>>;
}

#[derive(Clone, Debug)]
pub struct CostRow {
    /// Its id in the local store, and one that outlives that store.
    pub origin: i64,
    pub key: i64,
    pub story: Option<StoryId>,
    /// It counts toward this story's ceiling too.
    pub derived: Option<StoryId>,
    pub model: ModelId,
    pub cost: Money,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HoldRow {
    pub story: StoryId,
    pub left: Money,
    pub expires_at: Time,
}

/// Holds and grants are amounts, each with its expiry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Elsewhere {
    pub cost: Money,
    pub holds: Vec<(Money, Time)>,
    pub grants: Vec<(Money, Time)>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TeamRow {
    pub story: Option<StoryId>,
    pub user: UserId,
    pub model: ModelId,
    pub cost_usd: Money,
}

pub fn connect(wait: &Waiter, database: &Database) -> Result<Box<dyn Backend>> {
    match database.secret().context("no connection string is set")? {
        url if postgres::is_url(url) => Ok(Box::new(postgres::Postgres::connect(wait, url, database)?)),
        text => Ok(Box::new(sqlserver::SqlServer::connect(wait, text, database)?)),
    }
}

/// The server and database that a connection string names, and nothing else of it.
pub fn describe(database: &Database) -> Result<String> {
    match database.secret().context("no connection string is set")? {
        url if postgres::is_url(url) => postgres::describe(url),
        text => Ok(odbc::parse(text)?.place),
    }
}

/// Runs the drivers' futures for the synchronous core, until one deadline.
pub struct Waiter {
    runtime: Option<tokio::runtime::Runtime>,
    deadline: Cell<Instant>,
}

impl Waiter {
    pub fn new() -> Result<Waiter> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Waiter { runtime: Some(runtime), deadline: Instant::now().into() })
    }

    pub fn start_clock(&self) {
        self.deadline.set(Instant::now() + TIME_LIMIT);
    }

    fn on<T, E: Into<anyhow::Error>>(&self, work: impl Future<Output = Result<T, E>>) -> Result<T> {
        let limited = async { tokio::time::timeout_at(self.deadline.get().into(), work).await };
        let outcome = self.runtime.as_ref().context("the connection is closed")?.block_on(limited);
        outcome.map_err(|_| anyhow!("no answer within 3 seconds"))?.map_err(Into::into)
    }
}

impl Drop for Waiter {
    /// A name lookup that hangs cannot be cancelled, so it is not waited for.
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(tokio::runtime::Runtime::shutdown_background);
    }
}
