//! The core: one function for each operation, one transaction for each decision.

mod admission;
mod alerts;
mod background;
mod checkup;
mod feeds;
mod finish;
mod gate;
mod hook;
mod import;
mod ingest;
mod overrides;
mod overview;
mod probing;
mod repair;
mod report;
mod resets;
mod review;
mod scan;
mod status;
mod statusline;
mod tally;
mod team;
mod work;

use std::cell::RefCell;
use std::sync::Arc;

pub use admission::{Admission, AdmissionRequest};
use anyhow::Result;
pub use background::Background;
pub use checkup::{Diagnosis, Health};
pub use finish::{FinishRequest, Finished};
pub use gate::{Answer, Loosened, Loosening, Proposal, Question};
pub use hook::HookEvent;
pub use overrides::{BreakerRequest, Raise, RaiseRequest, StoryView};
pub use overview::{Awaiting, Burner, Overview};
pub use probing::{ProbeOutcome, ProbeReport, Timing, WindowReading};
pub use report::{Report, ReportRequest, ReportRow};
pub use resets::{Candidates, ResetRequest};
pub use review::{History, Mark, Review};
pub use scan::{Progress, ScanReport};
pub use status::Status;
pub use team::TeamReport;
pub use work::{Caller, LAUNCHER_VARIABLE};

use crate::config::{Config, Environment, Home, Loaded, Watched};
use crate::desktop::{self, Alert};
use crate::model::{Entry, Event, Observation, Time, Vendor};
use crate::policy::{Quota, World};
use crate::store::{Store, Tx};

pub type Clock = Arc<dyn Fn() -> Time + Send + Sync>;

/// What a governor is opened from. Each thread that needs one opens its own.
#[derive(Clone)]
pub struct Setting {
    pub home: Home,
    pub environment: Arc<Environment>,
    /// This binary, where the governor runs as one.
    pub program: Option<std::path::PathBuf>,
    pub clock: Clock,
    pub desktop: Arc<dyn Fn(&Alert) + Send + Sync>,
    /// Start no client and send no request.
    pub offline: bool,
    /// The OAuth probe sends a token here, so no setting or variable may change it.
    pub oauth_url: String,
}

impl Setting {
    pub fn new(home: Home, environment: Environment) -> Setting {
        Setting {
            home,
            environment: Arc::new(environment),
            program: None,
            clock: Arc::new(|| chrono::Utc::now().into()),
            desktop: Arc::new(desktop::show),
            offline: false,
            oauth_url: crate::probes::OAUTH_URL.into(),
        }
    }

    pub fn now(&self) -> Time {
        (self.clock)()
    }
}

pub struct Governor {
    pub setting: Setting,
    store: Store,
    config: RefCell<Watched<Config>>,
    links: RefCell<team::Links>,
}

/// One transaction, with the settings and the time that all of it goes by.
#[derive(Clone, Copy)]
struct Step<'a> {
    tx: Tx<'a>,
    config: &'a Config,
    environment: &'a Environment,
    now: Time,
}

impl Governor {
    pub fn open(setting: Setting) -> Result<Governor> {
        let config = Watched::new(setting.home.config_file()).into();
        Ok(Governor { store: Store::open(&setting.home)?, config, links: RefCell::default(), setting })
    }

    /// The user's settings as they are on disk now.
    pub fn config(&self) -> Result<Arc<Loaded<Config>>> {
        self.config.borrow_mut().current()
    }

    /// The newest entries of the journal, oldest first.
    pub fn journal(&self, most: usize, wanted: impl Fn(&Entry) -> bool) -> Result<Vec<Entry>> {
        self.store.read(|tx| tx.newest_entries(most, wanted))
    }

    fn read<T>(&self, work: impl FnOnce(Step) -> Result<T>) -> Result<T> {
        let config = &self.config()?.settings;
        self.store.read(|tx| work(self.step(tx, config)))
    }

    fn write<T>(&self, work: impl FnOnce(Step) -> Result<T>) -> Result<T> {
        let config = &self.config()?.settings;
        self.store.write(|tx| work(self.step(tx, config)))
    }

    fn write_if_needed<T>(&self, work: impl Fn(Step) -> Result<T>) -> Result<T> {
        let config = &self.config()?.settings;
        self.store.write_if_needed(|tx| work(self.step(tx, config)))
    }

    fn step<'a>(&'a self, tx: Tx<'a>, config: &'a Config) -> Step<'a> {
        Step { tx, config, environment: &self.setting.environment, now: self.setting.now() }
    }
}

impl Step<'_> {
    fn journal(self, event: &Event) -> Result<()> {
        self.tx.journal(self.now, event)
    }

    /// Asks about a vendor's quota as it stands now, or tries something on it, and stores nothing.
    fn view_quota<T>(self, vendor: Vendor, ask: impl FnOnce(&mut Quota, World) -> T) -> Result<T> {
        let mut quota = self.tx.load_or_default(&quota_document(vendor))?;
        Ok(self.with_world(vendor, &mut quota, ask)?.0)
    }

    fn edit_quota<T>(self, vendor: Vendor, change: impl FnOnce(&mut Quota, World) -> T) -> Result<T> {
        let (answer, events) = self.tx.edit(&quota_document(vendor), |quota| self.with_world(vendor, quota, change))?;
        events.iter().try_for_each(|event| self.journal(event))?;
        Ok(answer)
    }

    fn observe(self, vendor: Vendor, observations: Vec<Observation>) -> Result<()> {
        self.edit_quota(vendor, |quota, world| quota.observe(observations, world))
    }

    fn with_world<T>(
        self,
        vendor: Vendor,
        quota: &mut Quota,
        rules: impl FnOnce(&mut Quota, World) -> T,
    ) -> Result<(T, Vec<Event>)> {
        self.tx.with_burn(vendor, self.now, |burn| {
            let events = &RefCell::default();
            let world = World { vendor, now: self.now, config: self.config, burn, events };
            quota.advance(world);
            (rules(quota, world), events.take())
        })
    }
}

fn quota_document(vendor: Vendor) -> String {
    format!("quota/{vendor}")
}
