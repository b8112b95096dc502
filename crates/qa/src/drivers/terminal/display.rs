//! What a terminal shows, and how much of that a program printed itself.

use std::collections::VecDeque;

use autoland_model::text::printable;
use vt100::{Callbacks, Parser, Screen};

use crate::drivers::paint::{COLUMNS, ROWS};

const SCROLLBACK: usize = 2000;

pub(super) struct Display {
    whole: Parser<Answers>,
    /// The same without the prompt and the echo of keys, which are the tester's own words.
    printed: Parser,
    /// What was typed, and is yet to come back as its echo.
    echo: VecDeque<u8>,
    own_echo: OwnEcho,
}

/// A line editor turns the terminal's echo off, and prints the typed line itself.
#[derive(Default)]
struct OwnEcho {
    line: Vec<u8>,
    /// How much of it has come back, and is withheld.
    matched: usize,
}

impl OwnEcho {
    /// `bytes`, with blanks for the line if that is the very next thing printed, and stands alone.
    fn blank_out(&mut self, bytes: &[u8]) -> Vec<u8> {
        let awaited = &self.line[self.matched..];
        let common = bytes.iter().zip(awaited).take_while(|(a, b)| a == b).count();
        self.matched += common;
        let rest = &bytes[common..];
        let Some(next) = rest.first() else { return Vec::new() };
        let Self { line, matched } = std::mem::take(self);
        if matched == line.len() && next.is_ascii_control() {
            // Blanks keep the cursor where the program believes it to be.
            [&vec![b' '; String::from_utf8_lossy(&line).chars().count()], rest].concat()
        } else {
            [&line[..matched], rest].concat()
        }
    }
}

impl Display {
    /// A clear screen with `script` after a prompt.
    pub(super) fn new(script: &str) -> Self {
        let mut whole = Parser::new_with_callbacks(ROWS, COLUMNS, SCROLLBACK, Answers::default());
        let script = printable(script).replace('\n', "\r\n> ");
        whole.process(format!("\x1b[1;32m$\x1b[39m {script}\x1b[m\r\n").as_bytes());
        let printed = Parser::new(ROWS, COLUMNS, SCROLLBACK);
        Self { whole, printed, echo: VecDeque::new(), own_echo: OwnEcho::default() }
    }

    /// Shows `bytes`, and returns the answers to any questions among them.
    pub(super) fn show(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.whole.process(bytes);
        let mut printed = self.own_echo.blank_out(bytes);
        if !self.echo.is_empty() {
            printed.retain(|byte| self.echo.pop_front_if(|next| next == byte).is_none());
        }
        self.printed.process(&printed);
        std::mem::take(&mut self.whole.callbacks_mut().0)
    }

    /// Notes that the terminal is about to echo `typed`.
    pub(super) fn await_echo(&mut self, typed: &[u8]) {
        self.echo = typed.iter().copied().filter(|byte| !byte.is_ascii_control()).collect();
    }

    /// Notes that the program may echo the first line of `typed` itself.
    pub(super) fn await_own_echo(&mut self, typed: &[u8]) {
        // A line may be typed in pieces, but what never came back is no part of it.
        self.own_echo.line.truncate(self.own_echo.matched);
        self.own_echo.line.extend(typed.iter().take_while(|byte| !byte.is_ascii_control()));
    }

    pub(super) fn screen(&self) -> &Screen {
        self.whole.screen()
    }

    /// Whether the program has put nothing on the screen.
    pub(super) fn is_blank(&self) -> bool {
        self.printed.screen().contents().trim().is_empty()
    }

    /// Whether the cursor stands after words that ask for something, as "Saving..." does not.
    pub(super) fn is_at_prompt(&self) -> bool {
        let (row, column) = self.screen().cursor_position();
        let line = self.screen().contents_between(row, 0, row, column);
        column > 0 && !line.trim_end().ends_with(['.', '…', '%'])
    }

    /// All that a user could scroll through.
    pub(super) fn text(&self) -> String {
        with_scrollback(self.whole.screen())
    }

    /// As much of that as the program printed.
    pub(super) fn output(&self) -> String {
        with_scrollback(self.printed.screen())
    }
}

fn with_scrollback(screen: &Screen) -> String {
    let mut screen = screen.clone();
    screen.set_scrollback(usize::MAX);
    let mut text = String::new();
    let mut rows_left = screen.scrollback() + usize::from(ROWS);
    while rows_left > 0 {
        // The last page overlaps the one before it.
        let overlap = usize::from(ROWS).saturating_sub(rows_left);
        rows_left = rows_left.saturating_sub(usize::from(ROWS));
        screen.set_scrollback(rows_left);
        for (row, line) in (0..).zip(screen.rows(0, COLUMNS)).skip(overlap) {
            if screen.row_wrapped(row) {
                text += &line;
            } else {
                text.extend([line.trim_end(), "\n"]);
            }
        }
    }
    text.trim_end().to_owned()
}

/// Answers to the questions that line editors ask a terminal, and wait on.
#[derive(Default)]
struct Answers(Vec<u8>);

impl Callbacks for Answers {
    fn unhandled_csi(
        &mut self,
        screen: &mut Screen,
        prefix: Option<u8>,
        _: Option<u8>,
        parameters: &[&[u16]],
        letter: char,
    ) {
        match (prefix, parameters, letter) {
            (None, [[6]], 'n') => {
                let (row, column) = screen.cursor_position();
                self.0.extend(format!("\x1b[{};{}R", row + 1, column + 1).bytes());
            }
            (None, _, 'c') => self.0.extend(b"\x1b[?1;2c"),
            _ => {}
        }
    }
}
