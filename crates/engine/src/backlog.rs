//! The work that a stage which picks finds on the forge: a file's rows, or issues.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use autoland_forge::Issue;
use autoland_host::git::Repo;
use autoland_model::graph::{self, GraphFault, ItemSpec};
use autoland_model::ids::Oid;
use autoland_model::issue::needed_by;
use autoland_model::pull::Cap;
use autoland_model::text::one_line;
use autoland_model::work_list::{Choice, Row, WorkList};
use autoland_sources::{Options, Reading, Tag};

use crate::Refusal;
use crate::files::read_text;
use crate::forge::Upstream;

/// Where the work comes from. The first of these that is given counts.
#[derive(Clone, Default)]
pub(crate) struct Source {
    pub(crate) pull: Option<u64>,
    /// It is built as the file's row, if one names it.
    pub(crate) issue: Option<u64>,
    pub(crate) label: Option<String>,
    pub(crate) file: Option<String>,
    pub(crate) choice: Choice,
    /// The name of the file that can pause the work.
    pub(crate) pause: Option<String>,
}

/// The files as the forge's trunk has them, or with no commit as the user's checkout does.
pub(crate) struct Shelf<'a> {
    pub(crate) root: &'a Path,
    pub(crate) commit: Option<(&'a Repo, Oid)>,
}

impl Shelf<'_> {
    fn bytes(&self, path: &str) -> Result<Option<Vec<u8>>> {
        match &self.commit {
            Some((repo, commit)) => {
                let entry = repo.entry(commit, path)?.filter(|entry| entry.is_file());
                entry.map(|entry| repo.read(&entry)).transpose()
            }
            None if !self.root.join(path).exists() => Ok(None),
            None => read_text(&self.root.join(path)).map(|text| Some(text.into_bytes())),
        }
    }

    /// The file `name` beside the work file, or else at the top.
    pub(crate) fn companion(&self, source: &Source, name: &str) -> Result<Option<String>> {
        let bytes =
            source.places(name).iter().find_map(|path| self.bytes(path).transpose()).transpose()?;
        Ok(bytes.map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
    }
}

impl Source {
    fn places(&self, name: &str) -> Vec<String> {
        let folder = self.file.as_ref().and_then(|file| file.rsplit_once('/'));
        folder
            .map(|(folder, _)| format!("{folder}/{name}"))
            .into_iter()
            .chain([name.to_owned()])
            .collect()
    }

    /// Either copy of the file pauses the work, and one that cannot be read is an error.
    pub(crate) fn pause(&self, shelf: &Shelf) -> Result<Option<Cap>> {
        for path in self.pause.iter().flat_map(|name| self.places(name)) {
            for shelf in [shelf, &Shelf { root: shelf.root, commit: None }] {
                if autoland_sources::is_paused(
                    &encoding_rs::UTF_8.decode(&shelf.bytes(&path)?.unwrap_or_default()).0,
                ) {
                    return Ok(Some(Cap::Paused(path)));
                }
            }
        }
        Ok(None)
    }

    /// Whether a person has named `item`, which is then taken whatever an earlier run made of it.
    pub(crate) fn names(&self, item: &ItemSpec) -> bool {
        self.pull.is_some()
            || self.issue.is_some()
            || self.choice.only.iter().any(|it| it.trim().eq_ignore_ascii_case(&item.id))
    }

    pub(crate) fn list(&self, upstream: Option<&Upstream>, shelf: &Shelf) -> Result<WorkList> {
        let upstream = || upstream.ok_or_else(|| Refusal::error("the forge cannot be reached", ""));
        let mut list = match (self.pull, self.issue, &self.label) {
            (Some(number), ..) => {
                let pull = upstream()?.forge.standing(number)?.pull;
                let (id, title) = (format!("pull-{number}"), one_line(&pull.title, 200));
                let item = ItemSpec { id, title, issue: Some(number), ..ItemSpec::default() };
                return Ok(list_of(vec![Row { item, ..Row::default() }]));
            }
            (_, Some(number), _) => {
                let mut list = self.rows(shelf)?;
                list.rows.retain(|row| row.item.issue == Some(number));
                if list.rows.is_empty() {
                    list.rows.push(row_of(upstream()?, &upstream()?.forge.issue(number)?)?);
                }
                list.rows.truncate(1);
                (list.rows[0].hold, list.rows[0].item.depends_on) = (None, Vec::new());
                return Ok(list);
            }
            (.., Some(label)) => labelled(upstream()?, label)?,
            _ => self.rows(shelf)?,
        };
        list.pick(&self.choice.only)
            .map_err(|problem| Refusal::error(problem.message, problem.help.unwrap_or_default()))?;
        Ok(list)
    }

