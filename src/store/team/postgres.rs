//! PostgreSQL: openings, breakers, story cost, holds and grants.

use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::Url;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, NoTls, Row, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;
use xxhash_rust::xxh3::xxh3_64;

use super::*;

const VERSION: i32 = 1;
const TABLES: [&str; 7] = ["changes", "openings", "breakers", "costs", "holds", "grants", "version"];
/// PostgreSQL cuts a longer name short without a word.
const LONGEST_NAME: usize = 63;

pub struct Postgres {
    client: Client,
    /// What each `{table}` in a statement stands for.
    names: Vec<(String, String)>,
}

pub fn is_url(text: &str) -> bool {
    text.starts_with("postgres://") || text.starts_with("postgresql://")
}

pub fn describe(url: &str) -> Result<String> {
    let (config, _) = parse(url)?;
    let hosts = config.get_hosts().iter().map(|host| match host {
        tokio_postgres::config::Host::Tcp(name) => name.clone(),
        #[cfg(unix)]
        tokio_postgres::config::Host::Unix(folder) => folder.display().to_string(),
    });
    let hosts: Vec<_> = hosts.chain(config.get_hostaddrs().iter().map(ToString::to_string)).collect();
    let name = config.get_dbname().or(config.get_user()).unwrap_or("(default)");
    Ok(format!(
        "PostgreSQL database {name} on {} port {}",
        hosts.join(", "),
        config.get_ports().last().unwrap_or(&5432)
    ))
}

/// The driver's own complaints could quote a password, so they are dropped.
fn parse(text: &str) -> Result<(Config, Option<String>)> {
    let bad = || {
        anyhow!(
            "audit.db.connectionString is not a URL that can be used; percent-encode its password, and check its options"
        )
    };
    let mut url = Url::parse(text).map_err(|_| bad())?;
    // What follows a stray `/`, `?` or `#` in a password would be taken for a name, and shown.
    ensure!(!url.path().contains('@') && url.fragment().is_none(), bad());
    // Here a plus is no space.
    url.set_query(url.query().map(|query| query.replace('+', "%2B")).as_deref());
    let mut options: std::collections::BTreeMap<_, _> = url.query_pairs().into_owned().collect();
    let roots = options.remove("sslrootcert");
    // TLS always verifies the server, so the driver's `require` is libpq's `verify-full`.
    let mode = options.entry("sslmode".into()).or_insert(if roots.is_some() { "require" } else { "disable" }.into());
    if mode.starts_with("verify-") {
        *mode = "require".into();
    }
    let encode =
        |text: &str| percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string();
    let query: Vec<_> = options.iter().map(|(key, value)| format!("{key}={}", encode(value))).collect();
    url.set_query(Some(&query.join("&")));
    Ok((url.as_str().parse().map_err(|_| bad())?, roots.filter(|roots| roots != "system")))
}

fn tls(roots: Option<String>) -> Result<MakeRustlsConnect> {
    let builder = rustls::ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?;
    let builder = match roots {
        None => rustls_platform_verifier::BuilderVerifierExt::with_platform_verifier(builder)?,
        Some(file) => {
            let mut store = rustls::RootCertStore::empty();
            let certificates = CertificateDer::pem_file_iter(&file).context("cannot read the file in sslrootcert")?;
            store.add_parsable_certificates(certificates.flatten());
            builder.with_root_certificates(store)
        }
    };
    Ok(MakeRustlsConnect::new(builder.with_no_client_auth()))
}

fn quote(name: &str) -> Result<String> {
    ensure!(
        (1..=LONGEST_NAME).contains(&name.len()),
        "audit.db.schema or tablePrefix makes a name that is empty or over 63 bytes"
    );
    Ok(format!("\"{}\"", name.replace('"', "\"\"")))
}

fn stamp(time: Time) -> SystemTime {
    time.utc().into()
}

fn time(stamp: SystemTime) -> Time {
    chrono::DateTime::<chrono::Utc>::from(stamp).into()
}

fn texts<'a>(ids: impl IntoIterator<Item = &'a StoryId>) -> Vec<&'a str> {
    ids.into_iter().map(|id| &**id).collect()
}

