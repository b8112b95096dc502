//! Runs the `gherkin` crate over a file, and keeps where each part is.
//!
//! The crate takes time quadratic in a text's lines, so it is given a few scenarios at a time.

use std::ops::Range;

use autoland_model::problem::Problem;
use gherkin::GherkinEnv;

use super::misspelt;
use super::parts::{Feature, Heading, Scenario};
use crate::span;

const WINDOW: usize = 4096;
const LONGEST_KEYWORD: usize = 50;
const MOST_LINES: usize = 5000;
/// Each line of prose that starts like a keyword has its window parsed again.
const MOST_DISGUISES: usize = 200;

pub(super) struct Fault {
    pub(super) problem: Problem,
    /// Whether enough of it was read to know it for Gherkin.
    pub(super) is_gherkin: bool,
}

pub(super) fn parse(file: &str) -> Result<Feature, Fault> {
    let lines = || span::lines(file, 0..file.len());
    let is = |line: &Range<usize>, starts: &[char]| file[line.clone()].starts_with(starts);
    let declared = lines().take_while(|line| is(line, &['#'])).find_map(|line| {
        let (key, value) = file[line][1..].split_once(':')?;
        (key.trim() == "language").then(|| value.trim())
    });
    let language = declared.unwrap_or("en");
    if !gherkin::is_language_supported(language) {
        let problem =
            Problem::new(format!("Gherkin has no language `{language}`"), span::of(file, language));
        return Err(Fault {
            problem: problem.help("use a code such as `fr` or `zh-CN`"),
            is_gherkin: false,
        });
    }
    let first = lines().find(|line| !is(line, &['#', '@'])).unwrap_or(0..0);
    let keyword = file[first.clone()].split(':').next().unwrap_or_default();
    let mut reader =
        Reader { language, prefix: format!("{keyword}:\n"), feature: Feature::default() };
    if !file[first.clone()].contains(':')
        || keyword.chars().count() > LONGEST_KEYWORD
        || reader.run(&reader.prefix).is_err()
    {
        let problem = Problem::new("expected `Feature:` here", first);
        let help =
            "in another language than English, start the file with `# language: fr` or the like";
        return Err(Fault { problem: problem.help(help), is_gherkin: false });
    }
    let has_scenario = || lines().any(|line| file[line].starts_with("Scenario"));
    let read = simplified(file).and_then(|text| {
        reader.read(text.clone())?;
        misspelt::find(&text, &reader.feature).map_or(Ok(reader.feature), Err)
    });
    read.map_err(|problem| Fault { problem, is_gherkin: declared.is_some() || has_scenario() })
}

/// The file at the same offsets, without what the crate reads less freely than Cucumber does:
/// comments, doc strings, and backslashes in tables. Items take their text from the file itself.
fn simplified(file: &str) -> Result<String, Problem> {
    let (mut text, mut open) = (String::with_capacity(file.len()), None::<&str>);
    let mut width = None;
    for line in file.split_inclusive(['\n', '\r']) {
        let words = line.trim();
        let fence = words.get(..3).filter(|start| ["\"\"\"", "```"].contains(start));
        let is_inside = open.is_some();
        open = if is_inside { open.filter(|open| Some(*open) != fence) } else { fence };
        if is_inside || fence.is_some() || words.starts_with('#') {
            text.extend(std::iter::repeat_n(' ', line.len()));
        } else if words.starts_with('|') {
            let row = line.replace(r"\\", "  ").replace(r"\|", "  ").replace('\\', " ");
            // The crate would cut a wider row short, and its last cells would go unnoticed.
            if row.matches('|').count() > *width.get_or_insert(row.matches('|').count()) {
                return Err(Problem::new(
                    "this row has more cells than the first",
                    span::of(file, words),
                )
                .help("write a `|` inside a cell as `\\|`"));
            }
            text.push_str(&row);
        } else {
            width = width.filter(|_| words.is_empty());
            text.push_str(line);
        }
    }
    let Some(fence) = open else {
        return Ok(if text.contains('\n') { text } else { text.replace('\r', "\n") });
    };
    Err(Problem::new("this doc string is not closed", span::of(file, fence)).help("close it"))
}

struct Reader<'a> {
    language: &'a str,
    /// A feature's line, to stand before each window but the first.
    prefix: String,
    feature: Feature,
}

