//! The engine's own part of `record`, `inspect`, `propose`, `file`, `test`, `accept` and `qa` stages.

mod commands;
mod file;
mod formatters;
mod gallery;
mod hidden;
mod inspect;
mod propose;
mod qa;
mod record;
mod sign_off;

use anyhow::Result;
use autoland_host::git::Entry;
use autoland_model::check::Check;
use autoland_model::flow::Conclusion;
use autoland_model::guard::{self, Footprint, Remit};
use autoland_model::ids::{Oid, Owner};
use autoland_model::job::{Examined, Outcome, Papers};
use autoland_model::run::Run;
use autoland_model::task::Draft;
use autoland_model::template;
use autoland_model::workflow::Action;
use serde_json::Value;

pub(super) use self::qa::Round;
use super::{Errand, Hand};

/// The I/O of one kind of stage.
type Examination = Box<dyn FnOnce(&Hand, Desk) -> Result<Examined> + Send>;

pub(super) fn prepare(run: &Run, owner: &Owner) -> Errand {
    let key = run.visit_of(owner);
    let examination = match (&run.stage(key).action, run.visits[key].settles) {
        (_, Some(question)) => sign_off::prepare(run, question),
        (Action::Record { .. }, _) => record::prepare(run, key),
        (Action::Inspect { values, check }, _) => {
            inspect::prepare(run, key, values.clone(), check.clone())
        }
        (Action::Propose(propose), _) => propose::prepare(run, key, propose.clone()),
        (Action::File(filing), _) => file::prepare(run, key, filing.clone()),
        (Action::Test { .. }, _) => commands::prepare(run, key),
        (Action::Accept { .. }, _) => hidden::prepare(run, key),
        (Action::Qa { .. }, _) => qa::prepare(run, key),
        (action, _) => panic!("BUG: nothing to examine in a `{}` stage", action.verb()),
    };
    let desk = Desk {
        tip: run.queue.tip.clone(),
        checks: run.checks.clone(),
        work_ref: run.work_ref(owner),
        edits: Vec::new(),
    };
    Box::new(move |hand| examination(hand, desk).map(Outcome::Examined))
}

/// The files that the engine is making, on top of the tip.
struct Desk {
    tip: Oid,
    checks: Vec<Check>,
    work_ref: String,
    edits: Vec<(String, Option<Entry>)>,
}

impl Desk {
    fn write(&mut self, hand: &Hand, path: String, content: Vec<u8>) -> Result<Oid> {
        let oid = hand.shop.repo.store(content)?;
        self.edits.push((path, Some(Entry::file(oid.clone(), false))));
        Ok(oid)
    }

    fn remove(&mut self, path: String) {
        self.edits.push((path, None));
    }

    /// Tells the project's formatters to pass over `globs`, since no agent could reformat those files.
    fn exempt(&mut self, hand: &Hand, globs: &[String]) -> Result<()> {
        let repo = &hand.shop.repo;
        for file in formatters::ignore_files(&self.checks) {
            let old = repo.read_or_empty(&self.tip, file)?;
            if let Some(new) = formatters::ignoring(old, globs) {
                self.write(hand, file.into(), new)?;
            }
        }
        Ok(())
    }

    /// The tip with the edits, of which the last to each path counts.
    fn tree(&self, hand: &Hand) -> Result<Oid> {
        let edits: Vec<_> =
            self.edits.iter().map(|(path, entry)| (path.as_bytes(), entry.clone())).collect();
        hand.shop.repo.edit_tree(&hand.shop.repo.tree_of(&self.tip)?, &edits)
    }

    fn conclude(self, hand: &Hand, conclusion: Conclusion, subject: String) -> Result<Examined> {
        let tree = self.tree(hand)?;
        self.conclude_with(hand, tree, conclusion, Some(subject))
    }

    /// The engine's own files are held to the rules of any `write` stage, but for the work file.
    fn conclude_with(
        self,
        hand: &Hand,
        tree: Oid,
        conclusion: Conclusion,
        subject: Option<String>,
    ) -> Result<Examined> {
        let (shop, repo) = (hand.shop, &hand.shop.repo);
        let mut changes = shop.inspector(&self.checks)?.changes(&self.tip, &tree)?;
        for change in changes.iter_mut().filter(|change| Some(&change.path) == shop.marks.as_ref())
        {
            change.protected = false;
        }
        let violations = guard::audit(&Remit::Files(vec!["**".into()]), &changes, &[]);
        if !violations.is_empty() {
            let (headline, evidence) = guard::explain(&violations);
            return Ok(Examined::Refused { headline: format!("refused: {headline}"), evidence });
        } else if changes.is_empty() {
            return Ok(Examined::Concluded(conclusion, None));
        }
        let work = repo.commit(&tree, &[&self.tip], "Work")?;
        repo.keep(&self.work_ref, &work)?;
        let draft = Draft { work, ..Draft::at(&self.tip, self.checks.len()) };
        Ok(Examined::Concluded(
            conclusion,
            Some(Box::new(Papers { draft, footprint: Footprint::of(tree, &changes), subject })),
        ))
    }
}

fn refused(headline: impl Into<String>, evidence: impl Into<String>) -> Result<Examined> {
    Ok(Examined::Refused { headline: headline.into(), evidence: evidence.into() })
}

/// What a stage's `for` lists. With none, the stage is done once.
fn elements(list: Option<&str>, scope: &Value) -> Result<Vec<Value>, String> {
    let Some(list) = list else { return Ok(vec![Value::Null]) };
    match template::evaluate(list, scope)? {
        Value::Array(all) => Ok(all),
        other => Err(format!("`{list}` is {other}, and no list")),
    }
}
