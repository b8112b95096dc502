//! A session that takes its orders from a tester.

use std::net::{TcpListener, TcpStream};
use std::process::Command;

use autoland_model::qa::{Action, Recording, Trouble};
use autoland_qa::{Address, Order, Programme, Told, send};
use rustix::process::{Pid, Signal, kill_process};

use crate::bench::*;

struct Tester(Address);

impl Tester {
    #[track_caller]
    fn order(&self, order: Order, goes_well: bool, words: &str) -> String {
        let Told { went_well, text } = send(&self.0, &order).unwrap();
        assert!(went_well == goes_well && text.contains(words), "{went_well}: {text}");
        text
    }

    #[track_caller]
    fn does(&self, action: Action, words: &str) -> String {
        self.order(Order::Perform(action), true, words)
    }

    #[track_caller]
    fn fails(&self, action: Action, words: &str) -> String {
        self.order(Order::Perform(action), false, words)
    }
}

impl Drop for Tester {
    /// Also after a failed assertion, which would otherwise leave the session waiting.
    fn drop(&mut self) {
        let _ = send(&self.0, &Order::End);
    }
}

fn serve(bench: &Bench, test: impl FnOnce(&Tester)) -> Recording {
    let address = Address { port: free_port(), token: "word".into() };
    std::thread::scope(|scope| {
        let session = scope.spawn(|| bench.hold(Programme::Serve { address: address.clone() }));
        test(&Tester(address.clone()));
        session.join().unwrap()
    })
}

