//! `story`: its three ways in, its gates, its options, and its state in a fresh clone.

use autoland_testkit::{Ended, Running, Scene};

use crate::hub::Hub;
use crate::{assert_holds, calls_of, demo_scene, json_in};

const SCRIPT: &str = include_str!("../../demo/story/agent.sh");
const BRANCH: &str = "atdd/free-shipping/integration";
const STORY: [&str; 2] = ["story", "Free shipping"];
const CONTEXT: &str = "# cart\r\n\r\n- **R-01** A cart has lines.\r\n- R-2: It has a total.\r\n";

fn feature(rule: &str, titles: &[&str]) -> String {
    let scenario = |title: &&str| {
        format!("  @limit @e2e\n  Scenario: {title}\n    Given a cart\n    Then it has {title}\n")
    };
    format!("# Rule: {rule}\nFeature: Carts\n{}", titles.iter().map(scenario).collect::<String>())
}

/// A project with a specification of three scenarios, whose app is not tried.
fn specified(scene: Scene) -> Scene {
    scene.write("specs/cart/context.md", CONTEXT);
    scene.write("specs/cart/lines.feature", &feature("R-01", &["a", "b"]));
    scene.write("specs/cart/total.feature", &feature("R-02", &["c"]));
    scene.commit("Specify");
    scene.agent(LAUNCH);
    scene
}

const LAUNCH: &str = r#"launch*) answer '{"app": {"kind": "other"}}' ;;"#;

fn approve(scene: &Scene, command: &[&str]) -> Ended {
    scene.run(command).exits(3).says("Is this the story?");
    scene.run(&["answer", "approval", "ok"]).exits(0);
    scene.run(command)
}

/// Runs autoland on a terminal, on which `typed` is typed.
fn on_a_terminal(scene: &Scene, args: &str, typed: &str) -> Ended {
    std::fs::write(scene.notes().join("typed"), typed).unwrap();
    let mut command = scene.command(which::which("script").unwrap());
    command.args([
        "--quiet",
        "--return",
        "--command",
        &format!("{} {args}", crate::AUTOLAND),
        "/dev/null",
    ]);
    command.stdin(std::fs::File::open(scene.notes().join("typed")).unwrap());
    Running::start(command, &scene.project()).wait()
}

#[test]
fn a_sentence_becomes_issues_and_pull_requests_and_the_trunk_is_left_alone() {
    let hub = Hub::around(demo_scene(SCRIPT, ""), "");
    let (scene, main) = (&hub.scene, hub.git(&["rev-parse", "main"]));
    scene.run(&[&STORY[..], &["--dry-run"]].concat()).exits(0).says("files the issue [Scenario]");
    scene.run(&STORY).exits(3).says("From which amount");
    scene.run(&["answer", "1", "From 50 euros."]).exits(0);
    scene.run(&STORY).exits(3).says("R-02 At the threshold (use-case, limit)");
    scene.run(&["answer", "2", "regenerate", "MISSING", "nothing,", "only", "tidy"]).exits(0);
    scene.run(&STORY).exits(3);
    assert_holds(&scene.prompt("gherkin", "", 3), "only tidy");
    assert_eq!(
        (hub.github.issues().len(), hub.git(&["branch", "--list", "atdd/*"])),
        (0, String::new()),
        "the gate holds everything"
    );

    scene.run(&["answer", "3", "OK"]).exits(0);
    scene.run(&STORY).exits(0).says("Pull request:");
    let issues: Vec<_> = hub
        .github
        .issues()
        .into_iter()
        .map(|it| format!("{} {} {}", it.title, it.labels.join(","), it.is_open))
        .collect();
    assert_eq!(
        issues[..2],
        [
            "[Goal] Large orders ship for free atdd,us/free-shipping true",
            "[US] free-shipping atdd,us/free-shipping true"
        ]
    );
    assert_eq!(
        issues[4],
        "[Scenario] At the threshold atdd,us/free-shipping,level/use-case,branch/limit,rule/R-02 false"
    );
    let (scenario, last) = (hub.topic(6), hub.topic(9));
    assert_eq!(
        (&*scenario.head, &*scenario.base, scenario.merged.is_some()),
        ("atdd/free-shipping/scenario-3", BRANCH, true)
    );
    assert!(
        hub.github
            .exchanges()
            .iter()
            .any(|it| it.request["draft"] == true && it.request["head"] == scenario.head)
    );
    assert_eq!(
        (&*last.head, &*last.base, last.is_open, last.is_draft),
        (BRANCH, "main", true, false)
    );
    assert_eq!(
        (
            hub.git(&["rev-parse", "main"]),
            scene.git(&["rev-parse", "main"]),
            hub.landed_on(BRANCH).len()
        ),
        (main.clone(), main, 3)
    );
    assert_holds(
        &hub.git(&["show", &format!("{BRANCH}:specs/free-shipping/verify.md")]),
        "VERDICT: OK",
    );
    scene.run(&["verify", &format!("main..{BRANCH}")]).exits(0);
    scene.run(&STORY).exits(0).says("finished already");

    let before = (scene.calls(), hub.git(&["rev-parse", BRANCH]));
    hub.fresh_clone().run(&STORY).exits(0);
    scene.run(&["watch", "9"]).exits(3).says("waits for a person to merge it");
    assert_eq!(
        ((scene.calls(), hub.git(&["rev-parse", BRANCH])), hub.said_on(9)),
        (before, String::new())
    );
    let tries = calls_of(scene, "qa");
    hub.push(BRANCH, "lib/other.sh", "");
    hub.fresh_clone().run(&STORY).exits(0);
    assert_eq!(calls_of(scene, "qa"), tries + 1, "other code is tried again");
    hub.github.merge_as_person(9);
    hub.fresh_clone().run(&STORY).exits(0).says("was merged in #9");
}

