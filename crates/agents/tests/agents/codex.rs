use autoland_agents::{Launch, access};
use autoland_model::agent::{AgentKind, Usage};
use autoland_model::check::Exit;
use serde_json::{Value, json};

use crate::support::{Step, assert_fault, options, resets_at};

fn codex() -> Step {
    Step::new(AgentKind::Codex)
}

fn tokens(input: u64, output: u64) -> Usage {
    Usage { input_tokens: Some(input), output_tokens: Some(output), cost_usd: None }
}

/// The `-c` settings, which together must be valid TOML.
fn settings(launch: &Launch) -> Value {
    json!(options(launch, "-c").join("\n").parse::<toml::Table>().unwrap())
}

#[test]
fn a_success_gives_activity_an_answer_and_no_cost() {
    assert_eq!(codex().activity("success"), ["$ echo 'hello'", "Edit src/lib.rs"]);
    let reply = codex().replay("success", Exit::Code(0));
    assert_eq!(reply.answer, Ok(Some(json!({ "status": "done" }))));
    assert_eq!(reply.usage, tokens(300, 30));
}

#[test]
fn a_resumed_call_counts_its_own_tokens_alone() {
    let mut step = codex();
    step.call.resume = step.replay("success", Exit::Code(0)).conversation;
    let reply = step.replay("resume", Exit::Code(0));
    assert_eq!(reply.usage, tokens(100, 10));
    assert_eq!(reply.conversation.unwrap().totals, tokens(400, 40));
}

#[test]
fn an_error_that_is_retried_does_not_end_the_call() {
    let step = codex();
    let (_, mut session) = step.start();
    for line in step.stream("recovered") {
        assert!(!session.has_ended());
        session.read_line(&line);
    }
    assert!(session.has_ended());
    assert_eq!(session.finish(Exit::Code(0), "").answer, Ok(Some(json!({ "status": "done" }))));
}

#[test]
fn a_completed_turn_is_not_success() {
    codex().assert_fault("prose", Exit::Code(0), "bad-answer", "I think that it is done.");
}

#[test]
fn an_answer_in_a_fence_is_taken() {
    let step = codex();
    let (_, mut session) = step.start();
    for line in step.stream("prose") {
        session.read_line(&line.replace("I think that it is done.", r"```json\n{}\n```"));
    }
    assert_eq!(session.finish(Exit::Code(0), "").answer, Ok(Some(json!({}))));
}

#[test]
fn each_failure_has_its_fault() {
    for (stream, kind, words) in [
        ("unauthorized", "unusable", "401"),
        ("unknown-model", "unusable", "nonesuch"),
        ("no-credit", "unusable", "Quota exceeded"),
        ("no-key", "unusable", "Missing environment variable"),
        ("server-error", "failed", "high demand"),
    ] {
        codex().assert_fault(stream, Exit::Code(1), kind, words);
    }
}

#[test]
fn a_limit_gives_its_reset_where_that_is_known() {
    let mut step = codex();
    step.env.insert("TZ".into(), "JST-9".into());
    // The server said 1,900,000,000, which is 40 seconds into a minute.
    assert_eq!(resets_at(step.replay("usage-limit", Exit::Code(1))), Some(1_900_000_020));
    assert_eq!(resets_at(step.replay("rate-limit", Exit::Code(1))), None);
}

#[test]
fn sleeping_through_a_rate_limit_is_a_limit_and_not_a_timeout() {
    codex().assert_fault("asleep", Exit::TimedOut, "limited", "429");
}

#[test]
fn a_conversation_that_is_gone_or_full_is_not_offered_again() {
    let stderr = "Error: thread/resume: thread/resume failed: no rollout found for thread id old";
    for (reply, kind, words) in [
        (
            codex().resuming("old").start().1.finish(Exit::Code(1), stderr),
            "conversation-lost",
            "old",
        ),
        (codex().resuming("old").replay("overflow", Exit::Code(1)), "conversation-lost", "room"),
        (codex().replay("overflow", Exit::Code(1)), "failed", "room"),
    ] {
        assert_fault(&reply, kind, words);
        assert_eq!(reply.conversation, None);
    }
}

#[test]
fn a_killed_call_can_be_resumed() {
    // Codex exits 1 on SIGTERM.
    let reply = codex().replay("killed", Exit::Code(1));
    assert_fault(&reply, "failed", "exited with 1");
    assert!(reply.conversation.is_some());
}

