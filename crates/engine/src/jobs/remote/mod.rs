//! Pieces of work on other machines. See "Workers" in the design notes.

mod control;
mod depot;
mod luggage;
mod mail;
mod outbox;
mod persistence;
mod presence;
mod tenancy;
mod trip;
mod worker;
mod yard;

use std::path::Path;

use anyhow::Result;
use autoland_model::workers::WorkerSettings;
use autoland_remote::{Line, Server, Tls};

pub(crate) use self::outbox::{Outbox, forsake, recall};
pub(super) use self::tenancy::Tenancy;
pub use self::worker::{Duties, Report, Worker};
use crate::files::read_bytes;
use crate::readiness::missing_feature;
use crate::{Machine, Refusal};

const LARGEST_PEM: u64 = 1 << 20;

/// Connects as `caller`, with the credentials that `settings` name in the checkout `root`.
fn connect(
    machine: &Machine,
    root: &Path,
    settings: &WorkerSettings,
    caller: &str,
) -> Result<Box<dyn Line>> {
    let Some(connect) = autoland_remote::CONNECT else {
        return Err(missing_feature().expect("there is no way to connect").into());
    };
    let pem = |typed: &String| read_bytes(&machine.expand(typed, root)?, LARGEST_PEM);
    let api_key = settings.api_key.as_ref().map(|name| {
        let key = machine.var(name).map(|key| key.to_string_lossy().trim().to_owned());
        key.ok_or_else(|| {
            Refusal::error(format!("{name} is not set"), "set it to your key for Temporal")
        })
    });
    let own = settings.certificate.as_ref().map(|(cert, key)| anyhow::Ok((pem(cert)?, pem(key)?)));
    let tls = Tls {
        authority: settings.ca.as_ref().map(pem).transpose()?,
        certificate: own.transpose()?,
        api_key: api_key.transpose()?,
    };
    let is_plain = tls.authority.is_none() && tls.certificate.is_none() && tls.api_key.is_none();
    let server = Server {
        address: settings.server.clone(),
        namespace: settings.namespace.clone(),
        caller: caller.to_owned(),
        tls: Some(tls).filter(|_| !is_plain),
    };
    // Only a call shows whether the namespace exists, and whether the key opens it.
    let tried = connect(&server).and_then(|line| line.roll(&settings.roll_queue()).map(|_| line));
    tried.map_err(|error| {
        Refusal::error(
            format!("cannot use Temporal at {}: {}", settings.server, error.root_cause()),
            "start the server, or check [workers] in autoland.toml",
        )
    })
}

fn remote_refusal(settings: &WorkerSettings, error: &anyhow::Error) -> anyhow::Error {
    Refusal::error(
        format!("cannot carry code through `{}`: {error}", settings.remote),
        "`remote` under [workers] must be one that this machine can fetch from and push to",
    )
}
