//! The forge with no server: Markdown files under `.autoland/forge`, and the repository's branches.

mod pulls;
mod sheet;
mod shelf;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use autoland_host::git::Repo;
use autoland_model::ids::Oid;
use sheet::{Note, Sheet};
use shelf::{Filed, Shelf};

use crate::{
    Ci, Comment, Forge, Issue, Kind, Merge, Merged, NewPull, Pull, Review, Reviews, Standing,
    marker,
};

/// The author of what autoland writes, and of a file that names none.
const SELF: &str = "autoland";
const UNNAMED: &str = "local";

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
            (None, None) => bail!(
                "there is no issue #{number}; write it in {}",
                self.issues.path_for(number).display()
            ),
        }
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

impl Filed {
    fn issue(&self) -> Issue {
        let (title, body) = self.sheet.title_and_body();
        let author = self.sheet.field("author").unwrap_or(UNNAMED).into();
        let (url, is_open) = (self.path.display().to_string(), self.sheet.is_open());
        Issue { number: self.number, title, body, author, url, is_open }
    }

    fn pull(&self) -> Result<Pull> {
        let Issue { number, title, body, author, url, .. } = self.issue();
        let branch = |name| {
            let branch = self.sheet.field(name).map(str::to_owned);
            branch.with_context(|| format!("{url} has no `{name}` in its front matter"))
        };
        let (head, base) = (branch("head")?, branch("base")?);
        let is_draft = self.sheet.says("draft", &["true", "yes"]);
        Ok(Pull { number, url, title, body, author, head, base, is_draft })
    }

    fn reviews(&self) -> Reviews {
        let review = |note: &Note| {
            let (author, body) = (note.author.clone(), note.body());
            Some(Review { author, verdict: note.verdict?, body, commit: None })
        };
        Reviews { all: self.sheet.notes.iter().filter_map(review).collect() }
    }
}

/// A comment's id is its place in the file.
fn comment_at(place: usize, note: &Note) -> Comment {
    let (author, is_marked) = (note.author.clone(), marker::holds_any(&note.text));
    Comment { id: place as u64 + 1, author, body: note.body(), is_marked }
}

impl Forge for Local {
    fn kind(&self) -> Kind {
        Kind::Local
    }

    fn issue(&self, number: u64) -> Result<Issue> {
        let filed = self.either(number)?;
        ensure!(
            filed.path.starts_with(&self.issues.0),
            "#{number} is a pull request, not an issue"
        );
        let issue = filed.issue();
        ensure!(!issue.title.is_empty(), "{} has no title; write one on its first line", issue.url);
        Ok(issue)
    }

    fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let notes = self.either(number)?.sheet.notes;
        let comments = notes.iter().enumerate().filter(|(_, note)| note.verdict.is_none());
        Ok(comments.map(|(place, note)| comment_at(place, note)).collect())
    }

    /// Whoever wrote in these files could write in the checkout.
    fn may_direct(&self, _login: &str) -> Result<bool> {
        Ok(true)
    }

    fn pull_from(&self, head: &str) -> Result<Option<Pull>> {
        let open = self.open_pull(&self.repo()?, |sheet| sheet.field("head") == Some(head))?;
        open.map(|filed| filed.pull()).transpose()
    }

    fn propose(&self, marker: &str, new: &NewPull) -> Result<Pull> {
        let repo = self.repo()?;
        for branch in [&new.head, &new.base] {
            ensure!(repo.branch_tip(branch)?.is_some(), "there is no branch {branch}");
        }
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
        new.ensure_continues(filed.number, &filed.pull()?.head)?;
        filed.sheet.rewrite(marker, &new.title, &new.body);
        filed.save()?;
        filed.pull()
    }

    fn comment(&self, number: u64, marker: &str, body: &str) -> Result<Comment> {
        let _lock = self.lock()?;
        let mut filed = self.either(number)?;
        let notes = &mut filed.sheet.notes;
        let is_ours = |note: &Note| note.author == SELF && marker::holds(&note.text, marker);
        let place = notes.iter().position(is_ours).unwrap_or_else(|| {
            notes.push(Note::comment(SELF));
            notes.len() - 1
        });
        notes[place].text = sheet::stored(marker, body);
        filed.save()?;
        Ok(comment_at(place, &filed.sheet.notes[place]))
    }

    fn file_issue(&self, marker: &str, title: &str, body: &str) -> Result<Issue> {
        let _lock = self.lock()?;
        let mut all = self.issues.all()?.into_iter();
        let old = all.find(|filed| filed.sheet.is_open() && filed.sheet.holds(marker));
        let mut filed = old.map_or_else(|| self.start(&self.issues), Ok)?;
        filed.sheet.rewrite(marker, title, body);
        filed.save()?;
        Ok(filed.issue())
    }

    fn standing(&self, number: u64) -> Result<Standing> {
        pulls::standing(&self.repo()?, &self.pull(number)?)
    }

    /// Nothing runs here but the engine's own checks.
    fn ci(&self, _commit: &Oid) -> Result<Ci> {
        Ok(Ci::default())
    }

    fn reviews(&self, number: u64) -> Result<Reviews> {
        Ok(self.pull(number)?.reviews())
    }

    fn merge(&self, number: u64, merge: &Merge) -> Result<Merged> {
        let _lock = self.lock()?;
        pulls::merge(&self.repo()?, &mut self.pull(number)?, merge)
    }
}
