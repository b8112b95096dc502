//! What is seen before a deploy: that the smoke script fails, and that nothing else does.

use anyhow::Result;
use autoland_journal::Store;
use autoland_model::check::Exit;
use autoland_model::ids::Oid;
use autoland_model::release::{Before, Live, Made, Move, Standing};
use autoland_model::settings::DeploySettings;
use autoland_model::text::{one_line, some_of};

use super::commands::{Commands, Ran};
use super::{Situation, made};
use crate::jobs::Hand;

/// The lengths of a commit's id, from its shortest safe form.
const ID_LENGTHS: std::ops::RangeInclusive<usize> = 7..=64;

impl Situation {
    pub(super) fn probe(
        &self,
        hand: &Hand,
        commands: &Commands,
        deploy: Option<&DeploySettings>,
    ) -> Result<Made> {
        let commit = self.specimen.commit.clone();
        let mut before = Before {
            commit,
            failed_script: None,
            smoke: (false, String::new()),
            live: Live::default(),
        };
        let Some(script) = hand.shop.repo.entry(&before.commit, &self.script)?.map(|it| it.oid)
        else {
            let complaint = (format!("there is no smoke script {}", self.script), String::new());
            return Ok(Made { before: Some(before), ..made(Move::Probe, Some(complaint), "") });
        };
        let ran = if deploy.is_some() {
            commands.smoke("")?
        } else {
            commands.smoke_locally(&self.base)?
        };
        before.smoke = (ran.exit.is_success(), ran.output.clone());
        let waiver = if !self.is_new {
            Some("the change adds no behaviour, so the smoke test need not fail first")
        } else if self.has_passed_before {
            Some(
                "an earlier deploy of this run is live, so the smoke test cannot be seen to fail first",
            )
        } else {
            self.failed_scripts
                .contains(&script)
                .then_some("the smoke test has been seen to fail without the change")
        };
        let mut complaint = breakdown(&ran, "the smoke test");
        if ran.exit.is_success() && waiver.is_none() {
            complaint = Some(("the smoke test passes without the change".into(), String::new()));
        }
        if let Some(deploy) = deploy.filter(|_| complaint.is_none()) {
            complaint = breakdown(&commands.smoke("triggers")?, "the smoke script's `triggers`");
            before.live = self.look(hand, commands, deploy)?;
        }
        before.failed_script = Some(script).filter(|_| complaint.is_none() && !before.smoke.0);
        let probe = made(
            Move::Probe,
            complaint,
            waiver.unwrap_or("the smoke test fails without the change, as it must"),
        );
        let log = if probe.log.is_empty() { ran.output } else { probe.log };
        Ok(Made { before: Some(before), log, ..probe })
    }

    /// A new probe, if things are no longer as they were when the deploy was decided on.
    pub(super) fn second_thoughts(
        &self,
        hand: &Hand,
        commands: &Commands,
        deploy: &DeploySettings,
    ) -> Result<Option<Made>> {
        let Some(before) = self.release.before().filter(|_| !self.release.has_deployed()) else {
            return Ok(None);
        };
        let mut live = self.look(hand, commands, deploy)?;
        if !live.is_same_release(&before.live) {
            let [then, now] =
                [&before.live, &live].map(|it| it.version.clone().unwrap_or("nothing".into()));
            live.concerns.push(format!("`current` gave {then}, and now gives {now}; it must print the same until something is deployed"));
        }
        let is_news = live.concerns.iter().any(|it| !before.live.concerns.contains(it));
        let probe = made(
            Move::Probe,
            None,
            "things have changed since the last look, so nothing was deployed",
        );
        Ok(is_news.then(|| Made { before: Some(Before { live, ..before.clone() }), ..probe }))
    }

