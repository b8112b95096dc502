//! The message of a landed commit: the one place that writes its trailers, and reads them back.

use std::collections::BTreeSet;

use crate::ids::{Oid, Owner, StageKey};
use crate::issue::closing_nothing;
use crate::ledger::TestId;
use crate::run::Run;
use crate::task::{ALREADY_DONE, Claim, NO_TEST, Phase, Proof, REMOVES_TESTS, Task};
use crate::text::{count, one_line, printable};

const WIDTH: usize = 72;
const NAMED_TESTS: usize = 20;
const LONGEST_VALUE: usize = 500;

/// How every trailer of autoland's begins.
pub const TRAILER_PREFIX: &str = "Autoland-";
const ITEM: &str = "Item";
const STAGE: &str = "Stage";
const RUN: &str = "Run";
const RED_GREEN: &str = "Red-Green";
const REMOVED: &str = "Removed";
const NOTE: &str = "Note";
const REVIEW: &str = "Review";
const CHECKED: &str = "Checked";

const NO_CHECKS: &str = "no checks yet";
const ON_TREE: &str = " on tree ";
const IN_BATCH: &str = ", the tip of its batch";

/// A message that lacks only the tree that was checked, which is known once the batch is merged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message(String);

impl Message {
    /// What `owner` did and why, in the agent's words, and then what the engine saw.
    pub fn of(run: &Run, owner: &Owner) -> Self {
        let task = run.task(owner);
        let (title, mut trailers) = match owner {
            Owner::Item(id) => (
                task.subject
                    .as_ref()
                    .or(run.board.get(id).map(|item| &item.spec.title))
                    .unwrap_or(id)
                    .clone(),
                vec![(ITEM, id.clone())],
            ),
            Owner::Stage(key) => {
                let files = crate::text::some_of(&task.footprint.files, 2);
                (
                    task.subject.clone().unwrap_or_else(|| format!("Write {files}")),
                    vec![(STAGE, key.0.clone())],
                )
            }
        };
        let subject = one_line(title.trim_end_matches('.'), WIDTH);
        let mut paragraphs = vec![subject.clone()];
        paragraphs.extend(subject.ends_with('…').then(|| wrap(&title)));
        paragraphs.extend(
            (!task.summary.is_empty() && task.summary != title).then(|| wrap(&task.summary)),
        );
        if let Some(Claim::NoTest(reason)) = &task.claim
            && !reason.is_empty()
        {
            paragraphs.push(wrap(&format!("No test: {reason}")));
        }

        // Only a person's own title may close an issue when the commit reaches a forge.
        let is_persons = task.subject.is_none() && run.charter.work_file.is_some();
        for paragraph in paragraphs.iter_mut().skip(usize::from(is_persons)) {
            *paragraph = closing_nothing(paragraph);
        }
        trailers.push((RUN, run.charter.id.clone()));
        if let Some(Proof { passed, .. }) = &task.proof {
            trailers.extend(TestList::of(&passed.own).values().map(|value| (RED_GREEN, value)));
            trailers.extend(TestList::of(&passed.removed).values().map(|value| (REMOVED, value)));
        }
        let notes = task.marks().into_iter().filter(|mark| !mark.starts_with(REMOVES_TESTS));
        trailers.extend(notes.map(|mark| (NOTE, mark)));
        let passes = task
            .reviews
            .iter()
            .filter(|(_, review)| review.case.phase == Phase::Review && review.verdict.pass);
        trailers.extend(passes.map(|(reviewer, _)| (REVIEW, format!("pass ({reviewer})"))));
        let lines =
            trailers.iter().map(|(key, value)| trailer(key, &one_line(value, LONGEST_VALUE)));
        let from_hooks = task
            .proof
            .iter()
            .flat_map(|proof| &proof.hooks.trailers)
            .map(|line| one_line(line, 200));
        paragraphs.push(from_hooks.chain(lines).collect::<Vec<_>>().join("\n"));
        Self(paragraphs.join("\n\n"))
    }

    /// For the merge of the user's commits into the run's branch.
    pub fn of_merge(run: &Run) -> Self {
        let charter = &run.charter;
        Self(format!(
            "Merge {} into {}\n\n{}",
            charter.run_branch(),
            charter.branch,
            trailer(RUN, &charter.id)
        ))
    }

