//! The report as one page that loads nothing. Every value passes through the template's escaping.

mod chart;
mod costs;

use chrono::Local;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::governor::{Awaiting, Review};
use crate::model::*;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

pub fn render(review: &Review) -> String {
    let Review { overview, histories, days, stories, models, blocks } = review;
    let (status, mut histories) = (&overview.status, Vec::from_iter(histories));
    histories.sort_by_key(|history| std::cmp::Reverse(history.window.tier));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { "Usage report, " (moment(overview.at)) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header {
                    h1 { "Usage report " (badge(status.tier)) }
                    p.dim { (local(overview.at, "%A %-d %B %Y, %H:%M (UTC%:z)")) }
                    @for finding in status.findings.iter().filter(|finding| finding.check == Check::Quota) {
                        p { (finding.message) }
                    }
                    @for note in &status.notes { p.dim { (note) } }
                }
                @if !overview.awaiting.is_empty() {
                    h2 { "Awaiting your decision" }
                    .card.awaiting { (list(3, overview.awaiting.iter().map(decision).collect())) }
                }
                h2 { "Windows" }
                @if histories.is_empty() { p.card.dim { "No quota or budget applies yet." } }
                .grid { @for history in histories { (chart::card(history, overview.at)) } }
                h2 { "Cost" }
                (costs::section(days, stories, models))
                h2 { "Blocks" }
                @if blocks.is_empty() { p.card.dim { "Nothing was blocked." } } @else {
                    .card { (list(8, blocks.iter().rev().map(block).collect())) }
                }
                footer.dim {
                    "Costs are estimates at API list prices, not your bill, and a lower bound: "
                    "the clients do not log every call."
                }
            }
        }
    };
    page.into_string()
}

fn decision(Awaiting { message, command }: &Awaiting) -> Markup {
    html! { p { (message) } code { (command) } }
}

fn block(Entry { at, event, .. }: &Entry) -> Markup {
    html! {
        @match event {
            Event::Blocked { session_id, message, .. } => {
                p.dim { (moment(*at)) " · session " (session_id) }
                p { (message) }
            }
            _ => { p.dim { (moment(*at)) } p { (event) } }
        }
    }
}

/// What is not `shown` at first is behind a click.
fn list(shown: usize, items: Vec<Markup>) -> Markup {
    let (first, rest) = items.split_at(items.len().min(shown));
    html! {
        ul { @for item in first { li { (item) } } }
        @if !rest.is_empty() {
            details { summary { (rest.len()) " more" } ul { @for item in rest { li { (item) } } } }
        }
    }
}

fn badge(tier: Tier) -> Markup {
    html! { span class={ "badge " (tier) } { (tier) } }
}

fn moment(time: Time) -> String {
    local(time, "%a %-d %b %H:%M")
}

fn local(time: Time, format: &str) -> String {
    time.utc().with_timezone(&Local).format(format).to_string()
}
