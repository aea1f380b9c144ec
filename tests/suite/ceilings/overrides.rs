//! Clearing a breaker and raising a story's ceiling.

use super::*;
use crate::support::{Client, Revision};

const STORY: &str = "PAYMENTS-1432";
const REASON: &str = "the migration turned out to touch forty more tables than the plan allowed for";

struct Override {
    check: &'static str,
    tool: &'static str,
    arguments: Value,
    command: Vec<&'static str>,
    shows: &'static str,
    event: &'static str,
}

fn both() -> [Override; 2] {
    [
        Override {
            check: "breaker",
            tool: "reset_circuit_breaker",
            arguments: json!({}),
            command: vec!["guardrails-reset"],
            shows: "tripped, 3 failed sessions",
            event: "breaker-reset",
        },
        Override {
            check: "story",
            tool: "raise_story_ceiling",
            arguments: json!({"amountUsd": 10, "reason": REASON}),
            command: vec!["raise-ceiling", STORY, "10", "--reason", REASON],
            shows: "its ceiling is $15.00",
            event: "ceiling-raised",
        },
    ]
}

fn blocked() -> Site {
    let mut site = Site::with(json!({"userStoryId": STORY}));
    site.set("CLAUDE_AGENT_FAMILY", "nightly-dependency-updates");
    site.trip();
    site.spend("s1", "main", 500);
    site
}

impl Override {
    fn is_applied(&self, site: &Site) -> bool {
        let applied = severity(&site.look(json!({})), self.check) == "-";
        assert_eq!(site.events(self.event).len(), usize::from(applied));
        applied
    }

    /// Gives the question and the tool's result.
    fn over_mcp(&self, site: &Site, revision: Revision, reply: Value) -> (String, Value) {
        let capabilities = json!({"elicitation": {"form": {}}});
        let mut client = Client::spawn(site.command("serve")).greet(revision, "test", capabilities);
        let mut call = json!({"name": self.tool, "arguments": self.arguments});
        let (form, outcome) = if revision == Revision::NEWEST {
            let asked = client.request("tools/call", call.clone())["result"].take();
            call["requestState"] = asked["requestState"].clone();
            call["inputResponses"] = json!({"confirmation": reply});
            (asked["inputRequests"]["confirmation"].clone(), client.request("tools/call", call))
        } else {
            client.begin("tools/call", call);
            let asked = client.receive(|message| message["method"] == "elicitation/create");
            client.send(json!({"jsonrpc": "2.0", "id": asked["id"], "result": reply}));
            (asked, client.receive(|message| message["method"].is_null()))
        };
        (form["params"]["message"].as_str().unwrap().into(), outcome["result"]["structuredContent"].clone())
    }
}

#[test]
fn over_mcp_only_the_typed_word_loosens_and_the_question_fits_a_dialog() {
    let typed = |word| json!({"action": "accept", "content": {"confirmation": word}});
    for revision in [Revision::OLD, Revision::NEWEST] {
        let site = blocked();
        for each in both() {
            for (reply, applies) in
                [(json!({"action": "decline"}), false), (typed(""), false), (typed("confirm"), true)]
            {
                let (question, result) = each.over_mcp(&site, revision, reply);
                assert_eq!((result["applied"].as_bool(), each.is_applied(&site)), (Some(applies), applies), "{result}");
                let fits = question.lines().count() <= 4 && question.lines().all(|line| line.chars().count() <= 74);
                assert!(fits && question.contains(each.shows), "{question}");
            }
        }
        assert_eq!(site.events("ceiling-raised")[0]["reason"], REASON);
    }
}

#[test]
fn with_nobody_to_ask_nothing_changes() {
    let site = blocked();
    for each in both() {
        let result = site.machine.serve(Revision::OLD).call(each.tool, each.arguments.clone());
        assert!(result["message"].as_str().unwrap().contains(&format!("usage-governor {}", each.command[0])));
        assert!(site.machine.refusal(&each.command).contains("no terminal"));
        assert!(!each.is_applied(&site));
    }
}

#[cfg(unix)]
#[test]
fn on_a_terminal_only_the_typed_word_loosens() {
    let site = blocked();
    for each in both() {
        for (keys, applies) in [("\n", false), ("yes\n", false), ("confirm\n", true)] {
            let (succeeded, screen) = site.machine.on_terminal(&each.command, keys);
            assert_eq!((succeeded, each.is_applied(&site)), (applies, applies), "{screen}");
            assert!(screen.contains(each.shows), "{screen}");
        }
    }
}

#[test]
fn grants_add_up_and_each_expires() {
    let site = blocked();
    site.grant(STORY, 1);
    site.pass(60);
    site.grant(STORY, 2);
    for (minutes, ceiling, expected) in [(23 * 60 - 1, 8.0, "-"), (1, 7.0, "-"), (60, 5.0, "P1")] {
        site.pass(minutes);
        assert_eq!(site.story(STORY)["ceilingUsd"], ceiling);
        assert_eq!(severity(&site.look(json!({})), "story"), expected);
    }
}

#[test]
fn a_grant_needs_an_amount_a_reason_an_expiry_and_a_story() {
    let site = Site::new();
    let cases = [
        (json!({"amountUsd": 0, "reason": "r"}), "more than 0"),
        (json!({"amountUsd": 1, "reason": " "}), "give a reason"),
        (json!({"amountUsd": 1, "reason": "r", "expiresInHours": 0}), "from 1 to"),
        (json!({"amountUsd": 1, "reason": "r"}), "no story"),
    ];
    for (arguments, expected) in cases {
        let error = site.governor.raise_loosening(&Caller::default(), &from_value(arguments).unwrap()).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}
