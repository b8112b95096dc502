//! What the engine's run of a test plan shows.

use serde_json::json;

use crate::commands::Command;
use crate::flow::Conclusion;
use crate::graph::ItemSpec;
use crate::ids::Oid;
use crate::qa::{Recording, Trouble};
use crate::text::{count, one_line, printable, some_of, trim_middle};
use crate::workflow::outcome;

/// Judges each command of `plan` by its take in `recording`. One that has none has failed.
pub fn judge(plan: &[Command], recording: &Recording, commit: &Oid) -> Conclusion {
    let (mut results, mut findings) = (Vec::new(), Vec::new());
    for (at, Command { command, expect, proves }) in plan.iter().enumerate() {
        let step = recording.takes.get(at).and_then(|take| take.steps.first());
        let output = printable(step.map_or("", |step| &step.output));
        let problem = match (step.map(|step| (&step.miss, step.code)), &recording.trouble) {
            (Some((Some(why), _)), _) | (None, Some(Trouble::App(why))) => Some(why.clone()),
            (None, _) => Some("it did not run".into()),
            (Some((_, Some(0))), _) if output.contains(expect) => None,
            (Some((_, Some(0))), _) => Some(format!("it did not print {expect:?}")),
            (Some((_, Some(code))), _) => Some(format!("it exited with {code}")),
            (Some((_, None)), _) => Some("it was ended by a signal".into()),
        };
        // A build that fails is one fault, however many commands it stops.
        if let Some(problem) = problem.as_ref().filter(|_| step.is_some() || findings.is_empty()) {
            let prints =
                if expect.is_empty() { String::new() } else { format!(" and prints {expect:?}") };
            findings.push(ItemSpec {
                title: one_line(&format!("Make the test plan pass for {}", some_of(proves, 3)), 100),
                description: format!("The engine ran this from the test plan, and {problem}:\n\n{command}\n\nIt printed:\n\n{}", trim_middle(&output, 3000)),
                criteria: vec![format!("`{command}` exits with 0{prints}.")],
                ..ItemSpec::default()
            });
        }
        results.push(json!({ "command": command, "expect": expect, "proves": proves, "passed": problem.is_none(), "problem": problem, "output": trim_middle(&output, 600) }));
    }
    let passed = results.iter().filter(|result| result["passed"] == true).count();
    let reason = format!("{passed} of {} passed", count(plan.len(), "command"));
    let output =
        json!({ "results": results, "passed": passed, "total": plan.len(), "commit": commit });
    let outcome = if findings.is_empty() { outcome::PASS } else { outcome::FAIL };
    Conclusion { findings, ..Conclusion::new(outcome, reason, output) }
}
