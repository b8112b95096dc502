//! Command-line apps in a real pseudo-terminal.

use autoland_model::qa::{Action, AppKind, Trouble};

use crate::{Bench, click, expect, expect_no, faults, misses, screenshot};

const NOTES: &str = r#"
case $1 in
add) shift; echo "$*" >>"$HOME/notes"; printf '\033[32mAdded\033[0m   %s\n' "$*" ;;
list) [ ! -f "$HOME/notes" ] || cat "$HOME/notes" ;;
count) n=0; while [ $n -lt 95 ]; do n=$((n + 1)); echo "line $n."; done ;;
ask) printf 'Name? '; read -r name; printf 'Hello, %s letters. Again? ' ${#name}; read -r _ ;;
slow) printf 'Saving...'; sleep 1; echo kept >"$HOME/notes"; echo ' done' ;;
size) [ -t 0 ] && python3 -c 'import os; print(*os.get_terminal_size())'; echo "$CARGO_HOME" ;;
*) echo 'usage: notes add|list' >&2; exit 2 ;;
esac
"#;

const KEYS: &str = r#"
import os, sys, tty
if sys.argv[1:]:
    tty.setraw(0)
    os.write(1, b"\x1b[6n")
    os.write(1, b"cursor %r\r\n" % os.read(0, 20))
    while (key := os.read(0, 20)) != b"\x03":
        os.write(1, b"got %r\r\n" % key)
    os.write(1, b"bye")
"#;

fn notes() -> Bench {
    Bench::new(AppKind::Terminal, "sh bin/notes", &[("bin/notes", NOTES)])
}

fn python(program: &str) -> Bench {
    Bench::new(AppKind::Terminal, "python3 main.py", &[("main.py", program)])
}

fn run(command: &str) -> Action {
    Action::Run { command: command.into() }
}

fn keys(text: &str) -> Action {
    Action::Type { target: String::new(), text: text.into() }
}

fn press(key: &str) -> Action {
    Action::Press { key: key.into(), times: 1 }
}

#[test]
fn commands_share_data_within_a_flow_and_not_between_flows() {
    let first =
        [run("app add 'oat milk'"), expect("Added oat milk"), run("app list"), expect("oat")];
    let mut bench = notes();
    bench.sandboxed = true;
    let recording = bench.replay(&[&first, &[run("sh bin/notes list"), expect_no("oat")]]);
    assert_eq!(misses(&recording), ["", ""]);
    let added = &recording.takes[1].steps[1];
    assert_eq!(added.output, "$ app add 'oat milk'\nAdded   oat milk\n[exit code 0]");

    let cold = &recording.takes[0].steps;
    assert_eq!((cold[0].code, faults(cold)), (Some(2), vec![]));
}

#[test]
fn the_picture_has_the_colours_and_is_the_same_each_time() {
    let bench = notes();
    let steps = bench.pass(&[run("app add milk"), run("app add milk"), run("app add silk")]);
    let pictures: Vec<_> = steps.iter().map(|step| bench.picture(step)).collect();
    assert!(pictures[0] == pictures[1] && pictures[1] != pictures[2]);
    let picture = image::load_from_memory(&pictures[0]).unwrap().into_rgb8();
    let mut second_row = picture.enumerate_pixels().filter(|(_, y, _)| (26..44).contains(y));
    assert!(second_row.any(|(_, _, pixel)| pixel[1] > 150 && pixel[0] < 110));
}

#[test]
fn the_app_has_a_terminal_and_finds_its_toolchain() {
    notes().pass(&[run("app size"), expect("100 30"), expect("/.cargo")]);
}

#[test]
fn an_expectation_sees_what_has_scrolled_away() {
    let all: Vec<_> = (1..=95).map(|n| format!("line {n}.")).collect();
    notes().pass(&[run("app count"), expect(&all.join("\n"))]);
}

