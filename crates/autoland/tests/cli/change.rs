//! `change`, up to its deploy and after it.

use serde_json::json;

use crate::production::{CHANGE, DEPLOY, Production};
use crate::{assert_holds, calls_of};

const HARMLESS: &str =
    r#"tasks*) tasks summary1 '"src/app.py", "src/summary1", "src/other.py"' ;;"#;

fn asking() -> String {
    DEPLOY.replace("approve = false\n", "")
}

#[test]
fn claude_plans_and_codex_builds_unless_only_one_is_installed_or_the_user_says() {
    let scene = crate::scene(&[]);
    let cast = |settings: &str| {
        scene.write(
            "autoland.toml",
            &format!("{settings}\n[checks.test]\nrun = \"sh tests/run.sh\"\n"),
        );
        let plan = scene.run(&["change", "x", "--dry-run", "--json"]).json();
        let agent = |role: &str| {
            plan["agents"].as_array().unwrap().iter().find(|it| it["role"] == role).unwrap()["agent"].clone()
        };
        (
            json!(["plan", "plan-critic", "green", "review", "code-critic"].map(agent)),
            plan["notes"].to_string().contains("One agent"),
        )
    };
    scene.link_tool("codex", &scene.bin().join("cat"));
    assert_eq!(cast(""), (json!(vec!["codex"; 5]), true));
    scene.link_tool("claude", &scene.bin().join("cat"));
    assert_eq!(cast(""), (json!(["claude", "codex", "codex", "claude", "claude"]), false));
    assert_eq!(cast("agent = \"claude\""), (json!(vec!["claude"; 5]), true));
    let swapped = "[roles.planner]\nagent = \"codex\"\n[roles.builder]\nagent = \"claude\"\n[roles.code-critic]\nagent = \"claude\"";
    assert_eq!(cast(swapped), (json!(["codex", "claude", "claude", "codex", "claude"]), false));
}

#[test]
fn after_two_reviews_the_person_gets_both_positions() {
    let production = Production::new(
        DEPLOY,
        r#""plan  1") usual; sed -i.bak '$d' $plans/validation.md; rm $plans/*.bak ;;
        "review plan-critic "*) fail "It locks the table." ;;"#,
    );
    production.change().exits(3)
        .says("validation.md needs a section `## Rollback trigger`")
        .says("The reviewer (script):\n  - It locks the table.\n\n  The planner (script):\n  It is fine as it is.")
        .says("review-codex-round2.md\nNext: your answer: The planner and the reviewer still disagree");
    assert_eq!((production.reviews_by("plan-critic"), calls_of(&production, "tasks")), (2, 0));
    assert_holds(&production.note("last.plan-critic"), "It is fine as it is.");
    production.run(&["answer", "1", "accept"]).exits(0);
    production.change().exits(0);
    production.run(&["report"]).says("One agent, script, plays builder and planner");
}

#[test]
fn a_risky_path_in_the_plan_calls_both_teams_at_once_and_each_finding_must_be_answered() {
    let finding = |sources: &str, grade: &str| {
        format!(
            r#"{{"problem": "It fails.", "sources": [{sources}], "grade": "{grade}", "why": "So."}}"#
        )
    };
    let (first, second) = (finding(r#""P1""#, "should-fix"), finding(r#""B1""#, "acceptable"));
    let production = Production::new(
        &asking(),
        &format!(
            r#"
        "review red-team-"*) signal $AUTOLAND_REVIEWER; await red-team-planner; await red-team-builder; fail "By $AUTOLAND_REVIEWER." ;;
        "grade  1") answer '{{"findings": [{first}]}}' ;;
        grade*) answer '{{"findings": [{first}, {second}]}}' ;;
        "harden  1") printf '## Red team\n- RT-1.1: done\n' >>$plans/validation.md ;;
        harden*) echo '- RT-1.1: the smoke test counts the rows.' >>$plans/validation.md ;;"#
        ),
    );
    production
        .change()
        .exits(3)
        .says("B1 is among the `sources` of no finding")
        .says("needs a line `- RT-1.1: ...`");
    let file = production.read("plans/summary/red-team.md");
    assert_holds(&file, "Path rules match migrations/\\*.");
    assert_holds(&file, "| RT-1.1 | should-fix | one team (P1) |");
    assert!(!production.note("last.red-team-builder").contains("By red-team-planner"));
}

#[test]
fn the_real_diff_calls_the_red_team_and_the_reviewer_gets_what_deviations_leave_out() {
    let production = Production::new(
        &asking(),
        &format!(
            r#"{HARMLESS}
        "green summary1 "*) usual; echo 'migrations/1.up.sql holds the table.' >$plans/deviations.md ;;
        "review code-critic "*) (echo mine >>src/app.py) 2>/dev/null && signal edited
            if [ -f src/fix-1 ]; then pass; else fail "A name is misspelt."; fi ;;"#
        ),
    );
    production.change().exits(3).says("Deploy the commit");
    assert_holds(
        &production.note("last.red-team-planner"),
        "you are called because it changes migrations/1.down.sql, migrations/1.up.sql",
    );
    assert_holds(
        &production.read("plans/summary/review-claude.md"),
        "- Of those, not in deviations.md: migrations/1.down.sql, src/other.py\n",
    );
    assert_holds(
        &production.note("last.code-critic"),
        "- Changed, though not planned: migrations/1.down.sql, src/fix-1\n- Planned, though not changed: src/other.py\n",
    );
    assert_eq!(
        ["red-team-planner", "deploy-critic"].map(|reviewer| production.reviews_by(reviewer)),
        [1, 1]
    );
    assert_eq!(
        (production.landed_on("main"), production.notes().join("edited").exists()),
        (vec!["summary1".into(), "fix-1".into()], false)
    );
}

