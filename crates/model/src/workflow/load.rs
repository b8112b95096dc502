//! Turns a workflow file into a [`Workflow`], or says everything that is wrong with it.

use std::collections::BTreeMap;
use std::ops::Range;

use super::file::{InputFile, Text, WorkflowFile};
use super::names::JOURNAL;
use super::routes::TARGETS;
use super::{Action, Input, Names, Stage, Workflow};
use crate::fields::Type;
use crate::problem::{Problem, from_toml};
use crate::spanned::Spanned;
use crate::{fields, template};

pub(super) const TYPES: [(&str, Type); 12] = [
    ("text", Type::Text),
    ("number", Type::Number),
    ("boolean", Type::Boolean),
    ("list", Type::List),
    ("item", Type::Item),
    ("items", Type::Items),
    ("optional-items", Type::OptionalItems),
    ("dependencies", Type::Dependencies),
    ("milestones", Type::Milestones),
    ("commands", Type::Commands),
    ("name", Type::Name),
    ("app", Type::App),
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
    let workflow = Workflow {
        description: file.description.clone(),
        inputs,
        stages,
        otherwise: loader.otherwise(),
        frozen: file.frozen.iter().map(|glob| loader.template(glob)).collect(),
        branch: file.branch.as_ref().map(|it| loader.template(it)),
        trunk: file.trunk.as_ref().map(|it| loader.template(it)),
        interactive: file.interactive,
        reads_atdd_settings: file.reads_atdd_settings,
        marks: file.marks.clone(),
        parts: file.parts.clone(),
    };
    if workflow.stages.len() == file.stage.len() {
        loader.check_deliveries(&workflow);
    }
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

pub(super) struct Loader<'a> {
    pub(super) file: &'a WorkflowFile,
    pub(super) known: &'a Known<'a>,
    pub(super) problems: Vec<Problem>,
    /// The names that expressions and templates read, to check once every stage is known.
    pub(super) reads: Vec<(String, Range<usize>)>,
}

impl Loader<'_> {
    fn input(&mut self, name: &Text, input: &InputFile) -> (String, Input) {
        let kind = self.kind(&input.kind);
        let default = input.default.as_ref().and_then(|default| {
            if let (Type::Text | Type::Name, Some(text)) = (&kind, default.get_ref().as_str()) {
                return Some(self.template(&Spanned::new(default.span(), text.to_owned())).into());
            }
            let conformed = fields::conform(&kind, &serde_json::json!(default.get_ref()));
            let wrong = |_| Problem::new(format!("the default must be {kind}"), default.span());
            conformed.map_err(|faults| self.problems.push(wrong(faults))).ok()
        });
        (self.identifier(name), Input { kind, default })
    }

    pub(super) fn kind(&mut self, typed: &Spanned<toml::Value>) -> Type {
        if let Ok(choices) = typed.get_ref().clone().try_into::<Vec<String>>()
            && !choices.is_empty()
        {
            return Type::Choice(choices);
        }
        if let Some([toml::Value::Table(fields)]) = typed.get_ref().as_array().map(Vec::as_slice) {
            let field = |(name, kind): (&String, &toml::Value)| {
                (name.clone(), self.kind(&Spanned::new(typed.span(), kind.clone())))
            };
            return Type::Records(fields.iter().map(field).collect());
        }
        let word = typed.get_ref().as_str().unwrap_or("");
        let found = TYPES.into_iter().find(|(name, _)| *name == word);
        found.map(|(_, kind)| kind).unwrap_or_else(|| {
            let problem = Problem::new(format!("unknown type {}", typed.get_ref()), typed.span());
            self.problems.push(problem.suggest(word, TYPES.map(|(name, _)| name)));
            Type::Text
        })
    }

    pub(super) fn identifier(&mut self, name: &Text) -> String {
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
            on.insert(
                outcome.get_ref().clone(),
                self.route(at, route, matches!(action, Action::Ask { wait: true, .. })),
            );
        }
        Some(Stage {
            name: stage.name.get_ref().clone(),
            when,
            action,
            on,
            step: stage.step.clone(),
            aliases: stage.aliases.clone(),
            artifact: stage.artifact.as_ref().map(|it| self.template(it)),
            next: stage.next.as_ref().map(|it| self.template(it)),
            watches: stage.watches.iter().map(|it| self.template(it)).collect(),
        })
    }

    fn stage_name(&mut self, at: usize) {
        let name = &self.file.stage[at].name;
        let variable = |name: &Text| name.get_ref().replace('-', "_");
        let fault = if !is_name(name.get_ref()) {
            "is not a stage's name: use letters, digits, `-` and `_`"
        } else if ["inputs", JOURNAL].contains(&name.get_ref().as_str())
            || TARGETS.iter().any(|(w, _)| w == name.get_ref())
        {
            "is a reserved word: give the stage another name"
        } else if self.file.stage[..at].iter().any(|other| variable(&other.name) == variable(name))
        {
            "is the name of an earlier stage too"
        } else {
            return;
        };
        self.problems.push(Problem::new(format!("`{name}` {fault}"), name.span()));
    }

    pub(super) fn prompt(&mut self, name: Option<&Text>, default: &str) -> String {
        let Some(name) = name else { return default.to_owned() };
        if !self.known.prompts.contains(name.get_ref()) {
            self.problems.push(unknown_prompt(name, self.known.prompts));
        }
        name.get_ref().clone()
    }

    pub(super) fn reviewers(&mut self, names: &Spanned<Vec<Text>>) -> Vec<String> {
        for name in names.get_ref().iter().filter(|n| !self.known.agents.contains(n.get_ref())) {
            self.prompt(Some(name), "");
        }
        let mut names = texts(names);
        names.sort();
        names.dedup();
        names
    }

    pub(super) fn expression(&mut self, source: &Text) -> String {
        if source.get_ref().trim_start().starts_with("{{") {
            let problem = Problem::new("this is an expression, not a template", source.span());
            self.problems.push(problem.help("leave out the `{{` and `}}`"));
            return String::new();
        }
        self.note_reads(source, template::expression_names(source.get_ref()))
    }

    pub(super) fn template(&mut self, source: &Text) -> String {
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
}

/// The problem of a prompt that has no file.
pub(crate) fn unknown_prompt(name: &Spanned<String>, prompts: &[String]) -> Problem {
    let problem = Problem::new(format!("there is no prompt `{name}`"), name.span());
    match crate::problem::nearest(name.get_ref(), prompts) {
        Some(near) => problem.help(format!("did you mean `{near}`?")),
        None => problem.help(format!("write it in .autoland/prompts/{name}.md")),
    }
}

pub(super) fn texts(list: &Spanned<Vec<Text>>) -> Vec<String> {
    list.get_ref().iter().map(|text| text.get_ref().clone()).collect()
}

fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
}
