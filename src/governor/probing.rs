//! A probe pass: claim what is due, ask with nothing held, and record the answer.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::{Governor, Step};
use crate::model::*;
use crate::policy::{Cadence, Demand, Need};
use crate::probes::{Answer, Context, Probe};

const SCHEDULE: &str = "probes";

type Schedule = BTreeMap<Probe, Cadence>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Timing {
    Scheduled,
    /// Whatever the schedule says. A suspension still holds.
    Now,
}

#[derive(Debug, Serialize)]
pub struct ProbeReport {
    pub vendor: Vendor,
    pub source: Probe,
    #[serde(flatten)]
    pub outcome: ProbeOutcome,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum ProbeOutcome {
    Read {
        readings: Vec<WindowReading>,
    },
    Failed {
        reason: Failure,
        message: String,
    },
    Offline,
    TurnedOff,
    Unused,
    /// Nothing calls for a reading.
    Idle,
    Waiting {
        until: Time,
    },
    Suspended {
        until: Time,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct WindowReading {
    pub window: Window,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub models: Option<String>,
    #[serde(flatten)]
    pub reading: Reading,
}

impl super::Setting {
    pub(super) fn probe_context(&self, vendor: Vendor, moved_home: Option<std::path::PathBuf>) -> Context<'_> {
        Context {
            environment: &self.environment,
            moved_home: moved_home.or_else(|| self.environment.moved_client_home(vendor)),
            cwd: self.home.path(),
            oauth_url: &self.oauth_url,
            now: self.now(),
        }
    }
}

impl Governor {
    pub fn probe(&self, timing: Timing) -> Result<Vec<ProbeReport>> {
        let report =
            |source: Probe| Ok(ProbeReport { vendor: source.vendor(), source, outcome: self.run(source, timing)? });
        let reports = Probe::ALL.into_iter().map(report).collect();
        self.read_feeds()?;
        reports
    }

    fn run(&self, probe: Probe, timing: Timing) -> Result<ProbeOutcome> {
        let setting = &self.setting;
        if setting.offline {
            return Ok(ProbeOutcome::Offline);
        }
        if let Some(outcome) = self.claim(probe, timing)? {
            return Ok(outcome);
        }
        let moved_home = self.read(|step| step.home_in_use(probe.vendor()))?;
        let answer = probe.ask(&setting.probe_context(probe.vendor(), moved_home))?;
        self.write(|step| step.record(probe, answer))
    }

    /// Stores the next due time before anything is sent, or says why this process is not to ask.
    fn claim(&self, probe: Probe, timing: Timing) -> Result<Option<ProbeOutcome>> {
        // Nearly every pass has nothing to do, and finds that out without the write lock.
        let settled = self.read(|step| {
            let stored = step.cadence(probe)?;
            let mut cadence = stored;
            Ok(step.claim(probe, timing, &mut cadence)?.filter(|_| cadence == stored))
        })?;
        match settled {
            Some(outcome) => Ok(Some(outcome)),
            None => self.write(|step| step.edit_cadence(probe, |cadence| step.claim(probe, timing, cadence))),
        }
    }
}

impl Step<'_> {
    fn cadence(self, probe: Probe) -> Result<Cadence> {
        Ok(self.tx.load_or_default::<Schedule>(SCHEDULE)?.remove(&probe).unwrap_or_default())
    }

    fn edit_cadence<T>(self, probe: Probe, change: impl FnOnce(&mut Cadence) -> Result<T>) -> Result<T> {
        self.tx.edit(SCHEDULE, |schedule: &mut Schedule| change(schedule.entry(probe).or_default()))
    }

    fn is_turned_off(self, probe: Probe) -> bool {
        probe == Probe::OauthUsage && !self.config.reset_feed.oauth_probe
    }

    /// `None` for a vendor that is not in use on a subscription.
    fn need(self, vendor: Vendor) -> Result<Option<Need>> {
        self.view_quota(vendor, |quota, world| {
            let is_metered = || quota.verdict(&Demand::default(), world).windows.iter().any(|w| w.reading.is_some());
            (quota.is_subscribed(world.now) || is_metered()).then(|| quota.need(world))
        })
    }

    fn claim(self, probe: Probe, timing: Timing, cadence: &mut Cadence) -> Result<Option<ProbeOutcome>> {
        if self.is_turned_off(probe) {
            return Ok(Some(ProbeOutcome::TurnedOff));
        }
        cadence.follow_clock(self.now);
        let (need, until) = (self.need(probe.vendor())?, cadence.due.ceil(Span::SECOND));
        Ok(Some(match need {
            _ if cadence.is_suspended(self.now) => ProbeOutcome::Suspended { until },
            _ if probe == Probe::OauthUsage && !need.is_some_and(|need| need.constrained) => ProbeOutcome::Idle,
            None if timing == Timing::Scheduled => ProbeOutcome::Unused,
            Some(need) if timing == Timing::Scheduled && !cadence.is_wanted(need, self.now) => ProbeOutcome::Idle,
            Some(need) if timing == Timing::Scheduled && !cadence.is_due(need, self.now) => {
                ProbeOutcome::Waiting { until }
            }
            _ => {
                cadence.ask(self.now, fastrand::f64());
                return Ok(None);
            }
        }))
    }

    /// The moved client folder that the newest work was logged in. Its login is the one being spent.
    fn home_in_use(self, vendor: Vendor) -> Result<Option<PathBuf>> {
        let Some(log) = self.tx.newest_log(vendor)? else { return Ok(None) };
        let mut homes = self.scan_state()?.moved_homes.into_iter();
        Ok(homes.rfind(|(owner, home)| *owner == vendor && log.starts_with(home)).map(|(_, home)| home))
    }

    fn record(self, probe: Probe, answer: Answer) -> Result<ProbeOutcome> {
        let read_at = answer.as_ref().map_err(|failure| *failure);
        let read_at = read_at.and_then(|found| found.first().map(|first| first.reading.at).ok_or(Failure::NoQuota));
        let (before, failure) = self.edit_cadence(probe, |cadence| {
            Ok((cadence.failure, cadence.answered(read_at, self.now, fastrand::f64())))
        })?;
        if let Some(reason) = failure {
            if failure != before {
                let (vendor, what) = (probe.vendor(), probe.to_string());
                self.tx.journal(self.now, &Event::Skipped { vendor, what, reason: Why::Failure(reason) })?;
            }
            return Ok(ProbeOutcome::Failed { reason, message: probe.explain(reason) });
        }
        let observations = answer.unwrap_or_default();
        let shown = |Observation { window, limit, reading, .. }| WindowReading {
            window,
            models: limit.map(|limit| limit.models),
            reading,
        };
        let readings = observations.iter().cloned().map(shown).collect();
        self.observe(probe.vendor(), observations)?;
        Ok(ProbeOutcome::Read { readings })
    }

    /// Why a source of a vendor in use gave nothing when it was last asked.
    pub(super) fn probe_notes(self, only: Option<Vendor>) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for (probe, cadence) in self.tx.load_or_default::<Schedule>(SCHEDULE)? {
            let Some(failure) = cadence.failure.filter(|failure| *failure != Failure::Cached) else { continue };
            let vendor = probe.vendor();
            if only.is_none_or(|only| only == vendor) && !self.is_turned_off(probe) && self.need(vendor)?.is_some() {
                notes.push(format!("No {vendor} reading from {probe}: {}.", probe.explain(failure)));
            }
        }
        Ok(notes)
    }
}
