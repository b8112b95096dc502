//! The dashboard and the HTML report, in a real Chromium. Every control is worked by keyboard.

use std::io::{Read, Write};
use std::net::TcpStream;

use autoland_testkit::{Browser, Running, Scene, item};
use serde_json::json;

use crate::assert_holds;
use crate::production::{DEPLOY, Production};

const MARKUP: &str = "</script><img src=x onerror=document.title='run'><b>bold</b>";

/// The server, and its address.
fn serve(scene: &Scene) -> (Running, String) {
    let mut server = scene.start(&["ui", "--json"]);
    let said: serde_json::Value = serde_json::from_str(&server.next_line().unwrap()).unwrap();
    (server, said["address"].as_str().unwrap().to_owned())
}

/// Holds the view that is open to a phone's width too, and leaves its pictures in `target/tmp/dashboard`.
fn look_at(browser: &mut Browser, name: &str) {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("dashboard");
    std::fs::create_dir_all(&folder).unwrap();
    for (width, scheme) in [(380, "dark"), (380, "light"), (1280, "dark"), (1280, "light")] {
        browser.show_as(width, scheme);
        browser.eval("look()");
        assert_eq!(
            browser.eval("document.documentElement.scrollWidth"),
            width,
            "{name} is too wide"
        );
        browser.save(&folder.join(format!("{name}-{width}-{scheme}.png")));
    }
    assert_eq!(
        (browser.eval("document.querySelectorAll('[onerror]').length"), &browser.faults),
        (json!(0), &Vec::new())
    );
}

#[test]
fn a_person_sees_and_steers_a_live_run_through_a_kill() {
    let mut marked = item("slow", &[]);
    marked["description"] = MARKUP.into();
    let scene = Scene::shell(
        crate::AUTOLAND,
        &[
            item("ask", &[]),
            item("hard", &[]),
            marked,
            item("then", &["hard"]),
            item("last", &["then", "ask"]),
        ],
    );
    std::fs::write(scene.notes().join("markup"), format!("{MARKUP}\n")).unwrap();
    scene.agent(
        r#""red ask 1") status blocked "Which currency?" ;; "green hard "[123]) echo "$CALL" >src/wrong; status done ;;
        "review slow 1") fail "It lacks a newline" ;; "green slow "*) yes "$PATH" | head -c 2200000; echo; sleep 0.3; sed 's/^/log: /' "$NOTES/markup"; await go; cp "$NOTES/markup" src/slow; status done ;;"#,
    );
    let (server, address) = serve(&scene);
    let mut browser = Browser::open(&address);
    browser.sees("No runs yet");
    look_at(&mut browser, "empty");
    let run = scene.start(&["build", "--from", "features.json"]);
    browser.sees("Which currency?");
    browser.until("document.querySelector('.needs').innerText.includes('parked')");
    browser.sees(MARKUP);
    look_at(&mut browser, "overview");
    browser.key("2");
    browser.sees("Critical path");
    look_at(&mut browser, "graph");
    browser.key("3");
    browser.sees("Agent 3");
    look_at(&mut browser, "timeline");

    browser.key("4");
    browser.press("Answer");
    browser.sees("Write something first.");
    browser.write("--euros, please");
    browser.press("graph");
    browser.sees("Critical path");
    browser.key("4");
    browser.sees("Your answer");
    look_at(&mut browser, "question");
    browser.press("Answer");
    browser.sees("The inbox is empty");

    browser.key("1");
    browser.press("hard");
    browser.sees("never green");
    look_at(&mut browser, "parked");
    browser.press("Retry");
    browser.write("Write src/hard.");
    look_at(&mut browser, "retry");
    browser.press("Try again");
    browser.sees("then green");
    assert_holds(&scene.prompt("green", "hard", 4), "Write src/hard.");
    assert_holds(&scene.prompt("red", "ask", 2), "--euros, please");

    browser.press("Limits");
    browser.write("0");
    browser.key("Enter");
    browser.sees("a whole number from 1");
    browser.write("3");
    browser.key("Enter");
    browser.sees("Changed the limits");
    browser.press("Add item");
    browser.write("Extra");
    browser.press("Add");
    browser.sees("Added extra");

    browser.key("1");
    browser.press("slow");
    browser.sees(&format!("log: {MARKUP}"));
    run.kill();
    browser.sees("interrupted");
    browser.press("Resume");
    browser.sees("running");
    scene.signal("go");
    browser.sees(&format!("+{MARKUP}"));
    browser.key("1");
    browser.sees("Landed 6 items on main. Nothing needs you.");
    browser.press("slow");
    browser.sees("Reviews");
    browser.sees("It lacks a newline");
    look_at(&mut browser, "item");
    assert!(browser.requests.iter().all(|it| it.starts_with(&address) || it.starts_with("data:")));

    browser.eval("location.hash = '#/gone'");
    browser.sees("there is no run gone");
    server.kill();
    browser.sees("cannot be reached");
    look_at(&mut browser, "lost");

    scene.run(&["report", "--html", "features.json"]).exits(2).says("is no report");
    (0..2).for_each(|_| _ = scene.run(&["report", "--html"]).exits(0));
    let mut report =
        Browser::open(&format!("file://{}/autoland-report.html", scene.project().display()));
    report.press("slow");
    report.sees(&format!("+{MARKUP}"));
    for (key, text) in
        [("2", "Critical path"), ("3", "Agent 1"), ("4", "The inbox is empty"), ("1", "Landed 6")]
    {
        report.key(key);
        report.sees(text);
    }
    look_at(&mut report, "report");
    assert_eq!(report.requests.iter().filter(|it| !it.starts_with("data:")).count(), 1);
}

