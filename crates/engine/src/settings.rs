//! Resolves the settings file, the flags and what is installed into one [`Settings`].

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use autoland_model::agent::{Agent, AgentKind};
use autoland_model::check::{Check, CheckKind};
use autoland_model::config::{BUILT_IN_AGENTS, RoleTable};
use autoland_model::problem::suggestion;
use autoland_model::settings::{
    BUILD, CheckOptions, Flags, QaSettings, REVIEW, STUCK, Settings, WRITE,
};
use autoland_model::text::shell_word;
use autoland_model::workflow::{Action, Part, Workflow};

use crate::{Project, Refusal};

/// The hidden subcommand that checks layer rules, and the name of its check.
pub const LAYERS_COMMAND: &str = "layers";

const BROWSERS: [&str; 7] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
];

impl Project {
    pub(crate) fn settings(&self, flags: &Flags) -> Result<Settings> {
        let config = &self.config;
        if let Some(name) = flags.agent.as_ref().filter(|name| !config.agent_names().contains(name))
        {
            let hint = suggestion(name, config.agent_names()).unwrap_or_default();
            return Err(Refusal::error(format!("there is no agent `{name}`"), hint));
        }
        let default = flags.agent.clone().or(config.agent.as_ref().map(ToString::to_string));
        let default = default.unwrap_or_else(|| self.installed_agent());
        // A reviewer can be named for an agent, which then plays it.
        let agents = config
            .agent_names()
            .into_iter()
            .filter(|name| !self.library.prompts.contains_key(name));
        let mut roles = BTreeMap::new();
        for name in agents {
            roles.insert(name.clone(), self.agent(&name, None)?);
        }
        for (role, table) in &config.roles {
            let name = table.agent.as_ref().map(|name| name.get_ref());
            let name =
                name.or(roles.get(role.get_ref()).map(|_| role.get_ref())).unwrap_or(&default);
            roles.insert(role.to_string(), self.agent(name, Some(table))?);
        }
        let checks = config.checks.iter().filter_map(|(name, check)| {
            let dir = check
                .dir
                .as_ref()
                .map_or("", |dir| dir.get_ref().trim_start_matches("./").trim_end_matches('/'));
            let (run, dir) = (check.run.as_ref()?.get_ref(), if dir == "." { "" } else { dir });
            Some(autoland_checks::configured(name.get_ref(), run, dir, check.kind))
        });
        let mut checks: Vec<_> = checks.collect();
        checks.extend(self.layers_check());
        checks.sort_by_key(|check| check.kind != CheckKind::Test);
        let paths = |typed: &[String]| {
            typed.iter().map(|p| self.machine.expand(p, &self.root)).collect::<Result<_>>()
        };
        let options = config.checks.iter().map(|(name, check)| {
            (
                name.to_string(),
                CheckOptions {
                    unconfined: check.sandbox == Some(false),
                    ports: check.ports.clone(),
                },
            )
        });
        let deploy = config.deploy.as_ref().map(|table| table.get_ref().settings());
        let workers = config.workers.as_ref().map(|table| table.get_ref());
        let usual = Settings::with_agent(self.agent(&default, None)?);
        Ok(Settings {
            check_options: options.collect(),
            hooks: config.build.hooks.unwrap_or(usual.hooks),
            workspace: config.workspace.clone().map(|table| table.into_inner()).unwrap_or_default(),
            diff_lines: config.limits.diff_lines.unwrap_or(usual.diff_lines),
            daily_cost: config.limits.daily_cost.as_ref().map(|cost| *cost.get_ref()),
            roles,
            jobs: flags.jobs.or(config.jobs.map(|count| count.0)).unwrap_or(usual.jobs),
            check_jobs: config.check_jobs.map_or(usual.check_jobs, |count| count.0),
            tries: config.build.tries.map_or(Ok(usual.tries), |count| u32::try_from(count.0))?,
            reviewers: config.build.reviewers.as_ref().map(|names| {
                names
                    .iter()
                    .map(ToString::to_string)
                    .collect::<std::collections::BTreeSet<_>>()
                    .into_iter()
                    .collect()
            }),
            checks,
            test_paths: config.build.test_paths.iter().map(ToString::to_string).collect(),
            step_time: config.limits.step_time.map_or(usual.step_time, |span| span.0),
            silence: config.limits.silence.map_or(usual.silence, |span| span.0),
            max_cost: flags.max_cost.or(config
                .limits
                .max_cost
                .as_ref()
                .map(|cost| *cost.get_ref())),
            max_time: flags.max_time.or(config.limits.max_time.map(|span| span.0)),
            sandbox: config.sandbox.enabled.unwrap_or(usual.sandbox),
            writable: paths(&config.sandbox.writable)?,
            readable: paths(&config.sandbox.readable)?,
            app: config.app.clone().map(|app| app.into_inner()),
            qa: QaSettings {
                enabled: config.qa.enabled.unwrap_or(usual.qa.enabled),
                browser: self.browser()?,
                tolerance: config
                    .qa
                    .tolerance
                    .as_ref()
                    .map_or(usual.qa.tolerance, |share| *share.get_ref()),
                start_time: config.qa.start_time.map_or(usual.qa.start_time, |span| span.0),
                command_time: config.qa.command_time.map_or(usual.qa.command_time, |span| span.0),
            },
            reserved: deploy
                .iter()
                .flat_map(|it| &it.credentials)
                .chain(&config.smoke.credentials)
                .cloned()
                .chain(config.notify.variable().map(Into::into))
                .chain(workers.and_then(|table| table.settings().api_key))
                .collect(),
            deploy,
            forge: config.forge.clone(),
            watch: config.watch.settings(),
            smoke: config.smoke.clone(),
            private_files: paths(&Vec::from_iter(
                workers.and_then(|table| Some(table.settings().certificate?.1)),
            ))?,
            workers: workers.filter(|table| table.is_enabled()).map(|table| table.settings()),
            agent: usual.agent,
        })
    }

