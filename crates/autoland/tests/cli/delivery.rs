//! From the run's branch to the user's, with their own work left alone.

use autoland_testkit::{Running, Scene, item};

use crate::{AUTOLAND, assert_holds, scene};

/// Starts a build of `a`, which waits in green for `signal go`.
fn paused_in_green(scene: &Scene) -> Running {
    scene.agent(r#""green a 1") honest; echo theirs >>src/old; signal green; await go ;;"#);
    let build = scene.start(&["build", "--from", "features.json"]);
    scene.wait_for("green");
    build
}

#[test]
fn uncommitted_work_is_neither_lost_nor_committed() {
    let scene = scene(&["a"]);
    scene.write("src/old", "stashed\n");
    scene.git(&["stash"]);
    scene.write("src/old", "edited\n");
    scene.write("staged", "staged\n");
    scene.git(&["add", "staged"]);
    scene.write("untracked", "untracked\n");
    scene.build().exits(0).says("Agents do not see your uncommitted changes to 3 files");

    assert_eq!(scene.git(&["status", "--porcelain"]), " M src/old\nA  staged\n?? untracked");
    assert_eq!(scene.read("src/old"), "edited\n");
    assert_eq!(
        scene.git(&["show", "--format=", "--name-only"]),
        "features.json\nsrc/a\ntests/a.sh"
    );
    assert_eq!(scene.git(&["show", "stash:src/old"]), "stashed");
}

#[test]
fn edits_in_the_way_change_nothing_and_the_same_command_finishes_later() {
    let scene = scene(&["a"]);
    let build = paused_in_green(&scene);
    scene.write("src/old", "mine\n");
    scene.signal("go");
    build
        .wait()
        .exits(1)
        .says("your uncommitted edits to src/old")
        .says("git merge --ff-only --autostash autoland/");
    assert_eq!((scene.read("src/old"), scene.has("src/a")), ("mine\n".into(), false));
    assert_eq!(scene.landed_on("main"), [""; 0]);

    scene.git(&["checkout", "src/old"]);
    scene.build().exits(0);
    assert_eq!((scene.landed_on("main"), scene.calls().len()), (vec!["a".into()], 3));
}

#[test]
fn an_ignored_file_is_not_overwritten_and_the_printed_command_works() {
    let scene = scene(&["a"]);
    let build = paused_in_green(&scene);
    scene.write("src/a", "mine\n");
    scene.write(".git/info/exclude", "");
    scene.signal("go");
    let mut build = build;
    build.until(&["Next:"]);
    let command = build.next_line().unwrap().replace("finish the job", "");
    build.wait().exits(1).says("it would overwrite your untracked src/a");

    scene.write(".git/info/exclude", "src/a\n");
    scene.build().exits(1);
    assert_eq!(scene.read("src/a"), "mine\n");
    assert!(
        scene.command("/bin/sh").args(["-c", &command]).output().unwrap().status.success(),
        "{command}"
    );
    assert_eq!([scene.read("src/a"), scene.read("src/a.mine")], ["a\n", "mine\n"]);
    scene.build().exits(0);
}

#[test]
fn commits_made_during_the_run_are_merged_and_checked() {
    let scene = scene(&["a"]);
    let build = paused_in_green(&scene);
    scene.write("tests/mine.sh", "exit 1 # not written yet\n");
    scene.commit("My own work");
    scene.signal("go");
    build.wait().exits(0);

    assert!(scene.has("src/a") && scene.has("tests/mine.sh"));
    assert_eq!(scene.git(&["status", "--porcelain"]), "");
    let tree = scene.git(&["rev-parse", "main^{tree}"]);
    assert_holds(
        &scene.git(&["log", "-1", "--format=%B"]),
        &format!("Autoland-Checked: test on tree {tree}"),
    );
}

#[test]
fn commits_that_clash_with_what_landed_keep_it_off_the_branch() {
    for (path, text, why) in [
        ("src/old", "mine\n", "conflict with it in src/old"),
        ("tests/mine.sh", "[ ! -f src/a ]", "1 test failed: mine"),
    ] {
        let scene = scene(&["a"]);
        let build = paused_in_green(&scene);
        scene.write(path, text);
        scene.commit("My own work");
        let mine = scene.git(&["rev-parse", "main"]);
        scene.signal("go");
        build.wait().exits(1).says(why).says("git merge autoland/");
        assert_eq!(scene.git(&["rev-parse", "main"]), mine);
    }
}

#[test]
fn a_user_who_switches_branch_keeps_their_checkout() {
    let scene = scene(&["a"]);
    let build = paused_in_green(&scene);
    scene.git(&["switch", "--create", "elsewhere"]);
    scene.signal("go");
    build.wait().exits(0);
    assert_eq!(scene.landed_on("main"), ["a"]);
    assert_eq!((scene.git(&["status", "--porcelain"]), scene.has("src/a")), (String::new(), false));
}

#[test]
fn the_branch_flag_delivers_elsewhere() {
    let scene = scene(&["a"]);
    let build = || scene.run(&["build", "--from", "features.json", "--branch", "feature/x"]);
    build().exits(0);
    assert_eq!((scene.landed_on("feature/x"), scene.landed_on("main")), (vec!["a".into()], vec![]));
    assert_eq!(scene.git(&["status", "--porcelain"]), "");
    build().exits(0).says("finished already");
    assert_eq!(scene.calls().len(), 3);
}

#[test]
fn a_landing_changes_no_other_byte_of_the_work_file() {
    let scene = scene(&[]);
    let file = |a, b| {
        format!(
            "\u{feff}{{\"features\":[\r\n\t{{ \"passes\" :{a},\"id\":\"a\", \"description\":\"caf\\u00e9 é\", \"x\": {{\"passes\": false}} }},\r\n\
             {{\"id\":\"b\",\"description\":\"B\",\"depends_on\":[\"a\"],\"passes\":  {b}}}]}}"
        )
    };
    scene.write("features.json", &file(false, false));
    scene.commit("Plan");
    scene.build().exits(0);
    assert_eq!(scene.git(&["show", "main~1:features.json"]), file(true, false));
    assert_eq!(scene.read("features.json"), file(true, true));
}

#[test]
fn a_work_file_that_is_untracked_or_edited_is_marked_but_never_committed() {
    for path in ["features.json", "untracked.json"] {
        let scene = scene(&["a"]);
        let committed = scene.read("features.json");
        scene.write(path, &serde_json::json!([item("a", &[]), item("b", &[])]).to_string());
        scene.run(&["build", "--from", path]).exits(0);

        assert_eq!(scene.read(path).matches("\"passes\":true").count(), 2);
        assert_eq!(scene.git(&["show", "main:features.json"]), committed.trim_end());
        assert_holds(&scene.git(&["status", "--porcelain"]), path);
    }
}

#[test]
fn it_works_from_a_subfolder_of_a_linked_worktree() {
    let scene = Scene::shell(AUTOLAND, &[item("a", &[])]);
    let linked = scene.home().join("linked");
    scene.git(&["worktree", "add", "-b", "side", linked.to_str().unwrap()]);
    let mut build = scene.autoland(&["build", "--from", "../features.json"]);
    build.current_dir(linked.join("src"));
    Running::start(build, &linked).wait().exits(0);

    assert!(linked.join("src/a").exists() && !scene.has("src/a"));
    assert_eq!(scene.landed_on("side"), ["a"]);
}

#[test]
fn edits_to_the_work_file_during_the_run_are_kept_and_get_the_marks() {
    for commits in [false, true] {
        let scene = scene(&["a"]);
        let build = paused_in_green(&scene);
        let mut edited = item("a", &[]);
        edited["owner"] = "me".into();
        scene.features(&[edited, item("later", &[])]);
        let mine = scene.read("features.json");
        if commits {
            scene.commit("Plan more");
        }
        scene.signal("go");
        build.wait().exits(0);

        assert_eq!(scene.read("features.json"), mine.replacen("false", "true", 1));
        assert_eq!(
            scene.git(&["status", "--porcelain"]),
            if commits { "" } else { " M features.json" }
        );
        assert_eq!(scene.git(&["show", "main:features.json"]).contains("later"), commits);
    }
}

#[test]
fn a_branch_that_git_cannot_make_is_named_before_any_agent_is_paid() {
    let scene = scene(&["a"]);
    scene.git(&["branch", "feature/x"]);
    scene
        .run(&["build", "--from", "features.json", "--branch", "feature"])
        .exits(2)
        .says("beside the branch feature/x");
}

#[test]
fn so_are_edits_to_a_file_in_a_folder_of_scenarios() {
    let scene = scene(&[]);
    let feature =
        |title, tag| format!("Feature: {title}\n{tag}  Scenario: Add\n    Given a cart\n");
    scene.write("features/cart.feature", &feature("Cart", ""));
    scene.commit("Describe the cart");
    scene.agent("green*) honest; signal green; await go ;;");
    let build = scene.start(&["build", "--from", "features"]);
    scene.wait_for("green");
    scene.write("features/cart.feature", &feature("My cart", ""));
    scene.signal("go");
    build.wait().exits(0);
    assert_eq!(scene.read("features/cart.feature"), feature("My cart", "  @done\n"));
}
