//! Fetches a log, which can be long, and on another host.

use anyhow::Result;

use super::{Ask, Client};

impl Client {
    /// The end of the log at `path`. It is empty if there is none, or the token may not see it.
    pub(crate) fn log(&self, path: &str) -> Result<String> {
        let reply = self.exchange(&format!("{}{path}", self.base), Ask::Tail)?;
        let file = self.location(&reply).filter(|to| to.scheme == "https" || to.is_loopback());
        let bytes = match (reply.status, file) {
            (200, _) => reply.body.to_vec(),
            (302, Some(file)) => self.transport.download(&file)?,
            (302 | 403 | 404 | 410, _) => Vec::new(),
            _ => anyhow::bail!(reply.failure()),
        };
        Ok(self.transport.token.mask(&String::from_utf8_lossy(&bytes)))
    }
}
