//! Builds, fresh starts, commands, and the recording on disk.

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::time::Duration;

use autoland_model::qa::{Action, AppKind, Trouble};
use autoland_qa::{Programme, recording};

use crate::bench::*;

fn commands(commands: &[&str]) -> Programme {
    let commands = commands.iter().map(|command| (*command).to_owned()).collect();
    Programme::Commands { commands, time_limit: Duration::from_secs(2) }
}

#[test]
fn a_flow_starts_fresh_and_a_restart_keeps_the_data() {
    let mut bench = Bench::new(
        r#"<body><a href="/logout">Leave</a> <a href="/about.html">About</a> <a href="/about.html">Us</a>
        <script>
          localStorage.n = Number(localStorage.n ?? 0) + 1;
          fetch('/count').then((it) => it.text()).then((it) => document.body.append(`${it} local=${localStorage.n}`));
        </script>"#,
    )
    .with_page("about.html", "About us");
    bench.session.app.build = "printf built >> tracked".into();
    let fresh = expect("n=1 made=1 tracked=6 local=1");
    let shot = Action::Screenshot { name: "end".into(), expected: "".into(), log: "".into() };
    let kept = [fresh.clone(), Action::Restart, expect("n=2 made=2 tracked=7 local=2"), shot];
    let stops = [fresh, open("nowhere"), click("About")];
    let takes = bench.replay([flow("kept", kept), flow("stops", stops.clone()), flow("No", [])]);

    assert_eq!(takes[0].flow, flow("cold-start", [open("/about.html"), open("/")]));
    assert_clean(&takes[1]);
    assert_eq!(takes[1].steps[4].output.matches("GET /count").count(), 2);
    assert_eq!(takes[2].flow.actions, stops);
    let missed: Vec<_> = takes[2].steps.iter().map(|step| step.miss.is_some()).collect();
    assert_eq!(missed, [false, false, true]);
    assert!(takes[3].steps[0].miss.as_ref().unwrap().contains("cannot name a flow"));
    assert!(TcpListener::bind(("127.0.0.1", bench.site.port)).is_ok());
}

#[test]
fn each_command_has_a_fresh_server() {
    let mut bench = Bench::new("");
    bench.session.browser = None;
    let count = r#"python3 -c 'import os, urllib.request as r
print(r.build_opener(r.ProxyHandler({})).open(os.environ["APP_URL"] + "/count").read().decode())'"#;
    let takes =
        bench.hold(commands(&[count, count, "sleep 60 & exit 4", "echo slow; sleep 60"])).takes;

    let results: Vec<_> = takes
        .iter()
        .flat_map(|take| &take.steps)
        .map(|step| (step.code, step.output.trim(), step.miss.is_some()))
        .collect();
    let counted = (Some(0), "n=1 made=1 tracked=1", false);
    assert_eq!(results, [counted, counted, (Some(4), "", false), (None, "slow", true)]);
    assert_eq!(takes[3].flow.name, "command-4");
}

#[test]
fn a_server_that_does_not_start_fails_its_command() {
    let mut bench = Bench::new("");
    bench.session.app.start = "echo warming up; sleep 60".into();
    bench.session.patience = Duration::from_millis(300);
    let recording = bench.hold(commands(&["true"]));
    let step = &recording.takes[0].steps[0];
    assert!(step.miss.is_some() && step.output.contains("warming up"), "{step:?}");
    assert_eq!((step.code, &recording.trouble), (None, &None));
}

#[test]
fn the_checkout_is_put_back_without_following_links() {
    let mut bench = Bench::new("");
    bench.session.app.kind = AppKind::Other;
    bench.session.app.build = "mkdir docs; echo old > docs/a; echo old > b; ln -s b link".into();
    let outside = bench.root.path().join("outside");
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("a"), "mine").unwrap();
    let swap = r#"rm -r docs b link "$APP_DATA"; mkdir node_modules; ln -s ../outside/a b
        ln -s ../outside docs; ln -s ../outside new; ln -s ../outside "$APP_DATA""#;
    let takes = bench.hold(commands(&[swap, r#"cat docs/a link; ls; ls "$APP_DATA"/"#])).takes;

    assert_eq!(takes[0].steps[0].code, Some(0));
    let listing = "old\nold\napp.py\nb\ndocs\nindex.html\nlink\nnode_modules\n";
    assert_eq!(takes[1].steps[0].output, listing);
    assert_eq!(fs::read_to_string(outside.join("a")).unwrap(), "mine");
}

#[test]
fn troubles_name_their_cause() {
    let mut bench = Bench::new("");
    let trouble = |bench: &Bench| bench.hold(Programme::Replay(Vec::new())).trouble.unwrap();
    for browser in [None, Some(bench.root.path().join("absent"))] {
        bench.session.browser = browser;
        assert!(matches!(trouble(&bench), Trouble::Machine(why) if why.contains("under [qa]")));
    }
    let _taken = TcpListener::bind(("127.0.0.1", bench.site.port)).unwrap();
    let taken = bench.hold(commands(&["true"])).trouble.unwrap();
    assert!(matches!(taken, Trouble::Machine(why) if why.contains("another program listens")));

    // The build is in the sandbox too, where the recording cannot be written.
    bench.session.app.build = "echo forged >> ../recording/recording.jsonl".into();
    assert!(
        matches!(trouble(&bench), Trouble::App(why) if why.contains("denied") || why.contains("not permitted"))
    );
}

#[test]
fn a_torn_recording_is_read_and_added_to() {
    let mut bench = Bench::new("");
    bench.session.app.kind = AppKind::Other;
    bench.hold(commands(&["echo one"]));
    bench.session.app.build = "false".into();
    let before = bench.hold(commands(&["echo never"]));
    assert!(before.trouble.is_some());

    let file = bench.session.folder.join("recording.jsonl");
    fs::File::options().append(true).open(file).unwrap().write_all(b"{\"step\":{\"\xc3").unwrap();
    assert_eq!(recording(&bench.session.folder).unwrap(), before);

    bench.session.app.build.clear();
    let after = bench.hold(commands(&["echo two"]));
    let outputs: Vec<_> = after.takes.iter().map(|take| take.steps[0].output.as_str()).collect();
    assert_eq!((outputs, &after.trouble), (vec!["one\n", "two\n"], &None));
}
