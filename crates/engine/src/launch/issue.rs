//! `--issue` and `--pr`: a goal from the forge, and a branch to propose to it.

use anyhow::Result;
use autoland_host::git::Repo;
use autoland_model::ids::Oid;
use autoland_model::text::slug;
use autoland_steps::Cancel;

use super::Request;
use super::work::Work;
use crate::digest::digest;
use crate::forge::{self, Reading, Upstream};
use crate::{Project, Refusal};

/// The input that `--pr` fills.
pub(super) const PULL_REQUEST_BASE: &str = "pull_request_base";

impl Project {
    pub(super) fn upstream(&self) -> Result<(&Repo, &Upstream)> {
        let repo = self.repo.as_ref().ok_or_else(|| {
            Refusal::error("issues and pull requests need a git repository", "run `git init`")
        })?;
        if self.upstream.get().is_none() {
            drop(self.upstream.set(Upstream::connect(
                &self.machine,
                repo,
                &self.config.forge,
                Cancel::default(),
            )?));
        }
        Ok((repo, self.upstream.get().expect("it was just set")))
    }

    pub(super) fn work_of_issue(&self, number: u64) -> Result<Work> {
        let Reading { text, notes } =
            self.upstream()?.1.read_issue(number).map_err(forge::refusal)?;
        Ok(Work { goal: Some(text), notes, ..Work::default() })
    }

    /// Gives `request` a branch of its own, to be proposed to the current one.
    pub(super) fn aim_at_pull_request(&self, request: &mut Request) -> Result<()> {
        let base = self.target_branch(None)?;
        let subject = request
            .goal
            .clone()
            .or(request.from.as_ref().map(|file| file.display().to_string()))
            .unwrap_or("work".into());
        let head = request.branch.get_or_insert_with(|| match request.issue {
            Some(number) => format!("feat/issue-{number}"),
            None => format!("feat/{}-{}", slug(&subject, 30), digest(subject.as_bytes(), 4)),
        });
        if *head == base {
            return Err(Refusal::error(
                format!("a pull request from {base} cannot go into {base}"),
                "switch to the branch that it is for, or name another with `--branch`",
            ));
        }
        request.set.insert(PULL_REQUEST_BASE.into(), base);
        Ok(())
    }

    /// Finds what would keep `head` from being proposed before any agent is paid. Returns what to note.
    pub(super) fn rehearse_proposal(&self, head: &str, base: &str) -> Result<Vec<String>> {
        let (repo, upstream) = self.upstream()?;
        let mut notes = vec![format!(
            "{head} is proposed to {base} as a pull request, once every item has landed."
        )];
        let [head_tip, base_tip] = [repo.branch_tip(head)?, repo.branch_tip(base)?];
        // A commit that has not been fetched is in no branch here.
        let holds = |tip: Option<&Oid>, commit: &Oid| {
            tip.is_some_and(|tip| repo.is_ancestor(commit, tip).unwrap_or(false))
        };
        let start = head_tip.as_ref().or(base_tip.as_ref());
        if let Some(remote) = &upstream.remote {
            let [their_base, their_head] = upstream.tips([base, head]).map_err(forge::refusal)?;
            let Some(theirs) = their_base else {
                return Err(Refusal::error(
                    format!("{remote} has no branch {base} to propose to"),
                    "push it, or switch to the branch that the pull request is for",
                ));
            };
            if their_head.is_some_and(|theirs| !holds(start, &theirs)) {
                return Err(Refusal::error(
                    format!("{head} on {remote} has commits that you lack"),
                    format!(
                        "`git fetch {remote} {head}:{head}` builds on them, and `--branch NAME` starts afresh"
                    ),
                ));
            }
            if head_tip.is_none() && holds(start, &theirs) && start != Some(&theirs) {
                notes.push(format!(
                    "{base} has commits that {remote} lacks, and they will be pushed with it."
                ));
            }
        }
        let is_open = upstream.forge.pull_from(head).map_err(forge::refusal)?.is_some();
        if let Some(base_tip) =
            base_tip.filter(|tip| head_tip.is_some() && !holds(head_tip.as_ref(), tip))
        {
            if !is_open {
                return Err(Refusal::error(
                    format!(
                        "{head} lacks commits of {base}, and has no open pull request, so it may have been merged"
                    ),
                    format!(
                        "`--branch NAME` starts afresh, or merge {} into it first",
                        base_tip.short()
                    ),
                ));
            }
            notes
                .push(format!("Agents build on {head}, which lacks the latest commits of {base}."));
        }
        Ok(notes)
    }
}
