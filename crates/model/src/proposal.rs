//! Dependencies that an agent proposes for a list which has only an order.

use foldhash::HashMap;
use minijinja::value::Serde;
use minijinja::{Error, ErrorKind};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::graph::{self, ItemSpec};

#[derive(Serialize, Deserialize)]
struct Needs {
    id: String,
    depends_on: Vec<String>,
    #[serde(default)]
    files: Vec<String>,
}

/// Holds an agent's answer to being a sound graph of its own.
pub(crate) fn conform(value: &Value) -> Result<Value, Vec<String>> {
    let proposal = Vec::<Needs>::deserialize(value).map_err(|error| vec![error.to_string()])?;
    let item = |Needs { id, depends_on, .. }: &Needs| ItemSpec {
        id: id.clone(),
        title: id.clone(),
        depends_on: depends_on.clone(),
        ..ItemSpec::default()
    };
    match graph::faults(&proposal.iter().map(item).collect::<Vec<_>>()) {
        faults if faults.is_empty() => Ok(json!(proposal)),
        faults => Err(faults.iter().take(50).map(ToString::to_string).collect()),
    }
}

/// `items` with the proposal in place of their order. `None` unless it speaks of every unfinished
/// item and of no stranger, which after an edit to the work file it may not.
fn apply(mut items: Vec<ItemSpec>, proposal: Vec<Needs>) -> Option<Vec<ItemSpec>> {
    let mut proposal: HashMap<_, _> = proposal.into_iter().map(|it| (it.id.clone(), it)).collect();
    for item in &mut items {
        let needs = proposal.remove(&item.id);
        if !item.done {
            let Needs { depends_on, files, .. } = needs?;
            for (own, proposed) in [(&mut item.depends_on, depends_on), (&mut item.files, files)] {
                own.extend(proposed);
                own.sort();
                own.dedup();
            }
            item.turn = None;
        }
    }
    (proposal.is_empty() && graph::faults(&items).is_empty()).then_some(items)
}

/// The filter `depending`. With no proposal, or one that does not fit, the items keep their order.
pub(crate) fn filter(
    items: minijinja::Value,
    proposal: minijinja::Value,
) -> Result<minijinja::Value, Error> {
    fn read<T: serde::de::DeserializeOwned>(value: &minijinja::Value) -> Result<T, Error> {
        let read = serde_json::to_value(value).and_then(serde_json::from_value);
        read.map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))
    }
    if !proposal.is_true() {
        return Ok(items);
    }
    Ok(apply(read(&items)?, read(&proposal)?).map_or(items, |items| Serde(items).into()))
}
