//! Pushes a tested head, and opens its pull request.

use anyhow::Result;
use autoland_forge::NewPull;
use autoland_host::git::Moved;
use autoland_model::ids::{Oid, Owner};
use autoland_model::pull::{News, Offer, Opened};
use autoland_model::run::Run;
use autoland_model::template;
use autoland_model::text::{one_line, shell_word, trim_middle};
use autoland_steps::{Work, credentials};
use minijinja::value::Serde;

use super::{Dossier, errand, pull_request};
use crate::digest::digest;
use crate::forge::Upstream;
use crate::jobs::{Errand, Hand};
use crate::{Refusal, templates};

const LONGEST_TITLE: usize = 120;

pub(super) fn prepare(run: &Run, owner: &Owner) -> Errand {
    let (dossier, settings) = (Dossier::of(run, owner), pull_request(run, owner).clone());
    let item = run.item_of(owner).expect("BUG: no such item");
    let title = autoland_model::issue::closing_nothing(
        item.task.subject.as_ref().unwrap_or(&item.spec.title),
    );
    let sources = template::with_parts(&run.charter.prompts, &settings.body).concat();
    let mut scope = run.scope(&run.visits[&item.stage].frame, &sources);
    scope["element"] = run.about(item);
    errand(move |hand, upstream| {
        let (shop, submission) = (hand.shop, &dossier.submission);
        let offer = submission.offer.as_ref().expect("BUG: no head was tested");
        if let Some(loss) = dossier.loss(&upstream.claims_file()?) {
            return Ok(loss);
        } else if let Some(pull) = &submission.berth.pull {
            return follow_up(hand, upstream, &dossier, offer, pull);
        } else if let Some(withdrawal) = dossier.withdrawal(hand, upstream)? {
            return Ok(withdrawal);
        }
        let body =
            templates::fill(&shop.charter, &shop.repo, &offer.head, &settings.body, Serde(&scope));
        let body = body.map_err(|error| {
            Refusal::error(
                error,
                "a run keeps its prompts: mend the file, and start again with `--fresh`",
            )
        })?;
        let head = free_name(upstream, &submission.berth.branch, &offer.head)?;
        hand.offer_head(upstream, &head, None, offer)?;
        let new = NewPull {
            head,
            base: shop.charter.branch.clone(),
            title: title.clone(),
            body,
            is_draft: settings.draft,
        };
        let pull = hand.open_pull(upstream, new, false)?;
        Ok(News::Pushed { pull: hand.opened(&pull), is_draft: pull.is_draft })
    })
}

fn follow_up(
    hand: &Hand,
    upstream: &Upstream,
    dossier: &Dossier,
    offer: &Offer,
    pull: &Opened,
) -> Result<News> {
    if let Some(news) = hand.ending(upstream, &upstream.forge.standing(pull.number)?, dossier)? {
        return Ok(news);
    }
    let pushed = dossier.submission.pushed.as_ref();
    let has_moved = || {
        let [now] = upstream.tips([&pull.branch])?;
        anyhow::Ok(![pushed, Some(&offer.head)].contains(&now.as_ref()))
    };
    if has_moved()? {
        return Ok(News::HeadMoved);
    }
    match hand.offer_head(upstream, &pull.branch, pushed, offer) {
        Err(_) if has_moved()? => Ok(News::HeadMoved),
        pushed => pushed.map(|()| News::Pushed { pull: pull.clone(), is_draft: false }),
    }
}

/// A branch that is there already is a person's, or that of a pull request which was turned down.
fn free_name(upstream: &Upstream, wanted: &str, head: &Oid) -> Result<String> {
    for name in [wanted.to_owned()].into_iter().chain((2..).map(|n| format!("{wanted}-{n}"))) {
        if upstream.tips([&name])?[0].as_ref().is_none_or(|tip| tip == head) {
            return Ok(name);
        }
    }
    unreachable!("numbers do not run out")
}

