//! Splits a stream into lines, in memory bounded by the longest line.

use std::cell::RefCell;
use std::io::{self, Read};

const CHUNK: usize = 128 << 10;
const LONGEST_LINE: usize = 64 << 20;
const LARGEST_UNPACKED: u64 = 8 << 30;
/// Real logs pack to a tenth or so.
const TIGHTEST_PACKING: u64 = 1000;

pub enum Line<'a> {
    Whole(&'a [u8]),
    Oversized,
    /// The end of the stream, with no newline after it.
    Unfinished(&'a [u8]),
}

thread_local! {
    // Most logs are small, and clearing a new buffer for each would cost more than reading it.
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Returns the length of the stream up to its last newline.
pub fn split(source: impl Read, each: &mut impl FnMut(Line)) -> io::Result<u64> {
    BUFFER.with_borrow_mut(|buffer| {
        let consumed = split_through(buffer, source, each);
        buffer.truncate(2 * CHUNK);
        buffer.shrink_to(2 * CHUNK);
        consumed
    })
}

fn split_through(buffer: &mut Vec<u8>, mut source: impl Read, each: &mut impl FnMut(Line)) -> io::Result<u64> {
    let (mut pending, mut dropped, mut consumed) = (0, 0, 0);
    // A hook reads a few new lines, so start small.
    let mut chunk = CHUNK / 16;
    loop {
        chunk = chunk.max(buffer.len().min(CHUNK));
        if buffer.len() < pending + chunk {
            buffer.resize(pending + chunk, 0);
        }
        let filled = pending + source.read(&mut buffer[pending..pending + chunk])?;
        if filled == pending {
            if dropped == 0 {
                each(Line::Unfinished(trim(&buffer[..pending])));
            }
            return Ok(consumed);
        }
        if filled == pending + chunk {
            chunk = CHUNK;
        }
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &buffer[pending..filled]).map(|at| pending + at) {
            each(if dropped == 0 { Line::Whole(trim(&buffer[start..end])) } else { Line::Oversized });
            consumed += std::mem::take(&mut dropped) + (end + 1 - start) as u64;
            start = end + 1;
        }
        pending = filled - start;
        if pending > LONGEST_LINE || dropped > 0 {
            dropped += std::mem::take(&mut pending) as u64;
        } else if start > 0 {
            buffer.copy_within(start..filled, 0);
        }
    }
}

pub fn split_unpacked(source: impl Read, packed_size: u64, each: &mut impl FnMut(Line)) -> io::Result<u64> {
    let mut limited =
        source.take((packed_size.saturating_mul(TIGHTEST_PACKING)).clamp(LONGEST_LINE as u64, LARGEST_UNPACKED));
    let consumed = split(&mut limited, each)?;
    if limited.limit() == 0 {
        Err(io::Error::other("it holds over 1,000 times its size, or over 8 GiB"))
    } else {
        Ok(consumed)
    }
}

/// Takes a file that is one JSON document as a single line.
pub fn whole(source: impl Read, each: &mut impl FnMut(Line)) -> io::Result<u64> {
    let mut text = Vec::new();
    source.take(LONGEST_LINE as u64 + 1).read_to_end(&mut text)?;
    each(if text.len() > LONGEST_LINE { Line::Oversized } else { Line::Whole(trim(&text)) });
    Ok(text.len() as u64)
}

fn trim(line: &[u8]) -> &[u8] {
    line.trim_prefix("\u{feff}".as_bytes()).trim_ascii()
}
