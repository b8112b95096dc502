//! Which of a sheet's headings are only quoted in a code fence.

use crate::marker;

/// A line of backticks or tildes.
struct Fence<'a> {
    sign: char,
    length: usize,
    info: &'a str,
}

impl<'a> Fence<'a> {
    fn read(line: &'a str) -> Option<Self> {
        let text = line.trim_start_matches(' ');
        let sign = text.chars().next().filter(|sign| "`~".contains(*sign))?;
        let info = text.trim_start_matches(sign);
        let (indent, length) = (line.len() - text.len(), text.len() - info.len());
        let is_inline = sign == '`' && info.contains('`');
        (indent < 4 && length >= 3 && !is_inline).then(|| Self { sign, length, info: info.trim() })
    }

    fn matching(&self, line: &'a str) -> Option<Self> {
        Self::read(line).filter(|other| other.sign == self.sign && other.length >= self.length)
    }

    /// Which of the `lines` after it closes it. None does if the next fence seems to be a later
    /// comment's own.
    fn end(&self, lines: &[&'a str], is_heading: &impl Fn(&str) -> bool) -> Option<usize> {
        let closes = |line: &&'a str| self.matching(line).is_some_and(|it| it.info.is_empty());
        let end = lines.iter().position(closes)?;
        let Some(heading) = lines[..end].iter().rposition(|line| is_heading(line)) else {
            return Some(end);
        };
        // A comment with a marker was added below whatever was there, and must be found again.
        let mut below = lines[..end].iter().skip_while(|line| !is_heading(line));
        if below.any(|line| marker::is_marker(line)) {
            return None;
        }
        let is_odd =
            |lines: &[&'a str]| lines.iter().filter_map(|it| self.matching(it)).count() % 2 == 1;
        let comment = lines[heading + 1..].split(|line| is_heading(line)).next()?;
        let unmarked = lines.split(|line| marker::is_marker(line)).next()?;
        // Either every fence from here on has a partner, or that comment has one to spare.
        (is_odd(unmarked) || is_odd(comment)).then_some(end)
    }
}

/// For each line, whether it is in a fence that is closed.
pub(super) fn fenced(lines: &[&str], is_heading: impl Fn(&str) -> bool) -> Vec<bool> {
    let mut fenced = Vec::new();
    while let Some((line, rest)) = lines[fenced.len()..].split_first() {
        match Fence::read(line).and_then(|fence| fence.end(rest, &is_heading)) {
            Some(end) => fenced.resize(fenced.len() + end + 2, true),
            None => fenced.push(false),
        }
    }
    fenced
}
