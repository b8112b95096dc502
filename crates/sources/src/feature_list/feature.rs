//! One feature, story or task.

use std::borrow::Cow;
use std::ops::Range;

use autoland_model::graph::ItemSpec;
use autoland_model::problem::Problem;
use autoland_model::text::one_line;
use autoland_model::work_list::Row;

use super::object::{Object, prose, values};
use super::subtasks::Subtasks;
use super::{RALPH, Reader};
use crate::Purpose;
use crate::field::{self, Field};
use crate::json::{Member, Node};
use crate::listing::{Place, add_paragraph, title, titled};
use crate::mentions::{Mention, may_name_some};
use crate::span::Edit;
use crate::status::{self, Meaning, Status};

/// How to add a key after an object's last one, spaced as that key is.
pub(super) struct Insertion<'a> {
    pub(super) end: usize,
    pub(super) comma: &'a str,
    pub(super) indent: &'a str,
    pub(super) colon: &'a str,
}

impl<'a> Insertion<'a> {
    fn new(object: Node<'a>, last: Option<Member<'a>>) -> Self {
        let Some(last) = last else {
            return Self { end: object.pointer().end, comma: "", indent: "", colon: ": " };
        };
        let colon = last.colon();
        // An only key on the brace's line does not show what follows a comma, but its colon does.
        let is_only_key = last.key.span().start == object.pointer().end;
        let indent = if is_only_key && colon.ends_with(' ') { " " } else { last.indent() };
        Self { end: last.value.span().end, comma: ",", indent, colon }
    }
}

impl<'a> Reader<'a> {
    /// `key` is the item's key, where the items are an object's members.
    pub(super) fn feature(
        &mut self,
        node: Node<'a>,
        key: Option<Node<'a>>,
        object: &Object<'a>,
        last: Option<Member<'a>>,
    ) {
        let Subtasks { steps, needs } = Subtasks::of(object);
        let mut row = Row { item: self.words(object, steps), ..Row::default() };
        let mut place = Place { id: node.pointer(), is_numbered: true, ..Place::default() };
        let id = object.get(Field::Id).map(|member| member.value).or(key);
        if let Some((id, span)) = id.and_then(|id| Some((self.scalar(id)?, id.span()))) {
            (row.item.id, place.id, place.is_numbered) = (id.trim().to_owned(), span, false);
        }
        let has_key = object.each(Field::Dependencies).next().is_some();
        self.listing.list.is_ordered &= !has_key;
        let mut named = self.dependencies(object);
        named.extend(needs);
        place.depend(&mut row.item, named);
        self.mentions(object, has_key);
        if object.get(Field::Subtasks).is_some() {
            self.parents.insert(row.item.id.clone());
        }
        row.item.part.clone_from(&self.tag);

        let scalar = |field| object.get(field)?.value.scalar();
        let own_groups = object.all(Field::Group).filter_map(|member| member.value.scalar());
        row.groups = self.groups.clone();
        for group in own_groups {
            row.groups.reserve_exact(1);
            row.groups.push(group.into_owned());
        }
        row.precedence.section = self.section;
        row.precedence.priority =
            scalar(Field::Priority).map_or(i32::MAX, |it| field::priority(&it));
        row.hold = scalar(Field::Owner).and_then(|owner| field::hold_for_owner(&owner));
        if let Some(member) = object.all(Field::Hold).find(|member| member.value.raw == "true") {
            row.hold = member.key.string().map(|reason| reason.to_lowercase());
        }
        let (meaning, status) = self.standing(object, &mut place);
        if self.purpose == Purpose::Mark && status.is_none() && place.mark.is_empty() {
            self.unmarked.push((self.listing.places.len(), Insertion::new(node, last)));
        }
        self.listing.push(row, place, meaning, status);
    }

