//! What satisfies an expectation, and what does not.

use autoland_model::qa::Action;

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
            r#"there is no field "Clear""#,
        ]
    );
}
