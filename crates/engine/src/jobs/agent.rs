//! The run's side of an agent call: what to ask, and what the answer and the edits are worth.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use autoland_agents::Call;
use autoland_model::agent::{Conversation, Fault, Reply};
use autoland_model::answer::{Verdict, WorkAnswer};
use autoland_model::check::Check;
use autoland_model::fields;
use autoland_model::fields::Type;
use autoland_model::ids::{Oid, Owner};
use autoland_model::job::{AgentJob, Outcome, Step};
use autoland_model::qa::Account;
use autoland_model::run::Run;
use autoland_model::task::Draft;
use autoland_model::workflow::Action;
use autoland_steps::{Finished, Remains};
use serde_json::Value;

use super::blind::{Apart, Blind};
use super::edits::Collector;
use super::piece::{Piece, Product};
use super::prompt::Brief;
use super::remote::Tenancy;
use super::summons::Summons;
use super::{Errand, Hand};
use crate::templates::Objections;

struct AgentCall {
    job: AgentJob,
    brief: Brief,
    schema: Value,
    resume: Option<Conversation>,
    /// The worker that holds that conversation.
    home: Option<String>,
    /// Only a run with workers needs it.
    tenancy: Option<Tenancy>,
    /// Takes the edits of a step that may write.
    collector: Option<Collector>,
    /// For an agent that works apart from the code.
    blind: Option<Blind>,
    objections: Option<Objections>,
    /// The answer's fields that list items, and the ids that those need not wait for.
    plans: Option<(Vec<String>, BTreeSet<String>)>,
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
        (_, Action::Write(write)) => fields::fields_schema(&write.answer),
        (_, Action::Qa { .. }) => Account::schema(),
        (_, Action::Accept { .. }) => fields::fields_schema(&[]),
        _ => WorkAnswer::schema(),
    };

    let held = task.conversation.as_ref().filter(|_| job.step.converses());
    let resume = held.filter(|(agent, _)| *agent == job.agent.name).map(|(_, it)| it.clone());
    let call = AgentCall {
        job: job.clone(),
        brief: Brief::of(run, job),
        schema,
        home: task.worker.clone().filter(|_| resume.is_some()),
        resume,
        tenancy: run.settings().workers.is_some().then(|| Tenancy::of(run, &job.owner)),
        collector: Collector::of(run, job),
        blind: Blind::of(run, job),
        objections: Objections::of(run, job),
        plans: Some(item_fields(run, job))
            .filter(|it| !it.is_empty())
            .map(|it| (it, run.built_ids())),
        draft: task.draft().clone(),
        in_view: task.commit_in_view().clone(),
        checks: run.checks.clone(),
        max_cost_usd: run.money_left(run.updated_at).map(|(left, _)| left),
    };
    Box::new(move |hand| call.carry_out(hand, on_reply))
}

fn item_fields(run: &Run, job: &AgentJob) -> Vec<String> {
    let Action::Write(write) = &run.stage(run.visit_of(&job.owner)).action else {
        return Vec::new();
    };
    let lists =
        write.answer.iter().filter(|(_, it)| matches!(it, Type::Items | Type::OptionalItems));
    lists.map(|(name, _)| name.clone()).collect()
}

impl AgentCall {
    fn carry_out(self, hand: &Hand, on_reply: impl FnOnce(Reply)) -> Result<Outcome> {
        let (commit, apart) = match &self.blind {
            Some(blind) => {
                blind.view(hand, &self.checks).map(|(commit, apart)| (commit, Some(apart)))?
            }
            None => (self.in_view.clone(), None),
        };
        let summons =
            |resumes, is_again| self.summons(hand, &commit, apart.clone(), resumes, is_again);
        let Product { finished, tree } = match hand.shop.outbox.as_ref().zip(self.tenancy.as_ref())
        {
            Some((outbox, tenancy)) => {
                let is_tester = matches!(apart, Some(Apart::Tester { .. }));
                outbox.send_call(hand, self.home.as_deref(), tenancy, is_tester, &summons)?
            }
            None => {
                let workspace =
                    hand.agent_workspace(Apart::pool(apart.as_ref()), self.job.workspace);
                let is_again = matches!(hand.spool(1).remains()?, Remains::Interrupted(_))
                    && workspace.exists();
                hand.perform(summons(true, is_again)?, on_reply)?
            }
        };
        let Finished::Agent(mut reply) = finished else {
            bail!("BUG: an agent call gave {finished:?}")
        };
        // A worker has looked for its own secrets only.
        if let (Some(Apart::Writer(vault)), Some(_)) = (&apart, &hand.shop.outbox) {
            vault.turn_secrets_away(hand.shop, &mut reply)?;
        }
        if let (Some((fields, built)), Ok(Some(Value::Object(answer)))) =
            (&self.plans, &mut reply.answer)
        {
            let lists = answer.iter_mut().filter(|(name, _)| fields.contains(name));
            lists.for_each(|(_, items)| fields::drop_met_dependencies(items, built));
        }
        let edits = self
            .collector
            .map(|collector| {
                collector.collect(hand.shop, tree.context("BUG: a builder left no tree")?)
            })
            .transpose()?;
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

    /// `resumes` says whether the task's conversation is at hand, and `is_again` whether this very
    /// call was interrupted there.
    fn summons(
        &self,
        hand: &Hand,
        commit: &Oid,
        apart: Option<Apart>,
        resumes: bool,
        is_again: bool,
    ) -> Result<Piece> {
        let (shop, job, draft) = (hand.shop, &self.job, &self.draft);
        let may_write = self.collector.is_some() || apart.is_some();
        let resume = self.resume.clone().filter(|_| resumes);
        let call = Call {
            agent: job.agent.clone(),
            prompt: self.brief.render(shop, resume.is_some(), is_again && may_write)?,
            schema: self.schema.clone(),
            resume,
            may_write,
            sandboxed: shop.sandbox.is_some(),
            conventions: shop.conventions.clone(),
            max_cost_usd: self.max_cost_usd,
        };
        let mut env = vec![("AUTOLAND_STEP".to_owned(), job.step.name().to_owned())];
        if let Owner::Item(id) = &job.owner {
            env.push(("AUTOLAND_ITEM".into(), id.clone()));
        }
        if let Step::Review(reviewer) = &job.step {
            env.push(("AUTOLAND_REVIEWER".into(), reviewer.clone()));
        }
        let frozen = if job.step == Step::Red { &draft.base } else { &draft.frozen };
        let tags = [("base", &draft.base), ("frozen", frozen)]
            .map(|(name, commit)| (name.to_owned(), commit.clone()));
        Ok(Piece::Call(Box::new(Summons {
            call,
            env,
            checks: self.checks.clone(),
            workspace: job.workspace,
            commit: commit.clone(),
            tags: if apart.is_some() { Vec::new() } else { tags.into() },
            is_under_way: self.in_view != draft.base,
            is_reviewer: matches!(job.step, Step::Review(_)),
            apart,
        })))
    }
}
