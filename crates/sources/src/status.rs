//! The words and signs for an item's status, and a file's own way to say "done".

use std::ops::Range;

use autoland_model::problem::Problem;
use autoland_model::text::one_line;

use crate::remark;
use crate::span::Edit;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Meaning {
    #[default]
    Open,
    /// To be built, after what is ready.
    Planned,
    /// To be built if it names what it waits for.
    Blocked,
    Held(&'static str),
    Done,
}

/// In bytes: a sign with its selector, between spaces and brackets.
const LONGEST_BOX: usize = 10;
const CANCELLED: Meaning = Meaning::Held("cancelled");
const DEFERRED: Meaning = Meaning::Held("deferred");
pub(crate) const IN_REVIEW: Meaning = Meaning::Held("in review");

const BEGUN: [&str; 10] = [
    "inprogress",
    "doing",
    "wip",
    "started",
    "active",
    "ongoing",
    "partial",
    "partially",
    "partly",
    "indevelopment",
];

/// Phrases as their letters alone.
fn meaning_of(phrase: &str) -> Option<Meaning> {
    Some(match phrase {
        "done" | "complete" | "completed" | "finished" | "closed" | "resolved" | "fixed"
        | "merged" | "shipped" | "released" | "delivered" | "implemented" | "landed"
        | "passing" | "passed" | "passes" | "pass" | "verified" | "true" | "yes" | "y" | "x" => {
            Meaning::Done
        }
        "todo"
        | "open"
        | "ready"
        | "pending"
        | "new"
        | "next"
        | "queued"
        | "notstarted"
        | "unstarted"
        | "notdone"
        | "notimplemented"
        | "incomplete"
        | "reopened"
        | "failing"
        | "failed"
        | "fail"
        | "false"
        | "no"
        | "n"
        | "readyfordev"
        | "readyfordevelopment"
        | "readytostart"
        | "selectedfordevelopment"
        | "upnext"
        | "tbd" => Meaning::Open,
        phrase if BEGUN.contains(&phrase) => Meaning::Open,
        "planned" | "backlog" | "proposed" | "draft" | "idea" | "explore" | "triage" => {
            Meaning::Planned
        }
        "blocked" | "waiting" => Meaning::Blocked,
        "review" | "inreview" | "codereview" | "needsreview" | "underreview" | "readyforreview"
        | "pendingreview" | "devcomplete" | "testing" | "intesting" | "qa" | "inqa"
        | "readyforqa" => IN_REVIEW,
        "cancelled" | "canceled" | "wontdo" | "wontfix" | "dropped" | "rejected" | "abandoned"
        | "obsolete" | "superseded" | "duplicate" | "removed" | "deprecated" | "notplanned"
        | "outofscope" | "descoped" | "withdrawn" | "archived" | "na" => CANCELLED,
        "deferred" | "postponed" | "onhold" | "hold" | "paused" | "parked" | "icebox"
        | "someday" | "skipped" | "skip" => DEFERRED,
        _ => return None,
    })
}

fn meaning_of_sign(sign: &str) -> Option<Meaning> {
    if let Some(inside) = sign.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
        return match inside.trim() {
            "x" | "X" => Some(Meaning::Done),
            "" | "~" | "/" | ">" => Some(Meaning::Open),
            "!" => Some(Meaning::Blocked),
            "-" => Some(CANCELLED),
            sign => meaning_of_sign(sign),
        };
    }
    Some(match sign.trim_end_matches('\u{fe0f}') {
        "✅" | "✔" | "✓" | "☑" => Meaning::Done,
        "⬜" | "☐" | "🔲" | "◻" | "🔵" | "🚧" | "🔄" | "🟡" | "⏳" | "❌" | "✗" => {
            Meaning::Open
        }
        "📋" | "📝" => Meaning::Planned,
        "⛔" | "🚫" => Meaning::Blocked,
        "👀" => IN_REVIEW,
        "⏸" => DEFERRED,
        _ => return None,
    })
}

/// A status as it stands in the file: a sign, words, both or neither, and perhaps a remark.
#[derive(Clone, Debug)]
pub(crate) struct Status {
    pub(crate) meaning: Meaning,
    pub(crate) is_begun: bool,
    sign: Option<Range<usize>>,
    words: Option<Range<usize>>,
    /// Where to write if it is empty.
    whole: Range<usize>,
    is_flag: bool,
}

