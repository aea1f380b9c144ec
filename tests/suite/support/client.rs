//! A small MCP client that speaks to the real binary over its standard streams.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

use super::Machine;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Revision(pub &'static str);

impl Revision {
    /// The last with an `initialize` handshake.
    pub const OLD: Revision = Revision("2025-11-25");
    pub const NEWEST: Revision = Revision("2026-07-28");
}

pub struct Client {
    pub server: Child,
    lines: Receiver<String>,
    /// What every request carries in `_meta`.
    pub meta: Value,
    last_id: u64,
}

impl Machine {
    pub fn serve(&self, revision: Revision) -> Client {
        Client::spawn(self.command(&["serve"])).greet(revision, "test", json!({}))
    }
}

impl Client {
    pub fn spawn(mut command: Command) -> Client {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, lines)) = (BufReader::new(server.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Client { server, lines, meta: json!({}), last_id: 0 }
    }

    pub fn greet(mut self, revision: Revision, name: &str, capabilities: Value) -> Client {
        let info = json!({"name": name, "version": "1"});
        if revision == Revision::NEWEST {
            self.meta = json!({
                "io.modelcontextprotocol/protocolVersion": revision.0,
                "io.modelcontextprotocol/clientInfo": info,
                "io.modelcontextprotocol/clientCapabilities": capabilities,
            });
        } else {
            let hello = json!({"protocolVersion": revision.0, "clientInfo": info, "capabilities": capabilities});
            assert_eq!(self.request("initialize", hello)["result"]["protocolVersion"], revision.0);
            self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        }
        self
    }

    pub fn send(&mut self, line: impl ToString) {
        self.server.stdin.as_mut().unwrap().write_all((line.to_string() + "\n").as_bytes()).unwrap();
    }

    /// The next message that is `wanted`. Those before it are dropped.
    pub fn receive(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let line = self.lines.recv_timeout(Duration::from_secs(60)).expect("the server fell silent");
            let message = serde_json::from_str(&line).expect("standard output holds only JSON-RPC");
            if wanted(&message) {
                return message;
            }
        }
    }

    /// All that a server which has ended had yet to be heard saying.
    pub fn last_words(&mut self) -> String {
        self.lines.iter().collect()
    }

    /// Sends a request, and gives its id.
    pub fn begin(&mut self, method: &str, mut params: Value) -> u64 {
        self.last_id += 1;
        params["_meta"] = self.meta.clone();
        self.send(json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    /// The whole reply, with its `result` or `error`.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.receive(|message| message["id"] == id && message["method"].is_null())
    }

    /// The structured result of a call that must succeed.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut reply = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        assert!(reply["result"]["structuredContent"].is_object(), "{tool} failed: {reply}");
        reply["result"]["structuredContent"].take()
    }

    pub fn read(&mut self, uri: &str) -> Value {
        let reply = self.request("resources/read", json!({"uri": uri}));
        serde_json::from_str(reply["result"]["contents"][0]["text"].as_str().unwrap_or_else(|| panic!("{reply}")))
            .unwrap()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}
