//! Reads objects through git processes that are kept, since an item needs dozens of them.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use autoland_model::ids::Oid;

use super::{Entry, Repo};
use crate::process::was_caught_starting;

/// The most of one file that is read. It is above the limit for a work file.
const LIMIT: u64 = 128 << 20;

/// The readers that no thread is using.
#[derive(Debug, Default)]
pub(super) struct Readers(Mutex<Vec<Reader>>);

impl Readers {
    fn idle(&self) -> MutexGuard<'_, Vec<Reader>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug)]
struct Reader {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Repo {
    /// The tree of `commit`.
    pub fn tree_of(&self, commit: &Oid) -> Result<Oid> {
        Ok(self.object(&format!("{commit}^{{tree}}"))?.0)
    }

    /// The content of `entry`. That of a submodule is the id of its commit.
    pub fn read(&self, entry: &Entry) -> Result<Vec<u8>> {
        match entry.is_file() || entry.is_link() {
            true => Ok(self.object(&entry.oid.0)?.1),
            false => Ok(entry.oid.0.clone().into_bytes()),
        }
    }

    /// The content of the file at `path` in a tree or commit.
    pub fn read_path(&self, tree: &Oid, path: &str) -> Result<Vec<u8>> {
        ensure!(!path.contains(['\n', '\r']), "git cannot be asked for {path:?}");
        Ok(self.object(&format!("{tree}:{path}"))?.1)
    }

    /// The same, or nothing if there is no such path.
    pub fn read_or_empty(&self, tree: &Oid, path: &str) -> Result<Vec<u8>> {
        self.entry(tree, path)?.map_or(Ok(Vec::new()), |entry| self.read(&entry))
    }

    /// A reader that has failed is dropped, since its answers may be out of step.
    fn object(&self, name: &str) -> Result<(Oid, Vec<u8>)> {
        let idle = self.readers.idle().pop();
        let mut reader = idle.map_or_else(|| Reader::start(self), Ok)?;
        let mut object = reader.ask_for(name);
        if object.is_err() && reader.end().is_ok_and(was_caught_starting) {
            reader = Reader::start(self)?;
            object = reader.ask_for(name);
        }
        let object = object.with_context(|| format!("git cannot read {name}"))?;
        self.readers.idle().push(reader);
        Ok(object)
    }
}

impl Reader {
    fn start(repo: &Repo) -> Result<Self> {
        let mut child = repo.git(["cat-file", "--batch"]).spawn()?;
        let output = BufReader::new(child.stdout.take().expect("it is piped"));
        // Unread, its warnings would fill the pipe in time.
        let mut warnings = child.stderr.take().expect("it is piped");
        std::thread::spawn(move || io::copy(&mut warnings, &mut io::sink()));
        Ok(Self { child, output })
    }

    /// It only reads, so there is nothing to let it finish.
    fn end(&mut self) -> io::Result<ExitStatus> {
        self.child.kill().and_then(|()| self.child.wait())
    }

    fn ask_for(&mut self, name: &str) -> Result<(Oid, Vec<u8>)> {
        let request = format!("{name}\n");
        self.child.stdin.as_mut().expect("it is piped").write_all(request.as_bytes())?;
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        let mut words = header.split_whitespace();
        let (id, size) = (words.next(), words.last().and_then(|size| size.parse::<u64>().ok()));
        let (id, size) = id.zip(size).context("there is no such object")?;
        let mut content = Vec::new();
        self.output.by_ref().take(size.min(LIMIT)).read_to_end(&mut content)?;
        let rest = size + 1 - content.len() as u64;
        let skipped = io::copy(&mut self.output.by_ref().take(rest), &mut io::sink())?;
        ensure!(skipped == rest, "git ended too soon");
        Ok((Oid(id.to_owned()), content))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let _ = self.end();
    }
}
