//! Finds what would make a run fail, before any money is spent.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use autoland_agents::{Launch, Login, LoginProbe};
use autoland_checks::Tree;
use autoland_model::agent::{Agent, AgentKind};
use autoland_model::check::{Check, CheckKind, Exit};
use autoland_model::ids::Oid;
use autoland_model::settings::Settings;
use autoland_model::text::shell_word;

use crate::trees::{CommitTree, FolderTree};
use crate::{Machine, Project, Refusal};

const SCRIPTS: [&str; 6] = [".sh", ".py", ".js", ".mjs", ".ts", ".rb"];
const LONGEST_PROBE: Duration = Duration::from_secs(20);

/// The user's own checks and, unless one of those runs the tests, the ones that `tree` shows.
pub(crate) fn checks_for(
    machine: &Machine,
    root: &Path,
    settings: &Settings,
    tree: &dyn Tree,
) -> Vec<Check> {
    let mut checks = if settings.names_tests() {
        Vec::new()
    } else {
        autoland_checks::detect(tree, root, &machine.env)
    };
    checks.retain(|found| settings.checks.iter().all(|own| own.name != found.name));
    checks.extend(settings.checks.iter().cloned());
    checks
}

/// Each agent of `cast` once, fallbacks included.
pub(crate) fn distinct(cast: &[(String, Agent)]) -> Vec<&Agent> {
    let mut agents: Vec<&Agent> =
        cast.iter().flat_map(|(_, agent)| agent.with_fallbacks()).collect();
    agents.sort_by_key(|agent| &agent.name);
    agents.dedup_by_key(|agent| &agent.name);
    agents
}

fn refusal(message: impl Into<String>, hint: impl Into<String>) -> Refusal {
    Refusal { message: message.into(), hint: hint.into() }
}

pub(crate) fn sandbox_name() -> Result<&'static str, Refusal> {
    autoland_host::sandbox::availability().map_err(|error| {
        let hint = "to run agents with all of your own rights, set `enabled = false` under [sandbox] in autoland.toml";
        refusal(format!("no sandbox is available: {error}"), hint)
    })
}

impl Project {
    /// The files that a run from `base` would see.
    pub(crate) fn tree_at(&self, base: Option<&Oid>) -> Result<Box<dyn Tree>> {
        Ok(match (&self.repo, base) {
            (Some(repo), Some(base)) => Box::new(CommitTree::read(repo, base)?),
            (Some(_), None) => Box::new(FolderTree::default()),
            (None, _)
                if self
                    .machine
                    .home()
                    .is_ok_and(|home| home.canonicalize().is_ok_and(|home| home == self.root)) =>
            {
                return Err(Refusal::error(
                    "this is your home folder",
                    "go to your project's folder, or make one",
                ));
            }
            (None, _) => Box::new(FolderTree::read(&self.root)?),
        })
    }

    pub(crate) fn obstacles(
        &self,
        settings: &Settings,
        cast: &[(String, Agent)],
        checks: &[Check],
        tree: &dyn Tree,
    ) -> Vec<Refusal> {
        let agents = distinct(cast).into_iter().filter_map(|agent| self.missing_agent(agent));
        let sandbox = settings.sandbox.then(|| sandbox_name().err()).flatten();
        let builds = cast.iter().any(|(role, _)| role == "red");
        if settings.workers.is_some() {
            // Agents and tools are the workers' to have, and each says what it lacks.
            let untestable = self.untestable(checks, tree).filter(|_| builds);
            return missing_feature().into_iter().chain(untestable).chain(sandbox).collect();
        }
        agents.chain(self.check_obstacles(checks, tree, builds)).chain(sandbox).collect()
    }

    pub(crate) fn missing_agent(&self, agent: &Agent) -> Option<Refusal> {
        let program = &agent.command[0];
        // A script that exists has been given its full path.
        let is_lost = |word: &&String| {
            !Path::new(word).is_file()
                && !word.contains(' ')
                && SCRIPTS.iter().any(|end| word.ends_with(end))
        };
        let script = agent.command.get(1).filter(is_lost);
        let is_found = self.machine.find_program(program, &self.root).is_some();
        if !is_found && Path::new(program).is_file() {
            return Some(refusal(
                format!("the agent's program {program} is not executable"),
                format!("chmod +x {}", shell_word(program)),
            ));
        }
        let program = if is_found { script? } else { program };
        let hint = match agent.kind {
            AgentKind::Acp | AgentKind::Command => {
                format!("check `command` under [agents.{}] in autoland.toml", agent.name)
            }
            AgentKind::Claude | AgentKind::Codex => {
                "install Claude Code (`npm install -g @anthropic-ai/claude-code`) or \
                Codex (`npm install -g @openai/codex`), or name another agent in autoland.toml"
                    .to_owned()
            }
        };
        Some(refusal(
            format!("cannot run the agent `{}`: there is no program {program}", agent.name),
            hint,
        ))
    }

