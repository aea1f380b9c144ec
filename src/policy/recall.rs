//! Brings a quota's state back from its journal.

use super::meter::Meter;
use super::series::Series;
use super::{Quota, World};
use crate::model::*;

impl Quota {
    /// Takes the entries in order. What they tell of is not judged again, and so makes no new event.
    pub fn recall(&mut self, Entry { at, event, .. }: &Entry, world: World) {
        let (Event::Observation { series: name, .. }
        | Event::LimitHit { series: name, .. }
        | Event::CutEnded { series: name, .. }
        | Event::ResetRestore(Restore { series: name, .. })
        | Event::ResetUndone { series: name, .. }) = event
        else {
            return;
        };
        if name.vendor == world.vendor {
            world.suppose(|world| {
                let (world, account) = (World { now: *at, ..world }, name.account.as_ref());
                self.note_account(account, *at, world);
                let limit = name
                    .models
                    .as_ref()
                    .map(|models| ModelLimit::new(name.limit_id.as_ref().unwrap_or(models), models));
                self.series_mut(account, limit.as_ref(), name.window).recall(event, world);
            });
        }
    }
}

impl Series {
    fn recall(&mut self, event: &Event, world: World) {
        self.meter.take_if(|meter| meter.end(self.window) <= world.now);
        match *event {
            Event::Observation { ref reading, .. } => self.recall_reading(reading.clone()),
            Event::LimitHit { hit_at: at, resets_at, cut, reason, .. } => {
                self.cut = cut.or(self.cut);
                self.last_hit_end = self.last_hit_end.max(resets_at.unwrap_or(at + self.window.length()));
                if reason != Some(Reason::WindowEnded) {
                    let (used_pct, account) = (Percent::FULL, self.account.clone());
                    self.recall_reading(Reading { used_pct, resets_at, at, source: Source::LimitHit, account });
                    self.meter.iter_mut().for_each(|meter| meter.hit_at = Some(at));
                }
            }
            Event::ResetRestore(Restore { by, .. }) => {
                let Some(reading) = self.latest.clone() else { return };
                // The gauge may have followed the reset before the budget did.
                if self.meter.as_ref().is_some_and(|meter| meter.high.used_pct > reading.used_pct) {
                    self.believe(&reading, reading.at, world);
                }
                if by != Restorer::VendorGauge {
                    self.restore_budget(&reading, by, world);
                }
            }
            Event::ResetUndone { .. } => {
                self.go_back(world);
                self.latest.clone().into_iter().for_each(|reading| self.recall_reading(reading));
            }
            _ => self.cut = None,
        }
    }

    fn recall_reading(&mut self, reading: Reading) {
        self.meter.get_or_insert_with(|| Meter::new(&reading)).raise(&reading);
        self.latest = Some(reading);
    }
}
