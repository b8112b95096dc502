//! The forge, as the engine uses it.

mod bench;
mod contract;
mod description;
mod faults;
mod files;
mod gitea;
mod github;
mod upkeep;
