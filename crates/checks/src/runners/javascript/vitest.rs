//! Vitest.

use autoland_model::check::Runner;

use super::{Framework, jest, titles};

pub(super) const VITEST: Framework = Framework {
    runner: Runner::Vitest,
    name: "vitest",
    programs: &[("vitest", "")],
    options: |report| {
        format!(
            "--run --bail=0 --passWithNoTests --reporter=dot --reporter=json --outputFile.json={report}"
        )
    },
    unwanted: (
        "--run --watch -w --ui --passWithNoTests -u --update",
        "--bail --reporter --outputFile",
    ),
    parse: jest::parse,
    select: |ids| {
        let files = ids.iter().map(|id| id[0].to_owned());
        Some(files.chain([format!("--testNamePattern={}", titles(ids))]).collect())
    },
};
