//! What satisfies an expectation, and what does not.

use autoland_model::qa::{Action, View};

use crate::bench::*;

#[test]
fn what_a_field_holds_counts_only_when_the_field_is_named() {
    let bench = Bench::new(
        r#"<p>12 words</p><textarea id=source title=Source oninput="localStorage.draft = value"></textarea>
        <input title=Name><div contenteditable title=Notes><p>old</p></div>
        <select title=Size><option>Small<option>Large</select>
        <input type=button value=Clear onclick="source.value = ''">
        <script>source.value = localStorage.draft ?? ''</script>"#,
    );
    let typed = [("Source", "alert(1)"), ("Name", "Ada"), ("Notes", "rich"), ("Size", "Large")]
        .map(|(field, text)| [fill(field, text), expect_no(text), expect_in(field, text)]);
    let kept = [
        Action::Restart,
        expect_in("Source", "alert(1)"),
        expect("Clear"),
        click("Clear"),
        expect_not_in("Source", "alert(1)"),
        expect("12 words"),
        expect_no("2 words"),
    ];
    let takes = bench.replay([
        flow("fields", [&typed.concat()[..], &kept].concat()),
        flow("no-preview", [fill("Source", "Hi"), expect("Hi")]),
        flow("part", [fill("Source", "High"), expect_in("Source", "Hi")]),
        flow("no-field", [expect_not_in("Clear", "Hi")]),
    ]);
    assert_eq!(
        misses(&takes),
        [
            "",
            r#""Hi" is not shown (only the field "Source" holds it); the page says: 12 words Clear"#,
            r#""Hi" is not in "Source", which holds "High""#,
            r#"there is no field or download "Clear""#,
        ]
    );
}

#[test]
fn a_clipped_field_is_a_fault_and_the_preview_beside_it_is_not_shown() {
    let editor = |rule: &str| {
        format!(
            r#"<style>{rule} main {{ display: flex }} main > * {{ flex: none }}</style>
            <main><textarea title=Source style="width: 600px"></textarea>
            <div style="overflow: auto">Preview</div><iframe srcdoc=Framed></iframe></main>"#
        )
    };
    let bench = Bench::new(&editor("main { overflow: hidden }"))
        .with_page("page.html", &editor("body { overflow: hidden }"))
        .with_page("scrolls.html", &editor("main { overflow: auto }"));
    let narrow = Action::View { view: View::Narrow };
    let cut = |path| {
        let wide = [open(path), expect("Preview"), expect("Framed")];
        [wide, [narrow.clone(), expect_no("Framed"), expect("Preview")]].concat()
    };
    let scrolls = [open("/scrolls.html"), narrow.clone(), expect("Preview"), expect("Framed")];
    let takes =
        bench.replay([flow("box", cut("/")), flow("page", cut("/page.html")), flow("ok", scrolls)]);

    let miss =
        r#""Preview" is not shown (it is cut off where no scrolling reaches); the page says: "#;
    for take in &takes[1..3] {
        assert_eq!(take.first_miss(), Some((6, miss)));
        assert_eq!(faults(&take.steps[3]), [""; 0]);
        assert_eq!(faults(&take.steps[4]), [r#"Clipped: the field "Source" is cut off"#]);
    }
    assert_clean(&takes[3]);
}

#[test]
fn what_is_out_of_sight_by_design_raises_no_alarm() {
    let bench = Bench::new(
        r#"<style>div, pre { width: 200px; overflow: hidden } textarea { width: 190px }</style>
        <div class=carousel style="display: flex"><p style="flex: 0 0 150px">First slide</p>
          <textarea title=Peeking style="flex: none"></textarea><p>Last slide</p></div>
        <div style="position: relative"><aside style="translate: 100%">Drawer <input title=Shut></aside></div>
        <label style="position: absolute; clip: rect(0, 0, 0, 0)">Spoken <input></label>
        <div style="white-space: nowrap; text-overflow: ellipsis">A title that is far too long for its narrow row</div>
        <div><p style="width: 600px; overflow: auto; text-align: right">Far side</div>
        <pre style="height: 1lh">top line&#10;&#10;low line</pre>
        <div style="height: 20px; overflow: auto"><p style="margin-top: 900px">Scrolled to</div>
        <div style="height: 20px"><p style="position: absolute; top: 400px">Escaped</div>
        <div style="height: 20px; translate: 1px"><p id=tip popover=manual>On top</div>
        <p style="margin-top: 2000px">Foot</p><script>tip.showPopover()</script>"#,
    );
    let shown =
        ["First slide", "narrow row", "top line", "Scrolled to", "Escaped", "On top", "Foot"];
    let unseen = ["Last slide", "Drawer", "Spoken", "Far side", "low line"];
    let actions = [&shown.map(expect)[..], &unseen.map(expect_no)].concat();
    bench.replay([flow("design", actions)]).iter().for_each(assert_clean);
}
