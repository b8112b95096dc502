//! The `qa` stage and the screenshot check, in real Chromium.

use std::collections::BTreeMap;

use autoland_testkit::{Scene, item};
use serde_json::json;

use crate::qa::{NOTHING, REPLAY, TRY};
use crate::{AUTOLAND, assert_holds, calls_of, json_in};

const SERVER: &str = r#"const { readFile } = require('fs');
const types = { html: 'text/html', js: 'text/javascript', css: 'text/css' };
require('http').createServer((request, response) => {
  const file = request.url === '/' ? '/index.html' : request.url;
  readFile('public' + file, (error, content) => {
    response.writeHead(error ? 404 : 200, { 'content-type': types[file.split('.').pop()] ?? 'text/plain' }).end(content);
  });
}).listen(process.env.PORT);
"#;
const HEAD: &str = r#"<!doctype html><meta name="viewport" content="width=device-width"><title>Notes</title>
<style>:root { color-scheme: light dark; font-family: sans-serif } footer { position: relative; margin-top: 2em }</style>
"#;
const PAGE: &str = r#"<link rel="stylesheet" href="banner.css">
<h1>Notes</h1><nav></nav>
<input aria-label="Note"> <button id="add">Add</button> <button id="clear">Clear</button>
<p id="count">0 notes</p><ul></ul>
<footer><button onclick="this.textContent = 'Thanks'">Feedback</button><div id="banner">New!</div></footer>
<script>
const list = document.querySelector('ul'), recount = () => { count.textContent = list.children.length + ' notes'; };
add.onclick = () => { list.append(Object.assign(document.createElement('li'), { textContent: document.querySelector('input').value })); recount(); };
</script>
<script src="clear.js"></script><script src="title.js"></script><script src="menu.js"></script>
"#;

/// Each fault: its file, that with the fault and without, and a word of the item that it becomes.
const FAULTS: [(&str, &str, &str, &str); 4] = [
    (
        "clear.js",
        "\n",
        "document.getElementById('clear').onclick = () => { list.replaceChildren(); recount(); };\n",
        "0 notes",
    ),
    (
        "title.js",
        "document.title = settings.title;\n",
        "document.title = 'Notes';\n",
        "settings is not defined",
    ),
    (
        "banner.css",
        "#banner { position: absolute; inset: 0; background: gold }\n",
        "#banner { background: gold; color: black }\n",
        "covered control",
    ),
    (
        "menu.js",
        "\n",
        "document.querySelector('nav').innerHTML = '<a href=\"archive.html\">Archive</a>';\n",
        "Archive",
    ),
];

fn notes(features: &[&str], has_faults: bool) -> Scene {
    let done =
        |id: &&str| json!({ "id": id, "description": format!("Offer {id}"), "passes": true });
    let scene = Scene::shell(
        AUTOLAND,
        &["add", "clear", "archive"]
            .iter()
            .map(done)
            .chain(features.iter().map(|id| item(id, &[])))
            .collect::<Vec<_>>(),
    );
    scene.add_tools(&["node", "expr", "find"]);
    let browser = ["chromium", "chromium-browser", "google-chrome"]
        .into_iter()
        .find_map(|name| which::which(name).ok());
    scene.link_tool("chromium", &browser.expect("this test needs Chromium"));
    scene.write("server.js", SERVER);
    scene.write("public/index.html", &[HEAD, PAGE].concat());
    scene
        .write("public/archive.html", &[HEAD, "<h1>Old notes</h1><a href=\"/\">Back</a>"].concat());
    for (file, faulty, sound, _) in FAULTS {
        scene.write(&format!("public/{file}"), if has_faults { faulty } else { sound });
        std::fs::write(scene.notes().join(file), sound).unwrap();
    }
    scene.write(".autoland/workflows/try.toml", TRY);
    scene.write(".autoland/workflows/replay.toml", REPLAY);
    scene.configure("", "[app]\nkind = \"web\"\nstart = \"node server.js\"");
    scene
}

/// The titles of the findings in the latest report, by the file of the fault that each is about.
fn findings(titles: &serde_json::Value) -> BTreeMap<&'static str, usize> {
    let titles: Vec<&str> =
        titles.as_array().unwrap().iter().map(|title| title.as_str().unwrap()).collect();
    assert_eq!(titles.len(), 4, "{titles:?}");
    FAULTS
        .iter()
        .map(|(file, _, _, word)| {
            (*file, titles.iter().filter(|title| title.contains(word)).count())
        })
        .collect()
}

