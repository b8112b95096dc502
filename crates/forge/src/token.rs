//! Finds the token that belongs to an API's host, and no other.

use std::ffi::OsStr;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Result, bail, ensure};
use autoland_host::process::FORGE_TOKENS;

use crate::site::{Site, host_variable, named_host};
use crate::{Kind, Options};

/// gh can wait for ever on a keyring that is locked.
const GH_TIME_LIMIT: Duration = Duration::from_secs(20);

/// A secret, which therefore has neither `Debug` nor `Display`.
pub(crate) struct Token(String);

impl Token {
    pub(crate) fn find(site: &Site, options: &Options) -> Result<Self> {
        let (host, is_github) = (&site.api.host, site.kind == Kind::GitHub);
        let is_github_com = is_github && site.api.origin() == "https://api.github.com";
        let names = match (is_github_com, is_github) {
            (true, _) => ["GH_TOKEN", "GITHUB_TOKEN"],
            (_, true) => ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"],
            _ => ["GITEA_TOKEN", "FORGEJO_TOKEN"],
        };
        let is_theirs = is_github_com || is_home(site, options);
        let from_variables = names.iter().filter(|_| is_theirs).find_map(|name| options.var(name));
        // gh knows github.com and its tenants by their web hosts.
        let is_cloud = is_github_com || host.ends_with(".ghe.com");
        let gh_host = host.strip_prefix("api.").filter(|_| is_cloud).unwrap_or(host);
        let from_gh = || is_github.then(|| ask_gh(gh_host, options)).flatten();
        let Some(token) = from_variables.map(str::to_owned).or_else(from_gh) else {
            let mut fix = format!("set {}", names[0]);
            if !is_theirs {
                fix += &format!(" together with {}={host}", host_variable(site.kind));
            }
            if is_github {
                fix += &format!(", or run `gh auth login --hostname {gh_host}`");
            }
            bail!("there is no token for {host}; {fix}");
        };
        ensure!(
            token.bytes().all(|byte| byte.is_ascii_graphic()),
            "the token for {host} holds a space or another character that no token has"
        );
        Ok(Self(token))
    }

    pub(crate) fn header(&self) -> String {
        format!("Bearer {}", self.0)
    }

    /// `text` without the token, which a server or a proxy may have echoed.
    pub(crate) fn mask(&self, text: &str) -> String {
        text.replace(&self.0, "[token]")
    }
}

/// Whether the API is on the host that a self-hosted server's variables are for: the one that the
/// environment names, or else the remote's. `api` has no say, since a repository's files set it.
fn is_home(site: &Site, options: &Options) -> bool {
    let remote = site.remote.as_ref().map(|remote| remote.host.clone());
    match named_host(site.kind, options).or(remote) {
        _ if site.api.is_github_com() => false,
        Some(home) => site.api.host == home || site.api.host == format!("api.{home}"),
        None => site.api.is_loopback(),
    }
}

fn ask_gh(host: &str, options: &Options) -> Option<String> {
    let path = options.env.get(OsStr::new("PATH"))?;
    // A relative folder would run a program out of the repository.
    let folders = std::env::split_paths(path).filter(|folder| folder.is_absolute());
    let mut gh = Command::new(folders.map(|folder| folder.join("gh")).find(|gh| gh.is_file())?);
    gh.args(["auth", "token", "--hostname", host]).env_clear().envs(options.env);
    // gh would print one of these for whichever host it is asked about.
    for name in FORGE_TOKENS {
        gh.env_remove(name);
    }
    Some(output_within(gh, GH_TIME_LIMIT)?.trim().to_owned()).filter(|token| !token.is_empty())
}

/// What `command` prints, if it succeeds in time.
fn output_within(mut command: Command, limit: Duration) -> Option<String> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let (start, mut child) = (Instant::now(), command.spawn().ok()?);
    let (pipe, (sender, output)) = (child.stdout.take().expect("it is piped"), mpsc::channel());
    thread::spawn(move || sender.send(io::read_to_string(pipe)));
    while matches!(child.try_wait(), Ok(None)) && start.elapsed() < limit {
        thread::sleep(Duration::from_millis(5));
    }
    child.kill().ok();
    child.wait().ok().filter(|status| status.success())?;
    // A child of its own can still hold the pipe.
    output.recv_timeout(limit.saturating_sub(start.elapsed())).ok()?.ok()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    /// Each variable holds its own name.
    fn chosen(remote: &str, kind: Kind, api: Option<&str>, gh_host: &str) -> Option<String> {
        let pairs = FORGE_TOKENS.map(|name| (name, name)).into_iter();
        let pairs = pairs.chain([("GH_HOST", gh_host)]);
        let env = &pairs.map(|(name, value)| (name.into(), value.into())).collect();
        let (root, remote) = (Path::new("."), Some(remote));
        let options = Options { root, remote, kind: Some(kind), api, bots: &[], env };
        let site = Site::find(&options).unwrap().unwrap();
        Token::find(&site, &options).ok().map(|token| token.0)
    }

    #[test]
    fn a_program_that_hangs_is_given_up() {
        let (start, mut hangs) = (Instant::now(), Command::new("sh"));
        hangs.args(["-c", "echo token; exec sleep 60"]);
        assert_eq!(output_within(hangs, Duration::from_millis(50)), None);
        assert!(start.elapsed().as_secs() < 30);
    }

    #[test]
    fn a_token_is_chosen_only_for_its_own_host() {
        let (cloud, own) = ("git@github.com:a/b", "git@git.test:a/b");
        let other = Some("https://other.test/api");
        for (remote, kind, api, gh_host, expected) in [
            (cloud, Kind::GitHub, None, "", Some("GH_TOKEN")),
            (cloud, Kind::GitHub, other, "", None),
            (cloud, Kind::GitHub, Some("http://127.0.0.1:1"), "", None),
            (cloud, Kind::Gitea, None, "", None),
            (own, Kind::GitHub, None, "", Some("GH_ENTERPRISE_TOKEN")),
            (own, Kind::GitHub, None, "other.test", None),
            (own, Kind::GitHub, other, "", None),
            (own, Kind::GitHub, other, "other.test", Some("GH_ENTERPRISE_TOKEN")),
            (own, Kind::Gitea, None, "", Some("GITEA_TOKEN")),
            (own, Kind::Gitea, other, "", None),
            ("/srv/a/b.git", Kind::GitHub, other, "", None),
        ] {
            let token = chosen(remote, kind, api, gh_host);
            assert_eq!(token.as_deref(), expected, "{remote} {api:?} {gh_host}");
        }
    }
}
