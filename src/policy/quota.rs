//! All that is known of one vendor's limits.

use serde::{Deserialize, Serialize};

use super::detector::CONFIRM_AFTER;
use super::intake;
use super::series::Series;
use super::{Demand, Need, Verdict, World};
use crate::model::*;

/// A vendor with no request for this long is unused.
const UNUSED_AFTER: Span = Span::days(7);
/// Bounds the state, whatever limit ids and accounts the logs bring.
const MOST_SERIES: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Quota {
    /// The account of the newest request or reading.
    pub account: Option<AccountId>,
    account_seen: Time,
    /// The newest request on a subscription.
    pub subscription_used: Time,
    /// Why the last reading was dropped. A fault that lasts is journalled once.
    dropped: Option<Reason>,
    series: Vec<Series>,
}

impl Quota {
    /// Brings every series up to now.
    pub fn advance(&mut self, world: World) {
        let account = self.account.clone();
        for window in [Window::FIVE_HOURS, Window::WEEKLY] {
            self.series_mut(account.as_ref(), None, window);
        }
        self.series.iter_mut().for_each(|series| series.advance(world));
    }

    /// Notes new requests of one pool, made from `first` to `last`.
    pub fn spent(&mut self, pool: &Pool, first: Time, last: Time, world: World) {
        self.series.iter_mut().for_each(|series| series.forget_periods_after(first));
        if pool.billing == Billing::Subscription {
            self.subscription_used = self.subscription_used.max(last.min(world.now));
            self.note_account(pool.account.as_ref(), last.min(world.now), world);
        }
    }

    /// Takes readings in the order of their own times, never of their files.
    pub fn observe(&mut self, mut observations: Vec<Observation>, world: World) {
        observations.sort_by_key(|observation| observation.reading.at);
        observations.iter().for_each(|observation| self.observe_one(observation, world));
        self.advance(world);
        for series in &mut self.series {
            series.learn(world);
            series.review(world);
        }
    }

    fn observe_one(&mut self, observation @ Observation { limit, window, reading, .. }: &Observation, world: World) {
        let fault = intake::fault(reading, *window, world);
        let is_past_hit = fault == Some(Reason::WindowEnded) && reading.source == Source::LimitHit;
        if fault == Some(Reason::FutureReading) {
            self.series.iter_mut().for_each(|series| series.note_misdated(reading.at, world));
        }
        if let Some(fault) = fault.filter(|_| !is_past_hit) {
            return if self.dropped.replace(fault) != Some(fault) {
                world.skip(reading.source, fault)
            };
        }
        self.dropped = None;
        self.note_account(reading.account.as_ref(), reading.at, world);
        let account = reading.account.clone().or(self.account.clone());
        let week = self.series_mut(account.as_ref(), None, Window::WEEKLY).period;
        let week_ends = week.map_or(world.now + Window::WEEKLY.length(), |period| period.end);
        let series = self.series_mut(account.as_ref(), limit.as_ref(), *window);
        match is_past_hit {
            true => series.take_past_hit(reading, world),
            false => series.observe(observation, week_ends, world),
        }
    }

    /// Whether a reset would be worth knowing of.
    pub fn is_constrained(&self, world: World) -> bool {
        self.series.iter().any(|series| series.cut.is_some_and(|cut| cut.budget < cut.baseline))
            || self.verdict(&Demand::default(), world).tier(None) == Some(Tier::Red)
    }

    /// What calls for a reading now.
    pub fn need(&self, world: World) -> Need {
        // Longer windows take too long to fill for a few minutes to matter.
        let mut short = self.series.iter().filter(|series| {
            series.window == Window::FIVE_HOURS && series.limit.is_none() && series.account == self.account
        });
        Need {
            last_request: self.subscription_used,
            constrained: self.is_constrained(world),
            confirmation_due: self.confirmation_due(),
            blind: short.any(|series| series.is_blind(world)),
        }
    }

    /// When another reading could confirm every open candidate.
    pub fn confirmation_due(&self) -> Option<Time> {
        let candidates = self.series.iter().filter_map(|series| series.candidate.as_ref());
        candidates.filter(|candidate| candidate.second.is_none()).map(|open| open.first.at + CONFIRM_AFTER).max()
    }

    pub fn candidates(&self, world: World) -> Vec<CandidateView> {
        self.series.iter().filter_map(|series| series.candidate_view(world)).collect()
    }

    /// What shadow mode holds back now.
    pub fn would_have_applied(&self) -> Vec<Restore> {
        self.series.iter().filter_map(|series| series.candidate.as_ref()?.withheld.clone()?.ok()).collect()
    }

