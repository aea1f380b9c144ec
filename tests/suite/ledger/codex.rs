use super::*;
use crate::support::logs::{CODEX_LOG, codex_header};

const CHILD_LOG: &str = ".codex/sessions/2027/01/04/rollout-t2.jsonl";
const ARCHIVED_LOG: &str = ".codex/archived_sessions/rollout-t1.jsonl";
/// What the mock served for `codex/records` and `codex/compaction`.
const THREE_RESPONSES: [u64; 5] = [3, 19_746, 16_200, 60, 666];

fn fork_header(at: Time) -> Value {
    with(codex_header("child", at), json!({"payload": {"forked_from_id": "parent"}}))
}

fn parent_that_used_100() -> Machine {
    let counts = [codex_count(minute(1), 60, 60), codex_count(minute(2), 40, 100)];
    machine_with(CODEX_LOG, lines([&codex_header("parent", NOON)]) + &lines(&counts))
}

#[test]
fn the_oldest_shape_is_counted() {
    assert_eq!(counts(&machine_with(CODEX_LOG, fixture("codex/counts"))), [3, 19_806, 16_200, 0, 666]);
}

#[test]
fn records_are_counted_with_compaction_and_never_added_to_the_counts_beside_them() {
    for name in ["codex/records", "codex/compaction"] {
        assert_eq!(counts(&machine_with(CODEX_LOG, fixture(name))), THREE_RESPONSES, "{name}");
    }
}

#[test]
fn a_repeated_count_adds_nothing() {
    let machine = parent_that_used_100();
    machine.append(CODEX_LOG, lines([&codex_count(minute(3), 40, 100)]));
    assert_eq!(counts(&machine), [2, 0, 0, 0, 100]);

    machine.append(CODEX_LOG, lines([&codex_count(minute(4), 40, 140)]));
    assert_eq!(counts(&machine), [3, 0, 0, 0, 140], "an equal response that moves the total is new");
}

#[test]
fn a_fork_adds_only_its_own_work_under_its_first_header() {
    let (machine, at) = (parent_that_used_100(), minute(10));
    let replay = [fork_header(at), codex_header("parent", at), codex_count(at, 60, 60), codex_count(at, 40, 100)];
    machine.write(CHILD_LOG, lines(&replay) + &lines([&codex_count(minute(11), 50, 150)]));

    let report = machine.json(&["report", "--by", "session"]);
    let rows = report["rows"].as_array().unwrap();
    let output: Value = rows.iter().map(|row| (row["key"].as_str().unwrap(), row["outputTokens"].clone())).collect();
    assert_eq!(output, json!({"parent": 100, "child": 50}));
}

#[test]
fn a_child_whose_counter_starts_at_zero_counts_in_full() {
    let machine = parent_that_used_100();
    machine.write(CHILD_LOG, lines(&[fork_header(minute(10)), codex_count(minute(11), 60, 60)]));
    assert_eq!(counts(&machine), [3, 0, 0, 0, 160]);
}

#[test]
fn real_forks_and_subagents_count_once_whichever_log_is_read_first() {
    for (kind, sessions) in [("fork", 2), ("subagent", 1)] {
        let logs = [(CODEX_LOG, "parent"), (CHILD_LOG, "child")];
        for order in [logs, [logs[1], logs[0]]] {
            let machine = Machine::new();
            for (log, role) in order {
                machine.write(log, fixture(&format!("codex/{kind}-{role}")));
                machine.run(&["scan"]);
            }
            let [requests, input, read, written, output] = counts(&machine);
            assert_eq!([requests, input + written, read, output], [4, 27_010, 23_000, 910], "{kind} {order:?}");
            assert_eq!(costs_by(&machine, "session").as_object().unwrap().len(), sessions, "{kind} {order:?}");
        }
    }
}

#[test]
fn reasoning_is_part_of_output() {
    let usage = json!({"input_tokens": 100, "output_tokens": 50, "reasoning_output_tokens": 20});
    assert_eq!(counts(&machine_with(CODEX_LOG, codex_record("a", "gpt-5", usage))), [1, 100, 0, 0, 50]);
}

#[test]
fn cached_tokens_are_part_of_input_and_have_their_own_rate() {
    let usage = json!({"input_tokens": 100, "cached_input_tokens": 80});
    let machine = machine_with(CODEX_LOG, codex_record("a", "gpt-5", usage));
    assert_eq!(counts(&machine), [1, 20, 80, 0, 0]);
    assert_eq!(cost(&machine), 0.000035, "20 at $1.25 and 80 at $0.125 a million");
}

#[test]
fn archiving_and_compressing_change_no_total() {
    for name in ["codex/counts", "codex/records"] {
        let (plain, live) = (fixture(name), machine_with(CODEX_LOG, fixture(name)));
        let (packed, expected) = (zstd::encode_all(plain.as_bytes(), 0).unwrap(), total(&live));
        for (log, contents) in [
            (format!("{CODEX_LOG}.zst"), &packed[..]),
            (ARCHIVED_LOG.to_owned(), plain.as_bytes()),
            (format!("{ARCHIVED_LOG}.zst"), &packed[..]),
        ] {
            assert_eq!(total(&machine_with(&log, contents)), expected, "{log} alone");
            live.write(&log, contents);
            assert_eq!(total(&live), expected, "{log} beside its copies");
        }
    }
}
