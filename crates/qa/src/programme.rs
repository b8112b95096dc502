//! A session from its build to its end.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Error, Result};
use autoland_model::qa::{Action, AppKind, COLD_START, Flow, Performed, Trouble};

use crate::baseline::Baseline;
use crate::driver::Stopped;
use crate::performer::Performer;
use crate::recorder::{Entry, Recorder};
use crate::server::{Server, run_to_end};
use crate::wire::Inbox;
use crate::{Programme, Session, Site, serve};

const LONGEST_BUILD: Duration = Duration::from_secs(60 * 60);
/// How many of the first screen's links a cold start visits.
const MOST_LINKS: usize = 10;
/// Words in the address of a link that does more than show a page.
const RISKY_WORDS: &[&str] = &[
    "delete",
    "destroy",
    "download",
    "export",
    "logoff",
    "logout",
    "remove",
    "signout",
    "unsubscribe",
];
const DOWNLOADS: &[&str] = &[".csv", ".dmg", ".exe", ".gz", ".pdf", ".tar", ".xlsx", ".zip"];

/// Holds `session` to its end.
pub fn host(session: &Session, site: &Site) -> Result<()> {
    let mut recorder = Recorder::open(&session.folder)?;
    match &session.programme {
        Programme::Replay(flows) => {
            let result = replay(session, site, flows, &mut recorder);
            record_trouble(result, &mut recorder).map(drop)
        }
        Programme::Commands { commands, time_limit } => {
            let result = run_commands(session, site, commands, *time_limit, &mut recorder);
            record_trouble(result, &mut recorder).map(drop)
        }
        Programme::Serve { address } => {
            let mut inbox = Inbox::open(address)?;
            let result = build(session, site)
                .and_then(|()| Performer::start(session, site, &mut recorder))
                .and_then(|performer| serve::obey(&mut inbox, performer));
            match record_trouble(result, &mut recorder)? {
                Some(why) => serve::explain(&mut inbox, &why),
                None => Ok(()),
            }
        }
    }
}

/// Records why the app cannot be used, and returns that. Any other error is autoland's own.
fn record_trouble(result: Result<()>, recorder: &mut Recorder) -> Result<Option<String>> {
    let Err(error) = result else { return Ok(None) };
    let stopped = error.downcast::<Stopped>()?;
    let why = stopped.to_string();
    recorder.add(&Entry::Trouble(match stopped {
        Stopped::App(why) => Trouble::App(why),
        Stopped::Machine(why) => Trouble::Machine(why),
    }))?;
    Ok(Some(why))
}

fn build(session: &Session, site: &Site) -> Result<()> {
    fs_err::create_dir_all(&site.private)?;
    fs_err::create_dir_all(&site.scratch)?;
    if site.data().symlink_metadata().is_err() {
        fs_err::create_dir(site.data())?;
    }
    let script = session.app.build.trim();
    if script.is_empty() {
        return Ok(());
    }
    let (code, output) = run_to_end(site, script, &[], LONGEST_BUILD)?;
    let problem = match code {
        Some(0) => return Ok(()),
        Some(code) => format!("failed with exit code {code}"),
        None => "did not finish".to_owned(),
    };
    Err(Stopped::App(format!("the build `{script}` {problem}\n{}", output.trim_end())).into())
}

fn replay(session: &Session, site: &Site, flows: &[Flow], recorder: &mut Recorder) -> Result<()> {
    build(session, site)?;
    let mut performer = Performer::start(session, site, recorder)?;
    let first = performer.begin(Flow { name: COLD_START.to_owned(), ..Flow::default() })?.seen;
    let mut visited = HashSet::from([&first.address]);
    let links = first.links.iter().filter(|link| is_harmless(link) && visited.insert(link));
    let mut tour: Vec<&String> = links.take(MOST_LINKS).collect();
    // It ends where it began, so that the other views are of the first screen.
    tour.extend((!tour.is_empty()).then_some(&first.address));
    for path in tour {
        if performer.extend(&Action::Open { path: path.clone() })?.seen.miss.is_some() {
            break;
        }
    }
    flows.iter().try_for_each(|flow| performer.replay(flow))?;
    performer.finish()
}

fn is_harmless(link: &str) -> bool {
    let link = link.to_lowercase().replace(['-', '_'], "");
    let path = link.split(['?', '#']).next().unwrap_or_default();
    !RISKY_WORDS.iter().any(|word| link.contains(word))
        && !DOWNLOADS.iter().any(|ending| path.ends_with(ending))
}

fn run_commands(
    session: &Session,
    site: &Site,
    commands: &[String],
    time_limit: Duration,
    recorder: &mut Recorder,
) -> Result<()> {
    build(session, site)?;
    let mut baseline = Baseline::take(site)?;
    recorder.add(&Entry::Started { device: String::new() })?;
    for (index, command) in commands.iter().enumerate() {
        baseline.restore()?;
        let step = run_command(session, site, command, time_limit)?;
        let name = format!("command-{}", index + 1);
        recorder.add(&Entry::Take(Flow { name, ..Flow::default() }))?;
        recorder.add(&Entry::NewStep(step))?;
    }
    Ok(())
}

fn run_command(
    session: &Session,
    site: &Site,
    command: &str,
    time_limit: Duration,
) -> Result<Performed> {
    let mut step = Performed {
        action: Action::Run { command: command.to_owned() },
        address: String::new(),
        picture: None,
        miss: None,
        code: None,
        faults: Vec::new(),
        output: String::new(),
    };
    let app = &session.app;
    let is_server =
        matches!(app.kind, AppKind::Web | AppKind::Http) && !app.start.trim().is_empty();
    let server = is_server.then(|| Server::start(site, &app.start, Some(session.patience)));
    let mut server = match server.transpose().map_err(Error::downcast::<Stopped>) {
        Ok(server) => server,
        Err(Ok(Stopped::App(why))) => {
            return Ok(Performed { miss: Some(why.clone()), output: why, ..step });
        }
        Err(Ok(stopped)) => return Err(stopped.into()),
        Err(Err(error)) => return Err(error),
    };
    (step.code, step.output) = run_to_end(site, command, &[], time_limit)?;
    if step.code.is_none() {
        step.miss = Some(format!("it did not end within {time_limit:?}, or a signal ended it"));
    }
    step.faults.extend(server.as_mut().and_then(Server::crash));
    Ok(step)
}
