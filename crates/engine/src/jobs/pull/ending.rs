//! What it means that a pull request is merged, closed, or aimed at another branch.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use autoland_forge::{Standing, State, Unavailable};
use autoland_model::check::Check;
use autoland_model::ids::Oid;
use autoland_model::ledger::{self, Demands};
use autoland_model::pull::News;

use super::Dossier;
use crate::forge::Upstream;
use crate::jobs::Hand;

impl Hand<'_> {
    /// `None` while it is open, and for the run's branch.
    pub(super) fn ending(
        &self,
        upstream: &Upstream,
        standing: &Standing,
        dossier: &Dossier,
    ) -> Result<Option<News>> {
        let (Standing { pull, state, .. }, base) = (standing, &self.shop.charter.branch);
        Ok(Some(match state {
            _ if pull.base != *base => {
                News::GivenUp(format!("its base is {} now, and not {base}", pull.base))
            }
            State::Open(_) => return Ok(None),
            State::Closed => News::GivenUp(format!("#{} was closed without a merge", pull.number)),
            State::Merged(commit) => {
                let submission = &dossier.submission;
                let tested = submission.offer.as_ref().map(|offer| offer.tested.tree());
                let warning =
                    self.audit_merge(upstream, standing, commit, tested, &dossier.checks)?;
                News::Merged { commit: commit.clone(), berth: None, warning }
            }
        }))
    }

    /// A forge pins the head of a merge, but not its base. So a merged tree that is not the
    /// `tested` one is checked now, and this says what came of that.
    pub(super) fn audit_merge(
        &self,
        upstream: &Upstream,
        standing: &Standing,
        commit: &Oid,
        tested: Option<&Oid>,
        checks: &[Check],
    ) -> Result<Option<String>> {
        let (repo, pull) = (&self.shop.repo, &standing.pull);
        let Some(tested) = tested else { return Ok(None) };
        upstream.fetch(&pull.base)?;
        ensure!(
            repo.has_commit(commit)?,
            Unavailable(format!("{} does not show its merge of #{} yet", pull.base, pull.number))
        );
        let merged = self.subject(commit)?;
        if merged.tree == *tested {
            return Ok(None);
        }
        let before = self.subject(&repo.read_commit(commit)?.parents[0])?;
        let comparisons = self.compare([checks, &[]], [&before, &merged], &BTreeSet::new())?;
        let result = match ledger::judge(
            &merged.tree,
            &comparisons,
            &Demands { only_documents: true, ..Demands::default() },
        ) {
            Ok(_) => "They pass.".to_owned(),
            Err(rejection) => {
                format!("They FAIL, so {} needs a look: {}.", pull.base, rejection.headline)
            }
        };
        Ok(Some(format!(
            "{} was merged as {}, which is not the tree that was tested, so the checks were run on it. {result}",
            pull.url,
            commit.short()
        )))
    }
}
