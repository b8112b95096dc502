//! What every step may write, and may not read.

use std::path::{Path, PathBuf};

use anyhow::Result;
use autoland_agents::Access;
use autoland_host::git::Repo;
use autoland_host::sandbox::Sandbox;
use autoland_journal::Store;
use autoland_model::agent::Agent;
use autoland_model::settings::Settings;

use crate::Machine;

/// Each tool's caches: the program, the variable that moves them, their usual parent, and their
/// names in it. A tool's `bin` folder and settings are left out, since the user runs those later.
const CACHES: [(&str, &str, Parent, &[&str]); 19] = [
    ("npm", "XDG_CACHE_HOME", Parent::Home(".cache"), &["standard", "semistandard", "ts-standard"]),
    ("cargo", "CARGO_HOME", Parent::Home(".cargo"), &["registry", "git"]),
    ("sccache", "SCCACHE_DIR", Parent::Cache("sccache"), &[""]),
    ("ccache", "CCACHE_DIR", Parent::Cache("ccache"), &[""]),
    ("python3", "PIP_CACHE_DIR", Parent::Cache("pip"), &[""]),
    ("uv", "UV_CACHE_DIR", Parent::Home(".cache/uv"), &[""]),
    ("poetry", "POETRY_CACHE_DIR", Parent::Cache("pypoetry"), &["cache", "artifacts"]),
    ("npm", "npm_config_cache", Parent::Home(".npm"), &["_cacache", "_logs"]),
    ("yarn", "YARN_CACHE_FOLDER", Parent::Cache("yarn"), &[""]),
    ("pnpm", "PNPM_HOME", Parent::Home(".local/share/pnpm"), &["store"]),
    ("pnpm", "", Parent::Cache("pnpm"), &[""]),
    ("yarn", "YARN_GLOBAL_FOLDER", Parent::Home(".yarn/berry"), &["cache", "index", "metadata"]),
    ("bun", "BUN_INSTALL_CACHE_DIR", Parent::Home(".bun/install/cache"), &[""]),
    ("swift", "", Parent::Cache("org.swift.swiftpm"), &[""]),
    ("go", "GOMODCACHE", Parent::Home("go/pkg/mod"), &[""]),
    ("go", "GOCACHE", Parent::Cache("go-build"), &[""]),
    ("go", "GOPATH", Parent::Home("go"), &["pkg"]),
    // Maven and Gradle often come only as a wrapper in the project.
    ("java", "", Parent::Home(".m2"), &["repository", "wrapper"]),
    (
        "java",
        "GRADLE_USER_HOME",
        Parent::Home(".gradle"),
        &["caches", "daemon", "native", "notifications", "workers", "wrapper", ".tmp"],
    ),
];
/// Files beside Cargo's caches that it locks or updates.
const CARGO_FILES: [&str; 3] = [".package-cache", ".package-cache-mutate", ".global-cache"];
const DEVICES: [&str; 9] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/shm",
    "/dev/fd",
];
const CREDENTIALS: [&str; 24] = [
    ".pgpass",
    ".my.cnf",
    ".mylogin.cnf",
    ".vault-token",
    ".password-store",
    ".gem/credentials",
    ".cargo/credentials",
    ".terraform.d/credentials.tfrc.json",
    ".ssh",
    ".gnupg",
    ".netrc",
    ".git-credentials",
    ".config/git/credentials",
    ".config/gh",
    ".config/hub",
    ".config/tea",
    ".config/glab-cli",
    ".docker/config.json",
    ".kube",
    ".pypirc",
    ".cargo/credentials.toml",
    ".aws",
    ".azure",
    ".config/gcloud",
];

enum Parent {
    Home(&'static str),
    Cache(&'static str),
}

/// The sandbox that all of a session's steps share, before each adds its own folders.
pub(crate) fn shared_sandbox(
    machine: &Machine,
    repo: &Repo,
    settings: &Settings,
    dotenvs: &[PathBuf],
) -> Result<Option<Sandbox>> {
    if !settings.sandbox {
        return Ok(None);
    }
    let home = machine.home()?;
    let mut writable = caches(machine, &home);
    writable.extend(settings.writable.iter().cloned());
    for folder in writable.iter().filter(|folder| !folder.exists()) {
        // A rule needs its folder to exist. If it cannot be made, the tool will say so itself.
        let _ = std::fs::create_dir_all(folder);
    }
    let cargo_home = machine.path_var("CARGO_HOME").unwrap_or_else(|| home.join(".cargo"));
    writable.extend(CARGO_FILES.map(|file| cargo_home.join(file)));
    // On Linux `/dev/fd` leads to the supervisor's own entry in /proc, and needs no rule.
    writable.extend(
        DEVICES.iter().filter(|d| cfg!(target_os = "macos") || **d != "/dev/fd").map(PathBuf::from),
    );
    // Many tools ignore TMPDIR. The shared folders are theirs unless something of the user's is there.
    let guarded =
        [repo.root(), repo.git_dir(), &home, &machine.state_folder()?, &machine.program].map(real);
    let shared = ["/tmp", "/var/tmp"].map(|folder| real(Path::new(folder)));
    writable.extend(
        shared.into_iter().filter(|folder| !guarded.iter().any(|path| path.starts_with(folder))),
    );

    let mut hidden = [&CREDENTIALS.map(|path| home.join(path)), dotenvs].concat();
    hidden.retain(|path| {
        !settings
            .readable
            .iter()
            .any(|readable| readable.starts_with(path) || path.starts_with(readable))
    });
    hidden.push(Store::new(repo.git_dir()).path().to_owned());
    // A check that could read an agent's workspace could pass on what no commit holds.
    hidden.push(machine.state_folder()?);
    Ok(Some(Sandbox { writable, hidden, ..Sandbox::default() }))
}

/// Lets an agent's program reach its login, its conversations and its provider's credentials.
pub(crate) fn admit(sandbox: &mut Sandbox, access: &Access) -> Result<()> {
    access.writable.iter().try_for_each(fs_err::create_dir_all)?;
    sandbox.writable.extend_from_slice(&access.writable);
    sandbox.protected.extend_from_slice(&access.settings);
    sandbox.hidden.retain(|path| !access.readable.contains(path));
    Ok(())
}

/// Hides the user's checkout and history from an agent that must not know the code or its tests.
/// The agent's own program may live there.
pub(crate) fn blindfold(sandbox: &mut Sandbox, repo: &Repo, machine: &Machine, agent: &Agent) {
    sandbox.hidden.extend([repo.root(), repo.git_dir()].map(Path::to_owned));
    let own =
        agent.command.iter().map(PathBuf::from).filter(|path| path.is_absolute() && path.is_file());
    for file in own.filter(|file| file.starts_with(repo.root())) {
        let packages = file.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
        sandbox.readable.push(packages.unwrap_or(&file).to_owned());
    }
    sandbox.readable.push(machine.program.clone());
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn caches(machine: &Machine, home: &Path) -> Vec<PathBuf> {
    let usual = home.join(if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" });
    let cache = machine.path_var("XDG_CACHE_HOME").unwrap_or(usual);
    let installed = CACHES.iter().filter(|(tool, ..)| machine.find_program(tool, home).is_some());
    let folders = installed.flat_map(|(_, variable, parent, names)| {
        let parent = machine.path_var(variable).unwrap_or_else(|| match parent {
            Parent::Home(path) => home.join(path),
            Parent::Cache(path) => cache.join(path),
        });
        names.iter().map(move |name| parent.join(name))
    });
    folders.collect()
}
