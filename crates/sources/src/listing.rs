//! Items together with their places in the file, whatever its format.

use std::collections::HashMap;
use std::ops::Range;

use autoland_model::graph::{self, GraphFault, ItemSpec};
use autoland_model::problem::{Problem, suggestion};

/// Pairs of characters to compare in search of nearest ids. Each search reads every id, so with
/// no bound a file full of faults would take quadratic time.
const SUGGESTION_BUDGET: usize = 20_000_000;

/// What a format's reader found. `items` and `places` are parallel, in file order.
#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) items: Vec<ItemSpec>,
    pub(crate) places: Vec<Place>,
    pub(crate) problems: Vec<Problem>,
}

/// Where the parts of one item are.
pub(crate) struct Place {
    /// Its id, or its start if it has none.
    pub(crate) id: Range<usize>,
    pub(crate) dependencies: HashMap<String, Range<usize>>,
    /// The edit that marks it done.
    pub(crate) mark: Edit,
}

/// Text to put in place of a span, which is empty for an insertion.
pub(crate) struct Edit {
    pub(crate) span: Range<usize>,
    pub(crate) text: String,
}

impl Listing {
    /// The listing if it is sound, and otherwise all its problems in file order.
    pub(crate) fn checked(mut self) -> Result<Self, Vec<Problem>> {
        let mut problems = std::mem::take(&mut self.problems);
        let id_bytes: usize = self.items.iter().map(|item| item.id.len() + 1).sum();
        let mut spent: usize = 0;
        for fault in graph::faults(&self.items) {
            let (span, help) = match &fault {
                GraphFault::BadId { item } => {
                    (self.id(*item), "use a short id such as `core-001`".into())
                }
                GraphFault::Empty { item, .. } => {
                    (self.id(*item), "give it a title or a description".into())
                }
                GraphFault::Duplicate { item, .. } => {
                    (self.id(*item), "give this item an id of its own".into())
                }
                GraphFault::SelfReference { item, id } => {
                    (self.dependency(*item, id), "remove this dependency".into())
                }
                GraphFault::Cycle { item, path } => {
                    (self.dependency(*item, &path[1]), "remove one of these dependencies".into())
                }
                GraphFault::Unknown { item, id, missing } => {
                    spent = spent.saturating_add(id_bytes.saturating_mul(missing.len() + 1));
                    let others = self.items.iter().map(|it| &it.id).filter(|other| *other != id);
                    let nearest = (spent <= SUGGESTION_BUDGET).then(|| suggestion(missing, others));
                    let help = nearest.flatten();
                    let help = help.unwrap_or("add that item, or remove this dependency".into());
                    (self.dependency(*item, missing), help)
                }
            };
            problems.push(Problem::new(fault.to_string(), span).help(help));
        }
        problems.sort_by_key(|problem| problem.span.as_ref().map(|span| span.start));
        if problems.is_empty() { Ok(self) } else { Err(problems) }
    }

    fn id(&self, item: usize) -> Range<usize> {
        self.places[item].id.clone()
    }

    fn dependency(&self, item: usize, id: &str) -> Range<usize> {
        self.places[item].dependencies.get(id).cloned().unwrap_or_else(|| self.id(item))
    }
}
