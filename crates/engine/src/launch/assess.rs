//! Completes a plan with its checks, and with what the user should know or must put right.

use std::collections::BTreeSet;

use anyhow::Result;
use autoland_host::git::Repo;
use autoland_model::agent::AgentKind;
use autoland_model::graph::ItemSpec;
use autoland_model::ids::{FrameKey, run_branch};
use autoland_model::problem::suggestion;
use autoland_model::run::Run;
use autoland_model::settings::Settings;
use autoland_model::task::Phase;
use autoland_model::text::{count, some_of};
use autoland_model::workflow::{Action, Workflow};

use super::Plan;
use crate::provisions::Provisions;
use crate::{CONFIG_FILE, Project, Refusal, readiness, runs};

impl Project {
    pub(super) fn assess(&self, mut plan: Plan) -> Result<Plan> {
        if let Some(stage) = &plan.from_stage {
            check_rewind(stage, &plan)?;
        }
        if let Some(run) = plan.so_far.as_ref().filter(|run| run.is_complete()) {
            plan.has_orders = !runs::find(self.repo.as_ref(), Some(&plan.id))?
                .open()?
                .orders(run.last_order)?
                .is_empty();
        }
        if plan.is_over() {
            return Ok(plan);
        }
        plan.keep_deploy_settings();
        let base = match &plan.so_far {
            Some(run) => Some(run.queue.tip.clone()),
            None => self.base(&plan.branch)?,
        };
        let tree = self.tree_at(base.as_ref())?;
        plan.checks = plan.so_far.as_ref().map(|run| run.checks.clone()).unwrap_or_default();
        for check in readiness::checks_for(&self.machine, &self.root, &plan.settings, &*tree) {
            match plan.checks.iter().find(|known| known.name == check.name) {
                None => plan.checks.push(check),
                Some(known) if plan.settings.checks.contains(&check) && *known != check => {
                    if plan.so_far.as_ref().is_some_and(|run| run.never_worked(known)) {
                        plan.checks.retain(|known| known.name != check.name);
                        plan.checks.push(check);
                        continue;
                    }
                    plan.notes.push(format!(
                        "This run keeps the check `{}` as it was. `--fresh` starts anew.",
                        check.name
                    ));
                }
                Some(_) => {}
            }
        }
        if plan.so_far.as_ref().is_none_or(|run| {
            run.workflow_end().is_none()
                || !run.open.is_empty()
                || plan.has_new_items()
                || !plan.undone.is_empty()
        }) {
            plan.obstacles.extend(self.obstacles(&plan.settings, &plan.cast, &plan.checks, &*tree));
        }
        plan.obstacles.extend(self.branch_clash(&plan)?);
        plan.obstacles.extend(self.uncommitted_edit(&plan)?);
        plan.notes.extend(plan.workflows[&plan.workflow].lone_player(&plan.settings));
        let labelled =
            plan.settings.workers.iter().flat_map(|workers| workers.labels.checks.keys());
        for name in labelled.filter(|name| plan.checks.iter().all(|check| check.name != **name)) {
            let known = some_of(plan.checks.iter().map(|check| &check.name), 10);
            plan.notes.push(format!(
                "[workers] has a label for `{name}`, which is none of the checks: {known}."
            ));
        }
        plan.notes.extend(self.notes(&plan)?);
        Ok(plan)
    }

    /// An edit that agents cannot see would leave their approval of the old text standing.
    fn uncommitted_edit(&self, plan: &Plan) -> Result<Option<Refusal>> {
        let Some((repo, run)) =
            self.repo.as_ref().zip(plan.so_far.as_ref()).filter(|(_, run)| !run.is_deploying())
        else {
            return Ok(None);
        };
        for (file, _) in run.watched() {
            if !repo.uncommitted(Some(&file))?.is_empty() {
                let hint = "commit it, and the run goes back to it; or undo it".into();
                return Ok(Some(Refusal {
                    message: format!("you have edited {file}, which this run goes by"),
                    hint,
                }));
            }
        }
        Ok(None)
    }

    /// git cannot have both `a` and `a/b`, and would say so only once the work is done.
    fn branch_clash(&self, plan: &Plan) -> Result<Option<Refusal>> {
        let existing = self.repo.as_ref().map_or(Ok(Vec::new()), Repo::branches)?;
        let is_below = |name: &str, above: &str| {
            name.strip_prefix(above).is_some_and(|rest| rest.starts_with('/'))
        };
        let clash = [plan.branch.clone(), run_branch(&plan.id)].into_iter().find_map(|wanted| {
            let other = existing
                .iter()
                .find(|other| is_below(other, &wanted) || is_below(&wanted, other))?;
            let message = format!("git cannot make the branch {wanted} beside the branch {other}");
            Some(Refusal { message, hint: "rename one of them".into() })
        });
        Ok(clash)
    }

