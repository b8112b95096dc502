//! The user's set-up and tear-down commands, which give one step a database or services of its own.
//!
//! They run outside the sandbox, so they run in the user's checkout and never in an agent's tree.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use std::time::Duration;

use anyhow::Result;
use autoland_host::process::see_through;
use autoland_model::text::shell_word;
use autoland_steps::{Cancel, Request, Spool, Work};
use fs_err as fs;

use super::Hand;
use crate::Refusal;
use crate::lane::Lane;

/// Runs the tear-down script `$0` unless the engine says a word first. The pause lets the step's
/// supervisor end whatever is still connected.
const LAST_WILL: &str = r#"read -r _ || { sleep 3; exec /bin/sh "$0"; }"#;

/// One step's services, from before their set-up until they are torn down.
pub(super) struct Services {
    folder: PathBuf,
    /// Tears them down if the engine is killed.
    executor: Option<Child>,
    /// What the set-up command has for the step.
    pub(super) env: Vec<(String, OsString)>,
}

impl Hand<'_> {
    /// Runs `step` between the user's set-up and tear-down, with the variables that they give.
    pub(super) fn with_services<T>(
        &self,
        port: u16,
        step: impl FnOnce(&[(String, OsString)]) -> Result<T>,
    ) -> Result<T> {
        let settings = &self.shop.session.settings.workspace;
        if settings.setup.is_none() && settings.teardown.is_none() {
            return step(&[]);
        }
        let mut services = self.prepare(port)?;
        let result = self.set_up(&mut services).and_then(|()| step(&services.env));
        let torn_down = self.tear_down(services);
        result.and_then(|result| torn_down.map(|()| result))
    }

    /// Writes down how to undo the set-up before it begins.
    fn prepare(&self, port: u16) -> Result<Services> {
        let shop = self.shop;
        let name = format!("autoland_{}_{}_{port}", std::process::id(), self.id.0);
        let folder = shop.lane.services().join(&name);
        fs::create_dir_all(&folder)?;
        let env = vec![
            ("AUTOLAND_WORKSPACE".to_owned(), name.clone().into()),
            ("AUTOLAND_PORT".to_owned(), port.to_string().into()),
        ];
        let mut executor = None;
        if let Some(teardown) = &shop.session.settings.workspace.teardown {
            let [root, folder_word] =
                [shop.repo.root(), &folder].map(|path| shell_word(&path.to_string_lossy()));
            // It may be run by a later engine, which knows nothing of these.
            let reserved =
                shop.provisions.reserved.keys().map(|name| format!("-u {} ", shell_word(name)));
            let command = format!(
                "/usr/bin/env {}/bin/sh -c {}",
                reserved.collect::<String>(),
                shlex::try_quote(teardown)?
            );
            let script = format!(
                "export AUTOLAND_WORKSPACE={name} AUTOLAND_PORT={port}\ncd {root} && {command} && rm -r {folder_word}\n"
            );
            fs::write(folder.join(TEARDOWN), script)?;
            let mut will = Command::new("/bin/sh");
            will.args(["-c", LAST_WILL]).arg(folder.join(TEARDOWN)).process_group(0);
            executor = Some(
                will.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?,
            );
        }
        Ok(Services { folder, executor, env })
    }

    fn set_up(&self, services: &mut Services) -> Result<()> {
        let Some(setup) = &self.shop.session.settings.workspace.setup else { return Ok(()) };
        let file = services.folder.join("env");
        fs::write(&file, "")?;
        let env = [&services.env[..], &[("AUTOLAND_ENV".to_owned(), file.clone().into())]].concat();
        self.run_unconfined("setup", setup.clone(), env, &self.cancel)?;
        let given = fs::read_to_string(&file)?;
        let pairs = given.lines().filter_map(|line| line.split_once('='));
        services.env.extend(pairs.map(|(name, value)| (name.trim().to_owned(), value.into())));
        Ok(())
    }

    fn tear_down(&self, services: Services) -> Result<()> {
        let Some(mut executor) = services.executor else {
            return autoland_host::folders::remove(&services.folder);
        };
        let torn_down = self.run_teardown(&services.folder);
        // One that Ctrl-C caught as it started has gone already.
        let _ = executor.stdin.take().expect("it is piped").write_all(b"\n");
        executor.wait()?;
        torn_down
    }

    /// It runs even when the job has been cancelled.
    fn run_teardown(&self, folder: &Path) -> Result<()> {
        let script =
            format!("exec /bin/sh {}", shell_word(&folder.join(TEARDOWN).to_string_lossy()));
        self.run_unconfined("teardown", script, Vec::new(), &Cancel::default())
    }

    fn run_unconfined(
        &self,
        key: &str,
        script: String,
        env: Vec<(String, OsString)>,
        cancel: &Cancel,
    ) -> Result<()> {
        let shop = self.shop;
        let spool = Spool::new(shop.folder.steps().join(format!("{}.{key}", self.id.0)));
        let request = Request { env, ..self.request(Work::Command(script), shop.repo.root()) };
        match self.run_command(&spool, &request, cancel, |_| {})? {
            (exit, _) if exit.is_success() => autoland_host::folders::remove(spool.path()),
            (exit, output) => {
                Err(Refusal::error(format!("`{key}` under [workspace] {exit}"), output))
            }
        }
    }
}

const TEARDOWN: &str = "teardown.sh";
const LONGEST_LEFTOVER: Duration = Duration::from_secs(5 * 60);

/// Tears down what a power cut, or a tear-down that failed, left in `lane`. Each gets this one more
/// chance: its set-up may never have run, and then it would fail for ever.
pub(crate) fn tear_down_leftovers(lane: &Lane) -> Result<()> {
    for folder in
        std::fs::read_dir(lane.services()).into_iter().flatten().flatten().map(|entry| entry.path())
    {
        if folder.join(TEARDOWN).exists() {
            let mut teardown = Command::new("/bin/sh");
            teardown
                .arg(folder.join(TEARDOWN))
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            see_through(teardown.process_group(0).spawn()?, None, Some(LONGEST_LEFTOVER))?;
        }
        autoland_host::folders::remove(&folder)?;
    }
    Ok(())
}
