//! Shows that a check still runs the tests, by spoiling them all and seeing it fail.
//!
//! Red is proved without the item's change, so it says nothing about a script or a sourced file
//! that forces a pass only once that change is there.

use anyhow::Result;
use autoland_host::git::Entry;
use autoland_model::check::{Check, Suite, TestResult};
use autoland_model::ledger::{Blame, Rejection};

use super::Hand;
use super::checker::Subject;
use crate::sync::locked;

/// A last line that fails in the file's language. Any other language fails to parse the default.
pub(super) fn poison(path: &str) -> &'static str {
    match path.rsplit('.').next().unwrap_or("") {
        "sh" | "bash" => "\nexit 97\n",
        "py" => "\nraise RuntimeError(97)\n",
        "js" | "mjs" | "cjs" | "ts" => "\n;throw 97;\n",
        _ => "\n)(]}\n",
    }
}

fn passes(suite: &Suite) -> bool {
    suite.exit.is_success()
        && suite
            .tests
            .iter()
            .flatten()
            .all(|(_, result)| matches!(result, TestResult::Passed | TestResult::Skipped))
}

impl Hand<'_> {
    /// Refuses `work` if one of `checks` passes there with spoilt tests, and did not at `base`.
    pub(super) fn canary(
        &self,
        checks: &[Check],
        [base, work]: [&Subject; 2],
    ) -> Result<Option<Rejection>> {
        for check in checks {
            if self.passes_spoilt(check, work)? && !self.passes_spoilt(check, base)? {
                let headline =
                    format!("refused: the check `{}` passes without running the tests", check.name);
                let evidence = format!(
                    "With your change, `{}` passes even when every test file is made to fail. Without it, it does not.",
                    check.by_hand
                );
                return Ok(Some(Rejection::new(Blame::Source, headline, evidence)));
            }
        }
        Ok(None)
    }

    pub(super) fn passes_spoilt(&self, check: &Check, subject: &Subject) -> Result<bool> {
        Ok(passes(&self.runs(check, &self.spoil(check, subject)?, 1)?[0]))
    }

    fn spoil(&self, check: &Check, subject: &Subject) -> Result<Subject> {
        let repo = &self.shop.repo;
        let inspector = self.shop.inspector(std::slice::from_ref(check))?;
        let (files, mut known) = (repo.files(&subject.tree)?, locked(&self.shop.spoilt));
        let mut edits = Vec::new();
        let named = files.iter().map(|(path, entry)| (String::from_utf8_lossy(path), path, entry));
        for (name, path, entry) in named
            .filter(|(name, _, entry)| entry.is_file() && inspector.is_test_file(name))
            .take(MOST_FILES)
        {
            let key = (entry.oid.clone(), poison(&name));
            if !known.contains_key(&key) {
                known.insert(key.clone(), repo.store([repo.read(entry)?, key.1.into()].concat())?);
            }
            edits.push((&path[..], Some(Entry { oid: known[&key].clone(), ..entry.clone() })));
        }
        let tree = repo.edit_tree(&subject.tree, &edits)?;
        Ok(Subject {
            commit: repo.commit(&tree, &[&subject.commit], "Tests that cannot pass")?,
            tree,
        })
    }
}

/// One spoilt test is enough, and each costs a git process.
const MOST_FILES: usize = 200;
