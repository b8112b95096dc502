//! A real small HTTP service with a SQLite database, on loopback, and a project that deploys to it.

use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::process::{Child, Command, Stdio};

use autoland_testkit::{Ended, Scene};

pub(crate) const CHANGE: [&str; 4] = ["change", "add a summary", "--feature", "summary"];
pub(crate) const DEPLOY: &str = r#"[deploy]
run = 'echo deploy >>"$NOTES/moves"; env >"$NOTES/env.deploy"; python3 ops.py deploy'
rollback = 'echo rollback >>"$NOTES/moves"; python3 ops.py rollback'
health = "python3 ops.py /health"
current = 'cat "$NOTES/live/version"'
approve = false
ready = "300ms"
watch = "100ms"
every = "50ms"
"#;
const APP: &str = "def answer(path, database):\n    return {'/health': 1}[path]\n";

pub(crate) struct Production {
    scene: Scene,
    host: Child,
    url: String,
}

impl Deref for Production {
    type Target = Scene;

    fn deref(&self) -> &Scene {
        &self.scene
    }
}

impl Drop for Production {
    fn drop(&mut self) {
        self.host.kill().and_then(|()| self.host.wait()).unwrap();
    }
}

impl Production {
    /// `deploy` is the table of that name, and `branches` go before the agent's honest work.
    pub(crate) fn new(deploy: &str, branches: &str) -> Self {
        let mut scene = crate::scene(&[]);
        scene.set_var("DEPLOY_TOKEN", "deploy-1234567890");
        scene.set_var("SMOKE_TOKEN", "smoke-1234567890");
        let python = Command::new("python3")
            .args(["-c", "import sys; print(sys.executable)"])
            .output()
            .unwrap();
        scene.link_tool("python3", String::from_utf8(python.stdout).unwrap().trim().as_ref());
        let live = scene.notes().join("live");
        std::fs::create_dir_all(live.join("release")).unwrap();
        std::fs::write(live.join("release/app.py"), APP).unwrap();
        std::fs::write(live.join("version"), "v1").unwrap();
        let mut host = scene.command(scene.bin().join("python3"));
        host.args(["-c", include_str!("production/host.py")]).arg(live);
        let mut host = host.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let port = BufReader::new(host.stdout.take().unwrap()).lines().next().unwrap().unwrap();

        scene.write("src/app.py", APP);
        scene.write("ops.py", include_str!("production/ops.py"));
        std::fs::write(scene.notes().join("usual.sh"), include_str!("production/agent.sh"))
            .unwrap();
        let production = Self { scene, host, url: format!("http://127.0.0.1:{port}") };
        production.deploy_with(deploy);
        production.act(branches);
        production
    }

    pub(crate) fn deploy_with(&self, deploy: &str) {
        self.configure(
            "",
            &format!("{deploy}\n[smoke]\nurl = \"{}\"\ncredentials = [\"SMOKE_TOKEN\"]", self.url),
        );
    }

    /// The branches match the step, the item or the reviewer, and the call's number for that step.
    pub(crate) fn act(&self, branches: &str) {
        self.agent(&format!(r#"*) . "$NOTES/usual.sh"; echo "${{AUTOLAND_REVIEWER:-}}" >>"$NOTES/reviewers"
            cp "$NOTES/prompt.$AUTOLAND_STEP.$ITEM.$CALL" "$NOTES/last.${{AUTOLAND_REVIEWER:-$AUTOLAND_STEP}}"
            case "$AUTOLAND_STEP $ITEM${{AUTOLAND_REVIEWER:-}} $CALL" in {branches} *) usual ;; esac ;;"#));
    }

    pub(crate) fn change(&self) -> Ended {
        self.run(&CHANGE)
    }

    /// The deploy and rollback commands that have been started.
    pub(crate) fn moves(&self) -> String {
        self.note("moves").split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn reviews_by(&self, reviewer: &str) -> usize {
        self.note("reviewers").lines().filter(|line| *line == reviewer).count()
    }

    /// The database's tables, and what `/summary` gives.
    pub(crate) fn live(&self) -> String {
        let ask = |verb: &str| {
            let output = self
                .command(self.bin().join("python3"))
                .args(["ops.py", verb])
                .env("APP_URL", &self.url)
                .output();
            String::from_utf8(output.unwrap().stdout).unwrap()
        };
        [ask("tables"), ask("/summary")].concat().split_whitespace().collect::<Vec<_>>().join(" ")
    }
}
