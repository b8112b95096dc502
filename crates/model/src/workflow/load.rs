//! Turns a workflow file into a [`Workflow`], or says everything that is wrong with it.

use std::collections::BTreeMap;
use std::ops::Range;

use toml::Spanned;

use super::file::{InputFile, RouteFile, StageFile, Text, WorkflowFile};
use super::{Action, Build, Input, Names, Route, Stage, Target, Type, Workflow};
use crate::problem::{Problem, from_toml};
use crate::settings::REVIEW;
use crate::{answer, template};

const VERBS: [&str; 5] = ["write", "review", "ask", "run", "build"];
const TARGETS: [(&str, Target); 4] =
    [("next", Target::Next), ("end", Target::End), ("stop", Target::Stop), ("ask", Target::Ask)];
const TYPES: [(&str, Type); 8] = [
    ("text", Type::Text),
    ("number", Type::Number),
    ("boolean", Type::Boolean),
    ("list", Type::List),
    ("item", Type::Item),
    ("items", Type::Items),
    ("optional-items", Type::OptionalItems),
    ("dependencies", Type::Dependencies),
];

/// What exists outside the file.
pub struct Known<'a> {
    /// The names of the prompts.
    pub prompts: &'a [String],
    /// The names of the agents, which can stand as reviewers.
    pub agents: &'a [String],
    /// The workflow that an `each` names, or why it cannot be used. The problem has no span.
    pub workflow: &'a dyn Fn(&str) -> Result<Workflow, Problem>,
}

/// Loads the workflow in `text`.
pub fn load(text: &str, known: &Known) -> Result<Workflow, Vec<Problem>> {
    let file: WorkflowFile = toml::from_str(text).map_err(|error| vec![from_toml(&error)])?;
    let mut loader = Loader { file: &file, known, problems: Vec::new(), reads: Vec::new() };
    let inputs = file.inputs.iter().map(|(name, input)| loader.input(name, input)).collect();
    let stages = (0..file.stage.len()).filter_map(|at| loader.stage(at)).collect();
    let workflow = Workflow { description: file.description.clone(), inputs, stages };
    let Loader { mut problems, reads, .. } = loader;
    if file.stage.is_empty() {
        problems.push(Problem::new("the workflow has no stages", None).help("add a `[[stage]]`"));
    }
    // A stage that did not load would make every mention of it look misspelt.
    if workflow.stages.len() == file.stage.len() {
        let names = Names::of(&workflow);
        problems
            .extend(reads.into_iter().filter_map(|(path, at)| names.check(&path, &[], Some(at))));
    }
    problems.sort_by_key(|problem| problem.span.as_ref().map(|span| span.start));
    if problems.is_empty() { Ok(workflow) } else { Err(problems) }
}

struct Loader<'a> {
    file: &'a WorkflowFile,
    known: &'a Known<'a>,
    problems: Vec<Problem>,
    /// The names that expressions and templates read, to check once every stage is known.
    reads: Vec<(String, Range<usize>)>,
}

