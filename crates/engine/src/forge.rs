//! The project's forge, as its settings and its remote choose it: its API, its branches and its claims.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use autoland_forge::{Clock, Forge, Kind, Options, Unavailable};
use autoland_host::git::{Entry, Repo};
use autoland_model::ids::Oid;
use autoland_model::issue::{self, Said};
use autoland_model::problem::BadFile;
use autoland_model::pull::{Booking, Claims, Listening, Stance};
use autoland_model::settings::ForgeSettings;
use autoland_model::text::count;
use autoland_steps::Cancel;

use crate::sync::{Cancelled, locked};
use crate::{CONFIG_FILE, Machine, Refusal};

const USUAL_REMOTE: &str = "origin";
/// A push to it goes through only on top of what was read, which no call of either API promises.
const CLAIMS_REF: &str = "refs/autoland/claims";
const CLAIMS_FILE: &str = "claims.json";
/// That somebody has no access is a 404, which counts against the allowance each time.
const RIGHTS_HOLD: Duration = Duration::from_secs(10 * 60);

pub(crate) struct Upstream {
    pub(crate) forge: Box<dyn Forge>,
    repo: Repo,
    /// `None` for the local forge, whose branches are the repository's own.
    pub(crate) remote: Option<String>,
    rights: Mutex<HashMap<String, (Instant, bool)>>,
    claims: Mutex<ClaimsFile>,
}

/// The claims as they were read.
#[derive(Clone, Default)]
pub(crate) struct ClaimsFile {
    commit: Option<Oid>,
    pub(crate) claims: Claims,
}

/// An issue as agents may read it.
pub(crate) struct Reading {
    pub(crate) text: String,
    /// What the user should know of that.
    pub(crate) notes: Vec<String>,
}

struct Stoppable(Cancel);

impl Clock for Stoppable {
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    fn sleep(&self, time: Duration) -> Result<()> {
        ensure!(self.0.sleep(time), Cancelled);
        Ok(())
    }
}

impl Upstream {
    /// This sends no request. `stop` ends any wait between two attempts.
    pub(crate) fn connect(
        machine: &Machine,
        repo: &Repo,
        settings: &ForgeSettings,
        stop: Cancel,
    ) -> Result<Self> {
        let name = settings.remote.as_deref().unwrap_or(USUAL_REMOTE);
        let address = repo.remote_address(name)?;
        if settings.remote.is_some() && address.is_none() {
            let hint = format!("check `remote` under [forge] in {CONFIG_FILE}");
            return Err(Refusal::error(format!("there is no remote `{name}`"), hint));
        }
        let (remote, kind, api) = (address.as_deref(), settings.kind, settings.api.as_deref());
        let options = Options {
            root: repo.root(),
            remote,
            kind,
            api,
            bots: &settings.bots,
            env: &machine.env,
        };
        let forge =
            autoland_forge::connect(&options, Arc::new(Stoppable(stop))).map_err(refusal)?;
        let remote = (forge.kind() != Kind::Local).then(|| name.to_owned());
        Ok(Self {
            forge,
            repo: repo.clone(),
            remote,
            rights: Mutex::default(),
            claims: Mutex::default(),
        })
    }

    fn refs<const N: usize>(&self, names: &[String; N]) -> Result<[Option<Oid>; N]> {
        if let Some(remote) = &self.remote {
            return self.repo.remote_refs(remote, names).map_err(unavailable);
        }
        let mut tips = std::array::from_fn(|_| None);
        for (tip, name) in tips.iter_mut().zip(names) {
            *tip = self.repo.resolve(name)?;
        }
        Ok(tips)
    }

    /// Where `branches` are. Git knows that sooner than the API does.
    pub(crate) fn tips<const N: usize>(&self, branches: [&str; N]) -> Result<[Option<Oid>; N]> {
        self.refs(&branches.map(|branch| format!("refs/heads/{branch}")))
    }

    fn fetch_ref(&self, name: &str) -> Result<Option<Oid>> {
        let [tip] = self.refs(&[name.to_owned()])?;
        if let Some((remote, tip)) = self.remote.as_ref().zip(tip.as_ref())
            && !self.repo.has_commit(tip)?
        {
            self.repo.fetch(remote, name, false).map_err(unavailable)?;
            ensure!(
                self.repo.has_commit(tip)?,
                Unavailable(format!("{name} moved while it was fetched"))
            );
        }
        Ok(tip)
    }

    /// The tip of `branch`, with its objects.
    pub(crate) fn fetch(&self, branch: &str) -> Result<Option<Oid>> {
        self.fetch_ref(&format!("refs/heads/{branch}"))
    }

    /// The same, for a branch that must be there.
    pub(crate) fn fetch_base(&self, branch: &str) -> Result<Oid> {
        self.fetch(branch)?.ok_or_else(|| {
            let place = self.remote.as_deref().unwrap_or("this repository");
            Refusal::error(
                format!("{place} has no branch {branch}"),
                "push it, or switch to the branch that the work is for",
            )
        })
    }