    fn notes(&self, plan: &Plan) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        if !plan.undone.is_empty() {
            notes.push(format!(
                "Some delivered work has been undone, so these start again: {}.",
                some_of(&plan.undone, 8)
            ));
        }
        match &self.repo {
            None => notes.push(
                "This folder is no git repository. autoland makes one, and commits what is here."
                    .into(),
            ),
            Some(repo) => {
                let mut unseen = repo.uncommitted(None)?;
                let log =
                    plan.workflows[&plan.workflow].picker().and_then(|(_, pick)| pick.log.as_ref());
                let scripts: Vec<_> =
                    plan.cast.iter().flat_map(|(_, agent)| &agent.command).collect();
                unseen.retain(|path| {
                    let is_autolands = [CONFIG_FILE, crate::atdd::FILE].contains(&path.as_str())
                        || path.starts_with(crate::files::OWN_FOLDER);
                    let is_script = scripts
                        .iter()
                        .any(|script| self.root.join(path).as_os_str() == script.as_str());
                    !is_autolands
                        && !is_script
                        && log != Some(path)
                        && plan.work_file.as_ref() != Some(path)
                });
                let provisions = Provisions::gather(&self.machine, repo, &plan.settings)?;
                let mut names = provisions.withheld.clone();
                names.retain(|name| !provisions.reserved.contains_key(name));
                if !names.is_empty() {
                    let names = some_of(&names, 8);
                    notes.push(format!("Agents and checks do not get {names}. `share` under [workspace] passes a variable on."));
                }

                if !unseen.is_empty() {
                    let files =
                        format!("{} ({})", count(unseen.len(), "file"), some_of(&unseen, 3));
                    notes.push(format!("Agents do not see your uncommitted changes to {files}. They stay as they are."));
                }
            }
        }
        for name in plan
            .settings
            .check_options
            .keys()
            .filter(|name| plan.checks.iter().all(|check| check.name != **name))
        {
            notes.push(format!(
                "[checks.{name}] has no `run`, and no check of that name is detected."
            ));
        }
        let unpriced =
            plan.cast.iter().map(|(_, agent)| agent).find(|agent| agent.kind != AgentKind::Claude);
        let Settings { max_cost, daily_cost, max_time, .. } = plan.settings;
        if let (Some(agent), Some(_), None) = (unpriced, max_cost.or(daily_cost), max_time) {
            let reports = if agent.kind == AgentKind::Codex { "reports" } else { "may report" };
            notes.push(format!("{} {reports} no cost, and the budget counts only what is reported. `--max-time` bounds its calls.", agent.name));
        }
        Ok(notes)
    }
}

impl Plan {
    /// Other deploy commands come in only when a person goes back to a stage, or has been shown
    /// that the old ones fail.
    fn keep_deploy_settings(&mut self) {
        let deploy = self.workflows.values().find_map(Workflow::deploy_stage);
        let Some((stage, session)) =
            deploy.zip(self.so_far.as_ref().and_then(|run| run.session.as_ref()))
        else {
            return;
        };
        let (kept, now) = (&session.settings, &mut self.settings);
        now.reserved.extend(
            kept.reserved
                .iter()
                .filter(|name| !now.reserved.contains(name))
                .cloned()
                .collect::<Vec<_>>(),
        );
        let is_mending =
            self.so_far.iter().flat_map(Run::releases).any(|(_, it)| it.doubts_its_commands())
                && now.deploy.is_some();
        if self.from_stage.is_none()
            && !is_mending
            && (&kept.deploy, &kept.smoke) != (&now.deploy, &now.smoke)
        {
            (now.deploy, now.smoke) = (kept.deploy.clone(), kept.smoke.clone());
            self.notes.push(format!("This run keeps [deploy] and [smoke] as they were. Its command with `--from-stage {}` takes the new ones.", stage.name));
        }
    }

    fn has_new_items(&self) -> bool {
        let is_new = |item: &&ItemSpec| {
            self.so_far.as_ref().is_none_or(|run| run.board.get(&item.id).is_none())
        };
        self.items.iter().filter(is_new).any(|item| !item.done)
    }
}

fn check_rewind(stage: &str, plan: &Plan) -> Result<()> {
    let stages = &plan.workflows[&plan.workflow].stages;
    if stages.iter().all(|known| known.name != stage) {
        let hint = suggestion(
            stage,
            stages
                .iter()
                .map(|known| {
                    known
                        .step
                        .as_ref()
                        .filter(|step| !step.contains(' ') && known.artifact.is_none())
                        .unwrap_or(&known.name)
                })
                .collect::<BTreeSet<_>>(),
        )
        .unwrap_or_default();
        return Err(Refusal::error(format!("`{}` has no stage `{stage}`", plan.workflow), hint));
    }
    let position = |name: &str| stages.iter().position(|known| known.name == name);
    let reached = plan.so_far.as_ref().and_then(|run| {
        let root = run.frames.get(&FrameKey::default())?;
        root.at.as_ref().map_or(Some(root.first), |key| position(&run.visits[key].stage))
    });
    let skipped =
        stages.get(reached.unwrap_or(0)..position(stage).unwrap_or(0)).unwrap_or_default();
    let review = skipped.iter().find(|it| matches!(it.action, Action::Review { .. }));
    if let Some(review) = review.filter(|_| plan.workflows[&plan.workflow].deploy_stage().is_some())
    {
        let message = format!(
            "`--from-stage {stage}` would pass over the review `{}` before a deploy",
            review.name
        );
        return Err(Refusal::error(message, "name that stage, or an earlier one"));
    }
    let is_busy = |run: &Run| {
        run.open.iter().any(|owner| run.task(owner).phase != Phase::Blocked)
            || run.is_deploying()
            || run.jobs.values().any(|open| open.job.is_resumed())
            || run.frames.values().any(|frame| frame.parent.is_some() && frame.ended.is_none())
    };
    match plan.so_far.as_ref().is_some_and(is_busy) {
        true => Err(Refusal::error(
            "this run has work under way",
            "let it finish without `--from-stage`, or add `--fresh`",
        )),
        false => Ok(()),
    }
}
