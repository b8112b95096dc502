//! The commands through which a tester uses an app. They only pass orders to the engine's session.

use anyhow::Result;
use autoland_engine::{Machine, QA_ADDRESS, Refusal};
use autoland_model::text::printable;

use crate::cli::UseApp;
use crate::exit::Exit;
use crate::ui::Ui;

pub(super) fn use_app(ui: &Ui, machine: &Machine, command: UseApp) -> Result<Exit> {
    let address =
        machine.var(QA_ADDRESS).and_then(|json| serde_json::from_str(json.to_str()?).ok());
    let address = address.ok_or_else(|| {
        Refusal::error(
            "no app is being tried here",
            "this command is for the agent of a `qa` stage",
        )
    })?;
    let told = autoland_qa::send(&address, &command.into())?;
    ui.say(&printable(&told.text));
    Ok(if told.went_well { Exit::Done } else { Exit::NotLanded })
}
