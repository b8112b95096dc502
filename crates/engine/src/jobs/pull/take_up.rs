//! Sees where an item stands on the forge, and claims it if it is free or has news.

use std::time::Duration;

use anyhow::Result;
use autoland_forge::{Mergeable, NewIssue, Standing, State};
use autoland_host::git::Repo;
use autoland_model::graph::ItemSpec;
use autoland_model::ids::Owner;
use autoland_model::pull::{Berth, Booking, Cap, Entry, Found, LEASE, News, Opened, Stance};
use autoland_model::run::Run;
use autoland_model::task::Phase;
use autoland_model::template;
use autoland_model::text::{printable, trim_middle};
use serde_json::Value;

use super::sight::Sight;
use super::{Dossier, Note, heard, pull_request};
use crate::Refusal;
use crate::backlog::Shelf;
use crate::clock::now;
use crate::digest::digest;
use crate::forge::{ClaimsFile, Upstream};
use crate::jobs::{Errand, Hand};
use crate::sync::locked;

/// GitHub works out whether a pull request can merge only once it is asked.
const ASKS_AGAIN: usize = 5;

struct Claimant {
    dossier: Dossier,
    /// The template for its branch, and what that can read.
    branch: (String, Value),
    /// The label that its issue must have.
    label: Option<String>,
    /// Whether a person wants it taken, whatever an earlier run made of it.
    is_urged: bool,
    is_begun: bool,
    /// Whether it is set aside, and so has no step to take from the run's tip.
    is_aside: bool,
}

/// What is to become of an item.
enum Lot {
    Settled(Box<News>),
    /// It is to be claimed so, for a person's `word` if there is one.
    Claim {
        booking: Box<Booking>,
        pull: Option<Opened>,
        word: Option<String>,
    },
}

impl Claimant {
    fn of(run: &Run, owner: &Owner, is_aside: bool) -> Self {
        let (dossier, key) = (Dossier::of(run, owner), run.visit_of(owner));
        let template = pull_request(run, owner).branch.clone();
        let scope = run.scope(&run.visits[key].frame, &template);
        Self {
            is_urged: !is_aside
                && (dossier.submission.is_urged || dossier.source.names(&dossier.item)),
            is_begun: run.visits[key].picked.begun.contains(owner.name()),
            branch: (template, scope),
            label: pull_request(run, owner).label.clone(),
            dossier,
            is_aside,
        }
    }
}

pub(super) fn prepare(run: &Run, owner: &Owner, note: Note) -> Errand {
    let claimant = Claimant::of(run, owner, false);
    let forever = claimant.dossier.terms.picking.as_ref().is_some_and(|it| it.forever);
    Box::new(move |hand| {
        let mut news = hand.on_forge(|upstream| claimant.take_up(hand, upstream))?;
        if forever && news == News::Capped(Cap::Daily) {
            note(
                Entry::Noted(
                    "the cap on units a day is reached, so it waits for midnight, UTC".into(),
                ),
                false,
            );
        }
        while forever && news == News::Capped(Cap::Daily) {
            hand.sleep(hand.poll_time())?;
            news = hand.on_forge(|upstream| claimant.take_up(hand, upstream))?;
        }
        Ok(heard(news))
    })
}

pub(in crate::jobs) fn prepare_listening(run: &Run, item: &str, waits: bool) -> Errand {
    let owner = Owner::Item(item.to_owned());
    let (claimant, phase) = (Claimant::of(run, &owner, true), run.task(&owner).phase);
    let is_known = move |news: &News| match news {
        News::Found(Found::Asking(_), _) => phase == Phase::Blocked,
        News::Found(Found::Awaiting(_), _) => phase == Phase::Awaiting,
        News::Found(Found::GivenUp(_), _) => matches!(phase, Phase::Parked | Phase::Skipped),
        News::Found(Found::Taken(_), _) => phase == Phase::Skipped,
        news => *news == News::Capped(Cap::Daily),
    };
    Box::new(move |hand| {
        loop {
            if waits {
                hand.sleep(hand.poll_time())?;
            }
            match hand.on_forge(|upstream| claimant.take_up(hand, upstream))? {
                news if !is_known(&news) => return Ok(heard(news)),
                _ if !waits => return Ok(heard(News::Nothing)),
                _ => {}
            }
        }
    })
}

