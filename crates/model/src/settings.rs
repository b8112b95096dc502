//! The settings of one session, with every default and flag resolved.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::check::{Check, CheckKind};
use crate::qa::App;
use crate::work_list::Choice;
use crate::workers::WorkerSettings;

/// The standard reviewer's prompt, and the role that every reviewer falls back on.
pub const REVIEW: &str = "review";
/// The role that red, green and resolve fall back on.
pub const BUILD: &str = "build";
/// The role that takes over an item which has failed twice in just the same way.
pub const STUCK: &str = "stuck";
/// The role that every `write` stage falls back on.
pub const WRITE: &str = "write";

/// The role and the prompt of the agent that uses the app.
pub const QA: &str = "qa";
/// The role and the prompt of the agent that writes hidden tests.
pub const ACCEPTANCE: &str = "acceptance";
/// The reviewer who decides whether a hidden test or the code is wrong.
pub const REFEREE: &str = "referee";

/// Everything that the user can set.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// Who plays a role that `roles` does not name.
    pub agent: Agent,
    /// Who plays each role.
    pub roles: BTreeMap<String, Agent>,
    /// Agents at once.
    pub jobs: usize,
    /// Checks at once.
    pub check_jobs: usize,
    /// How many failures an item or a stage may have.
    pub tries: u32,
    /// Who reviews each item, in place of the workflow's choice.
    pub reviewers: Option<Vec<String>>,
    /// The user's own checks.
    pub checks: Vec<Check>,
    /// How single checks run, by their names.
    pub check_options: BTreeMap<String, CheckOptions>,
    /// Whether the project's `pre-commit` and `commit-msg` hooks judge each item.
    pub hooks: bool,
    /// What workspaces get besides the commit.
    pub workspace: WorkspaceSettings,
    /// An item that changes more lines than this needs a person's approval.
    pub diff_lines: usize,
    /// US dollars for one day, over all of the repository's runs.
    pub daily_cost: Option<f64>,
    /// Globs for test material beyond the usual paths.
    pub test_paths: Vec<String>,
    /// The longest that one step may take.
    pub step_time: Duration,
    /// The longest that an agent may print nothing while it has no work under way.
    pub silence: Duration,
    /// US dollars for the whole run.
    pub max_cost: Option<f64>,
    /// Running time for the whole run.
    pub max_time: Option<Duration>,
    /// Whether steps run in the sandbox.
    pub sandbox: bool,
    /// What steps may write besides their workspace and the usual caches.
    pub writable: Vec<PathBuf>,
    /// Credential files that steps may read after all.
    pub readable: Vec<PathBuf>,
    /// How to start the app, in place of an agent's word.
    pub app: Option<App>,
    /// How it is tried.
    pub qa: QaSettings,
    /// Where issues and pull requests are.
    pub forge: ForgeSettings,
    /// How pull requests are watched.
    pub watch: WatchSettings,
    /// How to deploy. A run keeps those that it started with.
    pub deploy: Option<DeploySettings>,
    /// What a smoke script gets.
    pub smoke: SmokeSettings,
    /// The variables that only deploy commands or smoke scripts get, as globs.
    pub reserved: Vec<String>,
    /// Files of autoland's own credentials, which no step may read.
    pub private_files: Vec<PathBuf>,
    /// Where steps run, if not on this machine.
    pub workers: Option<WorkerSettings>,
}

/// `[qa]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QaSettings {
    /// Whether the app is tried at all.
    pub enabled: bool,
    /// Chromium, if there is one.
    pub browser: Option<PathBuf>,
    /// The share of its pixels in which a picture may differ from its golden image.
    pub tolerance: f64,
    /// How long the app may take to be ready.
    pub start_time: Duration,
    /// How long each command of a `test` stage may take.
    pub command_time: Duration,
}

impl Default for QaSettings {
    fn default() -> Self {
        Self {
            enabled: true,
            browser: None,
            tolerance: 0.0002,
            start_time: Duration::from_secs(60),
            command_time: Duration::from_secs(5 * 60),
        }
    }
}

/// `[deploy]`. `docs/change.md` describes each key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeploySettings {
    pub run: String,
    pub rollback: String,
    pub health: String,
    pub current: Option<String>,
    pub triggers: BTreeMap<String, String>,
    pub credentials: Vec<String>,
    pub approve: bool,
    pub ready: Duration,
    pub watch: Duration,
    pub every: Duration,
}

/// `[forge]`. `docs/forge.md` describes each key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ForgeSettings {
    pub remote: Option<String>,
    pub kind: Option<ForgeKind>,
    pub api: Option<String>,
    pub bots: Vec<String>,
}

