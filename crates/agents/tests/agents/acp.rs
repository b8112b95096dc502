use autoland_model::agent::{AgentKind, Reply, Usage};
use autoland_model::check::Exit;
use serde_json::{Value, json};

use crate::support::{Step, assert_fault};

const OK: Exit = Exit::Code(0);

fn acp() -> Step {
    Step::new(AgentKind::Acp)
}

/// All that autoland sends to an agent that prints `lines`, and how the call ends.
fn dialogue(step: &Step, lines: &[String]) -> (Vec<Value>, Reply) {
    let (launch, mut session) = step.start();
    let mut sent = launch.stdin;
    for line in lines {
        session.read_line(line);
        sent.extend(session.take_input());
    }
    (sent.lines().map(|line| serde_json::from_str(line).unwrap()).collect(), session.finish(OK, ""))
}

fn methods(sent: &[Value]) -> Vec<&str> {
    sent.iter().filter_map(|message| message["method"].as_str()).collect()
}

/// Gemini's captured call, with `old` replaced by `new`.
fn edited(old: &str, new: &str) -> Vec<String> {
    let lines = acp().stream("gemini-success");
    assert!(lines.iter().any(|line| line.contains(old)));
    lines.iter().map(|line| line.replace(old, new)).collect()
}

fn reply_saying(text: &str) -> Reply {
    dialogue(&acp(), &edited(r#""{\"status\": \"done\"}""#, &json!(text).to_string())).1
}

#[test]
fn a_call_opens_a_session_and_sends_conventions_prompt_and_schema() {
    let mut step = acp();
    step.call.conventions.agents_md = Some("Use tabs.".into());
    let (sent, reply) = dialogue(&step, &step.stream("gemini-success"));

    assert_eq!(methods(&sent), ["initialize", "session/new", "session/prompt"]);
    assert_eq!(sent[1]["params"], json!({ "cwd": "/workspace", "mcpServers": [] }));
    let prompt = sent[2]["params"]["prompt"][0]["text"].as_str().unwrap();
    for part in ["Use tabs.", "Add CSV export.", r#"{"type":"object"}"#] {
        assert!(prompt.contains(part), "{prompt}");
    }
    assert_eq!(reply.answer, Ok(Some(json!({ "status": "done" }))));
    assert_eq!(sent[2]["params"]["sessionId"], reply.conversation.unwrap().id);
    assert_eq!(
        reply.usage,
        Usage { input_tokens: Some(300), output_tokens: Some(30), cost_usd: None }
    );
    assert_eq!(
        step.activity("gemini-success"),
        ["$ echo hello > f; echo $FOO hi", "Writing to lib.rs"]
    );
}

#[test]
fn a_reader_may_not_edit_and_has_a_shell_only_in_the_sandbox() {
    for (may_write, sandboxed, shell_and_edit) in [
        (true, false, ["proceed_once", "proceed_once"]),
        (false, true, ["proceed_once", "cancel"]),
        (false, false, ["cancel", "cancel"]),
    ] {
        let mut step = acp();
        (step.call.may_write, step.call.sandboxed) = (may_write, sandboxed);
        let (sent, _) = dialogue(&step, &step.stream("gemini-success"));
        let chosen = sent.iter().filter_map(|sent| sent["result"]["outcome"]["optionId"].as_str());
        assert_eq!(chosen.collect::<Vec<_>>(), shell_and_edit);
    }
}

#[test]
fn a_request_that_autoland_does_not_serve_is_answered() {
    let (sent, _) = dialogue(&acp(), &edited("session/request_permission", "terminal/create"));
    assert_eq!((&sent[3]["id"], &sent[3]["error"]["code"]), (&json!(0), &json!(-32601)));
}

#[test]
fn a_resumed_call_is_charged_for_its_share_and_its_past_is_no_answer() {
    let mut step = acp();
    let first = step.replay("opencode-success", OK);
    assert_eq!(first.usage.cost_usd, Some(0.0009));
    step.call.resume = first.conversation;
    let (sent, second) = dialogue(&step, &step.stream("opencode-resume"));
    assert_eq!(methods(&sent), ["initialize", "session/load", "session/prompt"]);
    assert!((second.usage.cost_usd.unwrap() - 0.00045).abs() < 1e-12 && second.answer.is_ok());

    let mut lines = step.stream("gemini-resume");
    lines.remove(lines.iter().rposition(|line| line.contains("agent_message_chunk")).unwrap());
    assert_fault(&dialogue(&step, &lines).1, "bad-answer", "without an answer");
}

#[test]
fn an_agent_that_cannot_load_a_session_has_no_conversation() {
    let lines = edited(r#""loadSession":true"#, r#""loadSession":false"#);
    let (_, reply) = dialogue(&acp(), &lines);
    assert!(reply.answer.is_ok() && reply.conversation.is_none());
}

#[test]
fn the_model_is_chosen_in_the_way_that_the_agent_offers() {
    let mut step = acp();
    step.call.agent.model = Some("small".into());
    let (gemini, _) = dialogue(&step, &step.stream("gemini-success")[..2]);
    assert_eq!(methods(&gemini[2..]), ["session/set_model"]);
    assert_eq!(gemini[2]["params"]["modelId"], "small");
    let (opencode, _) = dialogue(&step, &step.stream("opencode-success")[..2]);
    assert_eq!(methods(&opencode[2..]), ["session/set_config_option"]);
    assert_eq!(
        [&opencode[2]["params"]["configId"], &opencode[2]["params"]["value"]],
        ["model", "small"]
    );
}

#[test]
fn only_an_object_that_ends_the_message_is_an_answer() {
    let fenced = reply_saying("I kept {braces}.\n```json\n{\"a\": {\"b\": 1}}\n```\n");
    assert_eq!(fenced.answer, Ok(Some(json!({ "a": { "b": 1 } }))));
    assert_fault(
        &reply_saying("I cannot say {\"verdict\": \"pass\"} yet."),
        "bad-answer",
        "cannot say",
    );
    assert_fault(&dialogue(&acp(), &edited("end_turn", "max_tokens")).1, "failed", "max_tokens");
}

#[test]
fn refusals_are_told_apart() {
    acp().assert_fault("gemini-no-key", OK, "unusable", "API key is missing");
    acp().assert_fault("gemini-unauthorized", OK, "unusable", "API key not valid");
    acp().assert_fault("opencode-unauthorized", OK, "unusable", "Unauthorized");
    acp().assert_fault("gemini-usage-limit", OK, "limited", "daily quota");
    assert_eq!(acp().replay("gemini-usage-limit", OK).conversation, None);
    acp().resuming("gone").assert_fault(
        "gemini-unknown-conversation",
        OK,
        "conversation-lost",
        "Invalid session",
    );
}

#[test]
fn an_open_tool_call_explains_a_silence() {
    assert_eq!(acp().waits("gemini-success"), [false, true, false, true, false]);
}
