//! Finds, in what a step printed, a path that the sandbox kept it from.

use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

use super::{Sandbox, real};

const COMPLAINTS: [&str; 4] = ["permission denied", "operation not permitted", "eacces", "eperm"];
/// Cargo, for one, names the path a few lines above the cause.
const LINES_ABOVE: usize = 3;

/// Something that the user could do, and the sandbox did not let a step do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Denial {
    /// Reading this.
    Read(PathBuf),
    /// Writing this.
    Write(PathBuf),
}

impl Sandbox {
    /// The first denial in `output`.
    pub fn denial(&self, output: &str) -> Option<Denial> {
        let lines: Vec<&str> = output.lines().collect();
        let complains =
            |at: &usize| COMPLAINTS.iter().any(|words| lines[*at].to_lowercase().contains(words));
        (0..lines.len()).filter(complains).find_map(|at| {
            let nearby = lines[at.saturating_sub(LINES_ABOVE)..=at].iter();
            let words = nearby.flat_map(|line| {
                line.split(|c: char| c.is_whitespace() || "'\"`‘’():,".contains(c))
            });
            self.forbids(Path::new(
                words.rev().find(|word| word.starts_with('/') && word.len() > 1)?,
            ))
        })
    }

    fn forbids(&self, path: &Path) -> Option<Denial> {
        let nearest = path.ancestors().find_map(|above| above.canonicalize().ok())?;
        let is_in =
            |paths: &[PathBuf]| real(paths).iter().any(|folder| nearest.starts_with(folder));
        if is_in(&self.writable) || is_in(&self.readable) {
            None
        } else if is_in(&self.hidden) {
            Some(Denial::Read(path.to_owned()))
        } else {
            access(&nearest, Access::WRITE_OK).ok().map(|()| Denial::Write(path.to_owned()))
        }
    }
}
