//! `autoland.toml` as it is typed.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::agent::AgentKind;
use crate::check::CheckKind;
use crate::guard::{is_in_tree, matcher};
use crate::problem::{Problem, from_toml};
use crate::qa::App;
use crate::settings::{
    BUILD, DeploySettings, ForgeSettings, MergeMethod, REVIEW, STUCK, SmokeSettings, WRITE,
    WatchSettings, WorkspaceSettings,
};
use crate::spanned::Spanned;
use crate::values::{Count, Span, Words, is_budget};
use crate::workers::WorkersTable;
use crate::workflow::unknown_prompt;

/// The settings file, at the top of the checkout.
pub const CONFIG_FILE: &str = "autoland.toml";
/// The agents that need no `[agents]` table, in order of preference.
pub const BUILT_IN_AGENTS: [(&str, AgentKind); 2] =
    [("claude", AgentKind::Claude), ("codex", AgentKind::Codex)];
const PIPELINE_ROLES: [&str; 8] = [BUILD, "red", "green", "resolve", "sort", STUCK, REVIEW, WRITE];

/// The whole file. `docs/configuration.md` describes each key.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub agent: Option<Spanned<String>>,
    pub jobs: Option<Count>,
    pub check_jobs: Option<Count>,
    pub agents: BTreeMap<Spanned<String>, AgentTable>,
    pub roles: BTreeMap<Spanned<String>, RoleTable>,
    pub checks: BTreeMap<Spanned<String>, CheckTable>,
    pub workspace: Option<Spanned<WorkspaceSettings>>,
    pub build: BuildTable,
    pub limits: LimitsTable,
    pub sandbox: SandboxTable,
    pub app: Option<Spanned<App>>,
    pub qa: QaTable,
    pub forge: ForgeSettings,
    pub watch: WatchTable,
    pub notify: crate::alert::NotifySettings,
    pub deploy: Option<Spanned<DeployTable>>,
    pub smoke: SmokeSettings,
    pub workers: Option<Spanned<WorkersTable>>,
    pub inputs: BTreeMap<Spanned<String>, BTreeMap<Spanned<String>, Value>>,
    pub layers: BTreeMap<Spanned<String>, Vec<String>>,
}

/// `[agents.NAME]`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentTable {
    pub kind: Option<AgentKind>,
    pub command: Option<Words>,
    pub model: Option<String>,
    pub reserve: Option<Spanned<f64>>,
    pub fallback: Option<Spanned<String>>,
}

/// `[roles.NAME]`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RoleTable {
    pub agent: Option<Spanned<String>>,
    pub model: Option<String>,
    pub skills: Option<bool>,
    pub mcp: Option<bool>,
    pub web_search: Option<bool>,
}

/// `[checks.NAME]`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with `run = \"command\"`")]
pub struct CheckTable {
    pub run: Option<Spanned<String>>,
    pub sandbox: Option<bool>,
    #[serde(default)]
    pub ports: Vec<u16>,
    pub dir: Option<Spanned<String>>,
    pub kind: Option<CheckKind>,
}

/// `[build]`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BuildTable {
    pub tries: Option<Count>,
    pub hooks: Option<bool>,
    pub reviewers: Option<Vec<Spanned<String>>>,
    pub test_paths: Vec<Spanned<String>>,
}

/// `[limits]`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LimitsTable {
    pub step_time: Option<Span>,
    pub silence: Option<Span>,
    pub max_time: Option<Span>,
    pub max_cost: Option<Spanned<f64>>,
    pub daily_cost: Option<Spanned<f64>>,
    pub diff_lines: Option<usize>,
}

/// `[qa]`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct QaTable {
    pub enabled: Option<bool>,
    pub browser: Option<String>,
    pub tolerance: Option<Spanned<f64>>,
    pub start_time: Option<Span>,
    pub command_time: Option<Span>,
}

/// `[watch]`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WatchTable {
    pub quiet: Option<Span>,
    pub time: Option<Span>,
    pub start_time: Option<Span>,
    pub poll: Option<Span>,
    pub fixes: Option<u32>,
    pub method: Option<MergeMethod>,
    pub reviewers: Vec<String>,
}