    /// A command that fails now would roll back any deploy, however good.
    fn look(&self, hand: &Hand, commands: &Commands, deploy: &DeploySettings) -> Result<Live> {
        let (shop, repo, commit) = (hand.shop, &hand.shop.repo, &self.specimen.commit);
        let failing =
            |name: &str, script: &str| {
                let ran = commands.observe(script)?;
                // What it printed can differ each time, and only a new concern is news.
                anyhow::Ok((!ran.exit.is_success()).then(|| {
                    format!("{name} fails already: `{}` {}", one_line(script, 200), ran.exit)
                }))
            };
        let mut concerns = Vec::from_iter(failing("the health command", &deploy.health)?);
        let (is_healthy, now, mut firing) =
            (concerns.is_empty(), release_now(hand, commands, deploy)?, Vec::new());
        for (name, script) in &deploy.triggers {
            if let Some(concern) = failing(&format!("the trigger `{name}`"), script)? {
                concerns.push(concern + ", so the watch will ignore it until it passes");
                firing.push(name.clone());
            }
        }
        if deploy.current.is_some() && now.version.is_none() {
            concerns.push(
                "`current` fails or prints nothing, so $AUTOLAND_PREVIOUS will not be set".into(),
            );
        }
        let script = repo.read_or_empty(commit, &self.script)?;
        if shop.session.settings.smoke.url.is_empty()
            && !shop.machine.env.contains_key(std::ffi::OsStr::new("APP_URL"))
            && String::from_utf8_lossy(&script).contains("APP_URL")
        {
            concerns.push("the smoke script reads $APP_URL, and [smoke] has no `url`".into());
        }
        if let Some(live) = &now.commit {
            if !repo.is_ancestor(live, commit)? {
                concerns.push(format!(
                    "{} is live, and this commit lacks some of its history",
                    live.short()
                ));
            } else if !self.has_passed_before
                && !repo.is_ancestor(live, &self.base)?
                && !self.changed_since(hand, &self.base, live)?.is_empty()
            {
                concerns.push(format!(
                    "{} is live and holds this change already, so a rollback would not undo it",
                    live.short()
                ));
            }
        }
        if let Some(tip) = repo.branch_tip(&shop.charter.branch)? {
            let files = some_of(self.changed_since(hand, commit, &tip)?, 5);
            concerns.extend((!files.is_empty()).then(|| {
                format!(
                    "{} has changed since, in {files}, and this commit has not",
                    shop.charter.branch
                )
            }));
        }
        concerns.extend(left_by_other_runs(hand, commit, now.commit.as_ref())?);
        concerns.extend(
            self.unsatisfied_review
                .as_ref()
                .map(|stage| format!("`{stage}` has not passed this code")),
        );
        Ok(Live { is_healthy, firing, concerns, ..now })
    }

    /// Those of this run's files in which two commits differ.
    fn changed_since(&self, hand: &Hand, old: &Oid, new: &Oid) -> Result<Vec<String>> {
        let changed = hand.shop.repo.differences(old, new)?.into_iter().map(|it| it.name());
        let touched = hand.shop.repo.changed_by(&self.landed)?;
        Ok(changed.filter(|path| touched.contains(path)).collect())
    }
}

/// A shell gives 126 and more for what it cannot run.
fn breakdown(ran: &Ran, name: &str) -> super::Complaint {
    (!matches!(ran.exit, Exit::Code(0..126)))
        .then(|| (format!("{name} does not run to its end: it {}", ran.exit), ran.output.clone()))
}

/// What `current` prints, and the commit of this repository whose id is in that.
pub(super) fn release_now(
    hand: &Hand,
    commands: &Commands,
    deploy: &DeploySettings,
) -> Result<Live> {
    let version = commands.version(deploy)?;
    let words = version.iter().flat_map(|it| it.split(|c: char| !c.is_ascii_alphanumeric()));
    let ids = words
        .filter(|it| ID_LENGTHS.contains(&it.len()) && it.chars().all(|c| c.is_ascii_hexdigit()));
    let commits =
        ids.filter_map(|id| hand.shop.repo.resolve(&format!("{id}^{{commit}}")).transpose());
    let mut commits = commits.collect::<Result<Vec<_>>>()?;
    commits.dedup();
    Ok(Live { version, commit: commits.pop().filter(|_| commits.is_empty()), ..Live::default() })
}

/// What other runs have left in the way of a deploy of `commit`.
fn left_by_other_runs(hand: &Hand, commit: &Oid, live: Option<&Oid>) -> Result<Vec<String>> {
    let (repo, own) = (&hand.shop.repo, &hand.shop.charter.id);
    // A journal that does not open has nothing to say.
    let others: Vec<(String, Standing)> = Store::new(repo.git_dir())
        .runs()?
        .iter()
        .filter(|it| it.id() != own)
        .filter_map(|it| {
            Some((it.id().to_owned(), it.open().and_then(|it| it.status()).ok()??.run.standing?))
        })
        .collect();
    // git may have collected a commit that no branch holds.
    let holds = |commit: &Oid, part: &Oid| repo.is_ancestor(part, commit).unwrap_or(false);
    let deployed = others.iter().filter_map(|(_, it)| {
        if let Standing::Deployed(commit) = it { Some(commit) } else { None }
    });
    let shipped: Vec<&Oid> = deployed.chain(live).collect();
    let concern = |(id, standing): &(String, Standing)| match standing {
        Standing::UnderWay => Some(format!(
            "the run {id} has a deploy that has not ended: `autoland status --run {id}`"
        )),
        Standing::Undeployed(work)
            if holds(commit, work) && !shipped.iter().any(|it| holds(it, work)) =>
        {
            Some(format!(
                "the work of the run {id} has passed no deploy, and goes live with this unless you have reverted it"
            ))
        }
        _ => None,
    };
    Ok(others.iter().filter_map(concern).collect())
}