#[test]
fn a_picture_is_signed_off_beside_its_golden_image_and_the_difference() {
    let scene = crate::qa::with_a_changed_picture();
    let (_server, address) = serve(&scene);
    let mut browser = Browser::open(&format!("{address}#//inbox"));
    browser.sees("Golden image");
    browser.until("[...document.images].filter(it => it.naturalWidth > 0).length == 3");
    look_at(&mut browser, "pictures");
    let golden = || scene.git(&["ls-tree", "main", "tests/golden/"]);
    let before = golden();
    browser.press("Accept");
    browser.sees("The inbox is empty");
    autoland_testkit::wait_until("the sign-off", || golden() != before);
    scene.run(&["wait"]).exits(0);
    assert_eq!(scene.git(&["log", "-1", "--format=%s"]), "Sign off the pictures of greet");
}

#[test]
fn a_gate_is_approved_beside_its_documents() {
    let scene = crate::demo_scene(
        include_str!("../../demo/story/agent.sh"),
        r#"interview*) answer '{"questions": []}' ;;"#,
    );
    scene.run(&["story", "Free shipping"]).exits(3);
    let (_server, address) = serve(&scene);
    let mut browser = Browser::open(&address);
    browser.sees("Stage: approval");
    look_at(&mut browser, "stages");
    browser.press("Is this the story?");
    browser.sees("specs/free-shipping/context.md");
    browser.sees("Scenario: At the threshold");
    look_at(&mut browser, "gate");
    browser.press("OK");
    browser.sees("The inbox is empty");
    browser.key("1");
    browser.sees("Landed 3 items on atdd/free-shipping/integration. Nothing needs you.");
}

#[test]
fn a_deploy_is_approved_beside_its_change() {
    let production = Production::new(&DEPLOY.replace("approve = false", ""), "");
    production.change().exits(3);
    let (_server, address) = serve(&production);
    let mut browser = Browser::open(&address);
    browser.press("Deploy the commit");
    browser.sees("src/app.py");
    look_at(&mut browser, "deploy");
    assert_eq!(production.moves(), "");
    browser.press("Deploy");
    browser.sees("The inbox is empty");
    browser.key("1");
    browser.sees("on main. Nothing needs you.");
    assert_holds(&production.moves(), "deploy");
}

#[test]
fn every_path_needs_the_token_its_own_host_and_its_own_origin() {
    let scene = crate::scene(&["a"]);
    let (_server, address) = serve(&scene);
    let (host, home) = address.trim_start_matches("http://").split_once('/').unwrap();
    let status = |request: &str, headers: &str| {
        let (mut stream, mut reply) = (TcpStream::connect(host).unwrap(), String::new());
        let body = r#"{"view": "runs", "run": "a", "action": "pause"}"#;
        let head = format!(
            "{request} HTTP/1.1\r\n{headers}\r\nconnection: close\r\ncontent-type: application/json"
        );
        stream
            .write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes())
            .unwrap();
        stream.read_to_string(&mut reply).unwrap();
        reply[9..12].to_owned()
    };
    let own = format!("host: {host}\r\norigin: http://{host}");
    for (method, path) in [("GET", ""), ("POST", "ask"), ("POST", "act")] {
        let right = format!("{method} /{home}{path}");
        let tried = [
            status(&right, &own),
            status(&right, "host: localhost:8000"),
            status(&format!("{method} /{path}"), &own),
            status(&format!("{method} /{}/{path}", "0".repeat(32)), &own),
            status(&right, "host: localhost.example.org"),
            status(&right, &format!("host: {host}\r\norigin: http://127.0.0.1:1")),
        ];
        assert_eq!(tried, ["200", "200", "403", "403", "403", "403"], "{right}");
    }
    scene.run(&["ui", "--port", host.split_once(':').unwrap().1]).exits(2).says("cannot listen");
}