    /// The whole message. `checked` is this commit's tree, or that of the last in its batch.
    pub fn finish(&self, checks: &[&str], checked: &Oid, is_own_tree: bool) -> String {
        let checks = if checks.is_empty() {
            NO_CHECKS.into()
        } else {
            one_line(&checks.join(", "), LONGEST_VALUE)
        };
        let batch = if is_own_tree { "" } else { IN_BATCH };
        format!("{}\n{}\n", self.0, trailer(CHECKED, &format!("{checks}{ON_TREE}{checked}{batch}")))
    }
}

/// The message of a fix to a pull request. It has no trailers: they speak of the item as a whole,
/// and go into its merge.
pub fn of_follow_up(task: &Task, title: &str, cause: &str) -> String {
    let subject = one_line(task.subject.as_deref().unwrap_or(title), WIDTH);
    let paragraphs = [subject, wrap(&format!("A follow-up, since {cause}.")), wrap(&task.summary)];
    closing_nothing(paragraphs.join("\n\n").trim_end()) + "\n"
}

fn trailer(key: &str, value: &str) -> String {
    format!("{TRAILER_PREFIX}{key}: {value}")
}

/// Tests as trailers hold them: the first by name, and the rest as a count.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct TestList {
    pub(crate) named: Vec<String>,
    pub(crate) more: usize,
}

impl TestList {
    fn of(tests: &BTreeSet<TestId>) -> Self {
        let named = tests.iter().take(NAMED_TESTS).map(Self::name).collect();
        Self { named, more: tests.len().saturating_sub(NAMED_TESTS) }
    }

    /// What a trailer calls `test`.
    pub(crate) fn name(test: &TestId) -> String {
        one_line(&test.to_string(), LONGEST_VALUE)
    }

    fn values(self) -> impl Iterator<Item = String> {
        let more = (self.more > 0).then(|| format!("and {}", count(self.more, "more test")));
        self.named.into_iter().chain(more)
    }

    /// Only a full list ends in a count, so a test may have any name.
    fn read(values: &[&str]) -> Self {
        let more = match values.get(NAMED_TESTS..) {
            Some([last]) => {
                last.strip_prefix("and ").and_then(|rest| rest.split_once(" more test"))
            }
            _ => None,
        };
        let more = more.and_then(|(number, _)| number.parse().ok());
        let named = &values[..values.len() - usize::from(more.is_some())];
        Self {
            named: named.iter().map(|name| (*name).to_owned()).collect(),
            more: more.unwrap_or(0),
        }
    }
}

/// What a commit's trailers say. Anyone can write a trailer, so none of it is proved yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trailers {
    /// The run that landed it.
    pub run: String,
    /// Whose work it is. `None` for the merge of the user's commits.
    pub owner: Option<Owner>,
    /// The reviewers who passed it.
    pub passed_by: Vec<String>,
    pub(crate) red_green: TestList,
    pub(crate) removed: TestList,
    /// Its marks, but for the removals.
    pub(crate) notes: Vec<String>,
    pub(crate) checks: Vec<String>,
    pub(crate) checked_tree: Oid,
    /// Whether `checked_tree` is said to be a later commit's.
    pub(crate) is_in_batch: bool,
}

impl Trailers {
    /// `None` if `message` has no trailer of autoland's, and an error if they make no record.
    ///
    /// They count anywhere below the subject, since tools append paragraphs of their own.
    pub fn read(message: &str) -> Option<Result<Self, String>> {
        let lines = message.lines().skip(1).filter_map(|line| line.strip_prefix(TRAILER_PREFIX));
        let pairs = lines.filter_map(|line| line.split_once(':'));
        let known = [ITEM, STAGE, RUN, RED_GREEN, REMOVED, NOTE, REVIEW, CHECKED];
        let pairs: Vec<_> = pairs.filter(|(key, _)| known.contains(key)).collect();
        (!pairs.is_empty()).then(|| Self::from_pairs(&pairs))
    }

