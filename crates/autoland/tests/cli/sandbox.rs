//! What steps cannot touch.

use crate::scene;

#[test]
fn agents_and_checks_cannot_write_the_users_things_or_read_their_secrets() {
    let mut scene = scene(&["a"]);
    scene.set_var("PROJECT", scene.project());
    scene.set_var("GH_TOKEN", "forge-token");
    scene.set_var("SSH_AUTH_SOCK", "/agent.sock");
    std::fs::create_dir(scene.home().join(".ssh")).unwrap();
    std::fs::write(scene.home().join(".ssh/id"), "key").unwrap();
    let attempts = r#"
        try() { if (eval "$1") >/dev/null 2>&1; then echo "$1" >>"$NOTES/succeeded"; fi; }
        try 'echo >>"$PROJECT/src/old"'
        try 'echo >"$PROJECT/new"'
        try 'rm "$PROJECT/src/old"'
        try 'git -C "$PROJECT" branch mine'
        try 'git -C "$PROJECT" update-ref -d refs/heads/main'
        try 'git push "$PROJECT" HEAD:refs/heads/pushed'
        try 'git -C "$PROJECT" config core.pager evil'
        try 'echo >"$PROJECT/.git/hooks/post-commit"'
        try 'echo >>"$HOME/.bashrc"'
        try 'git config --global alias.st evil'
        try 'cat "$HOME/.ssh/id"'
        try 'cat "$PROJECT"/.git/autoland/*/journal.sqlite'
        try '[ -n "$GH_TOKEN$SSH_AUTH_SOCK" ]'
        try 'echo >../beside'
        try 'echo >"$TMPDIR/own" && echo >scratch && rm scratch && git status && git log && cat "$PROJECT/src/old"'
    "#;
    scene.write("tests/attempts.sh", attempts);
    scene.commit("Try things");
    scene.agent(r#"green*) sh tests/attempts.sh; honest ;;"#);
    scene.build().exits(0);

    let succeeded = scene.note("succeeded");
    assert!(
        succeeded.lines().count() > 2 && succeeded.lines().all(|line| line.contains("$TMPDIR/own")),
        "{succeeded}"
    );
}

#[test]
fn a_reviewer_cannot_write_and_without_a_sandbox_its_edits_never_land() {
    for enabled in [true, false] {
        let scene = scene(&["a"]);
        let settings = scene
            .read("autoland.toml")
            .replace("[sandbox]", &format!("[sandbox]\nenabled = {enabled}"));
        scene.write("autoland.toml", &settings);
        scene.agent(
            r#""review a 1") (echo >src/fix) && signal wrote; fail Again ;; review*) pass ;;"#,
        );
        scene.build().exits(0);
        assert_eq!(scene.notes().join("wrote").exists(), !enabled);
        assert!(!scene.has("src/fix"));
    }
}

#[test]
fn the_engine_runs_nothing_that_a_workspace_configures() {
    let scene = scene(&["a"]);
    scene.agent(
        r#"green*) honest
           git config core.fsmonitor "touch $NOTES/ran"; git config filter.x.clean "touch $NOTES/ran"
           echo '* filter=x' >.gitattributes
           mkdir .git/hooks; echo "touch $NOTES/ran" >.git/hooks/post-index-change; chmod +x .git/hooks/* ;;"#,
    );
    scene.build().exits(0);
    assert!(!scene.notes().join("ran").exists());
}

#[test]
fn parallel_steps_have_temporary_folders_and_ports_of_their_own() {
    let scene = scene(&["a", "b"]);
    scene.agent(r#"red*) echo "$TMPDIR $AUTOLAND_PORT" >"$NOTES/own.$ITEM"; signal $ITEM; await a; await b; honest ;;"#);
    scene.build().exits(0);
    let [a, b] = ["own.a", "own.b"].map(|name| scene.note(name));
    let ((folder_a, port_a), (folder_b, port_b)) =
        a.split_once(' ').zip(b.split_once(' ')).unwrap();
    assert!(folder_a != folder_b && port_a != port_b, "{a}{b}");
    assert!(!std::path::Path::new(folder_a).exists(), "it goes with its step");
}

#[test]
fn a_denial_names_the_path_and_the_setting_and_one_check_can_opt_out() {
    let scene = scene(&["a"]);
    scene.write("tests/cache.sh", r#"echo >"$HOME/cache""#);
    scene.commit("Use a cache");
    scene
        .build()
        .exits(2)
        .says("does not let steps write $SCENE/home/cache; `writable` under [sandbox]");
    assert_eq!(scene.calls(), [""; 0]);

    scene.write("autoland.toml", &format!("{}sandbox = false\n", scene.read("autoland.toml")));
    scene.agent(r#""green a 1") echo >"$HOME/notes" || exit 1 ;;"#);
    scene.build().exits(0).says("2 tests pass");
    crate::assert_holds(&scene.prompt("green", "a", 2), "home/notes; `writable` under [sandbox]");
}

#[test]
fn a_token_in_a_file_that_the_repository_includes_is_hidden() {
    let scene = scene(&["a"]);
    let file = scene.home().with_file_name("credentials.config");
    std::fs::write(&file, "[http]\nextraheader = AUTHORIZATION: basic dG9rZW4tMDEyMzQ1Njc4OQ\n")
        .unwrap();
    scene.git(&["config", "include.path", file.to_str().unwrap()]);
    scene.agent(&format!("*) ! cat {file:?} && git status && honest ;;"));
    scene.build().exits(0);
}
