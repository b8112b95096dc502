//! The contract on a real Gitea, with a token that can write but not administer.

use std::path::Path;

use autoland_forge::*;
use autoland_model::ids::Oid;
use autoland_testkit::gitea::{Gitea, OWNER, ROBOT};
use serde_json::{Value, json};

use crate::bench::{BOT, Bench, People, STRANGER, Server, WRITER, environment};
use crate::contract::promises;

fn client(gitea: &Gitea, login: &str, repository: &str) -> Box<dyn Forge> {
    let options = Options {
        root: Path::new("/"),
        remote: Some(&gitea.url(login, repository)),
        kind: Some(Kind::Gitea),
        api: None,
        bots: &[BOT.into()],
        env: &environment(&[("GITEA_TOKEN", &gitea.token(login))]),
    };
    connect(&options).unwrap()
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
