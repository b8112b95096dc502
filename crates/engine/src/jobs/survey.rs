//! Looks at the ground before any agent is paid: the user's branch, the checks, and how they stand.

use std::collections::BTreeSet;

use anyhow::Result;
use autoland_checks::Tree;
use autoland_model::check::{Check, Exit};
use autoland_model::ids::Oid;
use autoland_model::job::{Outcome, Survey, UserBranch};
use autoland_model::ledger::{self, Baseline, Demands, Passed, Rejection, Tested};
use autoland_model::message::Message;
use autoland_model::queue::{Batch, Landing};
use autoland_model::run::Run;
use autoland_model::task::sandbox_note;
use autoland_model::text::{some_of, trim_middle};

use super::checker::Subject;
use super::{Errand, Hand};
use crate::forge::{self, Upstream};
use crate::trees::CommitTree;
use crate::{Refusal, readiness};

struct Ground {
    tip: Oid,
    /// The run's branch, if the user's lacks some of it.
    undelivered: Option<Oid>,
    checks: Vec<Check>,
    /// Where the run's branch was last put.
    landed: Option<Oid>,
    /// The names of those that the user may still correct.
    never_worked: Vec<String>,
    watched: Vec<String>,
    message: Message,
    is_first: bool,
}

pub(super) fn prepare(run: &Run) -> Errand {
    let ground = Ground {
        tip: run.queue.tip.clone(),
        undelivered: run
            .queue
            .branch
            .clone()
            .filter(|_| run.queue.undelivered)
            .map(|(commit, _)| commit),
        landed: run.queue.branch.clone().map(|(commit, _)| commit),
        checks: run.checks.clone(),
        never_worked: run
            .checks
            .iter()
            .filter(|check| run.never_worked(check))
            .map(|check| check.name.clone())
            .collect(),
        watched: run.watched().into_iter().map(|(file, _)| file).collect(),
        message: Message::of_merge(run),
        is_first: !run.sitting.surveyed,
    };
    Box::new(move |hand| ground.survey(hand).map(Outcome::Surveyed))
}

impl Ground {
    fn survey(self, hand: &Hand) -> Result<Survey> {
        let (shop, repo) = (hand.shop, &hand.shop.repo);
        hand.is_surveying.set(true);
        let (head, undelivered) = match &shop.charter.station {
            None => (repo.branch_tip(&shop.charter.branch)?, self.undelivered.as_ref()),
            Some(station) => self.on_forge(hand, &station.trunk)?,
        };
        let user_branch = match (head, undelivered) {
            (None, _) => UserBranch::Contained,
            (Some(head), _) if head == self.tip => UserBranch::Contained,
            (Some(head), None) => UserBranch::Ahead(head),
            (Some(head), Some(landed)) if repo.is_ancestor(landed, &head)? => {
                UserBranch::Ahead(head)
            }
            (Some(head), Some(landed)) if repo.is_ancestor(&head, landed)? => UserBranch::Contained,
            (Some(head), Some(landed)) => self.merge(hand, &head, landed)?,
        };
        // Work on top of its own side could never be pushed.
        if let (UserBranch::Diverged(_), Some(_)) = (&user_branch, &shop.charter.station) {
            return Err(diverged(&shop.charter.branch));
        }
        let ground = hand.subject(match &user_branch {
            UserBranch::Ahead(commit) => commit,
            UserBranch::Merged(landing) => &landing.batch.commit,
            UserBranch::Contained | UserBranch::Diverged(_) => &self.tip,
        })?;
        let tree = CommitTree::read(repo, &ground.commit)?;
        let mut new_checks =
            readiness::checks_for(&shop.machine, repo.root(), &shop.session.settings, &tree);
        let corrects = |check: &Check| {
            self.never_worked.contains(&check.name) && shop.session.settings.checks.contains(check)
        };
        new_checks.retain(|check| {
            corrects(check) || self.checks.iter().all(|known| known.name != check.name)
        });
        let kept = self
            .checks
            .iter()
            .filter(|known| new_checks.iter().all(|check| check.name != known.name));
        let baseline = baseline(hand, kept.chain(&new_checks), &ground, &tree)?;
        let mut edited = Vec::new();
        for file in self.watched.into_iter().filter(|_| ground.commit != self.tip) {
            if repo.entry(&self.tip, &file)? != repo.entry(&ground.commit, &file)? {
                edited.push(file);
            }
        }
        Ok(Survey { new_checks, baseline, user_branch, edited })
    }

