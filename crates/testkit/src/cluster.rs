//! A real Temporal and a real git server on loopback, and workers for a scene's project. `TEMPORAL`
//! names the server's program.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::{Running, Scene, wait_until};

/// A server's process, which is killed when this is dropped.
pub struct Server(pub Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Server {
    /// Starts `command`, and waits until it listens on `port`.
    pub fn start(command: &mut Command, port: u16) -> Self {
        let server = Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        wait_until("a server", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        server
    }
}

/// A port on loopback that nothing listens on.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// The two servers.
pub struct Cluster {
    /// Temporal's port.
    pub port: u16,
    /// The address of the repository that carries code.
    pub remote: String,
    /// `None` while it is down.
    pub temporal: Option<Server>,
    program: PathBuf,
    folder: PathBuf,
    _git: Server,
}

impl Cluster {
    /// Starts both, with an empty repository.
    pub fn start(scene: &Scene, temporal: impl Into<PathBuf>) -> Self {
        let (folder, git_port) = (scene.home().with_file_name("cluster"), free_port());
        scene.git(&["init", "--quiet", "--bare", folder.join("code.git").to_str().unwrap()]);
        // By its own name, since `git daemon` would leave it behind when killed.
        let mut git = scene.command(Path::new(&scene.git(&["--exec-path"])).join("git-daemon"));
        git.args(["--listen=127.0.0.1", "--export-all", "--enable=receive-pack"]);
        git.arg("--max-connections=0").arg(format!("--port={git_port}"));
        let mut cluster = Self {
            _git: Server::start(git.arg(format!("--base-path={}", folder.display())), git_port),
            remote: format!("git://127.0.0.1:{git_port}/code.git"),
            port: free_port(),
            temporal: None,
            program: temporal.into(),
            folder,
        };
        cluster.start_temporal();
        cluster
    }

    /// Starts Temporal, with all that it had stored before.
    pub fn start_temporal(&mut self) {
        let mut server = self.command(&["server", "start-dev", "--headless", "--ip", "127.0.0.1"]);
        server.args(["--port", &self.port.to_string(), "--db-filename", "temporal.sqlite"]);
        self.temporal = Some(Server::start(&mut server, self.port));
        wait_until("Temporal", || self.ask(&["activity", "list"]).is_some());
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.env_clear().env("HOME", &self.folder).current_dir(&self.folder).args(args);
        command
    }

    /// What Temporal's own client prints for `args`, unless it fails.
    pub fn ask(&self, args: &[&str]) -> Option<String> {
        let address = format!("127.0.0.1:{}", self.port);
        let output = self.command(args).args(["--address", &address]).output().unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }

    /// Commits a `[workers]` table for these servers, with `more` in it.
    pub fn enlist(&self, scene: &Scene, more: &str) {
        let (settings, port, remote) = (scene.read("autoland.toml"), self.port, &self.remote);
        let table =
            format!("[workers]\nserver = '127.0.0.1:{port}'\nremote = '{remote}'\n{more}\n");
        scene.write("autoland.toml", &format!("{settings}\n{table}"));
        scene.commit("Use workers");
    }

    /// The names of the refs on the remote.
    pub fn refs(&self, scene: &Scene) -> String {
        scene.git(&["ls-remote", &self.remote])
    }
}

impl Scene {
    /// Makes the scene's agent, whose `script` this is, one that holds conversations.
    pub fn give_conversations(&self, script: &Path) {
        let talker = self.home().with_file_name("talker.sh");
        fs::write(&talker, include_str!("../scripts/talker.sh")).unwrap();
        let settings = self.read("autoland.toml");
        let command = settings.lines().find(|line| line.contains("command = ")).unwrap();
        let table = command.split("command").next().unwrap();
        let talking =
            format!("{table}kind = 'claude'\n{table}command = ['sh', {talker:?}, {script:?}]");
        self.write("autoland.toml", &settings.replace(command, &talking));
        self.commit("Converse");
    }

    /// The folder of the worker `name`: its `home`, and its clone in `project`.
    pub fn worker_folder(&self, name: &str) -> PathBuf {
        self.home().with_file_name(format!("worker-{name}"))
    }

    /// `program worker`, in a clone and a home of its own. Scripts know its name as `$WORKER`. On
    /// Linux the engine's project and home are empty folders to it.
    pub fn worker_command(&self, program: &Path, name: &str, args: &[&str]) -> Command {
        let [home, clone] = ["home", "project"].map(|it| self.worker_folder(name).join(it));
        if !clone.exists() {
            fs::create_dir_all(&home).unwrap();
            self.git(&["clone", "--quiet", "--no-local", ".", clone.to_str().unwrap()]);
        }
        let mut command = self.command(program);
        if cfg!(target_os = "linux") {
            let hide =
                r#""$0" -t tmpfs none "$1" && "$0" -t tmpfs none "$2" && shift 2 && exec "$@""#;
            command = self.command(which::which("unshare").unwrap());
            command.args(["--map-root-user", "--mount", "sh", "-c", hide]);
            command.arg(which::which("mount").unwrap()).args([self.project(), self.home()]);
            command.arg(program);
        }
        command.args(["worker", "--name", name]).args(args);
        command.current_dir(clone).env("HOME", home).env("WORKER", name);
        command
    }

    /// Starts a worker's `command`, and waits until it is connected.
    #[track_caller]
    pub fn ready(&self, command: Command) -> Running {
        let mut worker = Running::start(command, self.home().parent().unwrap());
        if worker.next_line().is_none() {
            panic!("the worker did not start:\n{}", worker.wait());
        }
        worker
    }

    /// Starts the worker `name`, with this scene's autoland.
    #[track_caller]
    pub fn worker(&self, name: &str, args: &[&str]) -> Running {
        self.ready(self.worker_command(Path::new(self.autoland(&[]).get_program()), name, args))
    }
}
