//! Tries everything that a run needs, without calling a model.

use std::collections::BTreeMap;

use anyhow::Result;
use autoland_agents::Login;
use autoland_host::git::{self, Repo};
use autoland_model::agent::{Agent, AgentKind};
use autoland_model::check::Check;
use autoland_model::ids::Oid;
use autoland_model::job::{Job, Outcome};
use autoland_model::settings::Flags;
use autoland_model::text::{one_line, shell_word, some_of};
use autoland_steps::Cancel;
use serde::Serialize;

use crate::rehearsal::{Caches, Rehearsal};
use crate::{Project, Refusal, jobs, readiness, settings};

/// How one thing stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Health {
    /// It works.
    Ok,
    /// A run would start, but the user should know.
    Warning,
    /// A run would fail.
    Problem,
}

/// One line of the doctor's.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// What was tried.
    pub subject: &'static str,
    /// How it stands.
    pub health: Health,
    /// What was seen.
    pub detail: String,
    /// What to do about it.
    pub hint: String,
}

fn seen(subject: &'static str, health: Health, detail: impl Into<String>) -> Finding {
    Finding { subject, health, detail: detail.into(), hint: String::new() }
}

fn problem(subject: &'static str, Refusal { message, hint }: Refusal) -> Finding {
    Finding { subject, health: Health::Problem, detail: message, hint }
}

impl Project {
    /// The default agent and the checks that a new run would have.
    pub fn detected(&self) -> Result<(Agent, Vec<Check>)> {
        let settings = self.settings(&Flags::default())?;
        let checks = readiness::checks_for(
            &self.machine,
            &self.root,
            &settings,
            &*self.tree_at(self.head()?.as_ref())?,
        );
        Ok((settings.agent, checks))
    }

    fn head(&self) -> Result<Option<Oid>> {
        self.repo.as_ref().map_or(Ok(None), |repo| repo.resolve("HEAD"))
    }

    /// Hands over each finding as it is made. The checks come last, since they are run for real.
    pub fn examine(&self, mut tell: impl FnMut(Finding)) -> Result<()> {
        let settings = self.settings(&Flags::default())?;
        let mut workflows = BTreeMap::new();
        for name in self.library.names() {
            match self.library.load(&name) {
                Ok(loaded) => workflows.extend(loaded),
                Err(error) => tell(problem(
                    "workflows",
                    Refusal {
                        message: error.to_string(),
                        hint: "`autoland workflows` points at the lines".into(),
                    },
                )),
            }
        }
        let place = match self.repo.as_ref().map(Repo::current_branch).transpose()? {
            Some(Some(branch)) => format!("on the branch {branch}"),
            Some(None) => "on no branch, so runs need `--branch NAME`".to_owned(),
            None => "no repository yet; the first run makes one".to_owned(),
        };
        tell(seen("git", Health::Ok, format!("{}, {place}", git::version()?)));
        tell(seen("workflows", Health::Ok, some_of(workflows.keys(), 20)));
        let sandbox = settings.sandbox.then(readiness::sandbox_name);
        tell(match sandbox.clone() {
            None => seen("sandbox", Health::Warning, "off: agents have all of your own rights"),
            Some(Ok(name)) => seen("sandbox", Health::Ok, name),
            Some(Err(refusal)) => problem("sandbox", refusal),
        });
        let head = self.head()?;
        let can_run = sandbox.is_none_or(|sandbox| sandbox.is_ok());
        let stage = self.repo.as_ref().zip(head.clone()).filter(|_| can_run);
        let rehearse = |(repo, head)| {
            Rehearsal::new("doctor", &self.machine, repo, head, settings.clone(), Caches::Shared)
        };
        let rehearsal = stage.map(rehearse).transpose()?;
        for agent in readiness::distinct(&settings::cast(&settings, &workflows)) {
            tell(self.examine_agent(agent, rehearsal.as_ref())?);
        }
        let tree = self.tree_at(head.as_ref())?;
        let checks = readiness::checks_for(&self.machine, &self.root, &settings, &*tree);
        let obstacles = self.check_obstacles(&checks, &*tree, true);
        let commands = some_of(checks.iter().map(|check| format!("`{}`", check.by_hand)), 6);
        match &rehearsal {
            _ if !obstacles.is_empty() => {
                obstacles.into_iter().for_each(|refusal| tell(problem("checks", refusal)))
            }
            _ if checks.is_empty() => {
                tell(seen("checks", Health::Ok, "none yet; the first item brings a test runner"))
            }
            Some(rehearsal) => tell(try_checks(rehearsal, &commands)),
            None => tell(seen("checks", Health::Warning, format!("{commands}, not tried"))),
        }
        Ok(())
    }

    fn examine_agent(&self, agent: &Agent, rehearsal: Option<&Rehearsal>) -> Result<Finding> {
        if let Some(refusal) = self.missing_agent(agent) {
            return Ok(problem("agent", refusal));
        }
        let mut found = format!("{} ({})", agent.name, agent.command[0]);
        // Any call of the user's own program might cost money.
        if let Some(rehearsal) = rehearsal.filter(|_| agent.kind != AgentKind::Command) {
            let script = format!("{} --version", shell_word(&agent.command[0]));
            let (exit, output) = rehearsal.hand(Cancel::default()).command_on(
                &rehearsal.run.queue.tip,
                script,
                &[],
                Vec::new(),
            )?;
            if !exit.is_success() {
                return Ok(problem(
                    "agent",
                    Refusal {
                        message: format!("{found} does not start as a step would start it"),
                        hint: output,
                    },
                ));
            }
            found += &format!(", {}", one_line(output.lines().last().unwrap_or(""), 60));
        }
        Ok(match self.login(agent)? {
            Login::LoggedIn => seen("agent", Health::Ok, format!("{found}, logged in")),
            Login::LoggedOut { hint } => {
                problem("agent", Refusal { message: format!("{found} is not logged in"), hint })
            }
            Login::Unknown if agent.kind == AgentKind::Command => seen("agent", Health::Ok, found),
            Login::Unknown => {
                seen("agent", Health::Warning, format!("{found}; only a call can show its login"))
            }
        })
    }
}

/// The survey that begins every session.
fn try_checks(rehearsal: &Rehearsal, commands: &str) -> Finding {
    let outcome = rehearsal.hand(Cancel::default()).carry_out(jobs::prepare(
        &rehearsal.run,
        autoland_model::ids::JobId(1),
        &Job::Survey,
        drop,
    ));
    match outcome {
        Outcome::Surveyed(survey) => {
            let health =
                if survey.baseline.failing.is_empty() && survey.baseline.failing_whole.is_empty() {
                    Health::Ok
                } else {
                    Health::Warning
                };
            seen("checks", health, format!("{commands}: {}", survey.baseline))
        }
        Outcome::Unfit { message, hint } => problem("checks", Refusal { message, hint }),
        Outcome::Error(message) => seen("checks", Health::Problem, message),
        outcome => panic!("BUG: a survey ended with {outcome:?}"),
    }
}
