//! What the clients wrote. One file per client turns its lines into requests and readings.

mod claude;
mod codex;
mod files;
mod gemini;
mod lines;
mod sink;
mod stencil;
mod watch;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

pub use files::{LogFile, Stamp, discover};
use lines::Line;
pub use sink::{Found, Sink};
pub use watch::Watch;

use crate::model::Vendor;

const LONGEST_FIELD: usize = 64 << 10;

/// Where reading stopped, and what the parser knew there.
#[derive(Clone, Debug, Default)]
pub struct Cursor {
    pub stamp: Stamp,
    pub offset: u64,
    /// A hash of the bytes just before `offset`. If they differ, the file was rewritten.
    pub seal: i64,
    pub parser: String,
    pub skipped_lines: u64,
    /// The first skipped line and why, or why the file could not be read to its end.
    pub problem: Option<String>,
}

/// A client's log format. The value is the state that earlier lines of a file leave for later ones.
trait Format: Serialize + DeserializeOwned + Clone {
    fn start(path: &Path) -> Self;
    fn line(&mut self, line: &[u8], sink: &mut Sink) -> serde_json::Result<()>;
}

/// Reads what `file` has gained since `cursor`. Reading a line twice is harmless: the ledger keys every request.
pub fn read(file: &LogFile, cursor: Option<Cursor>, sink: &mut Sink) -> io::Result<Cursor> {
    match file.vendor {
        Vendor::Anthropic => read_as::<claude::Transcript>(file, cursor, sink),
        Vendor::Openai => read_as::<codex::Rollout>(file, cursor, sink),
        Vendor::Google => read_as::<gemini::Chat>(file, cursor, sink),
        Vendor::Xai => Ok(Cursor { stamp: file.stamp, ..Cursor::default() }),
    }
}

fn read_as<F: Format>(file: &LogFile, cursor: Option<Cursor>, sink: &mut Sink) -> io::Result<Cursor> {
    let mut source = File::open(&file.path)?;
    let extension = file.path.extension().unwrap_or_default();
    let appendable = extension != "zst" && extension != "json";
    let resumed = cursor
        .filter(|cursor| appendable && seal(&mut source, cursor.offset).is_ok_and(|seal| seal == cursor.seal))
        .and_then(|cursor| Some((serde_json::from_str(&cursor.parser).ok()?, cursor)));
    let (mut format, mut cursor) = resumed.unwrap_or_else(|| (F::start(&file.path), Cursor::default()));
    cursor.stamp = file.stamp;
    source.seek(SeekFrom::Start(cursor.offset))?;

    let mut each = |line: Line| {
        let skipped = match line {
            Line::Whole([]) => None,
            Line::Whole(text) if !is_object(text) => Some("is not a JSON object"),
            // The parser's own message could quote the line, and with it a prompt.
            Line::Whole(text) => format.line(text, sink).err().map(|error| match error.is_data() {
                true => "has a missing or impossible value",
                false => "is not valid JSON",
            }),
            Line::Oversized => Some("is over 64 MiB"),
            Line::Unfinished(text) => {
                // It may be complete but for its newline. It is read again when the file grows.
                if is_object(text) {
                    format.clone().line(text, sink).ok();
                }
                None
            }
        };
        if let Some(why) = skipped {
            cursor.skipped_lines += 1;
            cursor.problem.get_or_insert_with(|| format!("a line {why}"));
        }
    };
    let outcome = match extension.to_str() {
        Some("zst") => {
            zstd::Decoder::new(&source).and_then(|plain| lines::split_unpacked(plain, file.stamp.size, &mut each))
        }
        Some("json") => lines::whole(&source, &mut each),
        _ => lines::split(&source, &mut each),
    };
    match outcome {
        Ok(consumed) if appendable => {
            cursor.offset += consumed;
            cursor.seal = seal(&mut source, cursor.offset)?;
            cursor.parser = serde_json::to_string(&format)?;
        }
        Ok(_) => {}
        Err(error) if appendable => return Err(error),
        Err(error) => cursor.problem = Some(format!("cannot be unpacked to its end: {error}")),
    }
    Ok(cursor)
}

fn is_object(text: &[u8]) -> bool {
    text.starts_with(b"{") && text.ends_with(b"}")
}

fn seal(file: &mut File, offset: u64) -> io::Result<i64> {
    let mut tail = [0; 1024];
    let tail = &mut tail[..offset.min(1024) as usize];
    file.seek(SeekFrom::Start(offset - tail.len() as u64))?;
    file.read_exact(tail)?;
    Ok(xxh3_64(tail) as i64)
}

/// Parses a line that may hold broken UTF-8 or half a surrogate pair in text that is skipped anyway.
fn parse<'a, T: serde::Deserialize<'a>>(line: &'a [u8]) -> serde_json::Result<T> {
    match simdutf8::basic::from_utf8(line) {
        Ok(text) => serde_json::from_str(text),
        Err(_) => serde_json::from_slice(line),
    }
}

/// For a field that is always short. Parsed, a long list would take a hundred times its length in memory.
fn short<'de, D: serde::Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<T, D::Error> {
    let text = <&RawValue as serde::Deserialize>::deserialize(deserializer)?.get();
    let parsed = (text.len() <= LONGEST_FIELD).then(|| serde_json::from_str(text).ok()).flatten();
    parsed.ok_or_else(|| serde::de::Error::custom("a field is too long, or of the wrong type"))
}

fn missing(field: &'static str) -> serde_json::Error {
    serde::de::Error::missing_field(field)
}

/// A search for `$needle`, prepared once.
macro_rules! finder {
    ($needle:expr) => {{
        static FINDER: std::sync::LazyLock<memchr::memmem::Finder> =
            std::sync::LazyLock::new(|| memchr::memmem::Finder::new($needle));
        &*FINDER
    }};
}

use finder;
