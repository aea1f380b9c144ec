//! However logs are cut up, ordered and scanned, the ledger ends the same.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use usage_governor::governor::{Governor, ReportRequest};
use usage_governor::model::GroupBy;

use super::*;
use crate::support::TestClock;
use crate::support::logs::{CLAUDE_LOG, CODEX_LOG, codex_header, codex_response};

/// Each of these logs holds one response for each of `sizes`.
const LOGS_WITH_EVERY_RESPONSE: usize = 4;

/// Logs of all three clients, with the repeats that they write, and a fork of the first `forked` responses.
fn logs(sizes: &[u64], forked: usize) -> Vec<(&'static str, String)> {
    let (mut claude, mut claude_fork, mut gemini) = (Vec::new(), Vec::new(), vec![json!({"sessionId": "g1"})]);
    let (mut old, mut new) = (vec![codex_header("old", NOON)], vec![codex_header("new", NOON)]);
    let forked_at = minute(2000);
    let mut old_fork = vec![codex_header("fork", forked_at), codex_header("old", forked_at)];
    let mut sum = 0;
    for (index, &size) in sizes.iter().enumerate() {
        let (id, at) = (&format!("é{index}"), minute(200 * index as i64));
        sum += size;
        claude.extend([claude_reply(id, at, 1), claude_reply(id, at + Span::SECOND, size)]);
        old.extend([codex_count(at, size, sum), codex_count(at + Span::SECOND, size, sum)]);
        new.extend(codex_response(id, at, size, Value::Null, Value::Null));
        gemini.extend([1, size].map(|output| gemini_reply(id, json!({"input": size, "output": output}))));
        if index < forked {
            claude_fork.push(with(claude_reply(id, at, size), json!({"sessionId": "s2", "requestSessionId": "s1"})));
            old_fork.push(codex_count(forked_at, size, sum));
        }
    }
    vec![
        (CLAUDE_LOG, lines(&claude)),
        (".claude/projects/-project/s2.jsonl", lines(&claude_fork)),
        (CODEX_LOG, lines(&new)),
        (".codex/sessions/rollout-old.jsonl", lines(&old)),
        (".codex/sessions/rollout-fork.jsonl", lines(&old_fork)),
        (GEMINI_LOG, lines(&gemini)),
    ]
}

fn scan(governor: &Governor) {
    assert_eq!(governor.scan(&|_, _| {}).unwrap().skipped_lines, 0);
}

fn reports(governor: &Governor) -> [Value; 3] {
    [GroupBy::Model, GroupBy::Session, GroupBy::Day]
        .map(|by| json!(governor.report(&ReportRequest { by, ..ReportRequest::default() }).unwrap()))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..ProptestConfig::default()
    })]

    #[test]
    fn scanning_in_pieces_gives_the_totals_of_one_whole_scan(
        sizes in vec(1..20u64, 1..8),
        forked in 0..8usize,
        steps in vec((any::<Index>(), any::<Index>(), 0..3usize), 0..30),
    ) {
        let (logs, clock) = (logs(&sizes, forked), TestClock::at(minute(2001)));
        let (whole, pieces) = (Machine::new(), Machine::new());
        let (once, often) = (whole.governor(&clock), pieces.governor(&clock));

        let mut unwritten: Vec<_> = logs.iter().map(|(log, text)| (*log, text.as_bytes())).collect();
        for (file, cut, scans) in steps {
            let (log, rest) = file.get_mut(&mut unwritten);
            pieces.append(log, rest.split_off(..cut.index(rest.len() + 1)).unwrap());
            (0..scans).for_each(|_| scan(&often));
        }
        for ((log, text), (_, rest)) in logs.iter().zip(unwritten) {
            whole.write(log, text);
            pieces.append(log, rest);
        }
        scan(&once);
        scan(&often);

        let expected = reports(&once);
        prop_assert_eq!(&expected[0]["total"]["requests"], LOGS_WITH_EVERY_RESPONSE * sizes.len());
        prop_assert_eq!(reports(&often), expected);
    }
}
