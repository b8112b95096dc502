//! The forge with no server: Markdown files under `.autoland/forge`, and the repository's branches.

mod fences;
mod list;
mod pulls;
mod sheet;
mod shelf;
mod views;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use autoland_host::git::Repo;
use autoland_model::ids::Oid;
use sheet::{Note, Sheet};
use shelf::{Filed, Shelf};
use views::comment_at;

use crate::{
    Check, Ci, Comment, Forge, Issue, Kind, Merge, Merged, NewIssue, NewPull, Pull, Remark,
    Reviews, Standing, names,
};

/// The author of what autoland writes.
const SELF: &str = "autoland";

pub(crate) struct Local {
    root: PathBuf,
    folder: PathBuf,
    issues: Shelf,
    pulls: Shelf,
}

impl Local {
    pub(crate) fn new(root: &Path) -> Self {
        let folder = root.join(".autoland/forge");
        let (issues, pulls) = (Shelf(folder.join("issues")), Shelf(folder.join("pulls")));
        Self { root: root.into(), folder, issues, pulls }
    }

    fn repo(&self) -> Result<Repo> {
        Repo::discover(&self.root)?.context("pull requests need a git repository")
    }

    /// Keeps other writers out until it is dropped, in this process and in others.
    fn lock(&self) -> Result<File> {
        fs_err::create_dir_all(&self.folder)?;
        let folder = File::open(&self.folder)?;
        folder.lock().with_context(|| format!("cannot lock {}", self.folder.display()))?;
        // Once committed on one branch, these files would be gone on any other.
        if !self.folder.join(".gitignore").exists() {
            fs_err::write(self.folder.join(".gitignore"), "*\n")?;
        }
        Ok(folder)
    }

    fn start(&self, shelf: &Shelf) -> Result<Filed> {
        let highest = self.issues.highest()?.max(self.pulls.highest()?);
        let number = highest.checked_add(1).context("no number is left")?;
        let mut sheet = Sheet::default();
        sheet.set("state", "open");
        sheet.set("author", SELF);
        Ok(Filed { number, path: shelf.path_for(number), sheet })
    }

    fn pull(&self, number: u64) -> Result<Filed> {
        self.pulls.get(number)?.with_context(|| format!("there is no pull request #{number}"))
    }

    fn either(&self, number: u64) -> Result<Filed> {
        match (self.issues.get(number)?, self.pulls.get(number)?) {
            (Some(filed), None) | (None, Some(filed)) => Ok(filed),
            (Some(issue), Some(_)) => bail!(
                "#{number} is a pull request too; give {} a number that is free",
                issue.path.display()
            ),
            (None, None) => bail!(crate::NoIssue(format!(
                "there is no issue #{number}; write it in {}",
                self.issues.path_for(number).display()
            ))),
        }
    }

    /// Changes the sheet that `find` gives, and saves it if that made a difference.
    fn edit(&self, find: impl Fn() -> Result<Filed>, change: impl Fn(&mut Sheet)) -> Result<()> {
        let _lock = self.lock()?;
        let mut filed = find()?;
        let before = filed.sheet.render();
        change(&mut filed.sheet);
        if filed.sheet.render() == before { Ok(()) } else { filed.save() }
    }

    fn open_pull(&self, repo: &Repo, is_it: impl Fn(&Sheet) -> bool) -> Result<Option<Filed>> {
        for filed in self.pulls.all()? {
            if filed.sheet.is_open() && is_it(&filed.sheet) {
                let tip = repo.branch_tip(&filed.pull()?.base)?;
                if pulls::merged(repo, &filed, tip.as_ref())?.is_none() {
                    return Ok(Some(filed));
                }
            }
        }
        Ok(None)
    }
}

impl Forge for Local {
    fn kind(&self) -> Kind {
        Kind::Local
    }

    fn issue(&self, number: u64) -> Result<Issue> {
        let filed = self.either(number)?;
        ensure!(
            filed.path.starts_with(&self.issues.0),
            crate::NoIssue(format!("#{number} is a pull request, not an issue"))
        );
        let issue = filed.issue();
        ensure!(!issue.title.is_empty(), "{} has no title; write one on its first line", issue.url);
        Ok(issue)
    }

    /// A file with no title yet is still being written.
    fn open_issues(&self) -> Result<Vec<Issue>> {
        let all = self.issues.all()?.into_iter().map(|filed| filed.issue());
        Ok(all.filter(|issue| issue.is_open && !issue.title.is_empty()).collect())
    }

    fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let notes = self.either(number)?.sheet.notes;
        let comments = notes.iter().enumerate().filter(|(_, note)| note.verdict.is_none());
        Ok(comments.map(|(place, note)| comment_at(place, note)).collect())
    }

    fn own_comment(&self, number: u64, marker: &str) -> Result<Option<Comment>> {
        let filed = self.either(number)?;
        Ok(filed.own_note(marker).map(|place| comment_at(place, &filed.sheet.notes[place])))
    }

    /// Whoever wrote in these files could write in the checkout.
    fn may_direct(&self, _login: &str) -> Result<bool> {
        Ok(true)
    }

    fn pull_from(&self, head: &str) -> Result<Option<Pull>> {
        let open = self.open_pull(&self.repo()?, |sheet| sheet.field("head") == Some(head))?;
        open.map(|filed| filed.pull()).transpose()
    }

    fn last_pull_from(&self, head: &str) -> Result<Option<Pull>> {
        let all = self.pulls.all()?;
        all.iter()
            .rfind(|filed| filed.sheet.field("head") == Some(head))
            .map(Filed::pull)
            .transpose()
    }

    fn propose(&self, marker: &str, new: &NewPull) -> Result<Pull> {
        let repo = self.repo()?;
        let tip =
            |name| repo.branch_tip(name)?.with_context(|| format!("there is no branch {name}"));
        let (head, _) = (tip(&new.head)?, tip(&new.base)?);
        let _lock = self.lock()?;
        let mut filed = match self.open_pull(&repo, |sheet| sheet.holds(marker))? {
            Some(old) => old,
            None => {
                let mut filed = self.start(&self.pulls)?;
                filed.sheet.set("draft", &new.is_draft.to_string());
                filed.sheet.set("head", &new.head);
                filed
            }
        };
        filed.sheet.set("base", &new.base);
        filed.sheet.set(pulls::LAST_HEAD, &head.0);
        new.ensure_continues(filed.number, &filed.pull()?.head)?;
        filed.sheet.rewrite(marker, &new.title, &new.body);
        filed.save()?;
        filed.pull()
    }

    fn comment(&self, number: u64, marker: &str, body: &str) -> Result<Comment> {
        let _lock = self.lock()?;
        let mut filed = self.either(number)?;
        let old = filed.own_note(marker);
        let notes = &mut filed.sheet.notes;
        let place = old.unwrap_or_else(|| {
            notes.push(Note::comment(SELF));
            notes.len() - 1
        });
        notes[place].text = sheet::stored(marker, body);
        filed.save()?;
        Ok(comment_at(place, &filed.sheet.notes[place]))
    }

    fn file_issue(&self, marker: &str, issue: &NewIssue) -> Result<Issue> {
        let _lock = self.lock()?;
        let mut all = self.issues.all()?.into_iter();
        let old = all.find(|filed| filed.sheet.is_open() && filed.sheet.holds(marker));
        let mut filed = old.map_or_else(|| self.start(&self.issues), Ok)?;
        filed.sheet.rewrite(marker, &issue.title, &issue.body);
        filed.sheet.add("labels", issue.labels.iter().map(String::as_str));
        if let Some(milestone) = &issue.milestone {
            filed.sheet.set("milestone", milestone);
        }
        filed.save()?;
        Ok(filed.issue())
    }

    fn label(&self, number: u64, labels: &[String]) -> Result<()> {
        self.edit(|| self.either(number), |it| it.add("labels", labels.iter().map(String::as_str)))
    }

    fn unlabel(&self, number: u64, label: &str) -> Result<()> {
        self.edit(|| self.either(number), |sheet| sheet.remove("labels", label))
    }

    fn close_issue(&self, number: u64) -> Result<()> {
        if !self.issue(number)?.is_open {
            return Ok(());
        }
        self.edit(|| self.either(number), |sheet| sheet.set("state", "closed"))
    }

    fn standing(&self, number: u64) -> Result<Standing> {
        pulls::standing(&self.repo()?, &self.pull(number)?)
    }

    /// Nothing runs here but the engine's own checks.
    fn ci(&self, _commit: &Oid) -> Result<Ci> {
        Ok(Ci::default())
    }

    fn ci_log(&self, _check: &Check) -> Result<String> {
        Ok(String::new())
    }

    fn reviews(&self, number: u64) -> Result<Reviews> {
        Ok(self.pull(number)?.reviews())
    }

    fn remarks(&self, number: u64) -> Result<Vec<Remark>> {
        Ok(self.pull(number)?.remarks())
    }

    /// A file has no threads.
    fn resolved_remarks(&self, _number: u64) -> Result<BTreeSet<String>> {
        Ok(BTreeSet::new())
    }

    fn reply(&self, number: u64, to: &Remark, marker: &str, body: &str) -> Result<()> {
        self.comment(number, marker, &to.answered(body)).map(drop)
    }

    fn resolve(&self, _number: u64, _remark: &str) -> Result<()> {
        Ok(())
    }

    fn mark_ready(&self, number: u64) -> Result<()> {
        self.edit(|| self.pull(number), |sheet| sheet.set("draft", "false"))
    }

    fn request_reviews(&self, number: u64, logins: &[String]) -> Result<()> {
        let wanted = names::to_ask(logins, &self.pull(number)?.issue().author, &[]);
        self.edit(|| self.pull(number), |sheet| sheet.add("reviewers", wanted.iter().copied()))
    }

    fn delete_branch(&self, branch: &str, head: &Oid) -> Result<()> {
        let repo = self.repo()?;
        let is_base = self.open_pull(&repo, |sheet| sheet.field("base") == Some(branch))?.is_some();
        if is_base || repo.branch_tip(branch)?.as_ref() != Some(head) {
            return Ok(());
        }
        if let Some(pull) = self.last_pull_from(branch)? {
            self.edit(|| self.pull(pull.number), |sheet| sheet.set(pulls::LAST_HEAD, &head.0))?;
        }
        repo.delete_branch(branch, head).map(drop)
    }

    fn merge(&self, number: u64, merge: &Merge) -> Result<Merged> {
        let _lock = self.lock()?;
        pulls::merge(&self.repo()?, &mut self.pull(number)?, merge)
    }
}
