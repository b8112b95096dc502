//! Items together with their places in the file, whatever its format.

use std::ops::Range;

use autoland_model::graph::{self, GraphFault, ItemSpec, Turn};
use autoland_model::problem::{Problem, suggestion};
use autoland_model::text::one_line;
use autoland_model::work_list::{Row, WorkList};
use foldhash::{HashMap, HashSet};

use crate::mentions::{self, Mention};
use crate::span::Edit;
use crate::status::{DoneWords, Meaning, Status};

/// Pairs of characters to compare in search of nearest ids. Each search reads every id, so with
/// no bound a file full of faults would take quadratic time.
const SUGGESTION_BUDGET: usize = 20_000_000;
const TITLE_LENGTH: usize = 72;
const MAX_ITEMS: usize = 200_000;

/// What a format's reader found. The list's rows and `places` are parallel, in file order.
#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) list: WorkList,
    pub(crate) places: Vec<Place>,
    pub(crate) problems: Vec<Problem>,
    /// The statuses whose marks wait until the file's word for "done" is known.
    statuses: Vec<(usize, Status)>,
    /// The same for items that lack a status: where the word goes, and what goes around it.
    gaps: Vec<(usize, usize, String, &'static str)>,
    mentions: Vec<(usize, Mention)>,
    blocked: Vec<usize>,
}

/// Where the parts of one item are.
#[derive(Default)]
pub(crate) struct Place {
    /// Its id, or its start if it has none.
    pub(crate) id: Range<usize>,
    /// Whether the file gives it no id, so that its position stands in.
    pub(crate) is_numbered: bool,
    /// Parallel to `depends_on`, as far as it goes.
    pub(crate) dependencies: Vec<Range<usize>>,
    /// The edits that mark it done.
    pub(crate) mark: Vec<Edit>,
}

/// The name of a group or a column. It is short, since each item under it gets a copy.
pub(crate) fn name(text: &str) -> String {
    one_line(text, 120)
}

/// One short line.
pub(crate) fn title(heading: &str, description: &str) -> String {
    one_line(if heading.is_empty() { description } else { heading }, TITLE_LENGTH)
}

/// An item with these words. Whatever its title cuts off stays whole in the description.
pub(crate) fn titled(heading: &str, description: &str) -> ItemSpec {
    let title = title(heading, description);
    let description = match [heading, description].map(|text| if text == title { "" } else { text })
    {
        [only, ""] | ["", only] => only.to_owned(),
        both => both.join("\n\n"),
    };
    ItemSpec { title, description, ..ItemSpec::default() }
}

pub(crate) fn add_paragraph(text: &mut String, paragraph: &str) {
    if !text.is_empty() && !paragraph.is_empty() {
        text.push_str("\n\n");
    }
    text.push_str(paragraph);
}

/// What the headings above an item say of it.
#[derive(Clone, Default)]
pub(crate) struct Setting {
    pub(crate) section: u32,
    pub(crate) groups: Vec<String>,
    pub(crate) meaning: Option<Meaning>,
}

impl Setting {
    pub(crate) fn apply(&self, row: &mut Row) {
        row.groups.clone_from(&self.groups);
        row.item.heading = self.groups.last().cloned().unwrap_or_default();
        (row.precedence.section, row.precedence.priority) = (self.section, i32::MAX);
    }
}

impl Place {
    /// Takes out what [`Self::depend`] put in.
    pub(crate) fn take_dependencies(
        &mut self,
        item: &mut ItemSpec,
    ) -> impl Iterator<Item = (String, Range<usize>)> + use<> {
        std::mem::take(&mut item.depends_on).into_iter().zip(std::mem::take(&mut self.dependencies))
    }

    /// Makes `item` depend on each of `named`, once.
    pub(crate) fn depend(&mut self, item: &mut ItemSpec, mut named: Vec<(String, Range<usize>)>) {
        if named.len() > 1 {
            let mut seen = HashSet::default();
            let is_new: Vec<bool> = named.iter().map(|(id, _)| seen.insert(id)).collect();
            let mut is_new = is_new.into_iter();
            named.retain(|_| is_new.next() == Some(true));
        }
        // Sized exactly: a large list has tens of thousands of these.
        self.dependencies = named.iter().map(|(_, span)| span.clone()).collect();
        item.depends_on = named.iter_mut().map(|(id, _)| std::mem::take(id)).collect();
    }
}

impl Listing {
    pub(crate) fn new(format: &'static str) -> Self {
        Self {
            list: WorkList { format, is_ordered: true, ..WorkList::default() },
            ..Self::default()
        }
    }

    /// A file that cannot be read at all.
    pub(crate) fn refused(problem: Problem) -> Self {
        Self { problems: vec![problem], ..Self::default() }
    }

    /// Notes text that names dependencies of the next item.
    pub(crate) fn mention(&mut self, mention: Mention) {
        self.mentions.push((self.places.len(), mention));
    }

    /// Has the next item marked by writing the file's word for "done" at `at`.
    pub(crate) fn expect_word(&mut self, at: usize, before: String, after: &'static str) {
        self.gaps.push((self.places.len(), at, before, after));
    }

    /// Has `status` rewritten too when the next item is marked.
    pub(crate) fn also_mark(&mut self, status: Status) {
        self.statuses
            .extend((self.places.len() <= MAX_ITEMS).then_some((self.places.len(), status)));
    }

