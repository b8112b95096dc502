use autoland_model::agent::AgentKind;

use crate::support::Step;

/// The folders that `step`'s agent may write and may read, from its home.
fn access(step: &Step) -> [Vec<String>; 2] {
    let access = autoland_agents::access(&step.call.agent, &step.env);
    let home = &step.env[std::ffi::OsStr::new("HOME")];
    [access.writable, access.readable].map(|paths| {
        paths.iter().map(|path| path.strip_prefix(home).unwrap().display().to_string()).collect()
    })
}

#[test]
fn claude_writes_its_whole_folder_only_to_renew_a_stored_login() {
    let mut step = Step::new(AgentKind::Claude);
    step.write("home/.claude/.credentials.json", "{}");
    assert_eq!(access(&step), [vec![".claude"], vec![]]);

    step.env.insert("CLAUDE_CODE_OAUTH_TOKEN".into(), "dummy".into());
    let [writable, _] = access(&step);
    assert!(writable.contains(&".claude/projects".into()) && !writable.contains(&".claude".into()));
}

#[test]
fn claude_reads_the_folder_of_its_own_cloud_only() {
    let mut step = Step::new(AgentKind::Claude);
    step.env.insert("CLAUDE_CODE_USE_VERTEX".into(), "1".into());
    step.env.insert("CLAUDE_CODE_USE_BEDROCK".into(), "0".into());
    assert_eq!(access(&step)[1], [".config/gcloud"]);

    let settings = r#"{"env": {"CLAUDE_CODE_USE_VERTEX": "", "CLAUDE_CODE_USE_FOUNDRY": 1}}"#;
    step.write("home/.claude/settings.json", settings);
    assert_eq!(access(&step)[1], [".azure"]);
}

#[test]
fn codex_reads_its_providers_folder_unless_it_has_a_key() {
    let step = Step::new(AgentKind::Codex);
    assert_eq!(access(&step), [vec![".codex"], vec![]]);

    step.write("home/.aws/sso/cache/token.json", "{}");
    step.write("home/.codex/config.toml", "model_provider = 'amazon-bedrock'");
    assert_eq!(access(&step), [vec![".codex", ".aws/sso/cache"], vec![".aws"]]);

    let azure =
        "model_provider = 'work'\n[model_providers.work]\nbase_url = 'https://x.openai.azure.com'";
    step.write("home/.codex/config.toml", azure);
    assert_eq!(access(&step)[1], [".azure"]);
    step.write("home/.codex/config.toml", &format!("{azure}\nenv_key = 'KEY'"));
    assert_eq!(access(&step)[1], [""; 0]);
}

#[test]
fn known_acp_agents_write_their_own_folders() {
    let writable = |command: &[&str]| {
        let mut step = Step::new(AgentKind::Acp);
        step.call.agent.command = command.iter().map(|&word| word.into()).collect();
        access(&step)[0].join(" ")
    };
    assert_eq!(writable(&["npx", "@google/gemini-cli", "--acp"]), ".gemini");
    assert_eq!(
        writable(&["/bin/opencode", "acp"]),
        ".local/share/opencode .local/state/opencode .cache/opencode"
    );
    assert_eq!(writable(&["other"]), "");
}
