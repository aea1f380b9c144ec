//! Rebuilds a damaged store from the audit files. The logs bring the ledger back at the next scan.

use anyhow::Result;

use super::{Governor, ReportRequest, Setting, Step};
use crate::config::{self, Config};
use crate::model::*;
use crate::policy::{Breaker, Grant};
use crate::store::{Damaged, Rebuilt, Store};

impl Governor {
    /// Reads all that is stored.
    pub fn verify(&self) -> Result<()> {
        self.store.check()?;
        self.journal(1, |_| false)?;
        self.report(&ReportRequest { by: GroupBy::Day, ..ReportRequest::default() })?;
        self.overview(None).map(drop)
    }

    /// `None` for a sound store, which is left alone: a rebuild forgets slots and holds, and so would loosen.
    pub fn repair(setting: &Setting) -> Result<Option<Rebuilt>> {
        let tried = Governor::open(setting.clone()).and_then(|governor| {
            governor.verify()?;
            governor.scan(&|_, _| {})
        });
        if !tried.as_ref().is_err_and(|error| error.is::<Damaged>()) {
            return tried.map(|_| None);
        }
        let (config, now) = (&config::load::<Config>(&setting.home.config_file())?.settings, setting.now());
        let environment = &setting.environment;
        Store::rebuild(&setting.home, now, |tx, entries| Step { tx, config, environment, now }.recall(entries))
            .map(Some)
    }
}

impl Step<'_> {
    fn recall(self, entries: &[Entry]) -> Result<()> {
        for vendor in Vendor::ALL {
            self.edit_quota(vendor, |quota, world| entries.iter().for_each(|entry| quota.recall(entry, world)))?;
        }
        entries.iter().try_for_each(|Entry { at, event, .. }| match event.clone() {
            Event::BreakerChanged { agent_family, failures, tripped_at } => {
                let last_failure = (failures > 0).then_some(*at);
                self.adopt_breaker(&agent_family, Breaker { failures, last_failure, tripped_at })
            }
            Event::BreakerReset { agent_family } => self.clear_breaker(&agent_family),
            Event::CeilingRaised { user_story_id, amount_usd, reason, expires_at } => {
                self.add_grant(&user_story_id, Grant { amount_usd, reason, expires_at })
            }
            _ => Ok(()),
        })
    }
}
