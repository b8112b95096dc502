//! Uses a web app in Chromium.

mod chromium;
mod downloads;
mod driver;
mod expect;
mod frames;
mod input;
mod keys;
mod look;
mod screen;
mod stable;
mod tab;
mod traffic;
mod watch;

pub(crate) use driver::Browser;

/// The string in a message, or nothing.
fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The path of `url`, if it is one of `origin`'s.
fn path_in<'a>(origin: &str, url: &'a str) -> Option<&'a str> {
    url.strip_prefix(origin).filter(|path| path.starts_with('/'))
}
