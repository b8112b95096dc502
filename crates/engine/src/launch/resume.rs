//! Plans how a stored run carries on, with no command to go by.

use anyhow::Result;
use autoland_model::event::{Order, Tuning};
use autoland_model::ids::FrameKey;
use autoland_model::settings::Flags;

use super::work::Work;
use super::{Plan, inputs};
use crate::{Project, Refusal, runs, settings};

impl Project {
    /// Works out how the run `id`, or the latest, would carry on. `flags` go over its own.
    pub fn plan_resume(&mut self, id: Option<&str>, mut flags: Flags) -> Result<Plan> {
        let journal = runs::find(self.repo.as_ref(), id)?.open()?;
        let run = journal.replay()?;
        let charter = (*run.charter).clone();
        let Some((session, root)) = run.session.as_ref().zip(run.frames.get(&FrameKey::default()))
        else {
            return Err(Refusal::error(
                format!("the run {} never got going", charter.id),
                "run its command again",
            ));
        };
        for (_, order) in journal.orders(run.last_order)?.into_iter().rev() {
            if let Order::Tune(Tuning { jobs, max_cost, max_time }) = order {
                flags = flags.or(&Flags { jobs, max_cost, max_time, ..Flags::default() });
            }
        }
        flags = flags.or(&session.flags);
        self.honour_atdd(&charter.workflow, &charter.workflows, &mut flags)?;
        let picks = charter.workflows[&charter.workflow].picker().is_some();
        let mut inputs = root.inputs.clone();
        let is_still_read =
            |path: &String| !picks && !run.is_complete() && self.root.join(path).exists();
        let file = charter.work_file.clone().filter(is_still_read);
        let work = file.map(|file| self.work_in(file, &charter.branch, &flags)).transpose()?;
        let Work { mut items, notes, .. } =
            work.filter(|work| work.items.is_some()).unwrap_or_default();
        if let Some(items) = &mut items {
            inputs::follow(&run, items, &mut inputs);
        }
        let settings = self.settings_for(&flags, &charter.workflows)?;
        let undone =
            if run.is_complete() { Vec::new() } else { self.undone(&run, items.as_deref())? };
        self.assess(Plan {
            name: charter.id.clone(),
            pull: charter.station.as_ref().and_then(|it| it.pull),
            trunk: charter.station.map(|it| it.trunk),
            only_step: None,
            id: charter.id,
            workflow: charter.workflow,
            cast: settings::cast(&settings, &charter.workflows),
            workflows: charter.workflows,
            goal: charter.goal,
            work_file: charter.work_file,
            items: items.unwrap_or_default(),
            branch: charter.branch,
            settings,
            checks: Vec::new(),
            notes,
            obstacles: Vec::new(),
            undone,
            so_far: Some(run),
            issue: charter.issue,
            flags,
            inputs,
            has_orders: false,
            from_stage: None,
        })
    }
}
