//! One agent call: set the workspace up, call, and take what the agent left.

use std::ffi::OsString;
use std::sync::Arc;

use anyhow::{Result, bail};
use autoland_agents::Call;
use autoland_checks::KEPT;
use autoland_host::workspace::{Keep, Workspace};
use autoland_model::agent::{Conversation, Fault, Reply};
use autoland_model::answer::{self, Verdict, WorkAnswer};
use autoland_model::check::Check;
use autoland_model::ids::{Oid, Owner};
use autoland_model::job::{AgentJob, Outcome, Step};
use autoland_model::qa::Account;
use autoland_model::run::Run;
use autoland_model::task::Draft;
use autoland_model::workflow::Action;
use autoland_steps::{Finished, Remains, Work};
use serde_json::Value;

use super::blind::Blind;
use super::edits::Collector;
use super::{Assignment, Errand, Hand, locked};
use crate::prompt::Brief;
use crate::templates::Objections;

struct AgentCall {
    job: AgentJob,
    brief: Brief,
    schema: Value,
    resume: Option<Conversation>,
    /// Takes the edits of a step that may write.
    collector: Option<Collector>,
    /// For an agent that works apart from the code.
    blind: Option<Blind>,
    objections: Option<Objections>,
    draft: Draft,
    in_view: Oid,
    checks: Vec<Check>,
    max_cost_usd: Option<f64>,
}

pub(super) fn prepare(
    run: &Run,
    job: &AgentJob,
    on_reply: impl FnOnce(Reply) + Send + 'static,
) -> Errand {
    let task = run.task(&job.owner);
    let schema = match (&job.step, &run.stage(run.visit_of(&job.owner)).action) {
        (Step::Review(_), _) => Verdict::schema(),
        (Step::Sort, _) => autoland_model::pull::Reply::schema(),
        (_, Action::Write(write)) => answer::fields_schema(&write.answer),
        (_, Action::Qa { .. }) => Account::schema(),
        (_, Action::Accept { .. }) => answer::fields_schema(&[]),
        _ => WorkAnswer::schema(),
    };

    let held = task.conversation.as_ref().filter(|_| job.step.converses());
    let call = AgentCall {
        job: job.clone(),
        brief: Brief::of(run, job),
        schema,
        resume: held
            .filter(|(agent, _)| *agent == job.agent.name)
            .map(|(_, conversation)| conversation.clone()),
        collector: Collector::of(run, job),
        blind: Blind::of(run, job),
        objections: Objections::of(run, job),
        draft: task.draft().clone(),
        in_view: task.commit_in_view().clone(),
        checks: run.checks.clone(),
        max_cost_usd: run.money_left(run.updated_at).map(|(left, _)| left),
    };
    Box::new(move |hand| call.carry_out(hand, on_reply))
}

impl AgentCall {
    fn carry_out(self, hand: &Hand, on_reply: impl FnOnce(Reply)) -> Result<Outcome> {
        let pool = self.blind.as_ref().map_or("agent", Blind::pool);
        let workspace = hand.shop.workspace(format!("{pool}-{}", self.job.workspace));
        let (mut reply, is_new) = match hand.spool(1).remains()? {
            Remains::Finished(Finished::Agent(reply)) if workspace.exists() => (reply, false),
            Remains::Interrupted(conversation) if workspace.exists() => {
                (self.carry_on(hand, &workspace, conversation)?, true)
            }
            _ => {
                self.set_up(hand, &workspace)?;
                (self.call(hand, &workspace, self.resume.clone(), false)?, true)
            }
        };
        if is_new && self.collector.is_some() {
            on_reply(reply.clone());
        }
        let edits =
            self.collector.map(|collector| collector.collect(hand.shop, &workspace)).transpose()?;
        if let Some(blind) = &self.blind {
            blind.collect(hand, &workspace, &self.checks)?;
        }
        if let (Some(objections), Ok(answer)) = (self.objections, &reply.answer)
            && edits
                .as_ref()
                .is_none_or(|edits| edits.violations.is_empty() && edits.unwritten.is_empty())
            && let Some(message) = objections.to(
                &hand.shop.repo,
                answer.as_ref(),
                edits.as_ref().map_or(&self.draft, |it| &it.draft),
            )?
        {
            reply.answer = Err(Fault::BadAnswer { message });
        }
        Ok(Outcome::Replied { reply, edits })
    }

