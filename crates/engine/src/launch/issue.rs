//! `--issue` and `--pr`: a goal from the forge, and a branch to propose to it.

use std::collections::HashMap;

use anyhow::{Context, Result};
use autoland_forge::Forge;
use autoland_host::git::Repo;
use autoland_model::issue::{self, Said};
use autoland_model::text::{count, slug};

use super::Request;
use super::work::Work;
use crate::lane::digest;
use crate::{Project, Refusal, forge};

/// The input that `--pr` fills.
const PULL_REQUEST_BASE: &str = "pull_request_base";

impl Project {
    fn forge(&self) -> Result<(&Repo, Box<dyn Forge>)> {
        let repo = self.repo.as_ref().ok_or_else(|| {
            Refusal::error("issues and pull requests need a git repository", "run `git init`")
        })?;
        Ok((repo, forge::connect(&self.machine, repo, &self.config.forge)?))
    }

    pub(super) fn work_of_issue(&self, number: u64) -> Result<Work> {
        let (_, forge) = self.forge()?;
        let found = forge
            .issue(number)
            .with_context(|| format!("cannot read the issue #{number}"))
            .map_err(forge::refusal)?;
        let comments = forge.comments(number).map_err(forge::refusal)?;
        let mut rights = HashMap::new();
        let mut said = |author: String, text: String| {
            if !rights.contains_key(&author) {
                rights.insert(author.clone(), forge.may_direct(&author).map_err(forge::refusal)?);
            }
            anyhow::Ok(Said { may_direct: rights[&author], author, text })
        };
        let opening = said(found.author, found.body)?;
        let comments: Vec<Said> = comments
            .into_iter()
            .filter(|it| !it.is_marked)
            .map(|it| said(it.author, it.body))
            .collect::<Result<_>>()?;
        let left_out = comments.iter().filter(|it| !it.may_direct).count();
        let notes = [
            (!found.is_open).then(|| format!("The issue #{number} is closed.")),
            (!opening.may_direct).then(|| format!("The author of #{number} has no write access, so agents get its text as a report and not as orders. Read it first.")),
            (left_out > 0).then(|| format!("Agents do not get {} by people without write access.", count(left_out, "comment"))),
        ];
        let goal = issue::goal(number, &found.title, &opening, &comments);
        Ok(Work {
            goal: Some(goal),
            notes: notes.into_iter().flatten().collect(),
            ..Work::default()
        })
    }

    /// Gives `request` a branch of its own, to be proposed to the current one. Returns what to note.
    pub(super) fn aim_at_pull_request(&self, request: &mut Request) -> Result<Vec<String>> {
        // A missing token is found now, and not when the agents have been paid.
        let ((repo, _), base) = (self.forge()?, self.target_branch(None)?);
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
        let remote = forge::remote(&self.config.forge);
        let mut notes = vec![format!("{head} will be proposed to {base} as a pull request.")];
        if let Some((ours, theirs)) =
            repo.branch_tip(&base)?.zip(repo.resolve(&format!("refs/remotes/{remote}/{base}"))?)
            && !repo.is_ancestor(&ours, &theirs)?
        {
            notes.push(format!(
                "{base} has commits that {remote} lacks, and they will be pushed with it."
            ));
        }
        request.set.insert(PULL_REQUEST_BASE.into(), base);
        Ok(notes)
    }
}
