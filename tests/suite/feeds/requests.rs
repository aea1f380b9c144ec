//! When a feed is asked, where a request may go, and what a failure leaves behind.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;

use usage_governor::probes::feeds::Internet;

use super::*;

/// Both ends of each range, and the IPv6 spellings of IPv4.
const REFUSED: &str = "0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 \
    127.255.255.255 169.254.0.0 169.254.255.255 172.16.0.0 172.31.255.255 192.0.0.1 192.168.0.0 192.168.255.255 \
    224.0.0.1 255.255.255.255 :: ::1 fc00:: fdff::1 fe80::1 febf::1 fec0::1 ff02::1 64:ff9b:1::1 \
    ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::";

#[test]
fn each_refused_range_is_refused_by_name_as_a_literal_and_behind_a_redirect() {
    let mut reader = Reader::new();
    for (index, address) in REFUSED.split(' ').enumerate() {
        let literal =
            if address.contains(':') { format!("https://[{address}]/") } else { format!("https://{address}/") };
        reader.web.hosts.insert("inner.test", vec![PUBLIC, address]);
        for url in ["https://inner.test/", &literal] {
            // A second address, so that the file's length shows the edit where its time does not.
            for urls in [&[url, url][..], &[FEED]] {
                reader.follow(urls);
                reader.pass(reply(302, &[("location", url)], ""));
            }
        }
        assert_eq!(reader.skips(), vec!["address-refused"; 4 * (index + 1)], "{address}");
        assert_eq!(reader.requests().len(), 2 * (index + 1), "only the redirecting host is asked: {address}");
    }
}

#[test]
fn a_redirect_cannot_leave_https_or_disguise_an_address() {
    let mut reader = Reader::new();
    for target in ["http://status.test/", "file:///feed", "https://2130706433/", "https://0x7f.1/"] {
        reader.pass(reply(301, &[("location", target)], ""));
    }
    assert_eq!(reader.skips(), ["address-refused"; 4]);
    assert_eq!(reader.requests().len(), 4);
}

#[test]
fn each_hop_goes_to_the_addresses_that_were_checked() {
    let mut reader = Reader::new();
    let neighbours = vec!["100.63.255.255", "100.128.0.0", "172.15.255.255", "172.32.0.0", "64:ff9b::cb00:7107"];
    reader.web.hosts.insert("moved.test", neighbours.clone());
    let moved = reply(200, &[], &rss(&[item("1", "Limits", reader.ago(1))]));
    reader.web.replies.insert("https://moved.test/rss".into(), moved);
    reader.pass(reply(301, &[("location", "//moved.test/rss")], ""));
    let hosts = |(addresses, _): (Vec<SocketAddr>, _)| addresses.iter().map(|to| to.ip().to_string()).collect();
    assert_eq!(reader.requests().into_iter().map(hosts).collect::<Vec<Vec<_>>>(), [vec![PUBLIC], neighbours]);
    assert_eq!(reader.titles(), ["Limits"]);
}

/// Proxies come from the environment, so this runs itself again in one that names a proxy.
#[test]
fn the_real_transport_takes_no_proxy_no_second_look_up_and_no_redirect() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    if std::env::var_os("FEED_TEST_CHILD").is_none() {
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.arg("the_real_transport_takes_no_proxy").env_clear().env("FEED_TEST_CHILD", "1");
        again.envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)));
        let output = again.env("ALL_PROXY", format!("http://{address}")).output().unwrap();
        return assert!(String::from_utf8_lossy(&output.stdout).contains(" 1 passed"), "{output:?}");
    }
    let server = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let head: Vec<_> = BufReader::new(&stream).lines().map(Result::unwrap).take_while(|l| !l.is_empty()).collect();
        stream.write_all(b"HTTP/1.1 302 Found\r\nlocation: /next\r\ncontent-length: 0\r\n\r\n").unwrap();
        head
    });
    let url = format!("http://feed.invalid:{}/feed", address.port()).parse().unwrap();
    let headers = HeaderMap::from_iter([(reqwest::header::IF_NONE_MATCH, "1".parse().unwrap())]);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let response = runtime.block_on(async {
        tokio::time::timeout(Span::minutes(1).std(), Internet.get(&url, &[address], headers)).await
    });
    assert_eq!(response.unwrap().unwrap().status(), 302);
    assert!(server.join().unwrap().contains(&"if-none-match: 1".into()));
}

#[test]
fn a_304_is_silent_and_keeps_the_validators() {
    let mut reader = Reader::new();
    let date = "Mon, 04 Jan 2027 10:00:00 GMT";
    reader.pass(reply(200, &[("etag", "W/\"1\""), ("last-modified", date)], &rss(&[])));
    reader.pass(reply(304, &[], ""));
    reader.pass(reply(304, &[], ""));
    let (_, headers) = &reader.requests()[2];
    assert_eq!([&headers["if-none-match"], &headers["if-modified-since"]], ["W/\"1\"", date]);
    assert!(reader.journal().is_empty());
}

