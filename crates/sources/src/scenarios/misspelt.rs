//! Gherkin takes any line under a heading for its description, a misspelt scenario's too.

use autoland_model::problem::{Problem, nearest};
use foldhash::HashSet;

use super::parts::Feature;
use crate::span;

/// No language has more words that start a scenario.
const MOST_KEYWORDS: usize = 8;

/// The first line of a description that was meant to start a scenario. `text` is the file without
/// its comments and doc strings.
pub(super) fn find(text: &str, feature: &Feature) -> Option<Problem> {
    // The file's own keywords stand for those of its language.
    let headings = || feature.scenarios.iter().map(|scenario| &scenario.heading);
    let mut keywords = vec!["scenario".to_owned()];
    for keyword in headings().map(|heading| first_word(&text[heading.span.clone()])) {
        if !keywords.contains(&keyword) && keywords.len() < MOST_KEYWORDS {
            keywords.push(keyword);
        }
    }
    let steps = feature.scenarios.iter().flat_map(|scenario| scenario.steps.first());
    let mut step_words: HashSet<String> =
        steps.map(|step| first_word(&text[step.clone()])).collect();
    step_words.extend(["given".to_owned(), "when".to_owned()]);
    step_words.remove("*");

    let is_meant = |line: &str, next: Option<&str>| {
        let word = first_word(line);
        let has_colon = line.split(' ').take(2).any(|it| it.contains(':'));
        let has_steps = next.is_some_and(|next| step_words.contains(&first_word(next)));
        has_colon && keywords.contains(&word) || has_steps && nearest(&word, &keywords).is_some()
    };
    let line = [&feature.heading].into_iter().chain(&feature.rules).chain(headings()).find_map(
        |heading| {
            let lines: Vec<&str> =
                span::lines(text, heading.span.clone()).skip(1).map(|it| &text[it]).collect();
            (0..lines.len())
                .find(|&at| is_meant(lines[at], lines.get(at + 1).copied()))
                .map(|at| lines[at])
        },
    )?;
    let problem =
        Problem::new("this is read as a description, not as a scenario", span::of(text, line));
    Some(problem.help("write the keyword with its capital and its colon, as in `Scenario:`"))
}

fn first_word(line: &str) -> String {
    let mut words = line.trim_start().split(|c: char| c.is_whitespace() || c == ':');
    words.next().unwrap_or_default().to_lowercase()
}
