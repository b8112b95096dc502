//! Puts an `ask` stage's question on the run's issue, and looks for its answer there.

use autoland_model::flow::{Answer, Asker};
use autoland_model::ids::StageKey;
use autoland_model::issue::first_word;
use autoland_model::job::Outcome;
use autoland_model::run::Run;
use autoland_model::template::fenced;
use autoland_model::text::{some_of, trim_middle};
use autoland_model::workflow::Action;

use crate::digest::digest;
use crate::jobs::Errand;

pub(in crate::jobs) fn prepare(run: &Run, key: &StageKey) -> Errand {
    let Action::Ask { label: Some(label), .. } = run.stage(key).action.clone() else {
        panic!("BUG: no label")
    };
    let (question, _) =
        run.question_from(&Asker::Stage(key.clone())).expect("BUG: it has not asked").clone();
    // The same text has the same comment, below which an answer stays after it has been acted on.
    let earlier = run.questions.iter().filter(|(it, _)| it.text == question.text);
    let spent: Vec<Answer> = earlier.filter_map(|(_, answer)| answer.clone()).collect();
    let (issue, tip) = (run.charter.issue.expect("BUG: it has no issue"), run.queue.tip.clone());
    let is_shared = run.charter.station.is_some();
    Box::new(move |hand| {
        let answer = hand.on_forge(|upstream| {
            let forge = &upstream.forge;
            if is_shared {
                hand.share_branch(upstream, &tip)?;
            }
            let marker = format!("question-{}", digest(question.text.as_bytes(), 16));
            let comment = match forge.own_comment(issue, &marker)? {
                Some(comment) => comment,
                None => {
                    // A label that is there already approves something else.
                    forge.unlabel(issue, &label)?;
                    let (first, rest) = question.text.split_once('\n').unwrap_or((&question.text, ""));
                    let words = some_of(question.choices.iter().map(|choice| format!("`{choice}`")), 8);
                    let body = format!(
                        "{first}\n\n{}\n\nAdd the label `{label}` to agree, or comment with one of {words}.",
                        fenced(&trim_middle(rest.trim(), 50_000))
                    );
                    forge.comment(issue, &marker, &hand.mask(&body))?
                }
            };
            let read = |text: &String| {
                let (word, note) = first_word(text);
// "Approve it over my dead body" approves nothing, so going on takes the bare word.
let is_bare = first_word(text.trim().lines().next().unwrap_or_default()).1.is_empty();
let counts = question.choices.iter().position(|it| *it == word).is_some_and(|at| at > 0 || is_bare);
question.accept(&word, note).ok().filter(|_| counts)
};
            let said = upstream.words_after(issue, comment.id)?.iter().filter_map(read).next_back();
            let is_labelled = forge.issue(issue)?.labels.iter().any(|it| it.eq_ignore_ascii_case(&label));
            let agreed = question.choices.first().filter(|_| is_labelled);
            let agreed = agreed.map(|choice| Answer { text: choice.clone(), note: String::new() });
            Ok(agreed.into_iter().chain(said).find(|answer| !spent.contains(answer)))
        });
        answer.map(Outcome::Consulted)
    })
}
