//! Names that come from logs, settings and agents. They are cleaned once, here.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::Deserialize;

const LONGEST_ID: usize = 200;
/// These look like a ticket's key in `fix-UTF-8`, and would put unrelated work under one ceiling.
const STANDARDS: [&str; 10] = ["AES", "CVE", "HTTP", "IEEE", "ISO", "PEP", "RFC", "SHA", "TLS", "UTF"];

/// Caps outside text and replaces whatever could move a terminal's cursor or reorder its line.
pub fn clean(text: &str, most_chars: usize) -> String {
    let unsafe_char = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.trim().chars().take(most_chars).map(|c| if unsafe_char(c) { '\u{fffd}' } else { c }).collect()
}

/// A JSON string that is borrowed from its input unless it has escapes, also inside an `Option`.
#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;
    fn deref(&self) -> &str {
        &self.0
    }
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(Arc<str>);

        impl $name {
            /// `None` for blank text.
            pub fn new(text: &str) -> Option<$name> {
                Some($name::from(text)).filter(|id| !id.is_empty())
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> $name {
                $name(clean(text, LONGEST_ID).into())
            }
        }

        impl std::str::FromStr for $name {
            type Err = &'static str;
            fn from_str(text: &str) -> Result<$name, Self::Err> {
                $name::new(text).ok_or("expected a name that is not blank")
            }
        }

        impl Deref for $name {
            type Target = str;
            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }

        super::as_json_string!($name, { "type": "string" });
    )+};
}

ids!(AccountId, CandidateId, Family, ModelId, SessionId, StoryId, UserId);

impl StoryId {
    /// A number, perhaps after a short key: `142`, `#142`, `PROJ-142`, `US142`.
    pub fn is_ticket(&self) -> bool {
        let key = self.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_plain = key.chars().all(|c| c.is_ascii_alphabetic() || "-_#".contains(c));
        is_plain && key.len() <= 16 && (1..=9).contains(&(self.len() - key.len()))
    }

    /// The first ticket id in a branch name: `PROJ-142` in `feature/PROJ-142-login`.
    pub fn from_branch(branch: &str) -> Option<StoryId> {
        let words: Vec<&str> = branch.split_inclusive(|c: char| !c.is_ascii_alphanumeric()).collect();
        words.windows(2).find_map(|pair| {
            let key = pair[0].strip_suffix('-')?;
            let number = pair[1].trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
            let is_key = key.len() > 1
                && !STANDARDS.contains(&key)
                && key.starts_with(|c: char| c.is_ascii_uppercase())
                && !key.contains(|c: char| c.is_ascii_lowercase());
            let is_number = !number.is_empty() && number.bytes().all(|b| b.is_ascii_digit());
            (is_key && is_number).then(|| StoryId::from(format!("{key}-{number}").as_str()))
        })
    }
}
