//! One window's use over time. The lines are a drawing that stretches; the labels are text, which does not.

use maud::{Markup, html};

use super::{badge, local, moment};
use crate::governor::{History, Mark};
use crate::model::*;

/// Places times and levels in a square of 100 by 100.
struct Scale {
    from: Time,
    until: Time,
}

impl Scale {
    fn x(&self, at: Time) -> String {
        format!("{:.2}", (at - self.from).share_of(self.until - self.from).clamp(0.0, 1.0) * 100.0)
    }

    fn y(&self, level: Percent) -> String {
        format!("{:.1}", 100.0 - level.as_points().min(100.0))
    }
}

pub fn card(History { window, from, levels, estimated, marks }: &History, now: Time) -> Markup {
    let scale = Scale { from: *from, until: window.resets_at.unwrap_or(now).max(now) };
    let (start, first) = levels.first().copied().unwrap_or((now, Percent::ZERO));
    let steps: String = levels.iter().map(|(at, level)| format!("H{}V{}", scale.x(*at), scale.y(*level))).collect();
    let line = format!("M{},{}{steps}H{}", scale.x(start), scale.y(first), scale.x(now));
    let forecast = window.forecast_pct.filter(|_| window.used_pct < Percent::FULL).map(|level| {
        // The line ends where it meets the top.
        let share = ((Percent::FULL - window.used_pct).as_points() / (level - window.used_pct).as_points()).min(1.0);
        let end = now + (scale.until - now) * share;
        format!("M{},{}L{},{}", scale.x(now), scale.y(window.used_pct), scale.x(end), scale.y(level))
    });
    let tick = |at| local(at, if window.window.length() > Span::days(1) { "%a %-d %b" } else { "%a %H:%M" });
    html! {
        section class={ "card " (window.tier) } {
            h3 { (window.name()) " " (badge(window.tier)) span.figure { (window.used_pct) } }
            .plot {
                span.level style="top:0" { "100%" } span.level style="top:50%" { "50%" }
                svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="Use over time" {
                    path.rule d={ "M0,0H100M0,50H100M0,100H100M" (scale.x(now)) ",0V100" } {}
                    path.area d={ (line) "V100H" (scale.x(start)) "Z" } {}
                    path.line d=(line) {}
                    @if let Some(forecast) = &forecast { path.line.forecast d=(forecast) {} }
                }
                span.now style={ "left:" (scale.x(now)) "%" } { "now" }
                @for (at, mark, event) in marks {
                    span class={ "mark " (legend(*mark).1) } style={ "left:" (scale.x(*at)) "%" } title=(event) {
                        (legend(*mark).0)
                    }
                }
            }
            .axis { span { (tick(scale.from)) } span { (tick(scale.until)) } }
            ul.facts {
                @if let Some(at) = window.resets_at { li { "Resets " (moment(at)) "." } }
                @if let Some((burn, budget)) = window.burn_weighted.zip(window.budget_weighted) {
                    li {
                        (burn) " of a " (budget) " budget"
                        @if let Some(baseline) = window.baseline_weighted { ", cut from " (baseline) } "."
                    }
                }
                @match (window.runs_out_at, window.forecast_pct.filter(|_| forecast.is_some())) {
                    (Some(at), _) => li { "Dashed: at this pace it runs out " (moment(at)) " (an estimate)." },
                    (_, Some(level)) => li { "Dashed: at this pace, " (level) " by the reset (an estimate)." },
                    _ => {}
                }
                @match &window.reading {
                    Some(reading) => li { "Solid: the vendor's readings, by " (reading.source) "." },
                    None if *estimated => li { "Solid: local cost over today's budget (an estimate)." },
                    None => {}
                }
                @for (at, mark, event) in marks {
                    li { span class=(legend(*mark).1) { (legend(*mark).0) } " " (moment(*at)) ": " (caption(*mark, event)) }
                }
            }
        }
    }
}

/// A mark's sign and class.
fn legend(mark: Mark) -> (&'static str, &'static str) {
    match mark {
        Mark::Hit => ("✕", "hit"),
        Mark::Cut => ("▼", "cut"),
        Mark::Reset => ("▲", "reset"),
    }
}

fn caption(mark: Mark, event: &Event) -> String {
    match (mark, event) {
        (Mark::Cut, Event::LimitHit { cut: Some(cut), .. }) => format!("the budget was cut to {}.", cut.budget),
        (_, Event::ResetRestore(restore)) => match restore.by {
            Restorer::Person => "you confirmed an early reset.".into(),
            Restorer::Automatic => "an early reset was restored automatically.".into(),
            Restorer::VendorGauge => "the vendor's meter was reset early.".into(),
        },
        _ => "the vendor's limit was hit.".into(),
    }
}
