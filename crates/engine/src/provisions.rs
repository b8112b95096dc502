//! What a workspace gets from the user's checkout besides the commit: `.env` files, less the
//! values that could reach real data or money, and whatever the user lists.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use autoland_host::git::Repo;
use autoland_host::workspace::Workspace;
use autoland_model::guard::matcher;
use autoland_model::secrets::{Secrets, is_store_address, needs_consent};
use autoland_model::settings::Settings;
use fs_err as fs;

use crate::files::read_text;
use crate::{Machine, Refusal};

/// Listed files are copied for every step, so they must be small.
const LARGEST_COPY: u64 = 200 << 20;
/// An agent's own key may come from `.env` through the user's shell, and it cannot work without.
const MODEL_PROVIDERS: [&str; 9] = [
    "ANTHROPIC_",
    "CLAUDE_",
    "OPENAI_",
    "CODEX_",
    "GEMINI_",
    "GOOGLE_API",
    "OPENROUTER_",
    "AZURE_OPENAI_",
    "AWS_BEARER",
];

#[derive(Debug, Default)]
pub(crate) struct Provisions {
    root: PathBuf,
    /// Each `.env` file's path, and what workspaces get of it.
    dotenvs: Vec<(String, String)>,
    copies: Vec<PathBuf>,
    /// Ignore patterns for all of the above.
    patterns: Vec<String>,
    /// The user's own files with credentials in them, which steps may not read.
    pub(crate) originals: Vec<PathBuf>,
    /// The variables that steps do not get, from a file or from the environment.
    pub(crate) withheld: Vec<String>,
    pub(crate) secrets: Secrets,
    /// The variables that only deploy commands or smoke scripts get.
    pub(crate) reserved: BTreeMap<String, String>,
}

impl Provisions {
    pub(crate) fn gather(
        machine: &Machine,
        repo: &Repo,
        Settings { workspace: settings, reserved, private_files, .. }: &Settings,
    ) -> Result<Self> {
        let root = repo.root();
        let mut provisions =
            Self { root: root.to_owned(), originals: private_files.clone(), ..Self::default() };
        let is_reserved = |name: &str| reserved.iter().any(|glob| matcher(glob)(name));
        let is_shared = |name: &str| settings.share.iter().any(|shared| shared == name);
        let listed: Vec<&str> = settings
            .copy
            .iter()
            .map(|path| path.trim_start_matches("./").trim_end_matches('/'))
            .collect();
        let mut variables: Vec<(String, String)> = Vec::new();
        for path in
            repo.strays()?.into_iter().filter(|path| is_dotenv(path) && root.join(path).is_file())
        {
            let text = read_text(&root.join(&path))?;
            let mut copy = String::new();
            for (lines, entry) in entries(&text) {
                let is_kept = listed.contains(&&*path) || is_for_production(&path);
                match entry.filter(|(name, value)| {
                    is_reserved(name) || !is_kept && needs_consent(name, value) && !is_shared(name)
                }) {
                    Some((name, _)) => {
                        copy += &format!("# {name} is withheld\n");
                        provisions.withheld.push(name.to_owned());
                    }
                    None => copy += lines,
                }
                // A key that is commented out is masked, and never handed to a deploy.
                let is_live = !lines.trim_start().starts_with('#');
                variables.extend(entry.map(|(name, value)| {
                    (
                        if is_live || !is_reserved(name) { name } else { "TOKEN" }.to_owned(),
                        value.to_owned(),
                    )
                }));
            }
            provisions.originals.push(root.join(&path));
            if listed.contains(&&*path) && copy != text {
                let message = format!(
                    "{path} is copied into workspaces, and holds a deploy or smoke credential"
                );
                return Err(Refusal::error(
                    message,
                    "move that line elsewhere, or take the file out of `copy`",
                ));
            }
            if !is_for_production(&path) && !listed.contains(&&*path) {
                provisions.patterns.push(pattern(&path));
                provisions.dotenvs.push((path, copy));
            }
        }
        for (name, value) in
            machine.env.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()))
        {
            provisions
                .withheld
                .extend((is_store_address(value) && !is_shared(name)).then(|| name.to_owned()));
            variables.push((name.to_owned(), value.to_owned()));
        }
        for (origin, value) in repo.credentials_in_config()? {
            // Without the user's global settings git would not start, so theirs are only masked.
            provisions.originals.extend(origin);
            variables.push(("TOKEN".into(), value));
        }
        // The environment comes last, so its value counts.
        provisions.reserved =
            variables.iter().filter(|(name, _)| is_reserved(name)).cloned().collect();
        provisions
            .originals
            .extend(provisions.reserved.values().flat_map(|it| credential_files(it)));
        provisions.withheld.extend(provisions.reserved.keys().cloned());
        provisions.withheld.sort();
        provisions.withheld.dedup();
        let as_keys = provisions.reserved.values().map(|value| ("TOKEN", &**value));
        provisions.secrets = Secrets::among(
            variables.iter().map(|(name, value)| (&**name, &**value)).chain(as_keys),
        );
        listed.into_iter().try_for_each(|path| provisions.add_copy(path))?;
        Ok(provisions)
    }

    fn add_copy(&mut self, path: &str) -> Result<()> {
        let refuse = |why: String| {
            Refusal::error(
                format!("cannot copy {path} into workspaces: {why}"),
                "check `copy` under [workspace] in autoland.toml",
            )
        };
        let mut size = 0;
        for entry in walkdir::WalkDir::new(self.root.join(path)).follow_links(true) {
            let entry = entry.map_err(|error| refuse(error.to_string()))?;
            if entry.file_type().is_file() {
                size += entry.metadata()?.len();
                self.copies.push(entry.path().strip_prefix(&self.root)?.to_owned());
            }
            if size > LARGEST_COPY {
                return Err(refuse(format!("it is larger than {} MB", LARGEST_COPY >> 20)));
            }
        }
        self.patterns.push(pattern(path));
        Ok(())
    }

    /// Adds them to a workspace that has just been checked out.
    pub(crate) fn supply(&self, workspace: &Workspace) -> Result<()> {
        for (path, text) in &self.dotenvs {
            workspace.provide(Path::new(path), |file| fs::write(file, text))?;
        }
        self.copies.iter().try_for_each(|path| {
            workspace.provide(path, |file| fs::copy(self.root.join(path), file).map(drop))
        })
    }

    /// What must stay out of commits, as ignore patterns.
    pub(crate) fn patterns(&self) -> impl Iterator<Item = &str> {
        self.patterns.iter().map(String::as_str)
    }

    /// The variables to take out of a step's environment.
    pub(crate) fn unset(&self, is_agent: bool) -> Vec<String> {
        let is_agents_own = |name: &String| {
            is_agent
                && !self.reserved.contains_key(name.as_str())
                && MODEL_PROVIDERS.iter().any(|prefix| name.starts_with(prefix))
        };
        self.withheld.iter().filter(|name| !is_agents_own(name)).cloned().collect()
    }
}

