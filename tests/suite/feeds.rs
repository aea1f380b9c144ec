//! Status feeds, read through a made-up network.

mod advice;
mod items;
mod requests;

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::Mutex;

use axum::http;
use reqwest::Url;
use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use usage_governor::governor::{Governor, Setting};
use usage_governor::model::{Span, Time};
use usage_governor::probes::feeds::Network;

use crate::support::{Machine, TestClock, now};

const FEED: &str = "https://status.test/feed";
/// Reserved for documentation. The guard lets it pass, and nothing connects to it.
const PUBLIC: &str = "203.0.113.7";

type Reply = http::Response<String>;

/// Opens no socket. A URL with no reply hangs.
#[derive(Default)]
struct Web {
    hosts: HashMap<&'static str, Vec<&'static str>>,
    replies: HashMap<String, Reply>,
    requests: Mutex<Vec<(Vec<SocketAddr>, HeaderMap)>>,
}

impl Network for Web {
    async fn resolve(&self, host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        let addresses = self.hosts.get(host).ok_or(io::ErrorKind::NotFound)?;
        Ok(addresses.iter().map(|address| SocketAddr::new(address.parse().unwrap(), port)).collect())
    }

    async fn get(&self, url: &Url, addresses: &[SocketAddr], headers: HeaderMap) -> io::Result<reqwest::Response> {
        self.requests.lock().unwrap().push((addresses.into(), headers));
        match self.replies.get(url.as_str()) {
            Some(reply) => Ok(reply.clone().into()),
            None => std::future::pending().await,
        }
    }
}

fn reply(status: u16, headers: &[(&str, &str)], body: &str) -> Reply {
    let head = headers.iter().fold(http::Response::builder(), |head, (name, value)| head.header(*name, *value));
    head.status(status).body(body.into()).unwrap()
}

fn rss(items: &[String]) -> String {
    format!(r#"<?xml version="1.0"?><rss version="2.0"><channel><title>S</title>{}</channel></rss>"#, items.concat())
}

fn item(id: &str, title: &str, at: Time) -> String {
    format!("<item><guid>{id}</guid><title>{title}</title><pubDate>{}</pubDate></item>", at.utc().to_rfc2822())
}

/// A machine with one vendor's feed, on a clock that starts two hours ago.
struct Reader {
    machine: Machine,
    clock: TestClock,
    governor: Governor,
    web: Web,
    vendor: &'static str,
}

impl Reader {
    fn of(vendor: &'static str) -> Reader {
        let (machine, clock) = (Machine::new(), TestClock::at(now().floor(Span::SECOND) - Span::hours(2)));
        let governor = Governor::open(Setting { offline: false, ..machine.setting(&clock) }).unwrap();
        let web = Web { hosts: [("status.test", vec![PUBLIC])].into(), ..Web::default() };
        let reader = Reader { machine, clock, governor, web, vendor };
        reader.follow(&[FEED]);
        reader
    }

    fn new() -> Reader {
        Reader::of("anthropic")
    }

    /// With a budget of nothing, which keeps the vendor `RED`.
    fn follow(&self, urls: &[&str]) {
        let feeds: Vec<_> = urls.iter().map(|url| json!({"vendor": self.vendor, "url": url})).collect();
        let vendors = json!({self.vendor: {"budgetWeighted": 0}});
        self.machine.configure(json!({"vendors": vendors, "resetFeed": {"statusFeeds": feeds}}));
    }

    fn ago(&self, minutes: i64) -> Time {
        self.clock.now() - Span::minutes(minutes)
    }

    fn read(&self) {
        self.governor.read_feeds_through(&self.web).unwrap();
    }

    /// Reads the feed, and waits until it is due again.
    fn pass(&mut self, reply: Reply) {
        self.web.replies.insert(FEED.into(), reply);
        self.read();
        self.clock.advance(Span::minutes(17));
    }

    fn publish(&mut self, items: &[String]) {
        self.pass(reply(200, &[], &rss(items)));
    }

    fn titles(&self) -> Vec<String> {
        self.governor.advisories().unwrap().into_iter().map(|advisory| advisory.title).collect()
    }

    fn requests(&self) -> Vec<(Vec<SocketAddr>, HeaderMap)> {
        self.web.requests.lock().unwrap().clone()
    }

    fn journal(&self) -> Vec<Value> {
        let entries = self.governor.journal(usize::MAX, |_| true).unwrap();
        entries.into_iter().map(|entry| json!(entry.event)).collect()
    }

    fn skips(&self) -> Vec<Value> {
        let skips = self.journal().into_iter().filter(|entry| entry["event"] == "skipped");
        skips.map(|entry| entry["reason"].clone()).collect()
    }
}