impl WatchTable {
    /// It, with its defaults.
    pub fn settings(&self) -> WatchSettings {
        let usual = WatchSettings::default();
        WatchSettings {
            quiet: self.quiet.map(|span| span.0),
            time: self.time.map_or(usual.time, |span| span.0),
            start_time: self.start_time.map_or(usual.start_time, |span| span.0),
            poll: self.poll.map_or(usual.poll, |span| span.0),
            fixes: self.fixes.unwrap_or(usual.fixes),
            method: self.method.unwrap_or(usual.method),
            reviewers: self.reviewers.clone(),
        }
    }
}

/// `[deploy]`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeployTable {
    run: String,
    rollback: String,
    health: String,
    current: Option<String>,
    #[serde(default)]
    triggers: BTreeMap<String, String>,
    #[serde(default)]
    credentials: Vec<String>,
    approve: Option<bool>,
    ready: Option<Span>,
    watch: Option<Span>,
    every: Option<Span>,
}

impl DeployTable {
    /// It, with its defaults.
    pub fn settings(&self) -> DeploySettings {
        let or =
            |span: Option<Span>, seconds| span.map_or(Duration::from_secs(seconds), |span| span.0);
        DeploySettings {
            run: self.run.clone(),
            rollback: self.rollback.clone(),
            health: self.health.clone(),
            current: self.current.clone(),
            triggers: self.triggers.clone(),
            credentials: self.credentials.clone(),
            approve: self.approve.unwrap_or(true),
            ready: or(self.ready, 120),
            watch: or(self.watch, 300),
            every: or(self.every, 15),
        }
    }

    fn fault(&self, smoke: &SmokeSettings) -> Option<String> {
        let mut commands = [&self.run, &self.rollback, &self.health]
            .into_iter()
            .chain(&self.current)
            .chain(self.triggers.values());
        let is_name = |name: &&String| {
            !name.starts_with('*')
                && !name.is_empty()
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "_*".contains(c))
        };
        let overlaps = |name: &&String| {
            self.credentials.iter().any(|own| matcher(own)(name) || matcher(name)(own))
        };
        if commands.any(|command| command.trim().is_empty()) {
            Some("a command under [deploy] is empty".into())
        } else if self.current.is_none() && self.rollback.contains("AUTOLAND_PREVIOUS") {
            Some(
                "$AUTOLAND_PREVIOUS is what `current` prints, and [deploy] has no `current`".into(),
            )
        } else if !self.credentials.iter().chain(&smoke.credentials).all(|name| is_name(&name)) {
            Some("`credentials` lists the names of variables, such as \"DEPLOY_TOKEN\" or \"AWS_*\", and not their values".into())
        } else {
            let shared = smoke.credentials.iter().find(overlaps)?;
            Some(format!("the smoke script may not share the deploy credential {shared}"))
        }
    }
}

/// `[sandbox]`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxTable {
    pub enabled: Option<bool>,
    pub writable: Vec<String>,
    pub readable: Vec<String>,
}

impl Config {
    /// Reads the file's keys and types.
    pub fn parse(text: &str) -> Result<Self, Vec<Problem>> {
        toml::from_str(text).map_err(|error| vec![from_toml(&error)])
    }

    /// The names that stand for an agent.
    pub fn agent_names(&self) -> Vec<String> {
        let built_in = BUILT_IN_AGENTS.map(|(name, _)| name.to_owned());
        let mut names: Vec<_> =
            self.agents.keys().map(ToString::to_string).chain(built_in).collect();
        names.sort();
        names.dedup();
        names
    }