    /// A person's restore. Everything is checked here, whatever they were shown.
    pub fn restore(&mut self, window: Window, id: &CandidateId, world: World) -> Result<Restore, Reason> {
        for series in self.series.iter_mut().filter(|series| series.window == window) {
            match (&series.candidate, &series.discarded) {
                (Some(candidate), _) if candidate.id == *id => return series.restore_by_person(world),
                (_, Some((discarded, reason))) if discarded == id => return Err(*reason),
                _ => {}
            }
        }
        Err(Reason::UnknownCandidate)
    }

    /// Lets the asking session in as a trial, if candidates that only wait for verification are all that block it.
    pub fn offer_trial(&mut self, demand: &Demand, world: World) {
        let blocks = |quota: &Quota| {
            let finding = quota.verdict(demand, world).finding(demand, false, world.now);
            finding.is_some_and(|finding| finding.blocks())
        };
        let Some(session) = &demand.session else { return };
        let (mut hopeful, mut events) = (self.clone(), Vec::new());
        for series in hopeful.series.iter_mut().filter(|series| series.if_verified(world).is_some()) {
            let name = series.name(world);
            if let Some(meter) = series.meter.as_mut().filter(|meter| meter.trial.is_none()) {
                meter.trial = Some((session.clone(), world.now));
                events.push(Event::Trial { series: name, session_id: session.clone() });
            }
        }
        if !events.is_empty() && blocks(self) && !blocks(&hopeful) {
            *self = hopeful;
            events.into_iter().for_each(|event| world.record(event));
        }
    }

    /// What the vendor's windows say to `demand`. Call [`Quota::advance`] first.
    pub fn verdict(&self, demand: &Demand, world: World) -> Verdict {
        let known = |account: &&AccountId| self.series.iter().any(|series| series.account.as_ref() == Some(account));
        let account = demand.account.as_ref().filter(known).or(self.account.as_ref());
        let series = || self.series.iter().filter(|series| series.account.as_ref() == account);
        let read_at = |limit: &Option<ModelLimit>| {
            let readings = series().filter(|other| other.limit == *limit).filter_map(|other| other.latest.as_ref());
            readings
                .filter(|reading| reading.source != Source::LimitHit)
                .map(|reading| reading.at)
                .max()
                .unwrap_or_default()
        };
        let mut windows: Vec<_> = series().filter_map(|one| one.status(demand, read_at(&one.limit), world)).collect();
        windows.sort_by(|a, b| (&a.models, a.window).cmp(&(&b.models, b.window)));
        let subscribed = !demand.api_key && self.is_subscribed(world.now);
        let unknown = subscribed && windows.iter().all(|window| window.models.is_some());
        Verdict { vendor: world.vendor, windows, unknown }
    }

    pub fn is_subscribed(&self, now: Time) -> bool {
        now - self.subscription_used < UNUSED_AFTER
    }

    pub(super) fn note_account(&mut self, account: Option<&AccountId>, at: Time, world: World) {
        let Some(account) = account.filter(|_| at >= self.account_seen) else { return };
        // What was learned before any account was named belongs to the first that is.
        for series in self.series.iter_mut().filter(|series| series.account.is_none()) {
            series.account = Some(account.clone());
        }
        if self.account.as_ref().is_some_and(|old| old != account) {
            let left = self.series.iter_mut().filter(|series| series.account == self.account);
            left.for_each(|series| series.end_cut(Reason::AccountChanged, world));
        }
        (self.account, self.account_seen) = (Some(account.clone()), at);
    }

    pub(super) fn series_mut(
        &mut self,
        account: Option<&AccountId>,
        limit: Option<&ModelLimit>,
        window: Window,
    ) -> &mut Series {
        let id = |limit: Option<&ModelLimit>| limit.map(|limit| limit.id.clone());
        let is_it = |series: &Series| {
            series.window == window && series.account.as_ref() == account && id(series.limit.as_ref()) == id(limit)
        };
        let index = self.series.iter().position(is_it).unwrap_or_else(|| {
            if self.series.len() >= MOST_SERIES {
                let worth = |series: &Series| {
                    (series.limit.is_none() && series.account == self.account, series.latest.as_ref().map(|r| r.at))
                };
                let stalest = (0..self.series.len()).min_by_key(|&index| worth(&self.series[index]));
                self.series.remove(stalest.unwrap_or_default());
            }
            self.series.push(Series::new(account.cloned(), limit.cloned(), window));
            self.series.len() - 1
        });
        &mut self.series[index]
    }
}
