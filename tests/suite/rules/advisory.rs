//! Which items of a status feed are listed.

use usage_governor::model::*;
use usage_governor::policy::Advisories;

use super::*;

fn item(incident: &str, title: &str, at: Time) -> FeedItem {
    FeedItem { vendor: Vendor::Openai, incident: incident.into(), title: title.into(), body: String::new(), at }
}

fn listed(items: &[FeedItem]) -> Advisories {
    let mut advisories = Advisories::default();
    assert_eq!(advisories.notice(items, START).len(), advisories.clone().current(START).len());
    advisories
}

fn titles(items: &[FeedItem]) -> Vec<String> {
    listed(items).current(START).into_iter().map(|advisory| advisory.title).collect()
}

#[test]
fn an_item_needs_a_keyword_and_a_date_in_the_last_six_hours() {
    assert_eq!(around(Span::hours(6)).map(|age| titles(&[item("a", "Quota", START - age)]).len()), [1, 1, 0]);
    assert_eq!(titles(&[item("a", "Slow replies", START), item("b", "Quota", START + TICK)]), [""; 0]);
}

#[test]
fn a_pass_takes_the_five_newest_incidents_once_each() {
    let items = [7, 6, 5, 4, 3, 2, 1].map(|age| item(&age.max(2).to_string(), &format!("limit {age}"), at(-age)));
    assert_eq!(titles(&items), [1, 3, 4, 5, 6].map(|age| format!("limit {age}")));
}

#[test]
fn an_incident_is_remembered_for_a_day() {
    let again =
        |span| listed(&[item("a", "limit", START)]).notice(&[item("a", "usage", START + span)], START + span).len();
    assert_eq!(around(Span::days(1)).map(again), [0, 1, 1]);
}
