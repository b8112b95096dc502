//! The real agent programs, under the real sandbox, against a scripted model on loopback.

/// Makes a test of each function for Claude Code, and one for Codex.
macro_rules! for_both_programs {
    ($($test:ident),* $(,)?) => {
        for_both_programs!(claude, Claude: $($test)*);
        for_both_programs!(codex, Codex: $($test)*);
    };
    ($module:ident, $program:ident: $($test:ident)*) => {
        mod $module {
            $(
                #[test]
                #[ignore = "run by `cargo xtask interop agents`"]
                fn $test() {
                    super::$test(super::Program::$program);
                }
            )*
        }
    };
}

mod acp;
mod chat;
mod faults;
mod folders;
mod landing;
mod limits;
mod rig;
mod workflows;
