//! Runs a release's commands, each in the checkout and with the credentials that are its own.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Result, bail};
use autoland_host::folders::remove;
use autoland_host::workspace::{Keep, Workspace};
use autoland_model::check::Exit;
use autoland_model::guard::matcher;
use autoland_model::ids::Oid;
use autoland_model::qa::Trouble;
use autoland_model::release::Before;
use autoland_model::secrets::{Secrets, without_credential_headers};
use autoland_model::settings::DeploySettings;
use autoland_model::text::{one_line, shell_word};
use autoland_qa::Programme;
use autoland_steps::{Request, Spool, Work};

use super::{Complaint, Situation};
use crate::changes::take_files;
use crate::jobs::Hand;
use crate::jobs::app::Specimen;
use crate::provisions::credential_files;

/// A health command or a trigger that takes longer has failed.
const LONGEST_LOOK: Duration = Duration::from_secs(60);

/// Masking a shorter value would garble the log.
const SHORTEST_CREDENTIAL: usize = 4;

pub(super) struct Ran {
    pub(super) exit: Exit,
    pub(super) output: String,
}

impl Ran {
    pub(super) fn complaint(self, name: &str) -> Complaint {
        (!self.exit.is_success()).then(|| (format!("{name} {}", self.exit), self.output))
    }
}

pub(super) struct Commands<'a> {
    hand: &'a Hand<'a>,
    situation: &'a Situation,
    /// The workspaces that this move has checked out.
    ready: RefCell<BTreeSet<&'static str>>,
}

impl<'a> Commands<'a> {
    pub(super) fn new(hand: &'a Hand<'a>, situation: &'a Situation) -> Self {
        Self { hand, situation, ready: RefCell::default() }
    }

    /// A deploy or a rollback, in the commit that was approved.
    pub(super) fn change(&self, spool: &Spool, script: &str) -> Result<Ran> {
        let workspace = self.workspace("deploy", || Ok(self.situation.specimen.commit.clone()))?;
        self.execute(spool, &self.trusted(script, &workspace)).map(|ran| self.masked(ran))
    }

    /// A look at the deployment.
    pub(super) fn observe(&self, script: &str) -> Result<Ran> {
        self.observe_unmasked(script).map(|ran| self.masked(ran))
    }

    /// The last line that `current` prints, if it is set and succeeds.
    pub(super) fn version(&self, deploy: &DeploySettings) -> Result<Option<String>> {
        let ran = deploy.current.as_ref().map(|it| self.observe_unmasked(it)).transpose()?;
        Ok(ran
            .filter(|ran| ran.exit.is_success())
            .and_then(|ran| Some(one_line(ran.output.trim().lines().last()?, 200))))
    }

    fn observe_unmasked(&self, script: &str) -> Result<Ran> {
        let workspace = self.workspace("deploy-base", || self.without_the_change())?;
        self.briefly(Request { time_limit: LONGEST_LOOK, ..self.trusted(script, &workspace) })
    }

    /// The user's branch without this run's work. No agent of the run can have softened a command
    /// there, or can reach the credentials through it before a person approves.
    fn without_the_change(&self) -> Result<Oid> {
        let (shop, Situation { base, landed, .. }) = (self.hand.shop, self.situation);
        let tip = shop.repo.branch_tip(&shop.charter.branch)?.unwrap_or(base.clone());
        let touched = shop.repo.changed_by(landed)?;
        let touched: Vec<&str> = touched.iter().map(String::as_str).collect();
        let tree = take_files(&shop.repo, &shop.repo.tree_of(&tip)?, base, &touched)?;
        shop.repo.commit(&tree, &[base], "Without the change")
    }

    /// Logs are committed, so a declared credential is masked there even if it looks like none.
    pub(super) fn for_the_record(&self, log: &str) -> String {
        let declared = self.hand.shop.provisions.reserved.values().map(String::as_str);
        let secrets = Secrets::from_values(declared.filter(|it| it.len() >= SHORTEST_CREDENTIAL));
        without_credential_headers(&secrets.mask(log))
    }

    fn masked(&self, ran: Ran) -> Ran {
        Ran { output: self.for_the_record(&ran.output), ..ran }
    }

    /// The smoke script is an agent's, so it runs in the sandbox.
    pub(super) fn smoke(&self, argument: &str) -> Result<Ran> {
        let (shop, settings) = (self.hand.shop, &self.hand.shop.session.settings);
        let workspace = self.workspace("smoke", || Ok(self.situation.specimen.commit.clone()))?;
        let mut request =
            self.request(&self.smoke_command(argument), &workspace, &settings.smoke.credentials);
        request.confidential.unset = shop.provisions.unset(false);
        request.time_limit = settings.qa.command_time;
        request.sandbox = shop.sandbox.clone().map(|mut sandbox| {
            sandbox.writable.push(request.scratch.clone());
            sandbox.readable.push(workspace.path().to_owned());
            let own = request.confidential.env.iter().filter_map(|(_, value)| value.to_str());
            sandbox.readable.extend(own.flat_map(credential_files));
            sandbox
        });
        self.briefly(request).map(|ran| self.masked(ran))
    }

