//! The start and the end of output of any length.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::LazyLock;

use autoland_model::check::{MORE_FINDINGS, is_finding};
use autoland_model::text::{printable, trim_middle};
use regex::Regex;

/// Bytes kept of one check's output.
pub(crate) const PER_CHECK: usize = 12_000;
/// Bytes kept of one failing test's output.
pub(crate) const PER_TEST: usize = 3_000;
/// Bytes kept of the findings in the middle of one check's output.
const FINDINGS: usize = 8 << 20;
const PER_LINE: usize = 1_000;

/// Keeps the first third and the last two thirds of its limit, in whole lines.
#[derive(Clone)]
pub(crate) struct Excerpt {
    limit: usize,
    head: String,
    left_out: usize,
    tail: VecDeque<String>,
    tail_bytes: usize,
    findings: Option<Findings>,
}

/// The findings among the lines that are left out.
#[derive(Clone, Default)]
struct Findings {
    lines: String,
    more: usize,
}

impl Excerpt {
    pub(crate) fn new(limit: usize) -> Self {
        let (head, tail) = (String::new(), VecDeque::new());
        Self { limit, head, left_out: 0, tail, tail_bytes: 0, findings: None }
    }

    /// One that also keeps the findings in between, so that old ones cannot hide a new one.
    pub(crate) fn with_findings(limit: usize) -> Self {
        Self { findings: Some(Findings::default()), ..Self::new(limit) }
    }

    pub(crate) fn push(&mut self, line: &str) {
        let kept = &line[..line.floor_char_boundary(PER_LINE)];
        let line =
            format!("{}{}\n", printable(kept), if kept.len() < line.len() { "…" } else { "" });
        if self.head.len() < self.limit / 3 {
            return self.head.push_str(&line);
        }
        self.tail_bytes += line.len();
        self.tail.push_back(line);
        while self.tail_bytes > self.limit * 2 / 3
            && let Some(dropped) = self.tail.pop_front()
        {
            self.tail_bytes -= dropped.len();
            match self.findings.as_mut().filter(|_| is_finding(&dropped)) {
                Some(findings) if findings.lines.len() < FINDINGS => findings.lines += &dropped,
                Some(findings) => findings.more += 1,
                None => self.left_out += dropped.len(),
            }
        }
    }

    pub(crate) fn finish(self) -> String {
        let Findings { lines, more } = self.findings.unwrap_or_default();
        let mut text = self.head + &lines;
        if more > 0 {
            text.push_str(&format!("{more}{MORE_FINDINGS}\n"));
        }
        if self.left_out > 0 {
            text.push_str(&format!("[... {} bytes left out ...]\n", self.left_out));
        }
        text.extend(self.tail);
        text.trim_start_matches('\n').trim_end().to_owned()
    }
}

/// What is kept of a runner's explanation of one failure.
pub(crate) fn reason(text: &str) -> String {
    trim_middle(&printable(&uncoloured(text)), PER_TEST)
}

/// `line` without the escape sequences of a tool that colours its output regardless.
pub(crate) fn uncoloured(line: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b(\[[0-9;?]*[A-Za-z]|\(B)").expect("a valid pattern"));
    ESCAPE.replace_all(line, "")
}
