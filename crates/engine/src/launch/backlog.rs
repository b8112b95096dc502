//! Where a backlog stands, for a dry run. It changes no file and no ref.

use anyhow::Result;
use autoland_model::outlook::{Outlook, State};
use autoland_model::pull::{Claims, Leave, Stance, Terms};
use autoland_model::text::one_line;
use serde::Serialize;
use serde_json::json;

use super::Plan;
use crate::backlog::{Shelf, Source};
use crate::clock::now;
use crate::{Project, Refusal, forge, run_log};

const ANSWERED: &str = "answered, and so ready again";

/// `docs/backlog.md` describes each field.
#[derive(Debug, Default, Serialize)]
pub struct Backlog {
    /// How the one pull request stands, if that is what is watched.
    pub pull: Option<String>,
    pub phase: Option<String>,
    pub focus: Option<String>,
    pub milestones: Vec<Line>,
    /// `None` if the forge cannot be asked, which `trouble` then explains.
    pub open_issues: Option<usize>,
    pub trouble: Option<String>,
    /// Why nothing would start, whatever is ready.
    pub paused: Option<String>,
    pub next: Option<Line>,
    /// What is not done.
    pub items: Vec<Line>,
    pub units: Option<usize>,
    pub daily_units: Option<usize>,
    pub units_today: usize,
    pub merges: bool,
    pub last_run: Option<String>,
}

/// An item or a milestone.
#[derive(Clone, Debug, Serialize)]
pub struct Line {
    pub id: String,
    pub title: String,
    pub state: String,
    pub issue: Option<u64>,
}

impl Project {
    /// `None` unless `plan`'s workflow picks its own work.
    pub fn backlog(&self, plan: &Plan) -> Result<Option<Backlog>> {
        let Some((build, pick)) = plan.workflows[&plan.workflow].picker() else { return Ok(None) };
        let terms = Terms::of(build, &json!({ "inputs": plan.inputs }))
            .map_err(|error| Refusal::error(error, ""))?;
        let Some(Terms { merge, picking: Some(picking) }) = terms else { return Ok(None) };
        let source = Source {
            pull: plan.pull,
            issue: plan.issue,
            label: picking.label,
            file: plan.work_file.clone(),
            choice: plan.flags.choice.clone().unwrap_or_default(),
            pause: pick.pause.clone(),
        };
        let mut backlog = Backlog {
            merges: merge == Leave::Yes,
            units: picking.units,
            daily_units: picking.daily_units,
            ..Backlog::default()
        };
        let reached = self.upstream().and_then(|(repo, upstream)| {
            let (tip, issues) = (upstream.fetch_base(&plan.branch)?, upstream.forge.open_issues()?);
            Ok((upstream, (repo, tip), issues, upstream.claims_file()?.claims))
        });
        let mut open = None;
        let (upstream, commit, claims) = match reached {
            Ok((upstream, commit, issues, claims)) => {
                backlog.open_issues = Some(issues.len());
                open = Some(
                    issues.iter().map(|it| it.number).collect::<std::collections::HashSet<_>>(),
                );
                (Some(upstream), Some(commit), claims)
            }
            Err(error) if source.file.is_none() => return Err(forge::refusal(error)),
            Err(error) => {
                backlog.trouble = Some(format!("{error:#}"));
                (None, None, Claims::default())
            }
        };
        if let Some((number, upstream)) = plan.pull.zip(upstream) {
            return Ok(Some(Backlog {
                pull: Some(describe(upstream, number).map_err(forge::refusal)?),
                ..backlog
            }));
        }
        let shelf = Shelf { root: &self.root, commit };
        let list = source.list(upstream, &shelf).map_err(forge::refusal)?;
        let outlook = Outlook::of(&list);
        let held = (0..list.rows.len()).filter(|at| outlook.states[*at] == State::Held);
        for at in outlook.batches.iter().flatten().copied().chain(held) {
            let item = &list.rows[at].item;
            let booking = claims.of(item).filter(|_| !source.names(item));
            let words = booking.zip(upstream).map(|(it, upstream)| upstream.words_for(it));
            let has_word =
                words.transpose().map_err(forge::refusal)?.is_some_and(|it| !it.is_empty());
            let state = match booking.map(|it| (&it.stance, it.until > now())) {
                _ if outlook.states[at] == State::Held => {
                    outlook.why_held(&list, at).unwrap_or_default()
                }
                Some((Stance::Working, true)) => "claimed".into(),
                _ if has_word => ANSWERED.into(),
                Some((Stance::Asking(_), _)) => "has asked a question".into(),
                Some((Stance::GivenUp(reason), _)) => format!("given up: {reason}"),
                Some((Stance::Awaiting { reason, .. }, _)) => reason.clone(),
                _ if item
                    .issue
                    .zip(open.as_ref())
                    .is_some_and(|(it, open)| !open.contains(&it)) =>
                {
                    "its issue is not open".into()
                }
                _ => outlook.states[at].label().into(),
            };
            backlog.items.push(Line {
                id: item.id.clone(),
                title: item.title.clone(),
                state,
                issue: item.issue,
            });
        }
        backlog.next = backlog
            .items
            .iter()
            .find(|line| [ANSWERED, State::Ready.label()].contains(&&*line.state))
            .cloned();
        [backlog.phase, backlog.focus] = autoland_sources::phase_and_focus(
            &shelf.companion(&source, "PROJECT.md")?.unwrap_or_default(),
        );
        for milestone in autoland_sources::milestones(
            &shelf.companion(&source, "ROADMAP.md")?.unwrap_or_default(),
        ) {
            let title =
                milestone.cells.first().map(|(_, text)| one_line(text, 200)).unwrap_or_default();
            backlog.milestones.push(Line {
                id: milestone.id,
                title,
                state: milestone.status,
                issue: None,
            });
        }
        backlog.paused = source.pause(&shelf)?.map(|cap| cap.to_string());
        backlog.units_today = claims.units_today(&plan.branch, now());
        backlog.last_run = pick.log.as_ref().and_then(|log| run_log::last(&self.root.join(log)));
        Ok(Some(backlog))
    }
}

fn describe(upstream: &forge::Upstream, number: u64) -> Result<String> {
    use autoland_forge::{Mergeable, Outcome, State, Verdict};
    let (standing, reviews) = (upstream.forge.standing(number)?, upstream.forge.reviews(number)?);
    let state = match standing.state {
        State::Merged(_) => "merged",
        State::Closed => "closed",
        State::Open(Mergeable::Draft) => "a draft",
        State::Open(Mergeable::Conflicts) => "in conflict",
        State::Open(Mergeable::AwaitsApproval) => "waiting for an approval",
        State::Open(_) => "open",
    };
    let ci = match upstream.forge.ci(&standing.head)?.outcome() {
        None => "no CI",
        Some(Outcome::Pending) => "CI is running",
        Some(Outcome::Failed) => "CI fails",
        Some(Outcome::Passed | Outcome::Skipped) => "CI passes",
    };
    let [approvals, objections] =
        [Verdict::Approved, Verdict::ChangesRequested].map(|it| reviews.standing(it).len());
    Ok(format!(
        "#{number} {}: {state}; {ci}; {approvals} approve, {objections} ask for changes",
        standing.pull.title
    ))
}