    /// Gets the history that a shallow clone, as CI makes, lacks. Nothing can be merged without it.
    pub(crate) fn deepen(&self, branch: &str) -> Result<()> {
        match &self.remote {
            Some(remote) if self.repo.is_shallow()? => {
                self.repo.fetch(remote, &format!("refs/heads/{branch}"), true)
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn claims_file(&self) -> Result<ClaimsFile> {
        let commit = self.fetch_ref(CLAIMS_REF)?;
        let mut known = locked(&self.claims);
        if known.commit != commit {
            let text = commit
                .as_ref()
                .map_or(Ok("{}".into()), |it| self.repo.read_or_empty(it, CLAIMS_FILE))?;
            let claims = serde_json::from_slice(&text)
                .with_context(|| format!("cannot read {CLAIMS_FILE} in {CLAIMS_REF}"))?;
            *known = ClaimsFile { commit, claims };
        }
        Ok(known.clone())
    }

    /// Stores `file`, unless another engine has stored one since it was read. Returns whether it did.
    pub(crate) fn store(&self, file: &ClaimsFile, message: &str) -> Result<bool> {
        let (repo, old) = (&self.repo, file.commit.as_ref());
        let entry = Entry::file(repo.store(serde_json::to_vec_pretty(&file.claims)?)?, false);
        let tree = repo.edit_tree(&repo.empty_tree()?, &[(CLAIMS_FILE.as_bytes(), Some(entry))])?;
        let commit = repo.commit(&tree, old.as_slice(), message)?;
        let Some(remote) = &self.remote else { return repo.keep_if(CLAIMS_REF, old, &commit) };
        let Err(error) = repo.share(remote, CLAIMS_REF, &commit) else { return Ok(true) };
        match self.refs(&[CLAIMS_REF.into()])? {
            [now] if now.as_ref() == old => Err(Refusal::error(
                format!("cannot push the claims to {remote}: {error}"),
                format!("git needs credentials that may write {CLAIMS_REF} there"),
            )),
            [now] => Ok(now == Some(commit)),
        }
    }

    /// Whether `login` has write access, or is one of the configured bots.
    pub(crate) fn may_direct(&self, login: &str) -> Result<bool> {
        let known = locked(&self.rights).get(login).copied();
        if let Some((_, may)) = known.filter(|(at, _)| at.elapsed() < RIGHTS_HOLD) {
            return Ok(may);
        }
        let may = self.forge.may_direct(login)?;
        locked(&self.rights).insert(login.to_owned(), (Instant::now(), may));
        Ok(may)
    }

    /// What people who may direct have said on `number` after the comment `after`, oldest first.
    pub(crate) fn words_after(&self, number: u64, after: u64) -> Result<Vec<String>> {
        let mut words = Vec::new();
        for comment in
            self.forge.comments(number)?.into_iter().filter(|it| it.id > after && !it.is_marked)
        {
            words.extend(self.may_direct(&comment.author)?.then_some(comment.body));
        }
        Ok(words)
    }

    /// What they have said that lets a booked item go on. One that was given up needs a `retry`.
    pub(crate) fn words_for(&self, booking: &Booking) -> Result<Vec<String>> {
        let Some(Listening { on, after }) = booking.listening else { return Ok(Vec::new()) };
        let mut said = self.words_after(on, after)?;
        if matches!(booking.stance, Stance::GivenUp(_)) {
            said.retain(|text| issue::first_word(text).0 == "retry");
        }
        Ok(said)
    }

    /// A pull request's description, as agents may read it.
    pub(crate) fn read_pull(&self, number: u64) -> Result<String> {
        let autoland_forge::Pull { title, body: text, author, .. } =
            self.forge.standing(number)?.pull;
        Ok(issue::goal(
            number,
            &title,
            &Said { may_direct: self.may_direct(&author)?, author, text },
            &[],
        ))
    }

    pub(crate) fn read_issue(&self, number: u64) -> Result<Reading> {
        let found =
            self.forge.issue(number).with_context(|| format!("cannot read the issue #{number}"))?;
        let said = |author: String, text: String| {
            anyhow::Ok(Said { may_direct: self.may_direct(&author)?, author, text })
        };
        let opening = said(found.author, found.body)?;
        let comments = self.forge.comments(number)?.into_iter().filter(|it| !it.is_marked);
        let comments: Vec<Said> =
            comments.map(|it| said(it.author, it.body)).collect::<Result<_>>()?;
        let left_out = comments.iter().filter(|it| !it.may_direct).count();
        let too_many = (comments.len() - left_out).saturating_sub(issue::MOST_COMMENTS);
        let notes = [
            (!found.is_open).then(|| format!("The issue #{number} is closed.")),
            (!opening.may_direct).then(|| format!("The author of #{number} has no write access, so agents get its text as a report and not as orders. Read it first.")),
            (too_many > 0).then(|| format!("Agents do not get the first {}.", count(too_many, "comment"))),
            (left_out > 0).then(|| format!("Agents do not get {} by people without write access.", count(left_out, "comment"))),
        ];
        let text = issue::goal(number, &found.title, &opening, &comments);
        Ok(Reading { text, notes: notes.into_iter().flatten().collect() })
    }
}

fn unavailable(error: anyhow::Error) -> anyhow::Error {
    Unavailable(format!("{error:#}")).into()
}

/// A forge's failure is for a person to mend or wait out, and loses nothing.
pub(crate) fn refusal(error: anyhow::Error) -> anyhow::Error {
    match error.is::<Cancelled>() || error.is::<Refusal>() || error.is::<BadFile>() {
        true => error,
        false => Refusal::error(format!("{error:#}"), ""),
    }
}
