//! A real Gitea on loopback, with one repository, `acme/calc`. `GITEA` names its program.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use tempfile::TempDir;

/// The repository's owner, who administers the server.
pub const OWNER: &str = "acme";
/// The user for autoland, with write access.
pub const ROBOT: &str = "robot";
/// A person with write access.
pub const WRITER: &str = "writer";
/// A person who can only read.
pub const STRANGER: &str = "stranger";

const PASSWORD: &str = "only-for-this-test";
const NOBODY: u32 = 65534;

/// The server. It stops when dropped.
pub struct Gitea {
    server: Child,
    port: u16,
    tokens: AtomicUsize,
    _folder: TempDir,
}

fn command(folder: &Path, args: &str) -> Command {
    let program = std::env::var_os("GITEA").expect("`cargo xtask interop forge` sets GITEA");
    let mut command = Command::new(program);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", folder);
    command.env("USER", "git").env("GITEA_WORK_DIR", folder).current_dir(folder);
    command.arg("--config").arg(folder.join("app.ini")).args(args.split(' '));
    // Gitea refuses to run as root.
    if rustix::process::geteuid().is_root() {
        for path in [folder.into(), folder.join("app.ini")] {
            std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

impl Gitea {
    /// Starts it with an empty repository, whose default branch is `main`.
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let settings = format!(
            "[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\n\
             ROOT_URL = http://127.0.0.1:{port}/\n\
             DISABLE_SSH = true\nOFFLINE_MODE = true\n\
             [database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 20000\n\
             [security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2$2$16\n\
             [cron.update_checker]\nENABLED = false\n[oauth2]\nENABLED = false\n\
             [indexer]\nISSUE_INDEXER_TYPE = db\n[log]\nLEVEL = error\n"
        );
        fs::write(folder.path().join("app.ini"), settings).unwrap();
        let owner = format!(
            "admin user create --admin --username {OWNER} --password {PASSWORD} \
             --email a@example.com"
        );
        for args in ["migrate", &owner] {
            let output = command(folder.path(), args).output().unwrap();
            assert!(output.status.success(), "gitea {args}: {output:?}");
        }
        let server = command(folder.path(), "web").stdout(Stdio::null()).spawn().unwrap();
        let gitea = Self { server, port, tokens: AtomicUsize::new(0), _folder: folder };
        crate::wait_until("Gitea", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        gitea.call(OWNER, "POST", "user/repos", json!({"name": "calc", "default_branch": "main"}));
        for login in [ROBOT, WRITER, STRANGER] {
            let email = format!("{login}@example.com");
            let user = json!({
                "username": login,
                "email": email,
                "password": PASSWORD,
                "must_change_password": false
            });
            gitea.call(OWNER, "POST", "admin/users", user);
            let access = json!({"permission": if login == STRANGER { "read" } else { "write" }});
            gitea.on_repo(OWNER, "PUT", &format!("collaborators/{login}"), access);
        }
        gitea
    }

    /// The address of `path`, such as `acme/calc.git`, with the password of `login` in it.
    pub fn url(&self, login: &str, path: &str) -> String {
        format!("http://{login}:{PASSWORD}@127.0.0.1:{}/{path}", self.port)
    }

    /// Calls the API as `login`. A failure fails the test.
    pub fn call(&self, login: &str, method: &str, path: &str, body: Value) -> Value {
        let url = self.url(login, &format!("api/v1/{path}"));
        let request = ureq::http::Request::builder().method(method).uri(url);
        let request = request.header("content-type", "application/json").body(body.to_string());
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let mut reply = config.build().new_agent().run(request.unwrap()).unwrap();
        let text = reply.body_mut().read_to_string().unwrap();
        assert!(reply.status().is_success(), "{method} {path}: {} {text}", reply.status());
        serde_json::from_str(&text).unwrap_or_default()
    }

    /// The same, for a `path` below the repository's.
    pub fn on_repo(&self, login: &str, method: &str, path: &str, body: Value) -> Value {
        self.call(login, method, &format!("repos/{OWNER}/calc/{path}"), body)
    }

    /// A new token, with the scopes that autoland needs and no others.
    pub fn token(&self, login: &str) -> String {
        let name = format!("token {}", self.tokens.fetch_add(1, Ordering::Relaxed));
        let scopes =
            json!({"name": name, "scopes": ["write:repository", "write:issue", "read:user"]});
        let token = self.call(login, "POST", &format!("users/{login}/tokens"), scopes);
        token["sha1"].as_str().unwrap().into()
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}
