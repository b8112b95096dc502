use autoland_agents::access;
use autoland_model::agent::{AgentKind, Usage};
use autoland_model::check::Exit;
use serde_json::{Value, json};

use crate::support::{Step, assert_fault, has_flag, options, resets_at, variable};

fn claude() -> Step {
    Step::new(AgentKind::Claude)
}

#[test]
fn a_success_gives_activity_an_answer_and_a_cost() {
    assert_eq!(claude().activity("success"), ["$ echo 'hello'", "Write src/lib.rs"]);
    // The supervisor may have had to end a process that lingered.
    let reply = claude().replay("success", Exit::Code(143));
    assert_eq!(reply.answer, Ok(Some(json!({ "status": "done" }))));
    assert_eq!((reply.usage.input_tokens, reply.usage.output_tokens), (Some(300), Some(30)));
    assert!((reply.usage.cost_usd.unwrap() - 0.0009).abs() < 1e-9);
}

#[test]
fn a_resumed_call_is_charged_for_itself_alone() {
    let mut step = claude();
    let first = step.replay("success", Exit::Code(0)).conversation.unwrap();
    step.call.resume = Some(first.clone());
    assert_eq!(options(&step.launch(), "--resume"), [&first.id]);

    let reply = step.replay("resume", Exit::Code(0));
    assert_eq!(reply.usage.input_tokens, Some(100));
    assert!((reply.usage.cost_usd.unwrap() - 0.0003).abs() < 1e-9);
    assert_eq!(reply.conversation.unwrap().totals.input_tokens, Some(400));
}

#[test]
fn totals_that_fell_are_taken_whole() {
    let mut step = claude();
    step.call.resume = step.replay("resume", Exit::Code(0)).conversation;
    assert_eq!(step.replay("success", Exit::Code(0)).usage.input_tokens, Some(300));
}

#[test]
fn a_model_without_a_price_has_an_unknown_cost() {
    let usage = claude().replay("unpriced-model", Exit::Code(0)).usage;
    assert_eq!(usage, Usage { input_tokens: Some(100), output_tokens: Some(10), cost_usd: None });
}

#[test]
fn the_first_result_ends_the_call_and_stands() {
    let step = claude();
    let (_, mut session) = step.start();
    for line in ["not JSON".to_owned(), "[]".to_owned()].into_iter().chain(step.stream("success")) {
        assert!(!session.has_ended());
        session.read_line(&line);
    }
    assert!(session.has_ended());
    session.read_line(&step.stream("prose").pop().unwrap());
    assert_eq!(session.finish(Exit::Code(0), "").answer, Ok(Some(json!({ "status": "done" }))));
}

#[test]
fn exit_0_is_not_success() {
    claude().assert_fault("prose", Exit::Code(0), "bad-answer", "I think that it is done.");
    claude().assert_fault("interrupted", Exit::Code(0), "failed", "aborted_tools");
}

#[test]
fn each_failure_has_its_fault() {
    for (stream, kind, words) in [
        ("unauthorized", "unusable", "401"),
        ("unknown-model", "unusable", "nonesuch"),
        ("no-credit", "unusable", "Credit balance"),
        ("server-error", "failed", "500"),
        ("budget", "failed", "maximum budget"),
        ("wrong-shape", "bad-answer", "does not match"),
    ] {
        claude().assert_fault(stream, Exit::Code(1), kind, words);
    }
}

#[test]
fn a_limit_gives_its_reset_where_that_is_known() {
    assert_eq!(resets_at(claude().replay("usage-limit", Exit::Code(1))), Some(1_900_000_000));
    assert_eq!(resets_at(claude().replay("rate-limit", Exit::Code(1))), None);
}

#[test]
fn a_conversation_that_is_gone_or_full_is_not_offered_again() {
    for (step, stream, kind, words) in [
        (claude().resuming("old"), "unknown-conversation", "conversation-lost", "No conversation"),
        (claude().resuming("old"), "overflow", "conversation-lost", "too long"),
        (claude(), "overflow", "failed", "too long"),
    ] {
        let reply = step.replay(stream, Exit::Code(1));
        assert_fault(&reply, kind, words);
        assert_eq!(reply.conversation, None);
    }
}

#[test]
fn a_killed_call_can_be_resumed_and_its_cost_is_unknown() {
    let reply = claude().replay("killed", Exit::TimedOut);
    assert_fault(&reply, "failed", "ran out of time");
    assert!(reply.conversation.is_some());
    assert_eq!(reply.usage, Usage::default());
}

