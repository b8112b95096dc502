//! What is kept of a step's output. None of it grows without bound.

use std::collections::VecDeque;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use autoland_model::text::{one_line, printable};
use fs_err as fs;

const ACTIVITY_BYTES: u64 = 2 << 20;
const TAIL_BYTES: usize = 6000;

/// A log that stops growing at a limit. Losing a log must not fail a step, so errors are dropped.
pub(crate) struct Log {
    file: BufWriter<fs::File>,
    room: u64,
}

impl Log {
    /// An interrupted step carries on in the same log, under the same `limit`.
    pub(crate) fn open(path: &Path, limit: u64) -> Result<Self> {
        let file = fs::OpenOptions::new().create(true).append(true).open(path)?;
        Ok(Self { room: limit.saturating_sub(file.metadata()?.len()), file: BufWriter::new(file) })
    }

    /// Returns whether there was room.
    pub(crate) fn line(&mut self, line: &str) -> bool {
        if self.room == 0 {
            return false;
        }
        self.room = self.room.saturating_sub(line.len() as u64 + 1);
        let line = if self.room == 0 { "[the rest was not kept]" } else { line };
        let _ = writeln!(self.file, "{line}").and_then(|()| self.file.flush());
        true
    }
}

/// Tells the log and the engine what the step is doing.
pub(crate) struct Reporter {
    log: Log,
    engine: SyncSender<String>,
    told: Instant,
    overflow: Arc<Overflow>,
    /// Has the overflow's file brought up to date soon.
    news: SyncSender<()>,
}

/// What came after the log was full, and the file that shows its end.
struct Overflow {
    tail: Mutex<Tail>,
    file: PathBuf,
}

impl Overflow {
    fn show(&self) {
        if let Some(tail) = self.tail.lock().ok().filter(|tail| !tail.lines.is_empty()) {
            let _ = fs::write(&self.file, tail.text());
        }
    }
}

impl Reporter {
    /// Once the log is full, the step is a flood, and the engine hears only a sample.
    const SAMPLE: Duration = Duration::from_millis(200);

    pub(crate) fn new(
        spool: &crate::Spool,
        mut engine: impl Write + Send + 'static,
    ) -> Result<Self> {
        // On a thread of its own, since an engine that is suspended reads nothing.
        let (sender, lines) = mpsc::sync_channel::<String>(256);
        thread::spawn(move || lines.iter().try_for_each(|line| writeln!(engine, "{line}")));
        let overflow = Arc::new(Overflow { tail: Mutex::default(), file: spool.overflow() });
        // A flood's last line must show too, even if no other follows it.
        let ((news, changes), shown) = (mpsc::sync_channel(1), Arc::downgrade(&overflow));
        thread::spawn(move || {
            for () in changes {
                thread::sleep(Self::SAMPLE);
                shown.upgrade().inspect(|overflow| overflow.show());
            }
        });
        Ok(Self {
            log: Log::open(&spool.activity(), ACTIVITY_BYTES)?,
            overflow,
            news,
            engine: sender,
            told: Instant::now(),
        })
    }

    pub(crate) fn tell(&mut self, line: &str) {
        let line = &line[..line.floor_char_boundary(TAIL_BYTES)];
        let is_kept = self.log.line(line);
        if !is_kept && let Ok(mut tail) = self.overflow.tail.lock() {
            tail.push(line);
            let _ = self.news.try_send(());
        }
        if (is_kept || self.told.elapsed() > Self::SAMPLE) && !line.trim().is_empty() {
            self.told = Instant::now();
            // The engine only shows these, so it can miss some.
            let _ = self.engine.try_send(one_line(line, 200));
        }
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        self.overflow.show();
        // So that its thread cannot be writing as the process ends.
        if let Ok(mut tail) = self.overflow.tail.lock() {
            *tail = Tail::default();
        }
    }
}

/// The last lines of an output.
#[derive(Default)]
pub(crate) struct Tail {
    lines: VecDeque<String>,
    bytes: usize,
}

impl Tail {
    pub(crate) fn push(&mut self, line: &str) {
        let line = &line[..line.floor_char_boundary(TAIL_BYTES / 2)];
        self.bytes += line.len() + 1;
        self.lines.push_back(line.to_owned());
        while self.bytes > TAIL_BYTES {
            self.bytes -= self.lines.pop_front().map_or(0, |oldest| oldest.len() + 1);
        }
    }

    pub(crate) fn text(&self) -> String {
        printable(&self.lines.iter().map(String::as_str).collect::<Vec<_>>().join("\n"))
    }
}
