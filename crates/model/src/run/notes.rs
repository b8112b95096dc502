//! What a person must be told of a run, however it has ended.

use std::collections::{BTreeMap, BTreeSet};

use super::Run;
use crate::event::Charter;
use crate::qa::FLOWS;
use crate::settings::{Settings, WRITE};
use crate::text::{count, one_line, some_of};
use crate::workflow::{Action, Workflow};

impl Workflow {
    /// Each part with the name of the agent that plays its first role.
    pub fn players<'a>(&'a self, settings: &'a Settings) -> BTreeMap<&'a str, &'a str> {
        let player = |roles: &[String]| {
            &*settings.agent_for(roles.first().map_or("", |role| role), WRITE).name
        };
        self.parts.iter().map(|(name, part)| (&**name, player(&part.roles))).collect()
    }

    /// Says so if one agent plays parts that are meant to check each other.
    pub fn lone_player(&self, settings: &Settings) -> Option<String> {
        let players = self.players(settings);
        let agent = players
            .values()
            .next()
            .filter(|first| players.len() > 1 && players.values().all(|other| other == *first))?;
        let parts = players.keys().copied().collect::<Vec<_>>().join(" and ");
        Some(format!(
            "One agent, {agent}, plays {parts}, each call in a fresh context. No other vendor checks its work."
        ))
    }
}

impl Run {
    /// Who played both sides, which flows a tester has changed, what is proposed and what is deployed.
    pub fn notes(&self) -> Vec<String> {
        let Some(session) = &self.session else { return Vec::new() };
        let Charter { workflows, workflow, .. } = &*self.charter;
        let deploys = self.visits.iter().filter(|(key, visit)| {
            let is_deploy = !visit.release.entries.is_empty()
                && matches!(self.stage(key).action, Action::Deploy { .. });
            is_deploy
                && (visit.release.has_deployed()
                    || visit.ended.is_some() && session.settings.deploy.is_none())
        });
        let deploy = deploys.max_by_key(|(_, visit)| visit.number).and_then(|(_, visit)| {
            match &visit.ended {
                Some(ended) => Some(one_line(&ended.reason, 400)),
                None => visit.release.warning(),
            }
        });
        let is_mid_move =
            self.is_deploying() && self.releases().all(|(_, release)| !release.has_deployed());
        let deploy = if is_mid_move {
            Some("its command has begun and not ended, so it may be partly live".into())
        } else {
            deploy
        };
        let lone =
            workflows.get(workflow).and_then(|workflow| workflow.lone_player(&session.settings));
        let is_given_up = matches!(self.workflow_end(), Some(Err(_)))
            && self.board.landed() > 0
            && self.visits.values().any(|it| !it.release.entries.is_empty());
        let left = is_given_up.then(|| {
            format!(
                "{} still holds this change, so a later deploy ships it unless you revert it.",
                self.charter.branch
            )
        });
        lone.into_iter()
            .chain(self.changed_flows())
            .chain(self.left_alone())
            .chain(self.has_blind_budget().then(|| {
                let calls = count(self.spend.unpriced_calls as usize, "call");
                format!(
                    "The budget missed {calls} with no reported cost. `--max-time` bounds those."
                )
            }))
            .chain(self.proposal().map(|url| format!("Pull request: {}", one_line(url, 400))))
            .chain(deploy.map(|note| format!("Deploy: {note}.")))
            .chain(left)
            .collect()
    }

    /// What stages that pick have found and not built.
    fn left_alone(&self) -> Option<String> {
        let dropped = self.submissions.iter().filter(|(id, _)| self.board.get(id).is_none());
        let dropped =
            some_of(dropped.map(|(id, it)| one_line(&format!("{id} ({})", it.reason), 300)), 6);
        let held = self.visits.values().map(|visit| &visit.picked.held);
        let listed = some_of([&dropped].into_iter().chain(held).filter(|it| !it.is_empty()), 6);
        (!listed.is_empty()).then(|| format!("Not built: {listed}."))
    }

    /// The address of the pull request that its work has gone into.
    pub(crate) fn proposal(&self) -> Option<&str> {
        let proposals = self
            .visits
            .iter()
            .filter(|(key, _)| matches!(self.stage(key).action, Action::Propose(_)));
        let opened = proposals.filter_map(|(_, it)| {
            Some((it.number, it.conclusion.as_ref()?.output["url"].as_str()?))
        });
        opened.max().map(|(_, url)| url)
    }

    /// A tester can mistake a regression for a change that was meant.
    fn changed_flows(&self) -> Option<String> {
        let lists = self
            .visits
            .values()
            .filter_map(|it| it.conclusion.as_ref()?.output.get("recorded_again")?.as_array());
        let flows: BTreeSet<&str> = lists.flatten().filter_map(|flow| flow.as_str()).collect();
        (!flows.is_empty()).then(|| format!("These flows stopped working, and a tester recorded them again: {}. See that the change was meant, with `git log -p {FLOWS}`.", some_of(&flows, 8)))
    }
}
