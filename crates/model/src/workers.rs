//! `[workers]`, and which queue a step goes to. `docs/workers.md` describes each key.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::values::Span;

/// A heartbeat comes every second, so less would take a live worker for a dead one.
const LEAST_PATIENCE: Duration = Duration::from_secs(3);
const LONGEST_NAME: usize = 40;

/// The table as it is typed.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkersTable {
    enabled: Option<bool>,
    server: String,
    remote: String,
    namespace: Option<String>,
    queue: Option<String>,
    ca: Option<String>,
    cert: Option<String>,
    key: Option<String>,
    api_key: Option<String>,
    patience: Option<Span>,
    wait: Option<Span>,
    #[serde(default)]
    labels: Labels,
}

/// The table, with its defaults.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkerSettings {
    pub server: String,
    pub remote: String,
    pub namespace: String,
    pub queue: String,
    pub ca: Option<String>,
    /// The files of the certificate and of its key.
    pub certificate: Option<(String, String)>,
    /// The name of the variable that holds it.
    pub api_key: Option<String>,
    pub patience: Duration,
    pub wait: Duration,
    pub labels: Labels,
}

/// The label that a worker must have for each kind of step.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Labels {
    pub agents: Option<String>,
    pub qa: Option<String>,
    pub checks: BTreeMap<String, String>,
}

/// What the engine has learnt of a step that it has sent out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Whereabouts {
    /// This worker has it.
    With(String),
    /// This worker had it, and gave no result.
    LostBy(String),
    /// It is held up, for this reason.
    Delayed(String),
}

/// The steps that any worker of one kind may take.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Beat {
    /// Whether they take an agent's slot, and not a check's.
    pub is_for_agents: bool,
    /// The label that they ask for.
    pub label: Option<String>,
}

impl Beat {
    fn kind(&self) -> &'static str {
        if self.is_for_agents { "agents" } else { "checks" }
    }
}

impl std::fmt::Display for Beat {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.kind())?;
        self.label.iter().try_for_each(|label| write!(f, " with the label `{label}`"))
    }
}

/// Reads a queue's, a worker's or a label's name.
pub fn parse_name(text: &str) -> Result<String, String> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    match is_plain && (1..=LONGEST_NAME).contains(&text.len()) {
        true => Ok(text.to_owned()),
        false => Err(format!("`{text}` must be up to {LONGEST_NAME} letters, digits, `-` and `_`")),
    }
}

impl WorkersTable {
    /// Whether runs use workers. A worker itself does not ask.
    pub fn is_enabled(&self) -> bool {
        self.enabled.unwrap_or(true)
    }

    /// It, with its defaults.
    pub fn settings(&self) -> WorkerSettings {
        let or =
            |span: Option<Span>, seconds| span.map_or(Duration::from_secs(seconds), |span| span.0);
        WorkerSettings {
            server: self.server.clone(),
            remote: self.remote.clone(),
            namespace: self.namespace.clone().unwrap_or("default".into()),
            queue: self.queue.clone().unwrap_or("autoland".into()),
            ca: self.ca.clone(),
            certificate: self.cert.clone().zip(self.key.clone()),
            api_key: self.api_key.clone(),
            patience: or(self.patience, 30),
            wait: or(self.wait, 600),
            labels: self.labels.clone(),
        }
    }

