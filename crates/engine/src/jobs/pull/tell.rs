//! Brings the forge up to date on an item: its replies, what people must hear, and then its claim.

use anyhow::Result;
use autoland_forge::Verdict;
use autoland_model::ids::Owner;
use autoland_model::pull::{Booking, LEASE, Listening, News, Notice, Reply, Sorting, Stance};
use autoland_model::run::Run;
use autoland_model::template::fenced;
use autoland_model::text::{inert, timestamp, trim_middle};

use super::{Dossier, errand};
use crate::clock::now;
use crate::digest::digest;
use crate::forge::{ClaimsFile, Upstream};
use crate::jobs::{Errand, Hand};
use crate::sync::locked;

const LONGEST_TIMELINE: usize = 60;

struct Teller {
    dossier: Dossier,
    notice: Notice,
    /// That of its last failure.
    evidence: String,
    work_ref: String,
}

pub(in crate::jobs) fn prepare(run: &Run, item: &str) -> Errand {
    let owner = Owner::Item(item.to_owned());
    let teller = Teller {
        dossier: Dossier::of(run, &owner),
        notice: run.notice(item).expect("BUG: there is nothing to tell"),
        evidence: run
            .task(&owner)
            .failures
            .last()
            .map(|it| it.evidence.clone())
            .unwrap_or_default(),
        work_ref: run.work_ref(&owner),
    };
    errand(move |hand, upstream| teller.tell(hand, upstream))
}

impl Teller {
    fn tell(&self, hand: &Hand, upstream: &Upstream) -> Result<News> {
        let (Dossier { submission, station, item, .. }, notice) = (&self.dossier, &self.notice);
        let berth = &submission.berth;
        let loss =
            |file: &ClaimsFile| self.dossier.loss(file).filter(|_| notice.stance != Stance::Done);
        if let Some(loss) = loss(&upstream.claims_file()?) {
            return Ok(loss);
        }
        notice.replies.iter().try_for_each(|reply| self.reply(hand, upstream, reply))?;
        let is_new = submission.told.as_ref().is_none_or(|(told, _)| told.stance != notice.stance);
        let listening = is_new.then(|| self.announce(hand, upstream)).transpose()?;
        let _alone = locked(&hand.shop.claiming);
        loop {
            let mut file = upstream.claims_file()?;
            if let Some(loss) = loss(&file) {
                return Ok(loss);
            }
            let new = || Booking {
                item: item.id.clone(),
                title: item.title.clone(),
                base: hand.shop.charter.branch.clone(),
                holder: station.holder.clone(),
                ..Booking::default()
            };
            let booking = file.claims.0.entry(berth.key.clone()).or_insert_with(new);

            let (old, heard) = (booking.clone(), notice.replies.iter().map(|reply| &reply.to.id));
            *booking = Booking {
                stance: self.masked_stance(hand),
                tries: notice.tries,
                fixes: notice.fixes,
                issue: berth.issue,
                pull: notice.pull,
                tree: notice.tree.clone().or(old.tree.clone()),
                files: match (&notice.stance, &notice.tree) {
                    (Stance::Done, _) => Vec::new(),
                    (_, Some(_)) => notice.files.clone(),
                    (_, None) => old.files.clone(),
                },
                heard: berth
                    .heard
                    .iter()
                    .chain(heard)
                    .filter(|_| notice.stance != Stance::Done)
                    .cloned()
                    .collect(),
                listening: listening.unwrap_or(old.listening),
                ..old.clone()
            };
            let is_as_it_was = *booking == old && old.until - now() > LEASE * 3 / 4;
            booking.until = now() + LEASE;
            if is_as_it_was || upstream.store(&file, &format!("Update {}", berth.key))? {
                return Ok(News::Told(notice.clone()));
            }
        }
    }

    fn masked_stance(&self, hand: &Hand) -> Stance {
        match &self.notice.stance {
            Stance::Asking(question) => Stance::Asking(hand.mask(question)),
            Stance::GivenUp(reason) => Stance::GivenUp(hand.mask(reason)),
            stance => stance.clone(),
        }
    }

