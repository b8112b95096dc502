//! Repositories as people really have them.

use std::os::unix::fs::PermissionsExt;

use autoland_testkit::{Running, Scene};

use crate::{assert_holds, scene};

fn script(scene: &Scene, path: &str, body: &str) {
    scene.write(path, &format!("#!/bin/sh\n{body}\n"));
    std::fs::set_permissions(scene.project().join(path), PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn submodules_are_there_for_agents_and_checks() {
    let scene = scene(&["a"]);
    let library = crate::scene(&[]);
    scene.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        library.project().to_str().unwrap(),
        "vendor/lib",
    ]);
    scene.commit("Add a submodule");
    scene.agent(
        r#"red*) echo '[ "$(cat src/a)" = "$(cat vendor/lib/src/old)" ]' >tests/a.sh ;;
           "green a 1") echo new >src/a; echo new >vendor/lib/src/old ;;
           green*) cp vendor/lib/src/old src/a ;;"#,
    );
    scene.build().exits(0).says("1 test failed: a");
    assert_eq!(
        scene.read("src/a"),
        "old\n",
        "an edit inside a submodule is in no commit, and proves nothing"
    );
    assert_eq!(
        scene.git(&["show", "--format=", "--name-only"]),
        "features.json\nsrc/a\ntests/a.sh"
    );
    assert_eq!(scene.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_shallow_clone() {
    let scene = scene(&["a"]);
    scene.commit("More history");
    let clone = scene.home().join("clone");
    scene.git(&[
        "clone",
        "--depth=1",
        &format!("file://{}", scene.project().display()),
        clone.to_str().unwrap(),
    ]);
    scene.agent("green*) git log && git diff base && honest ;;");
    let mut build = scene.autoland(&["build", "--from", "features.json"]);
    build.current_dir(&clone);
    Running::start(build, &clone).wait().exits(0);
    assert!(clone.join("src/a").exists());
}

#[test]
fn line_endings_and_filters_follow_the_users_git() {
    let scene = scene(&["a"]);
    scene.git(&["config", "filter.shout.clean", "sed s/HELLO/hello/"]);
    scene.git(&["config", "filter.shout.smudge", "sed s/hello/HELLO/"]);
    scene.write(".gitattributes", "*.json text eol=crlf\n*.txt text eol=crlf filter=shout\n");
    scene.write("notes.txt", "HELLO\r\n");
    scene.write("features.json", &scene.read("features.json").replace('\n', "\r\n"));
    scene.commit("Use CRLF");
    let before = scene.read("features.json");
    scene.agent(r#"green*) honest; printf 'more\r\n' >>notes.txt ;;"#);
    scene.build().exits(0);

    assert_eq!(scene.git(&["cat-file", "blob", "main:notes.txt"]), "hello\nmore");
    assert_eq!(scene.read("notes.txt"), "HELLO\r\nmore\r\n");
    assert_eq!(scene.read("features.json"), before.replace("false", "true"));
    assert_eq!(scene.git(&["status", "--porcelain"]), "");
}

#[test]
fn odd_names_modes_links_and_a_file_that_becomes_a_folder() {
    let scene = scene(&["a"]);
    scene.write("was-file", "");
    scene.write("was-folder/file", "");
    scene.commit("More files");
    scene.agent(
        r#"green*) honest; chmod +x src/a; ln -s ../src/a src/link
           for name in '-rf' ':(glob)*' 'tab	here' "$(printf 'new\nline')"; do echo >"./$name"; done
           rm -r was-file was-folder; mkdir was-file; echo >was-file/inside; ln -s src was-folder ;;"#,
    );
    scene.build().exits(0);
    for path in ["-rf", ":(glob)*", "tab\there", "new\nline", "was-file/inside", "was-folder/link"]
    {
        assert!(scene.has(path), "{path}");
    }
    assert_holds(&scene.git(&["ls-files", "--stage", "src/a"]), "100755");
    assert_eq!(scene.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_sparse_checkout_is_checked_whole_and_stays_sparse() {
    let scene = scene(&["a"]);
    scene.git(&["sparse-checkout", "set", "src"]);
    scene.build().exits(0);
    assert!(scene.has("src/a") && !scene.has("tests"));
    assert_eq!(
        scene.git(&["show", "--format=", "--name-only"]),
        "features.json\nsrc/a\ntests/a.sh"
    );
}

#[test]
fn commits_are_signed_if_the_users_are() {
    let scene = scene(&["a"]);
    let signature = "-----BEGIN PGP SIGNATURE-----\\n\\nsigned\\n-----END PGP SIGNATURE-----\\n";
    script(
        &scene,
        ".git/sign",
        &format!(
            "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; printf -- '{signature}'"
        ),
    );
    scene.git(&["config", "gpg.program", scene.project().join(".git/sign").to_str().unwrap()]);
    scene.git(&["config", "commit.gpgSign", "true"]);
    scene.build().exits(0);
    assert_holds(&scene.git(&["cat-file", "commit", "main"]), "gpgsig -----BEGIN PGP SIGNATURE");
}

#[test]
fn commit_hooks_judge_each_item_from_inside_the_sandbox() {
    let mut scene = scene(&["a"]);
    scene.set_var("PROJECT", scene.project());
    scene.git(&["config", "core.hooksPath", ".githooks"]);
    script(
        &scene,
        ".githooks/pre-commit",
        r#"(: >"$PROJECT/escaped"); ! git diff --cached | grep '^+.*DEBUG'"#,
    );
    script(
        &scene,
        ".githooks/commit-msg",
        r#"grep -q '^feat: ' "$1" || { echo Use feat; exit 1; }; echo 'Change-Id: I42' >>"$1""#,
    );
    scene.agent(
        r#""green a 1") echo DEBUG >src/a ;;
           "green a 3") answer '{"status": "done", "subject": "feat: add a"}' ;;"#,
    );
    scene.build().exits(0).says("pre-commit hook refuses").says("commit-msg hook refuses");

    assert_holds(&scene.prompt("green", "a", 2), "+DEBUG");
    assert_eq!(
        scene.git(&["log", "-1", "--format=%s %(trailers:key=Change-Id)"]),
        "feat: add a Change-Id: I42"
    );
    assert!(!scene.has("escaped"));
}

#[test]
fn a_hook_that_always_fails_blocks_nobody_and_is_reported() {
    let scene = scene(&["a"]);
    script(&scene, ".git/hooks/pre-commit", "exit 1");
    scene.build().exits(0);
    scene.run(&["report"]).says("The pre-commit hook fails without the change too");
}

#[test]
fn stale_locks_lose_nothing() {
    let scene = scene(&["a"]);
    scene.agent(r#""green a 1") signal green; await never ;;"#);
    let build = scene.start(&["build", "--from", "features.json"]);
    scene.wait_for("green");
    build.kill();
    let run = scene.status()["run"].as_str().unwrap().to_owned();
    for lock in [
        format!("refs/autoland/{run}/a.lock"),
        format!("refs/heads/autoland/{run}.lock"),
        "index.lock".into(),
    ] {
        scene.write(&format!(".git/{lock}"), "");
    }
    let indexes =
        scene.files().into_keys().filter(|path| path.extension().is_some_and(|end| end == "index"));
    indexes.for_each(|index| std::fs::write(index.with_extension("index.lock"), "").unwrap());

    scene.build().exits(1).says("Landed 1 item on autoland/").says("index.lock");
    // As if the update of the checkout had got this far before a power cut.
    scene.write("src/a", "a\n");
    std::fs::remove_file(scene.project().join(".git/index.lock")).unwrap();
    scene.build().exits(0);
    assert_eq!(
        (scene.landed_on("main"), scene.git(&["status", "--porcelain"])),
        (vec!["a".into()], String::new())
    );
}

#[test]
fn a_key_that_cannot_sign_is_found_before_any_agent_is_paid() {
    let scene = scene(&["a"]);
    script(&scene, ".git/sign", "echo The key is locked >&2; exit 1");
    scene.git(&["config", "gpg.program", scene.project().join(".git/sign").to_str().unwrap()]);
    scene.git(&["config", "commit.gpgSign", "true"]);
    scene.build().exits(2).says("unlock your signing key");
    assert_eq!(scene.calls(), [""; 0]);
}
