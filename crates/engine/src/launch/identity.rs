//! Which run a command means: its name, and the stored run that has it.

use anyhow::Result;
use autoland_journal::{RunFolder, Store};
use autoland_model::ids::run_branch;
use autoland_model::run::Run;
use autoland_model::text::slug;

use super::Request;
use super::work::Work;
use crate::Project;
use crate::digest::digest;

/// What all runs of `request`'s command are called.
pub(super) fn name(request: &Request, branch: &str, work: &Work) -> Result<String> {
    let Work { goal, file, tag, milestone, .. } = work;
    let (issue, pull) = (request.issue.map(|it| format!("issue {it}")), request.pull);
    let issue = issue.or(pull.map(|it| format!("pull {it}")));
    let stem = file.as_deref().and_then(|path| std::path::Path::new(path).file_stem()?.to_str());
    // An issue's text can change, and it is still the same run.
    let typed_goal = issue.as_deref().or(goal.as_deref().filter(|_| file.is_none()));
    let subject = typed_goal.or(milestone.as_deref()).or(stem);
    let mut identity =
        serde_json::to_vec(&(&request.workflow, branch, typed_goal, file, &request.set))?;
    identity.extend(tag.iter().chain(milestone).flat_map(|tag| tag.bytes()));
    let words = Some(slug(subject.unwrap_or(""), 24)).filter(|words| !words.is_empty());
    let words = words.unwrap_or_else(|| slug(&request.workflow, 30));
    Ok(format!("{words}-{}", digest(&identity, 6)))
}

impl Project {
    /// The latest run called `name`, unless it `is_over`. Later ones are `name-2`, `name-3` and so on.
    pub(super) fn find_run(
        &self,
        name: &str,
        is_over: impl Fn(&Run, bool) -> Result<bool>,
    ) -> Result<(String, Option<Run>)> {
        let Some(repo) = &self.repo else { return Ok((name.to_owned(), None)) };
        let store = Store::new(repo.git_dir());
        let id =
            |number: usize| if number == 1 { name.to_owned() } else { format!("{name}-{number}") };
        let number_of = |folder: &RunFolder| match folder.id().strip_prefix(name)? {
            "" => Some(1),
            rest => rest.strip_prefix('-')?.parse().ok(),
        };
        let mut next = 1;
        if let Some(number) = store.runs()?.iter().filter_map(number_of).max() {
            let folder = store.run(&id(number));
            let run = folder.open()?.replay()?;
            // One that never reached a stage has nothing to keep, not even its workflow.
            if run.visits.is_empty() {
                return Ok((id(number), None));
            }
            let has_orders = !folder.open()?.orders(run.last_order)?.is_empty();
            if !is_over(&run, has_orders)? || folder.engine().is_some() {
                return Ok((id(number), Some(run)));
            }
            next = number + 1;
        }
        while repo.branch_tip(&run_branch(&id(next)))?.is_some() {
            next += 1;
        }
        Ok((id(next), None))
    }
}
