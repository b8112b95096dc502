//! The crate's behaviour, through its public interface.

mod cargo;
mod commands;
mod declared;
mod detection;
mod focus;
mod layers;
mod material;
mod other_runners;
mod reports;

use std::path::Path;

use autoland_checks::{Env, Reader, Tree, configured};
use autoland_model::check::{Check, Exit, Suite, TestResult};

fn check(run: &str) -> Check {
    configured("test", run, "", None)
}

struct Files<'a>(Vec<String>, &'a [(&'a str, &'a str)]);

impl Tree for Files<'_> {
    fn paths(&self) -> &[String] {
        &self.0
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.1.iter().find(|(own, _)| *own == path).map(|(_, text)| text.as_bytes().to_vec())
    }
}

fn tree<'a>(files: &'a [(&'a str, &'a str)]) -> Files<'a> {
    Files(files.iter().map(|(path, _)| path.to_string()).collect(), files)
}

fn write(root: &Path, files: &[(&str, &str)]) {
    for (path, text) in files {
        let path = root.join(path);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(path, text).unwrap();
    }
}

/// An environment whose `PATH` holds only empty programs with these names, in `root/bin`.
fn machine(root: &Path, programs: &[&str]) -> Env {
    use std::os::unix::fs::PermissionsExt;
    for program in programs {
        write(&root.join("bin"), &[(program, "")]);
        let mode = std::fs::Permissions::from_mode(0o755);
        fs_err::set_permissions(root.join("bin").join(program), mode).unwrap();
    }
    Env::from([("PATH".into(), root.join("bin").into())])
}

fn read(check: &Check, output: &str, exit: Exit, scratch: &Path) -> Suite {
    let mut reader = Reader::new(check, scratch);
    output.lines().for_each(|line| reader.read_line(line));
    reader.finish(exit, scratch)
}

/// Each result as `verdict id`.
fn verdicts(suite: &Suite) -> Vec<String> {
    let line = |(id, result): (&String, &TestResult)| match result {
        TestResult::Passed => format!("pass {id}"),
        TestResult::Skipped => format!("skip {id}"),
        TestResult::Failed(_) => format!("FAIL {id}"),
        TestResult::Unloadable(_) => format!("UNLOADABLE {id}"),
    };
    suite.tests.as_ref().unwrap().iter().map(line).collect()
}

fn reason<'a>(suite: &'a Suite, id: &str) -> &'a str {
    match &suite.tests.as_ref().unwrap()[id] {
        TestResult::Failed(reason) | TestResult::Unloadable(reason) => reason,
        other => panic!("{id} is {other:?}"),
    }
}
