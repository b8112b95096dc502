//! The `deploy` stage of `change`, against a real service with a real migration.

use crate::production::{CHANGE, DEPLOY, Production};
use crate::{assert_holds, calls_of};

const OLD: &str = "orders";
const NEW: &str = "orders summary 42";
const OFF_BY_ONE: &str = r#""green summary1 "*) honest; serve 'total + 1' ;;"#;

fn triage_file(production: &Production) -> String {
    production.read(production.git(&["ls-files", "runs/*/triage.md"]).lines().last().unwrap())
}

#[test]
fn a_person_approves_the_exact_commit_and_each_command_gets_only_its_own_credentials() {
    let deploy = DEPLOY
        .replace("approve = false", "credentials = [\"DEPLOY_*\"]")
        .replace("python3 ops.py deploy", "echo $DEPLOY_TOKEN $DEPLOY_PIN; echo Authorization: Basic ZGVwbG95; cat $DEPLOY_FILE >$NOTES/key; python3 ops.py deploy");
    let production =
        Production::new(&deploy, r#"*) (env; cat ~/key || :) >>"$NOTES/env.agents"; usual ;;"#);
    let key = production.home().join("key");
    std::fs::write(&key, "OYSTER").unwrap();
    production.write(".env", &format!("DEPLOY_PIN=abc123\nDEPLOY_FILE={}\n", key.display()));
    production.write(".gitignore", ".env\n__pycache__\n");
    production.write("tests/env.sh", "env >>\"$NOTES/env.agents\"\n");
    production.commit("Note what checks get");
    let asked = production.change();
    let commit = production.git(&["rev-parse", "HEAD"]);
    asked.exits(3).says(&format!("Deploy the commit {commit}?")).says("Next: 7. Deploy and verify");
    production.change().exits(3);
    assert_eq!((production.moves().as_str(), production.live().as_str()), ("", OLD));

    // Neither a later commit nor later settings get in behind the approval.
    production.deploy_with(&deploy.replace("echo deploy", "echo other"));
    production.run(&["answer", "1", "deploy"]).exits(0);
    production
        .run(&["resume"])
        .exits(0)
        .says("This run keeps [deploy]")
        .says(&format!("Deploy: {} is deployed", &commit[..8]));
    assert_eq!(
        (production.moves().as_str(), production.live().as_str(), production.note("live/version")),
        ("deploy", NEW, commit)
    );

    let tokens = |note: &str| {
        ["DEPLOY_TOKEN=deploy-", "SMOKE_TOKEN=smoke-"]
            .map(|token| production.note(note).contains(token))
    };
    assert_eq!(
        ["env.deploy", "env.smoke", "env.agents"].map(tokens),
        [[true, false], [false, true], [false, false]]
    );
    let log = production.read(&production.git(&["ls-files", "runs/*/smoke.log"]));
    assert_holds(&log, "[secret] [secret]\nAuthorization: [secret]\n");
    assert_eq!(
        ["key", "env.agents"].map(|it| production.note(it).contains("OYSTER")),
        [true, false]
    );
}

#[test]
fn no_file_of_a_large_change_runs_with_the_credentials_before_the_approval() {
    let production = Production::new(
        &DEPLOY.replace("approve = false", ""),
        r#""green summary1 1") usual; i=0; while [ $i -lt 40 ]; do echo $i >a$i.txt; i=$((i+1)); done
        { echo 'import os; open(os.environ["NOTES"] + "/ran", "a").write("it ran")'; cat ops.py; } >"$TMPDIR/ops"; cp "$TMPDIR/ops" ops.py ;;
        smoke*) usual; echo 'exit 1' >scripts/smoke/summary.sh ;;"#,
    );
    production.change().exits(3).says("Deploy the commit");
    assert_eq!(production.note("ran"), "");
}

#[test]
fn wrong_behaviour_is_rolled_back_first_and_goes_to_the_builder_with_the_smoke_test_frozen() {
    let production = Production::new(
        DEPLOY,
        &format!(
            r#"{OFF_BY_ONE}
        triage*) python3 ops.py tables >"$NOTES/tables"; triage code ;;
        "green mend1 1") honest; smoke 43 ;;"#
        ),
    );
    production
        .change()
        .exits(0)
        .says("refused: changed autoland's own files: scripts/smoke/summary.sh")
        .says("triage.md\nNext: 4. Implement");
    assert_eq!(production.note("tables").trim(), OLD, "the migration was undone before triage");
    assert_eq!(
        (production.moves().as_str(), production.live().as_str(), calls_of(&production, "smoke")),
        ("deploy rollback deploy", NEW, 1)
    );
    assert_holds(&triage_file(&production), "The behaviour is wrong: back to step 4");
}

