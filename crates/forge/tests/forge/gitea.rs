//! The contract on a real Gitea, with a token that can write but not administer.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use autoland_forge::*;
use autoland_model::ids::Oid;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::bench::{BOT, Bench, People, STRANGER, Server, WRITER, environment};
use crate::contract::promises;

const OWNER: &str = "acme";
const ROBOT: &str = "robot";
const PASSWORD: &str = "only-for-this-test";
const NOBODY: u32 = 65534;

struct Gitea {
    server: Child,
    port: u16,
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
    fn start() -> Self {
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
        let gitea = Self { server, port, _folder: folder };
        autoland_testkit::wait_until("Gitea", || TcpStream::connect(("127.0.0.1", port)).is_ok());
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

    fn url(&self, login: &str, path: &str) -> String {
        format!("http://{login}:{PASSWORD}@127.0.0.1:{}/{path}", self.port)
    }

    fn call(&self, login: &str, method: &str, path: &str, body: Value) -> Value {
        let url = self.url(login, &format!("api/v1/{path}"));
        let request = ureq::http::Request::builder().method(method).uri(url);
        let request = request.header("content-type", "application/json").body(body.to_string());
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let mut reply = config.build().new_agent().run(request.unwrap()).unwrap();
        let text = reply.body_mut().read_to_string().unwrap();
        assert!(reply.status().is_success(), "{method} {path}: {} {text}", reply.status());
        serde_json::from_str(&text).unwrap_or_default()
    }

    fn on_repo(&self, login: &str, method: &str, path: &str, body: Value) -> Value {
        self.call(login, method, &format!("repos/{OWNER}/calc/{path}"), body)
    }

    fn client(&self, login: &str, repository: &str) -> Box<dyn Forge> {
        let name = format!("{login} {repository}");
        let scopes =
            json!({"name": name, "scopes": ["write:repository", "write:issue", "read:user"]});
        let token = self.call(login, "POST", &format!("users/{login}/tokens"), scopes);
        let options = Options {
            root: Path::new("/"),
            remote: Some(&self.url(login, repository)),
            kind: Some(Kind::Gitea),
            api: None,
            bots: &[BOT.into()],
            env: &environment(&[("GITEA_TOKEN", token["sha1"].as_str().unwrap())]),
        };
        connect(&options).unwrap()
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}

impl People for Gitea {
    fn open_issue(&self, author: &str, title: &str, body: &str) -> u64 {
        let issue = self.on_repo(author, "POST", "issues", json!({"title": title, "body": body}));
        issue["number"].as_u64().unwrap()
    }

    fn close(&self, number: u64) {
        self.on_repo(OWNER, "PATCH", &format!("issues/{number}"), json!({"state": "closed"}));
    }

    fn say(&self, number: u64, author: &str, body: &str) {
        self.on_repo(author, "POST", &format!("issues/{number}/comments"), json!({"body": body}));
    }

    fn review(&self, number: u64, author: &str, verdict: Verdict) {
        let event = match verdict {
            Verdict::Approved => "APPROVED",
            Verdict::ChangesRequested => "REQUEST_CHANGES",
            _ => "COMMENT",
        };
        let review = json!({"event": event, "body": "A review"});
        self.on_repo(author, "POST", &format!("pulls/{number}/reviews"), review);
    }
}

impl Server for Gitea {
    fn report(&self, commit: &Oid, name: &str, state: &str) {
        let status = json!({"context": name, "state": state});
        self.on_repo(OWNER, "POST", &format!("statuses/{commit}"), status);
    }

    fn protect_main(&self, check: &str) {
        let rule = json!({
            "rule_name": "main",
            "required_approvals": 1,
            "enable_status_check": true,
            "status_check_contexts": [check],
        });
        self.on_repo(OWNER, "POST", "branch_protections", rule);
    }

    fn open_pull(&self, author: &str, head: &str, body: &str) -> u64 {
        let has_noticed =
            || self.call(OWNER, "GET", "repos/acme/calc", json!({}))["empty"] == false;
        autoland_testkit::wait_until("Gitea to notice the push", has_noticed);
        let pull = json!({"head": head, "base": "main", "title": head, "body": body});
        self.on_repo(author, "POST", "pulls", pull)["number"].as_u64().unwrap()
    }
}

fn bench() -> Bench<Gitea> {
    let gitea = Gitea::start();
    let (forge, remote) = (gitea.client(ROBOT, "acme/calc.git"), gitea.url(ROBOT, "acme/calc.git"));
    Bench::new(gitea, tempfile::tempdir().unwrap(), Some(remote), forge)
}

promises!(every_forge, bench(), #[ignore = "run by `cargo xtask interop forge`"]);
promises!(every_server, bench(), #[ignore = "run by `cargo xtask interop forge`"]);

#[test]
#[ignore = "run by `cargo xtask interop forge`"]
fn in_an_organisation_only_an_administrator_is_told_who_writes() {
    let gitea = Gitea::start();
    gitea.call(OWNER, "POST", "orgs", json!({"username": "guild"}));
    gitea.call(OWNER, "POST", "orgs/guild/repos", json!({"name": "calc"}));
    for login in [ROBOT, WRITER] {
        let path = format!("repos/guild/calc/collaborators/{login}");
        gitea.call(OWNER, "PUT", &path, json!({"permission": "write"}));
    }
    let (owner, robot) = (gitea.client(OWNER, "guild/calc"), gitea.client(ROBOT, "guild/calc"));
    let answers = [OWNER, WRITER, STRANGER].map(|login| owner.may_direct(login).unwrap());
    assert_eq!(answers, [true, true, false]);
    assert!(!robot.may_direct(STRANGER).unwrap());
    assert!(robot.may_direct(WRITER).unwrap_err().to_string().contains("administrators"));
}