    /// Its own words come first, so that an agent's cannot be a command to some bot. A thread that
    /// a person opened is theirs to resolve, unless what they asked for is done.
    fn reply(
        &self,
        hand: &Hand,
        upstream: &Upstream,
        Reply { to, sorting, text, .. }: &Reply,
    ) -> Result<()> {
        let (number, submission) = (self.dossier.number(), &self.dossier.submission);
        let opening = match (sorting, &submission.pushed) {
            (Sorting::Fix, Some(head)) => format!("Changed in {head}."),
            (Sorting::OutOfScope, _) => "Out of scope here:".into(),
            (Sorting::Answer, _) => "An agent answers:".into(),
            (Sorting::Fix | Sorting::Hold | Sorting::None, _) => String::new(),
        };
        let (id, author, body, place) =
            (to.id.clone(), to.author.clone(), to.body.clone(), to.place.clone());
        let remark = autoland_forge::Remark { id, author, body, place, is_marked: false };
        if !opening.is_empty() {
            let body = format!("{opening} {}", inert(&hand.mask(text)));
            upstream.forge.reply(number, &remark, &format!("reply-{}", to.id), body.trim_end())?;
        }
        let is_bots = hand
            .shop
            .session
            .settings
            .forge
            .bots
            .iter()
            .any(|bot| bot.eq_ignore_ascii_case(&to.author));
        match to.place.is_some() && (*sorting == Sorting::Fix || is_bots) {
            true => upstream.forge.resolve(number, &to.id),
            false => Ok(()),
        }
    }

    /// Does what a new stance calls for. Returns where a person's word is then awaited.
    fn announce(&self, hand: &Hand, upstream: &Upstream) -> Result<Option<Listening>> {
        let (forge, submission) = (&upstream.forge, &self.dossier.submission);
        let (berth, timeline) = (&submission.berth, &submission.timeline);
        let body = match &self.notice.stance {
            Stance::Working => return Ok(None),
            Stance::Awaiting { .. } => return self.request_reviews(hand, upstream).map(|()| None),
            Stance::Done => {
                berth.issue.iter().try_for_each(|issue| forge.close_issue(*issue))?;
                // A branch that autoland did not make is not its to delete.
                if let Some(pull) = berth.pull.as_ref().filter(|_| berth.issue.is_some()) {
                    forge.delete_branch(&pull.branch, &forge.standing(pull.number)?.head)?;
                }
                return hand.shop.repo.release(std::slice::from_ref(&self.work_ref)).map(|()| None);
            }
            Stance::Asking(question) => format!(
                "autoland's agent cannot go on without an answer:\n\n{}\n\nThe comments below by people with write access are taken as that.",
                fenced(question)
            ),
            Stance::GivenUp(reason) => {
                let latest = &timeline[timeline.len().saturating_sub(LONGEST_TIMELINE)..];
                let lines: Vec<_> =
                    latest.iter().map(|(at, line)| format!("{} {line}", timestamp(*at))).collect();
                let evidence = Some(&self.evidence).filter(|it| !it.is_empty());
                let evidence = evidence
                    .map(|it| format!("{}\n\n", fenced(&trim_middle(&hand.mask(it), 2000))));
                format!(
                    "ESCALATED: {}\n\n{}{}\n\nautoland leaves this as it is. A comment that begins with `retry`, by \
                     someone with write access, has it try again with the rest as a hint.",
                    inert(&hand.mask(reason)),
                    evidence.unwrap_or_default(),
                    fenced(&lines.join("\n")),
                )
            }
        };
        let Some(on) = self.notice.pull.or(berth.issue) else { return Ok(None) };
        let moment =
            (&self.dossier.station.holder, timeline.last(), &submission.told, &self.notice.stance);
        let marker = format!("word-{}", digest(format!("{moment:?}").as_bytes(), 16));
        Ok(Some(Listening { on, after: forge.comment(on, &marker, &hand.mask(&body))?.id }))
    }

    /// Asks the configured reviewers who have given no verdict, and those who objected to an older head.
    fn request_reviews(&self, hand: &Hand, upstream: &Upstream) -> Result<()> {
        let reviews = upstream.forge.reviews(self.dossier.number())?;
        let (approvers, objectors) =
            (reviews.standing(Verdict::Approved), reviews.standing(Verdict::ChangesRequested));
        let head = self.dossier.submission.pushed.as_ref();
        let has_seen_head = |login: &str| {
            reviews.all.iter().any(|it| it.author == login && it.commit.as_ref() == head)
        };
        let mut logins = hand.shop.session.settings.watch.reviewers.clone();
        logins.retain(|login| {
            approvers.iter().chain(&objectors).all(|it| !it.eq_ignore_ascii_case(login))
        });
        // An app cannot be asked.
        for login in objectors.into_iter().filter(|it| !has_seen_head(it) && !it.ends_with("[bot]"))
        {
            logins.extend(upstream.may_direct(login)?.then(|| login.to_owned()));
        }
        if logins.is_empty() {
            Ok(())
        } else {
            upstream.forge.request_reviews(self.dossier.number(), &logins)
        }
    }
}
