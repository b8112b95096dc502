//! Templates that can read the project's files, and the checks of `write` stages.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use autoland_host::git::{Entry, Repo};
use autoland_model::event::Charter;
use autoland_model::fields::read_fields;
use autoland_model::graph::ItemSpec;
use autoland_model::ids::Oid;
use autoland_model::job::{AgentJob, Step};
use autoland_model::run::Run;
use autoland_model::task::Draft;
use autoland_model::workflow::{Action, JOURNAL, Write};
use autoland_model::{guard, template};
use autoland_sources::story::Spec;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind};
use serde_json::{Value, json};

use crate::Refusal;
use crate::work_file::milestones;

/// The run's templates, with `file(path)` for the text that `commit` has there, or nothing.
pub(crate) fn environment(
    charter: &Arc<Charter>,
    repo: &Repo,
    commit: &Oid,
) -> Environment<'static> {
    let (mut env, charter) = (with_files(repo, commit), Arc::clone(charter));
    env.set_loader(move |name: &str| Ok(charter.prompts.get(name).cloned()));
    env
}

/// The template `name`, filled in on `commit`.
pub(crate) fn fill(
    charter: &Arc<Charter>,
    repo: &Repo,
    commit: &Oid,
    name: &str,
    scope: impl Into<minijinja::Value>,
) -> Result<String, String> {
    let env = environment(charter, repo, commit);
    let text = env.get_template(name).and_then(|template| template.render(scope.into()));
    text.map_err(|error| format!("cannot fill in the template `{name}`: {error}"))
}

pub(crate) fn with_files<'source>(repo: &Repo, commit: &Oid) -> Environment<'source> {
    let (mut env, repo, commit) = (template::environment(), repo.clone(), commit.clone());
    let (lister, listed) = (repo.clone(), commit.clone());
    let (holder, held) = (repo.clone(), commit.clone());
    env.add_function("spec_in", move |folder: &str| {
        spec_in(&holder, &held, folder)
            .map(|spec| minijinja::Value::from(Serde(spec)))
            .map_err(invalid)
    });
    let (history, tip) = (repo.clone(), commit.clone());
    env.add_function("changed_since", move |path: &str| {
        let since = history.last_change(&tip, path).map_err(invalid)?;
        let changes = history.differences(since.as_ref().unwrap_or(&tip), &tip).map_err(invalid)?;
        Ok::<_, Error>(changes.iter().map(|it| it.name()).collect::<Vec<_>>())
    });
    let read = move |path: &str| {
        let entry = repo.entry(&commit, path).map(|entry| entry.filter(Entry::is_file));
        let bytes = entry
            .and_then(|entry| entry.map_or(Ok(Vec::new()), |entry| repo.read(&entry)))
            .map_err(invalid)?;
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Ok(text.into_owned()),
            _ => Err(invalid(format!("{path} is not UTF-8 text"))),
        }
    };
    env.add_filter("data", {
        let read = read.clone();
        move |path: &str| {
            let data = serde_json::from_str::<Value>(&read(path)?)
                .map_err(|error| invalid(format!("{path}: {error}")))?;
            Ok::<_, Error>(minijinja::Value::from(Serde(data)))
        }
    });
    env.add_function("milestones_in", {
        let read = read.clone();
        move |path: &str, only: Option<&str>, built: Option<Vec<String>>| {
            let found =
                milestones::read(path, read(path)?.as_bytes(), only.filter(|it| !it.is_empty()));
            let in_full = |it: ItemSpec| {
                ItemSpec { done: it.done || built.iter().flatten().any(|id| *id == it.id), ..it }
                    .in_full()
            };
            let found = Vec::from_iter(found.map_err(invalid)?.into_iter().map(in_full));
            Ok::<_, Error>(minijinja::Value::from(Serde(found)))
        }
    });
    env.add_filter("file", read.clone());
    env.add_function("file", read);
    env.add_function("files_like", move |glob: &str| {
        let paths = lister.paths(&listed).map_err(invalid)?;
        let is_like = guard::matcher(glob);
        Ok::<_, Error>(paths.into_iter().filter(|path| is_like(path)).collect::<Vec<_>>())
    });
    env.add_filter("with_features", |list: &str, items: minijinja::Value| {
        let items: Vec<ItemSpec> =
            serde_json::to_value(items).and_then(serde_json::from_value).map_err(invalid)?;
        Ok::<_, Error>(autoland_sources::with_features(list, &items).unwrap_or_default())
    });
    env
}

fn spec_in(repo: &Repo, commit: &Oid, folder: &str) -> Result<Spec> {
    let mut files = BTreeMap::new();
    if let Some(tree) = repo.entry(commit, folder)?.filter(Entry::is_folder) {
        for (name, entry) in repo
            .files(&tree.oid)?
            .iter()
            .filter(|(name, entry)| entry.is_file() && !name.contains(&b'/'))
        {
            files.insert(String::from_utf8_lossy(name).into_owned(), repo.read(entry)?);
        }
    }
    Ok(Spec::read(folder, &files, |text| crate::digest::digest(text.as_bytes(), 12)))
}

fn invalid(cause: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, cause.to_string())
}

/// The `check` of a `write` stage.
pub(crate) struct Objections {
    charter: Arc<Charter>,
    write: Write,
    variable: String,
    scope: Value,
}

impl Objections {
    pub(crate) fn of(run: &Run, job: &AgentJob) -> Option<Self> {
        let key = run.visit_of(&job.owner);
        let (Step::Write(_), Action::Write(write)) = (&job.step, &run.stage(key).action) else {
            return None;
        };
        write.check.as_ref()?;
        // What the check includes may read the journal.
        let scope = run.scope(&run.visits[key].frame, JOURNAL);
        Some(Self {
            charter: Arc::clone(&run.charter),
            write: write.clone(),
            variable: run.stage(key).variable(),
            scope,
        })
    }

    /// What is wrong with `answer` and the files of `draft`. An answer of the wrong shape is left
    /// to the reader that all answers meet.
    pub(crate) fn to(
        mut self,
        repo: &Repo,
        answer: Option<&Value>,
        draft: &Draft,
    ) -> Result<Option<String>> {
        let Ok(fields) = read_fields(&self.write.answer, answer) else { return Ok(None) };
        self.scope[&self.variable].as_object_mut().expect("BUG: a stage has fields").extend(fields);
        let written =
            repo.differences(&draft.base, &draft.work)?.into_iter().filter(|it| it.new.is_some());
        self.scope["written"] = json!(written.map(|it| it.name()).collect::<Vec<_>>());
        let said = environment(&self.charter, repo, &draft.work)
            .render_str(self.write.check.as_deref().unwrap_or_default(), Serde(&self.scope));
        let said = said.map_err(|error| {
            Refusal::error(
                format!("cannot fill in the `check` of {}: {error}", self.variable),
                "a run keeps its workflow: mend the file, and start again with `--fresh`",
            )
        })?;
        let lines: Vec<&str> =
            said.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        Ok((!lines.is_empty()).then(|| lines.join("\n")))
    }
}
