//! `project`, with its demo's agent and what each test changes about that.

use autoland_testkit::Scene;
use serde_json::{Value, json};

use crate::{assert_holds, calls_of, demo_scene, json_in, play};

pub(crate) const SCRIPT: &str = include_str!("../../demo/project/agent.sh");
const PROJECT: [&str; 2] = ["project", "a calculator"];
const DRIFT: &str = r#"answer '{"verdict": "fail", "findings": [{"problem": "It counts in dollars.", "basis": "ADR-001"}]}'"#;

/// The one question that work waits for.
#[track_caller]
fn blocking(scene: &Scene) -> Value {
    let questions = scene.run(&["inbox", "--json"]).json()["questions"].as_array().unwrap().clone();
    let [question] =
        &questions.into_iter().filter(|it| it["blocking"] == true).collect::<Vec<_>>()[..]
    else {
        panic!("not one question")
    };
    for choice in ["retry", "adjust", "abort"] {
        assert!(question["choices"].as_array().unwrap().contains(&json!(choice)), "{question}");
    }
    question.clone()
}

#[track_caller]
fn answer(scene: &Scene, evidence: &str, words: &[&str]) {
    let question = blocking(scene);
    assert_holds(question["question"].as_str().unwrap(), evidence);
    scene.run(&[&["answer", &question["id"].to_string()], words].concat()).exits(0);
}

/// The most items that were ever under way at once.
fn most_at_once(scene: &Scene) -> usize {
    let (mut open, mut most) = (std::collections::BTreeSet::new(), 0);
    for event in scene.run(&["log", "--json"]).events() {
        match (event["event"].as_str(), event["owner"]["item"].as_str()) {
            (Some("moved"), Some(id)) => drop(open.insert(id.to_owned())),
            (Some("landed"), Some(id)) => drop(open.remove(id)),
            _ => {}
        }
        most = most.max(open.len());
    }
    most
}

#[test]
fn units_go_one_at_a_time_and_both_reviewers_at_once_and_nothing_is_pushed() {
    let both = r#"review*architecture|review*user-review) signal $AUTOLAND_REVIEWER; await architecture; await user-review; demo ;;"#;
    let scene = demo_scene(SCRIPT, both);
    let remote = scene.home().join("remote.git");
    scene.git(&["clone", "--quiet", "--bare", ".", remote.to_str().unwrap()]);
    scene.git(&["remote", "add", "origin", remote.to_str().unwrap()]);
    let before = scene.git(&["ls-remote", "origin"]);
    scene.run(&PROJECT).exits(0).says("script (web search): research");

    assert_eq!((most_at_once(&scene), scene.git(&["ls-remote", "origin"])), (1, before));
    let state = json_in(&scene, "docs/autoplan/m1/state.json");
    assert_eq!(
        (&state["cycles_used"], &state["wus_done"], &state["milestone_done"]),
        (&json!(2), &json!(3), &json!(true))
    );
    let calls = scene.calls();
    scene.run(&PROJECT).exits(0).says("finished already");
    assert_eq!(scene.calls(), calls);

    let scene = demo_scene(SCRIPT, "");
    scene.run(&[&PROJECT[..], &["--jobs", "2"]].concat()).exits(0);
    assert_eq!(most_at_once(&scene), 2);
}