impl Status {
    /// Reads the status at `span`. `is_flag` is for a yes-or-no field, where 1 and 0 will do too.
    pub(crate) fn read(file: &str, span: Range<usize>, is_flag: bool) -> Result<Self, Problem> {
        let rest = |from: usize| &file[from..span.end];
        let skip_markup = |from: usize| {
            span.end
                - rest(from)
                    .trim_start_matches(|c: char| c.is_whitespace() || "*_`".contains(c))
                    .len()
        };
        let start = skip_markup(span.start);
        let sign = sign_length(rest(start)).map(|length| start..start + length);
        let mut from = skip_markup(sign.as_ref().map_or(start, |sign| sign.end));
        from += usize::from(rest(from).starts_with('['));
        let by_sign = sign.clone().and_then(|it| meaning_of_sign(&file[it]));
        let phrase = match rest(from).trim_end() {
            "1" if is_flag => Some((Meaning::Done, 1)),
            "0" if is_flag => Some((Meaning::Open, 1)),
            text => phrase(text),
        };
        let has_words = rest(from).contains(char::is_alphabetic);
        let meaning = match (by_sign, phrase) {
            (Some(by_sign), Some((Meaning::Done, _))) if by_sign != Meaning::Done => None,
            // A tick beside "ready" or "partial" does not make it done.
            (_, Some((meaning, _))) => Some(meaning),
            (Some(Meaning::Done), None) if !leaves_done(rest(from)) => None,
            (Some(meaning), None) => Some(meaning),
            _ if sign.is_none() && !rest(from).contains(char::is_alphanumeric) => {
                Some(Meaning::Open)
            }
            _ => None,
        };
        let Some(meaning) = meaning else {
            let word = one_line(&file[span.clone()], 40);
            let help = match has_words || !is_flag {
                _ if by_sign == Some(Meaning::Done) || leading_phrase(rest(from)).is_some() => {
                    "write `todo`, or `done` with no more than a date, a version or a reference"
                }
                true => "write `todo`, `in progress`, `blocked`, `deferred`, `cancelled` or `done`",
                false => "write `yes` or `no`",
            };
            return Err(Problem::new(format!("unknown status `{word}`"), span).help(help));
        };
        let words = phrase.map(|(_, length)| from..from + length);
        let letters = |words: Range<usize>| {
            file[words].to_lowercase().replace(|c: char| !c.is_alphabetic(), "")
        };
        let is_begun =
            words.clone().is_some_and(|words: Range<usize>| BEGUN.contains(&&*letters(words)));
        Ok(Self { meaning, is_begun, sign, words, whole: span, is_flag })
    }

    /// The box or the known sign that the text at `span` starts with, whatever words follow.
    pub(crate) fn leading(file: &str, span: Range<usize>) -> Option<Self> {
        let sign = span.start..span.start + sign_length(&file[span.clone()])?;
        let meaning = meaning_of_sign(&file[sign.clone()])?;
        Some(Self {
            meaning,
            is_begun: false,
            sign: Some(sign.clone()),
            words: None,
            whole: sign,
            is_flag: false,
        })
    }

    pub(crate) fn end(&self) -> usize {
        self.whole.end
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.sign.is_none() && self.words.is_none()
    }

    /// The edit that makes it say "done". Markup and a remark stay if it then reads as done.
    pub(crate) fn mark(&self, file: &str, done: &DoneWords) -> Edit {
        let sign = self.sign.clone().map(|span| {
            let is_box = file[span.clone()].starts_with('[');
            (span, if is_box { &done.ticked_box } else { &done.sign })
        });
        let (mut in_place, mut bare, mut copied) = (String::new(), Vec::new(), self.whole.start);
        for (span, text) in sign.into_iter().chain(self.words.clone().map(|it| (it, &done.word))) {
            in_place.extend([&file[copied..span.start], text.as_str()]);
            bare.push(text.as_str());
            copied = span.end;
        }
        in_place.push_str(&file[copied..self.whole.end]);
        let reads_as_done = |text: &String| {
            Self::read(text, 0..text.len(), self.is_flag)
                .is_ok_and(|it| it.meaning == Meaning::Done)
        };
        let text =
            [in_place, bare.join(" "), done.alone().to_owned()].into_iter().find(reads_as_done);
        Edit::new(self.whole.clone(), text.unwrap_or_else(|| "done".to_owned()))
    }
}