#[test]
fn a_tester_cannot_meet_an_expectation_with_their_own_words() {
    let recording = notes().replay(&[
        &[run("echo ok"), expect("ok")],
        &[run("echo app ok"), expect("ok")],
        &[run("app list # ok"), expect("ok")],
        &[run("app ask"), keys("Zoë\n\n"), expect("Zoë")],
        &[run("echo secret"), screenshot()],
        &[run("app >out 2>&1"), run("cat out"), expect("usage"), run("echo ok"), expect("ok")],
    ]);
    let unused = "the latest command did not use `app`, so it shows nothing";
    let misses = misses(&recording);
    assert_eq!(misses[..3], [unused, unused, "nothing is shown"]);
    assert!(misses[3].starts_with("\"Zoë\" is not in: Name? Hello"), "{}", misses[3]);
    assert_eq!(
        Vec::from_iter(recording.takes[6].steps[3..].iter().map(|it| it.miss.is_some())),
        [false, false, true]
    );
    assert_eq!(recording.takes[5].steps[2].output, "usage: notes add|list\n");
}

#[test]
fn a_program_that_asks_gets_keys() {
    let steps = notes().pass(&[
        run("app ask"),
        keys("Adax"),
        press("Backspace"),
        press("Enter"),
        expect("Hello, 3 letters"),
        press("Control+c"),
    ]);
    assert_eq!(steps[0].output, "$ app ask\nName?\n[still running]");
    assert_eq!((steps[0].code, steps[5].code, faults(&steps)), (None, Some(130), vec![]));
}

#[test]
fn a_program_that_reads_single_keys_gets_their_codes() {
    let steps = python(KEYS).pass(&[
        run("app keys"),
        expect(r"cursor b'\x1b[2;1R'"),
        press("ArrowUp"),
        expect(r"got b'\x1b[A'"),
        press("Control+c"),
        expect("bye"),
    ]);
    assert_eq!(steps[5].code, Some(0));
}

#[test]
fn a_full_screen_program_is_shown_with_its_lines() {
    let program = "import curses, sys
def main(window):
    window.box()
    window.addstr(1, 1, '=' * 20)
    while window.getch() != curses.KEY_END: pass
if sys.argv[1:]: curses.wrapper(main)";
    let drawn = format!("─┐ │{} │", "=".repeat(20));
    let steps = python(program).pass(&[run("app go"), expect(&drawn), press("End")]);
    assert_eq!(steps[2].code, Some(0));
}

#[test]
fn a_pause_is_not_taken_for_a_question() {
    let steps = notes().pass(&[run("app slow"), run("app list"), expect("kept")]);
    assert_eq!(steps[0].code, Some(0));
}

#[test]
fn silent_work_is_not_taken_for_a_question() {
    let program = "import sys, time
if sys.argv[1:]:
    print('Compiling: ', end='', flush=True)
    end = time.time() + 1.5
    while time.time() < end: pass";
    assert_eq!(python(program).pass(&[run("app go")])[0].code, Some(0));
}

#[test]
fn what_still_runs_is_ended_by_the_next_command() {
    let stubborn = "trap '' TERM; echo $$ >\"$HOME/pid\"; printf '> '; read -r _";
    let steps = notes().pass(&[run(stubborn), run("kill -0 $(cat \"$HOME/pid\")")]);
    assert_eq!((steps[0].code, steps[1].code), (None, Some(1)));
}

#[test]
fn crashes_are_faults_in_words_that_do_not_vary() {
    let program = "import os, sys
match = sys.argv[1:]
if match == ['raise']: raise OSError(f'{os.getpid()} cannot use {os.environ[\"HOME\"]}/db')
if match == ['kill']: os.kill(os.getpid(), 9)
if match == ['refuse']: sys.exit('error: no such note')
if match == ['wait']: input('> ')";
    let steps = python(program).pass(&[
        run("app raise"),
        Action::Read,
        run("app kill"),
        run("app refuse"),
        run("python3 -c 'not_the_app'"),
        run("app wait"),
        press("Control+c"),
    ]);
    assert_eq!(
        faults(&steps),
        ["the app crashed: OSError: # cannot use $APP_DATA/db", "the app was killed by SIGKILL"]
    );
}

