//! Gherkin.

use crate::File;

fn feature(text: &str) -> File {
    File::new("specs/scale.feature", text)
}

const SCALE: &str = r#"# Rule: R-1
Feature: Scaling
  Background jobs never scale.

  Background:
    Given a recipe for 2

  @smoke
  Scenario: Double
    When I scale it to 4
    Then it reads
      """
      Scenario: not one
      """

  Rule: Fractions
    @done
    Example: Halve
      * it halves

    # A table follows.
    Scenario Outline: Thirds of <the cook's amount>
      Then it matches <pattern>
      Examples:
        | pattern |
        | \d+     |

    @manual
    Scenario: Taste it
"#;

#[test]
fn each_scenario_is_an_item_with_its_own_text() {
    let file = feature(SCALE);
    assert_eq!(
        file.outline(),
        [
            "scale-1 Double",
            "scale-2 (done) Halve",
            "scale-3 Thirds of <the cook's amount>",
            "scale-4 (manual) Taste it"
        ]
    );
    let double = file.item("scale-1");
    assert_eq!(
        double.criteria,
        ["When I scale it to 4\nThen it reads\n\"\"\"\nScenario: not one\n\"\"\""]
    );
    assert!(
        double.description.starts_with("# Rule: R-1")
            && double.description.ends_with("a recipe for 2")
    );
    let thirds = file.item("scale-3");
    assert!(
        thirds.criteria[0].ends_with(r"| \d+     |")
            && thirds.description.contains("Rule: Fractions")
    );
    assert_eq!(file.picked(&["@smoke"]), ["scale-1"]);
}

#[test]
fn the_mark_is_a_tag_on_a_line_of_its_own() {
    for ending in ["\n", "\r\n", "\r"] {
        let marked = feature(&SCALE.replace('\n', ending)).marked(&["scale-1"]);
        assert_eq!(
            marked,
            SCALE.replace("  @smoke\n", "  @smoke\n  @done\n").replace('\n', ending)
        );
        assert_eq!(feature(&marked).batches(), "scale-3");
    }
}

#[test]
fn other_languages_are_read_whatever_the_files_name() {
    let french = "# Recettes\n# language: fr \nFonctionnalité: Portions\n Plan du scénario: Doubler\n  Étant donné que j'ai <n>\n  Exemples:\n  | n |\n  | 2 |\n";
    assert_eq!(File::new("a.txt", french).outline(), ["a-1 Doubler"]);
    let chinese =
        "# language: zh-CN\n功能: 食谱\n  场景: 加倍\n    假如有两份\n\n    那么得到四份\n";
    assert_eq!(File::new("a.txt", chinese).item("a-1").criteria, ["假如有两份\n那么得到四份"]);
    assert!(feature("# language: xx\nFeature: a\n").problems()[0].contains("no language `xx`"));
}

#[test]
fn a_long_file_keeps_every_scenario_with_its_tags_and_its_rule() {
    let scenario = |n: usize| {
        let rule =
            if n.is_multiple_of(7) { format!("  Rule: r{}\n", n / 7) } else { String::new() };
        let steps = "    Given some words\n".repeat(if n == 100 { 400 } else { n % 5 + 1 });
        format!("{rule}  @t{n}\n\n  @all\n  Scenario: s{n}\n{steps}")
    };
    let text = format!("Feature: f\n{}", (0..300).map(scenario).collect::<String>());
    let rows = feature(&text).list().rows;
    assert_eq!(rows.len(), 300);
    for (n, row) in rows.iter().enumerate() {
        assert_eq!(row.groups, ["scale", "f", &format!("r{}", n / 7), &format!("@t{n}"), "@all"]);
        assert_eq!(row.item.criteria[0].lines().count(), if n == 100 { 400 } else { n % 5 + 1 });
    }
    let problems = feature(&text.replace("Scenario: s250", "Scenery: s250")).problems();
    assert!(problems[0].starts_with("Scenery: s250 | "), "{problems:?}");
}

#[test]
fn a_misspelt_first_scenario_is_not_taken_for_a_description() {
    let file = |line: &str| {
        feature(&format!("Feature: f\n  {line}\n    Given a\n  Scenario: b\n    Given c\n"))
    };
    for line in ["scenario: a", "Scenario a", "Scenaro: a", "SCENARIO OUTLINE: a"] {
        assert!(file(line).problems()[0].starts_with(&format!("{line} | ")), "{line}");
    }
    let prose = "Feature: f\n  Scenario names are short.\n\n  Scenario: b\n    Given c\n";
    assert_eq!(feature(prose).outline(), ["scale-1 b"]);
}
