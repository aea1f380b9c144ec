//! SQL Server: openings and breakers, in two tables that other tools may have made and may write.
//!
//! The tables have no place for a change's id, so a change that is sent again is known by its time.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result, anyhow, ensure};
use chrono::NaiveDateTime;
use tiberius::error::Error;
use tiberius::{Client, Config, Row, SqlBrowser, ToSql};
use tokio::net::TcpStream;
use tokio_util::compat::{Compat, TokioAsyncWriteCompatExt};
use xxhash_rust::xxh3::xxh3_64;

use super::*;

const LONGEST_NAME: usize = 128;
/// ISO 8601, which is style 126 to `CONVERT` and means the same in every language setting.
const TIME_FORMAT: &str = "%Y-%m-%dT%H:%M:%S%.f";

pub struct SqlServer {
    connection: Connection,
    openings: Table,
    breakers: Table,
    seen: Seen,
}

struct Connection(Client<Compat<TcpStream>>);

struct Table {
    /// Quoted, with its schema.
    name: String,
    /// Times are cut to this, so that the server never rounds one and it reads back as it was written.
    tick: Span,
}

/// What this transaction has done so far.
#[derive(Default)]
struct Seen {
    /// Once the openings are read, any that is added was decided in this transaction and cannot be a repeat.
    has_read_openings: bool,
    /// Openings may share a tick, so each takes one row of it.
    added: HashMap<(UserId, Family, Time), usize>,
    /// Each breaker as it first was.
    breakers: HashMap<Family, Breaker>,
}

fn quote(name: &str) -> Result<String> {
    ensure!(
        (1..=LONGEST_NAME).contains(&name.encode_utf16().count()),
        "audit.db.schema or tablePrefix makes a name that is empty or over 128 characters"
    );
    Ok(format!("[{}]", name.replace(']', "]]")))
}

/// `datetime` counts in 300ths of a second, so it holds hundredths exactly but not thousandths.
fn tick(decimals: u32) -> Span {
    if decimals < 2 { Span::SECOND } else { Span(10) }
}

impl Table {
    fn stamp(&self, time: Time) -> String {
        time.floor(self.tick).utc().format(TIME_FORMAT).to_string()
    }
}

/// Every column is asked for as text, since other tools choose their own types.
fn text(row: &Row, column: usize) -> Result<Option<&str>> {
    Ok(row.try_get(column)?)
}

fn number(row: &Row, column: usize) -> Result<i64> {
    Ok(text(row, column)?.map_or(Ok(0), str::parse)?)
}

fn time(row: &Row, column: usize) -> Result<Option<Time>> {
    let read = text(row, column)?.map(|text| NaiveDateTime::parse_from_str(text, TIME_FORMAT)).transpose()?;
    Ok(read.map(|time| time.and_utc().into()))
}

/// The server's own words, without the driver's wrapping.
fn plain(error: Error) -> anyhow::Error {
    match error {
        Error::Server(error) => anyhow!("{}", error.message()),
        Error::Tls(cause) => anyhow!("{cause}; check Encrypt, HostNameInCertificate and TrustServerCertificate"),
        other => other.into(),
    }
}

impl Connection {
    async fn open(mut config: Config) -> Result<Connection> {
        let dial = async |config: Config| {
            let stream = TcpStream::connect_named(&config).await?;
            Client::connect(config, stream.compat_write()).await
        };
        let client = match dial(config.clone()).await {
            // Azure's gateway passes a client on to the node that has its database.
            Err(Error::Routing { host, port }) => {
                config.host(host.split('\\').next().unwrap_or_default());
                config.port(port);
                dial(config).await
            }
            other => other,
        };
        client.map(Connection).map_err(plain)
    }

    /// For what cannot run inside `sp_executesql`, as a statement with values does.
    fn batch(&mut self, wait: &Waiter, sql: &str) -> Result<()> {
        wait.on(async { self.0.simple_query(sql).await.map_err(plain)?.into_results().await.map_err(plain) }).map(drop)
    }

    fn query(&mut self, wait: &Waiter, sql: &str, values: &[&dyn ToSql]) -> Result<Vec<Row>> {
        let results = async { self.0.query(sql, values).await.map_err(plain)?.into_results().await.map_err(plain) };
        Ok(wait.on(results)?.into_iter().flatten().collect())
    }

    fn begin(&mut self, wait: &Waiter, scope: &str, locks: &[String]) -> Result<()> {
        self.batch(
            wait,
            "SET XACT_ABORT ON; SET LOCK_TIMEOUT 3000; SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN TRANSACTION",
        )?;
        // In one order everywhere, so that no two transactions wait for each other. Most collations ignore case.
        let key = |name| format!("usage-governor/{:x}", xxh3_64(format!("{scope}{name}").to_lowercase().as_bytes()));
        for key in locks.iter().map(key).collect::<BTreeSet<_>>() {
            let sql = "DECLARE @status int;
                       EXEC @status = sp_getapplock @Resource = @P1, @LockMode = 'Exclusive';
                       SELECT CONVERT(varchar(40), @status)";
            let row = self.query(wait, sql, &[&key])?.pop().context("it did not answer for a lock")?;
            ensure!(number(&row, 0)? >= 0, "another machine holds a lock that this one needs");
        }
        Ok(())
    }