impl Loader<'_> {
    fn input(&mut self, name: &Text, input: &InputFile) -> (String, Input) {
        let kind = self.kind(&input.kind);
        let default = input.default.as_ref().and_then(|default| {
            let conformed = answer::conform(&kind, &serde_json::json!(default.get_ref()));
            let wrong = |_| Problem::new(format!("the default must be {kind}"), default.span());
            conformed.map_err(|faults| self.problems.push(wrong(faults))).ok()
        });
        (self.identifier(name), Input { kind, default })
    }

    fn kind(&mut self, typed: &Spanned<toml::Value>) -> Type {
        if let Ok(choices) = typed.get_ref().clone().try_into::<Vec<String>>()
            && !choices.is_empty()
        {
            return Type::Choice(choices);
        }
        let word = typed.get_ref().as_str().unwrap_or("");
        let found = TYPES.into_iter().find(|(name, _)| *name == word);
        found.map(|(_, kind)| kind).unwrap_or_else(|| {
            let problem = Problem::new(format!("unknown type {}", typed.get_ref()), typed.span());
            self.problems.push(problem.suggest(word, TYPES.map(|(name, _)| name)));
            Type::Text
        })
    }

    fn identifier(&mut self, name: &Text) -> String {
        if !is_name(name.get_ref()) || name.get_ref().contains('-') {
            let problem = Problem::new(format!("`{name}` cannot be a field's name"), name.span());
            self.problems.push(problem.help("use letters, digits and `_`"));
        }
        name.get_ref().clone()
    }

    fn stage(&mut self, at: usize) -> Option<Stage> {
        let stage = &self.file.stage[at];
        self.stage_name(at);
        let when = stage.when.as_ref().map(|when| self.expression(when));
        let action = self.action(stage)?;
        let outcomes = action.outcomes();
        let mut on = BTreeMap::new();
        for (outcome, route) in &stage.on {
            if !outcomes.contains(&outcome.get_ref().as_str()) {
                let message = format!("this stage never ends with `{outcome}`");
                let problem = Problem::new(message, outcome.span());
                self.problems.push(problem.suggest(outcome.get_ref(), &outcomes));
            }
            on.insert(outcome.get_ref().clone(), self.route(at, route));
        }
        Some(Stage { name: stage.name.get_ref().clone(), when, action, on })
    }

    fn stage_name(&mut self, at: usize) {
        let name = &self.file.stage[at].name;
        let variable = |name: &Text| name.get_ref().replace('-', "_");
        let fault = if !is_name(name.get_ref()) {
            "is not a stage's name: use letters, digits, `-` and `_`"
        } else if name.get_ref() == "inputs" || TARGETS.iter().any(|(w, _)| w == name.get_ref()) {
            "is a reserved word: give the stage another name"
        } else if self.file.stage[..at].iter().any(|other| variable(&other.name) == variable(name))
        {
            "is the name of an earlier stage too"
        } else {
            return;
        };
        self.problems.push(Problem::new(format!("`{name}` {fault}"), name.span()));
    }

    fn action(&mut self, stage: &StageFile) -> Option<Action> {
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
                Action::Review { reviewers: self.reviewers(reviewers) }
            }
            "ask" => Action::Ask {
                question: self
                    .need(stage, "question", &stage.question)
                    .map(|q| self.template(q))?,
                choices: stage.choices.as_ref().map(texts).unwrap_or_default(),
                wait: stage.wait.as_ref().is_none_or(|wait| *wait.get_ref()),
            },
            "run" => self.run(stage)?,
            "build" => Action::Build(Build {
                items: self.need(stage, "items", &stage.items).map(|e| self.expression(e))?,
                red: self.prompt(stage.red.as_ref(), "red"),
                green: self.prompt(stage.green.as_ref(), "green"),
                resolve: self.prompt(stage.resolve.as_ref(), "resolve"),
                red_reviewers: stage.red_reviewers.iter().flat_map(|r| self.reviewers(r)).collect(),
                reviewers: stage
                    .reviewers
                    .as_ref()
                    .map_or(vec![REVIEW.into()], |r| self.reviewers(r)),
            }),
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

    fn need<'v, T>(&mut self, stage: &StageFile, key: &str, value: &'v Option<T>) -> Option<&'v T> {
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
        let prompt = self.prompt(Some(stage.prompt.as_ref().unwrap_or(&stage.name)), "");
        let role = stage.role.as_ref().unwrap_or(&stage.name).get_ref().clone();
        Action::Write {
            prompt,
            role,
            answer,
            files: stage.files.as_ref().map(texts).unwrap_or_default(),
        }
    }

    fn run(&mut self, stage: &StageFile) -> Option<Action> {
        let command = self.need(stage, "command", &stage.command)?;
        if command.get_ref().contains("{{ ") {
            let help = "pass the value in `env = { NAME = \"{{ ... }}\" }` and use \"$NAME\"";
            self.problems
                .push(Problem::new("a command is not a template", command.span()).help(help));
        }
        let env = stage.env.iter().flat_map(Spanned::get_ref);
        let env = env.map(|(name, value)| (name.clone(), self.template(value))).collect();
        Some(Action::Run { command: command.get_ref().clone(), env })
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

    fn prompt(&mut self, name: Option<&Text>, default: &str) -> String {
        let Some(name) = name else { return default.to_owned() };
        if !self.known.prompts.contains(name.get_ref()) {
            self.problems.push(unknown_prompt(name, self.known.prompts));
        }
        name.get_ref().clone()
    }

    fn reviewers(&mut self, names: &Spanned<Vec<Text>>) -> Vec<String> {
        for name in names.get_ref().iter().filter(|n| !self.known.agents.contains(n.get_ref())) {
            self.prompt(Some(name), "");
        }
        let mut names = texts(names);
        names.sort();
        names.dedup();
        names
    }

    fn expression(&mut self, source: &Text) -> String {
        if source.get_ref().trim_start().starts_with("{{") {
            let problem = Problem::new("this is an expression, not a template", source.span());
            self.problems.push(problem.help("leave out the `{{` and `}}`"));
            return String::new();
        }
        self.note_reads(source, template::expression_names(source.get_ref()))
    }

    fn template(&mut self, source: &Text) -> String {
        let names = template::template_names(source.get_ref());
        self.note_reads(source, names.map_err(|error| template::cause(&error)))
    }

    fn note_reads(
        &mut self,
        source: &Text,
        names: Result<impl IntoIterator<Item = String>, String>,
    ) -> String {
        match names {
            Ok(names) => self.reads.extend(names.into_iter().map(|name| (name, source.span()))),
            Err(cause) => self.problems.push(Problem::new(cause, source.span())),
        }
        source.get_ref().clone()
    }

    /// Every way back is bounded and no bound is ever reset, so every cycle ends.
    fn route(&mut self, from: usize, route: &RouteFile) -> Route {
        let bounded = route.times.is_some() || route.while_landing;
        let goes_back = |target: &Target| matches!(target, Target::Stage(to) if *to <= from);
        let goto = self.target(&route.goto);
        if goes_back(&goto) && !bounded {
            let problem = Problem::new("this cycle has no bound", route.goto.span());
            self.problems.push(problem.help("add `times = 2`, or `while_landing = true`"));
        }
        let mut then = if route.while_landing { Target::Next } else { Target::Stop };
        if let Some(typed) = &route.then {
            then = self.target(typed);
            if goes_back(&then) {
                let problem = Problem::new("this cycle has no bound", typed.span());
                self.problems.push(problem.help("`then` can only lead forward"));
            } else if !bounded {
                let problem = Problem::new("`then` is never reached", typed.span());
                self.problems.push(problem.help("add `times = 2`, or remove `then`"));
            }
        }
        Route { goto, times: route.times, while_landing: route.while_landing, then }
    }

    fn target(&mut self, typed: &Text) -> Target {
        let stages = self.file.stage.iter().enumerate();
        let stages = stages.map(|(at, stage)| (stage.name.get_ref().as_str(), Target::Stage(at)));
        let all: Vec<_> = stages.chain(TARGETS).collect();
        if let Some((_, target)) = all.iter().find(|(name, _)| name == typed.get_ref()) {
            return target.clone();
        }
        let problem = Problem::new(format!("no stage is named `{typed}`"), typed.span());
        self.problems.push(problem.suggest(typed.get_ref(), all.iter().map(|(name, _)| name)));
        Target::Stop
    }
}

/// The problem of a prompt that has no file.
pub(crate) fn unknown_prompt(name: &Spanned<String>, prompts: &[String]) -> Problem {
    let problem = Problem::new(format!("there is no prompt `{name}`"), name.span());
    match crate::problem::nearest(name.get_ref(), prompts) {
        Some(near) => problem.help(format!("did you mean `{near}`?")),
        None => problem.help(format!("write it in .autoland/prompts/{name}.md")),
    }
}

fn texts(list: &Spanned<Vec<Text>>) -> Vec<String> {
    list.get_ref().iter().map(|text| text.get_ref().clone()).collect()
}

fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
}
