//! SIGKILL at seeded random moments. `cargo xtask soak` does it a thousand times.

use std::collections::BTreeSet;
use std::time::Duration;

use autoland_testkit::{Dice, Scene, is_alive, item};

use crate::{AUTOLAND, assert_holds};

const ITEMS: [(&str, &[&str]); 5] =
    [("a", &[]), ("b", &[]), ("slip", &[]), ("c", &["a"]), ("d", &["b", "c"])];

/// What it does depends on the prompt and the workspace alone, so that a step can be run again.
/// Each green makes an edit that no later one would make again, and then notes that it did.
const AGENT: &str = r#"
    green*) echo $$ >>"$NOTES/pids"; echo "$$" >>"src/$ITEM.edits"; echo "$ITEM $$" >>"$NOTES/edits"
        sleep 600 & echo $! >>"$NOTES/pids"
        grep -qx "$ITEM" src/old || echo "$ITEM" >>src/old
        [ "$ITEM" = slip ] && ! grep -q "What went wrong" "$NOTES/prompt.green.slip.$CALL" || honest ;;
    resolve*) grep -v '^[<=>]' src/old >src/both && mv src/both src/old ;;
"#;

/// Builds one project with a kill in most sessions, and returns how many there were.
fn survive(dice: &mut Dice) -> usize {
    let scene = Scene::shell(AUTOLAND, &ITEMS.map(|(id, needs)| item(id, needs)));
    scene.agent(AGENT);
    scene.write("mine", "uncommitted\n");
    let mut kills = 0;
    loop {
        let mut build = scene.start(&["build", "--from", "features.json", "--json"]);
        let (events, pause) = (dice.roll(60), Duration::from_micros(dice.roll(15_000) as u64));
        // The landing and the delivery are over in a moment, so they are aimed at.
        let aim = ["\"kind\":\"land\"", "\"kind\":\"deliver\""][dice.roll(2)];
        let mut seen = 0;
        while seen < events
            && build.next_line().is_some_and(|line| !line.contains(aim) || dice.roll(3) == 0)
        {
            seen += 1;
        }
        std::thread::sleep(pause);
        match build.kill_unless_ended() {
            Some(ended) => {
                ended.exits(0);
                break;
            }
            None => kills += 1,
        }
    }

    let mut landed = scene.landed_on("main");
    landed.sort();
    assert_eq!(landed, ["a", "b", "c", "d", "slip"], "everything landed, once");
    assert_eq!(scene.git(&["status", "--porcelain"]), "?? mine");
    assert!(!scene.read("features.json").contains("false"));
    for (id, edit) in scene.note("edits").lines().filter_map(|line| line.split_once(' ')) {
        assert!(
            scene.read(&format!("src/{id}.edits")).lines().any(|line| line == edit),
            "{id} lost an edit"
        );
    }
    let events = scene.run(&["log", "--json"]).events();
    let count = |name: &str| events.iter().filter(|event| event["event"] == name).count();
    assert_eq!(count("failed"), 1, "only `slip` spends a try, and only once");
    // The review that runs beside `slip`'s failing check is dropped if a kill comes in between.
    let needed = 3 * ITEMS.len() + 1 + 2 * count("conflicted");
    assert!((needed..=needed + 1).contains(&count("agent-ended")), "no step is paid for twice");
    assert!(scene.calls().len() <= needed + 1 + count("job-resumed"));
    assert_eq!(scene.note("pids").lines().find(|pid| is_alive(pid)), None, "no process is left");
    kills
}

fn survive_kills(seed: u64, wanted: usize) {
    let mut dice = Dice::new(seed);
    let mut kills = 0;
    while kills < wanted {
        kills += survive(&mut dice);
    }
}

#[test]
fn a_few_kills() {
    survive_kills(1, 15);
}

