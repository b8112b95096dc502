//! `interop agents`: the real agent programs against a scripted model on loopback.

use std::env::consts::{ARCH, OS};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::tools;

/// An npm package, at the version that the adapters were tried with.
pub(crate) struct Package {
    /// The program that it brings.
    program: &'static str,
    name: &'static str,
    version: &'static str,
    /// The program's place in `node_modules`.
    path: &'static str,
}

pub(crate) const CLAUDE: Package = Package {
    program: "claude",
    name: "@anthropic-ai/claude-code",
    version: "2.1.358",
    // Its entry in `.bin` is a placeholder until its install script has run.
    path: "@anthropic-ai/claude-code-{platform}/claude",
};
const CODEX: Package =
    Package { program: "codex", name: "@openai/codex", version: "0.177.4", path: ".bin/codex" };
const GEMINI: Package = Package {
    program: "gemini",
    name: "@google/gemini-cli",
    version: "0.72.0",
    path: ".bin/gemini",
};

/// With `is_quick`, only honest work in Claude Code and Codex.
pub(crate) fn run(is_quick: bool) -> Result<()> {
    let (filter, programs) = if is_quick { ("agents::landing::", 2) } else { ("agents::", 3) };
    for package in &[CLAUDE, CODEX, GEMINI][..programs] {
        package.install()?;
    }
    // First, since the build may need the network.
    tools::run(tools::ignored_tests("interop", filter).arg("--list"))?;
    tools::run(&mut on_loopback_only(tools::ignored_tests("interop", filter)))
}

impl Package {
    /// Makes `target/interop/agents/PROGRAM` a link to this version's program.
    pub(crate) fn install(&self) -> Result<()> {
        let folder = tools::folder_for(&format!("{}-{}", self.program, self.version))?;
        let program =
            folder.join("node_modules").join(self.path.replace("{platform}", &platform()));
        let link = tools::folder_for("agents")?.join(self.program);
        // The link is made last, so it stands for a whole install.
        if link.read_link().is_ok_and(|target| target == program) && program.exists() {
            return Ok(());
        }
        self.download(&folder)?;
        ensure!(program.exists(), "{} has no {}", self.name, program.display());
        if link.is_symlink() {
            std::fs::remove_file(&link)?;
        }
        Ok(std::os::unix::fs::symlink(program, link)?)
    }

    fn download(&self, folder: &Path) -> Result<()> {
        let mut npm = Command::new("npm");
        npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"]);
        tools::run(npm.arg(folder).arg(format!("{}@{}", self.name, self.version)))
            .with_context(|| format!("cannot install {}", self.name))
    }
}

/// This machine, as npm packages name it.
pub(crate) fn platform() -> String {
    format!(
        "{}-{}",
        OS.replace("macos", "darwin"),
        ARCH.replace("x86_", "x").replace("aarch", "arm")
    )
}

/// On Linux, `inner` in a network namespace of its own, so that no agent can reach its vendor.
pub(crate) fn on_loopback_only(inner: Command) -> Command {
    if OS != "linux" {
        return inner;
    }
    let script = r#"PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@""#;
    let mut command = Command::new("unshare");
    // A user namespace lets anyone make the network namespace.
    command.args(["--map-root-user", "--net", "sh", "-c", script, "sh"]);
    command.arg(inner.get_program()).args(inner.get_args()).current_dir(tools::root());
    command
}
