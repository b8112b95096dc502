//! The user's project: its repository, settings, workflows and prompts.

use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::Result;
use autoland_host::git::{self, Repo};
use autoland_model::config::{CONFIG_FILE, Config};
use autoland_model::event::Order;
use autoland_model::fields::conform;
use autoland_model::problem::{BadFile, Problem};
use autoland_model::settings::Flags;

use crate::files::read_text;
use crate::forge::Upstream;
use crate::library::Library;
use crate::provisions::Provisions;
use crate::{Machine, Refusal};

/// A project as it is on disk now.
pub struct Project {
    /// The machine that it is on.
    pub machine: Machine,
    /// The top of the checkout, or the plain folder.
    pub root: PathBuf,
    /// Its workflows and prompts.
    pub library: Library,
    pub(crate) repo: Option<Repo>,
    pub(crate) config: Config,
    pub(crate) upstream: OnceLock<Upstream>,
}

impl Project {
    /// Reads the project that the machine's folder is in. It writes nothing.
    pub fn open(machine: Machine) -> Result<Self> {
        let repo = find_repo(&machine)?;
        let root = repo.as_ref().map_or(machine.cwd.as_path(), Repo::root).to_owned();
        let text = match root.join(CONFIG_FILE) {
            path if path.exists() => read_text(&path)?,
            _ => String::new(),
        };
        let bad = |problems: Vec<Problem>| BadFile {
            path: CONFIG_FILE.into(),
            text: text.clone(),
            problems,
        };
        let config = Config::parse(&text).map_err(bad)?;
        let library = Library::read(&root, config.agent_names())?;
        // A role may belong to a workflow that does not load, and that is the error to show.
        let mut problems = config.problems(&library.prompt_names(), &library.roles());
        problems.extend(layer_problems(&config));
        problems.extend(input_problems(&config, &library));
        if !problems.is_empty() {
            library.names().iter().try_for_each(|name| library.load(name).map(drop))?;
            return Err(bad(problems).into());
        }
        Ok(Self { machine, root, library, repo, config, upstream: OnceLock::new() })
    }

    /// What a person has typed, less their secrets, which would otherwise reach prompts and commits.
    pub fn mask(&self, text: &str) -> Result<String> {
        let Some(repo) = self.repo.as_ref().filter(|_| !text.is_empty()) else {
            return Ok(text.to_owned());
        };
        Ok(Provisions::gather(&self.machine, repo, &self.settings(&Flags::default())?)?
            .secrets
            .mask(text))
    }

    /// The same for the words of an answer or a hint.
    pub fn masked(&self, mut order: Order) -> Result<Order> {
        match &mut order {
            Order::Answer { answer, .. } => {
                (answer.text, answer.note) = (self.mask(&answer.text)?, self.mask(&answer.note)?)
            }
            Order::Retry { hint, .. } => *hint = self.mask(hint)?,
            _ => {}
        }
        Ok(order)
    }
}

fn input_problems(config: &Config, library: &Library) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (name, inputs) in &config.inputs {
        let Ok(loaded) = library.load(name.get_ref()) else {
            problems.push(
                Problem::new(format!("there is no workflow `{name}`"), name.span())
                    .suggest(name.get_ref(), library.names()),
            );
            continue;
        };
        let declared = &loaded[name.get_ref()].inputs;
        problems.extend(inputs.iter().filter_map(|(input, value)| {
            match declared.get(input.get_ref()) {
                None => Some(
                    Problem::new(format!("`{name}` has no input `{input}`"), input.span())
                        .suggest(input.get_ref(), declared.keys()),
                ),
                Some(declared) => conform(&declared.kind, value)
                    .err()
                    .map(|faults| Problem::new(faults.join("; "), input.span())),
            }
        }));
    }
    problems
}

fn layer_problems(config: &Config) -> Vec<Problem> {
    let rules =
        config.layers.iter().map(|(layer, allowed)| (layer.to_string(), allowed.clone())).collect();
    let place = |key: &str| config.layers.get_key_value(key).map(|(layer, _)| layer.span());
    autoland_checks::layers::problems(&rules)
        .into_iter()
        .map(|(key, message)| Problem::new(message, place(&key)))
        .collect()
}

/// The repository that the machine's folder is in.
pub(crate) fn find_repo(machine: &Machine) -> Result<Option<Repo>> {
    git::version()
        .map_err(|error| Refusal::error(format!("{error:#}"), "install a current git"))?;
    Repo::discover(&machine.cwd)
        .map_err(|error| Refusal::error(error.to_string(), "run autoland in a checkout"))
}
