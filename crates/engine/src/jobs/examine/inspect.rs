//! An `inspect` stage: works values out from the project's files, and from what items changed.

use autoland_model::answer::Fields;
use autoland_model::flow::Conclusion;
use autoland_model::ids::{Oid, StageKey};
use autoland_model::job::Examined;
use autoland_model::run::Run;
use autoland_model::template::cause;
use autoland_model::workflow::{JOURNAL, outcome};
use minijinja::value::Serde;
use serde_json::json;

use super::{Examination, refused};
use crate::templates;

pub(super) fn prepare(
    run: &Run,
    key: &StageKey,
    values: Vec<(String, String)>,
    check: Option<String>,
) -> Examination {
    let frame = &run.visits[key].frame;
    let own = run
        .board
        .items()
        .iter()
        .filter(|item| run.visits[&item.stage].frame.0.starts_with(&frame.0));
    let commits: Vec<Oid> = own.filter_map(|item| item.task.landed.clone()).collect();
    let mut scope = run.scope(frame, JOURNAL);
    Box::new(move |hand, desk| {
        let (repo, inspector) = (&hand.shop.repo, hand.shop.inspector(&desk.checks)?);
        let changed = repo.changed_by(&commits)?;
        scope["changed_tests"] =
            changed.iter().filter(|path| inspector.is_test_file(path)).cloned().collect();
        scope["changed"] = json!(changed);
        let (env, mut output) = (templates::with_files(repo, &desk.tip), Fields::new());
        for (name, expression) in &values {
            let value =
                match env.compile_expression(expression).and_then(|it| it.eval(Serde(&scope))) {
                    Ok(value) => serde_json::to_value(value)?,
                    Err(error) => {
                        return refused(format!("cannot work out `{name}`: {}", cause(&error)), "");
                    }
                };
            scope[name] = value.clone();
            output.insert(name.clone(), value);
        }
        let faults = match env.render_str(check.as_deref().unwrap_or_default(), Serde(&scope)) {
            Ok(faults) => faults.trim().to_owned(),
            Err(error) => {
                return refused(format!("cannot fill in the `check`: {}", cause(&error)), "");
            }
        };
        let outcome = if faults.is_empty() { outcome::DONE } else { outcome::FAIL };
        Ok(Examined::Concluded(Conclusion::new(outcome, faults, output.into()), None))
    })
}
