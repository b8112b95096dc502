//! autoland with other people's programs. `cargo xtask interop` installs them and runs these tests.

mod agents;
mod forge;
mod runners;
mod services;
