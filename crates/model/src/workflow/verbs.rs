//! Loads what one stage does.

use std::collections::BTreeMap;

use super::file::StageFile;
use super::load::{Loader, texts};
use super::{Action, Build, PROJECT, Write};
use crate::problem::Problem;
use crate::settings::{ACCEPTANCE, QA, REVIEW};
use crate::spanned::Spanned;

pub(super) const VERBS: [&str; 14] = [
    "write", "record", "review", "ask", "run", "test", "build", "accept", "qa", "inspect",
    "choose", "deploy", "propose", "file",
];

impl Loader<'_> {
    pub(super) fn action(&mut self, stage: &StageFile) -> Option<Action> {
        let verb = self.verb(stage)?;
        for (key, span, verbs) in stage.keys() {
            if !verbs.contains(&verb) {
                let problem = Problem::new(format!("`{key}` means nothing to `{verb}`"), span);
                self.problems.push(problem.help(format!("it belongs to `{}`", verbs[0])));
            }
        }
        Some(match verb {
            "write" => self.write(stage),
            "review" => {
                let reviewers = self.need(stage, "reviewers", &stage.reviewers)?;
                if reviewers.get_ref().is_empty() {
                    self.problems
                        .push(Problem::new("name at least one reviewer", reviewers.span()));
                }
                Action::Review {
                    reviewers: self.reviewers(reviewers),
                    skills: flag(stage.skills.as_ref(), false),
                }
            }
            "ask" => Action::Ask {
                question: self
                    .need(stage, "question", &stage.question)
                    .map(|q| self.template(q))?,
                choices: stage.choices.as_ref().map(texts).unwrap_or_default(),
                wait: flag(stage.wait.as_ref(), true),
                label: stage.label.as_ref().map(ToString::to_string),
            },
            "inspect" => self.inspect(stage)?,
            "choose" => Action::Choose {
                value: self.need(stage, "value", &stage.value).map(|e| self.expression(e))?,
                choices: self
                    .need(
                        stage,
                        "choices",
                        &stage.choices.as_ref().map(texts).filter(|it| !it.is_empty()),
                    )
                    .cloned()?,
            },
            "deploy" => Action::Deploy {
                smoke: self.need(stage, "smoke", &stage.smoke).map(|path| self.template(path))?,
                is_new: stage.is_new.as_ref().map(|e| self.expression(e)),
                env: self.env(stage),
            },
            "propose" => self.propose(stage)?,
            "file" => self.filing(stage)?,
            "record" => self.record(stage)?,
            "test" => Action::Test {
                commands: self
                    .need(stage, "commands", &stage.commands)
                    .map(|e| self.expression(e))?,
            },
            "qa" => Action::Qa {
                prompt: self.prompt(stage.prompt.as_ref(), QA),
                features: stage.features.as_ref().map(|e| self.expression(e)),
                explore: flag(stage.explore.as_ref(), true),
            },
            "accept" => Action::Accept {
                prompt: self.prompt(stage.prompt.as_ref(), ACCEPTANCE),
                items: self.need(stage, "items", &stage.items).map(|e| self.expression(e))?,
            },
            "run" => self.run(stage)?,
            "build" => Action::Build(Box::new(Build {
                items: match stage.pick {
                    Some(_) => String::new(),
                    None => self.need(stage, "items", &stage.items).map(|e| self.expression(e))?,
                },
                pull_request: stage.pull_request.as_ref().map(|it| self.pull_request(it.get_ref())),
                pick: stage.pick.as_ref().map(|it| self.pick(stage, it)),
                brief: stage.brief.as_ref().map(|brief| self.template(brief)),
                jobs: stage.jobs.as_ref().map(|jobs| jobs.get_ref().get()),
                replaces: flag(stage.replaces.as_ref(), false),
                wait: flag(stage.wait.as_ref(), true),
                red: self.prompt(stage.red.as_ref(), "red"),
                green: self.prompt(stage.green.as_ref(), "green"),
                resolve: self.prompt(stage.resolve.as_ref(), "resolve"),
                red_reviewers: stage.red_reviewers.iter().flat_map(|r| self.reviewers(r)).collect(),
                reviewers: stage
                    .reviewers
                    .as_ref()
                    .map_or(vec![REVIEW.into()], |r| self.reviewers(r)),
            })),
            _ => self.each(stage)?,
        })
    }

    fn verb(&mut self, stage: &StageFile) -> Option<&'static str> {
        let problem = match (&stage.verb, &stage.each) {
            (None, Some(_)) => return Some("each"),
            (None, None) => Problem::new("this stage has no `do`", stage.name.span())
                .help(format!("set `do` to one of {}, or use `each`", VERBS.join(", "))),
            (Some(verb), _) => match VERBS.into_iter().find(|known| known == verb.get_ref()) {
                Some(known) => return Some(known),
                None => Problem::new(format!("unknown stage kind `{verb}`"), verb.span())
                    .suggest(verb.get_ref(), VERBS),
            },
        };
        self.problems.push(problem);
        None
    }

    pub(super) fn need<'v, T>(
        &mut self,
        stage: &StageFile,
        key: &str,
        value: &'v Option<T>,
    ) -> Option<&'v T> {
        if value.is_none() {
            self.problems
                .push(Problem::new(format!("this stage needs `{key}`"), stage.name.span()));
        }
        value.as_ref()
    }

    fn write(&mut self, stage: &StageFile) -> Action {
        let mut fields: Vec<_> = stage.answer.iter().flat_map(Spanned::get_ref).collect();
        fields.sort_by_key(|(name, _)| name.span().start);
        let answer =
            fields.into_iter().map(|(n, kind)| (self.identifier(n), self.kind(kind))).collect();
        for file in stage.files.iter().flat_map(Spanned::get_ref) {
            self.template(file);
        }
        if let Some(sees) = stage.sees.as_ref().filter(|_| stage.files.is_some()) {
            self.problems.push(
                Problem::new("an agent that `sees` only some files can only answer", sees.span())
                    .help("let a `record` stage write the files"),
            );
        }
        let prompt = self.prompt(Some(stage.prompt.as_ref().unwrap_or(&stage.name)), "");
        let role = stage.role.as_ref().unwrap_or(&stage.name).get_ref().clone();
        Action::Write(Write {
            prompt,
            role,
            answer,
            files: stage.files.as_ref().map(texts).unwrap_or_default(),
            check: stage
                .check
                .as_ref()
                .map(|check| self.with_project(&["written"], |loader| loader.template(check))),
            sees: stage
                .sees
                .iter()
                .flat_map(Spanned::get_ref)
                .map(|glob| self.template(glob))
                .collect(),
            subject: stage.subject.as_ref().map(|subject| self.template(subject)),
            web_search: flag(stage.web_search.as_ref(), false),
        })
    }

    /// Loads what can also read the project's files, and the names `also`.
    pub(super) fn with_project<T>(
        &mut self,
        also: &[&str],
        load: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let earlier = self.reads.len();
        let loaded = load(self);
        let is_known = |path: &str| {
            PROJECT.iter().chain(also).any(|name| path.split('.').next() == Some(name))
        };
        let own = self.reads.split_off(earlier);
        self.reads.extend(own.into_iter().filter(|(path, _)| !is_known(path)));
        loaded
    }

    fn inspect(&mut self, stage: &StageFile) -> Option<Action> {
        let mut typed: Vec<_> =
            self.need(stage, "values", &stage.values)?.get_ref().iter().collect();
        typed.sort_by_key(|(name, _)| name.span().start);
        let (mut known, mut values) = (vec!["changed", "changed_tests"], Vec::new());
        for (name, value) in typed {
            values.push((
                self.identifier(name),
                self.with_project(&known, |loader| loader.expression(value)),
            ));
            known.push(name.get_ref());
        }
        let check = stage
            .check
            .as_ref()
            .map(|check| self.with_project(&known, |loader| loader.template(check)));
        Some(Action::Inspect { values, check })
    }

    fn env(&mut self, stage: &StageFile) -> BTreeMap<String, String> {
        let env = stage.env.iter().flat_map(Spanned::get_ref);
        env.map(|(name, value)| (name.clone(), self.template(value))).collect()
    }

    fn record(&mut self, stage: &StageFile) -> Option<Action> {
        let templates = self.need(stage, "templates", &stage.templates)?.get_ref().iter();
        let files = templates
            .map(|(path, name)| {
                (
                    self.with_project(&["element"], |loader| loader.template(path)),
                    self.prompt(Some(name), ""),
                )
            })
            .collect();
        Some(Action::Record {
            files,
            list: stage.list.as_ref().map(|list| self.expression(list)),
            subject: stage.subject.as_ref().map(|subject| self.template(subject)),
            done: stage.done.as_ref().map(|done| self.expression(done)),
        })
    }

    fn run(&mut self, stage: &StageFile) -> Option<Action> {
        let command = self.need(stage, "command", &stage.command)?;
        if command.get_ref().contains("{{ ") {
            let help = "pass the value in `env = { NAME = \"{{ ... }}\" }` and use \"$NAME\"";
            self.problems
                .push(Problem::new("a command is not a template", command.span()).help(help));
        }
        Some(Action::Run { command: command.get_ref().clone(), env: self.env(stage) })
    }

    fn each(&mut self, stage: &StageFile) -> Option<Action> {
        let list = self.need(stage, "each", &stage.each).map(|list| self.expression(list))?;
        let name = self.need(stage, "workflow", &stage.workflow)?;
        let given: Vec<_> = stage.with.iter().flat_map(Spanned::get_ref).collect();
        let with: BTreeMap<_, _> = given
            .iter()
            .map(|(input, value)| (input.to_string(), self.expression(value)))
            .collect();
        match (self.known.workflow)(name.get_ref()) {
            Err(problem) => self.problems.push(Problem { span: Some(name.span()), ..problem }),
            Ok(inner) => {
                if inner.branch.is_some() || inner.pull_builds().next().is_some() {
                    let message =
                        format!("`{name}` works on the forge, so it can only run on its own");
                    self.problems.push(Problem::new(message, name.span()));
                }
                for (input, _) in
                    given.iter().filter(|(i, _)| !inner.inputs.contains_key(i.get_ref()))
                {
                    let problem =
                        Problem::new(format!("`{name}` has no input `{input}`"), input.span());
                    self.problems.push(problem.suggest(input.get_ref(), inner.inputs.keys()));
                }
                for (input, declared) in &inner.inputs {
                    if declared.default.is_none() && input != "element" && !with.contains_key(input)
                    {
                        let problem =
                            Problem::new(format!("`{name}` needs `{input}`"), name.span());
                        self.problems.push(problem.help(format!("add `with.{input} = \"...\"`")));
                    }
                }
            }
        }
        let jobs = stage.jobs.as_ref().map_or(1, |jobs| jobs.get_ref().get());
        Some(Action::Each { list, workflow: name.get_ref().clone(), jobs, with })
    }
}

fn flag(typed: Option<&Spanned<bool>>, default: bool) -> bool {
    typed.map_or(default, |flag| *flag.get_ref())
}