#[test]
fn its_own_sandbox_is_used_only_without_autolands() {
    let mut step = codex();
    for (sandboxed, may_write, mode) in [
        (true, true, "danger-full-access"),
        (true, false, "danger-full-access"),
        (false, true, "workspace-write"),
        (false, false, "read-only"),
    ] {
        (step.call.sandboxed, step.call.may_write) = (sandboxed, may_write);
        assert_eq!(options(&step.launch(), "--sandbox"), [mode]);
    }
}

#[test]
fn the_workspace_configures_nothing() {
    let mut step = codex();
    step.workspace = step.path("work.space");
    step.write("work.space/.agents/skills/a/SKILL.md", "");
    step.call.agent.skills = true;
    let settings = settings(&step.launch());
    let workspace = step.workspace.to_str().unwrap();
    assert_eq!(settings["projects"], json!({ workspace: { "trust_level": "untrusted" } }));
    assert_eq!(settings["project_doc_max_bytes"], 0);
    let skill = step.workspace.join(".agents/skills/a/SKILL.md");
    assert_eq!(settings["skills"], json!({ "config": [{ "path": skill, "enabled": false }] }));
}

#[test]
fn the_users_extras_are_off_unless_the_role_asks() {
    let mut step = codex();
    step.env.insert("CODEX_HOME".into(), step.path("elsewhere").into());
    assert_eq!(access(&step.call.agent, &step.env).writable, [step.path("elsewhere")]);
    step.write("elsewhere/config.toml", "[mcp_servers.'my.db']\nenv.KEY = 'hunter2'");

    let plain = settings(&step.launch());
    assert_eq!(plain["mcp_servers"], json!({ "my.db": { "enabled": false } }));
    assert_eq!(plain["web_search"], "disabled");
    assert_eq!(plain["skills"]["include_instructions"], false);
    assert_eq!(plain["features"]["hooks"], false);

    (step.call.agent.mcp, step.call.agent.web_search) = (true, true);
    let asked = settings(&step.launch());
    let approved = json!({ "default_tools_approval_mode": "approve" });
    assert_eq!(asked["mcp_servers"], json!({ "my.db": approved }));
    assert_eq!(asked["web_search"], "live");
}

#[test]
fn conventions_open_a_conversation_and_are_not_repeated() {
    let mut step = codex();
    step.call.conventions.claude_md = Some("Use spaces.".into());
    step.call.conventions.agents_md = Some("Use tabs.".into());
    let stdin = step.launch().stdin;
    assert!(stdin.contains("Use tabs.") && !stdin.contains("Use spaces."), "{stdin}");
    assert!(stdin.ends_with("Add CSV export."));

    let resumed = step.resuming("old").launch();
    assert_eq!(resumed.stdin, "Add CSV export.");
    assert!(resumed.args.ends_with(&["resume".into(), "old".into(), "-".into()]));
}

#[test]
fn a_resumed_conversation_moves_to_this_workspace() {
    assert_eq!(options(&codex().resuming("old").launch(), "--cd"), ["/workspace"]);
}

#[test]
fn an_open_tool_call_explains_a_silence() {
    assert_eq!(codex().waits("success"), [false, true, false, true, false]);
}

#[test]
fn the_record_gives_the_fullest_window_but_none_from_an_earlier_turn() {
    let step = codex();
    let id = step.replay("success", Exit::Code(0)).conversation.unwrap().id;
    let record = format!("home/.codex/sessions/2030/03/01/rollout-2030-03-01T09-00-00-{id}.jsonl");
    let count = json!({ "payload": { "type": "token_count", "rate_limits": {
        "primary": { "used_percent": 20.0, "resets_at": 100 },
        "secondary": { "used_percent": 85.0, "resets_at": 900 },
    } } });
    let start = json!({ "payload": { "type": "task_started" } });

    step.write(&record, &format!("{start}\n{count}\n"));
    let quota = step.replay("success", Exit::Code(0)).quota.unwrap();
    assert_eq!((quota.used, quota.resets_at), (0.85, Some(900)));
    step.write(&record, &format!("{count}\n{start}\n"));
    assert_eq!(step.replay("success", Exit::Code(0)).quota, None);
}
