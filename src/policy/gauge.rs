//! From a window's two gauges and its burn rate to a tier.

use schemars::JsonSchema;
use serde::Serialize;

use super::holds::{Estimate, Held, LOOK_AGAIN_AFTER};
use super::meter::Meter;
use super::series::Series;
use super::{Scope, World};
use crate::model::*;

const YELLOW_AT: Percent = Percent::points(75);
/// A guess never takes more of a window than this, or one dear task would keep every later one out.
const LARGEST_GUESS: Percent = Percent::points(10);
const FAST_RATE_OVER: Span = Span::minutes(15);
const FAST_RUNS_OUT_WITHIN: Span = Span::minutes(20);

/// The work that is asking.
#[derive(Clone, Debug, Default)]
pub struct Demand {
    pub session: Option<SessionId>,
    pub account: Option<AccountId>,
    pub model: Option<ModelId>,
    /// The work is paid for by an API key, so no subscription's limit binds it.
    pub api_key: bool,
    pub priority: Priority,
    /// It has begun, so a forecast only warns it.
    pub running: bool,
    pub held: Held,
    /// What it would hold itself.
    pub estimate: Option<Estimate>,
}

/// Why a window has its tier, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Room,
    SlowForecast,
    MostlyUsed,
    Trial,
    FastForecast,
    Held,
    TooLarge,
    Exhausted,
    LimitHit,
}

impl Cause {
    pub fn tier(self) -> Tier {
        match self {
            Cause::Room => Tier::Green,
            Cause::SlowForecast | Cause::MostlyUsed | Cause::Trial => Tier::Yellow,
            Cause::FastForecast | Cause::Held | Cause::TooLarge | Cause::Exhausted | Cause::LimitHit => Tier::Red,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum GaugeKind {
    Vendor,
    Budget,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WindowStatus {
    pub vendor: Vendor,
    pub window: Window,
    /// Set where the limit binds only these models.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub models: Option<String>,
    pub tier: Tier,
    pub cause: Cause,
    /// The worse gauge, which `usedPct` comes from.
    pub gauge: GaugeKind,
    pub used_pct: Percent,
    /// What other admitted tasks are expected to add.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_pct: Option<Percent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resets_at: Option<Time>,
    /// When the slow rate uses it up, if that is before the reset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs_out_at: Option<Time>,
    /// Where the slow rate would leave it at the reset.
    #[serde(skip)]
    pub forecast_pct: Option<Percent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget_weighted: Option<Money>,
    /// The budget before a limit hit cut it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline_weighted: Option<Money>,
    /// What counts against the budget.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub burn_weighted: Option<Money>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reading: Option<ShownReading>,
}

/// The vendor's highest believed figure. `usedPct` of the window adds the burn since.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShownReading {
    pub used_pct: Percent,
    pub source: Source,
    pub at: Time,
}

impl From<&Reading> for ShownReading {
    fn from(reading: &Reading) -> ShownReading {
        ShownReading { used_pct: reading.used_pct, source: reading.source, at: reading.at }
    }
}

struct Gauge<'a> {
    kind: GaugeKind,
    used: Percent,
    hit: bool,
    held: Money,
    /// Where `RED` begins.
    full_at: Percent,
    /// The burn that is 100%. Without it there is no forecast.
    capacity: Option<Money>,
    resets_at: Option<Time>,
    scope: Scope<'a>,
}

struct Outlook {
    cause: Cause,
    runs_out_at: Option<Time>,
    retry_at: Option<Time>,
}

impl Series {
    /// `None` if the window has no gauge. `read_at` is the vendor's newest reading of any window.
    pub fn status(&self, demand: &Demand, read_at: Time, world: World) -> Option<WindowStatus> {
        let status = self.gauged(demand, read_at, world)?;
        let on_trial = status.tier == Tier::Red && self.is_on_trial(demand, world);
        let lifted = on_trial.then(|| self.if_verified(world)?.gauged(demand, read_at, world)).flatten();
        let lifted = lifted.filter(|lifted| lifted.tier != Tier::Red);
        Some(lifted.map_or(status, |lifted| WindowStatus { tier: Tier::Yellow, cause: Cause::Trial, ..lifted }))
    }

    fn gauged(&self, demand: &Demand, read_at: Time, world: World) -> Option<WindowStatus> {
        let budget = self.budget(world).filter(|_| !demand.api_key || self.configured_budget(world).is_some());
        let burn = budget.map(|_| self.budget_burn(world));
        let budget_gauge = budget.zip(burn).map(|(budget, burn)| Gauge {
            kind: GaugeKind::Budget,
            used: burn.percent_of(budget),
            hit: false,
            held: demand.held.all,
            full_at: Percent::FULL,
            capacity: Some(budget),
            resets_at: self.period.map(|period| period.end),
            scope: self.budget_scope(world),
        });
        let vendor_gauge = self.vendor_gauge(demand, read_at, world).filter(|_| !demand.api_key);
        let gauges = [budget_gauge, vendor_gauge].into_iter().flatten();
        let (outlook, gauge) =
            gauges.map(|gauge| (gauge.outlook(self.window, demand, world), gauge)).max_by_key(|(outlook, gauge)| {
                (outlook.cause.tier(), outlook.cause > Cause::FastForecast, outlook.retry_at, outlook.cause, gauge.used)
            })?;
        Some(WindowStatus {
            vendor: world.vendor,
            window: self.window,
            models: self.limit.as_ref().map(|limit| limit.models.clone()),
            tier: outlook.cause.tier(),
            cause: outlook.cause,
            gauge: gauge.kind,
            used_pct: gauge.used,
            held_pct: Some(gauge.points(gauge.held)).filter(|held| *held > Percent::ZERO),
            resets_at: gauge.resets_at.map(|time| time.ceil(Span::SECOND)),
            runs_out_at: outlook.runs_out_at.map(|time| time.floor(Span::minutes(1))),
            forecast_pct: gauge.forecast(self.window, world),
            retry_at: outlook.retry_at.map(|time| time.ceil(Span::SECOND)),
            budget_weighted: budget,
            baseline_weighted: self
                .cut
                .map(|cut| cut.baseline)
                .filter(|baseline| budget.is_some_and(|budget| budget < *baseline)),
            burn_weighted: burn,
            reading: self.meter.as_ref().map(|meter| ShownReading::from(&meter.high)),
        })
    }

    fn vendor_gauge(&self, demand: &Demand, read_at: Time, world: World) -> Option<Gauge<'_>> {
        let (scope, capacity) = (self.quota_scope(), self.capacity());
        let (used, resets_at) = match &self.meter {
            Some(Meter { high, resets_at, .. }) => {
                let since = capacity.map(|capacity| world.burn.after(high.at, scope).percent_of(capacity));
                (high.used_pct + since.unwrap_or_default(), *resets_at)
            }
            // The window has rolled over unread. If the vendor has spoken since and left it out, it is gone.
            None if self
                .latest
                .as_ref()
                .is_some_and(|latest| read_at <= latest.at && world.now - read_at < Span::days(7)) =>
            {
                let burn = self.period.map(|period| world.burn.since(period.end - self.window.length(), scope));
                (burn.unwrap_or_default().percent_of(capacity?), self.period.map(|period| period.end))
            }
            None => return None,
        };
        let reserve = if demand.priority == Priority::High { Percent::ZERO } else { world.config.reserve_pct };
        let hit = self.meter.as_ref().is_some_and(|meter| meter.hit_at.is_some());
        let used = used.min(Percent::FULL);
        Some(Gauge {
            kind: GaugeKind::Vendor,
            used,
            hit,
            held: demand.held.on_subscription,
            full_at: Percent::FULL - reserve,
            capacity,
            resets_at,
            scope,
        })
    }
}

impl Gauge<'_> {
    fn points(&self, burn: Money) -> Percent {
        self.capacity.map_or_default(|capacity| burn.percent_of(capacity))
    }

