//! Reads a plan that exists, for a workflow that takes milestones.

use std::collections::HashMap;

use anyhow::Result;
use autoland_model::graph::ItemSpec;
use autoland_model::problem::suggestion;
use autoland_model::text::some_of;
use autoland_model::work_list::{Choice, WorkList};
use autoland_model::workflow::Workflow;
use autoland_sources::Reading;

use super::Request;
use super::work::Work;
use crate::{Project, Refusal, work_file};

impl Project {
    pub(super) fn planned_work(
        &self,
        request: &Request,
        workflow: &Workflow,
        branch: &str,
    ) -> Result<Work> {
        let elsewhere = self.elsewhere(branch)?;
        let usual = workflow.marks.clone().filter(|file| self.root.join(file).exists());
        let typed = request
            .from
            .as_ref()
            .map(|typed| work_file::locate(&self.root, &self.machine.cwd, typed));
        let Some(file) = typed.transpose()?.or(usual) else {
            if let Some(((repo, tip), file)) = elsewhere.as_ref().zip(workflow.marks.as_ref())
                && repo.entry(tip, file)?.is_some()
            {
                return Err(Refusal::error(
                    format!("{file} is on the branch {branch}, and not in your checkout"),
                    format!("`git switch {branch}` first"),
                ));
            }
            let hint = format!(
                "`autoland {} \"a goal\"` makes one, and `--from FILE` names yours",
                request.workflow
            );
            return request.milestone.as_ref().map_or_else(
                || Ok(Work::default()),
                |_| Err(Refusal::error("there is no plan here", hint)),
            );
        };
        if request.flags.choice.as_ref().is_some_and(|choice| *choice != Choice::default()) {
            return Err(Refusal::error(
                "`--only` and `--tag` do not pick milestones",
                "use `--milestone M2`",
            ));
        }
        let mut list = match work_file::read(&self.root, &file, &Choice::default())? {
            Reading::Goal(goal) if request.milestone.is_none() => {
                let notes = vec![format!("{file} lists no milestones, so its text is the goal.")];
                return Ok(Work { goal: Some(goal), file: Some(file), notes, ..Work::default() });
            }
            Reading::Goal(_) => WorkList::default(),
            Reading::List(list) => list,
        };
        if let Some((repo, tip)) = &elsewhere {
            work_file::adopt_done(repo, tip, &file, &mut list)?;
        }
        let mut milestones = milestones_of(&list).ok_or_else(|| {
            Refusal::error(
                format!("{file} is no plan with milestones"),
                "give each a heading such as `### M1 — title`, or use `autoland build`",
            )
        })?;
        let mut notes = Vec::new();
        if let Some(repo) = &self.repo
            && let Some(base) = self.base(branch)?
            && repo.entry(&base, &file).ok().flatten().is_none()
        {
            notes.push(format!("{file} is not committed, so agents cannot read it and its features will not be ticked."));
        }
        let milestone = request
            .milestone
            .as_deref()
            .map(|typed| pick(&mut milestones, typed, &mut notes))
            .transpose()?;
        for milestone in milestones.iter_mut().filter(|milestone| !milestone.done) {
            milestone.features.retain(|feature| !feature.done);
        }
        notes.push(match some_of(milestones.iter().filter(|it| !it.done).map(|it| &it.id), 12) {
            none if none.is_empty() => format!("{file} calls all of that done."),
            some => format!("To build from {file}: {some}."),
        });
        Ok(Work {
            file: Some(file),
            milestones: Some(milestones),
            milestone,
            notes,
            ..Work::default()
        })
    }
}

/// Leaves only the milestone `typed` to be built, and gives its id.
fn pick(milestones: &mut [ItemSpec], typed: &str, notes: &mut Vec<String>) -> Result<String> {
    let is_it = |it: &&ItemSpec| it.id.eq_ignore_ascii_case(typed) || it.id.get(1..) == Some(typed);
    let Some(ItemSpec { id, depends_on, .. }) = milestones.iter().find(is_it).cloned() else {
        let hint = suggestion(typed, milestones.iter().map(|it| &it.id)).unwrap_or_default();
        return Err(Refusal::error(format!("the plan has no milestone `{typed}`"), hint));
    };
    let unmet = some_of(
        milestones.iter().filter(|it| !it.done && depends_on.contains(&it.id)).map(|it| &it.id),
        6,
    );
    notes.extend(
        (!unmet.is_empty())
            .then(|| format!("{id} builds on {unmet}, which the plan does not call done.")),
    );
    milestones.iter_mut().for_each(|milestone| milestone.done |= milestone.id != id);
    Ok(id)
}

/// `None` unless the list has items, each in a group.
fn milestones_of(list: &WorkList) -> Option<Vec<ItemSpec>> {
    let homes = list.rows.iter().map(|row| Some((&row.item.id, row.groups.first()?)));
    let homes: HashMap<&String, &String> = homes.collect::<Option<_>>()?;
    let mut milestones: Vec<ItemSpec> = Vec::new();
    for row in &list.rows {
        let id = homes[&row.item.id];
        let at = milestones.iter().rposition(|known| known.id == *id).unwrap_or_else(|| {
            let about = list.groups.get(id).map_or(&**id, String::as_str);
            let (heading, description) = about.split_once('\n').unwrap_or((about, ""));
            let title = heading
                .split_once(&**id)
                .map_or("", |(_, rest)| rest)
                .trim_start_matches([' ', ':', '.', '-', '–', '—']);
            let previous =
                milestones.last().filter(|_| list.is_ordered).map(|last| last.id.clone());
            milestones.push(ItemSpec {
                id: id.clone(),
                title: if title.is_empty() { id } else { title }.to_owned(),
                description: description.trim().to_owned(),
                depends_on: Vec::from_iter(previous),
                done: true,
                ..ItemSpec::default()
            });
            milestones.len() - 1
        });
        let milestone = &mut milestones[at];
        for &needed in row.item.depends_on.iter().filter_map(|item| homes.get(item)) {
            if needed != id && !milestone.depends_on.contains(needed) {
                milestone.depends_on.push(needed.clone());
            }
        }
        if row.hold.is_none() {
            milestone.done &= row.item.done;
            milestone.features.push(ItemSpec {
                depends_on: Vec::new(),
                turn: None,
                ..row.item.clone()
            });
        }
    }
    (!milestones.is_empty()).then_some(milestones)
}