impl Postgres {
    pub fn connect(wait: &Waiter, url: &str, database: &Database) -> Result<Postgres> {
        let ((config, roots), schema) = (parse(url)?, quote(&database.schema)?);
        let name = |table| {
            Ok((format!("{{{table}}}"), format!("{schema}.{}", quote(&format!("{}{table}", database.table_prefix))?)))
        };
        let names = TABLES.into_iter().map(name).collect::<Result<_>>()?;
        let client = wait.on(async {
            anyhow::Ok(if config.get_ssl_mode() == tokio_postgres::config::SslMode::Disable {
                let (client, connection) = config.connect(NoTls).await?;
                tokio::spawn(connection);
                client
            } else {
                let (client, connection) = config.connect(tls(roots)?).await?;
                tokio::spawn(connection);
                client
            })
        })?;
        let mut postgres = Postgres { client, names };
        // A team has far more idle agents than a server has connections. The setting came with PostgreSQL 14.
        wait.on(postgres.client.batch_execute(
            "SELECT set_config(name, '30s', false) FROM (VALUES ('idle_session_timeout')) AS setting (name)
             WHERE current_setting(name, true) IS NOT NULL",
        ))?;
        postgres.create_tables(wait, &schema)?;
        Ok(postgres)
    }

    /// Only where they are missing, so that a role that may not create anything works once they exist.
    fn create_tables(&mut self, wait: &Waiter, schema: &str) -> Result<()> {
        let exists = |postgres: &Postgres, lookup: &str, name: &str| {
            let rows =
                postgres.query(wait, &format!("SELECT 1 WHERE {lookup}($1) IS NOT NULL"), &[(&name, Type::TEXT)]);
            rows.map(|rows| !rows.is_empty())
        };
        let version_table = self.sql("{version}");
        if !exists(self, "to_regclass", &version_table)? {
            // Outside a transaction, so that each look at the catalogue is a new one.
            let key = xxh3_64(schema.as_bytes()) as i64;
            wait.on(self.client.batch_execute(&format!("SELECT pg_advisory_lock({key})")))?;
            if !exists(self, "to_regnamespace", schema)? {
                wait.on(self.client.batch_execute(&format!("CREATE SCHEMA {schema}")))?;
            }
            if !exists(self, "to_regclass", &version_table)? {
                wait.on(self.client.batch_execute(&self.sql(include_str!("postgres.sql"))))?;
            }
            wait.on(self.client.batch_execute(&format!("SELECT pg_advisory_unlock({key})")))?;
        }
        let found: Option<i32> = self.query(wait, "SELECT max(version) FROM {version}", &[])?[0].try_get(0)?;
        ensure!(found <= Some(VERSION), "its tables are from a newer usage-governor; upgrade this one");
        Ok(())
    }

    /// In one pass, so that a name which holds braces stays a name.
    fn sql(&self, statement: &str) -> String {
        let named = |part: &str| {
            let found = self.names.iter().find_map(|(mark, name)| Some(format!("{}{name}", part.strip_suffix(mark)?)));
            found.unwrap_or(part.into())
        };
        statement.split_inclusive('}').map(named).collect()
    }

    fn query(&self, wait: &Waiter, statement: &str, values: &[(&(dyn ToSql + Sync), Type)]) -> Result<Vec<Row>> {
        wait.on(self.client.query_typed(&self.sql(statement), values))
    }
}

