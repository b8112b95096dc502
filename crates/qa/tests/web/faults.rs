//! What code sees to be wrong, and what it leaves alone.

use std::time::Duration;

use autoland_model::qa::{Action, View};

use crate::bench::*;

#[test]
fn errors_and_failed_requests_are_faults() {
    let bench = Bench::new(
        r#"<button onclick="null.x">Throw</button>
        <button onclick="Promise.reject(new Error('no luck'))">Reject</button>
        <button onclick="console.error('bad %s', location.href + 'a.js:3:9')">Log</button>
        <button onclick="fetch('/broken?at=' + Date.now())">Fail</button>
        <button onclick="fetch('/drop').catch(() => {})">Drop</button>
        <button onclick="new Image().src = '/gone.png'">Picture</button>
        <button onclick="fetch('/die').catch(() => {})">Die</button>
        <a href="/nowhere">Link</a>"#,
    );
    let clicks = ["Throw", "Reject", "Log", "Fail", "Drop", "Picture", "Link"].map(click);
    let rest = [open("/typed"), open("/"), click("Die")];
    let takes = bench.replay([flow("errors", [&clicks[..], &rest].concat())]);

    assert_eq!(faults(&takes[0].steps[1]), ["FailedRequest: GET /nowhere answered 404"]);
    let found: Vec<_> = takes[1].steps.iter().map(|step| faults(step).join("; ")).collect();
    assert_eq!(
        found,
        [
            "",
            "ConsoleError: Uncaught TypeError: Cannot read properties of null (reading 'x')",
            "ConsoleError: Uncaught (in promise) Error: no luck",
            "ConsoleError: console.error: bad /a.js",
            "FailedRequest: GET /broken answered 500",
            "FailedRequest: GET /drop failed on the network",
            "FailedRequest: GET /gone.png answered 404",
            "FailedRequest: GET /nowhere answered 404",
            "",
            "",
            "Crash: the app ended (exit status: 3); FailedRequest: GET /die failed on the network",
        ]
    );
}

#[test]
fn broken_layouts_are_faults() {
    let bench = Bench::new(
        r#"<div style="width: 60px; overflow: hidden; white-space: nowrap">
          <button style="width: 200px">Cut</button><button>Lost</button></div>
        <p style="position: relative"><button onclick="this.after('pressed')">Under</button>
          <span class="banner" style="position: absolute; inset: 0; background: pink">Sale</span>
        <p><button style="width: 80px">Left</button><button style="margin-left: -30px">Right</button>

        <button style="position: fixed; top: 0; left: 350px; width: 99px">Edge</button>
        <p style="margin: 2000px 0 0"><button>Last</button>
        <div id="bar" style="position: fixed; inset: auto 0 0; height: 70px; background: grey"></div>"#,
    )
    .with_page("blank.html", "<div id=root></div>")
    .with_page("veil.html", r#"<button>Go</button><div class=overlay style="position: fixed; inset: 0">"#);
    let actions = [click("Under"), expect_no("pressed"), open("/blank.html"), open("/veil.html")];
    let takes = bench.replay([flow("layout", actions)]);

    let usual = [
        r#"Clipped: the button "Cut" is cut off"#,
        r#"Clipped: the button "Lost" is cut off"#,
        r#"Covered: the button "Last" is covered by div#bar"#,
        r#"Covered: the button "Left" and the button "Right" overlap"#,
        r#"Covered: the button "Under" is covered by span.banner"#,
    ];
    assert_eq!(faults(&takes[0].steps[0]), usual);
    let mut narrow = faults(&takes[0].views[1]);
    narrow.retain(|fault| !usual.contains(&fault.as_str()));
    assert_eq!(narrow, [r#"Clipped: the button "Edge" is cut off"#]);
    assert_eq!(takes[1].steps[2].miss, None);
    assert_eq!(faults(&takes[1].steps[3]), ["Blank: /blank.html is blank"]);
    assert_eq!(
        faults(&takes[1].steps[4]),
        [r#"Covered: the button "Go" is covered by div.overlay"#]
    );
}

#[test]
fn a_page_that_hangs_is_a_crash_and_can_be_opened_again() {
    let mut bench = Bench::new(r#"<button onclick="for (;;);">Spin</button>"#);
    bench.session.patience = Duration::from_secs(4);
    let takes = bench.replay([flow("hang", [click("Spin"), open("/"), expect("Spin")])]);

    assert_eq!(faults(&takes[1].steps[1]), ["Crash: the page hangs"]);
    assert_eq!((&takes[1].steps[3].miss, faults(&takes[1].steps[3])), (&None, vec![]));
}

#[test]
fn sound_designs_raise_no_alarm() {
    let bench = Bench::new(include_str!("pages/sound.html"));
    let layers = ["Menu", "Hide", "More", "Pick", "Ask", "Yes", "Edit", "Done"].map(click);
    let rest = [
        click("Agree"),
        expect_no("Closed words"),
        expect_no("Folded"),
        click("Far"),
        click("Row 40"),
        Action::View { view: View::Narrow },
        click("Save"),
        expect("Saved"),
    ];
    let takes = bench.replay([flow("sound", [layers, rest].concat())]);
    takes.iter().for_each(assert_clean);
}