    /// The smoke script, beside a local start of the app as `commit` has it.
    pub(super) fn smoke_locally(&self, commit: &Oid) -> Result<Ran> {
        let (shop, Situation { specimen, script, .. }) = (self.hand.shop, self.situation);
        let tree =
            take_files(&shop.repo, &shop.repo.tree_of(commit)?, &specimen.commit, &[script])?;
        let specimen = Specimen {
            commit: shop.repo.commit(&tree, &[commit], "With the smoke script")?,
            ..specimen.clone()
        };
        let programme = Programme::Commands {
            commands: vec![self.smoke_command("")],
            time_limit: shop.session.settings.qa.command_time,
        };
        let recording = self.hand.record(
            &specimen,
            programme,
            &shop.folder.steps().join(format!("{}.smoke", self.hand.id.0)),
        )?;
        let step = recording.takes.into_iter().flat_map(|take| take.steps).next();
        Ok(match (step, recording.trouble) {
            (Some(step), _) => Ran {
                exit: Exit::Code(step.code.unwrap_or(1)),
                output: [step.miss.unwrap_or_default(), step.output].concat(),
            },
            (None, Some(Trouble::App(output))) => Ran { exit: Exit::Code(1), output },
            (None, _) => bail!("BUG: the smoke script left no take"),
        })
    }

    /// It need not be executable, and its first line may name its shell.
    fn smoke_command(&self, argument: &str) -> String {
        let script = shell_word(&format!("./{}", self.situation.script));
        format!(
            "read -r first <{script}; case $first in '#!'*) exec ${{first#??}} {script} {argument} ;; *) exec /bin/sh {script} {argument} ;; esac"
        )
    }

    /// Nothing is kept from any earlier step, not even a cache.
    fn workspace(
        &self,
        name: &'static str,
        commit: impl FnOnce() -> Result<Oid>,
    ) -> Result<Workspace> {
        let shop = self.hand.shop;
        let workspace = Workspace::new(&shop.repo, shop.lane.path().join(name));
        if self.ready.borrow_mut().insert(name) {
            workspace.check_out(&commit()?, &[], Keep::Only(&[]))?;
        }
        Ok(workspace)
    }

    fn trusted(&self, script: &str, workspace: &Workspace) -> Request {
        let shop = self.hand.shop;
        let credentials =
            shop.session.settings.deploy.as_ref().map_or(&[][..], |deploy| &deploy.credentials);
        let mut request = self.request(script, workspace, credentials);
        if let Some(Before { live, .. }) = self.situation.release.before() {
            let previous = [
                ("AUTOLAND_PREVIOUS", live.version.as_ref()),
                ("AUTOLAND_PREVIOUS_COMMIT", live.commit.as_ref().map(|it| &it.0)),
            ];
            request.env.extend(
                previous.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))),
            );
        }
        request.env.push(("AUTOLAND_CHECKOUT".into(), shop.repo.root().into()));
        request
    }

    fn request(&self, script: &str, workspace: &Workspace, credentials: &[String]) -> Request {
        let shop = self.hand.shop;
        let mut request = self.hand.request(Work::Command(script.to_owned()), workspace.path());
        let own = shop
            .provisions
            .reserved
            .iter()
            .filter(|(name, _)| credentials.iter().any(|glob| matcher(glob)(name)));
        request.confidential.env = own.map(|(name, value)| (name.clone(), value.into())).collect();
        request.trusted_with =
            request.confidential.env.iter().map(|(name, _)| name.clone()).collect();
        let fixed = [
            ("AUTOLAND_COMMIT", &self.situation.specimen.commit.0),
            ("AUTOLAND_RUN", &shop.charter.id),
            ("APP_URL", &shop.session.settings.smoke.url),
        ];
        let given = self.situation.env.iter().map(|(name, value)| (name.as_str(), value));
        let env = given.chain(fixed).filter(|(_, value)| !value.is_empty());
        request.env = env.map(|(name, value)| (name.to_owned(), OsString::from(value))).collect();
        request
    }

    /// A watch makes hundreds of these, and the journal has what matters of them.
    fn briefly(&self, request: Request) -> Result<Ran> {
        let spool = self.hand.next_spool();
        let ran = self.execute(&spool, &request)?;
        remove(spool.path()).map(|()| ran)
    }

    fn execute(&self, spool: &Spool, request: &Request) -> Result<Ran> {
        let hand = self.hand;
        let tell = |line: &str| hand.observer.activity(hand.id, line);
        let (exit, output) = hand.run_command(spool, request, &hand.cancel, tell)?;
        Ok(Ran { exit, output })
    }
}
