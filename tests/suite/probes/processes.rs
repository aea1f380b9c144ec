//! Many servers, and clients that never end by themselves.

use std::process::Command;

use serde_json::json;

use super::Online;
use crate::support::logs::CLAUDE_LOG;
use crate::support::{Revision, eventually};

/// Ignores its input and has a child that does too. It notes its own id, its child's and its parent's.
const HANGS: &str = r#"sleep 120 & echo $$ $! $PPID > "$HOME/ids"; wait"#;

impl Online {
    fn noted_ids(&self) -> Vec<String> {
        let read = || std::fs::read_to_string(self.machine.path("ids")).ok().filter(|ids| ids.ends_with('\n'));
        eventually("the client started", read).split_whitespace().map(Into::into).collect()
    }
}

fn await_end(ids: &[String]) {
    let has_ended = |id: &String| {
        if cfg!(target_os = "linux") {
            return std::fs::read_to_string(format!("/proc/{id}/stat")).map_or(true, |stat| stat.contains(") Z "));
        }
        let state = Command::new("/bin/ps").env_clear().args(["-o", "stat=", "-p", id]).output().unwrap().stdout;
        matches!(state.trim_ascii().first(), None | Some(b'Z'))
    };
    eventually("the client and its child ended", || ids.iter().all(has_ended).then_some(()));
}

#[test]
fn a_hanging_client_times_out_and_leaves_no_process() {
    let online = Online::new();
    online.use_codex();
    online.install("codex", HANGS);
    assert_eq!(online.machine.json(&["watch-resets"])["sources"][2]["reason"], "no-reply");
    await_end(&online.noted_ids());
}

#[test]
fn a_hanging_client_delays_no_scan_and_ends_with_a_killed_server() {
    let online = Online::new();
    online.use_codex();
    online.install("codex", HANGS);
    let mut client = online.machine.serve(Revision::NEWEST);
    let ids = online.noted_ids();
    online.use_claude(1);
    eventually("the new log was scanned", || {
        let unknown = client.call("get_budget_status", json!({}))["unknown"].take();
        (unknown == json!(["anthropic", "openai"])).then_some(())
    });
    drop(client);
    await_end(&ids);
    // The claim was stored before the client started.
    assert_eq!(online.machine.json(&["watch-resets"])["sources"][2]["outcome"], "waiting");
}

#[test]
fn ten_servers_send_the_probes_of_one_and_killing_the_prober_hands_the_job_on() {
    let online = Online::new();
    online.use_codex();
    online.codex_reads(37);
    online.machine.append("codex.sh", "\necho $PPID > \"$HOME/ids\"");
    online.claude_reads(online.usage(21.0), online.start);
    let mut clients: Vec<_> = (0..10).map(|_| online.machine.serve(Revision::NEWEST)).collect();
    let prober = online.noted_ids().remove(0);
    let await_readings =
        |count| eventually("the readings came", || (online.events("observation").len() == count).then_some(()));
    await_readings(1);

    clients.retain(|client| client.server.id().to_string() != prober);
    assert_eq!((clients.len(), online.machine.path(CLAUDE_LOG).exists()), (9, false));
    online.use_claude(1);
    await_readings(2);
    assert_eq!((online.calls("codex").len(), online.calls("claude").len()), (1, 1));
}