    /// `builds` says whether items will need a test runner.
    pub(crate) fn check_obstacles(
        &self,
        checks: &[Check],
        tree: &dyn Tree,
        builds: bool,
    ) -> Vec<Refusal> {
        let env = &self.machine.env;
        let missing = checks.iter().filter_map(|check| {
            let missing = autoland_checks::missing_tool(check, &self.root, env)?;
            Some(refusal(missing.what, missing.fix))
        });
        missing.chain(self.untestable(checks, tree).filter(|_| builds)).collect()
    }

    fn untestable(&self, checks: &[Check], tree: &dyn Tree) -> Option<Refusal> {
        let how = "say how in autoland.toml:\n[checks.test]\nrun = \"make test\"   # JUnit XML at $AUTOLAND_JUNIT gives per-test results";
        if checks.iter().any(|check| check.kind == CheckKind::Test) {
            None
        } else if autoland_checks::has_tests(tree) {
            Some(refusal("this project has tests, but autoland cannot tell how to run them", how))
        } else if autoland_checks::available_runners(&self.root, &self.machine.env).is_empty() {
            let message = "this project has no tests yet, and this machine has no test runner that autoland knows";
            Some(refusal(
                message,
                format!("install one, such as cargo, pytest, Node.js or Go, or {how}"),
            ))
        } else {
            None
        }
    }

    /// A lone agent's first call shows a missing login at no cost. With several, the first could
    /// be paid for before the second is tried.
    pub(crate) fn require_logins(&self, cast: &[(String, Agent)]) -> Result<()> {
        let agents = distinct(cast);
        agents.iter().filter(|_| agents.len() > 1).try_for_each(|agent| self.require_login(agent))
    }

    pub(crate) fn require_login(&self, agent: &Agent) -> Result<()> {
        match self.login(agent)? {
            Login::LoggedOut { hint } => {
                Err(Refusal::error(format!("the agent `{}` is not logged in", agent.name), hint))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn login(&self, agent: &Agent) -> Result<Login> {
        Ok(match autoland_agents::login_probe(agent, &self.machine.env)? {
            LoginProbe::Known(login) => login,
            LoginProbe::Ask { launch, read } => {
                ask(launch)?.map_or(Login::Unknown, |(exit, out, err)| read(exit, &out, &err))
            }
        })
    }
}

/// Runs a quick command of an agent's, and gives up on one that hangs.
fn ask(launch: Launch) -> Result<Option<(Exit, String, String)>> {
    let mut command = Command::new(&launch.program);
    for name in &launch.env_remove {
        command.env_remove(name);
    }
    // Away from the project, whose own settings could configure the agent.
    command.args(launch.args).envs(launch.env).current_dir("/");
    let mut child =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (mut out, mut err) = child.stdout.take().zip(child.stderr.take()).expect("they are piped");
    let (sender, printed) = mpsc::channel();
    std::thread::spawn(move || {
        let mut texts = (String::new(), String::new());
        let read = out.read_to_string(&mut texts.0).and_then(|_| err.read_to_string(&mut texts.1));
        sender.send(read.map(|_| texts))
    });
    let printed = printed.recv_timeout(LONGEST_PROBE);
    if printed.is_err() {
        child.kill()?;
    }
    let code = child.wait()?.code();
    Ok(printed
        .ok()
        .and_then(Result::ok)
        .zip(code)
        .map(|((out, err), code)| (Exit::Code(code), out, err)))
}

/// What a build without workers says to whoever wants them.
pub(crate) fn missing_feature() -> Option<Refusal> {
    autoland_remote::CONNECT.is_none().then(|| Refusal {
        message: "this autoland was built without workers".into(),
        hint: "install it again with `--features workers` added to `cargo install`".into(),
    })
}
