//! A `propose` stage: pushes what has landed, and opens or updates its pull request. Both can be repeated.

use autoland_forge::NewPull;
use autoland_model::flow::Conclusion;
use autoland_model::ids::StageKey;
use autoland_model::job::Examined;
use autoland_model::run::Run;
use autoland_model::template;
use autoland_model::workflow::{JOURNAL, Propose, outcome};
use minijinja::value::Serde;
use serde_json::json;

use super::file::labels;
use super::{Examination, refused};
use crate::{forge, templates};

pub(super) fn prepare(run: &Run, key: &StageKey, propose: Propose) -> Examination {
    let scope = run.scope(&run.visits[key].frame, JOURNAL);
    Box::new(move |hand, desk| {
        let (shop, head) = (hand.shop, hand.shop.charter.branch.clone());
        let work_out = || {
            let new = NewPull {
                base: template::render(&propose.base, &scope)?,
                title: template::render(&propose.title, &scope)?,
                body: templates::fill(
                    &shop.charter,
                    &shop.repo,
                    &desk.tip,
                    &propose.body,
                    Serde(&scope),
                )?,
                is_draft: propose
                    .draft
                    .as_ref()
                    .map_or(Ok(false), |it| template::holds(it, &scope))?,
                head,
            };
            Ok::<_, String>((new, labels(propose.labels.as_deref(), &scope)?))
        };
        let (new, labels) = match work_out() {
            Err(error) => return refused(error, ""),
            Ok((NewPull { head, base, .. }, _)) if base == head => {
                return refused(
                    format!(
                        "a pull request into {base} needs a branch of its own: give `--branch NAME`"
                    ),
                    "",
                );
            }
            Ok(both) => both,
        };
        let upstream = hand.upstream()?;
        hand.push(upstream, &desk.tip, &new.head)?;
        let (mut labels, is_draft) = (labels, new.is_draft);
        let pull =
            hand.open_pull(upstream, new, propose.draft.is_some()).map_err(forge::refusal)?;
        match propose.draft_label {
            Some(label) if !is_draft => {
                upstream.forge.unlabel(pull.number, &label).map_err(forge::refusal)?
            }
            label => labels.extend(label),
        }
        if !labels.is_empty() {
            upstream.forge.label(pull.number, &labels).map_err(forge::refusal)?;
        }
        let output = json!({ "number": pull.number, "url": pull.url, "commit": desk.tip });
        Ok(Examined::Concluded(Conclusion::new(outcome::DONE, pull.url, output), None))
    })
}
