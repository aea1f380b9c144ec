//! The vocabulary that every layer shares. No I/O and no clock.

mod event;
mod feed;
mod finding;
mod ids;
mod quota;
mod reason;
mod request;
mod reset;
mod time;
mod tool;
mod totals;
mod units;
mod vendor;

pub use event::*;
pub use feed::*;
pub use finding::*;
pub use ids::*;
pub use quota::*;
pub use reason::*;
pub use request::*;
pub use reset::*;
pub use time::*;
pub use tool::*;
pub use totals::*;
pub use units::*;
pub use vendor::*;

/// Gives a type that is written as one string its JSON form, from its `Display` and `FromStr`.
macro_rules! as_json_string {
    ($type:ty, $schema:tt) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $crate::model::Text::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        $crate::model::json_schema!($type, $schema);
    };
}

macro_rules! json_schema {
    ($type:ty, $schema:tt) => {
        impl schemars::JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($schema)
            }
        }
    };
}

/// Displays an enum of plain variants under the names it has in JSON.
macro_rules! display_as_json {
    ($($type:ty),+) => {$(
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    )+};
}

pub(crate) use {as_json_string, display_as_json, json_schema};