    /// The settings for a run of `workflows`, which share roles out and may give them tools.
    pub(crate) fn settings_for(
        &self,
        flags: &Flags,
        workflows: &BTreeMap<String, Workflow>,
    ) -> Result<Settings> {
        let mut settings = self.settings(flags)?;
        for (name, part) in workflows.values().flat_map(|workflow| &workflow.parts) {
            self.cast_part(&mut settings, flags, name, part)?;
        }
        let is_unsaid = |roles: [&str; 2], said: fn(&RoleTable) -> Option<bool>| {
            roles.iter().all(|role| self.config.roles.get(*role).and_then(said).is_none())
        };
        for stage in workflows.values().flat_map(|workflow| &workflow.stages) {
            match &stage.action {
                Action::Write(write)
                    if write.web_search && is_unsaid([&write.role, WRITE], |it| it.web_search) =>
                {
                    equip(&mut settings, [&write.role, WRITE], |agent| agent.web_search = true);
                }
                Action::Review { reviewers, skills: true } => {
                    for reviewer in
                        reviewers.iter().filter(|name| is_unsaid([name, REVIEW], |it| it.skills))
                    {
                        equip(&mut settings, [reviewer, REVIEW], |agent| agent.skills = true);
                    }
                }
                _ => {}
            }
        }
        Ok(settings)
    }

    /// A role's own agent goes first, then its part's, then the user's default, and only then the
    /// workflow's preference.
    fn cast_part(
        &self,
        settings: &mut Settings,
        flags: &Flags,
        name: &str,
        part: &Part,
    ) -> Result<()> {
        let (config, table) = (&self.config, self.config.roles.get(name));
        let has_default = flags.agent.is_some()
            || config.agent.is_some()
            || settings.agent.kind == AgentKind::Command
            || settings.agent.kind == AgentKind::Acp;
        let is_installed = config.agent_names().contains(&part.prefer)
            && self.missing_agent(&self.agent(&part.prefer, None)?).is_none();
        let player = match table.and_then(|table| table.agent.as_ref()) {
            Some(agent) => agent.to_string(),
            None if is_installed && !has_default => part.prefer.clone(),
            None => settings.agent.name.clone(),
        };
        for role in &part.roles {
            let own = config.roles.get(role.as_str());
            if own.is_none_or(|own| own.agent.is_none()) {
                settings.roles.insert(role.clone(), self.agent(&player, own.or(table))?);
            }
        }
        Ok(())
    }

    /// `[layers]`, as a check that carries its rules with it.
    fn layers_check(&self) -> Option<Check> {
        let rule = |(layer, allowed): (_, &Vec<String>)| {
            shell_word(&format!("{layer}:{}", allowed.join(",")))
        };
        let rules: Vec<String> = self.config.layers.iter().map(rule).collect();
        let run = format!("\"$AUTOLAND_PROGRAM\" {LAYERS_COMMAND} {}", rules.join(" "));
        (!rules.is_empty())
            .then(|| autoland_checks::configured(LAYERS_COMMAND, &run, "", Some(CheckKind::Lint)))
    }

    fn browser(&self) -> Result<Option<PathBuf>> {
        let find = |name: &str| self.machine.find_program(name, &self.root);
        let Some(typed) = &self.config.qa.browser else {
            return Ok(BROWSERS.into_iter().find_map(find));
        };
        Ok(find(typed)
            .or(Some(self.machine.expand(typed, &self.root)?).filter(|path| path.is_file())))
    }

