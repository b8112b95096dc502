//! Gives a workflow its inputs from the command line.

use anyhow::Result;
use autoland_model::answer::Fields;
use autoland_model::fields::{Type, conform, read_items};
use autoland_model::graph::ItemSpec;
use autoland_model::ids::FrameKey;
use autoland_model::problem::suggestion;
use autoland_model::renumbering::keep_ids;
use autoland_model::run::Run;
use autoland_model::workflow::Workflow;
use serde_json::{Value, json};

use super::{Request, Work};
use crate::{Project, Refusal};

/// The input that the goal fills.
const GOAL: &str = "goal";
/// The input that `--from` fills.
const ITEMS: &str = "items";

/// The input that a plan with milestones fills.
pub(super) const MILESTONES: &str = "milestones";
/// The input that names the one of them that was asked for.
const MILESTONE: &str = "milestone";
/// The input that says whether they are from the committed file in `marks`.
const IS_OWN_PLAN: &str = "is_own_plan";
/// The input that says whether dependencies are wanted for the work file's items.
const NEEDS_DEPENDENCIES: &str = "needs_dependencies";

const WORK: [&str; 3] = [GOAL, ITEMS, MILESTONES];

/// Whether the workflow takes items, and neither the command nor a default says what to build.
pub(super) fn lacks_items(request: &Request, workflow: &Workflow) -> bool {
    let is_given = |input: &str| {
        request.set.contains_key(input)
            || workflow.inputs.get(input).is_some_and(|it| it.default.is_some())
    };
    workflow.inputs.contains_key(ITEMS)
        && request.goal.is_none()
        && !is_given(GOAL)
        && !is_given(ITEMS)
}

/// Puts the work file's `items` into the `inputs` of a run that carries on, under the ids that it knows.
pub(super) fn follow(run: &Run, items: &mut [ItemSpec], inputs: &mut Fields) {
    let known = run.frames.get(&FrameKey::default()).and_then(|root| root.inputs.get(ITEMS));
    keep_ids(&known.and_then(|known| read_items(known).ok()).unwrap_or_default(), items);
    inputs.insert(ITEMS.into(), json!(items));
}

pub(super) fn gather(
    request: &Request,
    workflow: &Workflow,
    work: &Work,
    project: &Project,
) -> Result<Fields> {
    let name = &request.workflow;
    let takes = |input: &str| workflow.inputs.contains_key(input);
    let configured = project.config.inputs.get(name.as_str()).into_iter().flatten();
    let configured = configured.filter_map(|(input, value)| {
        Some((input.to_string(), conform(&workflow.inputs.get(input.get_ref())?.kind, value).ok()?))
    });
    let mut inputs: Fields = configured.collect();
    if let Some(goal) = &work.goal {
        if goal.is_empty() {
            return Err(Refusal::error("the goal is empty", "say what to build"));
        }
        if takes(ITEMS)
            && work.file.is_none()
            && goal.contains('.')
            && !goal.contains(' ')
            && project.root.join(goal).is_file()
        {
            return Err(Refusal::error(
                format!("`{goal}` is a file, not a goal"),
                format!("use `--from {goal}`"),
            ));
        }
        inputs.insert(GOAL.into(), json!(goal));
    }
    inputs.extend(work.items.as_ref().map(|items| (ITEMS.to_owned(), json!(items))));
    inputs.extend(
        work.milestones
            .as_ref()
            .map(|all| (MILESTONES.to_owned(), all.iter().map(ItemSpec::in_full).collect())),
    );
    if let Some(id) = work.milestone.as_ref().filter(|_| takes(MILESTONE)) {
        inputs.insert(MILESTONE.into(), json!(id));
    }
    if work.is_own_plan && takes(IS_OWN_PLAN) {
        inputs.insert(IS_OWN_PLAN.into(), json!(true));
    }
    if work.wants_dependencies && takes(NEEDS_DEPENDENCIES) {
        inputs.insert(NEEDS_DEPENDENCIES.into(), json!(true));
    }
    for (input, what) in [(GOAL, "a goal"), (ITEMS, "a work file")] {
        if inputs.contains_key(input) && !takes(input) {
            return Err(Refusal::error(
                format!("`{name}` does not take {what}"),
                format!("it has no input `{input}`"),
            ));
        }
    }
    for (input, typed) in request.set.iter().chain(&request.tuning) {
        let Some(declared) = workflow.inputs.get(input) else {
            let hint = suggestion(input, workflow.inputs.keys()).unwrap_or_default();
            return Err(Refusal::error(format!("`{name}` has no input `{input}`"), hint));
        };
        let value = match declared.kind {
            Type::Text | Type::Name | Type::Choice(_) => json!(typed),
            _ => serde_json::from_str(typed).unwrap_or(Value::Null),
        };
        let wrong = |errors: Vec<String>| {
            Refusal::error(format!("`--set {input}`: {}", errors.join("; ")), "")
        };
        inputs.insert(input.clone(), conform(&declared.kind, &value).map_err(wrong)?);
    }
    let inputs = workflow.with_defaults(inputs);
    // A goal and a work file stand in for each other.
    let has_work = WORK.iter().any(|input| inputs.contains_key(*input));
    match workflow
        .inputs
        .keys()
        .find(|input| !(inputs.contains_key(*input) || has_work && WORK.contains(&input.as_str())))
    {
        None => Ok(inputs),
        Some(input) if WORK.contains(&input.as_str()) => {
            let ways = [(GOAL, "\"add CSV export\""), (ITEMS, "--from features.json")];
            let ways = ways
                .iter()
                .filter(|(input, _)| takes(input))
                .map(|(_, way)| format!("`autoland {name} {way}`"));
            Err(Refusal::error(
                "say what to build",
                format!("for example {}", ways.collect::<Vec<_>>().join(" or ")),
            ))
        }
        Some(input) => Err(Refusal::error(
            format!("`{name}` needs `{input}`"),
            format!("add `--set {input}=...`"),
        )),
    }
}
