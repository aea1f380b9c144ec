//! A limit hit blocks its window, and shows that the budget was too high.

use super::World;
use super::series::Series;
use crate::model::*;

/// How far back the fullest earlier window is looked for.
const LOOK_BACK: Span = Span::days(7);
const LEAST_EARLIER_WINDOWS: i64 = 4;
const MOST_EARLIER_WINDOWS: i64 = 40;

impl Series {
    /// Every refused request logs a hit. Only a window's first one cuts, or the cuts would compound.
    pub(super) fn take_hit(&mut self, hit: &Reading, week_ends: Time, world: World) {
        let Some(meter) = &mut self.meter else { return };
        let (is_first, end) = (meter.hit_at.is_none(), meter.end(self.window));
        meter.hit_at = meter.hit_at.max(Some(hit.at));
        if is_first {
            let cut = self.cut_for(if self.window >= Window::WEEKLY { end } else { week_ends }, world);
            self.cut = cut.ok().or(self.cut);
            self.journal_hit(hit, end, cut, world);
        }
    }

    pub(super) fn take_past_hit(&mut self, hit: &Reading, world: World) {
        let end = hit.resets_at.unwrap_or(hit.at + self.window.length());
        if hit.at > self.last_hit_end {
            self.journal_hit(hit, end, Err(Reason::WindowEnded), world);
        }
    }

    fn journal_hit(&mut self, hit: &Reading, end: Time, cut: Result<Cut, Reason>, world: World) {
        self.last_hit_end = self.last_hit_end.max(end);
        let (series, hit_at, resets_at) = (self.name(world), hit.at, hit.resets_at);
        world.record(Event::LimitHit { series, hit_at, resets_at, cut: cut.ok(), reason: cut.err() });
    }

    fn cut_for(&self, ends: Time, world: World) -> Result<Cut, Reason> {
        let (burn, configured) = (self.budget_burn(world), self.configured_budget(world));
        let should_hold = configured.or_else(|| self.fullest_earlier_window(world)).ok_or(Reason::NoBaseline)?;
        if burn + burn < should_hold {
            return Err(Reason::SpentElsewhere);
        }
        let baseline = configured.unwrap_or(burn);
        let before = self.cut.unwrap_or(Cut { budget: baseline, baseline, configured, ends });
        let half = before.baseline - before.baseline.scale(1, 2);
        Ok(Cut { budget: burn.scale(4, 5).max(half).min(before.budget), ..before })
    }

    fn fullest_earlier_window(&self, world: World) -> Option<Money> {
        let (length, scope) = (self.window.length(), self.quota_scope());
        let count = (LOOK_BACK.0 / length.0).clamp(LEAST_EARLIER_WINDOWS, MOST_EARLIER_WINDOWS);
        let start = self.period?.end - length;
        let since: Vec<_> = (0..=count).map(|back| world.burn.since(start - Span(length.0 * back), scope)).collect();
        since.windows(2).map(|pair| pair[1] - pair[0]).max().filter(|fullest| *fullest > Money::ZERO)
    }

    pub(super) fn expire_cut(&mut self, world: World) {
        match self.cut {
            Some(cut) if cut.configured != self.configured_budget(world) => self.end_cut(Reason::BudgetEdited, world),
            Some(cut) if cut.ends <= world.now => self.end_cut(Reason::WeeklyBoundary, world),
            _ => {}
        }
    }

    pub(super) fn end_cut(&mut self, reason: Reason, world: World) {
        if self.cut.take().is_some() {
            self.undo.iter_mut().for_each(|undo| undo.cut = None);
            world.record(Event::CutEnded { series: self.name(world), reason });
        }
    }
}
