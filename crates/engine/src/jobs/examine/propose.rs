//! A `propose` stage: pushes what has landed, and opens or updates its pull request. Both can be repeated.

use anyhow::Result;
use autoland_forge::{Forge, Kind, NewPull, Pull};
use autoland_model::flow::Conclusion;
use autoland_model::ids::{Oid, StageKey};
use autoland_model::job::Examined;
use autoland_model::run::Run;
use autoland_model::text::{one_line, shell_word, trim_middle};
use autoland_model::workflow::{JOURNAL, outcome};
use autoland_steps::{Work, credentials};
use minijinja::value::Serde;
use serde_json::json;

use super::{Examination, refused};
use crate::jobs::Hand;
use crate::lane::digest;
use crate::{Refusal, forge, templates};

const LONGEST_TITLE: usize = 120;

pub(super) fn prepare(
    run: &Run,
    key: &StageKey,
    base: &str,
    title: &str,
    body: &str,
) -> Examination {
    let texts = run.render(key, base).and_then(|base| Ok((base, run.render(key, title)?)));
    let (template, scope) = (body.to_owned(), run.scope(&run.visits[key].frame, JOURNAL));
    Box::new(move |hand, desk| {
        let (shop, head) = (hand.shop, hand.shop.charter.branch.clone());
        let env = templates::environment(&shop.charter, &shop.repo, &desk.tip);
        let body = env.get_template(&template).and_then(|it| it.render(Serde(&scope)));
        let ((base, title), body) = match (texts, body) {
            (Ok(texts), Ok(body)) => (texts, body),
            (Err(error), _) => return refused(error, ""),
            (_, Err(error)) => {
                return refused(format!("cannot fill in the template `{template}`: {error}"), "");
            }
        };
        if base == head {
            return refused(
                format!(
                    "a pull request into {base} needs a branch of its own: give `--branch NAME`"
                ),
                "",
            );
        }
        let settings = &shop.session.settings.forge;
        let forge = forge::connect(&shop.machine, &shop.repo, settings)?;
        if forge.kind() != Kind::Local {
            push(hand, forge::remote(settings), &desk.tip, &head)?;
        }
        let mask = |text: &str| shop.provisions.secrets.mask(text);
        let (title, body) = (one_line(&mask(&title), LONGEST_TITLE), mask(&body));
        let marker = format!("pull-{}", digest(format!("{head} {base}").as_bytes(), 16));
        let pull = publish(
            &*forge,
            &marker,
            &NewPull { head, base, title, body, is_draft: false },
            &shop.charter.id,
        )
        .map_err(forge::refusal)?;
        let output = json!({ "number": pull.number, "url": pull.url, "commit": desk.tip });
        Ok(Examined::Concluded(Conclusion::new(outcome::DONE, pull.url, output), None))
    })
}

/// A description belongs to people once it exists, so what a later `run` adds is a comment.
fn publish(forge: &dyn Forge, marker: &str, new: &NewPull, run: &str) -> Result<Pull> {
    let Some(pull) = forge.pull_from(&new.head)? else { return forge.propose(marker, new) };
    if !pull.body.contains(new.body.trim()) {
        forge.comment(pull.number, &format!("run-{run}"), &new.body)?;
    }
    Ok(pull)
}

/// It is the user's own push, with their credentials and their hook. It forces nothing, and sends
/// no other ref, whatever their settings say.
fn push(hand: &Hand, remote: &str, commit: &Oid, branch: &str) -> Result<()> {
    let [remote, refspec] = [remote, &format!("{commit}:refs/heads/{branch}")].map(shell_word);
    let script = format!(
        "exec git push --quiet --no-follow-tags --recurse-submodules=check -- {remote} {refspec}"
    );
    let mut request = hand.request(Work::Command(script), hand.shop.repo.root());
    request.trusted_with = credentials().map(|name| (*name).to_owned()).collect();
    // Nobody is at the terminal, so a prompt there would only hang.
    request.env = vec![
        ("GIT_TERMINAL_PROMPT".into(), "0".into()),
        ("SSH_ASKPASS_REQUIRE".into(), "force".into()),
    ];
    match hand.run_command(&hand.next_spool(), &request, &hand.cancel, |_| ())? {
        (exit, _) if exit.is_success() => Ok(()),
        (_, output) => Err(Refusal::error(
            format!("cannot push {branch} to {remote}"),
            trim_middle(output.trim(), 1500),
        )),
    }
}
