//! Each format, read and written back.

mod backlogs;
mod checklists;
mod feature_lists;
mod plans;
mod properties;
mod scenarios;
mod specs;
mod spreadsheets;
mod stories;

use autoland_model::graph::ItemSpec;
use autoland_model::outlook::Outlook;
use autoland_model::problem::BadFile;
use autoland_model::work_list::WorkList;
use autoland_sources::{Marker, Options, Reading};

struct File {
    name: &'static str,
    bytes: Vec<u8>,
}

impl File {
    fn new(name: &'static str, bytes: impl AsRef<[u8]>) -> Self {
        Self { name, bytes: bytes.as_ref().to_vec() }
    }

    fn read(&self) -> Result<Reading, BadFile> {
        autoland_sources::read(self.name, &self.bytes, Options::default())
    }

    fn is_goal(&self) -> bool {
        matches!(self.read(), Ok(Reading::Goal(_)))
    }

    #[track_caller]
    fn list(&self) -> WorkList {
        match self.read() {
            Ok(Reading::List(list)) => list,
            other => panic!("expected a list: {other:?}"),
        }
    }

    #[track_caller]
    fn items(&self) -> Vec<ItemSpec> {
        self.list().rows.into_iter().map(|row| row.item).collect()
    }

    /// The item as a run gets it.
    #[track_caller]
    fn item(&self, id: &str) -> ItemSpec {
        self.list().into_items().0.into_iter().find(|item| item.id == id).unwrap()
    }

    /// Each item as `id (why it is not built) title <- dependencies`.
    #[track_caller]
    fn outline(&self) -> Vec<String> {
        let list = self.list();
        let outlook = Outlook::of(&list);
        let line = |(at, item): (usize, ItemSpec)| {
            let why = item.done.then(|| "done".to_owned()).or(outlook.why_held(&list, at));
            let why = why.map(|why| format!("({why}) ")).unwrap_or_default();
            let line = format!("{} {why}{} <- {}", item.id, item.title, item.depends_on.join(" "));
            line.trim_end_matches(" <- ").to_owned()
        };
        self.items().into_iter().enumerate().map(line).collect()
    }

    /// The batches' ids, as in `a b | c`.
    #[track_caller]
    fn batches(&self) -> String {
        let list = self.list();
        let ids = |batch: &Vec<usize>| {
            batch.iter().map(|&at| &*list.rows[at].item.id).collect::<Vec<_>>().join(" ")
        };
        Outlook::of(&list).batches.iter().map(ids).collect::<Vec<_>>().join(" | ")
    }

    #[track_caller]
    fn picked(&self, names: &[&str]) -> Vec<String> {
        let mut list = self.list();
        list.pick(&names.iter().map(|name| (*name).to_owned()).collect::<Vec<_>>()).unwrap();
        list.rows.into_iter().map(|row| row.item.id).collect()
    }

    /// Each problem as `text pointed at | message | help`.
    #[track_caller]
    fn problems(&self) -> Vec<String> {
        let bad = self.read().unwrap_err();
        let lines = bad.problems.into_iter().map(|problem| {
            let place = problem.span.map_or("", |span| &bad.text[span]);
            format!("{place} | {} | {}", problem.message, problem.help.unwrap())
        });
        lines.collect()
    }

    #[track_caller]
    fn marked_bytes(&self, ids: &[&str]) -> Vec<u8> {
        let marker = Marker::new(self.name, &self.bytes).unwrap();
        let chosen = self.items().into_iter().filter(|item| ids.contains(&item.id.as_str()));
        marker.marked(chosen.map(|item| marker.find(&item).unwrap()))
    }

    #[track_caller]
    fn marked(&self, ids: &[&str]) -> String {
        String::from_utf8(self.marked_bytes(ids)).unwrap()
    }
}

#[test]
fn other_text_is_a_goal() {
    let texts = [
        "[Bug] Export drops the last row\n\n- [x] I have searched for duplicates\n",
        "Feature: export to CSV\n\n@kim asked for it.\n",
        "# Export\n\nTitle, description, and status must all be there.\n\n## Acceptance criteria\n\n- [ ] It opens\n",
        "# Export\n\n### US-1: Save\n**Acceptance Criteria:**\n- [ ] It saves\n",
        "# PRD: Export\n\n## Needs\n\n- [ ] Fast\n\n| ID | Requirement | Status |\n|-|-|-|\n| 1 | Small | Draft |\n",
        "# Export\n\n## Open questions\n\n| # | Question | Status |\n|-|-|-|\n| 1 | Tabs? | Open |\n",
        "Tick them like this:\n\n```\n- [ ] a task\n```\n",
    ];
    for text in texts {
        assert!(File::new("notes.md", text).is_goal(), "{text}");
    }
    assert!(
        File::new("notes.md", "word ".repeat(60_000)).problems()[0].contains("too long for a goal")
    );
}

