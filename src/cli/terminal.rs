//! Printing. A closed pipe is an error here, never a panic.

use std::fmt::Display;
use std::io::Write;

use anyhow::Result;
use chrono::Local;
use comfy_table::{CellAlignment, ContentArrangement, Table, presets};

use crate::model::{Span, Time};

pub fn say(text: impl Display) -> Result<()> {
    Ok(std::io::stdout().write_all(format!("{text}\n").as_bytes())?)
}

/// For the person, beside output that a program may be reading.
pub fn note(text: impl Display) {
    writeln!(std::io::stderr(), "usage-governor: {text}").ok();
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    say(serde_json::to_string_pretty(value)?)
}

/// `COLUMNS` comes first, so that a pipe can be given a width too.
pub fn width() -> usize {
    let given = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    given.or(console::Term::stdout().size_checked().map(|(_, columns)| columns)).unwrap_or(80).clamp(20, 120).into()
}

pub fn wrap(text: &str, indent: &str, width: usize) -> String {
    let options = textwrap::Options::new(width).initial_indent(indent).subsequent_indent(indent);
    textwrap::fill(text, options.word_splitter(textwrap::WordSplitter::NoHyphenation))
}

/// A table whose columns from `first_number` on hold numbers.
pub fn table(header: &[&str], first_number: usize) -> Table {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic).set_header(header);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if index < first_number { CellAlignment::Left } else { CellAlignment::Right });
    }
    table
}

/// The local time, with as much of the date as `now` leaves in doubt.
pub fn local(time: Time, now: Time) -> String {
    let [local, today] = [time, now].map(|time| time.utc().with_timezone(&Local));
    let format = match (time - now).0.abs() {
        _ if local.date_naive() == today.date_naive() => "%H:%M",
        distance if distance < Span::days(6).0 => "%a %H:%M",
        _ => "%-d %b %H:%M",
    };
    local.format(format).to_string()
}
