//! Items together with their places in the file, whatever its format.

use std::ops::Range;

use autoland_model::graph::{self, GraphFault, ItemSpec, Turn};
use autoland_model::problem::{Problem, suggestion};
use autoland_model::text::one_line;
use autoland_model::work_list::{Row, WorkList};
use foldhash::{HashMap, HashSet};

use crate::status::{DoneWords, Meaning, Status};

/// Pairs of characters to compare in search of nearest ids. Each search reads every id, so with
/// no bound a file full of faults would take quadratic time.
const SUGGESTION_BUDGET: usize = 20_000_000;
const TITLE_LENGTH: usize = 72;
pub(crate) const MAX_ITEMS: usize = 200_000;

/// What a format's reader found. The list's rows and `places` are parallel, in file order.
#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) list: WorkList,
    pub(crate) places: Vec<Place>,
    pub(crate) problems: Vec<Problem>,
    /// The statuses whose marks wait until the file's word for "done" is known.
    statuses: Vec<(usize, Status)>,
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

/// Text to put in place of a span, which is empty for an insertion.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Edit {
    pub(crate) span: Range<usize>,
    pub(crate) text: String,
}

impl Edit {
    pub(crate) fn new(span: Range<usize>, text: impl Into<String>) -> Self {
        Self { span, text: text.into() }
    }

    pub(crate) fn insert(at: usize, text: impl Into<String>) -> Self {
        Self::new(at..at, text)
    }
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

/// Gives `row`, whose dependencies are known, what its status means.
pub(crate) fn apply_meaning(row: &mut Row, meaning: Meaning) {
    match meaning {
        Meaning::Done => row.item.done = true,
        Meaning::Held(reason) => row.hold = Some(reason.to_owned()),
        Meaning::Blocked if row.item.depends_on.is_empty() => row.hold = Some("blocked".into()),
        Meaning::Planned => row.precedence.is_later = true,
        Meaning::Open | Meaning::Blocked => {}
    }
}

impl Place {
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

    /// Adds an item. Marking it done will rewrite `status`, besides making the edits in `place`.
    pub(crate) fn push(&mut self, row: Row, place: Place, status: Option<Status>) {
        if self.places.len() > MAX_ITEMS {
            return;
        }
        self.statuses.extend(status.map(|status| (self.places.len(), status)));
        self.list.rows.push(row);
        self.places.push(place);
    }

    /// Completes the marks, once every item has been added.
    pub(crate) fn learn_done_words(&mut self, file: &str) -> DoneWords {
        let done = DoneWords::of(file, self.statuses.iter().map(|(_, status)| status));
        for (at, status) in self.statuses.drain(..).filter(|(_, it)| it.meaning != Meaning::Done) {
            self.places[at].mark.extend(status.mark(file, &done));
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
    pub(crate) fn checked(mut self) -> Result<WorkList, Vec<Problem>> {
        if self.places.len() > MAX_ITEMS {
            let problem = Problem::new(format!("it has more than {MAX_ITEMS} items"), None);
            return Err(vec![problem.help("split it, or remove the finished items")]);
        }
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