    /// The only agent that the settings describe, or the first built-in one that is installed.
    fn installed_agent(&self) -> String {
        let described: Vec<_> = self.config.agents.keys().collect();
        let built_in = BUILT_IN_AGENTS.map(|(name, _)| name);
        let installed =
            built_in.into_iter().find(|name| self.machine.find_program(name, &self.root).is_some());
        match (&described[..], installed) {
            ([only], _) if !built_in.contains(&only.get_ref().as_str()) || installed.is_none() => {
                only.to_string()
            }
            (_, installed) => installed.unwrap_or(built_in[0]).to_owned(),
        }
    }

    pub(crate) fn agent(&self, name: &str, role: Option<&RoleTable>) -> Result<Agent> {
        self.agent_behind(&[], name, role)
    }

    /// The agent `name` as the fallback of those `ahead`, which may name each other in a ring.
    fn agent_behind(&self, ahead: &[&str], name: &str, role: Option<&RoleTable>) -> Result<Agent> {
        let (table, kind) = (self.config.agents.get(name), self.config.kind_of(name));
        let usual = if kind == AgentKind::Codex { "codex" } else { "claude" };
        let words = table
            .and_then(|table| table.command.clone())
            .map_or(vec![usual.to_owned()], |words| words.0);
        let allows = |flag: fn(&RoleTable) -> Option<bool>| role.and_then(flag).unwrap_or(false);
        let line = [ahead, &[name]].concat();
        let fallback = table
            .and_then(|table| table.fallback.as_ref())
            .filter(|next| !line.contains(&next.get_ref().as_str()))
            .map(|next| self.agent_behind(&line, next.get_ref(), role).map(Box::new));
        Ok(Agent {
            name: name.to_owned(),
            kind,
            command: words
                .iter()
                .enumerate()
                .map(|(at, word)| self.anchor(at, word))
                .collect::<Result<_>>()?,
            // A role's model is one of its own agent's, which a fallback may not know.
            model: role
                .filter(|_| ahead.is_empty())
                .and_then(|role| role.model.clone())
                .or(table.and_then(|table| table.model.clone())),
            skills: allows(|role| role.skills),
            mcp: allows(|role| role.mcp),
            web_search: allows(|role| role.web_search),
            reserve: table.and_then(|table| table.reserve.as_ref()).map(|share| *share.get_ref()),
            fallback: fallback.transpose()?,
        })
    }

    /// An agent starts in its workspace, where its own script may be missing or rewritten. So the
    /// program, and a script given to it, are taken from the user's checkout.
    fn anchor(&self, position: usize, word: &str) -> Result<String> {
        let path = self.machine.expand(word, &self.root)?;
        let anchored = match position {
            0 if word.contains('/') => Some(path),
            0 => self.machine.find_program(word, &self.root),
            _ => {
                (path.is_file() && (position == 1 || word.starts_with(['.', '~']))).then_some(path)
            }
        };
        let tidy = |path: PathBuf| path.components().collect::<PathBuf>();
        Ok(anchored
            .map_or_else(|| word.to_owned(), |path| tidy(path).to_string_lossy().into_owned()))
    }
}

/// Gives `role`, which is one of `family`, a tool.
fn equip(settings: &mut Settings, [role, family]: [&str; 2], give: fn(&mut Agent)) {
    let mut agent = settings.agent_for(role, family).clone();
    let mut next = Some(&mut agent);
    while let Some(agent) = next {
        give(agent);
        next = agent.fallback.as_deref_mut();
    }
    settings.roles.insert(role.to_owned(), agent);
}

/// Who plays each role that `workflows` can call on.
pub(crate) fn cast(
    settings: &Settings,
    workflows: &BTreeMap<String, Workflow>,
) -> Vec<(String, Agent)> {
    let mut roles: Vec<(&str, &str)> = Vec::new();
    for action in
        workflows.values().flat_map(|workflow| &workflow.stages).map(|stage| &stage.action)
    {
        roles.extend(action.writer().map(|(role, _)| (role, WRITE)));
        match action {
            Action::Build(build) => {
                roles.extend(["red", "green", "resolve"].map(|step| (step, BUILD)));
                let routine = settings.reviewers.as_ref().unwrap_or(&build.reviewers);
                roles.extend(
                    routine.iter().chain(&build.red_reviewers).map(|name| (name.as_str(), REVIEW)),
                );
                roles.push((REVIEW, REVIEW));
                roles.extend(build.pull_request.is_some().then_some(("sort", BUILD)));
                roles.extend(settings.roles.contains_key(STUCK).then_some((STUCK, BUILD)));
            }
            _ => roles.extend(action.reviewers().into_iter().map(|name| (name, REVIEW))),
        }
    }
    let mut cast: Vec<(String, Agent)> = Vec::new();
    for (role, family) in roles {
        if cast.iter().all(|(known, _)| known != role) {
            cast.push((role.to_owned(), settings.agent_for(role, family).clone()));
        }
    }
    cast
}