#[test]
fn a_tester_is_told_what_happens_and_only_real_steps_are_recorded() {
    let bench = Bench::new(
        r#"<h1>Shop</h1><button>Dead</button><button>Twin</button><button>Twin</button>
        <button onclick="fetch('/slow').then((it) => it.text()).then((it) => this.after(it))">Load</button>
        <button onclick="setTimeout(() => console.error('later'), 900); alert('Hi')">Warn</button>
        <input type=checkbox checked><a href="/about.html">About</a>"#,
    )
    .with_page("about.html", "About us")
    .with_page("orphan.html", "Alone");
    let recording = serve(&bench, |tester| {
        tester.fails(click("Dead"), "begin one first");
        let _silent = TcpStream::connect(("127.0.0.1", tester.0.port)).unwrap();
        let stranger = Address { token: "other".into(), ..tester.0.clone() };
        assert!(!send(&stranger, &Order::End).unwrap().went_well);
        tester.order(Order::Begin(flow("../up", [])), false, "cannot name a flow");
        tester.order(Order::Begin(flow("cold-start", [])), false, "reserved");

        let first = tester.order(Order::Begin(flow("shop", [])), true, "Address: /\nText:\n  Shop");
        let picture = bench.session.folder.join("qa-shop-step-0.png");
        assert!(first.ends_with(&format!("Picture: {}", picture.display())), "{first}");
        tester.does(Action::Read, "  checkbox \"unlabelled checkbox\" (checked)");
        tester.does(click("Dead"), "nothing changed");
        assert!(!tester.does(click("Load"), "late answer").contains("nothing changed"));
        tester.fails(click("Twin"), r#"choose one of "Twin#1", "Twin#2""#);
        tester.does(click("Warn"), r#"the alert dialog "Hi" was accepted"#);
        tester.fails(click("Absent"), r#"button "Dead""#);
        tester.fails(Action::Click { target: "Dead".into(), times: 101 }, "from 1 to 100");
        tester.fails(fill("Dead", &"x".repeat(100_001)), "at most 100 kB");
        tester.fails(fill("Dead", &"x".repeat(3_000_000)), "too long");
        tester.fails(Action::Run { command: "true".into() }, "through its pages");
        tester.fails(expect("Sold out"), "is not shown");
        assert!(!tester.does(open("/about.html"), "About us").contains("no link"));
        tester.does(open("/orphan.html"), "no link seen so far leads here");
    });

    let [take] = &recording.takes[..] else { panic!("{recording:?}") };
    let clicks = ["Dead", "Load", "Warn"].map(click);
    let rest = [expect("Sold out"), open("/about.html"), open("/orphan.html")];
    assert_eq!(take.flow.actions, [clicks, rest].concat());
    assert_eq!(faults(&take.steps[3]), ["ConsoleError: console.error: later"]);
    assert!(take.steps[4].miss.is_some());
    assert_eq!((take.steps.len(), take.views.len()), (7, 3));
}

#[test]
fn a_flow_can_check_what_it_has_downloaded() {
    let bench = Bench::new(
        r#"<textarea id=source title=Source></textarea>
        <a href=# download=document.md onclick="href = window.URL.createObjectURL(new Blob([source.value]))">Export</a>
        <a href="data:,a%00b" download=photo.png>Photo</a> <a href=/endless download=rows.csv>Rows</a>
        <a href=/nowhere download=lost.txt>Lost</a>"#,
    );
    let files = || {
        let all = walkdir::WalkDir::new(&bench.site.private).max_depth(2).into_iter().flatten();
        all.filter(|it| it.depth() == 2 && it.path().to_string_lossy().contains("/downloads-"))
            .count()
    };
    serve(&bench, |tester| {
        tester.order(Order::Begin(flow("export", [])), true, "");
        tester.does(fill("Source", "# Hi\nthere"), "");
        tester.does(click("Export"), "Download \"document.md\":\n  # Hi\n  there\n");
        assert_eq!(files(), 0);
        tester.does(Action::Restart, "");
        tester.does(Action::Read, "Download \"document.md\"");
        tester.does(expect("document.md"), "");
        tester.does(expect("# Hi there"), "");
        tester.fails(expect_no("there"), r#""there" is in the download "document.md""#);

        tester.does(fill("Source", "Bye"), "");
        tester.does(click("Export"), "");
        tester.does(expect_in("document.md", "Bye"), "");
        tester.does(expect_not_in("document.md", "Hi"), "");
        tester.does(click("Photo"), r#"Download "photo.png", which is no text"#);
        let told = tester.does(click("Rows"), "Download \"rows.csv\":\n  first row\n");
        assert!(told.len() < 2000, "{told}");
        tester.does(click("Lost"), "");
        tester.does(expect_no("lost.txt"), "");

        tester.order(Order::Begin(flow("next", [])), true, "");
        tester.does(expect_no("document.md"), "");
        assert_eq!(files(), 0);
    });
}

#[test]
fn the_tab_stays_in_the_app() {
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", other.local_addr().unwrap());
    let bench = Bench::new(&format!(
        r#"<a href="{url}">Away</a> <a href="{url}" target=_blank>Tab</a>
        <button onclick="window.open('/app.py')">Popup</button> <a href="/app.py" download>Get</a>"#
    ));
    let recording = serve(&bench, |tester| {
        tester.order(Order::Begin(flow("stay", [])), true, "");
        tester.does(click("Away"), "was not followed");
        tester.does(click("Tab"), "was closed again");
        tester.does(click("Popup"), "a new tab for /app.py");
        tester.does(click("Get"), "the app offered the download \"app.py\"");
        let file = format!("file://{}", bench.site.checkout.join("index.html").display());
        for path in [&url, &file, &url["http:".len()..]] {
            tester.fails(open(path), "only a path of the app");
        }
    });

    assert_clean(&recording.takes[0]);
    assert!(recording.takes[0].steps.iter().all(|step| step.address == "/"));
    // Chromium may connect ahead of a click, but it must ask for nothing.
    other.set_nonblocking(true).unwrap();
    for stream in other.incoming().map_while(Result::ok) {
        assert_eq!(stream.peek(&mut [0]).unwrap_or(0), 0);
    }
}

#[test]
fn an_app_that_does_not_start_is_explained_until_the_end() {
    let mut bench = Bench::new("");
    bench.session.app.start = "echo no such module; exit 2".into();
    let recording = serve(&bench, |tester| {
        tester.order(Order::Begin(flow("try", [])), false, "no such module");
        tester.fails(Action::Read, "listen on $PORT");
    });
    assert!(matches!(recording.trouble, Some(Trouble::App(why)) if why.contains("no such module")));
}

#[test]
fn a_page_whose_process_dies_is_a_crash() {
    let bench = Bench::new("Alive");
    serve(&bench, |tester| {
        tester.order(Order::Begin(flow("crash", [])), true, "Alive");
        // Only this session's Chromium has its profile in this folder.
        let profile = format!("--user-data-dir={}/", bench.site.private.display());
        let listed = Command::new("ps").args(["-Aww", "-o", "pid=,args="]).output().unwrap();
        for line in String::from_utf8_lossy(&listed.stdout).lines() {
            if line.contains(&profile) && line.contains("--type=renderer") {
                let id = line.split_whitespace().next().unwrap().parse().unwrap();
                kill_process(Pid::from_raw(id).unwrap(), Signal::KILL).unwrap();
            }
        }
        tester.fails(expect("Alive"), "Fault: the page crashed");
        tester.does(Action::Restart, "Alive");
    });
}