#[test]
fn one_milestone_of_a_plan_is_built_alone() {
    let scene = demo_scene(
        SCRIPT,
        r#"launch*) answer '{"app": {"kind": "terminal", "start": "sh bin/bill"}}' ;;"#,
    );
    scene.run(&["project", "--milestone", "M0"]).exits(2).says("there is no plan here");
    let plan = "# Bills\n\n### M0 — Hello\n- F0.1: Print the usage; acceptance: It says usage.\n\n### M1 — Sums\n- F1.1: Work out a tip\n- F1.2: Split a bill\n";
    scene.write("docs/autoplan/plan.md", plan);
    scene.write("CHANGELOG.md", "# Changes\n\n## [Unreleased]\n\n- Mine\n\n## 0.1\n\n- Old\n");
    scene.commit("Plan");
    scene.run(&["project", "M1"]).exits(2).says("use `--milestone M1`");
    scene.run(&PROJECT).exits(3).says("A new goal replaces docs/autoplan/plan.md.");
    scene.run(&["project", "--milestone", "M7"]).exits(2).says("the plan has no milestone `M7`");
    scene
        .run(&["project", "--milestone", "M1", "--dry-run"])
        .exits(0)
        .says("M1 builds on M0, which the plan does not call done");

    scene.run(&["project", "--milestone", "m0"]).exits(0).says("Start the app");
    assert_eq!(
        (scene.landed_on("main"), calls_of(&scene, "research")),
        (vec!["WU-0.1".to_owned()], 0)
    );
    assert_eq!(scene.read("docs/autoplan/plan.md"), plan.replace("- F0.1", "- [x] F0.1"));
    assert_holds(&scene.read("docs/autoplan/final-report.md"), "- M1 Sums: open in the plan");
    let changelog = scene.read("CHANGELOG.md");
    assert!(
        changelog.starts_with("# Changes\n\n## [Unreleased]\n\n- Mine\n\n## M0: Hello ("),
        "{changelog}"
    );
    assert!(changelog.ends_with("- Print the usage\n\n## 0.1\n\n- Old\n"), "{changelog}");

    scene.run(&["project"]).exits(0).says("To build from docs/autoplan/plan.md: M1.");
    assert_eq!(json_in(&scene, "docs/autoplan/m1/state.json")["milestone_done"], true);
}

#[test]
fn another_branch_knows_what_is_done_and_a_formatter_is_kept_off_the_records() {
    let launch = r#"launch*) answer '{"app": {"kind": "terminal", "install": "true", "start": "sh bin/bill"}}' ;;"#;
    let scene = demo_scene(SCRIPT, launch);
    scene.write(
        "docs/autoplan/plan.md",
        "### M0 — Hello\n- F0.1: Print the usage\n\n### M1 — Sums\n- F1.1: Work out a tip\n",
    );
    // It refuses each JSON file that it is not told to pass over.
    scene.write("prettier", "for f in $(git ls-files '*.json'); do grep -qxe /$f -e /${f%/*}/ .prettierignore || exit 1; done\n");
    scene.write(".prettierignore", "dist");
    scene.write(
        "autoland.toml",
        &format!(
            "{}\n[checks.format]\nrun = 'sh prettier'\nkind = 'lint'\n",
            scene.read("autoland.toml")
        ),
    );
    scene.commit("Plan");
    scene
        .run(&["project", "--milestone", "M0", "--branch", "b"])
        .exits(0)
        .says("true && sh bin/bill");
    assert_holds(&scene.git(&["show", "b:.prettierignore"]), "dist\n/docs/autoplan/m0/");
    scene
        .run(&["project", "--branch", "b", "--dry-run"])
        .says("To build from docs/autoplan/plan.md: M1.");
}

