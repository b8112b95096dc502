//! The workspace's side of an agent call: set it up, call, and take what the agent left.

use std::ffi::OsString;
use std::sync::Arc;

use anyhow::{Result, bail};
use autoland_agents::Call;
use autoland_checks::KEPT;
use autoland_host::workspace::{Keep, Workspace};
use autoland_model::agent::{Conversation, Fault, Reply};
use autoland_model::check::Check;
use autoland_model::ids::Oid;
use autoland_steps::{Finished, Remains, Work};
use serde::{Deserialize, Serialize};

use super::app::Specimen;
use super::blind::Apart;
use super::piece::Product;
use super::{Assignment, Hand};
use crate::sync::locked;
use crate::trees::litter;

/// An agent call, with all that its workspace needs.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Summons {
    pub(super) call: Call,
    pub(super) env: Vec<(String, String)>,
    pub(super) checks: Vec<Check>,
    pub(super) workspace: usize,
    /// What the agent finds there, and the commits that it can name, its base first.
    pub(super) commit: Oid,
    pub(super) tags: Vec<(String, Oid)>,
    /// Whether ignored files there are this task's own. Another's would mislead.
    pub(super) is_under_way: bool,
    pub(super) is_reviewer: bool,
    /// For an agent that works apart from the code.
    pub(super) apart: Option<Apart>,
}

impl Hand<'_> {
    pub(super) fn agent_workspace(&self, pool: &str, number: usize) -> Workspace {
        self.shop.workspace(format!("{pool}-{number}"))
    }
}

impl Summons {
    pub(super) fn specimen(&self) -> Option<&Specimen> {
        match &self.apart {
            Some(Apart::Tester { specimen, .. }) => Some(specimen),
            _ => None,
        }
    }

    /// Whether its edits go into git.
    fn builds(&self) -> bool {
        self.call.may_write && self.apart.is_none()
    }

    pub(super) fn answer(&self, hand: &Hand, on_reply: impl FnOnce(Reply)) -> Result<Product> {
        let workspace = hand.agent_workspace(Apart::pool(self.apart.as_ref()), self.workspace);
        let (mut reply, is_new) = match hand.spool(1).remains()? {
            Remains::Finished(Finished::Agent(reply)) if workspace.exists() => (reply, false),
            Remains::Interrupted(conversation) if workspace.exists() => {
                (self.carry_on(hand, &workspace, conversation)?, true)
            }
            _ => {
                self.set_up(hand, &workspace)?;
                (self.call(hand, &workspace, self.call.resume.clone())?, true)
            }
        };
        if is_new && self.builds() {
            on_reply(reply.clone());
        }
        let snapshot = || {
            let mut litter = litter(workspace.path());
            let runs = hand.terms.litter.iter().map(String::as_str);
            litter.extend(hand.shop.provisions.patterns().chain(runs));
            workspace.snapshot(&litter)
        };
        let tree = self.builds().then(snapshot).transpose()?;
        if let Some(Apart::Writer(vault)) = &self.apart {
            vault.fill(hand, &workspace, &self.checks)?;
            vault.turn_secrets_away(hand.shop, &mut reply)?;
        }
        Ok(Product { finished: Finished::Agent(reply), tree })
    }

    /// The workspace is left as the interruption left it.
    fn carry_on(
        &self,
        hand: &Hand,
        workspace: &Workspace,
        conversation: Option<Conversation>,
    ) -> Result<Reply> {
        if conversation.is_some() {
            let reply = self.call(hand, workspace, conversation)?;
            // An agent that is killed early has named a conversation that it never saved.
            if !matches!(reply.answer, Err(Fault::ConversationLost { .. })) {
                return Ok(reply);
            }
        }
        self.call(hand, workspace, self.call.resume.clone())
    }

    fn set_up(&self, hand: &Hand, workspace: &Workspace) -> Result<()> {
        if let Some(apart) = &self.apart {
            return apart.set_up(hand, workspace, &self.commit);
        }
        let slot = Arc::clone(locked(&hand.shop.on_show).entry(self.workspace).or_default());
        let mut on_show = locked(&slot);
        if self.is_reviewer && self.is_under_way && on_show.as_ref() == Some(&self.commit) {
            return Ok(());
        }
        let keep = if self.is_under_way { Keep::AlsoIgnored(KEPT) } else { Keep::Only(KEPT) };
        let tags = Vec::from_iter(self.tags.iter().map(|(name, commit)| (name.as_str(), commit)));
        hand.shop.warm(workspace);
        workspace.check_out(&self.commit, &tags, keep)?;
        hand.shop.provisions.supply(workspace)?;
        if self.builds() && self.install(hand, workspace)? {
            // What installing changed or left behind is not the agent's work.
            workspace.check_out(&self.commit, &tags, Keep::AlsoIgnored(KEPT))?;
        }
        *on_show = self.is_reviewer.then(|| self.commit.clone());
        Ok(())
    }

    /// Installs the workspace's dependencies, and says whether there was any need. A failure is
    /// left to the agent, whose step may be to repair the manifest.
    fn install(&self, hand: &Hand, workspace: &Workspace) -> Result<bool> {
        let (checks, folder) = (&self.checks, workspace.path());
        let Some(script) = autoland_checks::installation(checks, folder, &hand.shop.machine.env)
        else {
            return Ok(false);
        };
        let step = Assignment::within(workspace, Work::Command(script), checks, Vec::new());
        hand.execute(&hand.spool(2), step).map(|_| true)
    }

    fn call(
        &self,
        hand: &Hand,
        workspace: &Workspace,
        resume: Option<Conversation>,
    ) -> Result<Reply> {
        let call = Call { resume, sandboxed: hand.shop.sandbox.is_some(), ..self.call.clone() };
        let writable = Vec::from_iter(call.may_write.then(|| workspace.path().to_owned()));
        let execute = |mut env: Vec<(String, OsString)>| {
            env.extend(self.env.iter().map(|(name, value)| (name.clone(), value.into())));
            let (work, is_blind) = (Work::Agent(Box::new(call)), self.apart.is_some());
            hand.execute(
                &hand.spool(1),
                Assignment { work, workspace, writable, checks: &self.checks, env, is_blind },
            )
        };
        let finished = match &self.apart {
            Some(apart) => apart.around(hand, execute),
            None => execute(Vec::new()),
        };
        match finished? {
            Finished::Agent(reply) => Ok(reply),
            other => bail!("BUG: an agent call gave {other:?}"),
        }
    }
}
