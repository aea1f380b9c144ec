//! What came of the windows and the tasks. Shares are in percent.

use usage_governor::config::Config;
use usage_governor::model::Percent;

const LIGHT_UNDER: Percent = Percent::points(60);

#[derive(Default)]
pub struct Tally {
    pub windows: Vec<Ended>,
    pub tasks: usize,
    /// By a hook or by the vendor.
    pub stopped: usize,
    pub flaps: usize,
    /// Sooner than the usual interval.
    pub early_probes: usize,
}

pub struct Ended {
    pub used: Percent,
    pub saw_red: bool,
}

fn share(part: usize, whole: usize) -> f64 {
    100.0 * part as f64 / whole as f64
}

impl Tally {
    pub fn hit(&self) -> f64 {
        share(self.windows.iter().filter(|window| window.used >= Percent::FULL).count(), self.windows.len())
    }

    /// Of what the reserve allows.
    pub fn median_use(&self) -> f64 {
        let mut used: Vec<_> = self.windows.iter().map(|window| window.used).collect();
        used.sort();
        100.0 * used[used.len() / 2].as_points() / (Percent::FULL - Config::default().reserve_pct).as_points()
    }

    pub fn stopped_midway(&self) -> f64 {
        share(self.stopped, self.tasks)
    }

    pub fn per_window(&self, count: usize) -> f64 {
        count as f64 / self.windows.len() as f64
    }

    pub fn light(&self) -> impl Iterator<Item = &Ended> {
        self.windows.iter().filter(|window| window.used < LIGHT_UNDER)
    }

    pub fn light_and_red(&self) -> f64 {
        share(self.light().filter(|window| window.saw_red).count(), self.light().count())
    }
}
