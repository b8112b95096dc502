//! Claude Code's command line.

use std::io;
use std::path::Path;

use serde_json::{Value, json};

use crate::launch::{folder_or_home, variable, write_fresh};
use crate::{Call, Env, Launch};

/// Variables that are set unless the user has set them.
const DEFAULTS: [(&str, &str); 2] = [
    // About half a minute of backing off. The default is three minutes, even for a bad key.
    ("CLAUDE_CODE_MAX_RETRIES", "6"),
    // With background tasks off, a cold build has to fit in one command.
    ("BASH_DEFAULT_TIMEOUT_MS", "600000"),
];

pub(crate) fn launch(call: &Call, scratch: &Path, env: &Env) -> io::Result<Launch> {
    let mut launch = Launch::of(&call.agent)?;
    launch.flags(&["-p", "--output-format", "stream-json", "--verbose"]);
    launch.option("--json-schema", call.schema.to_string());
    // The user's settings hold the login and the provider. Leaving out the other two sources
    // shuts out the workspace's settings, hooks, skills, MCP servers and CLAUDE.md.
    launch.option("--setting-sources", "user");
    launch.option("--settings", overrides(call, scratch).to_string());

    let tools = tools(call);
    let mut allowed: Vec<String> = tools.iter().map(|&tool| tool.to_owned()).collect();
    if call.agent.mcp {
        // A rule cannot allow every server at once.
        allowed.extend(mcp_servers(env).iter().map(|server| mcp_rule(server)));
    } else {
        launch.flags(&["--strict-mcp-config"]);
    }
    if !call.agent.skills {
        launch.flags(&["--disable-slash-commands"]);
    }
    launch.option("--tools", tools.join(","));
    launch.option("--allowedTools", allowed.join(","));
    // Unlike bypassing permissions, this works as root and keeps the user's deny rules.
    launch.option("--permission-mode", "dontAsk");

    if let Some(conventions) = call.conventions.for_claude() {
        let file = scratch.join("autoland-conventions.md");
        write_fresh(&file, &conventions)?;
        launch.option("--append-system-prompt-file", file);
    }
    if let Some(model) = &call.agent.model {
        launch.option("--model", model);
    }
    if let Some(conversation) = &call.resume {
        launch.option("--resume", &conversation.id);
    }
    if let Some(cost) = call.max_cost_usd.filter(|cost| cost.is_finite()) {
        // It refuses to start with a budget of zero.
        launch.option("--max-budget-usd", cost.max(0.0001).to_string());
    }
    for (name, value) in DEFAULTS {
        if variable(env, name).is_none() {
            launch.set(name, value);
        }
    }
    launch.stdin.clone_from(&call.prompt);
    Ok(launch)
}

/// Settings that win over the user's own.
fn overrides(call: &Call, scratch: &Path) -> Value {
    let mut settings = json!({
        "disableAllHooks": true,
        // Memory is kept by folder, and workspaces are reused: an author could brief its reviewer.
        "autoMemoryEnabled": false,
        "env": {
            // A live background task keeps the process from exiting, and brings a second result.
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
            "CLAUDE_CODE_TMPDIR": scratch.to_string_lossy(),
        },
    });
    if call.sandboxed {
        // Sandboxes do not nest.
        settings["sandbox"] = json!({ "enabled": false });
    }
    settings
}

fn tools(call: &Call) -> Vec<&'static str> {
    let mut tools = vec!["Read", "Grep", "Glob"];
    if call.may_write {
        tools.extend(["Edit", "Write", "NotebookEdit"]);
    }
    // A shell can write, so a reader gets one only where the sandbox prevents that.
    if call.may_write || call.sandboxed {
        tools.push("Bash");
    }
    if call.agent.skills {
        tools.push("Skill");
    }
    if call.agent.web_search {
        tools.extend(["WebSearch", "WebFetch"]);
    }
    tools
}

/// The names of the MCP servers that the user has added for all projects.
fn mcp_servers(env: &Env) -> Vec<String> {
    let read = || {
        let file = folder_or_home(env, "CLAUDE_CONFIG_DIR", "")?.join(".claude.json");
        let state: Value = serde_json::from_slice(&fs_err::read(file).ok()?).ok()?;
        Some(state["mcpServers"].as_object()?.keys().cloned().collect())
    };
    read().unwrap_or_default()
}

/// The permission rule for all of a server's tools, spelt as in their names.
fn mcp_rule(server: &str) -> String {
    format!("mcp__{}", server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_"))
}