/// The length of the box or the symbol that `text` starts with.
fn sign_length(text: &str) -> Option<usize> {
    if text.starts_with('[') {
        let length = text.bytes().take(LONGEST_BOX).position(|byte| byte == b']')? + 1;
        let is_link = text[length..].starts_with('(');
        return (meaning_of_sign(&text[..length]).is_some() && !is_link).then_some(length);
    }
    let sign = text.chars().next().filter(|c| *c >= '\u{2190}' && !c.is_alphanumeric())?;
    let has_selector = text[sign.len_utf8()..].starts_with('\u{fe0f}');
    Some(sign.len_utf8() + if has_selector { '\u{fe0f}'.len_utf8() } else { 0 })
}

/// The status that `text` starts with, and the length of its words. "Done (PR 12)" and "Fixed in
/// 1.2" are done. "Done?", "done-ish" and "done, not merged" are no status.
pub(crate) fn phrase(text: &str) -> Option<(Meaning, usize)> {
    leading_phrase(text)
        .filter(|(meaning, length)| *meaning != Meaning::Done || leaves_done(&text[*length..]))
}

/// The longest known phrase that `text` starts with, and its length.
fn leading_phrase(text: &str) -> Option<(Meaning, usize)> {
    let (mut letters, mut found) = (String::new(), None);
    let mut at = 0;
    for piece in text.split_inclusive([' ', '-', '_', '\'', '’', '/', '\u{a0}']).take(5) {
        let word = &piece[..piece.find(|c: char| !c.is_alphanumeric()).unwrap_or(piece.len())];
        if word.is_empty() {
            break;
        }
        letters.extend(word.chars().flat_map(char::to_lowercase));
        found = meaning_of(&letters).map(|meaning| (meaning, at + word.len())).or(found);
        if piece[word.len()..].chars().count() != 1 {
            break;
        }
        at += piece.len();
    }
    found
}

fn leaves_done(remark: &str) -> bool {
    let says_done = |word: &str| {
        meaning_of(&word.to_lowercase()).or(meaning_of_sign(word)) == Some(Meaning::Done)
    };
    remark.is_empty() || remark::is_harmless(remark, says_done)
}

/// A subtask as a step for the agent. One that is cancelled or deferred is no step.
pub(crate) fn step(text: &str, meaning: Meaning) -> Option<String> {
    match meaning {
        Meaning::Done => Some(format!("{} (done already)", text.lines().next()?)),
        CANCELLED | DEFERRED => None,
        _ => Some(text.to_owned()).filter(|step| !step.is_empty()),
    }
}

/// How a file says "done". Marking an item does not change it, so the order of marks is free.
pub(crate) struct DoneWords {
    word: String,
    sign: String,
    ticked_box: String,
    /// A sign, in a file whose statuses have no words.
    lone_sign: Option<String>,
}

impl DoneWords {
    /// Follows the first status that is done, or else the look of the first that is not.
    pub(crate) fn of<'a>(file: &str, all: impl Iterator<Item = &'a Status> + Clone) -> Self {
        let done = all.clone().filter(|status| status.meaning == Meaning::Done);
        let words = |status: &Status| Some(&file[status.words.clone()?]);
        let signs = done.clone().filter_map(|status| Some(&file[status.sign.clone()?]));
        let sign = signs
            .clone()
            .find(|sign| meaning_of_sign(sign) == Some(Meaning::Done) && !sign.starts_with('['));
        let ticked_box = signs.clone().find(|sign| *sign == "[X]").unwrap_or("[x]");
        let any_word = all.clone().find_map(words);
        let word = done.clone().find_map(words).map(str::to_owned);
        Self {
            word: word.unwrap_or_else(|| opposite(any_word.unwrap_or_default())),
            sign: sign.unwrap_or("✅").to_owned(),
            ticked_box: ticked_box.to_owned(),
            lone_sign: signs.clone().next().filter(|_| any_word.is_none()).map(str::to_owned),
        }
    }

    /// What to write where there is no status yet.
    pub(crate) fn alone(&self) -> &str {
        self.lone_sign.as_ref().unwrap_or(&self.word)
    }
}

/// The word for done that goes with the word `open`, in its letter case.
pub(crate) fn opposite(open: &str) -> String {
    let word = match open.to_lowercase().as_str() {
        "false" => "true",
        "no" => "yes",
        "n" => "y",
        "0" => "1",
        "failing" => "passing",
        "failed" => "passed",
        "fail" => "pass",
        "incomplete" => "complete",
        _ => "done",
    };
    match (open.starts_with(char::is_uppercase), open.contains(char::is_lowercase)) {
        (true, false) => word.to_uppercase(),
        (true, true) => word[..1].to_uppercase() + &word[1..],
        (false, _) => word.to_owned(),
    }
}