    /// The title, and all that tells the agent what to build.
    fn words(&mut self, object: &Object<'a>, steps: Vec<String>) -> ItemSpec {
        let mut headings = object.all(Field::Title).filter(|it| it.value.raw != r#""""#);
        let heading = headings.next().map(|member| self.text(member.value)).unwrap_or_default();
        let description = object.get(Field::Description).map(|member| self.text(member.value));
        let description = description.unwrap_or_default();
        if self.purpose != Purpose::Build {
            return ItemSpec {
                title: title(heading.trim(), &description),
                steps,
                ..ItemSpec::default()
            };
        }
        let mut item = ItemSpec { steps, ..titled(heading.trim(), description.trim()) };
        for member in headings.chain(object.all(Field::Details)) {
            let text = values(member.value).into_iter().map(prose).collect::<Vec<_>>().join("\n");
            if !text.is_empty() && text != item.title {
                let label = member.key.string().unwrap_or_default();
                add_paragraph(&mut item.description, &format!("{label}: {text}"));
            }
        }
        let criteria = object.all(Field::Criteria).flat_map(|member| values(member.value));
        item.criteria = criteria.map(prose).filter(|text| !text.is_empty()).collect();
        let files = object.all(Field::Files).flat_map(|member| values(member.value));
        item.files = files.map(prose).filter(|file| !file.is_empty()).collect();
        item
    }

    /// Notes what names dependencies outside their own key. Prose counts only where there is none.
    fn mentions(&mut self, object: &Object<'a>, has_key: bool) {
        for (field, member) in object.fields() {
            let is_prose = field == Field::Details
                || field == Field::Description && self.listing.list.format == RALPH;
            let mention: fn(Range<usize>) -> Mention = match field {
                Field::Needs => Mention::Needs,
                Field::Dependents => Mention::Dependents,
                _ if is_prose && !has_key && may_name_some(member.value.raw) => Mention::Prose,
                _ => continue,
            };
            for value in values(member.value).into_iter().filter(|it| it.scalar().is_some()) {
                self.listing.mention(mention(value.span()));
            }
        }
    }

    fn dependencies(&mut self, object: &Object<'a>) -> Vec<(String, Range<usize>)> {
        let mut named = Vec::new();
        for value in object.all(Field::Dependencies).flat_map(|member| values(member.value)) {
            let text = self.scalar(value).unwrap_or_default();
            let ids = text.split(',').map(str::trim).filter(|id| !id.is_empty());
            named.extend(ids.map(|id| (id.to_owned(), value.span())));
        }
        named
    }

    /// Whether the item is done or held. Where it has `passes`, only that can call it done, and
    /// a `status` beside it is kept up to date.
    fn standing(&mut self, object: &Object<'a>, place: &mut Place) -> (Meaning, Option<Status>) {
        // `completed` can also be a date, or a list of what has been.
        let is_flag = |it: &Member<'a>| flag(it.value).is_some();
        let is_passes = |it: &Member<'a>| it.key.raw.eq_ignore_ascii_case(r#""passes""#);
        let word = object.each(Field::Status).next();
        let passes = object
            .each(Field::Done)
            .find(|it| is_passes(it) || is_flag(it))
            .or(word.filter(is_flag));
        let first = passes.map(|it| (Field::Done, it)).or(word.map(|it| (Field::Status, it)));
        self.first_status = self.first_status.or(first);
        let has_passed = passes.map(|passes| self.passes(passes, place));
        let status = match word.filter(|word| !is_flag(word)).map(|word| word.value) {
            None => Ok(None),
            Some(value) if value.is_null() => {
                place.mark.extend(passes.is_none().then(|| Edit::new(value.span(), r#""done""#)));
                Ok(None)
            }
            Some(value) if value.raw.starts_with('"') => {
                Status::read(self.text, value.span().start + 1..value.span().end - 1, false)
                    .map(Some)
            }
            Some(value) => {
                let problem = Problem::new("expected a status here", value.pointer());
                Err(problem.help(r#"write a word such as "pending""#))
            }
        };
        let status = status.unwrap_or_else(|problem| {
            // Beside `passes`, an unknown word may still mean that the item is not wanted.
            let is_word = word.is_some_and(|word| word.value.raw.starts_with('"'));
            let matters = has_passed.is_none_or(|has_passed| !has_passed && is_word);
            self.listing.problems.extend(matters.then_some(problem));
            None
        });
        let meaning = match (has_passed, status.as_ref().map(|status| status.meaning)) {
            (Some(true), _) => Meaning::Done,
            (Some(false), Some(Meaning::Done)) | (_, None) => Meaning::Open,
            (_, Some(meaning)) => meaning,
        };
        (meaning, status)
    }

    fn passes(&mut self, Member { key, value }: Member<'a>, place: &mut Place) -> bool {
        let Some((is_set, span)) = flag(value) else {
            let (key, word) = (key.raw.trim_matches('"'), one_line(value.raw, 40));
            let message = format!("`{key}` is {word}, not true or false");
            let help = "write `false` to have it built, or `true` if it is done";
            self.listing.problems.push(Problem::new(message, value.pointer()).help(help));
            return false;
        };
        if self.purpose == Purpose::Mark && !is_set {
            place.mark.push(Edit::new(span.clone(), status::opposite(&self.text[span])));
        }
        is_set
    }

    fn scalar(&mut self, value: Node<'a>) -> Option<Cow<'a, str>> {
        let text = value.scalar();
        if text.is_none() {
            let help = match value.raw.starts_with('"') {
                true => r"a `\u` escape in it is half of a pair: complete or remove it",
                false => "write it in double quotes",
            };
            self.listing
                .problems
                .push(Problem::new("expected text here", value.pointer()).help(help));
        }
        text
    }

    /// Text, which may be given as a list of lines.
    fn text(&mut self, value: Node<'a>) -> Cow<'a, str> {
        match value.elements() {
            Some(lines) => lines.into_iter().map(prose).collect::<Vec<_>>().join("\n").into(),
            None => self.scalar(value).unwrap_or_default(),
        }
    }
}

/// `true` or `false`, bare or as a string, and where the word is.
fn flag(value: Node<'_>) -> Option<(bool, Range<usize>)> {
    let word = value.raw.trim_matches(['"', ' ']);

    let is_set = word.eq_ignore_ascii_case("true");
    (is_set || word.eq_ignore_ascii_case("false")).then(|| (is_set, value.span_of(word)))
}
