use anyhow::Result;

use super::args::WatchArgs;
use super::scan;
use super::terminal::{json, local, say};
use crate::governor::{Governor, ProbeOutcome, Timing, WindowReading};
use crate::model::Time;

pub fn run(governor: &Governor, args: &WatchArgs) -> Result<()> {
    scan::with_progress(governor)?;
    let sources = governor.probe(if args.now { Timing::Now } else { Timing::Scheduled })?;
    governor.alert()?;
    if args.output.json {
        return json(&serde_json::json!({ "sources": sources }));
    }
    let now = governor.setting.now();
    sources.iter().try_for_each(|it| say(format!("{} {}: {}", it.vendor, it.source, describe(&it.outcome, now))))
}

fn describe(outcome: &ProbeOutcome, now: Time) -> String {
    let figure = |WindowReading { window, models, reading }: &WindowReading| {
        let models = models.as_ref().map_or_default(|models| format!(" ({models} only)"));
        format!("{window}{models} {}", reading.used_pct)
    };
    match outcome {
        ProbeOutcome::Read { readings } => readings.iter().map(figure).collect::<Vec<_>>().join(", "),
        ProbeOutcome::Failed { message, .. } => format!("no reading: {message}"),
        ProbeOutcome::Offline => "not asked: the governor is offline".into(),
        ProbeOutcome::TurnedOff => "not asked: resetFeed.oauthProbe is off".into(),
        ProbeOutcome::Unused => "not asked: the logs show no use of a subscription (--now asks anyway)".into(),
        ProbeOutcome::Idle => "not asked: nothing calls for a reading".into(),
        ProbeOutcome::Waiting { until } => format!("not due until {} (--now asks anyway)", local(*until, now)),
        ProbeOutcome::Suspended { until } => format!("suspended until {}, after a refusal", local(*until, now)),
    }
}