    fn forecast(&self, window: Window, world: World) -> Option<Percent> {
        let (over, left) = (slow_rate_over(window), self.resets_at? - world.now);
        let pace = world.burn.after(world.now - over, self.scope).percent_of(self.capacity?);
        Some(self.used + pace * left.share_of(over))
    }

    fn outlook(&self, window: Window, demand: &Demand, world: World) -> Outlook {
        let end = self.resets_at.unwrap_or(world.now + window.length());
        if self.used >= self.full_at {
            let cause = if self.hit { Cause::LimitHit } else { Cause::Exhausted };
            return Outlook { cause, runs_out_at: None, retry_at: Some(end) };
        }
        let left = self.capacity.map(|capacity| (self.full_at - self.used).of(capacity));
        if let Some((left, capacity)) = left.zip(self.capacity) {
            let needs = match demand.estimate {
                Some(Estimate::Learned(guess)) => guess.min(LARGEST_GUESS.of(capacity)),
                given => given.map_or_default(Estimate::amount),
            };
            if needs > left {
                return Outlook { cause: Cause::TooLarge, runs_out_at: None, retry_at: Some(end) };
            }
            if self.held > Money::ZERO && (self.held >= left || self.held + needs > left) {
                let retry_at = Some((world.now + LOOK_AGAIN_AFTER).min(end));
                return Outlook { cause: Cause::Held, runs_out_at: None, retry_at };
            }
        }
        let runs_out = |over: Span| {
            let (left, burn) = (left?, world.burn.after(world.now - over, self.scope));
            (burn > Money::ZERO).then(|| world.now + over * (left.0 as f64 / burn.0 as f64)).filter(|at| *at < end)
        };
        let runs_out_at = runs_out(slow_rate_over(window));
        let fast = runs_out(FAST_RATE_OVER).map(|at| at - world.now).filter(|left| *left <= FAST_RUNS_OUT_WITHIN);
        let (cause, retry_at) = match fast {
            Some(left) => {
                // While work waits, the burst leaves the fast rate's span at a steady pace.
                let wait = FAST_RATE_OVER * (1.0 - left.share_of(FAST_RUNS_OUT_WITHIN));
                (Cause::FastForecast, Some((world.now + wait + Span::minutes(1)).ceil(Span::minutes(1)).min(end)))
            }
            None if self.used >= YELLOW_AT => (Cause::MostlyUsed, None),
            None if runs_out_at.is_some() => (Cause::SlowForecast, None),
            None => (Cause::Room, None),
        };
        Outlook { cause, runs_out_at, retry_at }
    }
}

/// An hour for `5h`, and a day for `weekly`.
fn slow_rate_over(window: Window) -> Span {
    (window.length() * (1.0 / 7.0)).max(Span::hours(1)).min(window.length())
}

impl From<Pool> for Demand {
    fn from(Pool { account, billing, model }: Pool) -> Demand {
        Demand { account, model: Some(model), api_key: billing == Billing::ApiKey, ..Demand::default() }
    }
}
