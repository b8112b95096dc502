//! Enough shell syntax to see which programs a check's command runs. Nothing is expanded.

use std::ops::Range;

use crate::tree::{file_name, is_one_of};

/// One word, without its quotes, and where it is in the script.
pub(crate) struct Word {
    pub(crate) text: String,
    pub(crate) span: Range<usize>,
}

/// A simple command, without its redirections.
#[derive(Default)]
pub(crate) struct Command {
    pub(crate) words: Vec<Word>,
    /// Its output goes to a file or a pipe.
    pub(crate) diverted: bool,
}

impl Command {
    /// The words from the program on, past keywords, assignments and launchers such as `uv run`.
    /// For `python -m pytest` the program is `pytest`.
    pub(crate) fn launched(&self) -> &[Word] {
        let mut words = &self.words[..];
        while let [first, rest @ ..] = words {
            let (name, next) = (file_name(&first.text), rest.first().map_or("", |word| &word.text));
            words = if is_assignment(&first.text) || is_one_of(name, "if then else do ! {") {
                rest
            } else if is_one_of(name, "env exec time nice timeout xvfb-run npx cross-env") {
                after_options(rest)
            } else if next == "run" && is_one_of(name, "uv poetry pdm pipenv hatch pixi coverage") {
                after_options(&rest[1..])
            } else if let Some(module) = python_module(name, rest) {
                module
            } else {
                break;
            };
        }
        words
    }

    /// The launched program's name, without its folder, and its arguments.
    pub(crate) fn program(&self) -> Option<(&str, &[Word])> {
        let (program, arguments) = self.launched().split_first()?;
        Some((file_name(&program.text), arguments))
    }

    /// Whether it, or what comes after it, may run in another folder.
    pub(crate) fn changes_folder(&self) -> bool {
        const OPTIONS: &str =
            "-C --chdir --directory --dir --cwd --prefix --workspace-root --filter";
        let moves = |word: &Word| is_one_of(option_name(word), OPTIONS);
        matches!(self.program(), Some(("cd" | "pushd", _))) || self.words.iter().any(moves)
    }
}

fn python_module<'a>(program: &str, arguments: &'a [Word]) -> Option<&'a [Word]> {
    let at = arguments.iter().position(|word| word.text == "-m" || word.text.ends_with(".py"))?;
    (program.starts_with("python") && arguments[at].text == "-m").then(|| &arguments[at + 1..])
}

fn after_options(mut words: &[Word]) -> &[Word] {
    const WITH_VALUE: &str = "--with --with-requirements --group --extra --python -p --package \
        --project --env-file --source -u -e -s";
    while let [first, rest @ ..] = words {
        words = match &*first.text {
            option if is_one_of(option, WITH_VALUE) => rest.get(1..).unwrap_or_default(),
            option if option.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => rest,
            _ => break,
        };
    }
    words
}

pub(crate) fn is_assignment(word: &str) -> bool {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    word.split_once('=').is_some_and(|(name, _)| !name.is_empty() && is_name(name))
}

/// The simple commands of `script`, in order.
pub(crate) fn commands(script: &str) -> Vec<Command> {
    let mut commands = vec![Command::default()];
    let (mut at, mut redirecting) = (0, false);
    while let Some(next) = script[at..].chars().next() {
        let rest = &script[at..];
        let command = commands.last_mut().expect("it starts with one");
        let operators = ["\\\n", "2>&1", "&&", "||", "2>", ">>", ">", "<", "|", ";", "&", "(", ")"];
        if let Some(operator) = operators.into_iter().chain(["\n"]).find(|o| rest.starts_with(o)) {
            at += operator.len();
            command.diverted |= matches!(operator, "2>" | ">>" | ">" | "|");
            match operator {
                "\\\n" | "2>&1" => {}
                "2>" | ">>" | ">" | "<" => redirecting = true,
                "&" if redirecting => {}
                _ => commands.push(Command::default()),
            }
        } else if next == '#' {
            at += rest.find('\n').unwrap_or(rest.len());
        } else if next.is_ascii_whitespace() {
            at += 1;
        } else {
            let (text, length) = word(rest);
            if !std::mem::take(&mut redirecting) {
                command.words.push(Word { text, span: at..at + length });
            }
            at += length;
        }
    }
    commands.retain(|command| !command.words.is_empty());
    commands
}

