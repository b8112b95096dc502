//! The project's forge, as its settings and its remote choose it.

use anyhow::Result;
use autoland_forge::{Forge, Options};
use autoland_host::git::Repo;
use autoland_model::settings::ForgeSettings;

use crate::{CONFIG_FILE, Machine, Refusal};

const USUAL_REMOTE: &str = "origin";

pub(crate) fn remote(settings: &ForgeSettings) -> &str {
    settings.remote.as_deref().unwrap_or(USUAL_REMOTE)
}

pub(crate) fn connect(
    machine: &Machine,
    repo: &Repo,
    settings: &ForgeSettings,
) -> Result<Box<dyn Forge>> {
    let address = repo.remote_address(remote(settings))?;
    if let Some(name) = settings.remote.as_ref().filter(|_| address.is_none()) {
        return Err(Refusal::error(
            format!("there is no remote `{name}`"),
            format!("check `remote` under [forge] in {CONFIG_FILE}"),
        ));
    }
    let (remote, kind, api) = (address.as_deref(), settings.kind, settings.api.as_deref());
    let options =
        Options { root: repo.root(), remote, kind, api, bots: &settings.bots, env: &machine.env };
    autoland_forge::connect(&options).map_err(refusal)
}

/// A forge's failure is for a person to mend or wait out, and loses nothing.
pub(crate) fn refusal(error: anyhow::Error) -> anyhow::Error {
    Refusal::error(format!("{error:#}"), "")
}
