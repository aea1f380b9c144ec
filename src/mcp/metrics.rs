//! The status and the ledger's sums, for Prometheus.

use std::sync::atomic::AtomicU64;

use anyhow::Result;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::governor::{Governor, ReportRequest, ReportRow};
use crate::model::{GroupBy, Money, Percent, Tier, Time};
use crate::policy::WindowStatus;

pub const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// Each label's value is a series that Prometheus keeps.
const MOST_ROWS: u32 = 100;

type Labels = Vec<(&'static str, String)>;

/// All are gauges, since a price fix can lower any cost.
struct Metrics(Registry);

impl Metrics {
    fn add(&mut self, name: &str, help: &str, samples: impl IntoIterator<Item = (Labels, f64)>) {
        let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
        samples.into_iter().for_each(|(labels, value)| _ = family.get_or_create(&labels).set(value));
        self.0.register(name, help, family);
    }
}

pub fn render(governor: &Governor) -> Result<String> {
    let (overview, mut metrics) = (governor.overview(None)?, Metrics(Registry::with_prefix("usage_governor")));
    let (ratio, seconds) = (|share: Percent| share.as_points() / 100.0, |time: Time| (time.0 / 1000) as f64);
    let mut of_windows = |name, help, figure: &dyn Fn(&WindowStatus) -> Option<f64>| {
        let windows = overview.status.windows.iter();
        metrics.add(name, help, windows.filter_map(|window| Some((labels(window), figure(window)?))));
    };
    of_windows("window_used_ratio", "The share that is used", &|it| Some(ratio(it.used_pct)));
    of_windows("window_held_ratio", "The share that tasks hold", &|it| Some(ratio(it.held_pct.unwrap_or_default())));
    of_windows("window_budget_usd", "The budget, after any cut", &|it| it.budget_weighted.map(Money::as_usd));
    of_windows("window_reset_timestamp_seconds", "When it resets", &|it| it.resets_at.map(seconds));
    of_windows("window_tier", "0 is GREEN, 1 YELLOW and 2 RED", &|it| {
        Some(f64::from(u8::from(it.tier >= Tier::Yellow) + u8::from(it.tier == Tier::Red)))
    });

    let unknown = overview.status.unknown.iter().map(|vendor| (vec![("vendor", vendor.to_string())], 1.0));
    metrics.add("quota_unknown", "A subscription is in use, and nothing measures it", unknown);
    let awaiting = [(Vec::new(), overview.awaiting.len() as f64)];
    metrics.add("awaiting_decisions", "Resets, breakers and stories that await a person", awaiting);
    let scanned = overview.status.scanned_at.map(|at| (Vec::new(), seconds(at)));
    metrics.add("scan_timestamp_seconds", "When the logs were last read", scanned);
    for (by, label) in [(GroupBy::Vendor, "vendor"), (GroupBy::Model, "model"), (GroupBy::Story, "story")] {
        let rows = governor.report(&ReportRequest { by, limit: Some(MOST_ROWS), ..ReportRequest::default() })?.rows;
        let sample = |ReportRow { key, totals }| (vec![(label, key)], totals.cost_usd.as_usd());
        metrics.add(&format!("{label}_cost_usd"), "Cost at list prices, in all history", rows.into_iter().map(sample));
    }
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &metrics.0)?;
    Ok(text)
}

fn labels(window: &WindowStatus) -> Labels {
    let models = window.models.clone().unwrap_or_default();
    vec![("vendor", window.vendor.to_string()), ("window", window.window.to_string()), ("models", models)]
}
