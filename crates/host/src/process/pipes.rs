//! Reads a program's output in bounded memory.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// The rest of a longer line is dropped.
const LONGEST_LINE: u64 = 4 << 20;

/// Whether a program has printed anything lately. A row of dots counts, though it is no line yet.
#[derive(Clone, Default)]
pub(super) struct Noise(Arc<AtomicBool>);

impl Noise {
    /// Whether there was any since the last call.
    pub(super) fn take(&self) -> bool {
        self.0.swap(false, Ordering::Relaxed)
    }
}

struct Overheard<R>(R, Noise);

impl<R: Read> Read for Overheard<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|_| self.1.0.store(true, Ordering::Relaxed))
    }
}

/// The lines of `pipe`, without their ends.
pub(super) fn lines(pipe: impl Read, noise: Noise) -> impl Iterator<Item = Vec<u8>> {
    let mut pipe = BufReader::with_capacity(64 << 10, Overheard(pipe, noise));
    let mut is_mid_line = false;
    std::iter::from_fn(move || {
        if is_mid_line {
            pipe.skip_until(b'\n').ok()?;
        }
        let mut line = Vec::new();
        pipe.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).ok().filter(|&n| n > 0)?;
        is_mid_line = line.pop_if(|byte| *byte == b'\n').is_none();
        line.pop_if(|byte| *byte == b'\r');
        Some(line)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_is_cut_and_the_next_is_whole() {
        let output = io::repeat(b'x').take(3 * LONGEST_LINE).chain(&b"\nnext\r\nlast"[..]);
        let lines: Vec<_> = lines(output, Noise::default()).collect();
        assert_eq!(lines[0].len() as u64, LONGEST_LINE);
        assert_eq!(lines[1..], [b"next", b"last"]);
    }
}
