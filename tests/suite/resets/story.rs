//! The whole way from a hit to `GREEN`, and where it shows.

use super::*;

/// The events of an audit file, without the routine ones.
fn decisions(entries: &[Value]) -> Vec<&str> {
    let events = entries.iter().map(|entry| entry["event"].as_str().unwrap());
    events.filter(|event| !["scan", "observation"].contains(event)).collect()
}

#[test]
fn hit_cut_red_reset_candidate_confirmation_green() {
    for revision in REVISIONS {
        let user = User::refused();
        assert_eq!(user.budget(), 8.0);
        let mut chat = user.chat(revision);
        let work = json!({"vendor": "openai"});
        assert_eq!(chat.client.call("check_admission", work.clone())["decision"], "block");

        user.response(Span::minutes(20), 1, 0.0);
        user.machine.run(&["scan"]);
        let open = chat.client.call("list_reset_candidates", json!({}))["candidates"][0].take();
        let arguments = json!({"vendor": open["vendor"], "window": open["window"], "candidateId": open["id"]});
        assert_eq!(chat.client.call("confirm_reset", arguments.clone())["reason"], "not-confirmed");

        user.response(Span::minutes(5), 1, 1.0);
        let asked = chat.ask(&arguments);
        let (question, schema) = (asked.form["message"].as_str().unwrap(), &asked.form["requestedSchema"]);
        for shown in ["fell from 100% to 0%", "Now: RED", "budget $8.00", "confirm: GREEN (1% used, budget $10.00)"] {
            assert!(question.contains(shown), "{question}");
        }
        assert_eq!(schema["required"], json!(["confirmation"]));
        assert_eq!(user.budget(), 8.0, "asking changes nothing");

        let outcome = chat.answer(&asked, typed("confirm"));
        assert_eq!((&outcome["applied"], &outcome["before"]["tier"]), (&json!(true), &json!("RED")));
        assert_eq!([&outcome["tier"], &user.machine.json(&["status"])["tier"]], ["GREEN"; 2]);
        assert_eq!(chat.client.call("check_admission", work)["decision"], "allow");
        assert_eq!(user.machine.json(&["report"])["total"]["costUsd"].as_f64(), Some(10.02));

        // The vendor gauge follows first, and the person restores the budget.
        assert_eq!(decisions(&user.audit(BURN_HISTORY)), ["limit-hit", "blocked", "reset-restore", "reset-restore"]);
        assert_eq!(
            decisions(&user.audit(RESET_FEED)),
            ["reset-candidate", "skipped", "reset-candidate", "verified", "would-have-applied", "applied", "applied"]
        );
        assert_eq!(user.audit(RESET_FEED).last().unwrap()["by"], "person");
    }
}

#[test]
fn a_pending_candidate_shows_in_the_status_the_list_and_the_resources() {
    let (user, arguments) = User::with_candidate(Span::minutes(5));
    for revision in REVISIONS {
        let mut client = user.machine.serve(revision);
        let (status, list) = (client.call("get_budget_status", json!({})), client.read("governor://reset-candidates"));
        assert!(status["advice"].as_str().unwrap().contains("call confirm_reset"), "{status}");
        assert_eq!(status["candidates"][0]["id"], arguments["candidateId"]);
        assert_eq!(status["wouldHaveApplied"][0]["candidateId"], arguments["candidateId"]);
        assert_eq!(list, json!({"candidates": status["candidates"], "wouldHaveApplied": status["wouldHaveApplied"]}));
        assert_eq!(client.call("list_reset_candidates", json!({})), list);
        assert_eq!(client.call("list_reset_candidates", json!({"vendor": "claude"}))["candidates"], json!([]));
        assert_eq!(client.read("governor://audit")["entries"], user.machine.json(&["log", "--all"]));
    }
}

#[test]
fn the_review_prompt_gets_past_a_block_and_names_the_tools() {
    let machine = Machine::new();
    for revision in REVISIONS {
        let reply = machine.serve(revision).request("prompts/get", json!({"name": "review-resets"}));
        let text = reply["result"]["messages"][0]["content"]["text"].as_str().unwrap();
        assert!(
            text.starts_with("governor") && text.contains("list_reset_candidates") && text.contains("confirm_reset")
        );
    }
}

#[test]
fn the_log_says_what_was_decided_and_why() {
    assert_eq!(Machine::new().run(&["log"]), "Nothing has been decided yet.\n");
    let (User { machine, .. }, _) = User::with_candidate(Span::minutes(5));
    let log = machine.run(&["log"]);
    for said in ["the budget is cut to $8.00 of $10.00", "is verified (request-succeeded)", "would have restored"] {
        assert!(log.contains(said), "{log}");
    }
    assert_eq!([log.contains("reads 99%"), machine.run(&["log", "--all"]).contains("reads 99%")], [false, true]);
    assert_eq!(machine.run(&["log", "-n", "1"]).lines().collect::<Vec<_>>(), [log.lines().last().unwrap()]);
}