impl Hand<'_> {
    fn offer_head(
        &self,
        upstream: &Upstream,
        branch: &str,
        old: Option<&Oid>,
        offer: &Offer,
    ) -> Result<()> {
        if upstream.remote.is_some() {
            return self.push(upstream, &offer.head, branch);
        }
        match self.shop.repo.move_branch(branch, old, &offer.head, &offer.tested, &|_| false)? {
            Moved::Done => Ok(()),
            _ => Err(Refusal::error(
                format!("cannot move {branch}"),
                "commit your work there, or switch to another branch",
            )),
        }
    }

    /// It is the user's own push, with their credentials and their hook. It forces nothing, and sends
    /// no other ref, whatever their settings say.
    pub(in crate::jobs) fn push(
        &self,
        upstream: &Upstream,
        commit: &Oid,
        branch: &str,
    ) -> Result<()> {
        let Some(remote) = &upstream.remote else { return Ok(()) };
        let [word, refspec] =
            [remote, &format!("{commit}:refs/heads/{branch}")].map(|it| shell_word(it));
        let script = format!(
            "exec git push --quiet --no-follow-tags --recurse-submodules=check -- {word} {refspec}"
        );
        let mut request = self.request(Work::Command(script), self.shop.repo.root());
        request.trusted_with = credentials().map(|name| (*name).to_owned()).collect();
        // Nobody is at the terminal, so a prompt there would only hang.
        request.env = vec![
            ("GIT_TERMINAL_PROMPT".into(), "0".into()),
            ("SSH_ASKPASS_REQUIRE".into(), "force".into()),
        ];
        match self.run_command(&self.next_spool(), &request, &self.cancel, |_| ())? {
            (exit, _) if exit.is_success() => Ok(()),
            (_, output) => Err(Refusal::error(
                format!("cannot push {branch} to {remote}"),
                trim_middle(output.trim(), 1500),
            )),
        }
    }

    /// Gives the forge what has landed on the run's own branch, if it lacks that. Returns the forge's tip.
    pub(in crate::jobs) fn share_branch(&self, upstream: &Upstream, tip: &Oid) -> Result<Oid> {
        let (repo, charter) = (&self.shop.repo, &self.shop.charter);
        if charter.station.as_ref().is_none_or(|station| station.trunk == charter.branch) {
            return upstream.fetch_base(&charter.branch);
        }
        match upstream.fetch(&charter.branch)? {
            Some(theirs) if theirs == *tip || !repo.is_ancestor(&theirs, tip)? => Ok(theirs),
            None if upstream.remote.is_none() => {
                repo.start_branch(&charter.branch, tip).map(|()| tip.clone())
            }
            _ => self.push(upstream, tip, &charter.branch).map(|()| tip.clone()),
        }
    }

    /// Opens a pull request, or finds the one that an earlier attempt opened. With `owns_draft`, one
    /// that it opened is rewritten for as long as it is a draft, and leaves draft when `new` is none.
    pub(in crate::jobs) fn open_pull(
        &self,
        upstream: &Upstream,
        mut new: NewPull,
        owns_draft: bool,
    ) -> Result<autoland_forge::Pull> {
        (new.title, new.body) =
            (one_line(&self.mask(&new.title), LONGEST_TITLE), self.mask(&new.body));
        let marker =
            format!("pull-{}", digest(format!("{} {}", new.head, new.base).as_bytes(), 16));
        let Some(pull) = upstream.forge.pull_from(&new.head)? else {
            return upstream.forge.propose(&marker, &new);
        };
        if owns_draft && pull.is_draft && pull.is_marked {
            let pull = upstream.forge.propose(&marker, &new)?;
            return if new.is_draft {
                Ok(pull)
            } else {
                upstream.forge.mark_ready(pull.number).map(|()| pull)
            };
        }
        // A description belongs to people once it exists, so what a later run adds is a comment.
        if !pull.body.contains(new.body.trim()) {
            upstream.forge.comment(
                pull.number,
                &format!("run-{}", self.shop.charter.id),
                &new.body,
            )?;
        }
        Ok(pull)
    }
}
