//! A package's scripts: which runners they start, and how to give those more options.
//!
//! A package manager only appends arguments to the end of a script, which reaches no runner in
//! `lint && ava && tsd`. So a script that leads to a runner is written out in place of its call.

use std::ops::Range;
use std::path::Path;

use autoland_model::check::Runner;
use serde_json::Value;

use super::{FRAMEWORKS, Framework, node_test, playwright};
use crate::focus;
use crate::shell::{self, Command, Edit, Word};
use crate::tree::{self, Tree, is_one_of};

pub(super) const MANAGERS: &str = "npm pnpm yarn bun";
/// Programs that start one named among their arguments.
const WRAPPERS: &str = "npm pnpm yarn bunx node c8 nyc dotenv env-cmd";
/// A script that needs more calls than this to expand most likely calls itself.
const MOST_CALLS: usize = 32;

/// A command that runs one of the package's own scripts.
pub(super) struct Call<'a> {
    pub(super) name: &'a str,
    manager: &'a str,
    arguments: &'a [Word],
    span: Range<usize>,
}

impl Call<'_> {
    pub(super) fn has_arguments(&self) -> bool {
        !self.arguments.is_empty()
    }
}

pub(super) fn called_by(command: &Command) -> Option<Call<'_>> {
    let (manager, mut words) = command.program().filter(|(it, _)| is_one_of(it, MANAGERS))?;
    let span = command.launched()[0].span.start..command.words.last()?.span.end;
    let mut has_verb = false;
    while let [first, rest @ ..] = words
        && is_one_of(&first.text, "run run-script -s --silent")
    {
        (words, has_verb) = (rest, has_verb || !first.text.starts_with('-'));
    }
    let (name, arguments) = words.split_first()?;
    let name = if name.text == "t" { "test" } else { &name.text };
    let arguments = match arguments {
        [dashes, rest @ ..] if dashes.text == "--" => rest,
        // These are npm's own, and may send it to another package.
        [_, ..] if manager == "npm" => return None,
        _ => arguments,
    };
    // `bun test` is Bun's own runner.
    let names_script = has_verb || (manager != "bun" && (manager != "npm" || name == "test"));
    names_script.then_some(Call { name, manager, arguments, span })
}

/// The runner that `command` starts, and the words from its program on.
pub(super) fn started_by(command: &Command) -> Option<(&'static Framework, &[Word])> {
    let (words, (first, _)) = (command.launched(), command.program()?);
    let candidates = if is_one_of(first, WRAPPERS) { words.len() } else { 1 };
    (0..candidates).filter(|_| !command.diverted).find_map(|at| {
        let (path, arguments) = (&words[at].text, &words[at + 1..]);
        let is_installed = at == 0 || !path.contains(['/', '.']) || path.contains("node_modules/");
        let program = tree::file_name(path).trim_end_matches(".js").trim_end_matches(".mjs");
        let is_named = |&(programs, verb): &(&str, &str)| {
            is_one_of(program, programs)
                && (verb.is_empty() || arguments.iter().any(|word| word.text == verb))
        };
        let is_value = at > 0 && is_one_of(&words[at - 1].text, "run -r --reporter --require");
        let framework = FRAMEWORKS.into_iter().find(|it| it.programs.iter().any(is_named))?;
        (is_installed && !is_value).then_some((framework, &words[at..]))
    })
}

/// `run`, a single command, with `arguments` for the runner that it leads to.
pub(super) fn with_arguments(run: &str, arguments: &str) -> Option<String> {
    let [command] = &shell::commands(run)[..] else { return None };
    let mut end = command.words.last()?.span.end;
    let mut dashes = "";
    if let Some((framework, words)) = started_by(command) {
        end = options_go_at(framework, words);
    } else if called_by(command)?.arguments.is_empty() {
        dashes = " --";
    }
    Some(shell::edited(run, vec![(end..end, format!("{dashes} {arguments}"))]))
}

/// Node takes whatever follows a file's name for another file.
fn options_go_at(framework: &Framework, words: &[Word]) -> usize {
    let is_node = framework.runner == Runner::NodeTest;
    let flag = words.iter().find(|word| is_node && word.text == "--test");
    flag.or(words.last()).map_or(0, |word| word.span.end)
}

/// One `package.json`.
pub(super) struct Scripts(pub(super) Value);

impl Scripts {
    pub(super) fn in_tree(tree: &dyn Tree, dir: &str) -> Self {
        Self::parse(tree::read_text(tree, &tree::join(dir, "package.json")))
    }

    pub(super) fn in_folder(folder: &Path) -> Self {
        Self::parse(tree::read_file(&folder.join("package.json")))
    }

