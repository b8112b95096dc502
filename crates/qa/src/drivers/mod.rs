//! The apps that need no browser.

use anyhow::{Result, bail};

use crate::driver::Driver;
use crate::{Session, Site};

/// The driver for `session`'s app, which has been built and is no web app.
pub(crate) fn open(_session: &Session, _site: &Site) -> Result<Box<dyn Driver>> {
    bail!("not built yet")
}