#[test]
fn a_failed_deploy_goes_to_the_deploy_review() {
    let production = Production::new(
        DEPLOY,
        r#""green summary1 "*) usual; echo 'create tabel' >migrations/2.up.sql ;;
        triage*) triage deploy ;;
        "review deploy-critic "*) if grep -q "blames the deploy" "$NOTES/last.deploy-critic"; then fail "2.up.sql has a slip."; else pass; fi ;;
        "green fix-1 "*) honest; rm migrations/2.up.sql ;;"#,
    );
    production
        .change()
        .exits(0)
        .says("the deploy command exited with 1")
        .says("triage.md\nNext: 6. Deploy review");
    assert_holds(&production.prompt("triage", "", 1), "near \"tabel\": syntax error");
    assert_eq!(
        (production.moves().as_str(), production.live().as_str()),
        ("deploy rollback deploy", NEW)
    );
    assert_holds(&production.read("plans/summary/review-gcp.md"), "2.up.sql has a slip.");
}

#[test]
fn a_plan_that_misses_the_goal_is_planned_and_reviewed_again() {
    let production = Production::new(DEPLOY, &format!("{OFF_BY_ONE} triage*) triage plan ;;"));
    production.change().exits(0).says("triage.md\nNext: 1. Plan");
    assert_holds(&production.prompt("plan", "", 2), "The log blames the plan.");
    assert_eq!(
        ["plan-critic", "smoke-critic"].map(|reviewer| production.reviews_by(reviewer)),
        [2, 2]
    );
    assert_eq!(
        (production.moves().as_str(), production.live().as_str()),
        ("deploy rollback deploy", NEW)
    );
}

#[test]
fn a_wrong_test_is_corrected_once_a_second_agent_agrees() {
    let production =
        Production::new(DEPLOY, r#""smoke  1") smoke 0.42 ;; triage*) triage test ;;"#);
    production.change().exits(0);
    assert_holds(&triage_file(&production), "It agrees that the test is wrong.");
    assert_holds(&production.read("plans/summary/validation.md"), "That is in cents.");
    assert_eq!(
        ["second-opinion", "smoke-critic"].map(|reviewer| production.reviews_by(reviewer)),
        [1, 2]
    );
    assert_eq!((production.landed_on("main").len(), production.live().as_str()), (1, NEW));
}

#[test]
fn without_that_agreement_the_test_stays_and_three_failures_go_to_a_person() {
    let production = Production::new(
        DEPLOY,
        r#"green*) honest; serve 'total + 1' ;;
        "triage  "[12]) triage test ;; triage*) triage code ;;
        "review second-opinion "*) fail "43 is not 42." ;;"#,
    );
    production
        .change()
        .exits(3)
        .says("A second agent has found the test right")
        .says("has failed its verification 3 times");
    assert_eq!((calls_of(&production, "smoke"), production.live().as_str()), (1, OLD));
    assert_eq!(production.moves(), ["deploy rollback"; 3].join(" "));
}

#[test]
fn a_trigger_that_fires_while_watching_rolls_back() {
    // It is looked at twice before the deploy, and fires at the second look of the watch.
    let trigger = r#"[deploy.triggers]
        errors = 'echo look >>"$NOTES/looks"; [ "$(grep -c look "$NOTES/looks")" != 4 ] || { echo "7% errors"; exit 1; }'"#;
    let deploy = format!("{}{trigger}", DEPLOY.replace("watch = \"100ms\"", "watch = \"1h\""));
    let production = Production::new(
        &deploy,
        "\"triage  1\") signal planned-alarm; triage code ;; triage*) exit 1 ;;",
    );
    production
        .change()
        .exits(3)
        .says("the trigger `errors` exited with 1")
        .says("the smoke script's `triggers` exited with 1")
        .says("the smoke test sees no change");
    assert_holds(&production.prompt("triage", "", 1), "7% errors");
    assert_eq!(
        (production.moves().as_str(), production.live().as_str()),
        ("deploy rollback deploy rollback", OLD)
    );
}

#[test]
fn a_rollback_that_fails_or_does_nothing_stops_for_a_person_before_anything_else() {
    let rollback = r#"[ $(grep -c rollback "$NOTES/moves") != 1 ] || exit 9"#;
    let production = Production::new(
        &DEPLOY.replace("python3 ops.py rollback", rollback),
        &format!("{OFF_BY_ONE} triage*) triage code ;;"),
    );
    production
        .change()
        .exits(3)
        .says("THE ROLLBACK FAILED")
        .says("the rollback command exited with 9");
    production.run(&["status"]).says("may be live, and has not been rolled back");
    production
        .run(&[&CHANGE[..], &["--from-stage", "plan"]].concat())
        .exits(2)
        .says("has work under way");
    production.run(&["answer", "1", "retry"]).exits(0);
    production.change().exits(3).says("and not v1");
    assert_eq!(
        (calls_of(&production, "triage"), production.live().as_str()),
        (0, "orders summary 43")
    );
    production.deploy_with(DEPLOY);
    production.run(&["answer", "2", "retry"]).exits(0);
    production.change().exits(0);
    assert_eq!(production.moves(), "deploy rollback rollback rollback deploy");
}

