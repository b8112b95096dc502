//! `init story`: the set-up questions, whose answers go into `.atdd-pipeline.json`.

use anyhow::Result;
use autoland_engine::{Project, atdd};
use autoland_model::text::one_line;
use serde_json::{Value, json};

use crate::exit::Exit;
use crate::ui::Ui;

enum Kind {
    Text,
    Choice(&'static [&'static str]),
    YesOrNo,
    Number,
    List,
}

/// Each question with its place in the file. One with no answer leaves autoland's default.
const QUESTIONS: [(&str, &str, Kind); 15] = [
    (
        "tracker/kind",
        "Where are issues and pull requests? `github` means wherever the remote is",
        Kind::Choice(&["github", "local"]),
    ),
    ("paths/specs", "The folder for specifications (specs/)", Kind::Text),
    ("paths/context", "The file of the shared language (CONTEXT.md)", Kind::Text),
    ("paths/adr", "The folder of decision records (docs/adr/)", Kind::Text),
    (
        "paths/tests/use-case",
        "The folder for tests of the domain's logic, such as tests/use-case/",
        Kind::Text,
    ),
    (
        "paths/tests/e2e",
        "The folder for tests through the real interface, such as tests/e2e/",
        Kind::Text,
    ),
    ("paths/tests/ui", "The folder for tests of screens, such as tests/ui/", Kind::Text),
    ("commits", "The style of commits", Kind::Choice(&["freeform", "conventional"])),
    ("trunk_branch", "The trunk (the branch that you are on)", Kind::Text),
    (
        "integration_branch_pattern",
        "The integration branch (atdd/{us_slug}/integration)",
        Kind::Text,
    ),
    ("auto_merge/enabled", "Merge each scenario without asking (yes)", Kind::YesOrNo),
    (
        "auto_merge/bot_logins",
        "The logins of your review bots, such as coderabbitai[bot]",
        Kind::List,
    ),
    (
        "auto_merge/idle_window_minutes",
        "Minutes that CI and bots must be quiet (1, or 5 with bots)",
        Kind::Number,
    ),
    ("auto_merge/max_fix_iterations", "Fixes for one pull request (3)", Kind::Number),
    ("auto_merge/watch_timeout_minutes", "Minutes to watch one head (60)", Kind::Number),
];

impl Kind {
    fn read(&self, typed: &str) -> Option<Value> {
        let word = typed.to_lowercase();
        match self {
            Self::Text => Some(json!(typed)),
            Self::Choice(choices) => choices.contains(&&*word).then(|| json!(word)),
            Self::YesOrNo => {
                ["n", "no", "y", "yes"].iter().position(|it| *it == word).map(|at| json!(at > 1))
            }
            Self::List => Some(typed.split([',', ' ']).filter(|it| !it.is_empty()).collect()),
            Self::Number => typed.parse::<u32>().ok().map(|number| json!(number)),
        }
    }

    fn hint(&self) -> String {
        match self {
            Self::Text | Self::List => String::new(),
            Self::Choice(choices) => choices.join(" or "),
            Self::YesOrNo => "yes or no".into(),
            Self::Number => "a whole number".into(),
        }
    }
}

/// Keys that it does not ask about stay as they are.
pub(super) fn story(ui: &Ui, project: &Project) -> Result<Exit> {
    let (old, path) = (project.atdd_settings()?, project.root.join(atdd::FILE));
    let mut settings = old.clone();
    settings["version"] = old.get("version").cloned().unwrap_or(json!(1));
    if ui.can_ask() {
        ui.say("An empty answer keeps what is in brackets.");
    }
    for (place, question, kind) in QUESTIONS.iter().filter(|_| ui.can_ask()) {
        let now = old
            .pointer(&format!("/{place}"))
            .map(|it| it.as_str().map_or(it.to_string(), Into::into));
        let now = now.map(|it| format!(" [{}]", one_line(&it, 80))).unwrap_or_default();
        let choices = if let Kind::Choice(all) = kind {
            format!(" ({})", all.join(" or "))
        } else {
            String::new()
        };
        while let Some(typed) = ui.ask(&format!("{question}{choices}{now}: ")) {
            if let Some(value) = kind.read(&typed) {
                *place.split('/').fold(&mut settings, |table, key| &mut table[key]) = value;
                break;
            }
            ui.say(&format!("That must be {}.", kind.hint()));
        }
    }
    let is_written = settings != old || !path.exists();
    if is_written {
        fs_err::write(&path, format!("{settings:#}\n"))?;
    }
    ui.json(&json!({ "file": path.to_string_lossy(), "written": is_written }));
    let done = if is_written { "Wrote" } else { "Left as it is:" };
    let next = if ui.can_ask() {
        "Commit it, and run this again to change it."
    } else {
        "On a terminal, this asks its questions."
    };
    ui.say(&format!("{done} {}. {next}", atdd::FILE));
    Ok(Exit::Done)
}
