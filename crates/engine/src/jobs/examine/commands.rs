//! A `test` stage: runs a test plan on what has landed.

use autoland_model::commands::Command;
use autoland_model::ids::StageKey;
use autoland_model::job::Examined;
use autoland_model::run::Run;
use autoland_model::test_plan;
use autoland_qa::Programme;

use super::Examination;
use crate::jobs::app::{Specimen, briefed, folder_name};

pub(super) fn prepare(run: &Run, key: &StageKey) -> Examination {
    let (specimen, name) = (Specimen::of(run, key), folder_name(&key.0));
    let plan: Vec<Command> = briefed(run, key, "commands");
    Box::new(move |hand, _| {
        let commands = plan.iter().map(|line| line.command.clone()).collect();
        let programme = Programme::Commands {
            commands,
            time_limit: hand.shop.session.settings.qa.command_time,
        };
        let recording = hand.record(&specimen, programme, &hand.shop.folder.steps().join(name))?;
        Ok(Examined::Concluded(test_plan::judge(&plan, &recording, &specimen.commit), None))
    })
}
