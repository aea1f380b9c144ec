//! From a limit hit in a log to a reset that a person confirms.

mod audit;
mod gate;
mod hits;
mod story;

pub use audit::assert_mirrored;
use serde_json::{Value, json};
use usage_governor::model::{Span, Time};

use crate::support::logs::*;
use crate::support::{Client, Machine, Revision, TestClock, now};

const REVISIONS: [Revision; 2] = [Revision::OLD, Revision::NEWEST];
const BURN_HISTORY: &str = ".usage-governor/burn-history.jsonl";
const RESET_FEED: &str = ".usage-governor/reset-feed.jsonl";

/// Someone with a weekly Codex budget of $10, who spent it and was refused two days ago.
pub struct User {
    pub machine: Machine,
    start: Time,
}

impl User {
    pub fn refused() -> User {
        let user = User { machine: Machine::new(), start: now() };
        user.machine.configure(json!({"vendors": {"openai": {"weeklyBudgetWeighted": 10}}}));
        user.machine.write(CODEX_LOG, lines([&codex_header("t1", user.start - Span::days(3))]));
        user.response(Span::hours(49), 1000, 99.0);
        user.refusal(user.start - Span::hours(48));
        user
    }

    /// The meter has since read 0% twice, which the governor saw `ago`. Gives `confirm_reset`'s arguments too.
    pub fn with_candidate(ago: Span) -> (User, Value) {
        let user = User::refused();
        user.scan(Span::hours(47));
        user.response(Span(ago.0 + Span::minutes(10).0), 1, 0.0);
        user.response(ago, 1, 0.0);
        user.scan(ago);
        let id = user.machine.json(&["status"])["candidates"][0]["id"].take();
        (user, json!({"vendor": "openai", "window": "weekly", "candidateId": id}))
    }

    pub fn response(&self, ago: Span, cents: u64, used: f64) {
        let (at, week) = (self.start - ago, codex_window(10_080, used, self.start + Span::days(3)));
        self.machine.append(CODEX_LOG, lines(&codex_response(&at.to_string(), at, cents, week, Value::Null)));
    }

    fn refusal(&self, at: Time) {
        self.machine.append(CODEX_LOG, lines([&codex_error(at, "usage_limit_exceeded")]));
    }

    fn scan(&self, ago: Span) {
        self.machine.governor(&TestClock::at(self.start - ago)).scan(&|_, _| {}).unwrap();
    }

    pub fn budget(&self) -> f64 {
        self.machine.json(&["status"])["windows"][0]["budgetWeighted"].as_f64().unwrap()
    }

    fn audit(&self, file: &str) -> Vec<Value> {
        let text = std::fs::read_to_string(self.machine.path(file)).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// A client that can put a question to its person.
    pub fn chat(&self, revision: Revision) -> Chat {
        let client = Client::spawn(self.machine.command(&["serve"]));
        Chat { client: client.greet(revision, "test", json!({"elicitation": {"form": {}}})), revision }
    }
}

fn codex_error(at: Time, kind: &str) -> Value {
    let error = json!({"message": "You have hit your usage limit (429).", "codex_error_info": kind});
    codex_line(at, "event_msg", json!({"type": "task_complete", "error": error}))
}

pub fn typed(word: &str) -> Value {
    json!({"action": "accept", "content": {"confirmation": word}})
}

pub struct Chat {
    pub client: Client,
    revision: Revision,
}

pub struct Asked {
    form: Value,
    /// The server's request, or on the newest revision the call to repeat.
    pub handle: Value,
}

impl Chat {
    pub fn ask(&mut self, arguments: &Value) -> Asked {
        let mut call = json!({"name": "confirm_reset", "arguments": arguments});
        if self.revision == Revision::NEWEST {
            let result = self.client.request("tools/call", call.clone())["result"].take();
            call["requestState"] = result["requestState"].clone();
            return Asked { form: result["inputRequests"]["confirmation"]["params"].clone(), handle: call };
        }
        self.client.begin("tools/call", call);
        let request = self.client.receive(|message| !message["id"].is_null());
        assert_eq!(request["method"], "elicitation/create", "{request}");
        Asked { form: request["params"].clone(), handle: request }
    }

    fn answer(&mut self, asked: &Asked, reply: Value) -> Value {
        let mut outcome = if self.revision == Revision::NEWEST {
            let mut call = asked.handle.clone();
            call["inputResponses"] = json!({"confirmation": reply});
            self.client.request("tools/call", call)
        } else {
            self.client.send(json!({"jsonrpc": "2.0", "id": asked.handle["id"], "result": reply}));
            self.client.receive(|message| message["method"].is_null())
        };
        assert_ne!(outcome["result"]["isError"], true, "{outcome}");
        outcome["result"]["structuredContent"].take()
    }

    pub fn confirm(&mut self, arguments: &Value, reply: Value) -> Value {
        let asked = self.ask(arguments);
        self.answer(&asked, reply)
    }
}
