//! Reads a line by its likeness to an earlier one.
//!
//! A client writes each reply in the same layout, and changes only its ids, time and counts. So a line that has been
//! parsed is kept with holes where those values stood. A later line that is the same outside the holes needs no
//! parsing: its values are put into the kept record. Any other line is parsed in full.

use std::ops::Range;

use serde::de::DeserializeOwned;

use super::parse;
use crate::model::Tokens;

/// A file has few layouts, but they alternate.
const MOST_STENCILS: usize = 4;
const LONGEST_LINE: usize = 4096;

/// Puts a string's text, or a number's digits, into a record. `None` leaves the line to the parser.
pub type Fill<R> = fn(&mut R, &[u8]) -> Option<()>;

/// Every value that the record holds must be in `SLOTS` or under `FIXED`, or be one that `is_routine` makes moot.
pub trait Stencilled: DeserializeOwned + 'static {
    /// The values that change, by their path.
    const SLOTS: &[(&str, Fill<Self>)];
    /// The keys whose values, at any depth, must stay the same.
    const FIXED: &[&str];

    /// Whether the likes of it can be read by stencil.
    fn is_routine(&self) -> bool;
}

#[derive(Clone)]
pub struct Stencils<R> {
    newest_first: Vec<Stencil<R>>,
    /// The last record that made no stencil.
    other: Option<Box<R>>,
}

#[derive(Clone)]
struct Stencil<R> {
    record: R,
    line: Vec<u8>,
    holes: Vec<Hole<R>>,
}

#[derive(Clone)]
struct Hole<R> {
    at: Range<usize>,
    is_number: bool,
    /// `None` for a value that nobody reads.
    fill: Option<Fill<R>>,
}

impl<R> Default for Stencils<R> {
    fn default() -> Self {
        Stencils { newest_first: Vec::new(), other: None }
    }
}

impl<R: Stencilled> Stencils<R> {
    pub fn read(&mut self, line: &[u8]) -> serde_json::Result<&R> {
        let Stencils { newest_first: stencils, other } = self;
        if let Some(index) = stencils.iter_mut().position(|stencil| stencil.fit(line).is_some()) {
            return Ok(&stencils[index].record);
        }
        let record: R = parse(line)?;
        let Some(holes) = (record.is_routine() && line.len() <= LONGEST_LINE).then(|| holes(line)).flatten() else {
            return Ok(other.insert(record.into()));
        };
        stencils.truncate(MOST_STENCILS - 1);
        stencils.insert(0, Stencil { record, line: line.into(), holes });
        Ok(&stencils[0].record)
    }
}

impl<R> Stencil<R> {
    /// A fit fills every slot, so what a failed one left in the record is never seen.
    fn fit(&mut self, mut rest: &[u8]) -> Option<()> {
        let mut from = 0;
        for Hole { at, is_number, fill } in &self.holes {
            rest = rest.strip_prefix(&self.line[from..at.start])?;
            let value;
            (value, rest) = match rest {
                _ if *is_number => Some(rest.split_at(number_length(rest))).filter(|(digits, _)| is_plain(digits))?,
                [b'n', b'u', b'l', b'l', rest @ ..] if fill.is_none() => (&[][..], rest),
                [b'"', text @ ..] => {
                    let (text, rest) = text.split_at(memchr::memchr2(b'"', b'\\', text)?);
                    (text, rest.strip_prefix(b"\"")?)
                }
                _ => return None,
            };
            fill.map_or(Some(()), |fill| fill(&mut self.record, value))?;
            from = at.end;
        }
        (*rest == self.line[from..]).then_some(())
    }
}

fn number_length(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'.').count()
}

/// JSON allows no leading zero and no bare point, and the parser refuses a count of over 12 digits.
fn is_plain(number: &[u8]) -> bool {
    number.len() <= 12 && !matches!(number, [] | [b'.', ..] | [.., b'.'] | [b'0', b'0'..=b'9', ..])
}

/// Takes a line that is known to be JSON. `None` if it has an escape, which could hide a key.
fn holes<R: Stencilled>(line: &[u8]) -> Option<Vec<Hole<R>>> {
    memchr::memchr(b'\\', line).is_none().then_some(())?;
    let (mut holes, mut at) = (Vec::with_capacity(32), 0);
    // For each open bracket, the length of the path up to it, and whether all inside is fixed.
    let (mut path, mut open, mut is_fixed) = (Vec::new(), Vec::new(), false);
    while let Some(&byte) = line.get(at) {
        let start = at;
        at += match byte {
            b'"' => memchr::memchr(b'"', &line[at + 1..])? + 2,
            b'-' | b'0'..=b'9' => line[at..].iter().take_while(|byte| !b",]} ".contains(byte)).count(),
            b'n' => "null".len(),
            _ => 1,
        };
        match byte {
            b'{' | b'[' => open.push((path.len(), is_fixed)),
            b'}' | b']' => (_, is_fixed) = open.pop().inspect(|(length, _)| path.truncate(*length))?,
            b'"' if line[at..].trim_ascii_start().starts_with(b":") => {
                let (key, &(length, outer_is_fixed)) = (&line[start + 1..at - 1], open.last()?);
                path.truncate(length);
                path.push(b'.');
                path.extend(key);
                is_fixed = outer_is_fixed || R::FIXED.iter().any(|fixed| fixed.as_bytes() == key);
            }
            b'"' | b'-' | b'0'..=b'9' | b'n' if !is_fixed => {
                let fill = R::SLOTS.iter().find(|(slot, _)| slot.as_bytes() == path).map(|(_, fill)| *fill);
                // A null that is read stands for a missing part, and so belongs to the layout.
                let is_read = || R::SLOTS.iter().any(|(slot, _)| slot.as_bytes().starts_with(&path));
                if byte != b'n' || !is_read() {
                    holes.push(Hole { at: start..at, is_number: byte != b'"' && byte != b'n', fill });
                }
            }
            _ => {}
        }
    }
    Some(holes)
}

pub fn text(field: &mut Option<String>, value: &[u8]) -> Option<()> {
    str::from_utf8(value).ok().filter(|_| !value.iter().any(|byte| *byte < b' '))?.clone_into(field.as_mut()?);
    Some(())
}

pub fn tokens(field: &mut Option<Tokens>, digits: &[u8]) -> Option<()> {
    let add = |sum: i64, digit: &u8| digit.is_ascii_digit().then(|| sum * 10 + i64::from(digit - b'0'));
    digits.iter().try_fold(0, add).map(|count| *field = Some(Tokens(count)))
}

pub fn parsed<T: std::str::FromStr>(field: &mut T, value: &[u8]) -> Option<()> {
    str::from_utf8(value).ok()?.parse().ok().map(|value| *field = value)
}