    /// The workspace is left as the interruption left it.
    fn carry_on(
        &self,
        hand: &Hand,
        workspace: &Workspace,
        conversation: Option<Conversation>,
    ) -> Result<Reply> {
        if conversation.is_some() {
            let reply = self.call(hand, workspace, conversation, true)?;
            // An agent that is killed early has named a conversation that it never saved.
            if !matches!(reply.answer, Err(Fault::ConversationLost { .. })) {
                return Ok(reply);
            }
        }
        self.call(hand, workspace, self.resume.clone(), true)
    }

    fn set_up(&self, hand: &Hand, workspace: &Workspace) -> Result<()> {
        if let Some(blind) = &self.blind {
            return blind.set_up(hand, workspace, &self.checks);
        }
        let slot = Arc::clone(locked(&hand.shop.on_show).entry(self.job.workspace).or_default());
        let mut on_show = locked(&slot);
        let is_reviewer = matches!(self.job.step, Step::Review(_));
        if is_reviewer && on_show.as_ref() == Some(&self.in_view) && self.draft.base != self.in_view
        {
            return Ok(());
        }
        // What another task left would mislead; what this one built can stay.
        let keep = if self.in_view == self.draft.base {
            Keep::Only(KEPT)
        } else {
            Keep::AlsoIgnored(KEPT)
        };
        let frozen = if self.job.step == Step::Red { &self.draft.base } else { &self.draft.frozen };
        let tags = [("base", &self.draft.base), ("frozen", frozen)];
        hand.shop.warm(workspace);
        workspace.check_out(&self.in_view, &tags, keep)?;
        hand.shop.provisions.supply(workspace)?;
        if self.collector.is_some() && self.install(hand, workspace)? {
            // What installing changed or left behind is not the agent's work.
            workspace.check_out(&self.in_view, &tags, Keep::AlsoIgnored(KEPT))?;
        }
        *on_show = is_reviewer.then(|| self.in_view.clone());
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
        interrupted: bool,
    ) -> Result<Reply> {
        let (shop, job) = (hand.shop, &self.job);
        let may_write = self.collector.is_some() || self.blind.is_some();
        let call = Call {
            agent: job.agent.clone(),
            prompt: self.brief.render(shop, self.resume.is_some(), interrupted && may_write)?,
            schema: self.schema.clone(),
            resume,
            may_write,
            sandboxed: shop.sandbox.is_some(),
            conventions: shop.conventions.clone(),
            max_cost_usd: self.max_cost_usd,
        };
        let writable = Vec::from_iter(may_write.then(|| workspace.path().to_owned()));
        let mut env = vec![("AUTOLAND_STEP".to_owned(), job.step.name().into())];
        if let Owner::Item(id) = &job.owner {
            env.push(("AUTOLAND_ITEM".into(), id.into()));
        }
        if let Step::Review(reviewer) = &job.step {
            env.push(("AUTOLAND_REVIEWER".into(), reviewer.into()));
        }
        let execute = |more: Vec<(String, OsString)>| {
            let (work, env) = (Work::Agent(Box::new(call)), [env, more].concat());
            let is_blind = self.blind.is_some();
            hand.execute(
                &hand.spool(1),
                Assignment { work, workspace, writable, checks: &self.checks, env, is_blind },
            )
        };
        let finished = match &self.blind {
            Some(blind) => blind.around(hand, execute),
            None => execute(Vec::new()),
        };
        match finished? {
            Finished::Agent(reply) => Ok(reply),
            other => bail!("BUG: an agent call gave {other:?}"),
        }
    }
}
