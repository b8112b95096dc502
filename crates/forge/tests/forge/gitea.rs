//! The contract on a real Gitea, with a token that can write but not administer.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use autoland_forge::*;
use autoland_model::ids::Oid;
use autoland_testkit::gitea::{Gitea, OWNER, ROBOT};
use serde_json::{Value, json};

use crate::bench::{BOT, Bench, People, STRANGER, Server, WRITER, environment};
use crate::contract::promises;

/// A real server needs real waits.
struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    fn sleep(&self, time: Duration) -> anyhow::Result<()> {
        std::thread::sleep(time);
        Ok(())
    }
}

fn client(gitea: &Gitea, login: &str, repository: &str) -> Box<dyn Forge> {
    let options = Options {
        root: Path::new("/"),
        remote: Some(&gitea.url(login, repository)),
        kind: Some(Kind::Gitea),
        api: None,
        bots: &[BOT.into()],
        env: &environment(&[("GITEA_TOKEN", &gitea.token(login))]),
    };
    connect(&options, Arc::new(SystemClock)).unwrap()
}

impl People for Gitea {
    fn open_issue(&self, author: &str, title: &str, body: &str) -> u64 {
        let issue = self.on_repo(author, "POST", "issues", json!({"title": title, "body": body}));
        issue["number"].as_u64().unwrap()
    }

    fn close(&self, number: u64) {
        self.on_repo(OWNER, "PATCH", &format!("issues/{number}"), json!({"state": "closed"}));
    }

    fn assign(&self, number: u64, login: &str) {
        self.on_repo(OWNER, "PATCH", &format!("issues/{number}"), json!({"assignees": [login]}));
    }

    fn asked(&self, number: u64) -> Vec<String> {
        let pull = self.on_repo(OWNER, "GET", &format!("pulls/{number}"), json!({}));
        let all = pull["requested_reviewers"].as_array().unwrap();
        all.iter().map(|user| user["login"].as_str().unwrap().into()).collect()
    }

    fn milestone(&self, number: u64) -> String {
        let issue = self.on_repo(OWNER, "GET", &format!("issues/{number}"), json!({}));
        issue["milestone"]["title"].as_str().unwrap().into()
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

    fn say_on_line(&self, number: u64, author: &str, body: &str) {
        let comment = json!({"path": "sum.txt", "new_position": 1, "body": body});
        let review = json!({"event": "COMMENT", "comments": [comment]});
        self.on_repo(author, "POST", &format!("pulls/{number}/reviews"), review);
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
    let (forge, remote) =
        (client(&gitea, ROBOT, "acme/calc.git"), gitea.url(ROBOT, "acme/calc.git"));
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
    let (owner, robot) = (client(&gitea, OWNER, "guild/calc"), client(&gitea, ROBOT, "guild/calc"));
    let answers = [OWNER, WRITER, STRANGER].map(|login| owner.may_direct(login).unwrap());
    assert_eq!(answers, [true, true, false]);
    assert!(!robot.may_direct(STRANGER).unwrap());
    assert!(robot.may_direct(WRITER).unwrap_err().to_string().contains("administrators"));
}

/// Takes the next job as a runner of Actions would, logs `line`, and fails.
fn fail_a_job(gitea: &Gitea, line: &str) {
    let call = |name: &str, runner: &Value, body: Value| -> Value {
        let url = gitea.url(OWNER, &format!("api/actions/runner.v1.RunnerService/{name}"));
        let mut request =
            ureq::post(url).config().proxy(None).build().content_type("application/json");
        for name in ["uuid", "token"] {
            request =
                request.header(format!("x-runner-{name}"), runner[name].as_str().unwrap_or(""));
        }
        let mut reply = request.send(body.to_string()).unwrap();
        serde_json::from_reader(reply.body_mut().as_reader()).unwrap()
    };
    let token = gitea.on_repo(OWNER, "POST", "actions/runners/registration-token", json!({}));
    let entry = json!({"name": "test", "token": token["token"], "labels": ["test"]});
    let runner = &call("Register", &Value::Null, entry)["runner"];
    let task = &call("FetchTask", runner, json!({}))["task"]["id"];
    let rows = json!([{"time": "2026-01-01T00:00:00Z", "content": line}]);
    call("UpdateLog", runner, json!({"taskId": task, "rows": rows, "noMore": true}));
    call("UpdateTask", runner, json!({"state": {"id": task, "result": "RESULT_FAILURE"}}));
}

#[test]
#[ignore = "run by `cargo xtask interop forge`"]
fn a_job_of_actions_has_a_log_and_another_status_has_none() {
    let bench = bench();
    std::fs::create_dir_all(bench.checkout.path().join(".gitea/workflows")).unwrap();
    let workflow = "on: push\njobs:\n  sums:\n    runs-on: test\n    steps:\n      - run: make\n";
    let head = bench.push("sums", ".gitea/workflows/ci.yml", workflow);
    let checks = || bench.forge.ci(&head).unwrap().checks;
    autoland_testkit::wait_until("the job", || !checks().is_empty());
    assert_eq!(bench.forge.ci_log(&checks()[0]).unwrap(), "");
    fail_a_job(&bench.people, "1 + 1 is not 3");
    bench.people.report(&head, "scan", "failure");
    for forge in [&bench.forge, &client(&bench.people, OWNER, "acme/calc")] {
        let logs: Vec<_> = checks().iter().map(|check| forge.ci_log(check).unwrap()).collect();
        assert_eq!(logs, ["1 + 1 is not 3\n", ""]);
    }
}