impl Backend for Postgres {
    fn begin(&mut self, wait: &Waiter, locks: &[String]) -> Result<Time> {
        // In one order everywhere, so that no two transactions wait for each other.
        let keys: std::collections::BTreeSet<_> =
            locks.iter().map(|name| xxh3_64(format!("{}{name}", self.names[0].1).as_bytes()) as i64).collect();
        let locks: String = keys.iter().map(|key| format!("SELECT pg_advisory_xact_lock({key});")).collect();
        // A laptop that sleeps in mid-transaction must lose its locks before those who wait for them give up.
        let replies = wait.on(self.client.simple_query(&format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 2000;
             SET LOCAL statement_timeout = 3000; {locks} SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint"
        )))?;
        let now = replies
            .iter()
            .rev()
            .find_map(|reply| if let SimpleQueryMessage::Row(row) = reply { row.get(0) } else { None });
        Ok(Time(now.context("it did not tell the time")?.parse()?))
    }

    fn commit(&mut self, wait: &Waiter) -> Result<()> {
        wait.on(self.client.batch_execute("COMMIT"))
    }

    fn is_new(&mut self, wait: &Waiter, id: &str) -> Result<bool> {
        let sql = "INSERT INTO {changes} (id) VALUES ($1) ON CONFLICT DO NOTHING RETURNING 1";
        Ok(!self.query(wait, sql, &[(&id, Type::TEXT)])?.is_empty())
    }

    fn remembers_changes(&self) -> bool {
        true
    }

    fn add_opening(&mut self, wait: &Waiter, user: &UserId, family: &Family, at: Time) -> Result<()> {
        let sql = "INSERT INTO {openings} VALUES ($1, $2, $3)";
        self.query(wait, sql, &[(&&**user, Type::TEXT), (&&**family, Type::TEXT), (&stamp(at), Type::TIMESTAMPTZ)])
            .map(drop)
    }

    fn openings(&mut self, wait: &Waiter, user: &UserId, after: Time) -> Result<Vec<Time>> {
        let sql = "SELECT at FROM {openings} WHERE user_id = $1 AND at > $2 ORDER BY at";
        let rows = self.query(wait, sql, &[(&&**user, Type::TEXT), (&stamp(after), Type::TIMESTAMPTZ)])?;
        rows.iter().map(|row| Ok(time(row.try_get(0)?))).collect()
    }

    fn breaker(&mut self, wait: &Waiter, family: &Family) -> Result<Breaker> {
        let sql = "SELECT failures, last_failure, tripped_at FROM {breakers} WHERE family = $1";
        let Some(row) = self.query(wait, sql, &[(&&**family, Type::TEXT)])?.pop() else {
            return Ok(Breaker::default());
        };
        let at = |column| row.try_get::<_, Option<SystemTime>>(column).map(|stamp| stamp.map(time));
        Ok(Breaker { failures: row.try_get::<_, i64>(0)?.try_into()?, last_failure: at(1)?, tripped_at: at(2)? })
    }

    fn set_breaker(&mut self, wait: &Waiter, family: &Family, state: Option<Breaker>) -> Result<()> {
        let family = (&&**family as _, Type::TEXT);
        let Some(Breaker { failures, last_failure, tripped_at }) = state else {
            return self.query(wait, "DELETE FROM {breakers} WHERE family = $1", &[family]).map(drop);
        };
        let sql = "INSERT INTO {breakers} VALUES ($1, $2, $3, $4)
                   ON CONFLICT (family) DO UPDATE SET failures = $2, last_failure = $3, tripped_at = $4";
        let [last, tripped] = [last_failure, tripped_at].map(|at| at.map(stamp));
        let values =
            [family, (&i64::from(failures), Type::INT8), (&last, Type::TIMESTAMPTZ), (&tripped, Type::TIMESTAMPTZ)];
        self.query(wait, sql, &values).map(drop)
    }

    fn stories(&mut self) -> Option<&mut dyn Stories> {
        Some(self)
    }
}

impl Stories for Postgres {
    fn put_costs(&mut self, wait: &Waiter, machine: &str, user: &UserId, costs: &[CostRow]) -> Result<()> {
        // A machine whose store was rebuilt has forgotten what its sessions declared, and must not erase that here.
        let sql = "INSERT INTO {costs} AS kept
                   SELECT DISTINCT ON (key) $1, key, story, nullif(derived, story), $2, model, cost
                   FROM unnest($3, $4, $5, $6, $7) AS new (key, story, derived, model, cost)
                   ON CONFLICT (machine, key) DO UPDATE
                   SET story = CASE WHEN kept.derived_story IS NULL THEN coalesce(excluded.story, kept.story) ELSE kept.story END,
                       derived_story = coalesce(kept.derived_story, excluded.derived_story), cost = excluded.cost";
        let (keys, amounts): (Vec<_>, Vec<_>) = costs.iter().map(|row| (row.key, row.cost.0)).unzip();
        let (stories, derived): (Vec<_>, Vec<_>) =
            costs.iter().map(|row| (row.story.as_deref(), row.derived.as_deref())).unzip();
        let models: Vec<_> = costs.iter().map(|row| &*row.model).collect();
        let values = [
            (&machine as _, Type::TEXT),
            (&&**user as _, Type::TEXT),
            (&keys as _, Type::INT8_ARRAY),
            (&stories as _, Type::TEXT_ARRAY),
            (&derived as _, Type::TEXT_ARRAY),
            (&models as _, Type::TEXT_ARRAY),
            (&amounts as _, Type::INT8_ARRAY),
        ];
        self.query(wait, sql, &values).map(drop)
    }

