//! Input at and past each limit, under a cap on memory and on processor time.

use super::*;
use crate::support::Client;

const CAPS: &str = "ulimit -d 500000; ulimit -t 60";
/// Parsed into a tree, this many would pass the cap.
const MANY: usize = 12_000_000;

fn capped(machine: &Machine, args: &[&str]) -> String {
    let output = limited(machine, CAPS, args).output().unwrap();
    assert!(output.status.code().is_some(), "{args:?} was ended: {:?} {}", output.status, said(&output));
    said(&output)
}

fn long_list() -> String {
    format!("[{}0]", "0,".repeat(MANY))
}

#[test]
fn a_long_or_deep_field_in_a_log_costs_its_line_and_no_more() {
    let machine = Machine::new();
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    for value in [long_list(), deep] {
        let reply = format!(r#"{{"type":"assistant","quotaLimits":{value},"message":{{"usage":{{}}}}}}"#);
        machine.write(CLAUDE_LOG, format!("{reply}\n"));
        spend(&machine, 0..1);
        let header = format!(r#"{{"timestamp":"{}","type":"session_meta","payload":{{"git":{value}}}}}"#, now());
        machine.write(CODEX_LOG, format!("{header}\n"));
        assert_eq!(capped(&machine, &["scan"]).matches("1 skipped in all").count(), 2);
        assert_eq!(requests(&machine), 1);
    }
}

#[test]
fn a_decompression_bomb_is_cut_short() {
    let (machine, mut bomb) = (Machine::new(), zstd::Encoder::new(Vec::new(), 1).unwrap());
    (0..16).for_each(|_| bomb.write_all(&vec![b'x'; 1 << 20]).unwrap());
    machine.write(&format!("{CODEX_LOG}.zst"), bomb.finish().unwrap().repeat(64));
    assert!(capped(&machine, &["scan"]).contains("it holds over 1,000 times its size"));
}

#[test]
fn settings_that_are_huge_deep_or_no_file_are_refused() {
    let (machine, file) = (Machine::new(), ".usage-governor/config.json");
    let nested = format!(r#"{{"a":{}}}"#, "[".repeat(500_000));
    let pattern = json!({"storyPattern": "((a{1000}){1000}){1000}"}).to_string();
    for (text, cause) in [(" ".repeat((1 << 20) + 1), "over 1 MiB"), (nested, "nesting"), (pattern, "storyPattern")] {
        machine.write(file, text);
        let told = capped(&machine, &["status"]);
        assert!(told.contains(cause), "{told}");
    }
    std::fs::remove_file(machine.path(file)).unwrap();
    nix::unistd::mkfifo(&machine.path(file), nix::sys::stat::Mode::S_IRWXU).unwrap();
    assert!(capped(&machine, &["status"]).contains("is not a plain file"));
}

#[test]
fn a_huge_hook_payload_is_ruled_on_or_refused_and_never_blocks() {
    let machine = Machine::new();
    machine.run(&["scan"]);
    let hook = |payload: String| {
        let output = with_input(limited(&machine, CAPS, &["hook", "claude"]), payload);
        assert!(output.status.success(), "{}", said(&output));
        said(&output)
    };
    assert_eq!(hook(format!(r#"{{"hook_event_name":"PreToolUse","session_id":"s1","model":{}}}"#, long_list())), "");
    assert!(hook(" ".repeat((64 << 20) + 1)).contains("over 64 MiB"));
    assert!(hook("[".repeat(1_000_000)).contains("not the JSON that a client sends"));
}

#[test]
fn a_huge_or_deep_message_is_refused_and_the_server_stays_up() {
    let machine = Machine::new();
    let mut client = Client::spawn(limited(&machine, CAPS, &["serve"])).greet(Revision::OLD, "test", json!({}));
    for params in [long_list(), "[".repeat(500_000)] {
        client.send(format!(r#"{{"jsonrpc":"2.0","id":"x","method":"ping","params":{params}}}"#));
        assert!(client.receive(|_| true)["error"].is_object());
    }
    assert_eq!(client.call("get_budget_status", json!({}))["tier"], "GREEN");
}

#[test]
fn no_number_lowers_a_total_or_damages_the_store() {
    let machine = Machine::new();
    machine.configure(json!({"vendors": {"anthropic": {"budgetWeighted": 10}}, "userStoryId": "S-1"}));
    let (mut client, mut last) = (machine.serve(Revision::OLD), 0.0);
    let numbers =
        ["-1", "-1e30", "1e12", "1e12", "1e13", "9223372036854775807", "18446744073709551616", "1e999", "\"NaN\""];
    for (index, number) in numbers.into_iter().chain(["\"inf\""]).enumerate() {
        let mut reply = claude_reply(&format!("m{index}"), now(), 1);
        reply["message"]["usage"] = json!({"input_tokens": "#", "output_tokens": "#", "cache_read_input_tokens": "#"});
        machine.append(CLAUDE_LOG, lines([&reply]).replace("\"#\"", number));
        let limits = r#""rate_limits":{"five_hour":{"used_percentage":5,"resets_at":#}}"#.replace('#', number);
        let input = format!(r#"{{"session_id":"s1","transcript_path":{},{limits}}}"#, json!(machine.path(CLAUDE_LOG)));
        assert!(!said(&with_input(machine.command(&["statusline"]), input)).contains("damaged"));
        for (tool, argument) in
            [("check_admission", r#""estimatedCostUsd""#), ("finish_work", r#""outcome":"success","costUsd""#)]
        {
            let params = format!(r#"{{"name":"{tool}","arguments":{{{argument}:{number}}}}}"#);
            client.send(format!(r#"{{"jsonrpc":"2.0","id":0,"method":"tools/call","params":{params}}}"#));
            assert!(!client.receive(|_| true).to_string().contains("damaged"));
        }
        let cost = machine.json(&["status"])["ceilings"]["stories"][0]["costUsd"].as_f64().unwrap();
        assert!(cost >= last, "{number} took {last} to {cost}");
        last = cost;
    }
    assert!(last >= 2e7 && machine.json(&["status"])["tier"] == "RED");
}

#[test]
fn a_better_record_that_costs_less_damages_nothing() {
    let machine = Machine::new();
    for (input, output) in [(100_000, 1), (0, 2)] {
        let mut reply = claude_reply("m", now(), 1);
        reply["message"]["usage"] = json!({"input_tokens": input, "output_tokens": output});
        machine.append(CLAUDE_LOG, lines([&reply]));
        machine.run(&["scan"]);
    }
    assert!(said(&machine.command(&["doctor", "--repair"]).output().unwrap()).contains("the store is sound"));
}
