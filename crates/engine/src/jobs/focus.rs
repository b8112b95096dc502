//! Runs only the tests that bear on one task, where the runner can select them.

use anyhow::Result;
use autoland_model::check::Check;
use autoland_model::ids::Oid;
use autoland_model::ledger::{self, Comparison, Demands};
use autoland_model::task::Draft;

use super::Hand;
use super::checker::Subject;
use crate::trees::CommitTree;

/// What a task has changed, by side.
pub(super) struct Focus {
    tree: CommitTree,
    tests: Vec<String>,
    sources: Vec<String>,
}

impl Hand<'_> {
    /// For `commit`, which is `draft`'s red one or its work.
    pub(super) fn focus(&self, draft: &Draft, commit: &Oid, checks: &[Check]) -> Result<Focus> {
        let changes = self.shop.inspector(checks)?.changes(&draft.base, commit)?;
        let (mut tests, mut sources) = (Vec::new(), Vec::new());
        for change in changes {
            tests.extend(change.touch.tests.then(|| change.path.clone()));
            sources.extend((change.touch.source && *commit != draft.red).then_some(change.path));
        }
        Ok(Focus { tree: CommitTree::read(&self.shop.repo, commit)?, tests, sources })
    }

    /// Compares one run of `part`, from [`Focus::limit`], with the whole `check` before the change.
    pub(super) fn compare_part(
        &self,
        check: &Check,
        part: Option<Check>,
        [before, after]: [&Subject; 2],
    ) -> Result<Option<Comparison>> {
        let Some(part) = part else { return Ok(None) };
        let (part, whole) = (self.runs(&part, after, 1)?, self.runs(check, before, 1)?);
        Ok(ledger::settle_part(check, &whole[0], &part[0]))
    }

    /// The same, if it meets `demands`. Only a whole run can refuse an item: its agent would never
    /// find a failure that shows in a part alone.
    pub(super) fn pass_part(
        &self,
        check: &Check,
        part: Option<Check>,
        sides: [&Subject; 2],
        demands: &Demands,
    ) -> Result<Option<Comparison>> {
        let demands = Demands { is_partial: true, ..demands.clone() };
        let passes = |it: &Comparison| ledger::assess(std::slice::from_ref(it), &demands).is_ok();
        Ok(self.compare_part(check, part, sides)?.filter(passes))
    }
}

impl Focus {
    /// `check`, limited to the task's own and related tests, if it can be.
    pub(super) fn limit(&self, check: &Check) -> Option<Check> {
        let [tests, sources] =
            [&self.tests, &self.sources].map(|paths| Vec::from_iter(paths.iter().map(|it| &**it)));
        autoland_checks::focused(check, &self.tree, &tests, &sources)
    }
}