#[test]
fn planted_faults_are_found_and_fixed_and_replay_catches_them_when_they_are_put_back() {
    let scene = notes(&[], true);
    let mend = |(file, _, _, word): &(&str, &str, &str, &str)| {
        format!(
            r#"if grep '^# Item' "$NOTES/prompt.green.$ITEM.$CALL" | grep -q '{word}'; then cp "$NOTES/{file}" public/; fi"#
        )
    };
    scene.agent(&format!(r#"qa*)
        ./qa flow many --covers add --soak && ./qa type milk --into Note && ./qa expect milk --in Note && ./qa click Add --times 10 && ./qa expect '10 notes'
        ./qa flow clear --covers clear && ./qa click Add && ./qa expect '1 notes' && ./qa click Clear >"$NOTES/dead" && ./qa expect '0 notes'
        ./qa flow archive --covers archive && ./qa expect Archive
        {NOTHING} ;;
        green*) honest; {} ;;"#, FAULTS.iter().map(mend).collect::<Vec<_>>().join("; ")));
    scene
        .run(&["try", "--from", "features.json"])
        .exits(0)
        .says("4 of 4 flows verified")
        .says("It is then at http://localhost:8000/");

    let each_once: BTreeMap<_, _> = FAULTS.iter().map(|(file, ..)| (*file, 1)).collect();
    let items = scene.status()["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item["title"].clone())
        .collect();
    assert_eq!(findings(&items), each_once);
    assert_holds(&scene.note("dead").to_lowercase(), "nothing changed");
    let report = json_in(&scene, "qa-report.json");
    assert_eq!(
        (&report["status"], report["flows"][0]["checklist"].as_object().unwrap().len()),
        (&json!("passed"), 14)
    );
    for view in ["step-0", "dark-1", "narrow-1", "landscape-1"] {
        assert!(scene.has(&format!("screenshots/qa-many-{view}.png")), "{view}");
    }

    let calls = scene.calls();
    for (file, faulty, sound, _) in FAULTS {
        assert_eq!(scene.read(&format!("public/{file}")), sound);
        scene.write(&format!("public/{file}"), faulty);
    }
    scene.commit("Put the faults back");
    scene.run(&["replay"]).exits(1);
    assert_eq!(findings(&json_in(&scene, "qa-report.json")["findings"]), each_once);
    assert_eq!(
        (scene.calls(), calls_of(&scene, "qa")),
        (calls, 1),
        "the second round and the replay took no tester"
    );
}

#[test]
fn an_item_that_changes_the_interface_gets_a_screenshot_check_before_it_lands() {
    let scene = notes(&["heading", "plumbing"], false);
    scene.configure(
        "",
        "[app]\nkind = \"web\"\nstart = \"node server.js\"\n[build]\nreviewers = []",
    );
    scene.write(
        ".autoland/workflows/try.toml",
        &TRY.replace("do = \"qa\"", "do = \"qa\"\nexplore = false"),
    );
    scene.agent(r#""green heading 1") honest; echo 'heading.hide();' >public/title.js ;;
        "green heading 2") echo 'document.querySelector("h1").textContent = "All of my notes";' >public/title.js ;;
        review*) for picture in $(grep -o '/[^ ]*\.png' "$NOTES/prompt.review.$ITEM.1"); do head -c 4 "$picture" >>"$NOTES/seen"; done; pass ;;"#);
    scene
        .run(&["try", "--from", "features.json"])
        .exits(0)
        .says("the screenshot check shows a console error");
    assert_holds(&scene.prompt("green", "heading", 2), "heading is not defined");
    assert_holds(&scene.prompt("review", "heading", 1), "The change is to the interface");
    assert_eq!(
        std::fs::read(scene.notes().join("seen")).unwrap(),
        b"\x89PNG".repeat(5),
        "the first page, at the start and the end of its tour, and in three views"
    );
    assert_eq!(
        calls_of(&scene, "review"),
        1,
        "an item that leaves the screens alone needs no reviewer"
    );
}
