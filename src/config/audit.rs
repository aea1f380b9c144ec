//! The team's database.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Audit {
    /// The database that a team shares. A project's is used only after `usage-governor trust`.
    pub db: Database,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Database {
    /// A postgres:// URL, or an ODBC string for SQL Server.
    pub connection_string: Option<Secret>,
    /// The schema that holds the tables.
    pub schema: String,
    /// Put before each table's name.
    pub table_prefix: String,
}

impl Default for Database {
    fn default() -> Database {
        Database { connection_string: None, schema: "guardrails".into(), table_prefix: String::new() }
    }
}

impl Database {
    /// `None` if no database is named.
    pub fn secret(&self) -> Option<&str> {
        self.connection_string.as_ref().map(|secret| secret.0.trim()).filter(|text| !text.is_empty())
    }
}

/// Text that no output shows.
#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Secret(String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(hidden)")
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{self:?}"))
    }
}