impl Reader<'_> {
    /// On a fault, gives the number of its line.
    fn run(&self, text: &str) -> Result<gherkin::Feature, usize> {
        let parse = |text: &str| {
            let env = GherkinEnv::new(self.language).expect("the language has been checked");
            gherkin::Feature::parse(text, env)
        };
        parse(text).map_err(|error| {
            // The crate blames the furthest place where it looked for a keyword, which after a
            // short line is on the next one. It gives that place only as "Error at LINE:COLUMN".
            let padded = text.lines().map(|line| format!("{line}{:LONGEST_KEYWORD$}\n", ""));
            let message = parse(&padded.collect::<String>()).err().unwrap_or(error).to_string();
            message.split(|c: char| !c.is_ascii_digit()).find_map(|it| it.parse().ok()).unwrap_or(1)
        })
    }

    fn read(&mut self, mut text: String) -> Result<(), Problem> {
        let (mut start, mut size) = (text.len() - text.trim_start().len(), WINDOW);
        let mut disguised = Vec::new();
        loop {
            let end = window_end(&text, start + size);
            let prefix = if self.feature.scenarios.is_empty() { "" } else { &self.prefix };
            let window = text[start..end].trim_end();
            if window.lines().count() > MOST_LINES {
                let problem = Problem::new(
                    format!("a scenario from here on has over {} lines", MOST_LINES / 4),
                    start..start,
                );
                return Err(problem.help("split it"));
            }
            let parsed = match self.run(&format!("{prefix}{window}\n")) {
                Ok(parsed) => parsed,
                Err(line) => {
                    let line = window.lines().nth(line.saturating_sub(1 + prefix.lines().count()));
                    let line = line.or(window.lines().last()).unwrap_or(window).trim();
                    let place = span::of(&text, line);
                    // The crate trips over a description such as "Background jobs run at night".
                    let is_prose = line.starts_with(char::is_alphabetic)
                        && !line.split(' ').take(3).any(|word| word.contains(':'));
                    if !is_prose
                        || disguised.last() == Some(&place)
                        || disguised.len() == MOST_DISGUISES
                    {
                        let help =
                            "expected a step, a scenario, or a table row as wide as the one before";
                        return Err(Problem::new("this is not valid Gherkin", place).help(help));
                    }
                    text.replace_range(place.clone(), &"x".repeat(place.len()));
                    disguised.push(place);
                    continue;
                }
            };
            let shift = prefix.len();
            let place = |at: usize| (start + at.saturating_sub(shift)).min(start + window.len());
            match self.take(parsed, place, end == text.len()) {
                _ if end == text.len() => return Ok(()),
                Some(next) => (start, size) = (next, WINDOW),
                None => size *= 2,
            }
        }
    }

    /// Keeps the window's scenarios, but for a last one that may be cut short. Returns where the
    /// kept ones end.
    fn take(
        &mut self,
        parsed: gherkin::Feature,
        place: impl Fn(usize) -> usize,
        is_all: bool,
    ) -> Option<usize> {
        let opening_end =
            |background: &Option<gherkin::Background>, first: Option<usize>, end: usize| {
                place(background.as_ref().map(|it| it.span.end).or(first).unwrap_or(end))
            };
        let steps_of = |background: &Option<gherkin::Background>| {
            background
                .as_ref()
                .and_then(|it| Some(place(it.steps.first()?.span.start)..place(it.span.end)))
                .unwrap_or_default()
        };
        if self.feature.scenarios.is_empty() {
            let first = parsed
                .scenarios
                .first()
                .map(|it| it.span.start)
                .or(parsed.rules.first().map(|it| it.span.start));
            let span = 0..opening_end(&parsed.background, first, parsed.span.end);
            self.feature.heading = Heading {
                background: steps_of(&parsed.background),
                name: parsed.name,
                tags: parsed.tags,
                span,
            };
        }
        let in_rules = parsed.rules.iter().map(|rule| rule.scenarios.len());
        let count = parsed.scenarios.len() + in_rules.sum::<usize>();
        let mut wanted = count.saturating_sub(usize::from(!is_all));
        let ruled = parsed.rules.into_iter().map(|rule| {
            let first = rule.scenarios.first().map(|it| it.span.start);
            let span = place(rule.span.start)..opening_end(&rule.background, first, rule.span.end);
            (
                Some(Heading {
                    background: steps_of(&rule.background),
                    name: rule.name,
                    tags: rule.tags,
                    span,
                }),
                rule.scenarios,
            )
        });
        let mut end = None;
        for (rule, scenarios) in [(None, parsed.scenarios)].into_iter().chain(ruled) {
            self.feature.rules.extend(rule.filter(|_| wanted > 0));
            for scenario in scenarios.into_iter().take(wanted) {
                (wanted, end) = (wanted - 1, Some(place(scenario.span.end)));
                let rule = self.feature.rules.len().checked_sub(1);
                self.feature.scenarios.push(placed(scenario, rule, &place));
            }
        }
        end
    }
}

fn placed(
    scenario: gherkin::Scenario,
    rule: Option<usize>,
    place: impl Fn(usize) -> usize,
) -> Scenario {
    let end = place(scenario.span.end);
    let examples = scenario.examples.first().map(|first| place(first.span.start)..end);
    let steps_end = examples.as_ref().map_or(end, |examples| examples.start);
    let starts: Vec<usize> =
        scenario.steps.iter().map(|step| place(step.span.start)).chain([steps_end]).collect();
    Scenario {
        heading: Heading {
            name: scenario.name,
            tags: scenario.tags,
            span: place(scenario.span.start)..starts[0],
            background: 0..0,
        },
        rule,
        steps: starts.windows(2).map(|pair| pair[0]..pair[1]).collect(),
        examples,
    }
}

/// The end of the first line from `at` on that is neither blank nor tags, which need what follows.
fn window_end(text: &str, at: usize) -> usize {
    let mut lines = text[text.ceil_char_boundary(at)..].split_inclusive('\n').skip(1);
    let last = lines.find(|line| !line.trim().is_empty() && !line.trim_start().starts_with('@'));
    last.map_or(text.len(), |line| span::of(text, line).end)
}
