//! A `record` stage: fills in templates from the journal.

use autoland_model::answer::read_items;
use autoland_model::flow::Conclusion;
use autoland_model::graph::ItemSpec;
use autoland_model::ids::StageKey;
use autoland_model::run::Run;
use autoland_model::workflow::{Action, JOURNAL, outcome};
use serde_json::Value;

use super::{Examination, refused};
use crate::templates;

struct Order {
    /// Each path, with its template's name.
    files: Vec<(String, String)>,
    subject: Option<String>,
    done: Vec<ItemSpec>,
}

impl Order {
    fn of(run: &Run, key: &StageKey) -> Result<Self, String> {
        let Action::Record { files, subject, done } = &run.stage(key).action else {
            panic!("BUG: no `record` stage")
        };
        let file = |(path, name): (&String, &String)| {
            let path = run.render(key, path)?;
            let is_unfit =
                |part: &str| ["", ".", ".."].contains(&part) || part.eq_ignore_ascii_case(".git");
            match path.split('/').any(is_unfit) || path.contains(char::is_control) {
                true => Err(format!("`{path}` is no file in the repository")),
                false => Ok((path, name.clone())),
            }
        };
        let done = done
            .as_ref()
            .map(|done| read_items(&run.evaluate(key, done)?).map_err(|errors| errors.join("; ")));
        Ok(Self {
            files: files.iter().map(file).collect::<Result<_, _>>()?,
            subject: subject.as_ref().map(|subject| run.render(key, subject)).transpose()?,
            done: done.transpose()?.unwrap_or_default(),
        })
    }
}

pub(super) fn prepare(run: &Run, key: &StageKey) -> Examination {
    let (order, scope) = (Order::of(run, key), run.scope(&run.visits[key].frame, JOURNAL));
    Box::new(move |hand, mut desk| {
        let Order { files, subject, done } = match order {
            Ok(order) => order,
            Err(error) => return refused(error, ""),
        };
        let env = templates::environment(&hand.shop.charter, &hand.shop.repo, &desk.tip);
        for (path, name) in files {
            match env
                .get_template(&name)
                .and_then(|template| template.render(minijinja::value::Serde(&scope)))
            {
                Err(error) => {
                    return refused(format!("cannot fill in the template `{name}`: {error}"), "");
                }
                // A template that gives nothing leaves its file as it is.
                Ok(text) if text.trim().is_empty() => {}
                Ok(text) => {
                    drop(desk.write(hand, path, format!("{}\n", text.trim_matches('\n')).into())?)
                }
            }
        }
        let written: Vec<String> = desk.edits.iter().map(|(path, _)| path.clone()).collect();
        desk.exempt(hand, &written)?;
        let tree = done
            .iter()
            .try_fold(desk.tree(hand)?, |tree, item| hand.shop.written_back(tree, Some(item)))?;
        desk.conclude_with(hand, tree, Conclusion::new(outcome::DONE, "", Value::Null), subject)
    })
}