    /// The first thing that is wrong with it.
    pub(crate) fn fault(&self) -> Option<String> {
        let Labels { agents, qa, checks } = &self.labels;
        let mut names = self.queue.iter().chain(agents).chain(qa).chain(checks.values());
        let is_variable = |name: &String| {
            (1..=LONGEST_NAME).contains(&name.len())
                && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
        };
        let fault = match host_of(&self.server) {
            None => "`server` must be a host and a port, such as \"localhost:7233\"",
            _ if self.remote.trim().is_empty() => "`remote` must be a git remote's name or address",
            _ if self.remote.starts_with("http") && self.remote.contains('@') => {
                "`remote` may hold no login, since runs record it: name a git remote that has one"
            }
            _ if self.cert.is_some() != self.key.is_some() => "`cert` and `key` go together",
            _ if !self.api_key.iter().all(is_variable) => {
                "`api_key` is the name of a variable, such as \"TEMPORAL_API_KEY\", and not its value"
            }
            Some(host) if !is_loopback(host) && self.cert.is_none() && self.api_key.is_none() => {
                "whoever can reach this server can run commands on the workers, so one that is not \
                 on loopback needs `cert` and `key`, or `api_key`"
            }
            _ if self.settings().patience < LEAST_PATIENCE => "`patience` must be 3s or more",
            _ => return names.find_map(|name| parse_name(name).err()),
        };
        Some(fault.into())
    }
}

/// Only the plainest form passes, so that no client can read another host out of it.
fn host_of(server: &str) -> Option<&str> {
    let (host, port) = server.rsplit_once(':')?;
    port.parse::<u16>().ok()?;
    match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) => address.parse::<std::net::Ipv6Addr>().ok().map(|_| address),
        None => Some(host).filter(|host| {
            !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
        }),
    }
}

fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

impl WorkerSettings {
    /// The queue of `beat`.
    pub fn shared_queue(&self, beat: &Beat) -> String {
        let label = beat.label.as_ref().map(|label| format!(".{label}")).unwrap_or_default();
        format!("{}.{}{label}", self.queue, beat.kind())
    }

    /// The queue of the agent calls, or of the checks, that must go to `worker`.
    pub fn own_queue(&self, worker: &str, is_for_agents: bool) -> String {
        format!("{}.{}.at.{worker}", self.queue, Beat { is_for_agents, label: None }.kind())
    }

    /// The queue on which `worker` hears that a run is over.
    pub fn farewell_queue(&self, worker: &str) -> String {
        format!("{}.farewell.{worker}", self.queue)
    }

    /// The queue that every worker polls, so that the server lists it.
    pub fn roll_queue(&self) -> String {
        format!("{}.roll", self.queue)
    }
}

#[cfg(test)]
mod tests {
    fn fault(server: &str, more: &str) -> Option<String> {
        let text = format!("server = {server:?}\nremote = 'origin'\n{more}");
        toml::from_str::<super::WorkersTable>(&text).unwrap().fault()
    }

    #[test]
    fn only_loopback_may_go_without_credentials() {
        for server in ["localhost:7233", "LocalHost:1", "127.0.0.2:7233", "[::1]:7233"] {
            assert_eq!(fault(server, ""), None);
        }
        for server in ["example.com:7233", "localhost.example.com:1", "0.0.0.0:1", "[::]:1"] {
            assert!(fault(server, "ca = 'ca.pem'").unwrap().contains("not on loopback"));
            assert_eq!(fault(server, "api_key = 'KEY'"), None);
            assert_eq!(fault(server, "cert = 'a'\nkey = 'b'"), None);
        }
        for server in
            ["localhost", "http://localhost:1", "localhost:1@example.com:1", "::1:1", ":1"]
        {
            assert!(fault(server, "").unwrap().contains("a host and a port"), "{server}");
        }
    }

    #[test]
    fn half_a_credential_or_an_odd_name_is_refused() {
        let of = |more| fault("localhost:1", more).unwrap();
        assert!(of("cert = 'a'").contains("go together"));
        assert!(of("api_key = 'eyJhbGciOi.abc'").contains("not its value"));
        assert!(of("labels.checks.ios = 'my mac'").contains("`my mac` must be"));
        let table = "server = 'localhost:1'\nremote = 'https://me:word@localhost/code'";
        assert!(
            toml::from_str::<super::WorkersTable>(table)
                .unwrap()
                .fault()
                .unwrap()
                .contains("no login")
        );
        assert!(of("patience = '1s'").contains("3s or more"));
    }
}
