//! Only a person loosens.

use usage_governor::governor::{Answer, Loosening, Proposal};

use super::*;

fn pending() -> (User, Value) {
    User::with_candidate(Span::minutes(5))
}

#[track_caller]
fn assert_refused(user: &User, outcome: &Value, reason: &str) {
    assert_eq!((&outcome["applied"], &outcome["reason"]), (&json!(false), &json!(reason)), "{outcome}");
    assert!(user.budget() <= 8.0);
    assert!(user.audit(RESET_FEED).iter().any(|entry| entry["event"] == "skipped" && entry["reason"] == reason));
}

#[track_caller]
fn assert_names_the_command(outcome: &Value, arguments: &Value) {
    let command = format!("usage-governor confirm-reset openai weekly {}", arguments["candidateId"].as_str().unwrap());
    assert!(outcome["message"].as_str().unwrap().ends_with(&command), "{outcome}");
}

fn each_is_refused(replies: &[Value], reason: &str) {
    let (user, arguments) = pending();
    for revision in REVISIONS {
        let mut chat = user.chat(revision);
        for reply in replies {
            let outcome = chat.confirm(&arguments, reply.clone());
            assert_refused(&user, &outcome, reason);
            assert_names_the_command(&outcome, &arguments);
        }
    }
}

#[test]
fn decline() {
    let with_the_word = json!({"action": "decline", "content": {"confirmation": "confirm"}});
    each_is_refused(&[json!({"action": "decline"}), with_the_word], "declined");
}

#[test]
fn cancel() {
    each_is_refused(&[json!({"action": "cancel"})], "cancelled");
}

#[test]
fn an_empty_accept() {
    let empty = [json!({"action": "accept"}), json!({"action": "accept", "content": {}}), typed("")];
    each_is_refused(&empty, "wrong-answer");
}

#[test]
fn a_wrong_value() {
    let not_text = json!({"action": "accept", "content": {"confirmation": true}});
    each_is_refused(&[typed("yes"), typed("do not confirm"), not_text], "wrong-answer");
}

#[test]
fn a_replayed_answer() {
    let (user, arguments) = pending();
    let mut chat = user.chat(Revision::NEWEST);
    let declined = chat.ask(&arguments);
    chat.answer(&declined, json!({"action": "decline"}));
    assert_refused(&user, &chat.answer(&declined, typed("confirm")), "answer-used");

    let accepted = chat.ask(&arguments);
    assert_eq!(chat.answer(&accepted, typed("confirm"))["applied"], true);
    assert_eq!(user.chat(Revision::NEWEST).answer(&accepted, typed("confirm"))["reason"], "answer-used");
}

#[test]
fn a_replayed_answer_does_not_answer_the_next_question_of_a_session() {
    let (user, arguments) = pending();
    let mut chat = user.chat(Revision::OLD);
    let first = chat.ask(&arguments);
    chat.answer(&first, json!({"action": "cancel"}));
    let second = chat.ask(&arguments);
    chat.client.send(json!({"jsonrpc": "2.0", "id": first.handle["id"], "result": typed("confirm")}));
    assert_refused(&user, &chat.answer(&second, json!({"action": "decline"})), "declined");
}

#[test]
fn an_answer_to_no_question_or_to_another() {
    let (user, arguments) = pending();
    let mut chat = user.chat(Revision::NEWEST);
    for (field, value) in [("/requestState", "made-up"), ("/arguments/window", "5h")] {
        let mut asked = chat.ask(&arguments);
        *asked.handle.pointer_mut(field).unwrap() = json!(value);
        assert_refused(&user, &chat.answer(&asked, typed("confirm")), "answer-used");
    }
}

#[test]
fn no_elicitation() {
    let (user, arguments) = pending();
    for revision in REVISIONS {
        for capabilities in [json!({}), json!({"elicitation": {"url": {}}})] {
            let mut client = Client::spawn(user.machine.command(&["serve"])).greet(revision, "test", capabilities);
            let outcome = client.call("confirm_reset", arguments.clone());
            assert_refused(&user, &outcome, "no-elicitation");
            assert_names_the_command(&outcome, &arguments);
        }
    }
}