fn settled(news: News) -> Result<Lot> {
    Ok(Lot::Settled(Box::new(news)))
}

impl Claimant {
    fn take_up(&self, hand: &Hand, upstream: &Upstream) -> Result<News> {
        let Dossier { item, station, source, tip, may_defer, .. } = &self.dossier;
        loop {
            let mut file = upstream.claims_file()?;
            let (booking, pull, word) = match self.lot(hand, upstream, &file)? {
                Lot::Settled(news) => return Ok(*news),
                Lot::Claim { booking, pull, word } => (booking, pull, word),
            };
            let alone = locked(&hand.shop.claiming);
            let latest = hand.share_branch(upstream, tip)?;
            let shelf = Shelf {
                root: hand.shop.repo.root(),
                commit: Some((&hand.shop.repo, latest.clone())),
            };
            if let Some(pause) = source.pause(&shelf)? {
                return Ok(News::Capped(pause));
            } else if latest != *tip && *may_defer && !self.is_aside {
                return Ok(News::BaseMoved);
            }
            let (key, is_unit) = (file.claims.key_for(item), pull.is_none());
            let booking = Booking {
                holder: station.holder.clone(),
                stance: Stance::Working,
                until: now() + LEASE,
                ..*booking
            };
            file.claims.0.insert(key.clone(), booking.clone());
            if upstream.store(&file, &format!("Claim {key}"))? {
                drop(alone);
                return Ok(News::Taken {
                    berth: self.berth(hand, upstream, key, booking, pull)?,
                    is_unit,
                    word,
                });
            }
        }
    }