    /// `None` if there is no such table.
    fn table(&mut self, wait: &Waiter, name: &str, time_column: &str) -> Result<Option<Table>> {
        let sql = "SELECT CONVERT(varchar(40), OBJECT_ID(@P1)),
                     CONVERT(varchar(40), (SELECT scale FROM sys.columns WHERE object_id = OBJECT_ID(@P1) AND name = @P2))";
        let row = self.query(wait, sql, &[&name, &time_column])?.pop().context("it did not describe its tables")?;
        let table = Table { name: name.into(), tick: tick(number(&row, 1)?.try_into()?) };
        Ok(text(&row, 0)?.map(|_| table))
    }

    /// Creates only what is missing, so that a login that may not create anything works once the tables exist.
    fn table_or_create(&mut self, wait: &Waiter, schema: &str, name: &str, layout: Layout) -> Result<Table> {
        let quoted_schema = quote(schema)?;
        let name = format!("{quoted_schema}.{}", quote(name)?);
        if let Some(table) = self.table(wait, &name, layout.time_column)? {
            return Ok(table);
        }
        self.begin(wait, &quoted_schema, &["tables".into()])?;
        if self.query(wait, "SELECT name FROM sys.schemas WHERE name = @P1", &[&schema])?.is_empty() {
            self.batch(wait, &format!("CREATE SCHEMA {quoted_schema}"))?;
        }
        if self.table(wait, &name, layout.time_column)?.is_none() {
            layout.create.iter().try_for_each(|sql| self.batch(wait, &sql.replace("{table}", &name)))?;
        }
        self.batch(wait, "COMMIT TRANSACTION")?;
        self.table(wait, &name, layout.time_column)?.with_context(|| format!("this login may not see {name}"))
    }
}

struct Layout {
    time_column: &'static str,
    create: &'static [&'static str],
}

const RATE_LOG: Layout = Layout {
    time_column: "Timestamp",
    create: &[
        "CREATE TABLE {table} (
           [Timestamp] datetime2 NOT NULL, UserId nvarchar(400) NOT NULL, AgentFamily nvarchar(400) NOT NULL)",
        "CREATE CLUSTERED INDEX ByUser ON {table} (UserId, [Timestamp])",
    ],
};

const BREAKER_STATE: Layout = Layout {
    time_column: "LastFailureTimestamp",
    create: &["CREATE TABLE {table} (
                 AgentFamily nvarchar(400) NOT NULL PRIMARY KEY, ConsecutiveFailures int NOT NULL,
                 LastFailureTimestamp datetime2 NULL, Tripped bit NOT NULL, TripTimestamp datetime2 NULL)"],
};

impl SqlServer {
    pub fn connect(wait: &Waiter, text: &str, database: &Database) -> Result<SqlServer> {
        let mut connection = wait.on(Connection::open(odbc::parse(text)?.config))?;
        let mut table = |name, layout| {
            connection.table_or_create(wait, &database.schema, &format!("{}{name}", database.table_prefix), layout)
        };
        let (openings, breakers) = (table("RateLog", RATE_LOG)?, table("CircuitBreakerState", BREAKER_STATE)?);
        Ok(SqlServer { connection, openings, breakers, seen: Seen::default() })
    }

    fn now(&mut self, wait: &Waiter) -> Result<Time> {
        let rows = self.connection.query(wait, "SELECT CONVERT(varchar(40), SYSUTCDATETIME(), 126)", &[])?;
        rows.first().map_or(Ok(None), |row| time(row, 0))?.context("it did not tell the time")
    }
}

impl Backend for SqlServer {
    fn begin(&mut self, wait: &Waiter, locks: &[String]) -> Result<Time> {
        self.seen = Seen::default();
        self.connection.begin(wait, &self.openings.name, locks)?;
        self.now(wait)
    }

    fn commit(&mut self, wait: &Waiter) -> Result<()> {
        self.connection.batch(wait, "COMMIT TRANSACTION")
    }

    fn is_new(&mut self, _: &Waiter, _: &str) -> Result<bool> {
        Ok(true)
    }

