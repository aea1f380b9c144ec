use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use serde_json::{Value, json};

use super::budgeted;
use crate::support::{Client, Machine, Revision};

pub struct Http {
    address: String,
    authorization: String,
    _server: Client,
}

impl Http {
    pub fn start(machine: &Machine) -> Http {
        machine.run(&["scan"]);
        let mut command = machine.command(&["serve", "--http", "localhost:0"]);
        command.stderr(Stdio::piped());
        let (mut server, mut said) = (Client::spawn(command), String::new());
        BufReader::new(server.server.stderr.as_mut().unwrap()).read_line(&mut said).unwrap();
        let token = machine.read(".usage-governor/http-token");
        assert!(!said.contains(&token));
        let address = said.split('/').nth(2).unwrap().into();
        Http { address, authorization: format!("Authorization: Bearer {token}"), _server: server }
    }

    /// The status code and the whole response. HTTP 1.0 keeps the body in one piece.
    fn send(&self, request: &str, headers: &[&str], body: &str) -> (u16, String) {
        let host =
            (!headers.iter().any(|header| header.starts_with("Host:"))).then(|| format!("Host: {}", self.address));
        let length = format!("Content-Length: {}", body.len());
        let usual = ["Content-Type: application/json", "Accept: application/json, text/event-stream", &length];
        let head: String =
            headers.iter().copied().chain(host.as_deref()).chain(usual).flat_map(|line| [line, "\r\n"]).collect();
        let (mut stream, mut response) = (TcpStream::connect(&self.address).unwrap(), String::new());
        stream.write_all(format!("{request} HTTP/1.0\r\n{head}\r\n{body}").as_bytes()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response)
    }

    fn rpc(&self, headers: &[&str], method: &str, params: Value) -> String {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string();
        self.send("POST /mcp", &[&[&*self.authorization], headers].concat(), &body).1
    }

    /// The header that names the new session.
    fn open_session(&self) -> String {
        let info = json!({"name": "test", "version": "1"});
        let hello = json!({"protocolVersion": Revision::OLD.0, "clientInfo": info, "capabilities": {}});
        self.rpc(&[], "initialize", hello).lines().find(|line| line.starts_with("mcp-session-id")).unwrap().into()
    }

    pub fn metrics(&self) -> String {
        self.send("GET /metrics", &[&self.authorization], "").1
    }
}

#[test]
fn nothing_is_served_without_the_token() {
    let machine = budgeted();
    let http = Http::start(&machine);
    let (session, short) = (http.open_session(), &http.authorization[..http.authorization.len() - 1]);
    for request in ["GET /metrics", "POST /mcp", "GET /mcp", "DELETE /mcp", "OPTIONS /mcp", "GET /other"] {
        for given in ["X: y", "Authorization: Bearer", "Authorization: Bearer wrong", short] {
            assert_eq!(http.send(request, &[given, &session], "").0, 401, "{request} with {given}");
        }
    }
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(machine.path(".usage-governor/http-token").metadata().unwrap().permissions().mode() & 0o077, 0);
    }
    assert_eq!(Http::start(&machine).authorization, http.authorization, "it outlasts a restart");
}

#[test]
fn a_foreign_host_or_origin_is_refused_even_with_the_token() {
    let machine = budgeted();
    let http = Http::start(&machine);
    let code = |request, header| http.send(request, &[&http.authorization, header], "").0;
    let hosts = ["Host: evil.example", "Host: localhost.evil.example", "Host: 127.0.0.1.evil.example:80"];
    for header in hosts.into_iter().chain(["Origin: https://evil.example", "Origin: null"]) {
        assert_eq!([code("GET /metrics", header), code("POST /mcp", header)], [403; 2], "{header}");
    }
    for header in ["Host: LOCALHOST:1", "Host: [::1]:80", "Origin: http://localhost:6274"] {
        assert_eq!(code("GET /metrics", header), 200, "{header}");
    }
}

#[test]
fn only_loopback_is_listened_on_and_only_with_a_real_token() {
    let machine = Machine::new();
    assert!(machine.refusal(&["serve", "--http", "0.0.0.0:0"]).contains("not a loopback address"));
    machine.write(".usage-governor/http-token", "\n");
    assert!(machine.refusal(&["serve", "--http", "127.0.0.1:0"]).contains("delete it"));
}

#[test]
fn each_http_session_is_a_session_and_the_newest_revision_needs_none() {
    let machine = budgeted();
    let (http, call) = (Http::start(&machine), json!({"name": "check_admission"}));
    for session in [http.open_session(), http.open_session()] {
        for _ in 0..2 {
            assert!(http.rpc(&[&session], "tools/call", call.clone()).contains(r#""decision":"allow""#));
        }
    }
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": Revision::NEWEST.0, "io.modelcontextprotocol/clientCapabilities": {},
    });
    let version = format!("MCP-Protocol-Version: {}", Revision::NEWEST.0);
    let headers = [&version, "Mcp-Method: tools/call", "Mcp-Name: get_budget_status"];
    let status = http.rpc(&headers, "tools/call", json!({"name": "get_budget_status", "_meta": meta}));
    assert!(status.contains(r#""openingsLastHour":2"#), "{status}");
}

#[test]
fn metrics_give_the_windows_and_the_costs() {
    let machine = budgeted();
    let metrics = Http::start(&machine).metrics();
    let window = r#"{vendor="anthropic",window="5h",models=""}"#;
    let of_window = [format!("window_used_ratio{window} 0.1"), format!("window_tier{window} 0.0")];
    for sample in of_window.iter().map(String::as_str).chain([r#"vendor_cost_usd{vendor="anthropic"} 1.0"#]) {
        assert!(metrics.contains(&format!("\nusage_governor_{sample}\n")), "no {sample} in\n{metrics}");
    }
    assert!(metrics.ends_with("# EOF\n"));
}

#[test]
fn hostile_names_stay_inside_their_label() {
    let machine = crate::views::hostile();
    let metrics = Http::start(&machine).metrics();
    let label = r#""([^"\\\x00-\x1f]|\\["\\])*""#;
    let sample = regex_lite::Regex::new(&format!(r"^usage_governor_\w+(\{{(\w+={label},?)*\}})? [0-9.e]+$")).unwrap();
    let mut samples = metrics.split_once("\r\n\r\n").unwrap().1.lines().filter(|line| !line.starts_with('#'));
    assert!(metrics.matches("<script>").count() == 2 && samples.all(|line| sample.is_match(line)), "{metrics}");
}