    fn lot(&self, hand: &Hand, upstream: &Upstream, file: &ClaimsFile) -> Result<Lot> {
        let Dossier { item, station, terms, checks, .. } = &self.dossier;
        let (base, picks) = (&hand.shop.charter.branch, terms.picking.is_some());
        let old = file.claims.of(item);
        let mut booking = old.cloned().unwrap_or_default();
        booking.issue = booking.issue.or(item.issue.filter(|_| station.pull.is_none()));
        (booking.item, booking.title) = old.map_or((item.id.clone(), item.title.clone()), |it| {
            (it.item.clone(), it.title.clone())
        });
        (booking.base, booking.is_fix) = (base.clone(), item.is_fix);
        // An issue that is opened again after its merge is new work.
        let is_anew = booking.stance == Stance::Done && picks && station.pull.is_none();
        let standing = self.standing(upstream, &booking, is_anew)?;
        let (standing, opened) =
            (standing.as_ref(), standing.as_ref().map(|it| hand.opened(&it.pull)));
        let found = |found| settled(News::Found(found, opened.clone()));
        if let Some((standing, State::Merged(commit))) =
            standing.map(|it| (it, &it.state)).filter(|(it, _)| it.pull.base == *base)
        {
            let is_over = booking.stance == Stance::Done;
            let warning = hand.audit_merge(
                upstream,
                standing,
                commit,
                booking.tree.as_ref().filter(|_| !is_over),
                checks,
            )?;
            let berth = Berth {
                key: file.claims.key_for(item),
                issue: booking.issue,
                pull: opened,
                ..Berth::default()
            };
            return settled(News::Merged {
                commit: commit.clone(),
                berth: (!is_over).then_some(berth),
                warning,
            });
        }
        let is_open = standing.is_some_and(|it| matches!(it.state, State::Open(_)));
        if booking.is_anothers(&station.holder, now()) {
            return found(Found::Taken("another engine has claimed it".into()));
        } else if is_open && (old.is_none() || is_anew) && picks && station.pull.is_none() {
            return found(Found::Taken("it has a pull request that is not autoland's".into()));
        } else if let Some(issue) = booking.issue.filter(|_| !is_open)
            && let Some(reason) = self.fault_of(upstream, issue)?
        {
            return found(Found::GivenUp(reason));
        }
        let word = match self.word(hand, upstream, &booking, standing)? {
            Ok(word) => word,
            Err(aside) => return found(aside),
        };
        let starts_afresh = is_anew
            || matches!(booking.stance, Stance::GivenUp(_))
            || self.is_urged
                && self.dossier.source.names(item)
                && booking.stance != Stance::Working;
        if starts_afresh {
            (booking.tries, booking.fixes) = (0, 0);
        } else if old.is_some()
            && booking.stance == Stance::Working
            && booking.holder != station.holder
        {
            // Whatever killed its engine may do so again.
            booking.tries += 1;
        }
        if let Some((word, standing)) = word.as_ref().zip(standing) {
            let said = upstream.forge.remarks(standing.pull.number)?.into_iter();
            booking.heard.extend(
                said.filter(|it| it.place.is_none() && word.contains(it.body.trim()))
                    .map(|it| it.id),
            );
        }
        // One that was closed is taken too, so that the run says why it stops, and where to answer.
        let pull = opened.filter(|_| is_open || !starts_afresh || station.pull.is_some());
        if pull.is_none() {
            let most =
                terms.picking.as_ref().and_then(|it| it.daily_units).filter(|_| !self.is_begun);
            let is_own = booking.stance == Stance::Working && booking.holder == station.holder;
            if !is_own && most.is_some_and(|most| file.claims.units_today(base, now()) >= most) {
                return settled(News::Capped(Cap::Daily));
            }
            (booking.since, booking.tree, booking.files) = (now(), None, Vec::new());
            booking.heard.clear();
        }
        (booking.pull, booking.listening) = (pull.as_ref().map(|pull| pull.number), None);
        Ok(Lot::Claim {
            booking: Box::new(booking),
            pull,
            word: word.map(|it| trim_middle(&printable(&hand.mask(&it)), 4000)),
        })
    }

    /// What keeps `number` from being the issue of new work.
    fn fault_of(&self, upstream: &Upstream, number: u64) -> Result<Option<String>> {
        let issue = match upstream.forge.issue(number) {
            Err(error) if error.is::<autoland_forge::NoIssue>() => {
                return Ok(Some(format!("#{number} is no issue")));
            }
            issue => issue?,
        };
        let lacking = self
            .label
            .as_ref()
            .filter(|label| issue.labels.iter().all(|it| !it.eq_ignore_ascii_case(label)));
        Ok(match lacking {
            _ if !issue.is_open => Some("its issue is closed".into()),
            Some(label) => Some(format!(
                "#{number} lacks the label `{label}`, so it may be about something else"
            )),
            None => None,
        })
    }

    /// Its pull request: the one that is named or booked, or else the one from its branch.
    fn standing(
        &self,
        upstream: &Upstream,
        booking: &Booking,
        is_anew: bool,
    ) -> Result<Option<Standing>> {
        let (forge, picks) = (&upstream.forge, self.dossier.terms.picking.is_some());
        let number = match (
            self.dossier.station.pull.or(booking.pull.filter(|_| !is_anew)),
            booking.issue,
        ) {
            (Some(number), _) => Some(number),
            (None, Some(issue)) if picks || !booking.holder.is_empty() => {
                forge.pull_from(&self.branch(issue)?)?.map(|it| it.number)
            }
            // Another tool may have worked through the same list.
            (None, Some(issue)) => forge.last_pull_from(&self.branch(issue)?)?.map(|it| it.number),
            (None, None) => None,
        };
        number.map(|number| forge.standing(number)).transpose()
    }