#[test]
fn a_harmless_change_gets_no_red_team_and_no_deploy_review_unless_the_user_asks() {
    let branches = format!("{HARMLESS} green*) honest; echo '# 42' >>src/app.py ;;");
    let production = Production::new(&asking(), &branches);
    production.change().exits(3).says("Deploy the commit");
    assert_eq!(
        ["red-team-planner", "deploy-critic"].map(|reviewer| production.reviews_by(reviewer)),
        [0, 0]
    );

    let production = Production::new(
        &format!("{}[inputs.change]\ndeploy_paths = [\"src/*.py\"]", asking()),
        &branches,
    );
    production
        .run(&[&CHANGE[..], &["--red-team"]].concat())
        .exits(3)
        .says("script (skills): deploy-critic");
    assert_holds(&production.read("plans/summary/red-team.md"), "You asked for it.");
    for platform in ["**GCP.**", "**AWS.**", "**Kubernetes.**"] {
        assert_holds(&production.note("last.deploy-critic"), platform);
    }
}

#[test]
fn a_risky_path_that_only_the_plans_text_names_calls_the_red_team() {
    let production = Production::new(
        &asking(),
        r#"plan*) usual; echo 'Drop it in `infra/iam.tf`.' >plans/summary/plan.md ;;
        tasks*) tasks summary1 '"src/summary1"' ;; green*) honest ;;"#,
    );
    production.change().exits(3);
    assert_holds(&production.read("plans/summary/red-team.md"), "infra/iam.tf");
}