#[test]
fn the_reports_of_other_runtimes_are_crashes_only_with_a_failure() {
    let files = [
        ("rust", "thread 'main' (812) panicked at src/main.rs:2:5:\nno notes\n"),
        ("node", "main.js:1\n^\n\nTypeError: x is not a function\n    at y\n\nNode.js v22.1.0\n"),
        ("go", "panic: nil map\n\ngoroutine 1 [running]:\n"),
        ("java", "Exception in thread \"main\" java.lang.Error: no\n\tat Main.main\n"),
        ("prose", "panic: a note about it\nTypeError: another\n"),
        ("say", "[ -z \"$1\" ] || cat \"$1\"; exit $2"),
    ];
    let commands = ["rust 101", "node 1", "go 2", "java 1", "prose 1", "rust 0"];
    let bench = Bench::new(AppKind::Terminal, "sh say", &files);
    assert_eq!(
        faults(&bench.pass(&commands.map(|it| run(&format!("app {it}"))))),
        [
            "the app crashed: panic in src/main.rs: no notes",
            "the app crashed: TypeError: x is not a function",
            "the app crashed: panic: nil map",
            "the app crashed: Exception in thread \"main\" java.lang.Error: no",
        ]
    );
}

#[test]
fn a_start_command_that_is_not_there_is_trouble_with_the_app() {
    // The launcher must not find itself.
    let trouble = Bench::new(AppKind::Terminal, "app", &[]).replay(&[]).trouble;
    let Some(Trouble::App(why)) = trouble else { panic!("{trouble:?}") };
    assert!(why.starts_with("the start command could not be run (exit code 127): app:"), "{why}");
}

#[test]
fn an_action_that_cannot_be_done_says_what_can() {
    let recording =
        notes().replay(&[&[click("Save")], &[keys("x")], &[run("app ask"), press("Warp")]]);
    let misses = misses(&recording);
    assert!(misses[0].starts_with("cannot click \"Save\" in a terminal; the actions are run,"));
    assert!(misses[1].starts_with("no program is running"));
    assert!(misses[2].starts_with("there is no such key; the keys are Enter"));
}

#[test]
fn an_expectation_matches_whole_words_and_numbers() {
    let cases = [
        ("12 words", "2 words", false),
        ("1 words", "1 word", false),
        ("Unsaved", "saved", false),
        ("école", "cole", false),
        ("2.5 kg", "5 kg", false),
        ("sum 2.5", "sum 2", false),
        ("共12个字", "2个字", false),
        ("12 words, 2 words.", "2 words", true),
        ("11 1 1", "1 1", true),
        ("a(b)c", "(b)", true),
        ("共12个字", "12个", true),
        ("文件已保存了", "保存", true),
        ("ユーザー3人", "3", true),
        (r#""one\ntwo\u003eb""#, "two", true),
        (r#""one\ntwo\u003eb""#, "b", true),
    ];
    let check = |(shown, text, is_found)| {
        [run(&format!("app add '{shown}'")), if is_found { expect(text) } else { expect_no(text) }]
    };
    notes().pass(&cases.map(check).concat());
}

#[test]
fn the_echo_of_a_line_editor_is_not_the_apps_answer() {
    let program = "import os, sys, tty
if sys.argv[1:]:
    tty.setcbreak(0)
    os.write(1, b'Name? ')
    while (key := os.read(0, 1)) != b'\\n' and key != b'\\r': os.write(1, key)
    os.write(1, b'\\nThanks. More? ')
    os.read(0, 1)
    print('quitting')";
    python(program).pass(&[
        run("app ask"),
        keys("Zoë "),
        expect_no("Zoë"),
        keys("Lee\n"),
        expect("Name? Thanks."),
        keys("q"),
        expect("quitting"),
    ]);
}
