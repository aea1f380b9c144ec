use serde_json::json;

use super::{budgeted, ready, spend};
use crate::support::Revision;

const STATUS: &str = "governor://status";

#[test]
fn every_listed_resource_can_be_read_and_no_other() {
    let machine = budgeted();
    for revision in [Revision::OLD, Revision::NEWEST] {
        let mut client = ready(&machine, revision);
        for resource in client.request("resources/list", json!({}))["result"]["resources"].as_array().unwrap() {
            assert!(!client.read(resource["uri"].as_str().unwrap()).is_null(), "{resource}");
        }
        assert_eq!(client.read(STATUS)["windows"][0]["usedPct"].as_f64(), Some(10.0));
        assert_eq!(client.read("governor://config")["vendors"]["anthropic"]["budgetWeighted"].as_f64(), Some(10.0));
        let refusal = client.request("resources/read", json!({"uri": "governor://nothing"}));
        assert!(refusal["error"]["message"].as_str().unwrap().contains("resources/list"), "{refusal}");
    }
}

#[test]
fn a_subscriber_hears_of_new_spending() {
    for revision in [Revision::OLD, Revision::NEWEST] {
        let machine = budgeted();
        let mut client = ready(&machine, revision);
        super::subscribe(&mut client, revision, STATUS);
        assert_eq!(client.read(STATUS)["tier"], "GREEN");
        spend(&machine, "second", 900);
        let notice = client.receive(|message| message["method"] == "notifications/resources/updated");
        assert_eq!(notice["params"]["uri"], STATUS);
        assert_eq!(client.read(STATUS)["tier"], "RED");
    }
}

#[test]
fn unsubscribing_ends_only_that_subscription() {
    let machine = budgeted();
    let mut client = ready(&machine, Revision::OLD);
    for uri in [STATUS, "governor://config"] {
        super::subscribe(&mut client, Revision::OLD, uri);
    }
    client.request("resources/unsubscribe", json!({"uri": STATUS}));
    // Each edit changes both resources, so a notice for the status would come before the second for the settings.
    for budget in [200, 3000] {
        machine.configure(json!({"vendors": {"anthropic": {"budgetWeighted": budget}}}));
        assert_eq!(client.receive(|_| true)["params"]["uri"], "governor://config");
    }
}

#[test]
fn a_storys_id_is_completed() {
    let machine = budgeted();
    machine.run(&["check", "--session", "s1", "--story", "PROJ-7"]);
    let (mut client, story) = (ready(&machine, Revision::OLD), "governor://stories/{id}");
    for (typed, ids) in [("PR", json!(["PROJ-7"])), ("X", json!([]))] {
        let asked = json!({"ref": {"type": "ref/resource", "uri": story}, "argument": {"name": "id", "value": typed}});
        assert_eq!(client.request("completion/complete", asked)["result"]["completion"]["values"], ids);
    }
}
