//! Sessions with tiny web apps, in real Chromium.

mod bench;
mod faults;
mod input;
mod pictures;
mod serving;
mod sessions;
