//! A work file's items as the milestones of a plan.

use std::collections::HashMap;

use anyhow::Result;
use autoland_model::graph::ItemSpec;
use autoland_model::problem::suggestion;
use autoland_model::text::some_of;
use autoland_model::work_list::WorkList;
use autoland_sources::{Options, Purpose, Reading, Tag};

use crate::Refusal;

/// The milestones of `list`, which is from `file`.
pub(crate) fn of(list: &WorkList, file: &str) -> Result<Vec<ItemSpec>> {
    grouped(list).ok_or_else(|| {
        Refusal::error(
            format!("{file} is no plan with milestones"),
            "give each a heading such as `### M1 — title`, or use `autoland build`",
        )
    })
}

/// Those of the plan `content`, narrowed to the one that is `wanted`.
pub(crate) fn read(file: &str, content: &[u8], wanted: Option<&str>) -> Result<Vec<ItemSpec>> {
    let options = Options { tag: Tag::default(), purpose: Purpose::Build };
    let list = match autoland_sources::read(file, content, options)? {
        Reading::List(list) => list,
        Reading::Goal(_) => WorkList::default(),
    };
    let mut milestones = of(&list, file)?;
    narrow(&mut milestones, wanted, &mut Vec::new()).map(|_| milestones)
}

/// Leaves only what is to be built: open features, of the milestone `typed` if there is one. Gives its id.
pub(crate) fn narrow(
    milestones: &mut [ItemSpec],
    typed: Option<&str>,
    notes: &mut Vec<String>,
) -> Result<Option<String>> {
    let id = typed.map(|typed| pick(milestones, typed, notes)).transpose()?;
    for milestone in milestones.iter_mut().filter(|milestone| !milestone.done) {
        milestone.features.retain(|feature| !feature.done);
    }
    Ok(id)
}

fn pick(milestones: &mut [ItemSpec], typed: &str, notes: &mut Vec<String>) -> Result<String> {
    let is_it = |it: &&ItemSpec| it.id.eq_ignore_ascii_case(typed) || it.id.get(1..) == Some(typed);
    let Some(ItemSpec { id, depends_on, .. }) = milestones.iter().find(is_it).cloned() else {
        let hint = suggestion(typed, milestones.iter().map(|it| &it.id)).unwrap_or_default();
        return Err(Refusal::error(format!("the plan has no milestone `{typed}`"), hint));
    };
    let unmet = some_of(
        milestones.iter().filter(|it| !it.done && depends_on.contains(&it.id)).map(|it| &it.id),
        6,
    );
    notes.extend(
        (!unmet.is_empty())
            .then(|| format!("{id} builds on {unmet}, which the plan does not call done.")),
    );
    milestones.iter_mut().for_each(|milestone| milestone.done |= milestone.id != id);
    Ok(id)
}

/// `None` unless the list has items, each in a group.
fn grouped(list: &WorkList) -> Option<Vec<ItemSpec>> {
    let homes = list.rows.iter().map(|row| Some((&row.item.id, row.groups.first()?)));
    let homes: HashMap<&String, &String> = homes.collect::<Option<_>>()?;
    let mut milestones: Vec<ItemSpec> = Vec::new();
    for row in &list.rows {
        let id = homes[&row.item.id];
        let at = milestones.iter().rposition(|known| known.id == *id).unwrap_or_else(|| {
            let about = list.groups.get(id).map_or(&**id, String::as_str);
            let (heading, description) = about.split_once('\n').unwrap_or((about, ""));
            let title = heading
                .split_once(&**id)
                .map_or("", |(_, rest)| rest)
                .trim_start_matches([' ', ':', '.', '-', '–', '—']);
            let previous =
                milestones.last().filter(|_| list.is_ordered).map(|last| last.id.clone());
            milestones.push(ItemSpec {
                id: id.clone(),
                title: if title.is_empty() { id } else { title }.to_owned(),
                description: description.trim().to_owned(),
                depends_on: Vec::from_iter(previous),
                done: true,
                ..ItemSpec::default()
            });
            milestones.len() - 1
        });
        let milestone = &mut milestones[at];
        for &needed in row.item.depends_on.iter().filter_map(|item| homes.get(item)) {
            if needed != id && !milestone.depends_on.contains(needed) {
                milestone.depends_on.push(needed.clone());
            }
        }
        if row.hold.is_none() {
            milestone.done &= row.item.done;
            milestone.features.push(ItemSpec {
                depends_on: Vec::new(),
                turn: None,
                ..row.item.clone()
            });
        }
    }
    (!milestones.is_empty()).then_some(milestones)
}