/// Runs a demo's workflow with two kills in every visit to a stage: one as it begins, and one some
/// way into its work. Returns the names of the stages that a kill left unfinished.
fn survive_stages(script: &str, command: &[&str], dice: &mut Dice) -> (Scene, BTreeSet<String>) {
    let scene = crate::demo_scene(script, "");
    for aim in ["\"stage-started\"", "\"surveyed\""].iter().cycle() {
        let mut run = scene.start(&[command, &["--json"]].concat());
        std::iter::from_fn(|| run.next_line()).find(|line| line.contains(aim));
        if aim.contains("surveyed") {
            std::thread::sleep(Duration::from_millis(dice.roll(120) as u64));
        }
        if let Some(ended) = run.kill_unless_ended() {
            ended.exits(0);
            break;
        }
    }
    assert_eq!(scene.git(&["status", "--porcelain"]), "");
    let subjects =
        scene.git(&["log", "--format=%(trailers:key=Autoland-Item,key=Autoland-Stage,valueonly)"]);
    let owners: Vec<&str> = subjects.lines().filter(|line| !line.is_empty()).collect();
    assert_eq!(owners.len(), owners.iter().collect::<BTreeSet<_>>().len(), "nothing lands twice");
    let events = scene.run(&["log", "--json"]).events();
    assert_eq!(
        events.iter().find(|event| event["event"] == "failed"),
        None,
        "a kill spends no try"
    );
    let (mut stage, mut hit) = ("", BTreeSet::new());
    for event in &events {
        stage = event["stage"].as_str().unwrap_or(stage);
        hit.extend((event["event"] == "session-started").then(|| stage.to_owned()));
    }
    (scene, hit)
}

fn paid_calls(scene: &Scene) -> u64 {
    scene.status()["usage"]["agent_calls"].as_u64().unwrap()
}

fn survive_project(seed: u64) -> BTreeSet<String> {
    let (scene, hit) =
        survive_stages(crate::project::SCRIPT, &["project", "a calculator"], &mut Dice::new(seed));
    assert_eq!((scene.landed_on("main").len(), paid_calls(&scene)), (4, 28));
    assert_holds(
        &scene.read("docs/autoplan/final-report.md"),
        "| 2 | 2 of 2 | 4 of 4 | 1 of 2 | 5 of 5 | PASS | PASS |",
    );
    hit
}

fn survive_evolve(seed: u64) -> BTreeSet<String> {
    let (scene, hit) = survive_stages(
        crate::evolve::SCRIPT,
        &["evolve", "a list", "--cycles", "2"],
        &mut Dice::new(seed),
    );
    assert_eq!((scene.landed_on("main").len(), paid_calls(&scene)), (8, 30));
    assert_eq!(crate::json_in(&scene, "qa-report.json")["status"], "passed");
    hit
}

/// A short stage can end before its kill arrives, and then it takes another run.
fn survive_until_all_are_hit(stages: &str, survive: fn(u64) -> BTreeSet<String>) {
    let mut spared: BTreeSet<&str> = stages.split(' ').collect();
    for seed in 1..=5 {
        let hit = survive(seed);
        spared.retain(|stage| !hit.contains(*stage));
        if spared.is_empty() {
            return;
        }
    }
    panic!("no kill came in {spared:?}");
}

#[test]
fn project_survives_a_kill_in_every_stage() {
    let stages =
        "research plan design test-plan spec build accept repair validate qa review finish";
    survive_until_all_are_hit(stages, survive_project);
}

#[test]
fn evolve_survives_a_kill_in_every_stage() {
    survive_until_all_are_hit("plan list build accept qa fix notes improve", survive_evolve);
}

#[test]
#[ignore = "run by `cargo xtask soak`"]
fn soak_kills_in_every_stage() {
    std::thread::scope(|scope| {
        for survive in [survive_project, survive_evolve] {
            scope.spawn(move || (6..18).for_each(|seed| drop(survive(seed))));
        }
    });
}

#[test]
#[ignore = "run by `cargo xtask soak`"]
fn soak_a_thousand_kills() {
    std::thread::scope(|scope| {
        for seed in [2, 3] {
            scope.spawn(move || survive_kills(seed, 500));
        }
    });
}

#[test]
#[ignore = "run by `cargo xtask soak`, on a small disk of its own"]
fn soak_a_full_disk() {
    assert!(std::env::var_os("SMALL_DISK").is_some(), "this test fills the disk that it runs on");
    // With no room at all the journal cannot be written; with a little, the engine stops itself.
    for room in ["0", "4M"] {
        let scene = crate::scene(&["a", "b"]);
        scene.add_tools(&["truncate"]);
        scene.configure("jobs = 1", "[build]\ntries = 1");
        let fill = format!(r#"yes >"$NOTES/filler"; truncate -s -{room} "$NOTES/filler""#);
        scene.agent(&format!(r#""green b 1") echo half >src/half; {fill}; exit 1 ;;"#));
        let ended = scene.build();
        ended.exits(1);
        assert!(
            ["is full", "No space left"].iter().any(|cause| ended.to_string().contains(cause)),
            "{ended}"
        );

        std::fs::remove_file(scene.notes().join("filler")).unwrap();
        scene.build().exits(0);
        assert_eq!(
            (scene.landed_on("main"), scene.read("src/half")),
            (vec!["a".into(), "b".into()], "half\n".into())
        );
    }
}