    /// The head to go on from where the branch is the forge's, and what that lacks of the run's work.
    /// Only a branch of the run's own counts as it is here too: what the user has not pushed to
    /// the trunk has no place in a pull request.
    fn on_forge(&self, hand: &Hand, trunk: &str) -> Result<(Option<Oid>, Option<&Oid>)> {
        let (repo, branch, upstream) =
            (&hand.shop.repo, &hand.shop.charter.branch, hand.upstream()?);
        let fetch = |upstream: &Upstream| {
            let on_trunk = upstream.fetch_base(trunk)?;
            upstream.deepen(trunk)?;
            Ok((
                if trunk == branch { Some(on_trunk.clone()) } else { upstream.fetch(branch)? },
                on_trunk,
            ))
        };
        // A forge that has never answered is more likely set up wrongly than down.
        let (theirs, on_trunk) = if self.is_first {
            fetch(upstream).map_err(forge::refusal)
        } else {
            hand.on_forge(fetch)
        }?;
        let ours = repo.branch_tip(branch)?.filter(|_| trunk != branch);
        let head = match (ours, theirs) {
            (None, None) => match repo.branch_tip(trunk)? {
                Some(ours) if !repo.is_ancestor(&ours, &on_trunk)? => ours,
                _ => on_trunk,
            },
            (Some(only), None) | (None, Some(only)) => only,
            (Some(ours), Some(theirs)) if repo.is_ancestor(&theirs, &ours)? => ours,
            (Some(ours), Some(theirs)) if repo.is_ancestor(&ours, &theirs)? => theirs,
            (ours, theirs) if ours == self.landed => return Ok((theirs, self.landed.as_ref())),
            _ => return Err(diverged(branch)),
        };
        repo.keep(
            &format!("refs/autoland/fetched/{}", crate::digest::digest(branch.as_bytes(), 12)),
            &head,
        )?;
        Ok((Some(head), self.undelivered.as_ref()))
    }

    /// Merges the user's commits with what has landed, and checks that like any other landing.
    fn merge(&self, hand: &Hand, head: &Oid, landed: &Oid) -> Result<UserBranch> {
        let (repo, branch) = (&hand.shop.repo, &hand.shop.charter.branch);
        let merge = crate::work_file::merge_with_user(repo, head, landed)?;
        if !merge.conflicts.is_empty() {
            let files = some_of(&merge.conflicts, 5);
            return Ok(UserBranch::Diverged(format!(
                "new commits on {branch} conflict with it in {files}"
            )));
        }
        let merged = Subject {
            commit: repo.commit(&merge.tree, &[head, landed], "A merge to check")?,
            tree: merge.tree,
        };
        let (tested, passed) = match judge_merge(hand, &self.checks, [head, landed], &merged)? {
            Ok(judged) => judged,
            Err(rejection) => {
                return Ok(UserBranch::Diverged(format!(
                    "merged with the new commits on {branch}, {}",
                    rejection.headline
                )));
            }
        };
        let names: Vec<&str> = self.checks.iter().map(|check| check.name.as_str()).collect();
        let commit = repo.authored_commit(
            &merged.tree,
            &[head, landed],
            &self.message.finish(&names, &merged.tree, true),
        )?;
        let flaky = passed.flaky.iter().map(ToString::to_string).collect();
        let batch = Batch { commit, tasks: Vec::new(), new_checks: Vec::new() };
        Ok(UserBranch::Merged(Landing { batch, tested, flaky }))
    }
}

