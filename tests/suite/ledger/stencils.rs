//! A line that is read by its likeness to an earlier one must count as it would if it were parsed.

use std::path::Path;

use serde_json::Value;
use usage_governor::config::{Config, ProjectFiles};
use usage_governor::logs::{LogFile, Sink, read};
use usage_governor::model::{Time, Vendor};

use crate::support::{Machine, fixture};

/// All that a log gives. Read a line at a time, no stencil outlives its line.
fn found(vendor: Vendor, log: &Path, pieces: &[String]) -> String {
    let (config, mut overflow, mut text, mut cursor) = (Config::default(), drop, String::new(), None);
    let projects = ProjectFiles::new(&config);
    let mut sink = Sink::new(vendor, &projects, Time(0), &mut overflow);
    for piece in pieces {
        text += piece;
        std::fs::write(log, &text).unwrap();
        cursor = Some(read(&LogFile::at(vendor, log).unwrap(), cursor, &mut sink).unwrap());
    }
    let cursor = cursor.unwrap();
    format!("{:?} {} {}", sink.finish(), cursor.parser, cursor.skipped_lines)
}

/// The line with each of its values changed in turn, in ways that keep its type and ways that do not.
fn variants(line: &str) -> Vec<String> {
    let value = regex_lite::Regex::new(r#"":(null|true|false|[0-9.]+|"[^"\\]*")"#).unwrap();
    let changes = |old: &str| match serde_json::from_str(old).unwrap() {
        Value::Number(_) => {
            ["7", "0", "2.5", "-1", "1e3", "007", "99999999999999999999", "null"].map(String::from).into()
        }
        Value::String(text) if text.parse::<Time>().is_ok() => {
            vec![r#""2027-02-01T00:00:00Z""#.into(), r#""soon""#.into()]
        }
        Value::String(_) => [r#""fast""#, r#""us""#, r#""a\u0062""#, "null"].map(String::from).into(),
        Value::Bool(flag) => vec![(!flag).to_string()],
        _ => vec![r#""other""#.into()],
    };
    let each = |old: std::ops::Range<usize>| {
        changes(&line[old.clone()]).into_iter().map(move |new| [&line[..old.start], &new, &line[old.end..]].concat())
    };
    value.captures_iter(line).flat_map(|found| each(found.get(1).unwrap().range())).collect()
}

#[test]
fn a_change_to_any_value_counts_as_it_would_if_parsed() {
    let (machine, mut tried) = (Machine::new(), 0);
    let log = machine.path("log.jsonl");
    for (vendor, folder) in [(Vendor::Anthropic, "claude"), (Vendor::Openai, "codex")] {
        let files = std::fs::read_dir(format!("{}/fixtures/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap().flatten();
        let names = files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".jsonl")?.to_owned()));
        let text: String = names.map(|name| fixture(&format!("{folder}/{name}"))).collect();
        let values = regex_lite::Regex::new(r#":([0-9.]+|"[^"]*")"#).unwrap();
        let mut layouts = std::collections::BTreeSet::new();
        for line in text.lines().filter(|line| line.contains("usage") && layouts.insert(values.replace_all(line, ""))) {
            for variant in variants(line) {
                // Another id, so that the variant is a request of its own.
                let lines =
                    [line.into(), variant.replace("msg_", "msg_2").replace("resp_", "resp_2")].map(|it| it + "\n");
                assert_eq!(found(vendor, &log, &[lines.concat()]), found(vendor, &log, &lines), "{variant}");
                tried += 1;
            }
        }
    }
    assert!(tried > 1000, "only {tried} variants");
}
