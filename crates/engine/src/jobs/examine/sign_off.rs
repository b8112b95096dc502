//! Carries out a person's answer about pictures that wait to become golden images.

use autoland_model::choice;
use autoland_model::flow::{Asker, Conclusion, SignOff};
use autoland_model::qa::{GOLDEN, PENDING};
use autoland_model::run::Run;
use autoland_model::workflow::outcome;
use serde_json::Value;

use super::Examination;

/// The name under which the next round of QA finds a person's objection to `flow`.
pub(super) fn objection_file(flow: &str) -> String {
    format!("qa-{flow}.txt")
}

pub(super) fn prepare(run: &Run, question: usize) -> Examination {
    let (question, answer) = run.questions[question - 1].clone();
    let (Asker::Pictures(_, SignOff { flow, pictures, .. }), Some(answer)) =
        (question.asker, answer)
    else {
        panic!("BUG: no pictures were judged");
    };
    Box::new(move |hand, mut desk| {
        let is_accepted = answer.text == choice::ACCEPT;
        for (file, content) in pictures {
            let pending = format!("{PENDING}/{file}");
            // A picture that has been replaced since is not the one that the person saw.
            if let Some(entry) =
                hand.shop.repo.entry(&desk.tip, &pending)?.filter(|entry| entry.oid == content)
            {
                desk.remove(pending);
                desk.edits.extend(is_accepted.then(|| (format!("{GOLDEN}/{file}"), Some(entry))));
            }
        }
        if answer.text == choice::ADJUST {
            desk.write(
                hand,
                format!("{PENDING}/{}", objection_file(&flow)),
                format!("{}\n", answer.note).into(),
            )?;
        }
        let verb = if is_accepted { "Sign off" } else { "Turn down" };
        desk.conclude(
            hand,
            Conclusion::new(outcome::DONE, "", Value::Null),
            format!("{verb} the pictures of {flow}"),
        )
    })
}
