//! A `file` stage: opens an issue for each element, or labels the one that it has. Both can be repeated.

use autoland_forge::NewIssue;
use autoland_model::flow::Conclusion;
use autoland_model::ids::{Oid, StageKey};
use autoland_model::job::Examined;
use autoland_model::run::Run;
use autoland_model::template;
use autoland_model::text::{one_line, some_of};
use autoland_model::workflow::{Filing, JOURNAL, outcome};
use minijinja::value::Serde;
use serde_json::{Value, json};

use super::{Examination, elements, refused};
use crate::digest::digest;
use crate::jobs::Hand;
use crate::templates;

/// GitHub refuses a longer name.
const LONGEST_LABEL: usize = 50;

pub(super) fn prepare(run: &Run, key: &StageKey, filing: Filing) -> Examination {
    let mut scope = run.scope(&run.visits[key].frame, JOURNAL);
    Box::new(move |hand, desk| {
        let wanted = elements(filing.list.as_deref(), &scope).and_then(|elements| {
            let each = elements.into_iter().map(|element| {
                scope["element"] = element;
                work_out(hand, &desk.tip, &filing, &scope)
            });
            each.collect::<Result<Vec<_>, _>>()
        });
        // The issues speak of what is on the run's branch.
        if hand.shop.charter.station.is_some() {
            hand.on_forge(|upstream| hand.share_branch(upstream, &desk.tip))?;
        }
        let mut numbers = Vec::new();
        for (number, marker, issue) in match wanted {
            Ok(wanted) => wanted,
            Err(error) => return refused(error, ""),
        } {
            numbers.push(hand.on_forge(|upstream| match number {
                Some(number) => upstream.forge.label(number, &issue.labels).map(|()| number),
                None => Ok(upstream.forge.file_issue(&marker, &issue)?.number),
            })?);
        }
        let reason = some_of(numbers.iter().map(|number| format!("#{number}")), 12);
        let output = json!({ "number": numbers.first(), "numbers": numbers });
        Ok(Examined::Concluded(Conclusion::new(outcome::DONE, reason, output), None))
    })
}

/// The number that an element's issue has already, its marker, and what it is to say.
fn work_out(
    hand: &Hand,
    tip: &Oid,
    filing: &Filing,
    scope: &Value,
) -> Result<(Option<u64>, String, NewIssue), String> {
    let (shop, render) = (hand.shop, |source: &String| {
        template::render(source, scope).map(|text| hand.mask(text.trim()))
    });
    let issue = NewIssue {
        title: render(&filing.title)?,
        body: hand.mask(&templates::fill(
            &shop.charter,
            &shop.repo,
            tip,
            &filing.body,
            Serde(scope),
        )?),
        labels: labels(filing.labels.as_deref(), scope)?,
        milestone: filing
            .milestone
            .as_ref()
            .map(render)
            .transpose()?
            .filter(|it| !it.is_empty())
            .map(|it| one_line(&it, 100)),
    };
    let number = filing.number.as_ref().map(|it| template::evaluate(it, scope)).transpose()?;
    Ok((
        number.and_then(|it| it.as_u64()),
        format!("issue-{}", digest(render(&filing.key)?.as_bytes(), 16)),
        issue,
    ))
}

/// The names that `expression` lists, less the empty ones.
pub(super) fn labels(expression: Option<&str>, scope: &Value) -> Result<Vec<String>, String> {
    let all = elements(expression, scope)?;
    Ok(all
        .iter()
        .filter_map(Value::as_str)
        .filter(|it| !it.is_empty())
        .map(|it| one_line(it, LONGEST_LABEL))
        .collect())
}