#[test]
fn a_broken_file_of_a_known_format_is_no_goal_whatever_its_name() {
    let cases = [
        (r#"{"features": [{"name": "a""#, "not valid JSON"),
        ("```json\n[{\"name\": \"a\"}]\n```", "remove the Markdown fence"),
        (
            "Feature: a\n  Scenario: b\n    Given c\n  Scenaro: d\n",
            "Scenaro: d | this is not valid Gherkin",
        ),
        ("ID,Title,Status\n1,a,todo\n2,\"b,todo\n3,c,todo\n", "this quote is not closed"),
        ("| Title | Status |\n|-|-|\n| a | nearly |\n", "nearly | unknown status"),
        ("PK\u{3}\u{4}\0\0", "the file is not text"),
    ];
    for (text, expected) in cases {
        let problems = File::new("work.txt", text).problems();
        assert!(problems[0].contains(expected), "{problems:?}");
    }
    for name in ["a.json", "a.csv", "a.feature"] {
        assert!(File::new(name, "Just words").read().is_err(), "{name}");
    }
}

#[test]
fn an_item_without_an_id_is_found_by_its_title_after_it_has_moved() {
    let item = File::new("todo.md", "- [ ] Save\n- [ ] Print\n").item("2");
    let mark = |text: &str| {
        let marker = Marker::new("todo.md", text.as_bytes()).unwrap();
        String::from_utf8(marker.marked(marker.find(&item))).unwrap()
    };
    assert_eq!(mark("- [ ] Print\n- [ ] Save\n"), "- [x] Print\n- [ ] Save\n");
    let twice = "- [ ] Print\n- [ ] Save\n- [ ] Print\n";
    assert_eq!(mark(twice), twice);
}

#[test]
fn a_merge_conflict_is_an_error_unless_it_is_quoted() {
    let conflict = |line: &str| format!("<<<<<<< ours\n{line}\n=======\n{line}\n>>>>>>> theirs\n");
    let files = [
        ("todo.md", format!("- [ ] Save\n{}", conflict("- [ ] Print"))),
        ("a.csv", format!("Title,Status\n{}", conflict("Print,todo"))),
        ("a.json", format!("[\n{}]", conflict(r#"{"name": "Print"}"#))),
    ];
    for (name, text) in files {
        let problems = File::new(name, text).problems();
        assert!(problems[0].starts_with("<<<<<<< ours | the file has a merge conflict"), "{name}");
    }
    let quoted = format!("- [ ] Save\n\n```\n{}```\n", conflict("a"));
    assert_eq!(File::new("todo.md", quoted).outline(), ["1 Save"]);
}

#[test]
fn an_item_is_told_from_a_namesake_and_followed_to_a_new_id() {
    let position = |name, before: &str, after: &str| {
        Marker::new(name, after.as_bytes()).unwrap().find(&File::new(name, before).item("1"))
    };
    let server = "## Server\n- [ ] Test it\n";
    assert_eq!(
        position("todo.md", server, &format!("## Client\n- [ ] Test it\n{server}")),
        Some(1)
    );
    let list = |features: &[&str]| format!("[{{{}}}]", features.join("}, {"));
    let [mine, other] = [r#""name": "a", "notes": "mine""#, r#""name": "a", "notes": "other""#];
    assert_eq!(position("a.json", &list(&[mine]), &list(&[other, mine])), Some(1));
    let with_id = |id: u8, feature: &str| format!(r#""id": {id}, {feature}"#);
    let before = list(&[&with_id(1, mine)]);
    let shifted = list(&[&with_id(1, r#""name": "new""#), &with_id(2, mine)]);
    assert_eq!(position("a.json", &before, &shifted), Some(1));
    assert_eq!(position("a.json", &before, &list(&[&with_id(5, mine)])), Some(0));
    assert_eq!(position("a.json", &before, &list(&[&with_id(5, other)])), None);
}
