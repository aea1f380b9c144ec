//! Agents that share one subscription, with the governor and with simpler guards.

mod life;
mod tally;
mod workload;

use std::fmt;

use crate::dice::Dice;
use life::Life;
use tally::Tally;

/// Each life starts with nothing learned.
const WINDOWS_IN_A_LIFE: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Guard {
    Nothing,
    /// No new task once the vendor's last reading is 90%.
    CutOff,
    Governor,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Readings {
    EachReply,
    Probes,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Load {
    Heavy,
    Light,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Setting {
    load: Load,
    readings: Readings,
    guard: Guard,
}

pub struct Report(Vec<(Setting, Tally)>);

/// Every setting meets the same plans and agents.
pub fn simulate(windows: usize, seed: u64) -> Report {
    let settings = [
        (Load::Heavy, Readings::EachReply, Guard::Nothing),
        (Load::Heavy, Readings::EachReply, Guard::CutOff),
        (Load::Heavy, Readings::EachReply, Guard::Governor),
        (Load::Heavy, Readings::Probes, Guard::CutOff),
        (Load::Heavy, Readings::Probes, Guard::Governor),
        (Load::Light, Readings::EachReply, Guard::Governor),
        (Load::Light, Readings::Probes, Guard::Governor),
    ];
    let run = |(load, readings, guard)| {
        let (setting, mut dice, mut tally) = (Setting { load, readings, guard }, Dice::new(seed), Tally::default());
        while tally.windows.len() < windows {
            let until = windows.min(tally.windows.len() + WINDOWS_IN_A_LIFE);
            Life::new(setting, dice.fork(), &mut tally).live(until);
        }
        (setting, tally)
    };
    Report(settings.map(run).into())
}

impl Report {
    pub fn failures(&self) -> Vec<String> {
        let mut failures = Vec::new();
        for (setting, tally) in self.0.iter().filter(|(setting, _)| setting.guard == Guard::Governor) {
            let targets = match setting.load {
                Load::Heavy => vec![
                    (tally.hit() <= 1.0, "the limit is hit in over 1% of windows"),
                    (tally.median_use() >= 90.0, "the median window uses under 90% of what the reserve allows"),
                ],
                Load::Light => vec![(tally.light_and_red() <= 0.5, "over 0.5% of light windows see RED")],
            };
            let missed = targets.into_iter().filter(|(met, _)| !met);
            failures.extend(missed.map(|(_, miss)| format!("{:?}: {miss}", setting.readings)));
        }
        failures
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (Setting { load, readings, guard }, tally) in &self.0 {
            write!(out, "{:<26}", format!("{load:?} {readings:?} {guard:?}"))?;
            match load {
                Load::Heavy => {
                    let (hit, used, stopped) = (tally.hit(), tally.median_use(), tally.stopped_midway());
                    write!(out, "limit hit {hit:.2}%, median use {used:.1}%, tasks stopped midway {stopped:.1}%")?
                }
                Load::Light => {
                    write!(out, "RED in {:.2}% of {} windows", tally.light_and_red(), tally.light().count())?
                }
            }
            if *guard == Guard::Governor {
                let (flaps, probes) = (tally.per_window(tally.flaps), tally.per_window(tally.early_probes));
                write!(out, "; a window has {flaps:.2} flaps and {probes:.2} early probes")?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}