    /// What is wrong with the file's names and values, given the prompts and workflows' roles.
    pub fn problems(&self, prompts: &[String], workflow_roles: &[String]) -> Vec<Problem> {
        let mut problems = self.agent_problems();
        let agents = self.agent_names();
        let reviewers = self.build.reviewers.iter().flatten();
        for name in reviewers.clone() {
            if !prompts.contains(name.get_ref()) && !agents.contains(name.get_ref()) {
                problems.push(unknown_prompt(name, prompts));
            }
        }
        let mut roles = PIPELINE_ROLES.to_vec();
        roles.extend(
            workflow_roles.iter().chain(reviewers.map(Spanned::get_ref)).map(String::as_str),
        );
        roles.sort_unstable();
        roles.dedup();
        for role in self.roles.keys().filter(|role| !roles.contains(&role.get_ref().as_str())) {
            let problem = Problem::new(format!("no workflow has the role `{role}`"), role.span());
            problems.push(problem.suggest(role.get_ref(), &roles));
        }
        let outside =
            |path: &str| path.starts_with('/') || path.split('/').any(|part| part == "..");
        if let Some(workspace) = &self.workspace {
            let is_unfit =
                |path: &&String| !is_in_tree(path.trim_start_matches("./").trim_end_matches('/'));
            for path in workspace.get_ref().copy.iter().filter(is_unfit) {
                let message =
                    format!("`{path}` in `copy` must be a file or folder in the repository");
                problems.push(Problem::new(message, workspace.span()));
            }
        }
        for (name, check) in &self.checks {
            // A table without a command tunes a detected check.
            let tunes = check.run.is_none() && (check.sandbox.is_some() || !check.ports.is_empty());
            if !tunes && check.run.as_ref().is_none_or(|run| run.get_ref().trim().is_empty()) {
                problems.push(
                    Problem::new("this check has no command", name.span())
                        .help("add `run = \"...\"`"),
                );
            }
            if let Some(dir) = check.dir.as_ref().filter(|dir| outside(dir.get_ref())) {
                problems.push(Problem::new("`dir` must be a folder in the repository", dir.span()));
            }
        }
        for glob in &self.build.test_paths {
            if let Err(error) = globset::Glob::new(glob.get_ref()) {
                problems.push(Problem::new(error.kind().to_string(), glob.span()));
            }
        }
        if let Some(deploy) = &self.deploy {
            problems.extend(
                deploy.get_ref().fault(&self.smoke).map(|fault| Problem::new(fault, deploy.span())),
            );
        }
        if let Some(workers) = &self.workers {
            problems
                .extend(workers.get_ref().fault().map(|fault| Problem::new(fault, workers.span())));
        }
        problems.extend(self.notify.problem());
        if let Some(app) = &self.app {
            problems.extend(app.get_ref().fault().map(|fault| Problem::new(fault, app.span())));
        }
        if let Some(share) =
            self.qa.tolerance.as_ref().filter(|it| !(0.0..1.0).contains(it.get_ref()))
        {
            problems.push(Problem::new(
                "this must be a share from 0 to under 1, such as 0.01",
                share.span(),
            ));
        }
        let budgets = self.limits.max_cost.iter().chain(&self.limits.daily_cost);
        for cost in budgets.filter(|cost| !is_budget(*cost.get_ref())) {
            problems
                .push(Problem::new("this must be an amount of US dollars above 0", cost.span()));
        }
        problems.sort_by_key(|problem| problem.span.as_ref().map(|span| span.start));
        problems
    }

    fn agent_problems(&self) -> Vec<Problem> {
        let known = self.agent_names();
        let named =
            self.agent.iter().chain(self.roles.values().filter_map(|role| role.agent.as_ref()));
        let named = named.chain(self.agents.values().filter_map(|table| table.fallback.as_ref()));
        let unknown = named.filter(|name| !known.contains(name.get_ref())).map(|name| {
            Problem::new(format!("there is no agent `{name}`"), name.span())
                .suggest(name.get_ref(), &known)
        });
        let without_program = self.agents.iter().filter(|(name, table)| {
            table.command.is_none()
                && matches!(self.kind_of(name.get_ref()), AgentKind::Acp | AgentKind::Command)
        });
        let without_program = without_program.map(|(name, _)| {
            Problem::new(format!("the agent `{name}` has no program"), name.span())
                .help("add `command = [\"./agent.sh\"]`, or `kind = \"claude\"`")
        });
        let reserves = self.agents.values().filter_map(|table| table.reserve.as_ref());
        let out_of_range =
            reserves.filter(|share| !(0.0..1.0).contains(share.get_ref())).map(|share| {
                Problem::new("this must be a share from 0 to under 1, such as 0.2", share.span())
            });
        unknown.chain(without_program).chain(out_of_range).collect()
    }

    /// The protocol of the agent `name`.
    pub fn kind_of(&self, name: &str) -> AgentKind {
        let built_in =
            BUILT_IN_AGENTS.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind);
        self.agents
            .get(name)
            .and_then(|table| table.kind)
            .or(built_in)
            .unwrap_or(AgentKind::Command)
    }
}