    /// Adds an item. Marking it done will rewrite `status`, besides making the edits in `place`.
    pub(crate) fn push(
        &mut self,
        mut row: Row,
        place: Place,
        meaning: Meaning,
        status: Option<Status>,
    ) {
        if self.places.len() > MAX_ITEMS {
            return;
        }
        match meaning {
            Meaning::Done => row.item.done = true,
            Meaning::Held(reason) => row.hold = Some(reason.to_owned()),
            Meaning::Blocked => self.blocked.push(self.places.len()),
            Meaning::Planned => row.precedence.is_later = true,
            Meaning::Open => {}
        }
        row.is_begun = status.as_ref().is_some_and(|status| status.is_begun);
        self.statuses.extend(status.map(|status| (self.places.len(), status)));
        self.list.rows.push(row);
        self.places.push(place);
    }

    /// Completes the marks, once every item has been added. Only write-back needs them.
    pub(crate) fn learn_done_words(&mut self, file: &str) -> DoneWords {
        let done = DoneWords::of(file, self.statuses.iter().map(|(_, status)| status));
        for (at, status) in self.statuses.drain(..).filter(|(_, it)| it.meaning != Meaning::Done) {
            self.places[at].mark.push(status.mark(file, &done));
        }
        for (item, at, before, after) in self.gaps.drain(..) {
            if let Some(place) = self.places.get_mut(item) {
                place.mark.push(Edit::insert(at, [&before, done.alone(), after].concat()));
            }
        }
        done
    }

    /// Gives each item without an id its position, in a form that the others' ids do not have.
    pub(crate) fn number_the_rest(&mut self) {
        let is_mixed = self.places.iter().any(|place| !place.is_numbered);
        for (at, (row, place)) in self.list.rows.iter_mut().zip(&self.places).enumerate() {
            if place.is_numbered && row.item.id.is_empty() {
                row.item.id = format!("{}{}", if is_mixed { "item-" } else { "" }, at + 1);
            }
        }
    }

    /// The list if it is sound, and otherwise all its problems in file order.
    pub(crate) fn checked(mut self, file: &str) -> Result<WorkList, Vec<Problem>> {
        if self.places.len() > MAX_ITEMS {
            let problem = Problem::new(format!("it has more than {MAX_ITEMS} items"), None);
            return Err(vec![problem.help("split it, or remove the finished items")]);
        }
        self.link(file).map_err(|problem| vec![problem])?;
        let mut problems = std::mem::take(&mut self.problems);
        problems.extend(self.graph_problems());
        if !problems.is_empty() {
            problems.sort_by_key(|problem| problem.span.as_ref().map(|span| span.start));
            return Err(problems);
        }
        if self.list.is_ordered && self.list.rows.iter().all(|row| row.item.turn.is_none()) {
            self.list.rows.sort_by_cached_key(|row| row.precedence);
            for (place, row) in self.list.rows.iter_mut().enumerate() {
                row.item.turn = Some(Turn { lane: 0, place });
            }
        }
        Ok(self.list)
    }

    /// Turns mentions into dependencies. A blocked item that has none waits for something else.
    fn link(&mut self, file: &str) -> Result<(), Problem> {
        if !self.mentions.is_empty() {
            for (at, more) in
                mentions::resolve(file, &self.list.rows, &self.mentions, &mut self.problems)?
            {
                let (place, item) = (&mut self.places[at], &mut self.list.rows[at].item);
                let named = place.take_dependencies(item).chain(more).collect();
                place.depend(item, named);
            }
        }
        for &at in &self.blocked {
            let row = &mut self.list.rows[at];
            row.hold = row.item.depends_on.is_empty().then(|| "blocked".into()).or(row.hold.take());
        }
        Ok(())
    }

    fn graph_problems(&self) -> Vec<Problem> {
        let items = || self.list.rows.iter().map(|row| &row.item);
        let id_bytes: usize = items().map(|item| item.id.len() + 1).sum();
        let mut spent: usize = 0;
        let id = |item: usize| self.places[item].id.clone();
        let mut spans: HashMap<usize, HashMap<&String, &Range<usize>>> = HashMap::default();
        let mut dependency = |item: usize, on: &String| {
            let ids = self.list.rows[item].item.depends_on.iter();
            let known = spans
                .entry(item)
                .or_insert_with(|| ids.zip(&self.places[item].dependencies).collect());
            known.get(on).map_or_else(|| id(item), |span| (*span).clone())
        };
        let problem = |fault: GraphFault| {
            let (span, help) = match &fault {
                GraphFault::BadId { item } => {
                    (id(*item), "use a short id such as `core-001`".into())
                }
                GraphFault::Empty { item, .. } => {
                    (id(*item), "give it a title or a description".into())
                }
                GraphFault::Duplicate { item, .. } => {
                    (id(*item), "give this item an id of its own".into())
                }
                GraphFault::SelfReference { item, id } => {
                    (dependency(*item, id), "remove this dependency".into())
                }
                GraphFault::Cycle { item, path } => {
                    (dependency(*item, &path[1]), "remove one of these dependencies".into())
                }
                GraphFault::Unknown { item, id, missing } => {
                    spent = spent.saturating_add(id_bytes.saturating_mul(missing.len() + 1));
                    let others = items().map(|it| &it.id).filter(|other| *other != id);
                    let nearest = (spent <= SUGGESTION_BUDGET).then(|| suggestion(missing, others));
                    let help = nearest.flatten();
                    let help = help.unwrap_or("add that item, or remove this dependency".into());
                    (dependency(*item, missing), help)
                }
            };
            Problem::new(fault.to_string(), span).help(help)
        };
        graph::faults(items()).into_iter().map(problem).collect()
    }
}
