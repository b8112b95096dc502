//! Carries out a tester's orders, and words the answers.

use std::collections::HashSet;

use anyhow::Result;
use autoland_model::qa::{Action, Flow};
use autoland_model::text::printable;

use crate::driver::Seen;
use crate::performer::{Outcome, Performer};
use crate::wire::Inbox;
use crate::{Order, Told};

/// Answers orders until the last one. An error leaves its order unanswered.
pub(crate) fn obey(inbox: &mut Inbox, mut performer: Performer) -> Result<()> {
    let mut routes = Routes::default();
    loop {
        let told = match inbox.order()? {
            Order::Begin(flow) => begin(&mut performer, &mut routes, flow)?,
            Order::Perform(action) => perform(&mut performer, &mut routes, &action)?,
            Order::End => break,
        };
        inbox.answer(&told);
    }
    performer.finish()?;
    drop(performer);
    inbox.answer(&Told { went_well: true, text: "The session has ended.".to_owned() });
    Ok(())
}

/// Answers every order until the last one with `why` the app cannot be used.
pub(crate) fn explain(inbox: &mut Inbox, why: &str) -> Result<()> {
    loop {
        let is_last = matches!(inbox.order()?, Order::End);
        inbox.answer(&Told { went_well: is_last, text: format!("The app cannot be used: {why}") });
        if is_last {
            return Ok(());
        }
    }
}

fn begin(performer: &mut Performer, routes: &mut Routes, flow: Flow) -> Result<Told> {
    if let Some(why) = performer.against_flow(&flow) {
        return Ok(refusal(&why));
    }
    let outcome = performer.begin(Flow { actions: Vec::new(), ..flow })?;
    routes.here.clear();
    routes.learn(&Action::Read, &outcome.seen);
    Ok(tell(&Action::Read, &outcome, false))
}

fn perform(performer: &mut Performer, routes: &mut Routes, action: &Action) -> Result<Told> {
    if !performer.is_in_flow() {
        return Ok(refusal("no flow is under way; begin one first, which starts the app afresh"));
    }
    if let Some(why) = performer.against_action(action).filter(|_| *action != Action::Read) {
        return Ok(refusal(&why));
    }
    let outcome = performer.attempt(action)?;
    let is_unlinked = matches!(action, Action::Open { path } if !routes.leads_to(path));
    routes.learn(action, &outcome.seen);
    Ok(tell(action, &outcome, is_unlinked))
}

fn refusal(why: &str) -> Told {
    Told { went_well: false, text: format!("Refused: {why}.") }
}

fn tell(action: &Action, Outcome { seen, picture }: &Outcome, is_unlinked: bool) -> Told {
    let mut lines = Vec::new();
    lines.extend(seen.miss.iter().map(|miss| match action {
        _ if action.is_expectation() => format!("Failed, and recorded: {miss}"),
        _ => format!("Not done, and not recorded: {miss}"),
    }));
    if !seen.address.is_empty() {
        lines.push(format!("Address: {}", seen.address));
        if is_unlinked && seen.miss.is_none() {
            lines.push("Note: no link seen so far leads here.".to_owned());
        }
    }
    lines.extend(seen.code.map(|code| match action {
        Action::Open { .. } | Action::Request { .. } => format!("Status: {code}"),
        _ => format!("Code: {code}"),
    }));
    lines.push(seen.text.trim_end().to_owned());
    lines.extend(seen.faults.iter().map(|fault| format!("Fault: {}", fault.what)));
    lines.extend(picture.iter().map(|path| format!("Picture: {}", path.display())));
    lines.retain(|line| !line.is_empty());
    Told { went_well: seen.miss.is_none(), text: printable(&lines.join("\n")) }
}

/// The pages that a user could have come to without typing an address.
#[derive(Default)]
struct Routes {
    known: HashSet<String>,
    here: String,
}

impl Routes {
    fn leads_to(&self, address: &str) -> bool {
        self.known.contains(&page_of(address))
    }

    fn learn(&mut self, action: &Action, seen: &Seen) {
        let here = page_of(&seen.address);
        if here != self.here && !matches!(action, Action::Open { .. }) {
            self.known.insert(here.clone());
        }
        // A page's link to itself brings nobody there.
        self.known.extend(seen.links.iter().map(|link| page_of(link)).filter(|to| *to != here));
        self.here = here;
    }
}

/// `address` without what only varies a page: its query, and a fragment that is no route.
fn page_of(address: &str) -> String {
    let (path, fragment) = address.split_once('#').unwrap_or((address, ""));
    let route = if fragment.starts_with(['/', '!']) { fragment } else { "" };
    let bare = |part: &str| part.split('?').next().unwrap_or(part).trim_end_matches('/').to_owned();
    format!("{}#{}", bare(path.trim_end_matches("index.html")), bare(route))
}