#[test]
fn an_oversized_body_is_dropped_with_its_validators() {
    let mut reader = Reader::new();
    let feed = rss(&[item("1", "Limits", reader.ago(1)), "<!---->".into()]);
    let of_length = |length: usize| feed.replace("<!--", &format!("<!--{}", "é".repeat(length - feed.len())));
    reader.pass(reply(200, &[("etag", "\"big\"")], &of_length(512 * 1024 + 1)));
    assert!(reader.titles().is_empty());
    reader.pass(reply(200, &[], &of_length(512 * 1024)));
    assert_eq!(reader.titles(), ["Limits"]);
    assert_eq!(reader.skips(), ["too-large"]);
    assert!(reader.requests()[1].1.is_empty());
}

#[test]
fn failures_are_one_event_for_each_vendor_and_pass() {
    for (status, location, reason) in [
        (500, FEED, "bad-reply"),
        (401, FEED, "unauthorized"),
        (302, FEED, "bad-reply"),
        (302, "//gone.test", "unreachable"),
    ] {
        let mut reader = Reader::new();
        reader.follow(&[FEED, "https://gone.test/"]);
        reader.pass(reply(status, &[("location", location)], ""));
        let skip = json!({"event": "skipped", "vendor": "anthropic", "what": "status-feed", "reason": reason});
        assert_eq!(reader.journal(), [skip]);
    }
}

#[test]
fn a_403_or_429_suspends_the_feed_for_one_to_two_hours() {
    for (status, reason) in [(403, "forbidden"), (429, "rate-limited")] {
        let mut reader = Reader::new();
        (0..4).for_each(|_| reader.pass(reply(status, &[], "")));
        assert_eq!(reader.skips(), [reason]);
        reader.clock.advance(Span::minutes(120 - 4 * 17));
        reader.read();
        assert_eq!(reader.skips(), [reason; 2]);
    }
}

#[test]
fn a_hanging_feed_holds_no_lock_and_is_not_asked_twice() {
    let reader = Reader::new();
    let (setting, web) = (reader.governor.setting.clone(), &reader.web);
    std::thread::scope(|scope| {
        scope.spawn(|| Governor::open(setting).unwrap().read_feeds_through(web).unwrap());
        crate::support::eventually("the feed is asked", || reader.requests().pop());
        let store = rusqlite::Connection::open(reader.machine.path(".usage-governor/governor.db")).unwrap();
        store.execute_batch("BEGIN IMMEDIATE").unwrap();
        reader.read();
    });
    assert_eq!((reader.requests().len(), reader.skips()), (1, vec![json!("no-reply")]));
}

#[test]
fn a_feed_is_read_every_13_to_17_minutes_and_after_the_clock_went_back() {
    let mut reader = Reader::new();
    reader.web.replies.insert(FEED.into(), reply(304, &[], ""));
    for (minutes, requests) in [(0, 1), (12, 1), (5, 2), (-600, 3)] {
        reader.clock.advance(Span::minutes(minutes));
        reader.read();
        assert_eq!(reader.requests().len(), requests, "after {minutes} minutes");
    }
}

#[test]
fn nothing_is_asked_offline_with_no_feeds_or_of_a_vendor_with_room() {
    let reader = Reader::new();
    reader.machine.governor(&reader.clock).read_feeds_through(&reader.web).unwrap();
    reader.follow(&[]);
    reader.read();
    let feeds = json!({"statusFeeds": [{"vendor": "openai", "url": FEED}]});
    reader.machine.configure(json!({"vendors": {"anthropic": {"budgetWeighted": 0}}, "resetFeed": feeds}));
    reader.read();
    assert!(reader.requests().is_empty() && reader.journal().is_empty());
}

#[test]
fn each_vendor_has_a_default_feed() {
    let feeds = usage_governor::config::Config::default().reset_feed.feeds();
    assert_eq!(feeds.iter().map(|feed| feed.vendor).collect::<Vec<_>>(), usage_governor::model::Vendor::ALL);
}

#[test]
fn an_address_that_is_not_plain_https_is_a_settings_error() {
    let reader = Reader::new();
    for (url, fix) in [("http://a.test/", "https://"), ("a.test", "https://"), ("https://me:pw@a.test/", "before @")] {
        reader.follow(&[url]);
        let message = reader.machine.refusal(&["status"]);
        assert!(message.contains("resetFeed.statusFeeds[0].url") && message.contains(fix), "{message}");
    }
}

#[test]
fn watch_resets_reads_the_feeds_and_does_not_connect_to_this_machine() {
    let (mut reader, listener) = (Reader::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    reader.follow(&[&format!("https://{}/", listener.local_addr().unwrap())]);
    reader.machine.set("USAGE_GOVERNOR_OFFLINE", 0);
    reader.machine.run(&["watch-resets"]);
    assert!(reader.skips().contains(&json!("address-refused")));
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), io::ErrorKind::WouldBlock);
}
