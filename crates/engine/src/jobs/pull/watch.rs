//! Watches a pull request until it is merged, or needs an agent or a person.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use autoland_forge::{Check, Kind, Merge, Merged, Outcome};
use autoland_model::ids::Owner;
use autoland_model::pull::{Entry, Leave, News, Offer, Remark};
use autoland_model::run::Run;
use autoland_model::text::{one_line, printable, some_of, trim_middle};

use super::sight::{Sight, failing, is_excuse};
use super::verdict::{Verdict, Vigil, judge};
use super::{Dossier, Note, heard};
use crate::Refusal;
use crate::forge::Upstream;
use crate::jobs::{Errand, Hand};
use crate::sync::locked;

/// Time for CI to show itself, and with bots for them to read the change too.
const USUAL_QUIET: [Duration; 2] = [Duration::from_secs(60), Duration::from_secs(5 * 60)];
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const MOST_REMARKS: usize = 50;
const MOST_LOGS: usize = 4;
/// A pull request whose description says so is left to people, whatever the flags.
const FOR_PEOPLE: &str = "Only a person merges it";

struct Watcher {
    dossier: Dossier,
    offer: Offer,
    note: Note,
    /// When the watch began, or last waited for its turn.
    since: Instant,
    /// How CI and the bots last stood, and since when.
    bustle: (String, Instant),
    waits_for: String,
    asked: BTreeSet<String>,
    is_queued: bool,
}

pub(super) fn prepare(run: &Run, owner: &Owner, note: Note) -> Errand {
    let (dossier, now) = (Dossier::of(run, owner), Instant::now());
    let offer = dossier.submission.offer.clone().expect("BUG: no head was tested");
    let (bustle, waits_for, asked) = ((String::new(), now), String::new(), BTreeSet::new());
    let mut watcher =
        Watcher { dossier, offer, note, since: now, bustle, waits_for, asked, is_queued: false };
    Box::new(move |hand| {
        let mut pause = FIRST_PAUSE;
        loop {
            if let Some(news) = hand.on_forge(|upstream| watcher.look(hand, upstream))? {
                return Ok(heard(news));
            }
            let until_quiet = quiet(hand)?.checked_sub(watcher.bustle.1.elapsed());
            hand.sleep(pause.min(hand.poll_time()).min(until_quiet.unwrap_or(pause)))?;
            pause = hand.poll_time().min(pause * 2);
        }
    })
}

fn quiet(hand: &Hand) -> Result<Duration> {
    let settings = &hand.shop.session.settings;
    Ok(settings.watch.quiet.unwrap_or(match hand.upstream()?.forge.kind() {
        Kind::Local => Duration::ZERO,
        _ => USUAL_QUIET[usize::from(!settings.forge.bots.is_empty())],
    }))
}

