//! Small states, each kept whole as JSON under a name.

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Tx;
use super::columns::Json;

impl Tx<'_> {
    pub fn load<T: DeserializeOwned>(self, name: &str) -> Result<Option<T>> {
        self.row("SELECT body FROM documents WHERE name = ?", [name], |row| row.get(0).map(|Json(body)| body))
    }

    pub fn load_or_default<T: DeserializeOwned + Default>(self, name: &str) -> Result<T> {
        Ok(self.load(name)?.unwrap_or_default())
    }

    /// Every document whose name starts with `prefix`, by the rest of its name.
    pub fn load_all<T: DeserializeOwned>(self, prefix: &str) -> Result<Vec<(String, T)>> {
        let sql =
            "SELECT substr(name, length(?1) + 1), body FROM documents WHERE name >= ?1 AND name < ?1 || char(1114111)";
        self.rows(sql, [prefix], |row| Ok((row.get(0)?, row.get::<_, Json<T>>(1)?.0)))
    }

    pub fn save<T: Serialize>(self, name: &str, body: &T) -> Result<()> {
        let sql = "INSERT INTO documents VALUES (?1, ?2) ON CONFLICT DO UPDATE SET body = ?2";
        self.execute(sql, (name, Json(body))).map(drop)
    }

    /// Changes a document, and writes it only if it changed.
    pub fn edit<T, R>(self, name: &str, change: impl FnOnce(&mut T) -> Result<R>) -> Result<R>
    where
        T: Serialize + DeserializeOwned + Default + Clone + PartialEq,
    {
        let before: T = self.load_or_default(name)?;
        let mut after = before.clone();
        let answer = change(&mut after)?;
        if after != before {
            self.save(name, &after)?;
        }
        Ok(answer)
    }

    /// Writes only if it differs.
    pub fn put<T: Serialize + DeserializeOwned + Default + PartialEq>(self, name: &str, body: T) -> Result<()> {
        if self.load_or_default::<T>(name)? == body { Ok(()) } else { self.save(name, &body) }
    }

    pub fn forget(self, name: &str) -> Result<()> {
        self.execute("DELETE FROM documents WHERE name = ?", [name]).map(drop)
    }

    pub fn forget_all(self, prefix: &str) -> Result<()> {
        self.execute("DELETE FROM documents WHERE name >= ?1 AND name < ?1 || char(127)", [prefix]).map(drop)
    }
}
