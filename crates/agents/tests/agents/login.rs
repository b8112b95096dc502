use autoland_agents::{Login, LoginProbe, login_probe};
use autoland_model::agent::AgentKind;
use autoland_model::check::Exit;

use crate::support::Step;

/// The login, given what the agent's status command would say if it were asked.
fn login(step: &Step, code: i32, stdout: &str, stderr: &str) -> Login {
    match login_probe(&step.call.agent, &step.env).unwrap() {
        LoginProbe::Known(login) => login,
        LoginProbe::Ask { read, .. } => read(Exit::Code(code), stdout, stderr),
    }
}

fn without_stored_login(step: &Step) -> Login {
    login(step, 1, r#"{"loggedIn": false, "apiProvider": "firstParty"}"#, "Not logged in\n")
}

#[test]
fn the_status_command_decides_a_plain_set_up() {
    for kind in [AgentKind::Claude, AgentKind::Codex] {
        let step = Step::new(kind);
        assert_eq!(login(&step, 0, r#"{"loggedIn": true}"#, ""), Login::LoggedIn);
        assert!(matches!(without_stored_login(&step), Login::LoggedOut { .. }));
        assert_eq!(login(&step, 2, "", "error: unknown command"), Login::Unknown);
    }
}

#[test]
fn a_wrapper_may_bring_its_own_credentials() {
    for kind in [AgentKind::Claude, AgentKind::Codex, AgentKind::Command] {
        let mut step = Step::new(kind);
        step.call.agent.command.insert(0, "with-keys".into());
        assert_eq!(without_stored_login(&step), Login::Unknown);
    }
}

#[test]
fn codex_needs_no_stored_login_with_a_key() {
    let mut step = Step::new(AgentKind::Codex);
    step.env.insert("CODEX_API_KEY".into(), "dummy".into());
    assert_eq!(without_stored_login(&step), Login::LoggedIn);
}

#[test]
fn a_codex_provider_is_judged_by_its_own_key() {
    let mut step = Step::new(AgentKind::Codex);
    step.write("home/.codex/config.toml", "model_provider = 'mine'");
    assert_eq!(without_stored_login(&step), Login::Unknown);

    let config = "model_provider = 'mine'\nmodel_providers.mine.env_key = 'MY_KEY'";
    step.write("home/.codex/config.toml", config);
    let missing = without_stored_login(&step);
    assert!(matches!(missing, Login::LoggedOut { hint } if hint.contains("MY_KEY")));

    step.env.insert("MY_KEY".into(), "dummy".into());
    assert_eq!(without_stored_login(&step), Login::LoggedIn);
}

#[test]
fn codex_may_find_a_key_in_its_env_file() {
    let step = Step::new(AgentKind::Codex);
    step.write("home/.codex/.env", "CODEX_API_KEY=dummy");
    assert_eq!(without_stored_login(&step), Login::Unknown);
}
