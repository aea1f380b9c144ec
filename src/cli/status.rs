use std::time::Duration;

use anyhow::Result;
use console::Term;

use super::args::StatusArgs;
use super::terminal::{json, say, width};
use super::{dashboard, scan};
use crate::governor::{Background, Caller, Governor};

const REDRAW_EVERY: Duration = Duration::from_secs(1);

pub fn run(governor: &Governor, args: &StatusArgs) -> Result<()> {
    scan::with_progress(governor)?;
    governor.share(&Caller::default(), None, &[])?;
    if args.output.json {
        return json(&governor.status(&Caller::default(), args.vendor)?);
    }
    let draw = || anyhow::Ok(dashboard::draw(&governor.overview(args.vendor)?, width()));
    if args.watch { watch(governor, draw) } else { say(draw()?) }
}

/// It changes no mode of the terminal, so it can be ended at any moment.
fn watch(governor: &Governor, draw: impl Fn() -> Result<String>) -> Result<()> {
    // With no server running, nobody else would scan or ask the vendors.
    let _background = Background::start(governor.setting.clone());
    let (terminal, mut shown) = (Term::buffered_stdout(), String::new());
    loop {
        // A setting that is being edited should not end the watch.
        let frame = draw().unwrap_or_else(|error| format!("error: {error:#}"));
        if frame != shown && terminal.is_term() {
            terminal.clear_screen()?;
            let fitting = frame.lines().take(usize::from(terminal.size().0).saturating_sub(1));
            fitting.into_iter().try_for_each(|line| terminal.write_line(line))?;
            terminal.flush()?;
        } else if frame != shown {
            say(format!("{frame}\n"))?;
        }
        shown = frame;
        std::thread::sleep(REDRAW_EVERY);
    }
}
