//! One POST to a webhook, with the forge's own trust in certificates and proxies.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};

use super::proxy::Proxies;
use super::transport::agent;
use crate::address::Address;

/// No error shows the address's path, which is its password.
pub fn post(
    url: &str,
    (media_type, body): (&str, String),
    env: &BTreeMap<OsString, OsString>,
    limit: Duration,
) -> Result<()> {
    let server = Address::parse(url).context("its address cannot be read")?;
    let request = agent(Proxies::new(env).to(&server)?, limit).post(url).content_type(media_type);
    let reply = request.send(body).map_err(|error| match error {
        ureq::Error::Timeout(_) => anyhow!("{} did not answer in time", server.host),
        ureq::Error::Io(error) => anyhow!("{} cannot be reached: {error}", server.host),
        _ => anyhow!("{} cannot be reached", server.host),
    })?;
    ensure!(reply.status().is_success(), "{} gave {}", server.host, reply.status());
    Ok(())
}
