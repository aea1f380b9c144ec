//! The status for a person's eyes. Colour adds to it and never carries it.

use console::{Style, style};

use super::terminal::{local, wrap};
use crate::governor::{Awaiting, Burner, Overview};
use crate::model::*;
use crate::policy::WindowStatus;

const LONGEST_BAR: usize = 40;
const SHORTEST_BAR: usize = 16;
const MOST_AWAITING: usize = 3;

pub fn draw(Overview { at, status, awaiting, burners }: &Overview, width: usize) -> String {
    let names = status.windows.iter().map(|window| window.name().len()).max().unwrap_or_default();
    let mut windows: Vec<_> = status.windows.iter().map(|window| gauge(window, names, *at, width)).collect();
    if !windows.is_empty() {
        windows.push(style(wrap("█ used  ▒ held  ░ forecast at the reset", "", width)).dim().to_string());
    }
    // What a person can lift is listed with its command instead.
    let is_awaited =
        |finding: &&Finding| finding.blocks() && finding.retry_at.is_none() && finding.check == Check::Story;
    let findings = status.findings.iter().filter(|finding| finding.check != Check::Breaker && !is_awaited(finding));
    let mut advice: Vec<_> = findings.map(|finding| finding.message.clone()).collect();
    if status.findings.is_empty() && awaiting.is_empty() {
        advice.push(status.advice.clone());
    }
    advice.extend(status.candidates.iter().filter(|candidate| !candidate.confirmable).map(ToString::to_string));
    let shadowed = |restore| format!("With resetFeed.autoApply on, this would have been restored: {restore}.");
    advice.extend(status.would_have_applied.iter().map(shadowed).chain(status.notes.iter().cloned()));

    let decision = |Awaiting { message, command }: &Awaiting| {
        // A command is not wrapped, so that it can be copied.
        format!("{}\n    {}", wrap(message, "  ", width), style(command).cyan())
    };
    let more = awaiting.len().checked_sub(MOST_AWAITING).filter(|more| *more > 0);
    let more = more.map(|more| wrap(&format!("{more} more are in `report --html FILE`."), "  ", width));
    let decisions = awaiting.iter().take(MOST_AWAITING).map(decision).chain(more);
    let sections = [
        windows,
        advice.iter().map(|text| tint_words(&wrap(text, "", width))).collect(),
        titled("Awaiting you", decisions),
        titled(&format!("Burning most in {}", Burner::OVER), burners.iter().map(|burner| burning(burner, width))),
    ];
    sections.iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n")).collect::<Vec<_>>().join("\n\n")
}

fn titled(title: &str, lines: impl Iterator<Item = String>) -> Vec<String> {
    let lines: Vec<_> = lines.collect();
    if lines.is_empty() { lines } else { [vec![style(title).bold().to_string()], lines].concat() }
}

fn gauge(window: &WindowStatus, names: usize, now: Time, width: usize) -> String {
    let (name, tier, used) = (window.name(), window.tier.to_string(), window.used_pct.to_string());
    let (tone, beside) = (tone(window.tier), width.saturating_sub(names + "  YELLOW   100.0%".len()));
    let head = match beside >= SHORTEST_BAR {
        true => format!("{name:names$}  {:6}  {} {used:>6}", tone.apply_to(tier), bar(window, beside)),
        false => format!("{}\n{}", tint_words(&wrap(&format!("{name} {tier} {used}"), "", width)), bar(window, width)),
    };
    let facts = [
        window.resets_at.map(|at| format!("resets {} (in {})", local(at, now), at - now)),
        window.runs_out_at.map(|at| format!("runs out {} at this pace", local(at, now))),
        window.held_pct.map(|held| format!("{held} held")),
        window.burn_weighted.zip(window.budget_weighted).map(|(burn, budget)| format!("{burn} of {budget}")),
        window.reading.as_ref().map(|it| format!("{} by {} {} ago", it.used_pct, it.source, now - it.at)),
    ];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    format!("{head}\n{}", style(wrap(&facts, "  ", width)).dim())
}

fn bar(window: &WindowStatus, room: usize) -> String {
    let length = room.min(LONGEST_BAR);
    let cells = |level: Percent| ((level.as_points() / 100.0 * length as f64).round() as usize).min(length);
    let used = cells(window.used_pct);
    let held = cells(window.used_pct + window.held_pct.unwrap_or_default());
    let forecast = cells(window.forecast_pct.unwrap_or_default()).max(held);
    let filled = ["█".repeat(used), "▒".repeat(held - used), "░".repeat(forecast - held)].concat();
    format!("{}{}", tone(window.tier).apply_to(filled), style("·".repeat(length - forecast)).dim())
}

fn burning(Burner { session, cost, origin }: &Burner, width: usize) -> String {
    let about = origin.iter().flat_map(|origin| {
        let project =
            origin.project.as_ref().and_then(|folder| Some(clean(&folder.file_name()?.to_string_lossy(), 60)));
        [project, origin.story.as_ref().map(ToString::to_string), Some(origin.pool.model.to_string())]
    });
    let about: Vec<_> = about.flatten().chain([format!("session {}", clean(session, 13))]).collect();
    wrap(&format!("{cost}  {}", about.join(", ")), "  ", width)
}

fn tone(tier: Tier) -> Style {
    match tier {
        Tier::Green => Style::new().green(),
        Tier::Unknown | Tier::Yellow => Style::new().yellow(),
        Tier::Red => Style::new().red(),
    }
}

/// Colours each tier that a text names.
pub fn tint_words(text: &str) -> String {
    let tint = |text: String, tier: Tier| text.replace(&tier.to_string(), &tone(tier).apply_to(tier).to_string());
    [Tier::Green, Tier::Unknown, Tier::Yellow, Tier::Red].into_iter().fold(text.into(), tint)
}
