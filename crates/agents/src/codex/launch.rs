//! Codex's command line.

use std::io;
use std::path::{Path, PathBuf};

use toml::{Table, Value};
use walkdir::WalkDir;

use super::config::user_config;
use crate::launch::write_fresh;
use crate::{Call, Env, Launch};

/// Settings that win over the user's own. Features are given this way too, because `--disable`
/// fails on a name that the installed version does not know.
const OVERRIDES: &[&str] = &[
    // In an untrusted folder it would ask before every command, with nobody there to answer.
    "approval_policy=\"never\"",
    // The workspace's AGENTS.md. The user's global one is still read.
    "project_doc_max_bytes=0",
    // A login shell resets PATH, and so loses the project's environment.
    "allow_login_shell=false",
    "features.hooks=false",
    "notify=[]",
    // An author could brief its reviewer through them.
    "features.memories=false",
    // A call is one turn of one agent.
    "agents.enabled=false",
    "features.goals=false",
    // Otherwise it waits for an unreachable provider for ever. Its other retries are bounded.
    "features.unbounded_connection_retries=false",
];

/// How deep Codex looks for skills below a skills folder, counting the file itself.
const SKILL_DEPTH: usize = 7;

pub(crate) fn launch(
    call: &Call,
    workspace: &Path,
    scratch: &Path,
    env: &Env,
) -> io::Result<Launch> {
    let schema = scratch.join("autoland-schema.json");
    write_fresh(&schema, &call.schema.to_string())?;

    let mut launch = Launch::of(&call.agent)?;
    launch.flags(&["exec", "--json", "--skip-git-repo-check"]);
    // A resumed conversation would go back to the folder it began in, by now another item's.
    launch.option("--cd", workspace);
    launch.option("--output-schema", schema);
    launch.option("--sandbox", sandbox_mode(call));
    if let Some(model) = &call.agent.model {
        launch.option("--model", model);
    }
    let fixed = OVERRIDES.iter().map(|&setting| setting.to_owned());
    for setting in fixed.chain(shut_out(workspace)).chain(role_settings(call, env)) {
        launch.option("-c", setting);
    }
    if let Some(conversation) = &call.resume {
        // It comes last, since it takes no sandbox mode of its own.
        launch.option("resume", &conversation.id);
    }
    launch.flags(&["-"]);

    // The conventions open the conversation. As `developer_instructions` they would replace the
    // user's own, and would have to fit in one argument.
    launch.stdin = match call.conventions.for_codex().filter(|_| call.resume.is_none()) {
        Some(conventions) => format!("{conventions}\n{}", call.prompt),
        None => call.prompt.clone(),
    };
    Ok(launch)
}

fn sandbox_mode(call: &Call) -> &'static str {
    match (call.sandboxed, call.may_write) {
        // Codex's sandbox cannot start inside another: every command fails, and it still exits 0.
        (true, _) => "danger-full-access",
        (false, true) => "workspace-write",
        (false, false) => "read-only",
    }
}

/// Settings that keep the workspace from configuring Codex.
fn shut_out(workspace: &Path) -> [String; 2] {
    // Codex knows its folder by the real path.
    let workspace = workspace.canonicalize().unwrap_or_else(|_| workspace.to_owned());
    // Said outright, in case the user trusts a folder above it.
    let untrusted = table([("trust_level", "untrusted".into())]);
    let projects = table([(&*workspace.to_string_lossy(), untrusted)]);
    // Even an untrusted folder's skills are loaded, and can only be turned off one by one.
    let skills = skill_files(&workspace)
        .map(|file| table([("path", (*file.to_string_lossy()).into()), ("enabled", false.into())]));
    [format!("projects={projects}"), format!("skills.config={}", Value::Array(skills.collect()))]
}

fn skill_files(workspace: &Path) -> impl Iterator<Item = PathBuf> {
    [".agents/skills", ".codex/skills"]
        .into_iter()
        .flat_map(|root| {
            WalkDir::new(workspace.join(root)).follow_links(true).max_depth(SKILL_DEPTH)
        })
        .flatten()
        .filter(|entry| entry.file_name() == "SKILL.md")
        .map(walkdir::DirEntry::into_path)
}

/// Settings for what the role is given of the user's set-up.
fn role_settings(call: &Call, env: &Env) -> Vec<String> {
    let web_search = if call.agent.web_search { "live" } else { "disabled" };
    let mut settings = vec![format!("web_search=\"{web_search}\"")];
    if !call.agent.skills {
        settings.push("skills.include_instructions=false".to_owned());
    }
    if !call.agent.mcp {
        // Apps and plugins bring servers of their own.
        settings.extend(["features.apps=false", "features.plugins=false"].map(str::to_owned));
    }
    settings.push(format!("mcp_servers={}", mcp_servers(&user_config(env), call.agent.mcp)));
    settings
}

/// A change to each of the user's servers. Tables are merged with the user's, so an empty one
/// would turn nothing off.
fn mcp_servers(config: &Table, wanted: bool) -> Value {
    const APPROVAL: &str = "default_tools_approval_mode";
    let servers = config.get("mcp_servers").and_then(Value::as_table).into_iter().flatten();
    table(servers.map(|(name, server)| {
        let change = if wanted {
            // Inside Codex's own sandbox a call needs approval, and nobody is there to give it.
            (APPROVAL, server.get(APPROVAL).cloned().unwrap_or_else(|| "approve".into()))
        } else {
            ("enabled", false.into())
        };
        (name.as_str(), table([change]))
    }))
}

/// An inline table. Unlike a dotted path in `-c`, it can have keys with dots in them.
fn table<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect::<Table>().into()
}
