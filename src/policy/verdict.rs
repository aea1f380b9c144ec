//! What a vendor's windows mean for a piece of work, in a tier and in words.

use super::gauge::GaugeKind;
use super::{Cause, Demand, WindowStatus};
use crate::model::*;

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub vendor: Vendor,
    pub windows: Vec<WindowStatus>,
    /// A subscription is in use, and nothing measures it.
    pub unknown: bool,
}

impl Verdict {
    /// `None` for a vendor that is unused, or has neither a quota nor a budget.
    pub fn tier(&self, model: Option<&ModelId>) -> Option<Tier> {
        self.worst(model).map(|window| window.tier).max(self.unknown.then_some(Tier::Unknown))
    }

    /// The worst window that may bind `model`. Of two blocks, the one that lasts longer.
    pub fn worst(&self, model: Option<&ModelId>) -> Option<&WindowStatus> {
        let binding = self.windows.iter().filter(|window| window.binds(model) != Some(false));
        binding.max_by_key(|window| {
            (
                window.tier,
                window.binds(model),
                window.cause > Cause::FastForecast,
                window.retry_at,
                window.cause,
                window.used_pct,
            )
        })
    }

    pub fn finding(&self, demand: &Demand, strict: bool, now: Time) -> Option<Finding> {
        let model = demand.model.as_ref();
        let worst = self.worst(model).filter(|window| window.tier != Tier::Green);
        let from_window = worst.map(|window| window.finding(window.binds(model).is_some(), demand, now));
        let unknown = self.unknown.then(|| {
            let severity = if strict { Severity::P1 } else { Severity::P2 };
            let message = format!(
                "{0} quota is UNKNOWN: there is no reading and no budget. To fix it, run `usage-governor watch-resets --now`, or set vendors.{0}.budgetWeighted in config.json.",
                self.vendor
            );
            Finding::new(Check::Quota, severity, message).about(self.vendor)
        });
        from_window.into_iter().chain(unknown).min_by_key(|finding| finding.severity)
    }
}

impl WindowStatus {
    /// `None` where that depends on a model that is not known.
    pub fn binds(&self, model: Option<&ModelId>) -> Option<bool> {
        self.models.as_ref().map_or(Some(true), |models| Some(is_among(model?, models)))
    }

    pub fn name(&self) -> String {
        let models = self.models.as_ref().map(|models| format!(" ({models} only)"));
        format!("{} {}{}", self.vendor, self.window, models.unwrap_or_default())
    }

    fn finding(&self, surely_binds: bool, demand: &Demand, now: Time) -> Finding {
        let used = match (self.gauge, self.burn_weighted.zip(self.budget_weighted)) {
            (GaugeKind::Budget, Some((burn, budget))) => {
                let cut = self.baseline_weighted.map(|baseline| format!(" (cut from {baseline} by a limit hit)"));
                format!("{burn} of the {budget} budget is used{}", cut.unwrap_or_default())
            }
            _ => format!("{} of the quota is used", self.used_pct),
        };
        let why = match (self.cause, self.runs_out_at) {
            (Cause::LimitHit, _) => "the vendor's limit was hit".into(),
            (Cause::Trial, _) => "the quota seems to have been reset, and this one session may try it".into(),
            (Cause::Held, _) => format!("{used}, and other tasks hold {} more", self.held_pct.unwrap_or_default()),
            (Cause::TooLarge, _) => format!("{used}, and this task's estimate does not fit in the rest"),
            (Cause::FastForecast, _) => format!("{used}, and the last 15 minutes' pace would finish it within 20"),
            (Cause::SlowForecast, Some(at)) => {
                format!("{used}, and this pace runs out in {}, before the reset", at - now)
            }
            _ => used,
        };
        let held_back = self.tier == Tier::Yellow && demand.priority == Priority::Low && !demand.running;
        let may_finish = demand.running && self.cause == Cause::FastForecast;
        let blocks = surely_binds && ((self.tier == Tier::Red && !may_finish) || held_back);
        let retry_at = self.retry_at.or(self.resets_at).filter(|_| blocks);
        let next = match retry_at {
            Some(at) if held_back => format!("Low-priority work waits; retry in {}.", at - now),
            Some(at) => format!("Start nothing new; retry in {}.", at - now),
            None if blocks => "Low-priority work waits.".into(),
            None if may_finish => "Finish this task, and start no other.".into(),
            None if self.tier == Tier::Red => "Use another model.".into(),
            None => "Keep work small and put off what can wait.".into(),
        };
        let severity = if blocks { Severity::P1 } else { Severity::P3 };
        let finding = Finding::new(Check::Quota, severity, format!("{} is {}: {why}. {next}", self.name(), self.tier));
        let this_window = self.resets_at.unwrap_or_default().floor(Span::hours(1));
        finding.until(retry_at).about(format_args!("{} {:?} {this_window}", self.name(), self.cause))
    }
}
