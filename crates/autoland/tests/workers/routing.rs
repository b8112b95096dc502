//! Which worker gets a step, and what the run says when none does.

use std::os::unix::fs::PermissionsExt;

use crate::*;

#[test]
fn conversations_stay_with_their_workers_within_their_slots() {
    let ids = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let scene = talking(&ids);
    scene.agent(
        r#"*) mkdir "$NOTES/slot-$WORKER" || echo "two agents on $WORKER" >>"$NOTES/faults"
        [ $AUTOLAND_STEP = review ] || echo "$ITEM $WORKER $PWD" >>"$NOTES/places"
        [ $AUTOLAND_STEP != green ] || [ "$RESUMED" ] || echo "$ITEM began anew" >>"$NOTES/faults"
        signal $WORKER; await one; await two; honest; rm -r "$NOTES/slot-$WORKER" ;;"#,
    );
    let cluster = cluster(&scene, "");
    let _workers = ["one", "two"].map(|name| scene.worker(name, &["--jobs", "1"]));
    scene.build().exits(0).says("on one").says("on two");

    assert_clean_landing(&scene, &cluster, &ids);
    assert_eq!((distinct(&scene, "places").len(), scene.calls().len()), (8, 24));
    scene.run(&["report"]).exits(0).says("| Worker | Agent calls | Checks |");
    let workers = &scene.run(&["report", "--json"]).json()["time"]["workers"];
    let calls = ["one", "two"].map(|name| workers[name]["calls"].as_u64().unwrap());
    assert_eq!(calls.iter().sum::<u64>(), 24);
}

#[test]
fn labels_send_each_step_to_its_kind_of_machine() {
    let scene = scene(&["a"]);
    scene.add_tools(&["tee"]);
    let note = |what| format!("echo {what} $WORKER >>$NOTES/places");
    scene.configure(
        "",
        &format!("[checks.ios]\nrun = 'xcodebuild && {}'\nkind = 'lint'", note("ios")),
    );
    scene.write("tests/old.sh", &note("test"));
    scene.agent(&format!("*) {}; honest ;;", note("agent")));
    let cluster =
        cluster(&scene, "labels = { agents = 'login', checks = { ios = 'mac', typo = 'mac' } }");
    let _plain = scene.worker("plain", &[]);
    let _seat = scene.worker("seat", &["--label", "login", "--only-labelled"]);
    let mut run = scene.start(&BUILD);
    run.until(&["no worker takes checks with the label `mac`", "autoland worker --label mac"]);

    let tools = scene.worker_folder("mac").join("bin");
    let mut mac =
        scene.worker_command(AUTOLAND.as_ref(), "mac", &["--label", "mac", "--only-labelled"]);
    std::fs::create_dir(&tools).unwrap();
    std::os::unix::fs::symlink(which::which("true").unwrap(), tools.join("xcodebuild")).unwrap();
    mac.env("PATH", std::env::join_paths([scene.bin(), tools]).unwrap());
    let _mac = scene.ready(mac);
    run.wait().exits(0).says("a label for `typo`, which is none of the checks");
    assert_eq!(distinct(&scene, "places"), ["agent seat", "ios mac", "test plain"]);
    assert_clean_landing(&scene, &cluster, &["a"]);
}

#[test]
fn with_no_worker_the_run_says_so_and_ends_and_what_a_worker_lacks_is_named() {
    let scene = scene(&["a"]);
    scene.configure("", "[checks.lint]\nrun = 'no-such-linter'\nkind = 'lint'");
    let cluster = cluster(&scene, "wait = '1s'");
    scene.build().exits(2).says("on the queue `autoland`, no worker takes checks");
    assert_eq!(cluster.refs(&scene), "");

    let _worker = scene.worker("one", &[]);
    scene.build().exits(2).says("on the worker one, the check `lint` runs `no-such-linter`");
    assert_eq!(scene.calls(), [] as [&str; 0]);
}

#[test]
fn a_worker_of_another_version_is_refused_by_name() {
    let scene = scene(&["a"]);
    scene.agent(r#"*) echo $WORKER >>"$NOTES/places"; honest ;;"#);
    let cluster = cluster(&scene, "");
    let (mut program, own) =
        (std::fs::read(AUTOLAND).unwrap(), concat!("autoland ", env!("CARGO_PKG_VERSION")));
    for at in Vec::from_iter(memchr::memmem::find_iter(&program, own)) {
        program[at + "autoland ".len()] = b'9';
    }
    let other = scene.bin().join("other");
    std::fs::write(scene.bin().join("draft"), program).unwrap();
    // By a process of its own, since a file that any thread here has open for writing cannot be run.
    assert!(
        scene
            .command(scene.bin().join("cp"))
            .current_dir(scene.bin())
            .args(["draft", "other"])
            .status()
            .unwrap()
            .success()
    );
    std::fs::set_permissions(&other, PermissionsExt::from_mode(0o755)).unwrap();
    let _odd = scene.ready(scene.worker_command(&other, "odd", &[]));

    let mut run = scene.start(&BUILD);
    run.until(&["the worker odd is refused: it runs autoland 9", &format!("this is {own}")]);
    autoland_testkit::wait_until("the notice", || {
        scene.run(&["log"]).stdout.contains("but for odd (autoland 9")
    });
    let _right = scene.worker("right", &[]);
    run.wait().exits(0);
    assert_eq!(distinct(&scene, "places"), ["right"]);
    assert_clean_landing(&scene, &cluster, &["a"]);
}
