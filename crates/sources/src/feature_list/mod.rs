//! The JSON formats: feature lists, Ralph's `prd.json` and Taskmaster's `tasks.json`. They differ
//! in where the items are, which this module works out, and little in the items themselves.

mod append;
mod feature;
mod object;
mod subtasks;

pub use self::append::with_features;
use autoland_model::problem::Problem;
use autoland_model::text::some_of;
use foldhash::HashSet;

use self::object::Object;
use crate::field::{Field, Name};
use crate::json::{Document, EXAMPLE, Member, Node, Parts};
use crate::listing::{Listing, add_paragraph, name};
use crate::span::Edit;
use crate::{Options, Purpose, Tag};

const RALPH: &str = "Ralph PRD";
/// The keys that hold items.
const LISTS: &[&str] =
    &["features", "userstories", "stories", "tasks", "items", "featurelist", "backlog"];
/// The keys that hold groups of items.
const GROUPS: &[&str] = &["phases", "milestones", "epics", "categories", "sprints", "modules"];
/// Each level of groups is parsed once more.
const DEEPEST_GROUP: usize = 4;

pub(crate) fn read(text: &str, Options { tag, purpose }: Options<'_>) -> Listing {
    let mut listing = Listing::new("feature list");
    let Some(document) = Document::new(text, &mut listing.problems) else { return listing };
    let mut reader = Reader { text, purpose, listing, ..Reader::default() };
    match document.root() {
        Err(problem) => reader.listing.problems.push(problem),
        Ok((_, Parts::List(elements))) => reader.list(&elements),
        Ok((root, Parts::Object(members))) => reader.top(root, &members, tag),
    }
    if !reader.parents.is_empty() {
        subtasks::depend_on_parents(&mut reader.listing, &reader.parents);
    }
    reader.finish()
}

