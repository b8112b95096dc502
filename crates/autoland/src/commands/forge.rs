//! The flags of `backlog` and `story`, as those workflows' inputs.

use autoland_engine::launch::Request;

use super::named;
use crate::cli::{BacklogArgs, StoryArgs, WorkflowArgs};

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
        ("merge", flags.merge.then(|| true.to_string())),
        ("forever", flags.forever.then(|| true.to_string())),
        ("units", flags.units.or(flags.forever.then_some(0)).map(|units| units.to_string())),
        ("daily_units", flags.daily_units.map(|units| units.to_string())),
        ("minutes", flags.start_within.map(|time| (time.as_secs_f64() / 60.0).to_string())),
    ];
    let tuning =
        tuning.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect();
    (Request { tuning, ..named("backlog") }, args)
}

pub(super) fn story(flags: StoryArgs, mut args: WorkflowArgs) -> (Request, WorkflowArgs) {
    if args.goal.is_empty() && args.issue.is_none() {
        args.goal.extend(flags.slug.clone());
    }
    args.set.extend(flags.slug.map(|slug| ("slug".into(), slug)));
    args.set.extend(
        flags.scenario.map(|name| ("scenario".into(), name.trim_start_matches('#').into())),
    );
    // One stage does all three, and each scenario goes on from where the forge has it.
    for stage in [&mut args.from_stage, &mut args.stage].into_iter().flatten() {
        if ["green", "auto-merge"].contains(&stage.as_str()) {
            *stage = "red".into();
        }
    }
    let tuning =
        flags.no_auto_merge.then(|| ("auto_merge".into(), false.to_string())).into_iter().collect();
    (Request { tuning, ..named("story") }, args)
}
