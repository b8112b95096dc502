//! The apps that need no browser.

mod handover;
mod http;
mod ios;
mod other;
mod paint;
mod terminal;
mod wording;

use anyhow::{Result, bail};
use autoland_model::qa::AppKind;

use crate::driver::Driver;
use crate::{Session, Site};

/// The driver for `session`'s app, which has been built and is no web app.
pub(crate) fn open(session: &Session, site: &Site) -> Result<Box<dyn Driver>> {
    Ok(match session.app.kind {
        AppKind::Terminal => Box::new(terminal::Terminal::new(session, site)),
        AppKind::Http => Box::new(http::Http::new(session, site)),
        AppKind::Other => Box::new(other::Other::new(session, site)),
        AppKind::Ios => Box::new(ios::Ios::open(session, site)?),
        AppKind::Web => bail!("a web app needs a browser"),
    })
}
