//! Checks work that no run made: the snapshots of a person's own conversation.

use std::sync::Arc;

use anyhow::Result;
use autoland_checks::DependenciesIn;
use autoland_model::check::Check;
use autoland_model::ids::Oid;
use autoland_model::stop_gate::Outcomes;

use super::Hand;

impl Hand<'_> {
    /// One run of each of `checks` on `commit`.
    pub(crate) fn outcomes(&self, checks: &[Check], commit: &Oid) -> Result<Outcomes> {
        let subject = self.subject(commit)?;
        let run =
            |check: &Check| Ok((check.clone(), Arc::clone(&self.runs(check, &subject, 1)?[0])));
        checks.iter().map(run).collect()
    }

    /// A commit with the source of `base` and the test material of `work`.
    pub(crate) fn tests_alone(&self, base: &Oid, work: &Oid, checks: &[Check]) -> Result<Oid> {
        Ok(self.split(base, work, checks, DependenciesIn::Red)?.red)
    }

    /// The files of code, other than tests, that differ between two commits.
    pub(crate) fn changed_code(
        &self,
        [old, new]: [&Oid; 2],
        checks: &[Check],
    ) -> Result<Vec<String>> {
        let changes = self.shop.inspector(checks)?.changes(old, new)?.into_iter();
        let code = changes.filter(|it| it.touch.source && !it.touch.document && !it.protected);
        Ok(code.map(|change| change.path).collect())
    }
}
