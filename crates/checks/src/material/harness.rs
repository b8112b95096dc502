//! The files that the checks' commands run or are configured by.
//!
//! A file that a command only examines is not one of them: in `mypy calc.py` it is the product.

use std::collections::BTreeSet;

use autoland_model::check::Check;

use crate::shell::{self, Word};
use crate::tree::{self, is_one_of};

const SHELLS: &str = "sh bash dash zsh";
const INTERPRETERS: &str = ". source node deno bun tsx ruby perl php lua pwsh Rscript";
const FILE_OPTIONS: &str = "-c -f --file --makefile --justfile --config --config-file --rcfile";

/// How the names start of the files that a tool reads unasked. Source has a say in them too.
const SETTINGS: [(&str, &str); 8] = [
    (
        "npm pnpm yarn bun npx bunx",
        ".npmrc .yarnrc .pnpmfile. vite.config. babel.config. .babelrc .swcrc tsconfig. \
         eslint.config. .eslintrc .eslintignore biome.json .prettierrc .prettierignore",
    ),
    ("ruff", "ruff.toml .ruff.toml"),
    ("mypy", "mypy.ini .mypy.ini"),
    ("cargo", "clippy.toml .clippy.toml rustfmt.toml .rustfmt.toml"),
    ("go", "go.work"),
    ("mvn mvnw", "pom.xml maven.config jvm.config extensions.xml maven-wrapper."),
    ("gradle gradlew", "build.gradle settings.gradle gradle.properties gradle-wrapper."),
    ("swift", "Package.swift"),
];

#[derive(Default)]
pub(super) struct Harness {
    files: BTreeSet<String>,
    /// Folders where `make` runs, and may include any `.mk` file beneath.
    make_dirs: BTreeSet<String>,
    /// Folders where a tool runs, each with that tool's [`SETTINGS`].
    settings: BTreeSet<(String, &'static str)>,
}

impl Harness {
    pub(super) fn new(checks: &[Check]) -> Self {
        let mut harness = Self::default();
        for check in checks {
            for script in std::iter::once(&check.run).chain(&check.leads_to) {
                harness.add_script(check.dir.clone(), script);
            }
        }
        harness
    }

    pub(super) fn includes(&self, path: &str) -> bool {
        let is_setting = |(dir, starts): &(String, &str)| {
            tree::inside(dir, path).is_some()
                && starts.split(' ').any(|start| tree::file_name(path).starts_with(start))
        };
        self.files.contains(path)
            || self.settings.iter().any(is_setting)
            || (path.ends_with(".mk") && tree::ancestors(path).any(|d| self.make_dirs.contains(d)))
    }

    fn add_script(&mut self, mut dir: String, script: &str) {
        for command in shell::commands(script) {
            let Some((program, arguments)) = command.program() else { continue };
            let started = &command.launched()[0].text;
            let operand = arguments.iter().map(|word| &*word.text).find(|word| is_operand(word));
            let is_shell = is_one_of(program, SHELLS);
            if program == "cd" {
                dir = tree::join(&dir, operand.unwrap_or_default());
            } else if is_shell && arguments.iter().any(|it| is_one_of(&it.text, "-c -ec -lc -euc"))
            {
                self.add_script(dir.clone(), operand.unwrap_or_default());
            } else if is_shell || is_one_of(program, INTERPRETERS) || program.starts_with("python")
            {
                // These take the product or its tests, and not a script of the check's.
                let only_examines =
                    arguments.first().is_some_and(|it| is_one_of(&it.text, "-n --check --test"));
                self.add(&dir, operand.filter(|_| !only_examines));
            } else {
                self.add(&dir, Some(&**started).filter(|it| it.contains(['/', '.'])));
                if command.words.iter().any(|word| word.text == "-m") {
                    let module = started.replace('.', "/");
                    self.add(&dir, [&*format!("{module}.py"), &format!("{module}/__main__.py")]);
                }
                self.add_tool(&dir, program, arguments);
            }
        }
    }

    fn add_tool(&mut self, dir: &str, program: &str, arguments: &[Word]) {
        let dir = tree::join(dir, values(arguments, "-C --directory").next().unwrap_or_default());
        let own_files = match program {
            "make" | "gmake" => "Makefile makefile GNUmakefile",
            "just" => "justfile Justfile .justfile",
            "task" => "Taskfile.yml Taskfile.yaml",
            "rake" => "Rakefile",
            "tox" => "tox.ini tox.toml",
            "nox" => "noxfile.py",
            _ => "",
        };
        self.add(&dir, own_files.split_whitespace());
        // To a compiler or to `test`, `-c` and `-f` name the product.
        let is_runner =
            !own_files.is_empty() || is_one_of(program, "pytest jest vitest playwright");
        let options = if is_runner { FILE_OPTIONS } else { "--config --config-file --rcfile" };
        self.add(&dir, values(arguments, options));
        let settings = SETTINGS.iter().filter(|(programs, _)| is_one_of(program, programs));
        self.settings.extend(settings.map(|(_, starts)| (dir.clone(), *starts)));
        if program.ends_with("make") {
            self.make_dirs.insert(dir);
        }
    }

    fn add<'a>(&mut self, dir: &str, paths: impl IntoIterator<Item = &'a str>) {
        let paths = paths.into_iter().map(|path| path.trim_start_matches("$PWD/"));
        self.files.extend(paths.map(|path| tree::join(dir, path)));
    }
}

fn is_operand(word: &str) -> bool {
    !word.starts_with('-') && !is_one_of(word, "run pipefail")
}

/// The values given to any of `options`, as `-f x` or `--file=x`.
fn values<'a>(arguments: &'a [Word], options: &'a str) -> impl Iterator<Item = &'a str> {
    arguments.iter().enumerate().filter_map(move |(at, word)| match word.text.split_once('=') {
        Some((option, value)) => is_one_of(option, options).then_some(value),
        None => Some(&*arguments.get(at + 1).filter(|_| is_one_of(&word.text, options))?.text),
    })
}