#[test]
fn a_refusal_to_start_is_unusable_but_a_signal_is_not() {
    let finish = |exit| claude().start().1.finish(exit, "error: unknown option '--nope'\n");
    assert_fault(&finish(Exit::Code(1)), "unusable", "unknown option");
    assert_fault(&finish(Exit::Code(143)), "failed", "143");
}

#[test]
fn only_the_users_settings_count_and_their_hooks_are_off() {
    let launch = claude().launch();
    assert_eq!(options(&launch, "--setting-sources"), ["user"]);
    let settings: Value = serde_json::from_str(options(&launch, "--settings")[0]).unwrap();
    assert_eq!(settings["disableAllHooks"], true);
    assert_eq!(settings["sandbox"]["enabled"], false);
    assert!(has_flag(&launch, "--strict-mcp-config"));
    assert!(has_flag(&launch, "--disable-slash-commands"));
    assert!(launch.env_remove.contains(&"CLAUDECODE".to_owned()));
}

#[test]
fn a_reader_has_a_shell_only_in_the_sandbox() {
    let mut step = claude();
    step.call.may_write = false;
    assert_eq!(options(&step.launch(), "--tools"), ["Read,Grep,Glob,Bash"]);
    step.call.sandboxed = false;
    assert_eq!(options(&step.launch(), "--tools"), ["Read,Grep,Glob"]);
}

#[test]
fn a_role_gets_what_it_asks_for_with_no_secret_in_an_argument() {
    let mut step = claude();
    step.write("home/.claude.json", r#"{"mcpServers": {"my.db": {"env": {"KEY": "hunter2"}}}}"#);
    step.call.may_write = false;
    let agent = &mut step.call.agent;
    (agent.skills, agent.mcp, agent.web_search) = (true, true, true);
    let launch = step.launch();
    assert_eq!(
        options(&launch, "--allowedTools"),
        ["Read,Grep,Glob,Bash,Skill,WebSearch,WebFetch,mcp__my_db"]
    );
    assert!(!has_flag(&launch, "--strict-mcp-config"));
    assert!(!has_flag(&launch, "--disable-slash-commands"));
    assert!(!format!("{launch:?}").contains("hunter2"));
}

#[test]
fn conventions_go_in_a_file_and_the_prompt_on_standard_input() {
    let mut step = claude();
    step.call.conventions.agents_md = Some("Use tabs.".into());
    let launch = step.launch();
    let file = options(&launch, "--append-system-prompt-file")[0];
    assert!(fs_err::read_to_string(file).unwrap().contains("Use tabs."));
    assert_eq!(launch.stdin, "Add CSV export.");
}

#[test]
fn model_and_budget_are_passed_on() {
    let mut step = claude();
    step.call.agent.model = Some("sonnet".into());
    step.call.max_cost_usd = Some(2.5);
    assert_eq!(options(&step.launch(), "--model"), ["sonnet"]);
    assert_eq!(options(&step.launch(), "--max-budget-usd"), ["2.5"]);
}

#[test]
fn the_users_variables_win_over_the_defaults() {
    let mut step = claude();
    assert_eq!(variable(&step.launch(), "CLAUDE_CODE_MAX_RETRIES"), Some("6"));
    assert!(
        access(&step.call.agent, &step.env).settings[0].ends_with("home/.claude/settings.json")
    );

    step.env.insert("CLAUDE_CODE_MAX_RETRIES".into(), "1".into());
    step.env.insert("CLAUDE_CONFIG_DIR".into(), step.path("elsewhere").into());
    assert_eq!(variable(&step.launch(), "CLAUDE_CODE_MAX_RETRIES"), None);
    assert_eq!(
        access(&step.call.agent, &step.env).settings[0],
        step.path("elsewhere/settings.json")
    );
}

#[test]
fn an_open_tool_call_explains_a_silence() {
    assert_eq!(claude().waits("success"), [false, true, false, true, false, true, false]);
}

#[test]
fn a_refused_request_means_that_the_subscription_is_used_up() {
    let quota = claude().replay("usage-limit", Exit::Code(1)).quota.unwrap();
    assert_eq!((quota.used, quota.resets_at), (1.0, Some(1_900_000_000)));
    assert_eq!(claude().replay("success", Exit::Code(0)).quota, None);
}