#[test]
fn an_issue_is_labelled_and_not_repeated_and_documents_are_read_and_not_written() {
    let scene = demo_scene(SCRIPT, r#"interview*) answer '{"questions": []}' ;;"#);
    scene.write("docs/PRD.md", "Ship for free.");
    let hub = Hub::around(scene, "");
    hub.github.add_issue("owner", "Free shipping", "For large orders.");
    approve(&hub.scene, &["story", "--issue", "1", "--sequential"]).exits(0);
    assert_holds(&hub.scene.prompt("interview", "", 1), "contradict none of them: docs/PRD.md");
    assert_eq!(
        (hub.topic(1).labels, hub.github.issues().len(), calls_of(&hub.scene, "foundation")),
        (vec!["atdd".into(), "us/free-shipping".into()], 5, 0)
    );
    let events = hub.scene.run(&["log", "--json"]).events();
    let calls = events.iter().filter(|it| {
        it["event"] == "agent-ended" || it["event"] == "job-started" && it["job"]["kind"] == "agent"
    });
    assert!(
        calls.collect::<Vec<_>>().windows(2).all(|pair| pair[0]["event"] != pair[1]["event"]),
        "one call at a time"
    );
}

#[test]
fn the_engine_itself_checks_the_gherkin() {
    let scene = specified(crate::scene(&[]));
    scene.write("specs/cart/total.feature", "# Rule: R-02\nFeature: Totals\n  Scenario: c\n    Given a cart\n    | 1 |\n    | 1 | 2 |\n");
    scene.run(&["story", "cart"]).exits(2).says("specs/cart has changes that are not committed");
    scene.commit("Break it");
    let mend = format!("printf '{}' >specs/cart/total.feature", feature("R-02", &["c"]));
    scene.agent(&format!(r#""gherkin  1") rm specs/cart/total.feature ;; gherkin*) {mend} ;;"#));
    scene.run(&["story", "cart"]).exits(3).says("R-02 has no scenario").says("Is this the story?");
    assert_holds(&scene.prompt("gherkin", "", 1), "specs/cart/total.feature, line");

    scene.git(&["switch", "--quiet", "atdd/cart/integration"]);
    scene.write("specs/cart/total.feature", &feature("R-02", &["c", "d"]));
    scene.commit("Add one");
    scene.run(&["answer", "approval", "ok"]).exits(0);
    scene.run(&["story", "cart"]).exits(3).says("R-02 d (e2e, limit)");
    assert!(!scene.has(".autoland/forge/issues"), "the approval was for the old text");
}

#[test]
fn a_fresh_clone_picks_up_and_an_escalated_scenario_makes_the_last_pull_request_a_draft() {
    let hub = Hub::around(specified(crate::scene(&[])), "");
    hub.scene.agent(&format!(r#"{LAUNCH} "green r-01-b "[123]) status done ;;"#));
    approve(&hub.scene, &["story", "cart", "--scenario", "r-01-a"]).exits(0);
    assert_eq!(
        (hub.landed_on("atdd/cart/integration"), hub.github.pulls().len()),
        (vec!["r-01-a".into()], 1)
    );

    hub.fresh_clone().run(&["story", "cart", "--jobs", "2"]).exits(1);
    let last = hub.github.pulls().pop().unwrap();
    assert!(last.is_draft && last.labels.contains(&"incomplete".into()));
    assert_holds(&last.body, "**Incomplete: 1 of 3 scenarios are not merged.**");
    assert_holds(
        &hub.git(&["show", "atdd/cart/integration:specs/cart/escalations.md"]),
        "**b** (issue 4): refused: no change",
    );

    hub.github.add_comment(4, "owner", "retry");
    hub.scene.run(&["story", "--slug", "cart", "--from-stage", "green"]).exits(0);
    assert_eq!(hub.landed_on("atdd/cart/integration"), ["r-01-a", "r-02-c", "r-01-b"]);
    assert_eq!(
        (calls_of(&hub.scene, "red"), hub.github.issues().len(), hub.github.pulls().len()),
        (4, 5, 4)
    );
    let last = hub.topic(last.number);
    assert!(
        !last.is_draft && !last.labels.contains(&"incomplete".into()) && last.comments.is_empty()
    );
    assert_holds(&last.body, "Closes #2");
}

#[test]
fn without_auto_merge_a_person_chooses_for_each_scenario() {
    let scene = specified(crate::scene(&[]));
    scene.agent(&format!(r#"{LAUNCH} "green r-01-b 2") echo changed >src/r-01-b; status done ;;"#));
    let command = ["story", "cart", "--no-auto-merge"];
    approve(&scene, &command).exits(3).says("merge|change|skip");
    scene.run(&["answer", "r-01-b", "change"]).exits(2).says("say what to change");
    for answer in
        [&["r-01-a", "merge"][..], &["r-01-b", "change", "other", "words"], &["r-02-c", "skip"]]
    {
        scene.run(&[&["answer"], answer].concat()).exits(0);
    }
    scene.run(&command).exits(3);
    assert_holds(&scene.prompt("green", "r-01-b", 2), "other words");
    assert_eq!(scene.landed_on("atdd/cart/integration"), ["r-01-a"]);
    scene.run(&["answer", "r-01-b", "merge"]).exits(0);
    scene.run(&command).exits(1).says("a person chose to skip it");
    assert_eq!(scene.git(&["show", "atdd/cart/integration:src/r-01-b"]), "changed");
    scene.run(&["retry", "r-02-c"]).exits(3);
    scene.run(&["answer", "r-02-c", "merge"]).exits(0);
    scene.run(&command).exits(0);
    assert_eq!(scene.git(&["status", "--porcelain", ".autoland"]), "");
}

#[test]
fn it_honours_another_tools_settings_and_issues_and_runs_single_stages() {
    let scene = crate::scene(&[]);
    scene.write("docs/specs/cart/context.md", CONTEXT);
    scene.write("docs/specs/cart/r-01.feature", &feature("R-01, R-02", &["a", "b"]));
    let issues = r#"{"parent": 1, "us": 2, "scenarios": {"first": {"issue": 3, "feature": "x/r-01.feature"}, "second": {"issue": 4, "feature": "x/r-01.feature"}}}"#;
    scene.write("docs/specs/cart/issues.json", issues);
    scene.write(".atdd-pipeline.json", "\u{feff}{\"commits\": \"plain\"}");
    let hub = Hub::around(scene, "");
    (0..4).for_each(|_| _ = hub.github.add_issue("owner", "Theirs", ""));
    hub.github.add_label(3, "atdd");
    let scene = &hub.scene;
    scene.run(&["story", "cart"]).exits(2).says(".atdd-pipeline.json:1").says("`plain`");
    scene.write(".atdd-pipeline.json", r#"{"paths": {"specs": "./docs/specs/", "tests": {"e2e": "tests/"}}, "commits": "conventional", "theirs": 1,
        "integration_branch_pattern": "us/<us-slug>", "auto_merge": {"merge_method": "merge"}}"#);
    hub.push("us/cart", "README.md", "Begun");
    hub.push("atdd/cart/scenario-3", "src/first", "");
    hub.git(&["branch", "--force", "us/cart", "atdd/cart/scenario-3~1"]);

    scene.run(&["story", "cart", "--stage", "sinc"]).exits(2).says("did you mean `sync`?");
    scene.run(&["story", "cart", "--branch", "main"]).exits(2).says("never merges into main");
    scene.run(&["story", "cart", "--scenario", "third"]).exits(1).says("These are: first, second.");
    scene
        .run(&["story", "cart", "--scenario", "second"])
        .exits(1)
        .says("#4 lacks the label `atdd`");
    hub.github.add_label(4, "atdd");
    scene.run(&["story", "cart", "--stage", "red"]).exits(0);
    assert_eq!(scene.states(), ["first landed", "second landed"]);
    assert_holds(
        &scene.prompt("red", "second", 1),
        "Tests at the level `e2e` go in tests.\nThe commit's subject follows Conventional",
    );
    assert_eq!(
        (
            hub.git(&["rev-list", "--merges", "--count", "us/cart"]),
            hub.github.issues().len(),
            hub.github.pulls().len()
        ),
        ("2".into(), 4, 2)
    );
    assert_eq!(
        hub.topic(5).head,
        "atdd/cart/scenario-3-2",
        "the branch that was there is left alone"
    );
    scene.run(&["story", "cart", "--stage", "final-pr"]).exits(0).says("Pull request:");
    assert_eq!(calls_of(scene, "launch"), 0);
}

#[test]
fn no_flag_gets_round_the_gate_and_a_later_edit_meets_it_again() {
    let hub = Hub::around(specified(crate::scene(&[])), "");
    let (scene, command) = (&hub.scene, ["story", "cart"]);
    scene
        .run(&["story", "cart", "--from-stage", "final-pr"])
        .exits(1)
        .says("has not been approved");
    scene.run(&["story", "cart", "--stage", "sync"]).exits(3).says("No reviewer has read it");
    scene.run(&["story", "cart", "--from-stage", "sync"]).exits(3);
    assert_eq!((hub.github.issues().len(), hub.github.pulls().len()), (0, 0));
    scene.run(&["answer", "approval", "ok"]).exits(0);
    scene.run(&["story", "cart", "--stage", "sync"]).exits(0);
    scene.run(&command).exits(0);

    let edited =
        feature("R-02", &["c"]).replace("Carts\n", "Carts\n  Background:\n    Given a shop\n");
    hub.push("atdd/cart/integration", "specs/cart/total.feature", &edited);
    scene.agent(&format!(r#"{LAUNCH} "red r-02-c 2") echo '[ -f src/shop ]' >tests/shop.sh; status done ;; "green r-02-c 2") echo >src/shop; status done ;;"#));
    approve(scene, &command).exits(0);
    assert_eq!(hub.landed_on("atdd/cart/integration"), ["r-01-a", "r-01-b", "r-02-c", "r-02-c"]);
}

#[test]
fn stories_that_begin_alike_have_their_own_folders() {
    let scene = crate::scene(&[]);
    let goals = [
        "As a registered customer I want to be able to pay",
        "As a registered customer I want to be able to leave",
        "支付",
        "退款",
    ];
    let branches = goals.map(|goal| {
        scene.run(&["story", goal, "--dry-run", "--json"]).json()["branch"].to_string()
    });
    assert_eq!(std::collections::BTreeSet::from(branches).len(), 4);
}

#[test]
fn on_a_terminal_it_asks_in_place() {
    let scene = demo_scene(SCRIPT, "");
    on_a_terminal(&scene, "init story", "svn\nlocal\n\n\n\ntests/\n\n\n\n\n\n\na[bot], b\n\n2\n\n")
        .exits(0)
        .says("That must be github or local");
    on_a_terminal(&scene, "init story", &format!("\n\n\n\n\n\ntests/ui{}", "\n".repeat(9)))
        .exits(0)
        .says("[local]");
    scene.run(&["init", "story"]).exits(0).says("Left as it is");
    let settings = r#"{"version":1,"tracker":{"kind":"local"},"paths":{"tests":{"use-case":"tests/","ui":"tests/ui"}},"auto_merge":{"bot_logins":["a[bot]","b"],"max_fix_iterations":2}}"#;
    assert_eq!(json_in(&scene, ".atdd-pipeline.json").to_string(), settings);

    on_a_terminal(&scene, "story Free shipping", "From\n50 euros\n\nmaybe\n\n")
        .exits(3)
        .says("use one of `ok`");

    on_a_terminal(&scene, "resume", "ok\n").exits(0).says("Landed 3 items");
}

#[test]
#[ignore = "run by `cargo xtask soak`"]
fn soak_a_kill_at_every_forge_call_of_a_story() {
    let hub = Hub::around(specified(crate::scene(&[])), "");
    hub.scene.run(&["story", "cart"]).exits(3);
    hub.scene.run(&["answer", "approval", "ok"]).exits(0);
    assert!(crate::backlog::survive_kills(&hub, &["story", "cart"], 1, |_| ()) > 100);
    assert_eq!(
        (
            hub.github.issues().len(),
            hub.github.pulls().len(),
            hub.landed_on("atdd/cart/integration").len()
        ),
        (5, 4, 3)
    );
    assert!(hub.github.pulls().iter().all(|pull| pull.comments.is_empty()));
    assert_eq!(hub.scene.status()["usage"]["agent_calls"], 17);
}
