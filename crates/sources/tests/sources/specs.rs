//! A story's folder, and what stands beside a backlog.

use autoland_sources::is_paused;
use autoland_sources::story::Spec;

const CONTEXT: (&str, &str) =
    ("context.md", "## 规则\n\n| R-01 | 有商品 |\n\n### Rule r-2: see R-07\n");

fn feature(head: &str, scenarios: &[(&str, &str)]) -> String {
    let scenario =
        |(title, step): &(&str, &str)| format!("  Scenario: {title}\n    Given {step}\n");
    format!("{head}\nFeature: Carts\n{}", scenarios.iter().map(scenario).collect::<String>())
}

fn read(files: &[(&str, &str)]) -> Spec {
    let files =
        files.iter().map(|(name, text)| ((*name).to_owned(), text.as_bytes().to_vec())).collect();
    Spec::read("specs/cart", &files, |text| {
        format!("{:04x}", text.bytes().map(usize::from).sum::<usize>())
    })
}

fn issues(spec: &Spec) -> Vec<String> {
    spec.scenarios
        .iter()
        .map(|it| format!("{} {}", it.item["id"].as_str().unwrap(), it.item["issue"]))
        .collect()
}

#[test]
fn a_file_names_its_rules_in_a_comment_a_tag_or_its_name() {
    let step = [("One", "a cart")];
    for (name, head) in [
        ("a.feature", "#rule: r-1 — unlike R-02"),
        ("a.feature", "@rule/R-01 @e2e"),
        ("R-01-a.feature", ""),
    ] {
        let spec = read(&[CONTEXT, (name, &feature(head, &step))]);
        assert_eq!(
            (&spec.rules[..], &spec.faults[..]),
            (&["R-01".to_owned(), "R-02".into()][..], &["R-02 has no scenario.".to_owned()][..])
        );
    }
    let both = read(&[CONTEXT, ("a.feature", &feature("# Rules: R-01, R-02", &step))]);
    assert_eq!((both.faults.len(), both.untidy.len()), (0, 1));
}

#[test]
fn what_cannot_be_built_is_named() {
    let twins = feature("# Rule: R-01, R-02", &[("One", "a cart"), ("Two", "a  cart")]);
    for (files, fault) in [
        (vec![("a.feature", &*twins)], "context.md states no rule"),
        (vec![CONTEXT, ("a.feature", &twins)], "\"Two\" has the steps of another scenario"),
        (vec![CONTEXT, ("a.feature", "Feature: x\n  Scenario: y\n")], "a.feature names no rule"),
        (vec![CONTEXT, ("r-01.feature", "Feature: x\n  Scenario: y\n")], "`y` has no steps"),
        (
            vec![CONTEXT, ("r-09.feature", "Feature: x\n")],
            "is for R-09, which context.md does not state",
        ),
        (
            vec![
                CONTEXT,
                (
                    "r-01.feature",
                    "Feature: x\n  Scenario: y\n    Given z\n    | a |\n    | a | b |\n",
                ),
            ],
            "line 5: this row has more cells",
        ),
        (vec![CONTEXT, ("issues.json", "{\"us\": }")], "issues.json: expected value"),
        (
            vec![
                CONTEXT,
                ("a.feature", &twins),
                ("issues.json", r#"{"scenarios": {"x": {"feature": "a.feature"}}}"#),
            ],
            "cannot be matched",
        ),
    ] {
        let faults = read(&files).faults.join("\n");
        assert!(faults.contains(fault), "{faults}");
    }
}

#[test]
fn a_scenario_keeps_its_issue_when_it_is_renamed_or_moved_and_not_when_its_steps_change() {
    let head = "# Rule: R-01, R-02";
    let first =
        read(&[CONTEXT, ("a.feature", &feature(head, &[("One", "a cart"), ("Two", "two carts")]))]);
    let [one, two] = [0, 1].map(|at| &first.scenarios[at].digest);
    let filed = format!(
        r#"{{"us": 1, "scenarios": {{"r-01-one": {{"issue": 2, "digest": "{one}"}}, "r-01-two": {{"issue": 3, "digest": "{two}"}}}}}}"#
    );
    let later = feature(head, &[("Two", "three carts"), ("Renamed", "a cart")]);
    let later = read(&[CONTEXT, ("b.feature", &later), ("issues.json", &filed)]);
    assert_eq!(
        (issues(&later), later.is_filed),
        (vec!["r-01-two null".into(), "r-01-one 2".into()], false)
    );
}

#[test]
fn the_pause_line_is_told_from_words_about_it() {
    let paused = [
        "LOOP PAUSED",
        "\u{feff}## Loop paused\r\n",
        "> **LOOP PAUSED**: the release",
        "- **Status:** LOOP PAUSED",
        "`LOOP PAUSED`",
        "⛔ LOOP PAUSED until May",
    ];
    let running = [
        "Write LOOP PAUSED to stop.",
        "`LOOP PAUSED` stops it",
        "LOOP PAUSED is the switch",
        "```\nLOOP PAUSED\n```",
        "- [ ] LOOP PAUSED",
        "~~LOOP PAUSED~~",
        "<!-- LOOP PAUSED -->",
    ];
    paused.iter().for_each(|text| assert!(is_paused(text), "{text}"));
    running.iter().for_each(|text| assert!(!is_paused(text), "{text}"));
}

#[test]
fn only_a_column_of_issues_links_a_row() {
    let issue = |header: &str, cell: &str| {
        let file = crate::File::new(
            "BACKLOG.md",
            format!(
                "| ID | {header} | Title | Status |\n|-|-|-|-|\n| a | {cell} | Add | ready |\n"
            ),
        );
        let Ok(autoland_sources::Reading::List(list)) = file.read() else { panic!("no list") };
        list.rows[0].item.issue
    };
    let linked = [issue("GH#", "12"), issue("GitHub", "[#12](x)"), issue("Issue", "#12")];
    assert_eq!(
        (
            linked,
            [issue("Issue", "12"), issue("GH#", "0"), issue("GH#", "—"), issue("Points", "12")]
        ),
        ([Some(12); 3], [None; 4])
    );
}

#[test]
fn a_scenario_has_the_rule_and_the_background_above_it() {
    let rule = |id: &str, step: &str| {
        format!(
            "  @{id}\n  Rule: one\n    Background:\n      Given {step}\n    Scenario: a\n      Then it works\n"
        )
    };
    let text =
        format!("Feature: Carts\n{}{}{}", rule("R-01", "x"), rule("R-02", "x"), rule("R-02", "y"));
    let spec = read(&[CONTEXT, ("all.feature", &text)]);
    let rules: Vec<_> = spec.scenarios.iter().map(|it| it.rule.as_str()).collect();
    assert_eq!((rules, spec.faults.len()), (vec!["R-01", "R-02", "R-02"], 0));
}
