//! An app behind the user's own commands.

use autoland_model::qa::{Action, AppKind, Trouble};

use crate::{Bench, click, expect, faults, misses, screenshot};

const DRIVE: &str = r#"
set -eu
case $AUTOLAND_ACTION:$AUTOLAND_TARGET in
read:) ;;
type:*) echo "$AUTOLAND_TARGET=$AUTOLAND_TEXT" >>"$APP_DATA/screen" ;;
click:Later) echo "clicked $AUTOLAND_TIMES" >"$APP_DATA/pending" ;;
click:Break) : >"$APP_DATA/broken"; sleep 0.5 ;;
*) echo "nothing is called $AUTOLAND_TARGET"; exit 4 ;;
esac
cat "$APP_DATA/screen"
"#;

const APP: &str = r#"
sleep 0.1; echo Ready >"$APP_DATA/screen"; echo started
until [ -f "$APP_DATA/broken" ]; do
    if [ -f "$APP_DATA/pending" ]; then sleep 0.3; cp "$APP_DATA/pending" "$APP_DATA/screen"; fi
    sleep 0.05
done
exit 9
"#;

fn bench(start: &str) -> Bench {
    let mut bench = Bench::new(AppKind::Other, start, &[("drive", DRIVE), ("app", APP)]);
    bench.app.drive = "sh drive".into();
    bench
}

#[test]
fn actions_arrive_as_variables_and_expectations_wait() {
    let text = "it's $(exit 1) \"; done";
    let bench = bench("sh app");
    let steps = bench.pass(&[
        expect("Ready"),
        Action::Type { target: "Name".into(), text: text.into() },
        expect(&format!("Name={text}")),
        click("Later"),
        expect("clicked 1"),
        screenshot(),
    ]);
    assert_eq!(steps[5].output, "started\n");
    assert!(bench.picture(&steps[0]) != bench.picture(&steps[5]));
}

#[test]
fn a_failing_command_is_a_miss_and_a_dying_app_is_a_fault() {
    let recording = bench("sh app").replay(&[&[click("Save")], &[click("Break")]]);
    assert_eq!(misses(&recording), ["`app.drive` exited with 4: nothing is called Save", ""]);
    assert_eq!(faults(&recording.takes[2].steps), ["the app ended (exit status: 9)"]);
}

#[test]
fn a_start_command_may_end_well_but_not_badly() {
    let steps = bench("echo Launched >\"$APP_DATA/screen\"").pass(&[expect("Launched")]);
    assert!(faults(&steps).is_empty());
    let why = "the app ended (exit status: 5)\nno display".into();
    assert_eq!(bench("echo no display; exit 5").replay(&[]).trouble, Some(Trouble::App(why)));
}

#[test]
fn only_a_plain_file_with_a_png_in_it_is_a_picture() {
    let mut bench = bench(": >\"$APP_DATA/screen\"");
    image::RgbImage::new(3, 2).save(bench.path("checkout/real.png")).unwrap();
    bench.app.screenshot = "cp real.png \"$AUTOLAND_PICTURE\"".into();
    let picture = bench.picture(&bench.pass(&[screenshot()])[0]);
    assert_eq!(picture, fs_err::read(bench.path("checkout/real.png")).unwrap());

    for command in ["ln -s \"$PWD/real.png\"", "cp drive", ":"] {
        bench.app.screenshot = format!("{command} \"$AUTOLAND_PICTURE\"");
        let recording = bench.replay(&[&[screenshot()]]);
        assert_eq!(misses(&recording), ["`app.screenshot` left no PNG in $AUTOLAND_PICTURE"]);
        assert_eq!(recording.takes[1].steps[1].picture, None);
    }
}
