//! autoland's development tasks: `cargo xtask TASK`.

#![expect(clippy::print_stderr, reason = "a task tells its user what it is doing")]

mod agents;
mod bench;
mod forge;
mod imports;
mod install;
mod lint;
mod macos;
mod package;
mod runners;
mod services;
mod soak;
mod tools;
mod workers;

use anyhow::{Result, bail};

const USAGE: &str = "\
usage: cargo xtask TASK

  bench [PART]... [--alone] [--seeds=N,N]
                               time autoland and, unless --alone, its peer
  interop                      all five of these:
  interop agents [--quick]     run autoland with the real agent programs, from npm
  interop forge                try the forge on a real Gitea, and against GitHub's description
  interop runners [--quick]    run autoland with real test runners
  interop services             run autoland with a real PostgreSQL and Git LFS
  interop workers              run autoland with workers, on a real Temporal
  lint                         lint the shell, Python, JavaScript and GitHub Actions files
  macos                        check that the code compiles for macOS
  package                      install autoland from git and from its packages, and run its demos
  soak                         kill autoland at many random moments";

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["bench", ref options @ ..] => bench::run(options),
        ["interop"] => {
            agents::run(false)?;
            forge::run()?;
            runners::run(false)?;
            services::run()?;
            workers::run()
        }
        ["interop", "agents"] => agents::run(false),
        ["interop", "agents", "--quick"] => agents::run(true),
        ["interop", "forge"] => forge::run(),
        ["interop", "services"] => services::run(),
        ["interop", "workers"] => workers::run(),
        ["soak"] => soak::run(),
        ["interop", "runners"] => runners::run(false),
        ["interop", "runners", "--quick"] => runners::run(true),
        ["lint"] => lint::run(),
        ["macos"] => macos::run(),
        ["package"] => package::run(),
        _ => bail!(USAGE),
    }
}