    /// Why `item` is no longer to be built, if it is not.
    pub(crate) fn withdrawal(
        &self,
        upstream: &Upstream,
        shelf: &Shelf,
        item: &ItemSpec,
    ) -> Result<Option<String>> {
        let rows = self.list(Some(upstream), shelf)?.rows;
        // An id that is a position changes with the rows above it.
        let row = rows
            .iter()
            .find(|row| (&row.item.id, &row.item.title) == (&item.id, &item.title))
            .or(rows.iter().find(|row| row.item.title == item.title))
            .or(rows.iter().find(|row| row.item.id == item.id));
        Ok(match row {
            None => Some("it is no longer listed".into()),
            Some(row) if row.item.done => Some("someone else has marked it done".into()),
            Some(row) => row.hold.as_ref().map(|hold| format!("it is held back now: {hold}")),
        })
    }

    fn rows(&self, shelf: &Shelf) -> Result<WorkList> {
        let Some(file) = &self.file else { return Ok(WorkList::default()) };
        let missing = || {
            Refusal::error(
                format!("{file} is not on the branch that pull requests go into"),
                "commit it and push it, since each row is marked done there",
            )
        };
        let tag = self.choice.tag.as_deref().map(Tag::Named).unwrap_or_default();
        let reading = autoland_sources::read(
            file,
            &shelf.bytes(file)?.ok_or_else(missing)?,
            Options { tag, ..Options::default() },
        )?;
        let Reading::List(mut list) = reading else {
            return Err(Refusal::error(
                format!("{file} lists no items"),
                "give it a table or a checklist, or use `--label NAME`",
            ));
        };
        autoland_sources::add_roadmap(
            &mut list,
            &shelf.companion(self, "ROADMAP.md")?.unwrap_or_default(),
        );
        autoland_sources::add_project(
            &mut list,
            &shelf.companion(self, "PROJECT.md")?.unwrap_or_default(),
        );
        let done = list.rows.iter().filter(|row| row.item.done);
        let mut linked: HashMap<_, _> =
            done.filter_map(|row| Some((row.item.issue?, row.item.id.clone()))).collect();
        for row in list.rows.iter_mut().filter(|row| !row.item.done) {
            // Each has a pull request of its own, so only dependencies order them.
            row.item.turn = None;
            row.hold = row.hold.take().or(row.precedence.is_later.then(|| "not ready".into()));
            row.hold = row.hold.take().or(row.is_begun.then(|| "in progress".into()));
            if let Some(number) = row.item.issue.filter(|_| row.hold.is_none()) {
                let first = linked.entry(number).or_insert(row.item.id.clone());
                row.hold = (*first != row.item.id).then(|| format!("has the issue of {first}"));
            }
        }
        Ok(list)
    }
}

fn list_of(rows: Vec<Row>) -> WorkList {
    WorkList { format: "issues", rows, ..WorkList::default() }
}

fn id_of(issue: u64) -> String {
    format!("issue-{issue}")
}

/// A stranger's title could direct an agent as well as their text could.
fn row_of(upstream: &Upstream, issue: &Issue) -> Result<Row> {
    let number = issue.number;
    let title = match upstream.may_direct(&issue.author)? {
        true => one_line(&issue.title, 200),
        false => format!("Resolve issue {number}"),
    };
    let item = ItemSpec { id: id_of(number), title, issue: Some(number), ..ItemSpec::default() };
    Ok(Row { item, hold: issue.is_assigned.then(|| "assigned".into()), ..Row::default() })
}

fn labelled(upstream: &Upstream, label: &str) -> Result<WorkList> {
    let all = upstream.forge.open_issues()?;
    let wanted: Vec<&Issue> = all
        .iter()
        .filter(|issue| issue.labels.iter().any(|it| it.eq_ignore_ascii_case(label)))
        .collect();
    let open: HashSet<u64> = all.iter().map(|issue| issue.number).collect();
    let listed: HashSet<u64> = wanted.iter().map(|issue| issue.number).collect();
    let mut rows = Vec::new();
    for issue in wanted {
        let mut row = row_of(upstream, issue)?;
        for needed in
            needed_by(&issue.body).into_iter().filter(|it| open.contains(it) && *it != issue.number)
        {
            match listed.contains(&needed) {
                true => row.item.depends_on.push(id_of(needed)),
                false => row.hold = Some(format!("needs issue {needed}")),
            }
        }
        rows.push(row);
    }
    while let Some(GraphFault::Cycle { item, path }) =
        graph::faults(rows.iter().map(|row| &row.item)).pop()
    {
        rows[item].hold = Some(format!("is in a cycle: {}", path.join(" -> ")));
        rows[item].item.depends_on.clear();
    }
    Ok(list_of(rows))
}