    /// What a person has said that lets it go on, or else why it stays as it is.
    fn word(
        &self,
        hand: &Hand,
        upstream: &Upstream,
        booking: &Booking,
        standing: Option<&Standing>,
    ) -> Result<Result<Option<String>, Found>> {
        let said = upstream.words_for(booking)?;
        let place = booking
            .listening
            .map(|it| format!("; comment `retry` on #{}", it.on))
            .unwrap_or_default();
        Ok(match (&booking.stance, standing) {
            _ if !said.is_empty() => Ok(Some(said.join("\n\n"))),
            _ if self.is_urged => Ok(None),
            (Stance::Asking(question), _) => Err(Found::Asking(question.clone())),
            (Stance::GivenUp(reason), _) => {
                Err(Found::GivenUp(format!("given up: {reason}{place}")))
            }
            (Stance::Awaiting { reason, seen }, Some(standing))
                if self.is_as_seen(hand, upstream, standing, seen)? =>
            {
                Err(Found::Awaiting(reason.clone()))
            }
            _ => Ok(None),
        })
    }

    fn is_as_seen(
        &self,
        hand: &Hand,
        upstream: &Upstream,
        standing: &Standing,
        seen: &str,
    ) -> Result<bool> {
        let mut standing = standing.clone();
        for _ in 0..ASKS_AGAIN {
            if standing.state != State::Open(Mergeable::Unknown) {
                break;
            }
            hand.sleep(hand.poll_time().min(Duration::from_secs(2)))?;
            standing = upstream.forge.standing(standing.pull.number)?;
        }
        Ok(Sight::of(upstream, standing)?.digest(self.dossier.terms.merge) == seen)
    }

    fn branch(&self, issue: u64) -> Result<String> {
        let (source, mut scope) = self.branch.clone();
        scope["issue"] = issue.into();
        let name = template::render(&source, &scope)
            .map_err(|error| Refusal::error(format!("cannot name a branch: {error}"), ""))?;
        match Repo::is_branch_name(&name) {
            true => Ok(name),
            false => Err(Refusal::error(format!("`{name}` cannot be a branch's name"), "")),
        }
    }

    /// An item with no issue gets one, which the claim keeps any other engine from filing too.
    fn berth(
        &self,
        hand: &Hand,
        upstream: &Upstream,
        key: String,
        booking: Booking,
        pull: Option<Opened>,
    ) -> Result<Berth> {
        let (item, Booking { issue, tries, fixes, files, heard, .. }) =
            (&self.dossier.item, booking);
        let mut berth = Berth { issue, pull, tries, fixes, files, heard, key, ..Berth::default() };
        if berth.issue.is_none() && berth.pull.is_none() {
            let marker = format!("item-{}", digest(berth.key.as_bytes(), 16));
            berth.issue = Some(upstream.forge.file_issue(&marker, &issue_for(hand, item))?.number);
        } else if let Some(number) = berth.issue.filter(|_| self.dossier.terms.picking.is_some()) {
            berth.text = hand.mask(&upstream.read_issue(number)?.text);
        } else if let Some(number) = self.dossier.station.pull {
            berth.text = hand.mask(&upstream.read_pull(number)?);
        }
        berth.branch = berth.issue.map(|issue| self.branch(issue)).transpose()?.unwrap_or_default();
        Ok(berth)
    }
}

fn issue_for(
    hand: &Hand,
    ItemSpec { id, title, description, criteria, .. }: &ItemSpec,
) -> NewIssue {
    let place =
        hand.shop.charter.work_file.as_ref().map(|file| format!(" of {file}")).unwrap_or_default();
    let details =
        [description.clone()].into_iter().chain(criteria.iter().map(|it| format!("- {it}")));
    let details = details.collect::<Vec<_>>().join("\n");
    let details =
        if details.trim().is_empty() { String::new() } else { template::fenced(details.trim()) };
    let body = format!("For the item {}{place}.\n\n{details}", autoland_model::text::inert(id));
    NewIssue { title: hand.mask(title), body: hand.mask(&body), ..NewIssue::default() }
}
