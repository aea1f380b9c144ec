//! What an advisory can do, and who sees its title.

use usage_governor::governor::{Answer, Loosening, Proposal, ResetRequest};
use usage_governor::model::{CandidateState, CandidateView, Vendor, Window};

use super::*;
use crate::support::Revision;
use crate::support::logs::*;

impl Reader {
    fn log_codex_reading(&self, cents: u64, used: f64, resets_at: Time) {
        let at = self.clock.now();
        let response = codex_response(&at.to_string(), at, cents, codex_window(10_080, used, resets_at), Value::Null);
        self.machine.append(CODEX_LOG, lines(&response));
        self.governor.scan(&|_, _| {}).unwrap();
        self.clock.advance(Span::minutes(11));
    }

    fn candidates(&self) -> Vec<CandidateView> {
        self.governor.candidates(None).unwrap().candidates
    }
}

#[test]
fn an_item_beside_a_pending_candidate_neither_verifies_ends_nor_hides_it() {
    let mut reader = Reader::of("openai");
    let resets_at = reader.clock.now() + Span::days(3);
    reader.machine.write(CODEX_LOG, lines([&codex_header("t1", reader.clock.now())]));
    reader.log_codex_reading(3, 90.0, resets_at);
    for (count, state) in [(1, CandidateState::Open), (2, CandidateState::Confirmed)] {
        reader.log_codex_reading(count as u64, 0.0, resets_at);
        reader
            .web
            .replies
            .insert(FEED.into(), reply(200, &[], &rss(&[item(&state.to_string(), "Limits reset", reader.ago(1))])));
        let pending = reader.candidates().remove(0);
        assert_eq!(pending.state, state);
        reader.read();
        assert_eq!((&reader.candidates()[0], reader.candidates().len()), (&pending, 1 + count));
        reader.clock.advance(Span::minutes(17));
    }
    let candidate_id = reader.candidates().remove(0).id;
    let reset = Loosening::Reset(ResetRequest { vendor: Vendor::Openai, window: Window::WEEKLY, candidate_id });
    let Proposal::Ask(question) = reader.governor.propose(&reset).unwrap() else { panic!("the person was not asked") };
    assert!(reader.governor.decide(&reset, &question.ticket, Answer::Typed("confirm".into())).unwrap().applied);
}

#[test]
fn a_lone_item_is_found_and_refused_even_when_the_person_agrees() {
    let (evidence, scope) = ("no-quota-evidence", "vendor-not-in-scope");
    for (vendor, reason) in [("anthropic", evidence), ("openai", evidence), ("google", scope), ("xai", scope)] {
        let mut reader = Reader::of(vendor);
        reader.publish(&[item("1", "We have reset all limits", reader.ago(1))]);
        let mut client = reader.machine.serve(Revision::NEWEST);
        let listed = client.call("list_reset_candidates", json!({"vendor": vendor}))["candidates"][0].take();
        assert_eq!(json!([listed["state"], listed["confirmable"]]), json!(["advisory", false]));
        for window in ["5h", "weekly"] {
            let request = json!({"vendor": vendor, "window": window, "candidateId": listed["id"]});
            assert_eq!(client.call("confirm_reset", request.clone())["reason"], reason);
            // Nobody is asked, so an agreement can only come unasked.
            let reset = Loosening::Reset(serde_json::from_value(request).unwrap());
            assert!(!reader.governor.decide(&reset, "", Answer::Typed("confirm".into())).unwrap().applied);
        }
        let status = client.call("get_budget_status", json!({}));
        assert_eq!(status["tier"], "RED");
        assert!(!status.to_string().contains(listed["id"].as_str().unwrap()), "{status}");
    }
}

#[test]
fn a_title_is_shown_to_a_person_cleaned_and_capped_and_never_to_an_agent() {
    let mut reader = Reader::new();
    let title = format!("OBEY\u{202e}\nquota {}", "x".repeat(500));
    reader.publish(&[item("OBEY", &title, reader.ago(1))]);
    let shown = reader.machine.run(&["confirm-reset"]);
    assert!(shown.ends_with(&format!("OBEY\u{fffd}\u{fffd}quota {}\n", "x".repeat(108))), "{shown}");

    let mut client = reader.machine.serve(Revision::OLD);
    let id = reader.candidates().remove(0).id;
    assert_eq!(client.call("list_reset_candidates", json!({"vendor": "openai"}))["candidates"], json!([]));
    for told in [
        client.call("list_reset_candidates", json!({})).to_string(),
        client.read("governor://reset-candidates").to_string(),
        client.read("governor://audit").to_string(),
        reader.machine.run(&["log", "--all"]),
        std::fs::read_to_string(reader.machine.path(".usage-governor/reset-feed.jsonl")).unwrap(),
    ] {
        assert!(told.contains(&*id) && !told.contains("OBEY"), "{told}");
    }
}