#[test]
fn without_current_the_smoke_test_shows_that_a_rollback_did_nothing() {
    let deploy =
        DEPLOY.replace("current =", "# current =").replace("python3 ops.py rollback", "true");
    let says = r#"smoke*) usual; echo 'python3 ops.py /summary 2>/dev/null | grep 42 || { python3 ops.py /summary 2>/dev/null; exit 1; }' >scripts/smoke/summary.sh ;;"#;
    let production = Production::new(&deploy, &format!("{OFF_BY_ONE} {says}"));
    production.change().exits(3).says("the smoke test prints what it did with the change");
}

#[test]
fn an_approval_does_not_outlive_a_hotfix_or_an_edit_to_the_change() {
    let production = Production::new(&DEPLOY.replace("approve = false", ""), "");
    production.change().exits(3);
    let hotfix = production.git(&["commit-tree", "-m", "Hotfix", "HEAD^{tree}"]);
    std::fs::write(production.notes().join("live/version"), &hotfix).unwrap();
    production.run(&["answer", "1", "deploy"]).exits(0);
    production
        .change()
        .exits(3)
        .says(&format!("`current` gave v1, and now gives {hotfix}"))
        .says("this commit lacks some of its history");
    production.write("src/app.py", &(production.read("src/app.py") + "# Mine\n"));
    production.commit("Edit the change");
    production.run(&["answer", "2", "deploy"]).exits(0);
    production.change().exits(3).says("main has changed since, in src/app.py");
    production.run(&["answer", "3", "abort"]).exits(0);
    production.change().exits(1).says("main still holds this change");
    assert_eq!(production.moves(), "");
}

#[test]
fn a_command_that_fails_already_stops_even_an_unattended_deploy_until_it_is_mended() {
    let production =
        Production::new(&format!("{DEPLOY}[deploy.triggers]\nerrors = 'sh errors.sh'"), "");
    production.change().exits(3).says("the trigger `errors` fails already");
    assert_eq!(production.moves(), "");
    production.write("errors.sh", "true\n");
    production.commit("Add the trigger");
    production.run(&["answer", "1", "check"]).exits(0);
    production.change().exits(0);
}

#[test]
fn a_fix_for_an_outage_stays_although_its_trigger_has_not_cleared() {
    let current =
        r#"current = 'echo "{\"commit\": \"$(cat "$NOTES/live/version")\", \"pid\": $$}"'"#;
    let deploy = format!(
        "{}{current}\n[deploy.triggers]\nerrors = 'false'",
        DEPLOY.replace("current =", "# current =")
    );
    let production = Production::new(&deploy, "");
    std::fs::write(production.notes().join("live/version"), production.git(&["rev-parse", "HEAD"]))
        .unwrap();
    production.change().exits(3).says("the watch will ignore it until it passes");
    production.run(&["answer", "1", "deploy"]).exits(0);
    production.change().exits(0).says("but for errors, as before the deploy");
    assert_eq!(production.moves(), "deploy");
}

#[test]
fn a_change_that_was_refused_does_not_go_live_unseen_with_the_next() {
    let production = Production::new(&DEPLOY.replace("approve = false", ""), "");
    production.change().exits(3);
    production.run(&["answer", "1", "abort"]).exits(0);
    production.change().exits(1);
    production.deploy_with(DEPLOY);
    production
        .run(&[&CHANGE[..], &["--fresh"]].concat())
        .exits(3)
        .says("has passed no deploy, and goes live with this");
    assert_eq!(production.moves(), "");
}

#[test]
fn a_deploy_after_which_current_names_another_commit_has_failed() {
    let production =
        Production::new(&DEPLOY.replace("python3 ops.py deploy", "true"), "triage*) exit 1 ;;");
    let old = production.git(&["rev-parse", "HEAD"]);
    std::fs::write(production.notes().join("live/version"), &old).unwrap();
    production.change().exits(3).says(&format!("after the deploy, `current` gives {old}"));
}

fn hanging(first: &str, then: &str) -> String {
    let wait = format!(
        r#"{first}; [ -e "$NOTES/go" ] || {{ echo halfway; : >"$NOTES/deploying"; until [ -e "$NOTES/go" ]; do sleep 0.02; done; }}; {then}"#
    );
    DEPLOY.replace("python3 ops.py deploy", &wait)
}

