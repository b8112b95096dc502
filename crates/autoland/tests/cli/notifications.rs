//! Telling a person who has walked away.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use autoland_testkit::{Scene, wait_until};
use serde_json::Value;

use crate::assert_holds;

fn install(scene: &Scene, name: &str, script: &str) {
    std::fs::write(scene.bin().join(name), format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(scene.bin().join(name), PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn a_question_and_the_end_reach_the_webhook_the_desktop_and_the_command_as_text() {
    let (mut scene, server) =
        (crate::scene(&["a"]), tiny_http::Server::http("127.0.0.1:0").unwrap());
    scene.set_var("HOOK", format!("http://{}/secret-path", server.server_addr()));
    scene.set_var("DISPLAY", ":0");
    install(&scene, "notify-send", r#"printf '%s|' "$@" >>"$NOTES/desktop""#);
    scene.configure(
        "",
        "[notify]\nwebhook = \"$HOOK\"\nformat = \"slack\"\ncommand = 'cat >>\"$NOTES/told\"'",
    );
    scene.agent(r#""red a 1") env >"$NOTES/env"; status blocked '<!channel> $(touch ran)?' ;;"#);
    let posted = std::thread::spawn(move || {
        [(); 2].map(|()| {
            let mut request = server.recv().unwrap();
            let body = std::io::read_to_string(request.as_reader()).unwrap();
            request.respond(tiny_http::Response::empty(200)).unwrap();
            body
        })
    });
    scene.build().exits(3);
    wait_until("the first alert", || !scene.note("told").is_empty());
    scene.run(&["answer", "a", "Yes."]).exits(0);
    scene.build().exits(0);
    wait_until("both alerts", || scene.note("told").lines().count() == 2);

    let told: Vec<Value> =
        scene.note("told").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        [&told[0]["event"], &told[1]["event"], &told[1]["title"]],
        ["question", "ended", "autoland build features.json: done"]
    );
    let [question, end] = posted.join().unwrap();
    assert_holds(&question, "a needs you\\n&lt;!channel&gt; $(touch ran)?\\nautoland answer 1");
    assert_holds(&end, "Landed 1 item on main");
    assert_holds(
        &scene.note("desktop"),
        "--|autoland build features.json: a needs you|&lt;!channel&gt;",
    );
    assert!(!scene.has("ran") && !scene.note("env").contains("secret-path"));
    assert!(!scene.run(&["log", "--json"]).stdout.contains("secret-path"));
}

#[test]
fn a_notifier_that_hangs_holds_nothing_up_and_a_limit_is_told() {
    let scene = crate::scene(&["a"]);
    let command = r#"echo "$AUTOLAND_EVENT $$" >"$NOTES/told"; until [ -e "$NOTES/go" ]; do sleep 0.02; done"#;
    scene.configure("", &format!("[notify]\ncommand = '{command}'"));
    scene.run(&["build", "--from", "features.json", "--max-time", "1ms"]).exits(4);
    wait_until("the alert", || !scene.note("told").is_empty());
    let told = scene.note("told");
    let pid = told.strip_prefix("limit ").unwrap();
    assert!(autoland_testkit::is_alive(pid));
    scene.signal("go");
    scene.wait_for_exit_of(pid);
}

#[test]
fn a_trial_shows_why_each_way_fails_and_never_the_address() {
    let scene = crate::scene(&["a"]);
    scene.run(&["notify"]).exits(2).says("no way to notify you is set up");
    scene.configure("", "[notify]\nwebhook = \"hooks.example\"");
    scene.run(&["notify"]).exits(2).says("this must be an address");

    // It takes connections, and hangs up on them.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    scene.configure(
        "",
        &format!(
            "[notify]\nwebhook = \"http://{address}/secret-path\"\ncommand = 'echo No luck; exit 3'"
        ),
    );
    let tried = scene.run(&["notify"]);
    tried.exits(1).says("127.0.0.1 cannot be reached").says("No luck");
    assert!(!tried.stdout.contains("secret-path"));
    scene.build().exits(0);
}

#[test]
fn an_engine_that_is_killed_is_told_of() {
    let scene = crate::scene(&["a"]);
    scene.configure("", "[notify]\ncommand = 'cat >>\"$NOTES/told\"'");
    scene.agent("red*) signal working; await never ;;");
    let run = scene.start(&["build", "--from", "features.json"]);
    scene.wait_for("working");
    run.kill();
    wait_until("the alert", || scene.note("told").contains("Its engine was killed"));
}
