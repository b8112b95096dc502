//! Conditions and templates, in one dialect of Jinja.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Rest, Serde};
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};
use serde_json::Value;

/// An environment in which a misspelt name is an error, and block tags leave no blank lines.
pub fn environment<'source>() -> Environment<'source> {
    let mut env = Environment::new();
    env.set_undefined_behavior(UndefinedBehavior::Strict);
    env.set_auto_escape_callback(|_| AutoEscape::None);
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
    env.set_syntax(syntax.expect("the delimiters are the default ones"));
    env.add_filter("fenced", fenced);
    env.add_test("containing", |all: &minijinja::Value, one: &minijinja::Value| {
        match (all.as_str(), one.as_str()) {
            (Some(text), Some(part)) => text.contains(part),
            _ => all.try_iter().is_ok_and(|mut all| all.any(|it| it == *one)),
        }
    });
    env.add_test("older", is_older);
    env.add_filter("slug", |text: &str| crate::text::slug(text, 40));
    env.add_filter("name", crate::text::name);
    env.add_filter("stamp", |time: &str| time.replace(['-', ':', 'Z'], "").replace('T', "-"));
    env.add_filter("matching", matching);
    env.add_filter("section", section);
    env.add_test("measurable", |text: &str| text.contains(|c: char| c.is_ascii_digit()));
    env.add_filter("flat", |lists: Vec<Vec<minijinja::Value>>| lists.concat());
    env.add_filter("plain", crate::text::plain);
    env.add_filter("inert", crate::text::inert);
    env.add_filter("line", |text: &str| crate::text::one_line(text, 2000));
    env.add_filter("json", |value: minijinja::Value| {
        serde_json::to_string_pretty(&value).unwrap_or_default()
    });
    env.add_filter("depending", crate::proposal::filter);
    env
}

/// Whether the stage with the output `one` has never run, or one of `others` has run since.
fn is_older(one: &minijinja::Value, others: Rest<minijinja::Value>) -> bool {
    let order =
        |output: &minijinja::Value| output.get_attr("order").ok().and_then(|it| it.as_usize());
    order(one).is_none() || others.iter().any(|other| order(other) > order(one))
}

/// What stands under the first Markdown heading that begins with `title`, in any letter case.
fn section(text: &str, title: &str) -> String {
    let mut events = Parser::new(text).into_offset_iter();
    let is_it = |heading: &str| {
        heading
            .trim_start_matches(|c: char| !c.is_alphabetic())
            .to_lowercase()
            .starts_with(&title.to_lowercase())
    };
    let found = events.find_map(|(event, span)| match event {
        Event::Start(Tag::Heading { level, .. })
            if level > HeadingLevel::H1 && is_it(&text[span.clone()]) =>
        {
            Some((level, span.end))
        }
        _ => None,
    });
    let Some((own, start)) = found else { return String::new() };
    // A line of dashes under a sentence is more likely a rule than an underline.
    let next = events.find(|(event, span)| {
        matches!(event, Event::Start(Tag::Heading { level, .. }) if *level <= own)
            && text[span.clone()].starts_with('#')
    });
    text[start..next.map_or(text.len(), |(_, span)| span.start)].trim().to_owned()
}

/// Those of `paths` that match one of `globs`, in any letter case.
fn matching(paths: Vec<String>, globs: Vec<String>) -> Vec<String> {
    let globs: Vec<String> = globs.iter().map(|glob| glob.to_lowercase()).collect();
    let matchers: Vec<_> = globs.iter().map(|glob| crate::guard::matcher(glob)).collect();
    paths
        .into_iter()
        .filter(|path| matchers.iter().any(|is| is(&path.trim_start_matches("./").to_lowercase())))
        .collect()
}

/// Puts `text` in a code block that nothing in it can close.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

/// An error's cause, without the place.
pub fn cause(error: &minijinja::Error) -> String {
    match error.detail() {
        Some(detail) => format!("{}: {detail}", error.kind()),
        None => error.kind().to_string(),
    }
}

/// The dotted names that `expression` reads.
pub fn expression_names(expression: &str) -> Result<BTreeSet<String>, String> {
    let env = environment();
    let compiled = env.compile_expression(expression).map_err(|error| cause(&error))?;
    Ok(without_globals(&env, compiled.undeclared_variables(true)))
}

/// The dotted names that `template` reads.
pub fn template_names(template: &str) -> Result<BTreeSet<String>, minijinja::Error> {
    let env = environment();
    let names = env.template_from_str(template)?.undeclared_variables(true);
    Ok(without_globals(&env, names))
}

/// The text of the template `name` among `all`, and those of all that it includes, at any depth.
pub fn with_parts<'a>(all: &'a BTreeMap<String, String>, name: &'a str) -> Vec<&'a str> {
    let (mut names, mut texts) = (vec![name], Vec::new());
    while let Some(name) = names.get(texts.len()) {
        let text = all.get(*name).map_or("", String::as_str);
        let quoted = text
            .split("include")
            .skip(1)
            .filter_map(|rest| rest.trim_start().strip_prefix(['"', '\'']));
        for part in quoted.filter_map(|rest| rest.split(['"', '\'']).next()) {
            if !names.contains(&part) {
                names.push(part);
            }
        }
        texts.push(text);
    }
    texts
}

fn without_globals(env: &Environment, names: impl IntoIterator<Item = String>) -> BTreeSet<String> {
    names.into_iter().filter(|name| env.globals().all(|(global, _)| global != name)).collect()
}

/// The value of `expression`.
pub fn evaluate(expression: &str, scope: &Value) -> Result<Value, String> {
    let value = environment().compile_expression(expression).and_then(|e| e.eval(Serde(scope)));
    let value = value.map_err(|error| format!("`{expression}`: {}", cause(&error)))?;
    serde_json::to_value(value).map_err(|error| format!("`{expression}`: {error}"))
}

/// Whether `condition` holds. Empty texts and lists, zero and none do not.
pub fn holds(condition: &str, scope: &Value) -> Result<bool, String> {
    evaluate(condition, scope).map(|value| minijinja::Value::from(Serde(value)).is_true())
}

/// `template`, filled in.
pub fn render(template: &str, scope: &Value) -> Result<String, String> {
    environment().render_str(template, Serde(scope)).map_err(|error| cause(&error))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_comment_in_a_code_block_neither_begins_nor_ends_a_section() {
        let text =
            "```\n## Checks\n```\n## 2. checks\n```sh\n## all\nmake\n```\n### More\nx\n## Next\ny";
        assert_eq!(super::section(text, "Checks"), "```sh\n## all\nmake\n```\n### More\nx");
    }
}
