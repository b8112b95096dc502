//! The jobs that take an item through its pull request. Each can be repeated after a kill.

mod consult;
mod ending;
mod offer;
mod pick;
mod push;
mod sight;
mod take_up;
mod tell;
mod verdict;
mod watch;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use autoland_forge::{Pull, RateLimited, Unavailable};
use autoland_model::check::Check;
use autoland_model::graph::ItemSpec;
use autoland_model::ids::{Oid, Owner, StageKey};
use autoland_model::job::Outcome;
use autoland_model::pull::{Chore, Entry, Found, News, Opened, Station, Submission, Terms};
use autoland_model::run::Run;
use autoland_model::workflow::{Action, PullRequest};

pub(super) use self::consult::prepare as prepare_consult;
pub(super) use self::pick::prepare as prepare_pick;
pub(super) use self::take_up::prepare_listening;
pub(super) use self::tell::prepare as prepare_tell;
use super::{Errand, Hand};
use crate::backlog::Source;
use crate::forge::{self, ClaimsFile, Upstream};

/// A trunk that moves faster than the checks run would otherwise keep every chore waiting.
const MOST_DEFERRALS: u32 = 2;

/// Passes a line for the timeline to the dispatcher, and with `true` to the inbox too.
pub(super) type Note = Box<dyn Fn(Entry, bool) + Send>;

/// What every chore needs from the run.
struct Dossier {
    item: ItemSpec,
    submission: Submission,
    terms: Terms,
    station: Station,
    source: Source,
    tip: Oid,
    checks: Vec<Check>,
    /// Whether it may stand back until the run's tip is the forge's.
    may_defer: bool,
}

impl Dossier {
    fn of(run: &Run, owner: &Owner) -> Self {
        let item = run.item_of(owner).expect("BUG: only items have pull requests");
        Self {
            item: item.spec.clone(),
            submission: run.submission(owner).cloned().unwrap_or_default(),
            terms: run.terms(&item.stage).expect("BUG: it goes through the queue").clone(),
            station: station(run),
            source: source(run, &item.stage),
            tip: run.queue.tip.clone(),
            checks: run.checks.clone(),
            may_defer: run.sitting.deferrals < MOST_DEFERRALS,
        }
    }

    /// The news that another engine holds its claim, if one does.
    fn loss(&self, file: &ClaimsFile) -> Option<News> {
        let booking = file.claims.0.get(&self.submission.berth.key)?;
        let found = Found::Taken("another engine has taken it over".into());
        (booking.holder != self.station.holder).then_some(News::Found(found, None))
    }

    /// The news that people no longer want it, if they have closed its issue or taken back its row.
    fn withdrawal(&self, hand: &Hand, upstream: &Upstream) -> Result<Option<News>> {
        let Some(issue) = self.submission.berth.issue.filter(|_| self.station.pull.is_none())
        else {
            return Ok(None);
        };
        if !upstream.forge.issue(issue)?.is_open {
            return Ok(Some(News::GivenUp(format!("its issue #{issue} was closed"))));
        } else if self.terms.picking.is_none() || self.item.is_fix {
            return Ok(None);
        }
        let (repo, tip) = (&hand.shop.repo, upstream.fetch_base(&hand.shop.charter.branch)?);
        let shelf = crate::backlog::Shelf { root: repo.root(), commit: Some((repo, tip)) };
        Ok(self.source.withdrawal(upstream, &shelf, &self.item)?.map(News::GivenUp))
    }

    fn number(&self) -> u64 {
        self.submission.berth.pull.as_ref().expect("BUG: it has no pull request").number
    }
}

fn station(run: &Run) -> Station {
    run.charter.station.clone().expect("BUG: the run is not on the forge")
}

fn source(run: &Run, key: &StageKey) -> Source {
    let Action::Build(build) = &run.stage(key).action else { panic!("BUG: no `build` stage") };
    let Some((pick, picking)) = build.pick.as_ref().zip(run.picking(key)) else {
        return Source::default();
    };
    Source {
        pull: station(run).pull,
        issue: run.charter.issue,
        label: picking.label.clone(),
        file: run.charter.work_file.clone(),
        choice: run.session.as_ref().and_then(|it| it.flags.choice.clone()).unwrap_or_default(),
        pause: pick.pause.clone(),
    }
}

fn pull_request<'a>(run: &'a Run, owner: &Owner) -> &'a PullRequest {
    match &run.stage(run.visit_of(owner)).action {
        Action::Build(build) => build.pull_request.as_ref(),
        _ => None,
    }
    .expect("BUG: it goes through the queue")
}

pub(super) fn prepare(run: &Run, owner: &Owner, chore: Chore, note: Note) -> Errand {
    match chore {
        Chore::TakeUp => take_up::prepare(run, owner, note),
        Chore::Offer => offer::prepare(run, owner),
        Chore::Adopt => offer::prepare_adoption(run, owner),
        Chore::Push => push::prepare(run, owner),
        Chore::Watch => watch::prepare(run, owner, note),
    }
}

/// A job that is one `attempt`, made again for as long as the forge's trouble may pass.
fn errand(attempt: impl Fn(&Hand, &Upstream) -> Result<News> + Send + 'static) -> Errand {
    Box::new(move |hand| hand.on_forge(|upstream| attempt(hand, upstream)).map(heard))
}

fn heard(news: News) -> Outcome {
    Outcome::Heard(Box::new(news))
}

impl Hand<'_> {
    pub(super) fn upstream(&self) -> Result<&Upstream> {
        let shop = self.shop;

        if let Some(upstream) = shop.upstream.get() {
            return Ok(upstream);
        }
        let new = Upstream::connect(
            &shop.machine,
            &shop.repo,
            &shop.session.settings.forge,
            shop.stopping.clone(),
        )?;
        Ok(shop.upstream.get_or_init(|| new))
    }

    /// Waits out rate limits and outages, for as long as one pull request may be watched.
    pub(super) fn on_forge<T>(&self, mut attempt: impl FnMut(&Upstream) -> Result<T>) -> Result<T> {
        let (watch, start) = (&self.shop.session.settings.watch, Instant::now());
        loop {
            let error = match attempt(self.upstream()?) {
                Ok(done) => return Ok(done),
                Err(error) => error,
            };
            let limit = error.downcast_ref::<RateLimited>().map(|limit| limit.wait);
            let wait = limit.or(error.is::<Unavailable>().then_some(watch.poll));
            let Some(wait) = wait.filter(|_| start.elapsed() < watch.time) else {
                return Err(forge::refusal(error));
            };
            self.observer.activity(self.id, &self.mask(&format!("waiting: {error:#}")));
            self.sleep(wait)?;
        }
    }

    /// On the local forge its address is a path, which may end up in a commit.
    fn opened(&self, pull: &Pull) -> Opened {
        let url = Path::new(&pull.url)
            .strip_prefix(self.shop.repo.root())
            .map_or(pull.url.clone(), |it| it.display().to_string());
        Opened { number: pull.number, url, branch: pull.head.clone() }
    }

    fn poll_time(&self) -> Duration {
        self.shop.session.settings.watch.poll
    }

    /// `text` as it may go to the forge, or come from it into the journal.
    pub(super) fn mask(&self, text: &str) -> String {
        self.shop.provisions.secrets.mask(text)
    }
}