impl Watcher {
    /// `None` means to look again.
    fn look(&mut self, hand: &Hand, upstream: &Upstream) -> Result<Option<News>> {
        let standing = upstream.forge.standing(self.dossier.number())?;
        if let Some(news) = hand.ending(upstream, &standing, &self.dossier)? {
            return Ok(Some(news));
        }
        let [head, tip] = upstream.tips([&standing.pull.head, &standing.pull.base])?;
        if head.is_some_and(|head| head != self.offer.head) {
            return Ok(Some(News::HeadMoved));
        } else if standing.head != self.offer.head {
            return Ok(self.wait(hand, "the forge to notice the push"));
        } else if self.is_queued {
            return Ok(self.wait(hand, "the merge queue"));
        }
        let (sight, settings) = (Sight::of(upstream, standing)?, &hand.shop.session.settings);
        let bustle = sight.bustle(&settings.forge.bots);
        if bustle != self.bustle.0 {
            self.bustle = (bustle, Instant::now());
        }
        let has_failed = sight.ci.outcome() == Some(Outcome::Failed) && !self.dossier.item.is_fix;
        let old_ci = has_failed
            .then(|| upstream.forge.ci(&self.offer.base))
            .transpose()?
            .unwrap_or_default();
        let is_quiet = self.bustle.1.elapsed() >= quiet(hand)?;
        let remarks = if is_quiet { self.unheard(hand, upstream, &sight)? } else { Vec::new() };
        let absent = sight.absent_bots(&settings.forge.bots);
        let earlier = self.dossier.submission.earlier.as_ref().filter(|_| is_quiet);
        let earlier = earlier.map(|head| upstream.forge.ci(head)).transpose()?.unwrap_or_default();
        let expected = earlier
            .checks
            .iter()
            .filter(|old| sight.ci.checks.iter().all(|it| it.name != old.name));
        let vigil = Vigil {
            holds_tip: tip.as_ref() == Some(&self.offer.base),
            old_failures: failing(&old_ci),
            is_quiet,
            is_overdue: self.bustle.1.elapsed() >= settings.watch.start_time,
            expected: expected.map(|it| (it.name.clone(), it.outcome == Outcome::Failed)).collect(),
            is_own_draft: self.dossier.submission.is_draft,
            has_unasked_bots: absent.iter().any(|bot| !self.asked.contains(*bot)),
            has_remarks: !remarks.is_empty(),
            leave: match self.dossier.terms.merge {
                _ if sight.standing.pull.body.contains(FOR_PEOPLE) => Leave::No,
                _ if self.dossier.submission.is_allowed => Leave::Yes,
                leave => leave,
            },
            has_turn: locked(&hand.shop.turn).as_ref().is_none_or(|id| *id == self.dossier.item.id),
        };
        let verdict = judge(&sight, &vigil);
        if matches!(verdict, Verdict::Await(_) | Verdict::AskLeave | Verdict::Merge) && is_quiet {
            self.report_absence(hand, upstream, &sight, &absent)?;
        }
        Ok(Some(match verdict {
            Verdict::Wait(what) => return Ok(self.wait(hand, &what)),
            Verdict::WaitForTurn => {
                self.since = Instant::now();
                return Ok(self.wait(hand, "another pull request to merge first"));
            }
            Verdict::MarkReady => {
                upstream.forge.mark_ready(self.dossier.number())?;
                self.dossier.submission.is_draft = false;
                (self.note)(Entry::Readied, false);
                return self.look(hand, upstream);
            }
            Verdict::AskBots => return self.ask(upstream, &absent).map(|()| None),
            Verdict::Merge => return self.merge(hand, upstream),
            Verdict::Await(reason) => {
                News::Awaits { reason, seen: sight.digest(self.dossier.terms.merge) }
            }
            Verdict::Sort => News::Remarks(remarks),
            Verdict::Fix => {
                let headline = format!("CI fails: {}", some_of(failing(&sight.ci), 4));
                News::CiFailed {
                    headline,
                    evidence: hand.failing_logs(upstream, &sight.ci.checks)?,
                }
            }
            Verdict::Update => News::Behind,
            Verdict::AskLeave => News::WantsLeave,
            Verdict::Unstarted(names) => {
                return Err(unstarted(upstream.forge.kind(), &sight, &names));
            }
        }))
    }

    fn wait(&mut self, hand: &Hand, what: &str) -> Option<News> {
        if self.waits_for != what {
            self.waits_for = what.to_owned();
            hand.observer.activity(hand.id, &format!("waiting for {what}"));
            (self.note)(Entry::Noted(format!("waiting for {what}")), false);
        }
        let limit = hand.shop.session.settings.watch.time;
        let reason = || {
            format!("it was still waiting for {what} after {}", humantime::format_duration(limit))
        };
        (self.since.elapsed() > limit).then(|| News::GivenUp(reason()))
    }

    fn unheard(&self, hand: &Hand, upstream: &Upstream, sight: &Sight) -> Result<Vec<Remark>> {
        let (heard, bots) =
            (self.dossier.submission.heard(), &hand.shop.session.settings.forge.bots);
        let mut new: Vec<_> = sight
            .remarks
            .iter()
            .filter(|it| !heard.contains(&it.id) && !is_excuse(it, bots))
            .collect();
        if new.iter().any(|it| it.place.is_some()) {
            let resolved = upstream.forge.resolved_remarks(self.dossier.number())?;
            new.retain(|it| !resolved.contains(&it.id));
        }
        let remark = |it: &autoland_forge::Remark| Remark {
            id: it.id.clone(),
            author: one_line(&it.author, 60),
            body: trim_middle(&printable(&hand.mask(&it.body)), 6000),
            place: it.place.as_deref().map(|place| one_line(place, 300)),
        };
        Ok(new.into_iter().take(MOST_REMARKS).map(remark).collect())
    }

