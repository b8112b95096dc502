//! Sessions with tiny web apps, in real Chromium.

mod bench;
mod expectations;
mod faults;
mod input;
mod pictures;
mod serving;
mod sessions;
