use std::sync::OnceLock;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use super::args::Output;
use super::terminal::{json, note, say};
use crate::governor::{Governor, ScanReport};

/// Less than this is read before a bar could be seen.
const LONG_IMPORT: u64 = 100 << 20;

/// Scans, with a progress bar if the import is long. The bar hides itself unless stderr is a terminal.
pub fn with_progress(governor: &Governor) -> Result<ScanReport> {
    let style = ProgressStyle::with_template("Reading logs {wide_bar} {bytes} of {total_bytes}")?;
    let bar = OnceLock::new();
    let report = governor.scan(&|done, total| {
        if total >= LONG_IMPORT {
            bar.get_or_init(|| ProgressBar::new(total).with_style(style.clone())).set_position(done);
        }
    });
    bar.get().inspect(|bar| bar.finish_and_clear());
    report.inspect(|report| report.audit_fault.iter().for_each(note))
}

pub fn run(governor: &Governor, output: &Output) -> Result<()> {
    let report = with_progress(governor)?;
    governor.sync_teams()?;
    if output.json {
        return json(&report);
    }
    let ScanReport { files, files_read, new_requests, new_cost_usd, problems, .. } = report;
    say(format!("Read {files_read} of {files} logs: {new_requests} new requests, {new_cost_usd}."))?;
    problems.iter().try_for_each(|file| match file.problem.skipped_lines {
        0 => say(format!("{}: {}", file.path, file.problem.problem)),
        lines => say(format!("{}: {} ({lines} skipped in all)", file.path, file.problem.problem)),
    })
}
