//! Tells a crash from a program's own way of saying no.

use rustix::process::Signal;

/// Others, such as SIGPIPE and SIGTERM, come from what the tester did.
const FATAL: [(Signal, &str); 7] = [
    (Signal::SEGV, "SIGSEGV"),
    (Signal::ABORT, "SIGABRT"),
    (Signal::BUS, "SIGBUS"),
    (Signal::ILL, "SIGILL"),
    (Signal::FPE, "SIGFPE"),
    (Signal::TRAP, "SIGTRAP"),
    (Signal::KILL, "SIGKILL"),
];

/// How a program crashed, if it did, going by its exit `code` and its `output`.
pub(super) fn find(code: i32, output: &str, interrupted: bool) -> Option<String> {
    // Many a sound program answers Control+c with a traceback.
    if code == 0 || (interrupted && code == 128 + Signal::INT.as_raw()) {
        return None;
    }
    let lines: Vec<&str> = output.lines().collect();
    // The last report is the one that ended it.
    let report = (0..lines.len()).rev().find_map(|at| report(&lines[..at], &lines[at..]));
    let signal = FATAL.iter().find(|(signal, _)| code == 128 + signal.as_raw());
    match (report, signal) {
        (Some(report), _) => Some(format!("the app crashed: {report}")),
        (None, Some((_, name))) => Some(format!("the app was killed by {name}")),
        (None, None) => None,
    }
}

/// The gist of a runtime's report of a crash, if the first of `lines` is the mark of one.
fn report(before: &[&str], lines: &[&str]) -> Option<String> {
    let (line, after) = lines.split_first()?;
    let next = after.first().copied().unwrap_or_default();
    let is_followed_by = |start: &str| after.iter().take(8).any(|it| it.starts_with(start));
    if line.ends_with("Traceback (most recent call last):") {
        let error = after.iter().find(|line| !line.is_empty() && !line.starts_with(' '))?;
        return (*error != "KeyboardInterrupt").then(|| (*error).to_owned());
    }
    if let Some((_, place)) = line.split_once(" panicked at ").filter(|_| line.contains("thread '"))
    {
        return Some(format!("panic in {}: {next}", place.split(':').next()?));
    }
    if line.starts_with("Node.js v") {
        return before.iter().rev().find(|line| names_error(line)).map(|it| (*it).to_owned());
    }
    let is_go = (line.starts_with("panic: ") || line.starts_with("fatal error: "))
        && is_followed_by("goroutine ");
    // Python prints no traceback for a main file that does not parse.
    let is_python = ["SyntaxError: ", "IndentationError: "].iter().any(|it| line.starts_with(it))
        && before.iter().rev().take(4).any(|line| line.starts_with("  File \""));
    let is_ruby = line.contains(".rb:") && line.contains(":in ") && line.ends_with("Error)");
    let is_swift = line.contains(".swift:") && line.contains("Fatal error: ");
    let starts = ["Exception in thread \"", "Unhandled exception. ", "error: Uncaught "];
    let is_other = starts.iter().any(|start| line.starts_with(start))
        || line.contains("Fatal error: Uncaught ");
    (is_go || is_python || is_ruby || is_swift || is_other).then(|| (*line).to_owned())
}

/// Whether `line` is like `TypeError: …` or `Error [ERR_X]: …`.
fn names_error(line: &str) -> bool {
    let name = line.split([':', ' ']).next().unwrap_or_default();
    name.ends_with("Error") || name.ends_with("Exception")
}
