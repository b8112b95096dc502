//! A real PostgreSQL on loopback, and Git LFS.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use autoland_testkit::{Scene, item, wait_until};
use tempfile::TempDir;

const AUTOLAND: &str = env!("CARGO_BIN_EXE_autoland");
const NOBODY: u32 = 65534;

struct Postgres {
    server: Child,
    port: String,
    _folder: TempDir,
}

impl Postgres {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o777)).unwrap();
        let command = |program| {
            let mut command = Command::new(program);
            command
                .current_dir(&folder)
                .args(["-D", "data"])
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            // It refuses to run as root.
            if folder.path().metadata().unwrap().uid() == 0 {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        assert!(
            command("initdb")
                .args(["--auth=trust", "--username=app", "--no-sync"])
                .status()
                .unwrap()
                .success()
        );
        let port = std::net::TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port()
            .to_string();
        let server = command("postgres")
            .args(["-h", "127.0.0.1", "-p", &port, "-k", "", "-F"])
            .spawn()
            .unwrap();
        let postgres = Self { server, port, _folder: folder };
        wait_until("PostgreSQL", || postgres.query("postgres", "SELECT 1") == "1");
        postgres
    }

    fn url(&self, database: &str) -> String {
        format!("postgres://app@127.0.0.1:{}/{database}", self.port)
    }

    fn query(&self, database: &str, sql: &str) -> String {
        let output =
            Command::new("psql").args([&self.url(database), "-XAtc", sql]).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    fn steps_databases(&self) -> String {
        self.query("postgres", "SELECT count(*) FROM pg_database WHERE datname LIKE 'autoland%'")
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = Command::new("kill").args(["-INT", &self.server.id().to_string()]).status();
        let _ = self.server.wait();
    }
}

#[test]
#[ignore = "run by `cargo xtask interop services`"]
fn steps_migrate_databases_of_their_own_and_never_the_users() {
    let postgres = Postgres::start();
    postgres.query("postgres", "CREATE DATABASE live");
    let mut scene = Scene::shell(AUTOLAND, &[item("a", &[]), item("b", &[])]);
    scene.add_tools(&["psql"]);
    scene.set_var("DATABASE_URL", postgres.url("live"));
    scene.write(".gitignore", ".env\n");
    scene.write(".env", &format!("DATABASE_URL={}\n", postgres.url("live")));
    scene.write("src/migrate", r#". ./.env; for file in src/*.sql; do psql "$DATABASE_URL" -XqtAv ON_ERROR_STOP=1 -f $file || exit; done"#);
    scene.write("src/0.sql", "CREATE TABLE old ();");
    // This fails on a database that any other step has migrated.
    scene.write("tests/0.sh", "sh src/migrate");
    let (admin, own) = (postgres.url("postgres"), postgres.url("$AUTOLAND_WORKSPACE"));
    scene.configure(
        "",
        &format!(
            r#"[workspace]
            setup = 'psql {admin} -Xc "CREATE DATABASE $AUTOLAND_WORKSPACE" && echo DATABASE_URL={own} >>$AUTOLAND_ENV'
            teardown = 'psql {admin} -Xc "DROP DATABASE IF EXISTS $AUTOLAND_WORKSPACE WITH (FORCE)"'"#
        ),
    );
    scene.agent(
        r#"red*) echo "psql \$DATABASE_URL -Xc 'SELECT FROM $ITEM'" >tests/$ITEM.sh ;;
           green*) echo "CREATE TABLE $ITEM ();" >src/$ITEM.sql; sh src/migrate || exit 1; signal $ITEM; await go ;;"#,
    );
    let build = scene.start(&["build", "--from", "features.json"]);
    ["a", "b"].into_iter().for_each(|id| scene.wait_for(id));
    assert_eq!(postgres.steps_databases(), "2");
    build.kill();
    wait_until("the tear-down", || postgres.steps_databases() == "0");

    scene.signal("go");
    let ended = scene.build();
    ended.exits(0).says("do not get DATABASE_URL");
    assert!(!ended.stdout.contains("try 1"), "{ended}");
    assert_eq!(postgres.steps_databases(), "0");
    assert_eq!(
        postgres.query("live", "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"),
        "0"
    );
}

#[test]
#[ignore = "run by `cargo xtask interop services`"]
fn large_files_are_whole_in_workspaces_and_pointers_in_commits() {
    let scene = Scene::shell(AUTOLAND, &[item("a", &[])]);
    scene.add_tools(&["git-lfs"]);
    scene.git(&["lfs", "install"]);
    scene.git(&["lfs", "track", "*.bin"]);
    scene.write("src/old.bin", "old content\n");
    scene.commit("Track large files");
    scene.agent(
        r#"red*) echo '[ "$(cat src/old.bin src/a.bin)" = "old content
new content" ]' >tests/a.sh ;;
           green*) echo 'new content' >src/a.bin; git status && git diff base ;;"#,
    );
    scene.build().exits(0);

    assert!(
        scene.git(&["cat-file", "blob", "main:src/a.bin"]).starts_with("version https://git-lfs")
    );
    assert_eq!(scene.read("src/a.bin"), "new content\n");
    assert_eq!(scene.git(&["status", "--porcelain", "--ignored"]), "");
}
