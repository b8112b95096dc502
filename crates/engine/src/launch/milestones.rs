//! Reads a plan that exists, for a workflow that takes milestones.

use std::path::Path;

use anyhow::Result;
use autoland_model::graph::ItemSpec;
use autoland_model::text::some_of;
use autoland_model::work_list::{Choice, WorkList};
use autoland_model::workflow::Workflow;
use autoland_sources::Reading;

use super::Request;
use super::work::Work;
use crate::files::read_text;
use crate::work_file::{self, milestones};
use crate::{Project, Refusal};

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
        let mut milestones = milestones::of(&list, &file)?;
        let mut notes = Vec::new();
        let mut is_own_plan = workflow.marks.as_ref() == Some(&file);
        if let Some(repo) = &self.repo
            && let Some(base) = self.base(branch)?
        {
            if repo.entry(&base, &file).ok().flatten().is_none() {
                notes.push(format!("{file} is not committed, so agents cannot read it and its features will not be ticked."));
            }
            is_own_plan = is_own_plan && repo.uncommitted(Some(&file))?.is_empty();
        }
        self.heed_foreign_state(&file, &mut milestones, &mut notes);
        let milestone =
            milestones::narrow(&mut milestones, request.milestone.as_deref(), &mut notes)?;
        notes.push(match some_of(milestones.iter().filter(|it| !it.done).map(|it| &it.id), 12) {
            none if none.is_empty() => format!("{file} calls all of that done."),
            some => format!("To build from {file}: {some}."),
        });
        Ok(Work {
            file: Some(file),
            milestones: Some(milestones),
            milestone,
            is_own_plan,
            notes,
            ..Work::default()
        })
    }

    /// Another tool ticks no features, and says only in `state.json` that a milestone is done.
    fn heed_foreign_state(&self, plan: &str, milestones: &mut [ItemSpec], notes: &mut Vec<String>) {
        for milestone in milestones.iter_mut().filter(|it| !it.features.iter().any(|it| it.done)) {
            let file =
                Path::new(plan).with_file_name(milestone.id.to_lowercase()).join("state.json");
            let state = read_text(&self.root.join(&file)).ok();
            let state =
                state.and_then(|text| serde_json::from_str::<serde_json::Value>(&text).ok());
            if state.is_some_and(|it| it["milestone_done"] == true && it["run"].is_null()) {
                milestone.done = true;
                notes.push(format!("{} calls {} done.", file.display(), milestone.id));
            }
        }
    }
}
