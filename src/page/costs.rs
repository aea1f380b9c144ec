//! Cost by day, story and model.

use chrono::NaiveDate;
use maud::{Markup, html};

use super::list;
use crate::governor::{Report, ReportRow};
use crate::model::{Money, Tokens, Totals};

const MOST_DAYS: usize = 60;
const MOST_ROWS: usize = 200;

pub fn section(days: &Report, stories: &Report, models: &Report) -> Markup {
    let total = &days.total;
    html! {
        @if days.rows.is_empty() { p.card.dim { "No requests were found in the logs." } } @else {
            section.card {
                h3 { "By day" span.figure { (total) } }
                (calendar(&days.rows))
                p.dim {
                    (Tokens(total.requests)) " requests in all, since " (days.rows[0].key) "."
                    @if total.estimated_cost_usd > Money::ZERO {
                        " A cost marked ~ includes models with no known price: " (total.estimated_cost_usd) " in all."
                    }
                }
            }
            .grid { (ranking("By story", &stories.rows)) (ranking("By model", &models.rows)) }
        }
    }
}

/// A bar for each day, the idle ones too.
fn calendar(rows: &[ReportRow]) -> Markup {
    let date = |row: Option<&ReportRow>| row.and_then(|row| row.key.parse::<NaiveDate>().ok()).unwrap_or_default();
    let back = std::iter::successors(Some(date(rows.last())), NaiveDate::pred_opt);
    let back = back.take_while(|day| *day >= date(rows.first()));
    let totals = |day: NaiveDate| rows.iter().rfind(|row| row.key == day.to_string()).map(|row| row.totals.clone());
    let mut days: Vec<_> = back.take(MOST_DAYS).map(|day| (day, totals(day).unwrap_or_default())).collect();
    days.reverse();
    let most = days.iter().map(|(_, totals)| totals.cost_usd).max().unwrap_or_default();
    html! {
        .plot.days {
            span.level style="top:0" { (format!("${:.0}", most.as_usd().ceil())) }
            @for (day, totals) in &days {
                div title={ (day) ": " (totals) } { i style={ "height:" (share(totals, Money::usd(most.as_usd().ceil()))) } {} }
            }
        }
        .axis { @for (day, _) in days.first().into_iter().chain(days.last()) { span { (day.format("%a %-d %b")) } } }
    }
}

fn ranking(title: &str, rows: &[ReportRow]) -> Markup {
    let most = rows.first().map_or_default(|row| row.totals.cost_usd);
    let item = |ReportRow { key, totals }: &ReportRow| {
        html! { .row { span { (key) } b { (totals) } } .bar { i style={ "width:" (share(totals, most)) } {} } }
    };
    html! {
        section.card.ranking {
            h3 { (title) }
            (list(8, rows.iter().take(MOST_ROWS).map(item).collect()))
            @if rows.len() > MOST_ROWS { p.dim { (rows.len() - MOST_ROWS) " cheaper ones are in the total only." } }
        }
    }
}

fn share(totals: &Totals, most: Money) -> String {
    totals.cost_usd.percent_of(most.max(Money(1))).to_string()
}