    fn parse(text: Option<String>) -> Self {
        let text = text.unwrap_or_default();
        Self(serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default())
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0["scripts"][name].as_str()
    }

    pub(super) fn depends_on(&self, package: &str) -> bool {
        ["dependencies", "devDependencies"].iter().any(|list| !self.0[list][package].is_null())
    }

    /// The scripts that `call` runs, in order, each with its name.
    fn stages(&self, call: &Call) -> Vec<(String, &str)> {
        let names = ["pre", "", "post"].map(|prefix| format!("{prefix}{}", call.name));
        let stages = names.into_iter().filter(|_| self.get(call.name).is_some());
        stages.filter_map(|name| self.get(&name).map(|body| (name, body))).collect()
    }

    /// The text of every script that `run` leads to.
    pub(super) fn reached_from(&self, run: &str) -> Vec<String> {
        let (mut reached, mut pending) = (Vec::<String>::new(), vec![run]);
        while let Some(script) = pending.pop() {
            for call in shell::commands(script).iter().filter_map(called_by) {
                for (_, body) in self.stages(&call) {
                    if reached.iter().all(|known| known != body) {
                        reached.push(body.to_owned());
                        pending.push(body);
                    }
                }
            }
        }
        reached
    }

    /// `run`, changed so that the runners it leads to write reports, and those runners. The
    /// report of the first is at `$AUTOLAND_JUNIT.0`.
    pub(super) fn instrument(&self, run: &str) -> (String, Vec<&'static Framework>) {
        let files = focus::listed(run);
        let mut expansion = Expansion { scripts: self, files, started: Vec::new(), calls: 0 };
        (expansion.script(run, ""), expansion.started)
    }
}

struct Expansion<'a> {
    scripts: &'a Scripts,
    /// The files that the run is limited to, if it is.
    files: Vec<&'a str>,
    started: Vec<&'static Framework>,
    calls: usize,
}

impl Expansion<'_> {
    /// `arguments` were given to the call of `script`, and go to its runners.
    fn script(&mut self, script: &str, arguments: &str) -> String {
        let mut edits = Vec::new();
        for command in shell::commands(script) {
            let call = called_by(&command).filter(|call| self.scripts.get(call.name).is_some());
            if let Some(call) = call.filter(|_| !command.diverted) {
                edits.extend(self.call(script, &call, arguments));
            } else if let Some((framework, words)) = started_by(&command) {
                edits.extend(self.runner(&command, framework, words, arguments));
            }
        }
        shell::edited(script, edits)
    }

    fn call(&mut self, script: &str, call: &Call, inherited: &str) -> Option<Edit> {
        self.calls += 1;
        if self.calls > MOST_CALLS {
            return None;
        }
        let own = call.arguments.iter().map(|word| format!(" {}", &script[word.span.clone()]));
        let arguments = own.collect::<String>() + inherited;
        let (before, package) = (self.started.len(), &self.scripts.0);
        let mut stages = Vec::new();
        for (name, body) in self.scripts.stages(call) {
            let body = self.script(body, if name == call.name { &arguments } else { "" });
            let variables = [
                ("npm_lifecycle_event", &*name),
                ("npm_package_name", package["name"].as_str().unwrap_or_default()),
                ("npm_package_version", package["version"].as_str().unwrap_or_default()),
                ("npm_config_user_agent", call.manager),
            ];
            let variables =
                variables.map(|(name, value)| format!("{name}={}", shell::quote(value)));
            stages.push(format!("{} sh -c {}", variables.join(" "), shell::quote(&body)));
        }
        let written_out = format!("sh -c {}", shell::quote(&stages.join(" && ")));
        (self.started.len() > before).then(|| (call.span.clone(), written_out))
    }

    fn runner(
        &mut self,
        command: &Command,
        framework: &'static Framework,
        words: &[Word],
        arguments: &str,
    ) -> Vec<Edit> {
        let report = format!(r#""$AUTOLAND_JUNIT.{}""#, self.started.len());
        self.started.push(framework);
        let mut edits = shell::removals(words, framework.unwanted.0, framework.unwanted.1);
        let end = options_go_at(framework, words);
        edits.push((end..end, format!("{arguments} {}", (framework.options)(&report))));
        if framework.runner == Runner::NodeTest && !self.files.is_empty() {
            edits.extend(node_test::with_files(words, &self.files).into_iter().flatten());
        }
        if framework.runner == Runner::Playwright {
            let start = command.words[0].span.start;
            edits.push((start..start, format!("{}={report} ", playwright::REPORT_VARIABLE)));
        }
        edits
    }
}
