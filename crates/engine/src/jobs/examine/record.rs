//! A `record` stage: fills in templates from the journal.

use autoland_model::fields::read_items;
use autoland_model::flow::Conclusion;
use autoland_model::graph::ItemSpec;
use autoland_model::guard::is_in_tree;
use autoland_model::ids::{Oid, StageKey};
use autoland_model::run::Run;
use autoland_model::template;
use autoland_model::workflow::{Action, JOURNAL, outcome};
use minijinja::value::Serde;
use serde_json::Value;

use super::{Examination, elements, refused};
use crate::jobs::Hand;
use crate::templates;

struct Order {
    /// Each path, with its text.
    files: Vec<(String, String)>,
    subject: Option<String>,
    done: Vec<ItemSpec>,
}

impl Order {
    fn of(hand: &Hand, tip: &Oid, action: &Action, mut scope: Value) -> Result<Self, String> {
        let Action::Record { files: templates, list, subject, done } = action else {
            panic!("BUG: no `record` stage")
        };
        let mut files = Vec::new();
        for element in elements(list.as_deref(), &scope)? {
            scope["element"] = element;
            let values = minijinja::Value::from(Serde(&scope));
            for (path, name) in templates {
                let path = template::render(path, &scope)?;
                if !is_in_tree(&path) {
                    return Err(format!("`{path}` is no file in the repository"));
                }
                files.push((
                    path,
                    templates::fill(
                        &hand.shop.charter,
                        &hand.shop.repo,
                        tip,
                        name,
                        values.clone(),
                    )?,
                ));
            }
        }
        // A template that gives nothing leaves its file as it is.
        files.retain(|(_, text)| !text.trim().is_empty());
        let done = done.as_ref().map(|done| {
            read_items(&template::evaluate(done, &scope)?).map_err(|errors| errors.join("; "))
        });
        Ok(Self {
            files,
            subject: subject
                .as_ref()
                .map(|subject| template::render(subject, &scope))
                .transpose()?,
            done: done.transpose()?.unwrap_or_default(),
        })
    }
}

pub(super) fn prepare(run: &Run, key: &StageKey) -> Examination {
    let (action, scope) =
        (run.stage(key).action.clone(), run.scope(&run.visits[key].frame, JOURNAL));
    Box::new(move |hand, mut desk| {
        let Order { files, subject, done } = match Order::of(hand, &desk.tip, &action, scope) {
            Ok(order) => order,
            Err(error) => return refused(error, ""),
        };
        for (path, text) in files {
            desk.write(hand, path, format!("{}\n", text.trim_matches('\n')).into())?;
        }
        let written: Vec<String> = desk.edits.iter().map(|(path, _)| path.clone()).collect();
        desk.exempt(hand, &written)?;
        let tree = done
            .iter()
            .try_fold(desk.tree(hand)?, |tree, item| hand.shop.written_back(tree, Some(item)))?;
        desk.conclude_with(hand, tree, Conclusion::new(outcome::DONE, "", Value::Null), subject)
    })
}