#[test]
fn reviews_that_keep_failing_go_to_the_person_with_their_findings() {
    let production = Production::new(DEPLOY, r#""review code-critic "*) fail "It is slow." ;;"#);
    production
        .change()
        .exits(3)
        .says("back 4 times. A builder has now worked on these:\n  - It is slow.");
    production
        .run(&[&CHANGE[..], &["--from-stage", "deploy"]].concat())
        .exits(3)
        .says("`code-review` has not passed this code");
    assert_eq!(production.moves(), "");
}

#[test]
fn a_persons_edit_to_the_plan_makes_what_was_approved_stale() {
    let production = Production::new(&asking(), "");
    production.change().exits(3);
    production.run(&["answer", "1", "deploy"]).exits(0);
    production.write("plans/summary/plan.md", "My own plan\n");
    production.change().exits(2).says("you have edited plans/summary/plan.md");
    production.commit("Change the plan");
    production
        .change()
        .exits(3)
        .says("you have edited plans/summary/plan.md, so this runs again")
        .says("Question 2");
    assert_eq!(
        ["plan-critic", "smoke-critic", "code-critic"]
            .map(|reviewer| production.reviews_by(reviewer)),
        [2, 2, 2]
    );
    assert_eq!(
        (production.moves().as_str(), production.read("plans/summary/plan.md").as_str()),
        ("", "My own plan\n")
    );

    production.write(
        "scripts/smoke/summary.sh",
        &(production.read("scripts/smoke/summary.sh") + "# Mine\n"),
    );
    production.commit("Change the smoke test");
    production.run(&[&CHANGE[..], &["--from-stage", "deploy"]].concat()).exits(3);
    assert_eq!(
        ["plan-critic", "smoke-critic"].map(|reviewer| production.reviews_by(reviewer)),
        [2, 3]
    );
    production.run(&["answer", "2", "deploy"]).exits(2);
    production.run(&["answer", "3", "deploy"]).exits(0);
    production.change().exits(0);
}

#[test]
fn an_edit_that_is_committed_while_it_runs_is_seen_before_the_deploy() {
    let production = Production::new(
        DEPLOY,
        r#""review code-critic "*) signal reviewing; await edited; pass ;;"#,
    );
    let mut run = production.start(&CHANGE);
    production.wait_for("reviewing");
    run.interrupt();
    run.wait().exits(130);
    run = production.start(&CHANGE);
    run.until(&["carrying on"]);
    production.write("plans/summary/plan.md", "My own plan\n");
    production.commit("Change the plan");
    production.signal("edited");
    run.wait().exits(0).says("so this runs again");
    assert_eq!((production.reviews_by("plan-critic"), production.moves().as_str()), (2, "deploy"));
    assert_eq!(
        production
            .git(&["show", &format!("{}:plans/summary/plan.md", production.note("live/version"))]),
        "My own plan"
    );
}

#[test]
fn from_stage_goes_back_to_any_step_and_the_earlier_files_stay_in_history() {
    let production = Production::new(&asking(), "");
    production
        .run(&[&CHANGE[..], &["--from-stage", "deploy"]].concat())
        .exits(2)
        .says("would pass over the review `plan-review`");
    production.change().exits(3);
    production.run(&[&CHANGE[..], &["--from-stage", "smoke"]].concat()).exits(3);
    assert_eq!((calls_of(&production, "smoke"), calls_of(&production, "plan")), (2, 1));
    production.run(&["answer", "2", "adjust", "Add", "an", "index."]).exits(0);
    production.change().exits(3);
    assert_holds(&production.prompt("plan", "", 2), "Add an index.");
    production.run(&[&CHANGE[..], &["--from-stage", "plan"]].concat()).exits(3);
    let history = production.git(&["log", "--format=", "--patch", "--", "plans/summary/plan.md"]);
    assert!((1..=3).all(|version| history.contains(&format!("+Plan {version}"))), "{history}");
    assert!(
        production.has("plans/summary/review-codex-round1.md")
            && production.has("plans/summary/review-codex-round3.md")
    );
}

#[test]
fn the_retrospective_sees_only_the_files_and_must_give_its_evidence() {
    let production = Production::new(DEPLOY, "");
    let project = production.project();
    production.act(&format!(r#""retrospective  1") scores 2 ;;
        retrospective*) ls -A >"$NOTES/seen"; cat {project:?}/src/app.py >>"$NOTES/seen"; scores 2 "Ask about old data." ;;"#));
    production
        .change()
        .exits(0)
        .says("Plan Quality is under 4, so it needs an impact and a suggestion");
    assert_eq!(production.note("seen"), "deploy\nplans\nruns\nscripts\n");
    assert!(!production.prompt("retrospective", "", 2).contains("add a summary"));
    let evaluation = production.read("plans/summary/evaluation.md");
    assert_holds(&evaluation, "## Plan Quality: 2\n");
    assert_holds(&evaluation, &format!(" {} agent calls, cost unknown", production.calls().len()));
    assert_eq!(production.git(&["ls-files", "runs/rollup*"]), "");
}

fn with_evaluations(count: usize, seconds: u64, branches: &str) -> Production {
    let production = Production::new(DEPLOY, branches);
    for number in 0..count {
        let scores =
            [json!({ "axis": "Plan Quality", "score": 3, "suggestion": "Ask about old data." })];
        production.write(
            &format!("plans/old-{number}/evaluation.json"),
            &json!({ "id": format!("old-{number}@1"), "seconds": seconds, "scores": scores })
                .to_string(),
        );
    }
    production.commit("Evaluate earlier changes");
    production
}

#[test]
fn ten_evaluations_turn_a_repeated_suggestion_into_a_proposal_that_the_user_accepts() {
    let production = with_evaluations(
        9,
        u64::from(u32::MAX),
        r#"
        "patterns  1") answer '{"repeated": [{"suggestion": "Ask.", "evaluations": ["old-1@1", "old-1@1"]}]}' ;;
        patterns*) answer '{"repeated": [{"suggestion": "Ask about old data.", "evaluations": ["old-1@1", "old-2@1"]}]}' ;;
        proposal*) folder=$(grep -o 'runs/rollup-[0-9]*' "$NOTES/last.proposal" | head -n 1)/prompts; mkdir -p $folder
            "$AUTOLAND_PROGRAM" workflows --prompt change-plan >$folder/change-plan.md
            if [ $CALL = 1 ]; then echo '{{ nonsense }}'; else echo 'Ask what old data looks like.'; fi >>$folder/change-plan.md ;;"#,
    );
    let ended = production.change();
    ended.exits(0).says("needs the ids of two evaluations");
    assert_holds(&production.prompt("proposal", "", 2), "unknown name `nonsense`");
    assert_holds(
        &production.read(&production.git(&["ls-files", "runs/rollup-??????.md"])),
        "| Plan Quality | 3.2 | 3 | 9 |",
    );
    assert!(!production.has(".autoland"), "nothing changes until the user accepts");

    let accept = ended.stdout.lines().find_map(|line| line.split_once("to accept it: ")).unwrap().1;
    assert!(
        production
            .command(production.bin().join("sh"))
            .args(["-c", accept])
            .status()
            .unwrap()
            .success()
    );
    production.run(&["workflows", "--prompt", "change-plan"]).says("Ask what old data looks like.");
    production.run(&[&CHANGE[..], &["--from-stage", "evaluations"]].concat()).exits(0);
    assert_eq!(
        calls_of(&production, "patterns"),
        2,
        "what has been rolled up does not count again"
    );
}

#[test]
fn a_month_brings_a_roll_up_too() {
    let production = with_evaluations(1, 0, r#"patterns*) answer '{"repeated": []}' ;;"#);
    production.change().exits(0).says("Step: 8. Roll-up");
    assert_holds(
        &production.read(&production.git(&["ls-files", "runs/rollup-*"])),
        "## Repeated suggestions\n\nNone.",
    );
}