    fn add_opening(&mut self, wait: &Waiter, user: &UserId, family: &Family, at: Time) -> Result<()> {
        let (Table { name, tick }, stamp) = (&self.openings, self.openings.stamp(at));
        let values: [&dyn ToSql; 3] = [&stamp, &&**user, &&**family];
        if !self.seen.has_read_openings {
            let sql = format!(
                "SELECT UserId FROM {name}
                 WHERE [Timestamp] = CONVERT(datetime2, @P1, 126) AND UserId = @P2 AND AgentFamily = @P3"
            );
            let stored = self.connection.query(wait, &sql, &values)?.len();
            let added = self.seen.added.entry((user.clone(), family.clone(), at.floor(*tick))).or_default();
            *added += 1;
            if stored >= *added {
                return Ok(());
            }
        }
        let sql = format!("INSERT INTO {name} ([Timestamp], UserId, AgentFamily) VALUES (@P1, @P2, @P3)");
        self.connection.query(wait, &sql, &values).map(drop)
    }

    fn openings(&mut self, wait: &Waiter, user: &UserId, after: Time) -> Result<Vec<Time>> {
        self.seen.has_read_openings = true;
        let sql = format!(
            "SELECT CONVERT(varchar(40), [Timestamp], 126) FROM {}
             WHERE UserId = @P1 AND [Timestamp] > CONVERT(datetime2, @P2, 126) ORDER BY [Timestamp]",
            self.openings.name
        );
        let rows = self.connection.query(wait, &sql, &[&&**user, &self.openings.stamp(after)])?;
        rows.iter().filter_map(|row| time(row, 0).transpose()).collect()
    }

    fn breaker(&mut self, wait: &Waiter, family: &Family) -> Result<Breaker> {
        let sql = format!(
            "SELECT CONVERT(varchar(40), ConsecutiveFailures), CONVERT(varchar(40), LastFailureTimestamp, 126),
               CONVERT(varchar(40), CONVERT(int, Tripped)), CONVERT(varchar(40), TripTimestamp, 126)
             FROM {} WHERE AgentFamily = @P1 ORDER BY LastFailureTimestamp",
            self.breakers.name
        );
        let mut state = Breaker::default();
        if let Some(row) = self.connection.query(wait, &sql, &[&&**family])?.pop() {
            state.failures = number(&row, 0)?.try_into().unwrap_or_default();
            state.last_failure = time(&row, 1)?;
            if number(&row, 2)? != 0 {
                // A trip with no time has no cooldown to wait out, so it stands until it is reset.
                state.tripped_at = Some(time(&row, 3)?.or(state.last_failure).map_or_else(|| self.now(wait), Ok)?);
            }
        }
        self.seen.breakers.entry(family.clone()).or_insert(state);
        Ok(state)
    }

    fn set_breaker(&mut self, wait: &Waiter, family: &Family, state: Option<Breaker>) -> Result<()> {
        let (table @ Table { name, .. }, key) = (&self.breakers, &**family);
        let Some(state) = state else {
            return self
                .connection
                .query(wait, &format!("DELETE FROM {name} WHERE AgentFamily = @P1"), &[&key])
                .map(drop);
        };
        // If the row began with this very failure as its last, it already held this one and all that were sent before.
        let last = state.last_failure.map(|at| at.floor(table.tick));
        let state = self.seen.breakers.get(family).filter(|first| first.last_failure == last).unwrap_or(&state);
        let [last, tripped] = [state.last_failure, state.tripped_at].map(|at| at.map(|at| table.stamp(at)));
        // The range lock keeps out other tools, which do not take our named locks.
        let sql = format!(
            "INSERT INTO {name} (AgentFamily, ConsecutiveFailures, LastFailureTimestamp, Tripped, TripTimestamp)
               SELECT @P1, @P2, @P3, @P4, @P5
               WHERE NOT EXISTS (SELECT 1 FROM {name} WITH (UPDLOCK, HOLDLOCK) WHERE AgentFamily = @P1);
             UPDATE {name} SET ConsecutiveFailures = @P2, LastFailureTimestamp = @P3, Tripped = @P4, TripTimestamp = @P5
               WHERE AgentFamily = @P1"
        );
        let (failures, is_tripped) = (i32::try_from(state.failures)?, i32::from(tripped.is_some()));
        self.connection.query(wait, &sql, &[&key, &failures, &last, &is_tripped, &tripped]).map(drop)
    }

    fn stories(&mut self) -> Option<&mut dyn Stories> {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_cut_to_what_its_column_holds_exactly() {
        let stamp = |decimals| Table { name: String::new(), tick: tick(decimals) }.stamp(Time(59_999));
        assert_eq!(
            [0, 3, 7].map(stamp),
            ["00:00:59", "00:00:59.990", "00:00:59.990"].map(|t| format!("1970-01-01T{t}"))
        );
    }

    #[test]
    fn a_name_cannot_leave_its_brackets() {
        assert_eq!(quote("a]; DROP TABLE b --").unwrap(), "[a]]; DROP TABLE b --]");
    }
}
