//! Which items become advisories.

use super::*;

fn atom(id: &str, link: &str, title: &str, at: Time) -> Reply {
    let entry = format!(r#"<id>{id}</id><link href="{link}"/><title>{title}</title><updated>{at}</updated>"#);
    let content = r#"<content type="html">&lt;p&gt;Quota errors&lt;/p&gt;</content>"#;
    reply(200, &[], &format!(r#"<feed xmlns="http://www.w3.org/2005/Atom"><entry>{entry}{content}</entry></feed>"#))
}

#[test]
fn an_item_needs_a_keyword_in_its_title_or_body() {
    for word in ["Usage", "QUOTAS", "limit", "Rate-limited", "capacity", "reset"] {
        let mut reader = Reader::new();
        let body = format!("<description><![CDATA[<p>{word}</p>]]></description></item>");
        let in_body = item("2", "Errors", reader.ago(2)).replace("</item>", &body);
        reader.publish(&[item("1", word, reader.ago(1)), in_body, item("3", "Login is slow", reader.ago(3))]);
        assert_eq!(reader.titles(), [word, "Errors"]);
    }
}

#[test]
fn stale_undated_and_future_items_are_dropped() {
    let mut reader = Reader::new();
    reader.publish(&[
        item("1", "Stale limits", reader.ago(361)),
        "<item><guid>2</guid><title>Undated limits</title></item>".into(),
        "<item><guid>3</guid><title>Misdated limits</title><pubDate>today</pubDate></item>".into(),
        item("4", "Future limits", reader.ago(-1)),
        item("5", "Recent limits", reader.ago(359)),
    ]);
    assert_eq!(reader.titles(), ["Recent limits"]);
}

#[test]
fn an_edited_title_is_the_same_incident_with_or_without_an_id() {
    for identity in ["<guid>1</guid>", "<link>https://status.test/1</link>", ""] {
        let mut reader = Reader::new();
        let first = item("1", "Usage is high", reader.ago(5)).replace("<guid>1</guid>", identity);
        let edited = first.replace("high", "very high");
        reader.publish(&[first, edited.clone()]);
        reader.publish(&[edited]);
        assert_eq!((reader.titles(), reader.journal().len()), (vec!["Usage is high".into()], 1), "{identity}");
    }
}

#[test]
fn resolved_changes_nothing() {
    let mut reader = Reader::new();
    reader.publish(&[item("1", "Usage limits", reader.ago(1))]);
    let before = (reader.governor.advisories().unwrap(), reader.journal());
    reader.publish(&[item("1", "Resolved: usage limits are reset", reader.ago(1))]);
    assert_eq!((reader.governor.advisories().unwrap(), reader.journal()), before);
    assert_eq!(json!(reader.governor.status(&Default::default(), None).unwrap().tier), "RED");
}

#[test]
fn updates_with_ids_of_their_own_are_one_incident_at_google() {
    for (vendor, expected) in [("google", vec!["First"]), ("xai", vec!["Second", "First"])] {
        let mut reader = Reader::of(vendor);
        reader.pass(atom("tag:a.1", "https://status.test/a", "First", reader.ago(1)));
        reader.pass(atom("tag:a.2", "https://status.test/a", "Second", reader.ago(1)));
        assert_eq!(reader.titles(), expected);
    }
}

#[test]
fn an_incident_is_remembered_for_24_hours() {
    let mut reader = Reader::new();
    reader.publish(&[item("1", "Limits, day 1", reader.ago(1))]);
    reader.clock.advance(Span::hours(23));
    reader.publish(&[item("1", "Limits, still", reader.ago(1))]);
    assert_eq!(reader.titles(), ["Limits, day 1"]);
    reader.clock.advance(Span::hours(1));
    assert!(reader.titles().is_empty());
    reader.publish(&[item("1", "Limits, day 2", reader.ago(1))]);
    assert_eq!(reader.titles(), ["Limits, day 2"]);
}

#[test]
fn the_cap_of_5_keeps_the_newest_of_an_oldest_first_feed() {
    let mut reader = Reader::new();
    let items: Vec<_> = (1..=8).rev().map(|n| item(&n.to_string(), &format!("Limit {n}"), reader.ago(n))).collect();
    reader.publish(&items);
    assert_eq!(reader.titles(), ["Limit 1", "Limit 2", "Limit 3", "Limit 4", "Limit 5"]);
}

#[test]
fn broken_xml_is_skipped_whole() {
    let mut reader = Reader::new();
    let good = rss(&[item("1", "Limits", reader.ago(1))]);
    let nested = format!("<description>{}{}</description></item>", "<a>".repeat(70_000), "</a>".repeat(70_000));
    let bodies = [
        "",
        "<html><body>Just a moment</body></html>",
        r#"{"error": "quota"}"#,
        &good.replace("</item>", "</entry>"),
        good.split("</pubDate>").next().unwrap(),
        &good.replace("</item>", &nested),
    ];
    for (index, body) in bodies.into_iter().enumerate() {
        reader.pass(reply(200, &[("etag", "\"broken\"")], body));
        assert_eq!(reader.skips(), vec!["bad-reply"; index + 1], "{body:.200}");
    }
    assert!(reader.titles().is_empty());
    assert!(reader.requests().iter().all(|(_, headers)| headers.is_empty()));
}