fn pattern(path: &str) -> String {
    let escape = |c: char| if "*?[\\ ".contains(c) { format!("\\{c}") } else { c.to_string() };
    format!("/{}", path.chars().map(escape).collect::<String>())
}

fn is_dotenv(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    (name == ".env" || name.starts_with(".env."))
        && !name.ends_with(".example")
        && !name.ends_with(".sample")
}

fn is_for_production(path: &str) -> bool {
    [".env.prod", ".env.stag", ".env.live"].iter().any(|name| path.contains(name))
}

/// A `.env` file in pieces: each one's lines as typed, and the name and value that it sets, if any.
fn entries(mut text: &str) -> Vec<(&str, Option<(&str, &str)>)> {
    let mut pieces = Vec::new();
    while let Some(line) = text.split_inclusive('\n').next() {
        let (mut end, mut entry) = (line.len(), None);
        // A key that was only commented out is still a key.
        if let Some((name, rest)) = line.split_once('=') {
            let name = name
                .trim()
                .trim_start_matches('#')
                .trim_start()
                .trim_start_matches("export ")
                .trim();
            let start = line.len() - rest.trim_start_matches([' ', '\t']).len();
            let quote = text[start..]
                .chars()
                .next()
                .filter(|c| "\"'`".contains(*c) && !line.trim_start().starts_with('#'));
            let value = match quote.and_then(|quote| text[start + 1..].find(quote)) {
                Some(length) => {
                    let close = start + 1 + length;
                    end = text[close..].find('\n').map_or(text.len(), |at| close + at + 1);
                    &text[start + 1..close]
                }
                None => rest.split(" #").next().unwrap_or(rest).trim().trim_matches(['"', '\'']),
            };
            entry = Some((name, value));
        }
        pieces.push((&text[..end], entry));
        text = &text[end..];
    }
    pieces
}

/// The files that a credential such as `KUBECONFIG` names. The system's own, such as its
/// certificates, are no secret.
pub(crate) fn credential_files(value: &str) -> Vec<PathBuf> {
    let is_systems =
        |path: &PathBuf| ["/etc/ssl", "/etc/pki", "/usr"].iter().any(|it| path.starts_with(it));
    let paths = std::env::split_paths(value);
    paths.filter(|path| path.is_absolute() && path.is_file() && !is_systems(path)).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn dotenv_files_as_people_write_them() {
        let text = "# note\r\nexport A = 1 # one\r\nB=\"two\nlines\" # x\n\n#C='old'\nD=";
        let pieces = super::entries(text);
        assert_eq!(pieces.iter().map(|(lines, _)| *lines).collect::<String>(), text);
        let set: Vec<_> = pieces.iter().filter_map(|(_, entry)| *entry).collect();
        assert_eq!(set, [("A", "1"), ("B", "two\nlines"), ("C", "old"), ("D", "")]);
    }
}
