//! `.env` files, secrets, databases and ports.

use autoland_testkit::Scene;

use crate::{assert_holds, scene};

const KEY: &str = "sk_live_51Hx7Qm2v9Tz";

fn with_dotenv(workspace: &str) -> Scene {
    let mut scene = scene(&["a"]);
    scene.write(".gitignore", ".env*\nlocal/\n");
    scene.write(
        ".env",
        &format!("GREETING=hello\nSTRIPE_KEY={KEY}\nDATABASE_URL=postgres://db.example.com/real\n"),
    );
    scene.write(".env.production", "GREETING=live\n");
    scene.write("local/data", "data\n");
    scene.write("tests/greeting.sh", "grep -q hello .env");
    scene.configure("", &format!("[workspace]\n{workspace}"));
    scene.set_var("PROJECT", scene.project());
    scene.set_var("REDIS_URL", "redis://cache.example.com");
    scene.set_var("STRIPE_KEY", KEY);
    scene
}

const LOOK: &str = r#"cat .env* local/data "$PROJECT"/.env* >"$NOTES/saw" 2>/dev/null; echo "[$REDIS_URL$STRIPE_KEY]" >>"$NOTES/saw""#;

#[test]
fn workspaces_get_the_dotenv_file_without_its_keys_and_databases() {
    let scene = with_dotenv("");
    scene.agent(&format!("green*) {LOOK}; honest; echo >.gitignore; echo >.env ;;"));
    scene
        .build()
        .exits(0)
        .says("2 tests pass")
        .says("do not get DATABASE_URL, REDIS_URL, STRIPE_KEY");
    assert_eq!(
        scene.note("saw"),
        "GREETING=hello\n# STRIPE_KEY is withheld\n# DATABASE_URL is withheld\n[]\n"
    );
    assert_eq!(scene.git(&["ls-files", ".env"]), "");
}

#[test]
fn a_shared_secret_reaches_steps_and_stays_out_of_logs_the_journal_and_commits() {
    let scene = with_dotenv("share = [\"STRIPE_KEY\"]\ncopy = [\"local\"]");
    scene.agent(&format!(
        r#""red a 1") echo 'cat .env; [ -f src/a ]' >tests/a.sh ;;
           "green a 1") {LOOK}; echo "$STRIPE_KEY" >src/a; cat .env; cat .env >&2 ;;
           "green a 2") honest; status done "Uses $STRIPE_KEY." ;;"#
    ));
    let ended = scene.build();
    ended.exits(0).says("put a secret in: src/a");

    assert_holds(
        &scene.note("saw"),
        &format!("STRIPE_KEY={KEY}\n# DATABASE_URL is withheld\ndata\n[{KEY}]"),
    );
    assert_holds(&scene.prompt("green", "a", 1), "STRIPE_KEY=[secret]");
    assert!(!ended.stdout.contains(KEY) && !scene.git(&["log", "--all", "--patch"]).contains(KEY));
    for file in scene
        .files()
        .into_keys()
        .filter(|path| path.is_file() && path.starts_with(scene.project().join(".git/autoland")))
    {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains(KEY),
            "{}",
            file.display()
        );
    }
}

/// Folders in the home folder stand for databases: no step could make one.
fn with_databases(items: &[&str]) -> Scene {
    let scene = scene(items);
    std::fs::create_dir(scene.home().join("db")).unwrap();
    scene.write("tests/database.sh", r#"[ -d "$DATABASE" ]"#);
    let setup = r#"mkdir ~/db/$AUTOLAND_WORKSPACE && echo "DATABASE=$HOME/db/$AUTOLAND_WORKSPACE" >>$AUTOLAND_ENV"#;
    scene.configure(
        "",
        &format!("[workspace]\nsetup = '{setup}'\nteardown = 'rm -r ~/db/$AUTOLAND_WORKSPACE'"),
    );
    scene
}

fn databases(scene: &Scene) -> usize {
    std::fs::read_dir(scene.home().join("db")).unwrap().count()
}

#[test]
fn each_step_has_a_database_of_its_own_for_as_long_as_it_runs() {
    let scene = with_databases(&["a", "b"]);
    scene.agent(r#"green*) ls -d "$DATABASE" >"$NOTES/db.$ITEM"; signal $ITEM; await a; await b; honest ;;"#);
    scene.build().exits(0).says("2 tests pass");
    assert!(
        scene.note("db.a").contains("/db/autoland_") && scene.note("db.a") != scene.note("db.b")
    );
    assert_eq!(databases(&scene), 0);
}

#[test]
fn databases_are_torn_down_after_a_kill_too() {
    let scene = with_databases(&["a"]);
    scene.agent("green*) signal green; await never ;;");
    let build = scene.start(&["build", "--from", "features.json"]);
    scene.wait_for("green");
    assert_eq!(databases(&scene), 1);
    build.kill();
    autoland_testkit::wait_until("the tear-down", || databases(&scene) == 0);
}

#[test]
fn a_set_up_that_fails_is_reported_before_any_agent_is_paid() {
    let scene = scene(&["a"]);
    scene.configure("", "[workspace]\nsetup = 'echo The server is down; exit 1'");
    scene
        .build()
        .exits(2)
        .says("`setup` under [workspace] exited with 1")
        .says("The server is down");
    assert_eq!(scene.calls(), [""; 0]);
}

#[test]
fn checks_that_find_a_port_taken_run_again_and_take_turns_from_then_on() {
    let scene = scene(&["a", "b"]);
    // A folder stands for the port. The first holder after `start` keeps it until another has met it.
    let server = r#"
        mkdir "$NOTES/port" || { echo "Error: listen EADDRINUSE"; : >"$NOTES/met"; exit 1; }
        [ -e "$NOTES/start" ] && until [ -e "$NOTES/met" ]; do sleep 0.02; done
        rm -r "$NOTES/port"
    "#;
    scene.write("tests/run.sh", &format!("{server}\n{}", scene.read("tests/run.sh")));
    scene.configure("", "[build]\ntries = 1");
    scene.agent("red*) signal start; honest ;;");
    scene.build().exits(0);
    assert!(scene.notes().join("met").exists());
}

#[test]
fn a_check_with_a_fixed_port_never_runs_against_a_server_that_is_there_already() {
    let scene = scene(&["a"]);
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    scene.write("autoland.toml", &format!("{}ports = [{port}]\n", scene.read("autoland.toml")));
    scene.build().exits(2).says(&format!("needs port {port}, and something else listens there"));
    drop(server);
    scene.build().exits(0);
}

#[test]
fn a_token_in_the_repositorys_git_config_is_hidden() {
    let mut scene = scene(&["a"]);
    scene.set_var("PROJECT", scene.project());
    scene.git(&["remote", "add", "origin", &format!("https://me:{KEY}@example.com/repo")]);
    scene.agent(&format!(
        r#""green a 1") cat "$PROJECT/.git/config" >"$NOTES/saw"; echo {KEY} >src/a ;;"#
    ));
    scene.build().exits(0).says("put a secret in: src/a");
    assert_eq!(scene.note("saw"), "");
}
