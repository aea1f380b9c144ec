//! The SQLite file that every process of one user shares.

mod audit;
mod columns;
mod documents;
mod faults;
mod files;
mod journal;
mod ledger;
mod lock;
pub mod mirrors;
mod outbox;
mod repair;
mod schema;
mod sessions;
pub mod team;

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::Result;
pub use faults::Damaged;
use faults::explain;
pub use files::LogProblem;
pub use ledger::{Added, Spending};
pub use lock::Lock;
pub use outbox::{Change, Pending};
pub use repair::Rebuilt;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, Params, Row};
pub use sessions::Activity;

use crate::config::Home;

const FILE: &str = "governor.db";
const LOCK_WAIT: Duration = Duration::from_secs(5);
/// A writer that pauses this long lets a waiting one in.
pub const LOOK_FOR_TURN_EVERY: Duration = Duration::from_millis(1);
/// A hook opens the store anew each time, and its first read costs in proportion to the log's length.
const CHECKPOINT_PAGES: u32 = 128;

pub struct Store {
    connection: Connection,
    home: Home,
    /// Whether the running transaction has journalled anything.
    journalled: Cell<bool>,
}

/// An open transaction. Every query is a method of it.
#[derive(Clone, Copy)]
pub struct Tx<'a> {
    connection: &'a Connection,
    journalled: &'a Cell<bool>,
}

pub struct Bulk<'a>(&'a Store);

impl Drop for Bulk<'_> {
    fn drop(&mut self) {
        self.0.tune().ok();
    }
}

impl Store {
    pub fn open(home: &Home) -> Result<Store> {
        let store = Store::connect(home)?;
        schema::migrate(&store.connection, home).and_then(|()| store.tune()).map_err(|error| explain(error, home))?;
        Ok(store)
    }

    fn connect(home: &Home) -> Result<Store> {
        // SQLite gives its side files the permissions of this one.
        let path = home.create_once(FILE, "")?;
        let connect = || -> Result<Connection> {
            let mut connection = Connection::open(&path)?;
            connection.busy_handler(Some(wait_for_turn))?;
            connection.set_prepared_statement_cache_capacity(64);
            // Otherwise a statement is planned again for each new value in it.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
            // Otherwise the last process to close would sync the disk, and that is usually a hook.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            Ok(connection)
        };
        let connection = connect().map_err(|error| explain(error, home))?;
        Ok(Store { connection, home: home.clone(), journalled: Cell::default() })
    }

    fn tune(&self) -> Result<()> {
        Ok(self.connection.execute_batch(&format!(
            "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = {CHECKPOINT_PAGES}; PRAGMA cache_size = -2000;
             PRAGMA journal_size_limit = 1048576; PRAGMA shrink_memory"
        ))?)
    }

    /// Until it is dropped, many writes cost less and the store takes more memory.
    pub fn bulk_mode(&self, is_wanted: bool) -> Result<Option<Bulk<'_>>> {
        let begin = || self.connection.execute_batch("PRAGMA cache_size = -8000; PRAGMA wal_autocheckpoint = 1000");
        Ok(is_wanted.then(begin).transpose()?.map(|()| Bulk(self)))
    }

    /// A number that changes whenever another connection has written.
    pub fn others_writes(&self) -> Result<i64> {
        self.read(|tx| Ok(tx.row("PRAGMA data_version", [], |row| row.get(0))?.unwrap_or_default()))
    }

    /// Runs `work` on one consistent view. It never waits for a writer.
    pub fn read<T>(&self, work: impl FnOnce(Tx) -> Result<T>) -> Result<T> {
        self.transaction("BEGIN", work)
    }

    /// Runs `work` as the only writer. All of it is stored, or none.
    pub fn write<T>(&self, work: impl FnOnce(Tx) -> Result<T>) -> Result<T> {
        self.mirrored(self.transaction("BEGIN IMMEDIATE", work))
    }

    /// For work that seldom writes: it waits for no writer unless it has to, and then it is run again from the start.
    pub fn write_if_needed<T>(&self, work: impl Fn(Tx) -> Result<T>) -> Result<T> {
        match self.transaction("BEGIN", &work) {
            Err(error) if failure_code(&error) == Some(ErrorCode::DatabaseBusy) => self.write(work),
            answer => self.mirrored(answer),
        }
    }

    /// A decision stands without its mirror, which every full scan catches up and reports on.
    fn mirrored<T>(&self, answer: Result<T>) -> Result<T> {
        if self.journalled.take() && answer.is_ok() {
            self.mirror_journal().ok();
        }
        answer
    }

    fn transaction<T>(&self, begin: &str, work: impl FnOnce(Tx) -> Result<T>) -> Result<T> {
        let tx = Tx { connection: &self.connection, journalled: &self.journalled };
        let roll_back = || self.connection.is_autocommit() || tx.execute("ROLLBACK", []).is_ok();
        // A panic in earlier work may have left its transaction open.
        roll_back();
        let outcome =
            tx.execute(begin, []).and_then(|_| work(tx)).and_then(|value| tx.execute("COMMIT", []).map(|_| value));
        roll_back();
        outcome.map_err(|error| explain(error, &self.home))
    }
}

impl Tx<'_> {
    fn execute(self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }

    /// Gives the new row's id.
    fn insert(self, sql: &str, params: impl Params) -> Result<i64> {
        self.execute(sql, params).map(|_| self.connection.last_insert_rowid())
    }

    fn rows<T>(self, sql: &str, params: impl Params, row: impl FnMut(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        Ok(self.connection.prepare_cached(sql)?.query_map(params, row)?.collect::<Result<_, _>>()?)
    }

    fn row<T>(
        self,
        sql: &str,
        params: impl Params,
        row: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(rusqlite::OptionalExtension::optional(self.connection.prepare_cached(sql)?.query_row(params, row))?)
    }
}

/// SQLite's own waits grow to 100 ms, and would miss every pause in an import.
fn wait_for_turn(tries: i32) -> bool {
    thread_local!(static BEGAN: Cell<Instant> = Instant::now().into());
    if tries == 0 {
        BEGAN.set(Instant::now());
    }
    std::thread::sleep(LOOK_FOR_TURN_EVERY.min(Duration::from_micros(100) * (tries.unsigned_abs() + 1)));
    BEGAN.get().elapsed() < LOCK_WAIT
}

fn failure_code(error: &anyhow::Error) -> Option<ErrorCode> {
    error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code)
}
