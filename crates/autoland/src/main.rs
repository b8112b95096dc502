//! The `autoland` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    autoland::main()
}