    fn put_holds(&mut self, wait: &Waiter, machine: &str, stories: &[StoryId], holds: &[HoldRow]) -> Result<()> {
        let sql = "WITH gone AS (DELETE FROM {holds} WHERE story = ANY($2) AND (machine = $1 OR expires_at < now()))
                   INSERT INTO {holds} SELECT story, $1, amount, expires FROM unnest($3, $4, $5) AS new (story, amount, expires)";
        let (amounts, expiries): (Vec<_>, Vec<_>) =
            holds.iter().map(|hold| (hold.left.0, stamp(hold.expires_at))).unzip();
        let values = [
            (&machine as _, Type::TEXT),
            (&texts(stories) as _, Type::TEXT_ARRAY),
            (&texts(holds.iter().map(|hold| &hold.story)) as _, Type::TEXT_ARRAY),
            (&amounts as _, Type::INT8_ARRAY),
            (&expiries as _, Type::TIMESTAMPTZ_ARRAY),
        ];
        self.query(wait, sql, &values).map(drop)
    }

    /// The reason is a person's text, so it stays on their machine.
    fn add_grant(&mut self, wait: &Waiter, machine: &str, story: &StoryId, grant: &Grant) -> Result<()> {
        let values = [
            (&&**story as _, Type::TEXT),
            (&machine as _, Type::TEXT),
            (&grant.amount_usd.0 as _, Type::INT8),
            (&stamp(grant.expires_at) as _, Type::TIMESTAMPTZ),
        ];
        self.query(wait, "INSERT INTO {grants} VALUES ($1, $2, $3, $4)", &values).map(drop)
    }

    fn elsewhere(&mut self, wait: &Waiter, machine: &str, stories: &[StoryId]) -> Result<Vec<Elsewhere>> {
        let sql = "SELECT 'cost', coalesce(sum(cost), 0)::bigint, now() FROM {costs}
                     WHERE (story = $2 OR derived_story = $2) AND machine <> $1
                   UNION ALL SELECT 'hold', amount, expires_at FROM {holds} WHERE story = $2 AND machine <> $1 AND expires_at > now()
                   UNION ALL SELECT 'grant', amount, expires_at FROM {grants} WHERE story = $2 AND machine <> $1 AND expires_at > now()";
        let of_story = |story: &StoryId| {
            let mut found = Elsewhere::default();
            for row in self.query(wait, sql, &[(&machine, Type::TEXT), (&&**story, Type::TEXT)])? {
                let (amount, expires_at) = (Money(row.try_get::<_, i64>(1)?.max(0)), time(row.try_get(2)?));
                match row.try_get(0)? {
                    "cost" => found.cost = amount,
                    "hold" => found.holds.push((amount, expires_at)),
                    _ => found.grants.push((amount, expires_at)),
                }
            }
            Ok(found)
        };
        stories.iter().map(of_story).collect()
    }

    fn totals(&mut self, wait: &Waiter) -> Result<Vec<TeamRow>> {
        let rows =
            self.query(wait, "SELECT story, user_id, model, sum(cost)::bigint FROM {costs} GROUP BY 1, 2, 3", &[])?;
        let read = |row: &Row| {
            let (user, model) = (row.try_get::<_, &str>(1)?.into(), row.try_get::<_, &str>(2)?.into());
            let story = row.try_get::<_, Option<&str>>(0)?.and_then(StoryId::new);
            Ok(TeamRow { story, user, model, cost_usd: Money(row.try_get(3)?) })
        };
        rows.iter().map(read).collect()
    }
}
