//! A task's subtasks are its steps. What they need of another task, the task needs.

use std::ops::Range;

use foldhash::HashSet;

use super::object::{Object, prose, values};
use crate::field::Field;
use crate::listing::Listing;
use crate::status::{self, Meaning};

#[derive(Default)]
pub(super) struct Subtasks {
    pub(super) steps: Vec<String>,
    /// Subtasks such as `2.1` that the unfinished ones depend on. A bare number is a sibling.
    pub(super) needs: Vec<(String, Range<usize>)>,
}

impl Subtasks {
    pub(super) fn of(task: &Object<'_>) -> Self {
        let (mut read, mut own_ids) = (Self::default(), Vec::new());
        for subtask in task.all(Field::Subtasks).flat_map(|member| values(member.value)) {
            let Some(members) = subtask.members() else {
                read.steps.push(prose(subtask));
                continue;
            };
            let object = Object::new(&members, &mut Vec::new());
            let word = object.get(Field::Status).and_then(|member| member.value.string());
            let meaning = word.and_then(|word| status::phrase(&word)).unwrap_or_default().0;
            read.steps.extend(status::step(&text(&object), meaning));
            own_ids.extend(object.get(Field::Id).and_then(|member| member.value.scalar()));
            if !matches!(meaning, Meaning::Done | Meaning::Held(_)) {
                let named = object.all(Field::Dependencies).flat_map(|member| values(member.value));
                let dotted = named.filter(|value| value.raw.contains('.'));
                read.needs.extend(dotted.map(|value| (prose(value), value.span())));
            }
        }
        if !read.needs.is_empty() {
            let own_ids: HashSet<&str> = own_ids.iter().map(|id| &**id).collect();
            read.needs.retain(|(id, _)| !own_ids.contains(id.as_str()));
        }
        read
    }
}

fn text(subtask: &Object<'_>) -> String {
    let fields = [Field::Title, Field::Description, Field::Details, Field::Criteria];
    let texts = fields.into_iter().flat_map(|field| subtask.all(field));
    let mut lines: Vec<String> = texts.flat_map(|it| values(it.value)).map(prose).collect();
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

/// Turns a dependency on the subtask `2.1` into one on the task `2`, if that is among `parents`.
pub(super) fn depend_on_parents(listing: &mut Listing, parents: &HashSet<String>) {
    let ids = listing.list.rows.iter().map(|row| &row.item.id);
    let dotted_ids: HashSet<String> = ids.filter(|id| id.contains('.')).cloned().collect();
    for (row, place) in listing.list.rows.iter_mut().zip(&mut listing.places) {
        if !row.item.depends_on.iter().any(|id| id.contains('.')) {
            continue;
        }
        let named = place.take_dependencies(&mut row.item).filter_map(|(id, span)| {
            match id.rsplit_once('.').filter(|_| !dotted_ids.contains(&id)) {
                Some((parent, _)) if parent == row.item.id => None,
                Some((parent, _)) if parents.contains(parent) => Some((parent.to_owned(), span)),
                _ => Some((id, span)),
            }
        });
        let named = named.collect();
        place.depend(&mut row.item, named);
    }
}
