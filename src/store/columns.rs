//! How the model's types are written in columns.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::*;

macro_rules! integer_columns {
    ($($type:ident),+) => {$(
        impl ToSql for $type {
            fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
                column.assign_int(self.0)
            }
        }

        impl FromSql for $type {
            // SQLite turns a sum that overflows into a float, and the cast then saturates.
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<$type> {
                value.as_i64().or_else(|_| value.as_f64().map(|float| float as i64)).map($type)
            }
        }
    )+};
}

macro_rules! text_columns {
    ($($type:ident),+) => {$(
        impl ToSql for $type {
            fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
                column.assign_transient_text(self.to_string())
            }
        }

        impl FromSql for $type {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<$type> {
                value.as_str()?.parse().map_err(|_| FromSqlError::InvalidType)
            }
        }
    )+};
}

integer_columns!(Money, Time, Tokens);
text_columns!(AccountId, ModelId, SessionId, StoryId, Vendor);

pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0);
        column.assign_transient_text(text.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Json<T>> {
        serde_json::from_str(value.as_str()?).map(Json).map_err(FromSqlError::other)
    }
}

/// In postcard's stable wire format.
pub struct Packed<T>(pub T);

impl<T: Serialize> ToSql for Packed<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        let bytes = postcard::to_vec(&self.0);
        column.assign_transient_blob(bytes.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?)
    }
}

impl<T: DeserializeOwned> FromSql for Packed<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Packed<T>> {
        postcard::from_bytes(value.as_blob()?).map(Packed).map_err(FromSqlError::other)
    }
}