fn diverged(branch: &str) -> anyhow::Error {
    Refusal::error(
        format!("your {branch} and the forge's each have commits that the other lacks"),
        format!("`git switch {branch}` and `git pull --no-rebase` bring them together"),
    )
}

/// How `checks` stand on `ground`, whose files are `tree`. It refuses one that cannot run here.
pub(super) fn baseline<'a>(
    hand: &Hand,
    checks: impl IntoIterator<Item = &'a Check>,
    ground: &Subject,
    tree: &CommitTree,
) -> Result<Baseline> {
    let has_tests = autoland_checks::has_tests(tree);
    let mut baseline = Baseline::default();
    for check in checks {
        let is_inside =
            |path: &String| path.strip_prefix(&check.dir).is_some_and(|rest| rest.starts_with('/'));
        if has_tests && !check.dir.is_empty() && !tree.paths().iter().any(is_inside) {
            let message = format!(
                "the check `{}` runs in `{}`, and the commit has no such folder",
                check.name, check.dir
            );
            return Err(Refusal::error(message, "correct its `dir` in autoland.toml"));
        }
        let suite = &hand.runs(check, ground, 1)?[0];
        let output = trim_middle(&suite.output, 1500);
        if suite.exit == Exit::TimedOut {
            let message = format!("the check `{}` runs out of time before any change", check.name);
            return Err(Refusal::error(
                message,
                "raise `step_time` under [limits] in autoland.toml",
            ));
        }
        // In a project with no tests yet, the first item may bring the script that a check names.
        let brings_script = !has_tests
            && suite.tests.as_ref().is_none_or(|t| t.is_empty())
            && (names_absent_file(&output) || output.contains("not found: "));
        if let Some(missing) = autoland_checks::broken_environment(check, suite)
            .filter(|_| !brings_script)
            .or_else(|| autoland_checks::missing_import(check, suite, tree))
        {
            let message = missing.what;
            return Err(Refusal::error(
                message,
                format!("{}\n`{}` printed:\n{output}", missing.fix, check.by_hand),
            ));
        }
        let failures = suite.tests.iter().flatten().filter_map(|(_, result)| result.failure());
        if let Some(note) = failures
            .chain((!suite.exit.is_success()).then_some(&*suite.output))
            .find_map(sandbox_note)
        {
            let hint = format!(
                "or run this one check outside it, with `sandbox = false` under [checks.{:?}]",
                check.name
            );
            return Err(Refusal::error(
                format!("the check `{}` fails because {note}", check.name),
                hint,
            ));
        }
        baseline.add(check, suite);
    }
    Ok(baseline)
}

/// Judges the merge of the user's `head` with what has `landed`.
pub(super) fn judge_merge(
    hand: &Hand,
    checks: &[Check],
    [head, landed]: [&Oid; 2],
    merged: &Subject,
) -> Result<Result<(Tested, Passed), Rejection>> {
    let mut comparisons =
        hand.compare([checks, &[]], [&hand.subject(landed)?, merged], &BTreeSet::new())?;
    let demands = Demands { only_documents: true, ..Demands::default() };
    if ledger::judge(&merged.tree, &comparisons, &demands).is_err() {
        let theirs = hand.subject(head)?;
        for comparison in &mut comparisons {
            comparison.allow_for(&hand.runs(&comparison.check, &theirs, 1)?[0]);
        }
    }
    Ok(ledger::judge(&merged.tree, &comparisons, &demands))
}

/// Whether a shell's complaint is about a path, and not about a program on PATH.
fn names_absent_file(output: &str) -> bool {
    output.contains("No such file")
        || output.lines().any(|line| line.contains("./") && line.ends_with("not found"))
}
