//! The message of a landed commit.

use crate::ids::{Oid, Owner};
use crate::run::Run;
use crate::task::{Claim, Phase};
use crate::text::{count, one_line, printable};

const WIDTH: usize = 72;
const NAMED_TESTS: usize = 20;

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
                vec![("Item", id.clone())],
            ),
            Owner::Stage(key) => {
                let files = crate::text::some_of(&task.footprint.files, 2);
                (format!("Write {files}"), vec![("Stage", key.0.clone())])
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

        trailers.push(("Run", run.charter.id.clone()));
        let own: Vec<_> = task.proof.iter().flat_map(|proof| &proof.passed.own).collect();
        trailers.extend(own.iter().take(NAMED_TESTS).map(|test| ("Red-Green", test.to_string())));
        if own.len() > NAMED_TESTS {
            trailers.push((
                "Red-Green",
                format!("and {}", count(own.len() - NAMED_TESTS, "more test")),
            ));
        }
        trailers.extend(task.marks().into_iter().map(|mark| ("Note", mark)));
        let passes = task
            .reviews
            .iter()
            .filter(|(_, review)| review.phase == Phase::Review && review.verdict.pass);
        trailers.extend(passes.map(|(reviewer, _)| ("Review", format!("pass ({reviewer})"))));
        let lines =
            trailers.iter().map(|(key, value)| format!("Autoland-{key}: {}", one_line(value, 500)));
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
            "Merge {} into {}\n\nAutoland-Run: {}",
            charter.run_branch(),
            charter.branch,
            charter.id
        ))
    }

    /// The whole message. `checked` is this commit's tree, or that of the last in its batch.
    pub fn finish(&self, checks: &[&str], checked: &Oid, is_own_tree: bool) -> String {
        let checks = if checks.is_empty() {
            "no checks yet".into()
        } else {
            one_line(&checks.join(", "), 500)
        };
        let batch = if is_own_tree { "" } else { ", the tip of its batch" };
        format!("{}\nAutoland-Checked: {checks} on tree {checked}{batch}\n", self.0)
    }
}

/// Wraps an agent's prose, and keeps any line of it from passing for one of the engine's trailers.
fn wrap(prose: &str) -> String {
    let prose = printable(prose);
    let lines = prose.lines().flat_map(|line| {
        let indent = if line.starts_with("- ") || line.starts_with("* ") { "  " } else { "" };
        let options = textwrap::Options::new(WIDTH)
            .subsequent_indent(indent)
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::wrap(line, options)
    });
    let quoted = lines.map(|line| {
        match line.to_lowercase().starts_with("autoland-") || line.starts_with("---") {
            true => format!("> {line}"),
            false => line.into_owned(),
        }
    });
    quoted.collect::<Vec<_>>().join("\n")
}