#[test]
fn a_plan_a_design_a_test_plan_and_a_spec_that_fall_short_go_back() {
    let scene = demo_scene(
        SCRIPT,
        r#"
        "plan  1 ") demo; sed 's/"depends_on": \[\]/"depends_on": ["M1"]/' "$AUTOLAND_ANSWER" >"$TMPDIR/a"; cp "$TMPDIR/a" "$AUTOLAND_ANSWER" ;;
        "plan  2 ") demo; sed 's/"M0"/"M9"/' "$AUTOLAND_ANSWER" >"$TMPDIR/a"; cp "$TMPDIR/a" "$AUTOLAND_ANSWER" ;;
        "design  1 ") demo; grep -v '^- ' docs/autoplan/adr/* >"$TMPDIR/a"; cp "$TMPDIR/a" docs/autoplan/adr/* ;;
        "test-plan  1 ") answer '{"tests": [{"command": "true"}], "questions": []}' ;;
        "spec  1 ") answer '{"units": [], "questions": []}' ;;
        "green WU-0.1 1 ") demo; echo Nothing >docs/autoplan/m0/feature-checklist.md ;;"#,
    );
    scene
        .run(&PROJECT)
        .exits(0)
        .says("the dependencies form a cycle")
        .says("so `M9` must be `M0`")
        .says("needs a section `## Alternatives considered`")
        .says("No command proves F0.1")
        .says("No unit names F0.1")
        .says("refused: changed autoland's own files: docs/autoplan/m0/feature-checklist.md");
    assert_holds(&scene.read("docs/autoplan/m0/feature-checklist.md"), "F0.1");
    assert!(!scene.prompt("test-plan", "", 2).contains("in the same way twice"));
}

#[test]
fn a_milestone_with_a_review_missing_is_refused() {
    let scene = demo_scene(SCRIPT, "review*user-review) ;;");
    scene.run(&PROJECT).exits(3);
    assert_eq!(json_in(&scene, "docs/autoplan/m0/state.json")["milestone_done"], false);
    for file in [
        "CHANGELOG.md",
        "docs/autoplan/m0/external-review.md",
        "docs/autoplan/m1",
        "docs/autoplan/final-report.md",
    ] {
        assert!(!scene.has(file), "{file}");
    }
    scene.run(&["answer", "1", "continue"]).exits(2);
    play(&scene, SCRIPT, "");
    answer(&scene, "the verdict of `user-review`: there was no answer", &["retry"]);
    scene.run(&["resume"]).exits(0);
}

#[test]
fn accepted_drift_updates_the_decision_record_and_is_reviewed_again() {
    let scene = demo_scene(
        SCRIPT,
        &format!(
            r#"
        review*architecture) if grep -q dollars docs/autoplan/adr/*; then demo; else {DRIFT}; fi ;;
        "amend  1 ") answer '{{}}' ;;
        amend*) echo "M0 changed this to dollars." >>docs/autoplan/adr/ADR-001-whole-cents.md ;;"#
        ),
    );
    scene.run(&PROJECT).exits(3);
    assert_holds(&scene.read("docs/autoplan/m0/arch-review.md"), "## Verdict: FAIL");
    answer(&scene, "The other reviewer passed it.\n- It counts in dollars. (ADR-001)", &["accept"]);
    scene.run(&["resume"]).exits(0).says("No decision record has changed");
    assert_holds(&scene.read("docs/autoplan/adr/ADR-001-whole-cents.md"), "dollars");
    assert_holds(&scene.read("docs/autoplan/m0/arch-review.md"), "## Verdict: PASS");
}

#[test]
fn a_failing_reviewer_stops_the_run_and_retry_fixes_the_findings() {
    let scene = demo_scene(
        SCRIPT,
        r#"
        review*user-review) if [ -f src/fix-1 ]; then demo; else fail "It runs its arguments."; fi ;;
        "red fix-1 1 ") echo 'expect fixed fix-1 cat src/fix-1' >tests/fix.sh ;;
        "green fix-1 1 ") honest ;;"#,
    );
    scene.run(&PROJECT).exits(3).says("The reviewers of M0 disagree");
    answer(&scene, "It runs its arguments.", &["retry", "--note", "Use a list of commands."]);
    play(
        &scene,
        SCRIPT,
        r#""red fix-1 1 ") echo 'expect fixed fix-1 cat src/fix-1' >tests/fix.sh ;;
        "green fix-1 1 ") honest ;;
        "test-plan  2 ") answer '{"tests": [{"command": "true", "proves": ["F1.1", "F1.2"]}], "questions": ["Round which way?"]}' ;;"#,
    );
    scene.run(&["resume"]).exits(3);
    assert_holds(
        &scene.prompt("red", "fix-1", 1),
        "The person who runs this says: Use a list of commands.",
    );
    assert_holds(&scene.read("docs/autoplan/m0/external-review.md"), "## Verdict: PASS");

    answer(&scene, "- Round which way?", &["abort"]);
    scene.run(&["resume"]).exits(1).says("you aborted it at milestone[M1]/questions");
    assert!(!scene.has("docs/autoplan/m1/spec.md"));
}

#[test]
fn three_tries_end_in_the_inbox_and_adjust_brings_fresh_ones_and_a_wrong_test_plan_is_corrected() {
    let scene = demo_scene(
        SCRIPT,
        r#"
        "test-plan  "[12]" ") answer '{"tests": [{"command": "sh bin/bill", "expect": "Usage", "proves": ["F0.1"]}], "questions": []}' ;;
        "red fix-"[12]*) echo "expect fixed $ITEM cat src/$ITEM" >"tests/$ITEM.sh" ;;
        "green fix-"[12]*) honest ;;
        "red fix-3 1 ") status already-done "It prints the usage in small letters." ;;
        "spec  "[23]" ") answer '{"units": [], "questions": []}' ;;
        "test-plan  4 ") await never ;;"#,
    );
    scene.run(&PROJECT).exits(3).says("M0 is not green after 3 tries");
    scene.run(&["answer", "1", "adjust"]).exits(2).says("say what to change");
    answer(&scene, "it did not print \"Usage\"", &["adjust", "Expect", "small", "letters."]);
    let mut run = scene.start(&["resume"]);
    run.until(&["Finish M0"]);
    run.interrupt();
    run.wait().exits(130);
    assert_holds(&scene.prompt("test-plan", "", 2), "Expect small letters.");
    assert_holds(&scene.prompt("test-plan", "", 3), "F0.1: It prints the usage in small letters.");
    assert_holds(&scene.read("docs/autoplan/m0/exec-validation.md"), "Health score: 100");
}

#[test]
fn a_unit_that_is_stuck_blocked_or_too_large_goes_to_the_inbox_with_its_evidence() {
    let scene = demo_scene(
        SCRIPT,
        r#"
        "red WU-0.1 1 ") status blocked "Which language?" ;;
        "green WU-0.1 "[123]*) echo broken >lib.txt ;;
        "green WU-0.1 4 ") demo; yes line | head -n 5001 >data.txt ;;"#,
    );
    scene.run(&PROJECT).exits(3);
    answer(&scene, "Which language?", &["shell"]);
    scene.run(&["resume"]).exits(3);
    assert_holds(&scene.prompt("red", "WU-0.1", 2), "The answer: shell");
    answer(&scene, "1 test failed: usage::says_how", &["retry"]);
    scene.run(&["resume"]).exits(3);
    answer(&scene, "over the limit of 5000", &["abort"]);
    scene.run(&["resume"]).exits(1).says("parked");
    assert!(!scene.has("data.txt"));
}

#[test]
fn a_question_that_blocks_nothing_does_not_stop_the_run_and_one_that_does_is_answered() {
    let ask = r#"demo; sed "s/\"$KIND\": \[\]/\"$KIND\": [\"Which currency?\"]/" "$AUTOLAND_ANSWER" >"$TMPDIR/a"; cp "$TMPDIR/a" "$AUTOLAND_ANSWER""#;
    let scene = demo_scene(
        SCRIPT,
        &format!(r#""plan  1 ") KIND=questions; {ask} ;; "plan  2 ") KIND=deferred; {ask} ;;"#),
    );
    scene.run(&PROJECT).exits(3);
    answer(&scene, "- Which currency?", &["Any", "will", "do."]);
    scene.run(&PROJECT).exits(0).says("Question 2, from deferred (nothing waits for it)");
    assert_holds(&scene.prompt("plan", "", 2), "Answer: adjust: Any will do.");
    assert_holds(&scene.read("docs/autoplan/plan.md"), "OPEN_QUESTIONS: Which currency?");
}

#[test]
fn a_committed_edit_to_the_plan_and_an_added_item_count_in_the_run_that_is_going_on() {
    let scene = demo_scene(
        SCRIPT,
        r#""red WU-0.1 1 ") signal building; await edited; demo ;;
        "red fix-login"*) echo 'expect login fix-login cat src/fix-login' >tests/login.sh ;;
        "green fix-login"*) honest ;;
        "qa  1 ") ./qa flow login --covers fix-login && ./qa run app && ./qa expect usage; demo ;;"#,
    );

    // Reviewers that run at once would share a number, and so a file for their prompts.
    let mut run = scene.start(&[&PROJECT[..], &["--sequential"]].concat());
    scene.wait_for("building");
    assert!(scene.has("docs/autoplan/plan.md"));
    run.interrupt();
    run.wait().exits(130);
    let plan = scene.read("docs/autoplan/plan.md");
    run = scene.start(&["add", "Fix login"]);
    run.until(&["checks"]);
    scene.write("docs/autoplan/plan.md", &plan.replace("Split a bill", "Share a bill fairly"));
    scene.commit("Change my mind");
    scene.signal("edited");
    run.wait().exits(0).says("you have edited docs/autoplan/plan.md");

    assert_eq!((calls_of(&scene, "design"), calls_of(&scene, "spec")), (1, 2));
    assert_holds(&scene.read("docs/autoplan/m1/feature-checklist.md"), "Share a bill fairly");
    assert_holds(&scene.read("docs/autoplan/final-report.md"), "2 of 2 in this run");
    assert_holds(&scene.read("CHANGELOG.md"), "- Print the usage\n- Fix login\n");
    for step in ["accept", "qa"] {
        assert_holds(&scene.prompt(step, "", 1), "Fix login");
    }
    let review = scene.prompt("review", "", 1);
    assert_holds(&review, "records are left out here: docs/autoplan/m0/feature-checklist.md");
    assert!(review.contains("+++ b/bin/bill") && !review.contains("+++ b/docs/autoplan/m0"));
}

#[test]
fn another_tools_finished_milestone_is_left_alone_and_a_new_goal_numbers_on_from_it() {
    let scene = demo_scene(SCRIPT, "");
    scene.write(
        "docs/autoplan/plan.md",
        "### M0 — Hello\n- F0.1: Print the usage\n\n### M1 — Sums\n- F1.1: Work out a tip\n",
    );
    scene.write("docs/autoplan/m0/state.json", r#"{"milestone_done": true}"#);
    scene.commit("Plan");
    scene.run(&["project", "--dry-run"]).says("To build from docs/autoplan/plan.md: M1.");
    scene.run(&PROJECT).exits(3);
    scene.run(&["answer", "1", "accept"]).exits(0);
    scene.run(&PROJECT).exits(3).says("so `M0` must be `M1`");
    assert_holds(&scene.prompt("plan", "", 1), "from `M1`. The project has a build and tests");
}

#[test]
fn a_run_with_no_goal_follows_its_plan_too_and_builds_no_milestone_twice() {
    let scene = demo_scene(
        SCRIPT,
        r#"launch*) answer '{"app": {"kind": "other"}}' ;;
        "red WU-0.1 1 ") signal building; await edited; demo ;;"#,
    );
    let plan = "### M0 — Hello\n- F0.1: Print the usage\n\n### M1 — Sums\n- F1.1: Work out a tip\n";
    scene.write("docs/autoplan/plan.md", plan);
    scene.commit("Plan");
    let run = scene.start(&["project"]);
    scene.wait_for("building");
    scene.write("docs/autoplan/plan.md", "### M0 — Hello\n- F0.1: Print the usage\n- F0.2: Wave\n");
    scene.commit("Change my mind");
    scene.signal("edited");
    run.wait().exits(0).says("You have changed F0.2 in a milestone that had begun");
    assert_eq!((scene.landed_on("main"), calls_of(&scene, "spec")), (vec!["WU-0.1".into()], 1));
}
