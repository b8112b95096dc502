//! What a run is to build: a goal, or the chosen items of a work file.

use anyhow::Result;
use autoland_host::git::Repo;
use autoland_model::graph::ItemSpec;
use autoland_model::ids::Oid;
use autoland_model::settings::Flags;
use autoland_model::text::some_of;
use autoland_model::workflow::Workflow;
use autoland_sources::Reading;

use super::{Request, inputs};
use crate::{Project, Refusal, work_file};

/// An agent is shown every item, and answers for each.
const MOST_TO_PROPOSE_FOR: usize = 500;

#[derive(Default)]
pub(super) struct Work {
    pub(super) goal: Option<String>,
    /// The file that holds the goal or the items.
    pub(super) file: Option<String>,
    pub(super) items: Option<Vec<ItemSpec>>,
    /// A plan's milestones, of which those that are not to be built count as done.
    pub(super) milestones: Option<Vec<ItemSpec>>,
    /// The id of the one that was asked for.
    pub(super) milestone: Option<String>,
    /// Whether they are from the workflow's own file, in which the run will tick them.
    pub(super) is_own_plan: bool,
    /// The Taskmaster tag that the items are under.
    pub(super) tag: Option<String>,
    /// Whether an agent is to propose dependencies, so that an ordered list can run in parallel.
    pub(super) wants_dependencies: bool,
    pub(super) notes: Vec<String>,
}

impl Project {
    pub(super) fn work(
        &self,
        request: &Request,
        workflow: &Workflow,
        branch: &str,
    ) -> Result<Work> {
        let (root, cwd) = (&self.root, &self.machine.cwd);
        if let Some((_, pick)) = workflow.picker() {
            return self.work_to_pick(request, pick);
        }
        if let Some(number) = request.issue {
            return self.work_of_issue(number);
        }
        if workflow.inputs.contains_key(inputs::MILESTONES) {
            match request.goal.as_deref().map(str::trim) {
                None => return self.planned_work(request, workflow, branch),
                Some(goal)
                    if goal.strip_prefix(['M', 'm']).unwrap_or(goal).parse::<u8>().is_ok() =>
                {
                    return Err(Refusal::error(
                        format!("`{goal}` is a milestone, not a goal"),
                        format!("use `--milestone {goal}`"),
                    ));
                }
                Some(_) => {}
            }
        }
        let file = match &request.from {
            Some(typed) => Some(work_file::locate(root, cwd, typed)?),
            None if inputs::lacks_items(request, workflow) => work_file::find(root, cwd)?,
            None => None,
        };
        match file {
            Some(file) => self.work_in(file, branch, &request.flags),
            None => Ok(Work {
                goal: request.goal.as_deref().map(|it| it.trim().to_owned()),
                ..Work::default()
            }),
        }
    }

    /// The tip of `branch`, if it exists and is not the one that is checked out.
    pub(super) fn elsewhere(&self, branch: &str) -> Result<Option<(&Repo, Oid)>> {
        let Some(repo) = &self.repo else { return Ok(None) };
        let is_current = repo.current_branch()?.as_deref() == Some(branch);
        Ok(repo.branch_tip(branch)?.filter(|_| !is_current).map(|tip| (repo, tip)))
    }

    pub(super) fn work_in(&self, file: String, branch: &str, flags: &Flags) -> Result<Work> {
        let choice = flags.choice.clone().unwrap_or_default();
        let mut list = match work_file::read(&self.root, &file, &choice)? {
            Reading::List(list) => list,
            Reading::Goal(goal) => {
                let notes = vec![format!("{file} lists no items, so its text is the goal.")];
                return Ok(Work { goal: Some(goal), file: Some(file), notes, ..Work::default() });
            }
        };
        if let Some((repo, tip)) = self.elsewhere(branch)? {
            work_file::adopt_done(repo, &tip, &file, &mut list)?;
        }
        let (tag, mut notes) = (list.tag.take(), std::mem::take(&mut list.notes));
        let is_ordered = list.is_ordered;
        let (items, left_out) = list.into_items();
        if !left_out.is_empty() {
            let reasons = left_out.iter().map(|(id, reason)| format!("{id} ({reason})"));
            notes.push(format!("Not built: {}.", some_of(reasons, 6)));
        }
        let open = items.iter().filter(|item| !item.done).count();
        // The default number of jobs is no reason to pay for a proposal.
        let jobs = flags.jobs.or(self.config.jobs.map(|count| count.0)).unwrap_or(1);
        let wants_dependencies =
            is_ordered && jobs > 1 && (2..=MOST_TO_PROPOSE_FOR).contains(&open);
        if is_ordered && open > 1 && !wants_dependencies {
            notes.push(match open > MOST_TO_PROPOSE_FOR {
                true => format!("The items go in order: an agent proposes dependencies for {MOST_TO_PROPOSE_FOR} at most. `--only` picks fewer."),
                false => "The items go in order. On a new run, `--jobs 4` has an agent propose dependencies, so that they can go in parallel.".into(),
            });
        }
        Ok(Work {
            file: Some(file),
            items: Some(items),
            tag,
            wants_dependencies,
            notes,
            ..Work::default()
        })
    }
}