#[derive(Default)]
struct Reader<'a> {
    text: &'a str,
    purpose: Purpose,
    listing: Listing,
    /// The groups around the items being read.
    groups: Vec<String>,
    section: u32,
    /// The Taskmaster tag being read.
    tag: String,
    /// The ids of the items that have subtasks.
    parents: HashSet<String>,
    /// Items with no status: their positions, and where and how a key would be added.
    unmarked: Vec<(usize, feature::Insertion<'a>)>,
    /// The first item's key for being done, and its value.
    first_status: Option<(Field, Member<'a>)>,
}

impl<'a> Reader<'a> {
    fn top(&mut self, root: Node<'a>, members: &[Member<'a>], tag: Tag<'_>) {
        let object = Object::new(members, &mut self.listing.problems);
        let project = object.named(&["project", "projectname", "name", "title"]);
        let texts = project.into_iter().chain(object.get(Field::Description));
        for text in texts.filter_map(|member| member.value.string()) {
            add_paragraph(&mut self.listing.list.about, text.trim());
        }
        let mut is_found = self.lists_in(&object);
        if !is_found {
            is_found = self.tags(members, tag) || self.named_lists(members);
        }
        if !is_found {
            let problem = Problem::new("there is no list of features", root.pointer());
            let help = format!("{EXAMPLE}, bare or under the key `features`");
            self.listing.problems.push(problem.help(help));
        }
    }

    /// Reads the items or groups under the usual keys, and says whether there were any such keys.
    fn lists_in(&mut self, object: &Object<'a>) -> bool {
        let under = |keys: &[&str]| -> Vec<Member<'a>> {
            let members = keys.iter().filter_map(|key| object.named(&[key]));
            members.filter(|member| member.value.raw.starts_with(['[', '{'])).collect()
        };
        let (before, mut is_found) = (self.listing.places.len(), false);
        for member in under(LISTS).into_iter().chain(under(GROUPS)) {
            // Beside a list of items, `phases` or `categories` only describes them.
            if self.listing.places.len() > before {
                break;
            }
            let name = Name::of(member.key.raw);
            if name.is_among(&["userstories"]) {
                self.listing.list.format = RALPH;
            }
            is_found |= match member.value.parts() {
                Some(Parts::List(elements))
                    if name.is_among(LISTS) || holds_objects(member.value) =>
                {
                    self.list(&elements);
                    true
                }
                Some(Parts::Object(members)) => self.keyed(&members),
                _ => false,
            };
        }
        is_found
    }

    fn list(&mut self, elements: &[Node<'a>]) {
        self.listing.list.rows.reserve(elements.len());
        self.listing.places.reserve(elements.len());
        for element in elements {
            self.item_or_group(*element, None);
        }
    }

    /// An object whose keys are the ids of items, or the names of groups.
    fn keyed(&mut self, members: &[Member<'a>]) -> bool {
        let mut is_found = self.named_lists(members);
        if !is_found {
            for member in
                members.iter().filter(|it| is_content(it) && it.value.raw.starts_with('{'))
            {
                self.item_or_group(member.value, Some(member.key));
                is_found = true;
            }
        }
        is_found
    }

    /// Lists of items under keys of the author's own, which become their groups.
    fn named_lists(&mut self, members: &[Member<'a>]) -> bool {
        let mut is_found = false;
        for member in members.iter().filter(|it| is_content(it) && holds_objects(it.value)) {
            let elements = member.value.elements().unwrap_or_default();
            let first = Object::new(&elements[0].members().unwrap_or_default(), &mut Vec::new());
            if first.has_status() || first.holds_items() {
                let name = name(&member.key.string().unwrap_or_default());
                self.in_group(name, member.key, |reader| reader.list(&elements));
                is_found = true;
            }
        }
        is_found
    }

    fn item_or_group(&mut self, node: Node<'a>, key: Option<Node<'a>>) {
        let Some(members) = node.members() else {
            let problem = Problem::new("a feature must be an object", node.pointer());
            return self.listing.problems.push(problem.help(EXAMPLE));
        };
        let object = Object::new(&members, &mut self.listing.problems);
        if !object.holds_items() {
            return self.feature(node, key, &object, members.last().copied());
        }
        let parts = [Field::Id, Field::Group, Field::Title].map(|it| Some(object.get(it)?.value));
        let parts = key.into_iter().chain(parts.into_iter().flatten()).filter_map(Node::scalar);
        let name = name(&parts.collect::<Vec<_>>().join(" "));
        let mut about = name.clone();
        let description = object.get(Field::Description).and_then(|it| it.value.string());
        add_paragraph(&mut about, &description.unwrap_or_default());
        self.listing.list.groups.insert(name.clone(), about);
        self.in_group(name, node, |reader| {
            reader.lists_in(&object);
        });
    }

    fn in_group(&mut self, name: String, node: Node<'a>, read: impl FnOnce(&mut Self)) {
        if self.groups.len() == DEEPEST_GROUP {
            let message = format!("groups are nested more than {DEEPEST_GROUP} deep");
            return self
                .listing
                .problems
                .push(Problem::new(message, node.pointer()).help("flatten them"));
        }
        self.groups.push(name);
        self.section += 1;
        read(self);
        self.groups.pop();
    }

    /// Taskmaster keeps a separate list under each tag, and numbers each from 1.
    fn tags(&mut self, members: &[Member<'a>], wanted: Tag<'_>) -> bool {
        let tasks_of = |member: &Member<'a>| {
            let tasks = Object::new(&member.value.members()?, &mut Vec::new()).named(&["tasks"])?;
            Some((member.key.string()?.into_owned(), tasks.value.elements()?))
        };
        let tags: Vec<_> = members.iter().filter_map(tasks_of).collect();
        let filled = || tags.iter().filter(|(_, tasks)| !tasks.is_empty());
        let with_tasks = |name: &str| filled().find(|(tag, _)| tag == name);
        let Some(usual) = with_tasks("master").or(filled().next()).or(tags.first()) else {
            return false;
        };
        let chosen = match wanted {
            Tag::Usual => vec![usual],
            Tag::Current(name) => vec![with_tasks(name).unwrap_or(usual)],
            Tag::Every => tags.iter().collect(),
            Tag::Named(name) => {
                let found = tags.iter().find(|(tag, _)| tag == name);
                let unknown = Problem::new(format!("there is no tag `{name}`"), None);
                let unknown = unknown.suggest(name, tags.iter().map(|(tag, _)| tag));
                self.listing.problems.extend(found.is_none().then_some(unknown));
                found.into_iter().collect()
            }
        };
        for (tag, tasks) in chosen {
            self.tag.clone_from(tag);
            self.list(tasks);
        }
        let list = &mut self.listing.list;
        (list.format, list.tag) = ("Taskmaster tasks", Some(self.tag.clone()));
        let others = some_of(filled().map(|(tag, _)| tag).filter(|tag| **tag != self.tag), 6);
        if !others.is_empty() {
            list.notes
                .push(format!("This is the tag {}. `--tag` reads another: {others}.", self.tag));
        }
        true
    }

    /// An item with no status gets the key that the others have, or `passes`.
    fn finish(mut self) -> Listing {
        if self.purpose != Purpose::Mark {
            return self.listing;
        }
        let done = self.listing.learn_done_words(self.text);
        let (key, value) = match self.first_status {
            Some((Field::Status, Member { key, .. })) => (key.raw, format!("\"{}\"", done.alone())),
            Some((_, Member { key, value })) if value.raw.starts_with('"') => {
                (key.raw, r#""true""#.into())
            }
            Some((_, Member { key, .. })) => (key.raw, "true".into()),
            None => (r#""passes""#, "true".into()),
        };
        for (at, feature::Insertion { end, comma, indent, colon }) in self.unmarked {
            if let Some(place) = self.listing.places.get_mut(at) {
                place.mark.push(Edit::insert(end, [comma, indent, key, colon, &value].concat()));
            }
        }
        self.listing
    }
}

/// A leading `_` or `$` marks a key that describes the file, such as `_schema`.
fn is_content(member: &Member<'_>) -> bool {
    !member.key.raw[1..].starts_with(['_', '$'])
}

fn holds_objects(node: Node<'_>) -> bool {
    node.raw.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('{'))
}
