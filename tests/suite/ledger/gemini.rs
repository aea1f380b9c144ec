use super::*;

#[test]
fn a_message_that_is_written_again_counts_once() {
    assert_eq!(counts(&machine_with(GEMINI_LOG, fixture("gemini/resumed"))), [3, 19_806, 16_200, 0, 858]);
}

#[test]
fn thoughts_add_to_output_and_tool_prompts_to_input() {
    let reply = gemini_reply("a", json!({"input": 100, "cached": 80, "tool": 5, "output": 50, "thoughts": 20}));
    assert_eq!(counts(&machine_with(GEMINI_LOG, lines([&reply]))), [1, 25, 80, 0, 70]);
}

#[test]
fn an_older_chat_is_one_document_that_is_rewritten_as_it_grows() {
    let (machine, mut messages) = (Machine::new(), Vec::new());
    for count in 1..=2 {
        messages.push(gemini_reply(&format!("m{count}"), json!({"output": 10})));
        let chat = json!({"sessionId": "g1", "messages": messages});
        machine.write(".gemini/tmp/project/chats/session-1.json", format!("{chat:#}"));
        assert_eq!(counts(&machine), [count, 0, 0, 0, count * 10]);
    }
}

#[test]
fn a_subagent_is_charged_to_its_parents_session_and_project() {
    let chat = |id| lines(&[json!({"sessionId": id}), gemini_reply(id, json!({"output": 1000}))]);
    let machine = machine_with(GEMINI_LOG, chat("parent"));
    machine.write(".gemini/tmp/project/chats/parent/child.jsonl", chat("child"));
    machine.write(".gemini/projects.json", json!({"projects": {"/code/shop": "project"}}).to_string());
    assert_eq!(costs_by(&machine, "session"), json!({"parent": 0.02}));
    assert_eq!(costs_by(&machine, "project"), json!({"/code/shop": 0.02}));
}