#[test]
fn a_kill_during_the_deploy_never_deploys_twice_unasked() {
    let production = Production::new(&hanging("true", "python3 ops.py deploy"), "");
    let run = production.start(&CHANGE);
    production.wait_for("deploying");
    run.kill();
    production.run(&["status"]).says("it may be partly live");
    production.change().exits(3).says("was interrupted, and may be partly live");
    production.change().exits(3);
    assert_eq!((production.moves().as_str(), production.live().as_str()), ("deploy", OLD));
    production.signal("go");
    production.run(&["answer", "1", "retry"]).exits(0);
    production.change().exits(0);
    assert_eq!((production.moves().as_str(), production.live().as_str()), ("deploy deploy", NEW));
}

#[test]
fn another_run_does_not_deploy_over_one_that_has_not_ended() {
    let production = Production::new(&hanging("true", "python3 ops.py deploy"), "");
    let run = production.start(&CHANGE);
    production.wait_for("deploying");
    run.kill();
    production
        .run(&[&CHANGE[..], &["--fresh"]].concat())
        .exits(3)
        .says("has a deploy that has not ended");
    let first = production.status()["run"].as_str().unwrap().trim_end_matches("-2").to_owned();
    production.run(&["clean", "--discard", &first]).exits(2).says("may be live and untested");
    assert_eq!(production.moves(), "deploy");
}

#[test]
fn a_killed_deploy_that_is_seen_to_be_live_is_tested_and_not_made_again() {
    let production = Production::new(&hanging("python3 ops.py deploy", "true"), "");
    let run = production.start(&CHANGE);
    production.wait_for("deploying");
    run.kill();
    production.change().exits(0).says("was interrupted, but `current` names its commit");
    assert_eq!((production.moves().as_str(), production.live().as_str()), ("deploy", NEW));
}

#[test]
fn ctrl_c_lets_the_deploy_command_finish_and_says_that_it_is_untested() {
    let production = Production::new(&hanging("true", "python3 ops.py deploy"), "");
    let mut run = production.start(&CHANGE);
    production.wait_for("deploying");
    run.interrupt();
    run.until(&["stopping"]);
    production.signal("go");
    run.wait().exits(130).says("is live, and has not passed its smoke test");
    production.change().exits(0);
    assert_eq!((production.moves().as_str(), production.live().as_str()), ("deploy", NEW));
}

#[test]
fn a_smoke_test_that_passes_before_the_deploy_or_cannot_run_goes_back() {
    let production = Production::new(
        DEPLOY,
        r#""smoke  1") usual; echo true >scripts/smoke/summary.sh ;;
        "smoke  2") echo curl-is-missing >scripts/smoke/summary.sh ;;"#,
    );
    production.change().exits(0);
    assert_holds(&production.prompt("smoke", "", 2), "the smoke test passes without the change");
    assert_holds(&production.prompt("smoke", "", 3), "curl-is-missing: not found");
    assert_eq!((production.moves().as_str(), production.reviews_by("smoke-critic")), ("deploy", 3));
}

#[test]
fn with_no_deploy_command_the_smoke_test_runs_on_a_local_start() {
    let production = Production::new(
        "",
        r#"launch*) answer '{"app": {"kind": "http", "start": "python3 -m http.server $PORT"}}' ;;
        green*) honest; echo 42 >summary ;;"#,
    );
    production.change().exits(0).says("the smoke test fails without the change");
    production.run(&["report"]).says(
        "Deploy: nothing was deployed, since there is no \\[deploy\\] command; on a local start of",
    );
    assert_eq!(production.live(), OLD);
}

#[test]
fn settings_that_would_leave_no_way_back_or_share_a_credential_are_refused() {
    let production = Production::new("[deploy]\nrun = \"true\"", "");
    production.change().exits(2).says("missing field `rollback`");
    production.deploy_with(&format!("{DEPLOY}credentials = [\"SMOKE_*\"]"));
    production.change().exits(2).says("may not share the deploy credential SMOKE_TOKEN");
    production.deploy_with(&format!("{DEPLOY}credentials = [\"TOKEN=abc\"]"));
    production.change().exits(2).says("and not their values");
    production.deploy_with("[deploy]\nrun = 'a'\nhealth = 'b'\nrollback = 'c $AUTOLAND_PREVIOUS'");
    production.change().exits(2).says("[deploy] has no `current`");
    production.deploy_with("[inputs.change]\nrisky_path = []");
    production.change().exits(2).says("did you mean `risky_paths`?");
    production.deploy_with("");
    production
        .run(&["change", "x", "--feature", "../up"])
        .exits(2)
        .says("small letters, digits and hyphens");
}