/// `[watch]`. `docs/forge.md` describes each key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WatchSettings {
    /// `None` leaves it to the kind of forge, and to whether there are bots.
    pub quiet: Option<Duration>,
    pub time: Duration,
    pub start_time: Duration,
    pub poll: Duration,
    pub fixes: u32,
    pub method: MergeMethod,
    pub reviewers: Vec<String>,
}

impl Default for WatchSettings {
    fn default() -> Self {
        Self {
            quiet: None,
            time: Duration::from_secs(60 * 60),
            start_time: Duration::from_secs(10 * 60),
            poll: Duration::from_secs(30),
            fixes: 3,
            method: MergeMethod::Squash,
            reviewers: Vec::new(),
        }
    }
}

/// A kind of place for issues and pull requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ForgeKind {
    /// github.com, or GitHub Enterprise.
    GitHub,
    /// Gitea or Forgejo.
    #[serde(alias = "forgejo")]
    Gitea,
    /// Files in the checkout.
    Local,
}

/// `[smoke]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SmokeSettings {
    /// Where the deployed app is.
    pub url: String,
    /// The variables that the script alone gets.
    pub credentials: Vec<String>,
}

/// How one check runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckOptions {
    /// Whether it runs outside the sandbox.
    pub unconfined: bool,
    /// The fixed ports that it listens on.
    pub ports: Vec<u16>,
}

/// `[workspace]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WorkspaceSettings {
    /// Untracked files and folders to copy as they are.
    pub copy: Vec<String>,
    /// The variables that steps get although they look like credentials or databases.
    pub share: Vec<String>,
    /// A command that makes a step's own database or services.
    pub setup: Option<String>,
    /// A command that removes them.
    pub teardown: Option<String>,
}

impl Settings {
    /// The defaults.
    pub fn with_agent(agent: Agent) -> Self {
        Self {
            agent,
            roles: BTreeMap::new(),
            jobs: 4,
            check_jobs: 2,
            tries: 3,
            reviewers: None,
            checks: Vec::new(),
            check_options: BTreeMap::new(),
            hooks: true,
            workspace: WorkspaceSettings::default(),
            diff_lines: 5000,
            daily_cost: None,
            test_paths: Vec::new(),
            step_time: Duration::from_secs(30 * 60),
            silence: Duration::from_secs(10 * 60),
            max_cost: None,
            max_time: None,
            sandbox: true,
            writable: Vec::new(),
            readable: Vec::new(),
            app: None,
            qa: QaSettings::default(),
            forge: ForgeSettings::default(),
            watch: WatchSettings::default(),
            deploy: None,
            smoke: SmokeSettings::default(),
            reserved: Vec::new(),
            private_files: Vec::new(),
            workers: None,
        }
    }

    /// Whether the user has said how to run the tests, so that no checks are detected.
    pub fn names_tests(&self) -> bool {
        self.checks.iter().any(|check| check.kind == CheckKind::Test)
    }

    /// Who plays `role`, which is one of the `family` of roles.
    pub fn agent_for(&self, role: &str, family: &str) -> &Agent {
        self.roles.get(role).or_else(|| self.roles.get(family)).unwrap_or(&self.agent)
    }
}

/// The flags that outlast a session: `resume` goes on with them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Flags {
    /// `--agent`.
    pub agent: Option<String>,
    /// `--jobs`.
    pub jobs: Option<usize>,
    /// `--max-cost`.
    pub max_cost: Option<f64>,
    /// `--max-time`.
    pub max_time: Option<Duration>,
    /// `--only` and `--tag`.
    pub choice: Option<Choice>,
    /// `--sequential`.
    pub is_sequential: bool,
}

impl Flags {
    /// These flags, with `earlier` filling the gaps.
    #[must_use]
    pub fn or(self, earlier: &Self) -> Self {
        Self {
            agent: self.agent.or_else(|| earlier.agent.clone()),
            jobs: self.jobs.or(earlier.jobs),
            max_cost: self.max_cost.or(earlier.max_cost),
            max_time: self.max_time.or(earlier.max_time),
            choice: self.choice.or_else(|| earlier.choice.clone()),
            is_sequential: self.is_sequential || earlier.is_sequential,
        }
    }
}

/// The shape that a merge leaves in the base's history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum MergeMethod {
    /// A commit with both parents.
    Merge,
    /// One commit on the base.
    Squash,
    /// The head's own commits, on the base.
    Rebase,
}
