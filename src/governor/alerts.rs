//! Tells the person of what needs them, once for each event.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Governor, Step};
use crate::desktop::Alert;
use crate::model::*;
use crate::policy::Demand;

const TOLD: &str = "alerts";
/// A state that returns within this time is the same event: a forecast can go in and out of `RED`.
const SAME_EVENT_WITHIN: Span = Span::minutes(30);

/// What has been told, and when it was last seen to end.
type Told = BTreeMap<String, Option<Time>>;

impl Governor {
    pub fn alert(&self) -> Result<()> {
        if !self.config()?.settings.notifications {
            return Ok(());
        }
        let news = self.write_if_needed(|step| {
            let mut current = step.alerts()?;
            step.tx.edit(TOLD, |told: &mut Told| {
                told.retain(|_, ended| ended.is_none_or(|ended| step.now - ended < SAME_EVENT_WITHIN));
                for (event, ended) in told.iter_mut() {
                    *ended = if current.remove(event).is_some() { None } else { ended.or(Some(step.now)) };
                }
                told.extend(current.keys().map(|event| (event.clone(), None)));
                Ok(current)
            })
        })?;
        news.values().for_each(&*self.setting.desktop);
        Ok(())
    }
}

impl Step<'_> {
    fn alerts(self) -> Result<BTreeMap<String, Alert>> {
        let mut alerts = BTreeMap::new();
        for vendor in Vendor::ALL {
            let (verdict, candidates) = self.view_quota(vendor, |quota, world| {
                (quota.verdict(&Demand::default(), world), quota.candidates(world))
            })?;
            if let Some(window) = verdict.worst(None).filter(|window| window.tier == Tier::Red) {
                let title = format!("{} is RED", window.name());
                let advice = "New work is blocked. Run usage-governor status to see why, and until when.";
                alerts.insert(format!("red {vendor}"), Alert { title, advice });
            }
            for candidate in candidates.iter().filter(|candidate| candidate.confirmable) {
                let title = format!("The {vendor} quota seems to have been reset");
                let advice = "It waits for you. Run usage-governor confirm-reset, or tell your agent to review resets.";
                alerts.insert(format!("reset {}", candidate.id), Alert { title, advice });
            }
        }
        for (family, state, _) in self.tripped_breakers()? {
            let title = format!("The breaker of {family} tripped");
            let advice = "Its sessions keep failing, so no more may start. Run usage-governor status.";
            alerts.insert(format!("breaker {family} {:?}", state.tripped_at), Alert { title, advice });
        }
        Ok(alerts)
    }
}
