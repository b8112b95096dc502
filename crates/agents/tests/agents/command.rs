use std::os::unix::fs::symlink;
use std::path::Path;

use autoland_model::agent::{AgentKind, Reply};
use autoland_model::check::Exit;
use serde_json::{Value, json};

use crate::support::{Step, assert_fault, variable};

/// The reply of a program that does `act` with the path in `$AUTOLAND_ANSWER`.
fn reply_after(exit: Exit, act: impl FnOnce(&Path)) -> Reply {
    let step = Step::new(AgentKind::Command);
    let (launch, session) = step.start();
    act(Path::new(variable(&launch, "AUTOLAND_ANSWER").unwrap()));
    session.finish(exit, "out of luck\n")
}

fn reply_to(answer: &str) -> Reply {
    reply_after(Exit::Code(0), |path| fs_err::write(path, answer).unwrap())
}

#[test]
fn it_gets_the_prompt_the_schema_and_the_model() {
    let mut step = Step::new(AgentKind::Command);
    step.call.agent.command = vec!["./agent.sh".into(), "--fast".into()];
    step.call.agent.model = Some("small".into());
    let (launch, mut session) = step.start();
    assert_eq!((&*launch.program, &*launch.args), ("./agent.sh", &["--fast".into()][..]));
    assert_eq!(launch.stdin, "Add CSV export.");
    assert_eq!(variable(&launch, "AUTOLAND_MODEL"), Some("small"));
    let schema = fs_err::read(variable(&launch, "AUTOLAND_SCHEMA").unwrap()).unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&schema).unwrap(), step.call.schema);
    assert_eq!(session.read_line("  thinking\thard\r").unwrap(), "thinking hard");
    assert_eq!(session.read_line(" "), None);
}

#[test]
fn an_answer_may_have_a_byte_order_mark() {
    assert_eq!(reply_to("\u{feff}{\"a\": 1}\r\n").answer, Ok(Some(json!({ "a": 1 }))));
}

#[test]
fn a_missing_or_blank_file_is_no_answer() {
    assert_eq!(reply_after(Exit::Code(0), |_| {}).answer, Ok(None));
    assert_eq!(reply_to(" \n").answer, Ok(None));
}

#[test]
fn what_an_earlier_attempt_left_is_neither_read_nor_written_through() {
    let step = Step::new(AgentKind::Command);
    let launch = step.launch();
    fs_err::write(variable(&launch, "AUTOLAND_ANSWER").unwrap(), "{}").unwrap();
    let schema = variable(&launch, "AUTOLAND_SCHEMA").unwrap();
    step.write("home/notes", "mine");
    fs_err::remove_file(schema).unwrap();
    symlink(step.path("home/notes"), schema).unwrap();

    assert_eq!(step.start().1.finish(Exit::Code(0), "").answer, Ok(None));
    assert_eq!(fs_err::read_to_string(step.path("home/notes")).unwrap(), "mine");
}

#[test]
fn an_answer_must_be_a_regular_file_of_json_and_not_huge() {
    assert_fault(&reply_to("done"), "bad-answer", "not JSON");
    assert_fault(&reply_to(&format!("\"{}\"", "x".repeat(4 << 20))), "bad-answer", "over 4 MB");
    let linked = reply_after(Exit::Code(0), |path| {
        fs_err::write(path.with_extension("real"), "{}").unwrap();
        symlink(path.with_extension("real"), path).unwrap();
    });
    assert_fault(&linked, "bad-answer", "not a regular file");
}

#[test]
fn a_failure_outweighs_the_answer_but_keeps_its_cost() {
    let reply =
        reply_after(Exit::Code(3), |path| fs_err::write(path, r#"{"cost_usd": 2}"#).unwrap());
    assert_fault(&reply, "failed", "exited with 3: out of luck");
    assert_eq!(reply.usage.cost_usd, Some(2.0));
}

#[test]
fn a_cost_that_is_absent_or_absurd_is_unknown() {
    for answer in ["{}", "[]", r#"{"cost_usd": -1}"#, r#"{"cost_usd": "1"}"#] {
        assert_eq!(reply_to(answer).usage.cost_usd, None, "{answer}");
    }
    assert_eq!(reply_to(r#"{"cost_usd": 0}"#).usage.cost_usd, Some(0.0));
}