#[test]
fn a_stale_or_unknown_candidate() {
    let (user, stale) = User::with_candidate(Span::hours(7));
    for revision in REVISIONS {
        let mut chat = user.chat(revision);
        assert_refused(&user, &chat.client.call("confirm_reset", stale.clone()), "stale-evidence");
        for (field, value) in [("candidateId", "r0"), ("window", "5h"), ("vendor", "claude")] {
            let mut unknown = stale.clone();
            unknown[field] = json!(value);
            assert_refused(&user, &chat.client.call("confirm_reset", unknown), "unknown-candidate");
        }
    }
}

#[test]
fn a_question_times_out_after_10_minutes() {
    let (user, arguments) = pending();
    let (clock, reset) = (TestClock::at(now()), Loosening::Reset(serde_json::from_value(arguments.clone()).unwrap()));
    let governor = user.machine.governor(&clock);
    let answer_after = |span| {
        let Proposal::Ask(question) = governor.propose(&reset).unwrap() else { panic!("nobody was asked") };
        clock.advance(span);
        json!(governor.decide(&reset, &question.ticket, Answer::Typed(" Confirm ".into())).unwrap())
    };
    let late = answer_after(Span(Span::minutes(10).0 + 1));
    assert_refused(&user, &late, "timed-out");
    assert_names_the_command(&late, &arguments);
    assert_eq!(answer_after(Span::minutes(10))["applied"], true);
}

#[test]
fn no_argument_can_stand_in_for_the_person() {
    let (user, arguments) = pending();
    let answers = json!({"confirmation": typed("confirm")});
    for revision in REVISIONS {
        let mut client = user.machine.serve(revision);
        for (name, value) in
            [("confirmation", &json!("confirm")), ("force", &json!(true)), ("inputResponses", &answers)]
        {
            let mut call = json!({"name": "confirm_reset", "arguments": arguments});
            call["arguments"][name] = value.clone();
            assert_eq!(client.request("tools/call", call)["result"]["isError"], true, "{name}");
        }
        let unasked = json!({"name": "confirm_reset", "arguments": arguments, "inputResponses": answers});
        assert_refused(&user, &client.request("tools/call", unasked)["result"]["structuredContent"], "no-elicitation");
    }
}

#[test]
fn a_hit_newer_than_the_evidence_from_another_process_while_the_person_is_being_asked() {
    for revision in REVISIONS {
        for scanned_elsewhere in [true, false] {
            let (user, arguments) = pending();
            let mut chat = user.chat(revision);
            let asked = chat.ask(&arguments);
            user.refusal(now());
            if scanned_elsewhere {
                user.machine.run(&["scan"]);
            }
            assert_refused(&user, &chat.answer(&asked, typed("confirm")), "newer-limit-hit");
            assert_eq!(user.machine.json(&["status"])["tier"], "RED");
        }
    }
}

#[test]
fn confirm_reset_refuses_without_a_terminal() {
    let (user, arguments) = pending();
    let id = arguments["candidateId"].as_str().unwrap();
    assert!(user.machine.run(&["confirm-reset"]).contains(&format!("usage-governor confirm-reset openai weekly {id}")));
    let word = std::fs::File::open(user.machine.write("answer", "confirm\n")).unwrap();
    let output = user.machine.command(&["confirm-reset", "openai", "weekly", id]).stdin(word).output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("no terminal"));
    assert_eq!(user.budget(), 8.0);
}

#[cfg(unix)]
#[test]
fn confirm_reset_asks_on_a_terminal() {
    let (user, arguments) = pending();
    let args = ["confirm-reset", "codex", "weekly", arguments["candidateId"].as_str().unwrap()];
    for (keys, says, budget) in
        [("\n", "cancelled", 8.0), ("y\n", "not the word", 8.0), ("confirm\n", "now GREEN", 10.0)]
    {
        let (succeeded, screen) = user.machine.on_terminal(&args, keys);
        assert!(screen.contains("fell from 100% to 0%") && screen.contains(says), "{screen}");
        assert_eq!((succeeded, user.budget()), (budget == 10.0, budget));
    }
}
