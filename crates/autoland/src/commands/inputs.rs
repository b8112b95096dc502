//! The flags of the built-in workflows' commands, as their inputs.

use autoland_engine::launch::Request;

use crate::cli::{BacklogArgs, FlagArgs, StoryArgs, WorkflowArgs};

pub(super) fn named(workflow: &str) -> Request {
    Request { workflow: workflow.to_owned(), ..Request::default() }
}

/// With those of `inputs` that have a value. They may differ from session to session of a run.
fn tuned<const N: usize>(workflow: &str, inputs: [(&str, Option<String>); N]) -> Request {
    let given = inputs.into_iter().filter_map(|(name, value)| Some((name.into(), value?)));
    Request { tuning: given.collect(), ..named(workflow) }
}

fn on(is_given: bool) -> Option<String> {
    is_given.then(|| true.to_string())
}

fn off(is_given: bool) -> Option<String> {
    is_given.then(|| false.to_string())
}

pub(super) fn evolve(cycles: Option<u32>, forever: bool) -> Request {
    tuned("evolve", [("cycles", cycles.map(|it| it.to_string())), ("forever", on(forever))])
}

pub(super) fn change(
    feature: Option<String>,
    red_team: bool,
    mut args: WorkflowArgs,
) -> (Request, WorkflowArgs) {
    args.set.extend(feature.map(|name| ("feature".into(), name)));
    (tuned("change", [("red_team", on(red_team))]), args)
}

pub(super) fn watch(
    pull: u64,
    no_merge: bool,
    flags: FlagArgs,
    dry_run: bool,
) -> (Request, WorkflowArgs) {
    let request = Request { pull: Some(pull), ..tuned("watch", [("merge", off(no_merge))]) };
    (request, WorkflowArgs { flags, dry_run, ..WorkflowArgs::default() })
}

pub(super) fn backlog(flags: BacklogArgs, mut args: WorkflowArgs) -> (Request, WorkflowArgs) {
    args.dry_run |= !flags.live;
    if let Some(issue) = flags.idea {
        args.issue = Some(issue);
        args.set.extend(
            args.file.from.take().map(|file| ("backlog".into(), file.display().to_string())),
        );
        return (named("idea"), args);
    }
    args.set.extend(flags.label.map(|label| ("label".into(), label)));
    let tuning = [
        ("merge", on(flags.merge)),
        ("forever", on(flags.forever)),
        ("units", flags.units.or(flags.forever.then_some(0)).map(|units| units.to_string())),
        ("daily_units", flags.daily_units.map(|units| units.to_string())),
        ("minutes", flags.start_within.map(|time| (time.as_secs_f64() / 60.0).to_string())),
    ];
    (tuned("backlog", tuning), args)
}

pub(super) fn story(flags: StoryArgs, mut args: WorkflowArgs) -> (Request, WorkflowArgs) {
    if args.goal.is_empty() && args.issue.is_none() {
        args.goal.extend(flags.slug.clone());
    }
    args.set.extend(flags.slug.map(|slug| ("slug".into(), slug)));
    args.set.extend(
        flags.scenario.map(|name| ("scenario".into(), name.trim_start_matches('#').into())),
    );
    (tuned("story", [("auto_merge", off(flags.no_auto_merge))]), args)
}
