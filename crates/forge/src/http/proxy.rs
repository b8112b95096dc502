//! Which proxy a request goes through.

use anyhow::{Context, Result};
use ureq::Proxy;

use crate::address::Address;

/// Left alone, ureq would read this process's variables and not the given ones.
pub(super) struct Proxies {
    address: Option<String>,
    exempt: Option<String>,
}

impl Proxies {
    pub(super) fn new(
        env: &std::collections::BTreeMap<std::ffi::OsString, std::ffi::OsString>,
    ) -> Self {
        let first =
            |names: [&str; 2]| names.iter().find_map(|it| crate::var(env, it)).map(Into::into);
        Self {
            address: first(["https_proxy", "HTTPS_PROXY"]),
            exempt: first(["no_proxy", "NO_PROXY"]),
        }
    }

    pub(super) fn to(&self, server: &Address) -> Result<Option<Proxy>> {
        let exempts = |entry: &str| {
            let domain = entry.trim().trim_start_matches(['*', '.']).to_ascii_lowercase();
            let host = &server.host;
            entry.trim() == "*" || *host == domain || host.ends_with(&format!(".{domain}"))
        };
        let is_exempt = self.exempt.as_ref().is_some_and(|all| all.split(',').any(exempts));
        let proxy = self.address.as_ref().filter(|_| !is_exempt && !server.is_loopback());
        // The address is not shown, since it can hold a password.
        proxy.map(|proxy| Proxy::new(proxy).ok().context("cannot read HTTPS_PROXY")).transpose()
    }
}