/// The first word of `script`, and its length as written.
fn word(script: &str) -> (String, usize) {
    let (mut text, mut quote, mut substitutions) = (String::new(), None, 0);
    let mut characters = script.char_indices();
    while let Some((at, c)) = characters.next() {
        let ends_word = c.is_ascii_whitespace() || "<>|;&()".contains(c);
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (None | Some('"'), '\\') => text.extend(characters.next().map(|(_, c)| c)),
            (None, '\'' | '"') => quote = Some(c),
            (None, '(') if text.ends_with('$') || substitutions > 0 => substitutions += 1,
            (None, ')') if substitutions > 0 => substitutions -= 1,
            (None, _) if ends_word && substitutions == 0 => return (text, at),
            _ => text.push(c),
        }
    }
    (text, script.len())
}

/// `text` as one word of a script.
pub(crate) fn quote(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./=".contains(c);
    match !text.is_empty() && text.chars().all(is_plain) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

/// `script` with `text` after the options of each command that is `wanted`: ahead of a `--`.
pub(crate) fn with_options(
    script: &str,
    wanted: impl Fn(&Command) -> bool,
    mut text: impl FnMut() -> String,
) -> String {
    let commands = commands(script);
    let edits = commands.iter().filter(|command| wanted(command)).filter_map(|command| {
        let end = command.launched().iter().take_while(|word| word.text != "--").last()?.span.end;
        Some((end..end, format!(" {}", text())))
    });
    edited(script, edits.collect())
}

/// The edits that take options out of `arguments`: each of the space-separated `flags`, and each of
/// the options `with_value` together with its value.
pub(crate) fn removals(arguments: &[Word], flags: &str, with_value: &str) -> Vec<Edit> {
    let mut edits = Vec::new();
    let mut words = arguments.iter().peekable();
    while let Some(word) = words.next() {
        let option = word.text.split(['=', '.']).next().unwrap_or_default();
        if !option.starts_with('-') {
            continue;
        }
        let has_count = is_one_of(option, flags) && words.peek().is_some_and(|next| is_count(next));
        if has_count || (is_one_of(option, with_value) && !word.text.contains('=')) {
            edits.push((word.span.start..words.next().unwrap_or(word).span.end, String::new()));
        } else if is_one_of(option, flags) || is_one_of(option, with_value) {
            edits.push((word.span.clone(), String::new()));
        }
    }
    edits
}

/// The `arguments` that are neither options nor their values. `None` if an option is not among the
/// space-separated `flags` or those `with_value`.
pub(crate) fn operands<'a>(
    arguments: &'a [Word],
    flags: &str,
    with_value: &str,
) -> Option<Vec<&'a Word>> {
    let mut operands = Vec::new();
    let mut words = arguments.iter().peekable();
    while let Some(word) = words.next() {
        let option = option_name(word);
        if !option.starts_with('-') {
            operands.push(word);
        } else if is_one_of(option, with_value) {
            words.next_if(|_| option == word.text);
        } else if is_one_of(option, flags) {
            words.next_if(|next| is_count(next));
        } else {
            return None;
        }
    }
    Some(operands)
}

fn option_name(word: &Word) -> &str {
    word.text.split('=').next().unwrap_or_default()
}

/// Jest's `--bail` may be followed by a count.
fn is_count(word: &Word) -> bool {
    word.text.parse::<u32>().is_ok()
}

/// A span of a script, and the text to put there.
pub(crate) type Edit = (Range<usize>, String);

/// `script` with each span replaced. The spans do not overlap.
pub(crate) fn edited(script: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(span, _)| span.start);
    let mut script = script.to_owned();
    for (span, text) in edits.into_iter().rev() {
        script.replace_range(span, &text);
    }
    script
}