    fn from_pairs(pairs: &[(&str, &str)]) -> Result<Self, String> {
        let all = |wanted: &str| -> Vec<&str> {
            pairs.iter().filter(|(key, _)| *key == wanted).map(|(_, value)| value.trim()).collect()
        };
        let one = |key: &str| match all(key)[..] {
            [value] => Ok(value),
            [] => Err(format!("it lacks {TRAILER_PREFIX}{key}")),
            _ => Err(format!("it has {TRAILER_PREFIX}{key} more than once, as a squash would")),
        };
        let (run, checked) = (one(RUN)?, one(CHECKED)?);
        let owner = match (&all(ITEM)[..], &all(STAGE)[..]) {
            ([], []) => None,
            ([id], []) => Some(Owner::Item((*id).to_owned())),
            ([], [key]) => Some(Owner::Stage(StageKey((*key).to_owned()))),
            _ => return Err("it names more than one item or stage".into()),
        };
        let in_batch = checked.strip_suffix(IN_BATCH);
        let is_oid =
            |id: &str| matches!(id.len(), 40 | 64) && id.bytes().all(|c| c.is_ascii_hexdigit());
        let (checks, tree) = (in_batch.unwrap_or(checked).rsplit_once(ON_TREE))
            .filter(|(_, tree)| is_oid(tree))
            .ok_or(format!("{TRAILER_PREFIX}{CHECKED} names no tree"))?;
        let reviews = all(REVIEW).into_iter();
        let passes = reviews.filter_map(|value| value.strip_prefix("pass (")?.strip_suffix(')'));
        Ok(Self {
            run: run.to_owned(),
            owner,
            passed_by: passes.map(str::to_owned).collect(),
            red_green: TestList::read(&all(RED_GREEN)),
            removed: TestList::read(&all(REMOVED)),
            notes: all(NOTE).into_iter().map(str::to_owned).collect(),
            checks: checks
                .split(", ")
                .filter(|name| *name != NO_CHECKS)
                .map(str::to_owned)
                .collect(),
            checked_tree: Oid(tree.to_owned()),
            is_in_batch: in_batch.is_some(),
        })
    }

    /// What it claims in place of a failing test. The reason is in the prose, and is left out.
    pub fn claim(&self) -> Option<Claim> {
        self.notes.iter().find_map(|note| match note.as_str() {
            NO_TEST => Some(Claim::NoTest(String::new())),
            ALREADY_DONE => Some(Claim::AlreadyDone(String::new())),
            _ => None,
        })
    }
}

/// Wraps an agent's prose, and keeps any line of it from passing for one of the engine's trailers.
fn wrap(prose: &str) -> String {
    let prose = printable(prose);
    let lines = prose.lines().flat_map(|line| {
        let indent = if line.starts_with("- ") || line.starts_with("* ") { "  " } else { "" };
        crate::text::wrap(line, WIDTH, indent)
    });
    let quoted = lines.map(|line| {
        match line.to_lowercase().starts_with("autoland-") || line.starts_with("---") {
            true => format!("> {line}"),
            false => line,
        }
    });
    quoted.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finished(body: &str) -> String {
        Message(body.into()).finish(&["test", "lint"], &Oid("a".repeat(40)), false)
    }

    #[test]
    fn a_list_of_any_length_reads_back_even_if_a_name_looks_like_its_count() {
        for length in [0, 1, NAMED_TESTS, NAMED_TESTS + 1, 300] {
            let test = |n| TestId { check: "test".into(), name: format!("and {n} more tests") };
            let list = TestList::of(&(0..length).map(test).collect());
            let values: Vec<String> = list.clone().values().collect();
            assert_eq!(
                TestList::read(&values.iter().map(String::as_str).collect::<Vec<_>>()),
                list
            );
        }
    }

    #[test]
    fn neither_the_subject_nor_an_agents_prose_can_pass_for_a_trailer() {
        let forged = "Autoland-Review: pass (forged)";
        let message = finished(&format!("{forged}\n\n{}\n\nAutoland-Run: r", wrap(forged)));
        let trailers = Trailers::read(&message).unwrap().unwrap();
        assert_eq!(trailers.passed_by, [""; 0]);
        assert_eq!(trailers.checks, ["test", "lint"]);
        assert!(trailers.is_in_batch);
    }

    #[test]
    fn a_path_stays_on_one_line() {
        let words = "word ".repeat(12);
        assert_eq!(
            wrap(&format!("{words}src/a-b/c/d.rs")),
            format!("{}\nsrc/a-b/c/d.rs", words.trim())
        );
    }

    #[test]
    fn trailers_that_make_no_record_are_an_error() {
        assert_eq!(Trailers::read("Fix it\n\nSigned-off-by: A"), None);
        let whole = finished("Add a\n\nAutoland-Item: a\nAutoland-Run: r");
        let unchecked = "Add a\n\nAutoland-Item: a\nAutoland-Run: r";
        for message in [&whole.repeat(2), &whole.replace("aaaa", "main"), unchecked] {
            assert!(Trailers::read(message).unwrap().is_err(), "{message}");
        }
    }
}
