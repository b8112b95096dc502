//! A JSON object's members, found by what their keys mean.

use autoland_model::problem::Problem;
use autoland_model::text::one_line;

use super::{GROUPS, LISTS, holds_objects, is_content};
use crate::field::{Field, Name};
use crate::json::{Member, Node};

pub(super) struct Object<'a> {
    /// The members that name a field, the best-fitting names first.
    fields: Vec<(Field, u8, Member<'a>)>,
    others: Vec<Member<'a>>,
}

/// Repeated keys are sought among so many fields, which is more than there are names for them.
const MOST_FIELDS: usize = 200;

impl<'a> Object<'a> {
    pub(super) fn new(members: &[Member<'a>], problems: &mut Vec<Problem>) -> Self {
        let mut object = Self { fields: Vec::with_capacity(members.len()), others: Vec::new() };
        for member in members.iter().copied().filter(is_content) {
            let name = Name::of(member.key.raw);
            let is_repeated = match name.field() {
                Some((field, fit)) => {
                    let mut earlier = object.fields.iter().take(MOST_FIELDS);
                    let is_repeated = earlier
                        .any(|(other, _, it)| *other == field && Name::of(it.key.raw) == name);
                    object.fields.push((field, fit, member));
                    is_repeated && !matches!(field, Field::Details | Field::DoneAt | Field::Needs)
                }
                None => {
                    let is_list = member.value.raw.starts_with('[') && name.is_among(LISTS);
                    let is_repeated = is_list
                        && object
                            .others
                            .iter()
                            .take(MOST_FIELDS)
                            .any(|it| Name::of(it.key.raw) == name);
                    object.others.push(member);
                    is_repeated
                }
            };
            if is_repeated {
                let message = format!("the key {} is given twice", member.key.raw);
                problems.push(Problem::new(message, member.key.span()).help("keep one of them"));
            }
        }
        if object.fields.iter().any(|(_, fit, _)| *fit > 0) {
            object.fields.sort_by_key(|(_, fit, _)| *fit);
        }
        object
    }

    /// The members that name a field.
    pub(super) fn fields(&self) -> impl Iterator<Item = (Field, Member<'a>)> {
        self.fields.iter().map(|(field, _, member)| (*field, *member))
    }

    /// The members that give `field`, null or not.
    pub(super) fn each(&self, field: Field) -> impl Iterator<Item = Member<'a>> {
        self.fields.iter().filter(move |(known, ..)| *known == field).map(|(.., member)| *member)
    }

    /// The members that give `field` a value.
    pub(super) fn all(&self, field: Field) -> impl Iterator<Item = Member<'a>> {
        self.each(field).filter(|member| !member.value.is_null())
    }

    pub(super) fn get(&self, field: Field) -> Option<Member<'a>> {
        self.all(field).next()
    }

    pub(super) fn named(&self, names: &[&str]) -> Option<Member<'a>> {
        let fields = self.fields.iter().map(|(.., member)| member);
        self.others.iter().chain(fields).copied().find(|it| Name::of(it.key.raw).is_among(names))
    }

    pub(super) fn has_status(&self) -> bool {
        self.get(Field::Done).or(self.get(Field::Status)).is_some()
    }

    /// Whether it is a group. With `passes` of its own it is an item, whatever it holds.
    pub(super) fn holds_items(&self) -> bool {
        let is_list = |member: &Member<'a>| {
            let name = || Name::of(member.key.raw);
            holds_objects(member.value) && (name().is_among(LISTS) || name().is_among(GROUPS))
        };
        self.others.iter().any(is_list) && self.named(&["passes"]).is_none()
    }
}

/// The elements of a list. A single value is a list of one.
pub(super) fn values(value: Node<'_>) -> Vec<Node<'_>> {
    let mut values = value.elements().unwrap_or_else(|| vec![value]);
    values.retain(|value| !value.is_null());
    values
}

/// A value with keys of its own, such as `action` and `expected`, reads well enough as JSON.
pub(super) fn prose(value: Node<'_>) -> String {
    value.scalar().map_or_else(|| one_line(value.raw, usize::MAX), |text| text.trim().to_owned())
}
