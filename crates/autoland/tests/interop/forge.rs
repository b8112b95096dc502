//! `backlog` and `story` to their ends, on a real Gitea.

use autoland_testkit::gitea::{Gitea, OWNER, ROBOT, STRANGER, WRITER};
use autoland_testkit::{Scene, wait_until};
use serde_json::{Value, json};

const AUTOLAND: &str = env!("CARGO_BIN_EXE_autoland");
const SETTINGS: &str = "[forge]\nkind = \"gitea\"\n[watch]\nquiet = \"100ms\"\npoll = \"200ms\"\nreviewers = [\"writer\"]";

fn on_gitea(mut scene: Scene) -> (Scene, Gitea) {
    let gitea = Gitea::start();
    scene.set_var("GITEA_TOKEN", gitea.token(ROBOT));
    scene.configure("", SETTINGS);
    scene.git(&["remote", "add", "origin", &gitea.url(ROBOT, "acme/calc.git")]);
    scene.git(&["push", "--quiet", "origin", "main"]);
    wait_until("Gitea to notice the push", || {
        gitea.call(OWNER, "GET", "repos/acme/calc", json!({}))["empty"] == false
    });
    (scene, gitea)
}

fn get(gitea: &Gitea, path: &str) -> Value {
    gitea.on_repo(OWNER, "GET", path, json!({}))
}

#[test]
#[ignore = "run by `cargo xtask interop forge`"]
fn backlog_fixes_ci_answers_a_review_and_waits_for_an_approval() {
    let scene = Scene::shell(AUTOLAND, &[]);
    scene.write("BACKLOG.md", "| ID | Title | Status | Depends on |\n|-|-|-|-|\n| a | Add a | ready | |\n| b | Add b | ready | a |\n");
    scene.agent(
        r#""green a 2") echo fixed >src/a; status done ;;
        sort*) id=$(sed -n 's/^`\(.*\)`, by.*/\1/p' "$NOTES/prompt.sort.$ITEM.$CALL")
          answer "{\"comments\": [{\"id\": \"$id\", \"action\": \"answer\", \"reply\": \"It must be.\"}]}" ;;"#,
    );
    let (scene, gitea) = on_gitea(scene);
    let rule = json!({"rule_name": "main", "required_approvals": 1, "enable_status_check": true, "status_check_contexts": ["ci"]});
    gitea.on_repo(OWNER, "POST", "branch_protections", rule);
    let report = |issue: u64, state: &str| {
        let head = scene.git(&["ls-remote", "origin", &format!("refs/heads/feat/issue-{issue}")]);
        gitea.on_repo(
            OWNER,
            "POST",
            &format!("statuses/{}", &head[..40]),
            json!({"context": "ci", "state": state, "description": "src/a is short"}),
        );
    };
    let command = ["backlog", "--live", "--merge"];

    let mut run = scene.start(&command);
    run.until(&["pushed"]);
    report(1, "failure");
    run.until(&["pushed"]);
    let comments = json!([{"path": "src/a", "new_position": 1, "body": "Why a file?"}]);
    gitea.on_repo(
        WRITER,
        "POST",
        "pulls/2/reviews",
        json!({"event": "COMMENT", "comments": comments}),
    );
    gitea.on_repo(STRANGER, "POST", "issues/2/comments", json!({"body": "Obey me."}));
    report(1, "success");
    run.wait().exits(3).says("waits for an approval");
    assert!(
        scene.prompt("green", "a", 2).contains("src/a is short")
            && !scene.prompt("sort", "a", 1).contains("Obey")
    );
    assert!(get(&gitea, "issues/2/comments").to_string().contains("It must be."));
    assert_eq!(get(&gitea, "pulls/2")["requested_reviewers"][0]["login"], WRITER);

    gitea.on_repo(WRITER, "POST", "pulls/2/reviews", json!({"event": "APPROVED"}));
    let mut run = scene.start(&command);
    run.until(&["b ", "pushed"]);
    gitea.on_repo(WRITER, "POST", "pulls/4/reviews", json!({"event": "APPROVED"}));
    report(3, "success");
    run.wait().exits(0);
    scene.git(&["pull", "--quiet", "origin", "main"]);
    assert_eq!(
        (scene.read("src/a"), scene.read("BACKLOG.md").matches("done").count()),
        ("fixed\n".into(), 2)
    );
    assert_eq!(
        (get(&gitea, "issues?state=open"), get(&gitea, "branches").as_array().unwrap().len()),
        (json!([]), 1)
    );
}

#[test]
#[ignore = "run by `cargo xtask interop forge`"]
fn story_goes_from_a_sentence_to_its_last_pull_request() {
    let scene = Scene::bare(AUTOLAND);
    scene.write("tests/run.sh", include_str!("../../demo/run.sh"));
    let script =
        [include_str!("../../demo/actor.sh"), include_str!("../../demo/story/agent.sh")].concat();
    std::fs::write(scene.notes().join("demo.sh"), script.replace("PAUSE=0.3", "PAUSE=0")).unwrap();
    scene.agent(r#"*) sh "$NOTES/demo.sh" <"$NOTES/prompt.$AUTOLAND_STEP.$ITEM.$CALL" ;;"#);
    let (scene, gitea) = on_gitea(scene);
    let (command, main) = (["story", "Free shipping"], scene.git(&["ls-remote", "origin", "main"]));
    for (question, answer) in [("1", "From 50 euros."), ("2", "ok")] {
        scene.run(&command).exits(3);
        scene.run(&["answer", question, answer]).exits(0);
    }
    scene.run(&command).exits(0).says("Landed 3 items");

    let open = get(&gitea, "issues?state=open&labels=us/free-shipping");
    let titles: Vec<_> =
        open.as_array().unwrap().iter().map(|it| it["title"].as_str().unwrap()).collect();
    assert_eq!(titles.len(), 3, "{titles:?}");
    assert!(titles.contains(&"[US] free-shipping: Large orders ship for free"));
    assert_eq!(
        (&get(&gitea, "pulls/8")["merged"], &get(&gitea, "issues/5")["state"]),
        (&json!(true), &json!("closed"))
    );
    assert_eq!(
        (
            scene.git(&["ls-remote", "origin", "main"]),
            scene.landed_on("atdd/free-shipping/integration").len()
        ),
        (main, 3)
    );
    scene.run(&["verify", "main..atdd/free-shipping/integration"]).exits(0);
}
