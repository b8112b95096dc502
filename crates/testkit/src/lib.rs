//! What autoland's tests stand on. Only the outer edge is faked: an agent's program, or a model's
//! server. git, SQLite, the sandbox and the test runners are real.

mod browser;
pub mod cluster;
mod dice;
pub mod fake_github;
pub mod gitea;
mod invocation;
pub mod model_server;
mod scene;

pub use browser::Browser;
pub use dice::Dice;
pub use invocation::{Ended, Running, is_alive, wait_until};
pub use scene::{Scene, item};