    /// Each bot is asked once for a pull request, in whichever run.
    fn ask(&mut self, upstream: &Upstream, bots: &BTreeSet<&str>) -> Result<()> {
        for bot in bots {
            let (number, marker) = (self.dossier.number(), format!("ask-{bot}"));
            if upstream.forge.own_comment(number, &marker)?.is_none() {
                upstream.forge.comment(
                    number,
                    &marker,
                    &format!("@{} review", bot.trim_end_matches("[bot]")),
                )?;
                (self.note)(
                    Entry::Noted(format!("asked {bot} for the review that it left out")),
                    false,
                );
                self.bustle.1 = Instant::now();
            }
            self.asked.insert((*bot).to_owned());
        }
        Ok(())
    }

    fn report_absence(
        &self,
        hand: &Hand,
        upstream: &Upstream,
        sight: &Sight,
        bots: &BTreeSet<&str>,
    ) -> Result<()> {
        for bot in bots {
            let said = |what: &str| {
                format!(
                    "{bot} has not reviewed {what}: it skipped it or was at its limit, and was asked once more."
                )
            };
            upstream.forge.comment(
                self.dossier.number(),
                &format!("absent-{bot}"),
                &hand.mask(&said("this")),
            )?;
            (self.note)(Entry::Noted(said(&sight.standing.pull.url)), true);
        }
        Ok(())
    }

    fn merge(&mut self, hand: &Hand, upstream: &Upstream) -> Result<Option<News>> {
        let (number, Offer { head, tested, base, message }) = (self.dossier.number(), &self.offer);
        let message = message.as_deref().map(|message| match message.split_once('\n') {
            Some((subject, body)) => format!("{subject} (#{number})\n{body}"),
            None => message.to_owned(),
        });
        let method = hand.shop.session.settings.watch.method;
        // Two of the run's own could each have seen the same tip.
        let _alone = locked(&hand.shop.merging);
        let has_moved = || {
            Ok::<_, anyhow::Error>(
                upstream.tips([&hand.shop.charter.branch])?[0].as_ref() != Some(base),
            )
        };
        if has_moved()? {
            return Ok(Some(News::Behind));
        } else if let Some(withdrawal) = self.dossier.withdrawal(hand, upstream)? {
            return Ok(Some(withdrawal));
        }
        match upstream
            .forge
            .merge(number, &Merge { head, tested, method, message: message.as_deref() })?
        {
            Merged::As(_) => {
                return hand.ending(upstream, &upstream.forge.standing(number)?, &self.dossier);
            }
            Merged::Queued => (self.is_queued, self.since) = (true, Instant::now()),
            Merged::Refused(reason) if !has_moved()? => {
                return Err(Refusal::error(
                    format!("the forge refuses to merge #{number}: {reason}"),
                    "nothing is lost",
                ));
            }
            Merged::Refused(_) | Merged::HeadMoved | Merged::ChangesRequested(_) => {}
        }
        drop(_alone);
        Ok(self
            .wait(hand, if self.is_queued { "the merge queue" } else { "the forge to merge it" }))
    }
}

fn unstarted(kind: Kind, sight: &Sight, names: &[String]) -> anyhow::Error {
    let token = "Actions starts no workflow for what its own GITHUB_TOKEN pushes or opens. Give git and autoland a \
                 personal or an app's token, and close and reopen the pull request.\nOtherwise ";
    Refusal::error(
        format!(
            "the required {} has not started on {}",
            some_of(names, 4),
            sight.standing.pull.url
        ),
        format!(
            "{}see that the check runs for every push to a pull request, whatever its paths, or stop requiring it.",
            if kind == Kind::GitHub { token } else { "" }
        ),
    )
}

impl Hand<'_> {
    /// What the failed ones among `checks` printed, which is data to whoever reads it.
    pub(super) fn failing_logs(&self, upstream: &Upstream, checks: &[Check]) -> Result<String> {
        let failed: Vec<_> = checks
            .iter()
            .filter(|check| check.outcome == Outcome::Failed)
            .take(MOST_LOGS)
            .collect();
        let mut sections = Vec::new();
        for check in &failed {
            let log = printable(
                &self.mask(&[check.summary.clone(), upstream.forge.ci_log(check)?].join("\n")),
            );
            let name = one_line(
                &format!("{} {}", check.name, check.url.as_deref().unwrap_or_default()),
                400,
            );
            sections
                .push(format!("FAILED {name}\n{}", trim_middle(log.trim(), 16_000 / failed.len())));
        }
        Ok(sections.join("\n\n"))
    }
}
