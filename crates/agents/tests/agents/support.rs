//! A call with its own home, workspace and scratch folder.

use std::path::{Path, PathBuf};

use autoland_agents::{Call, Conventions, Env, Launch, Session};
use autoland_model::agent::{Agent, AgentKind, Conversation, Fault, Reply, Usage};
use autoland_model::check::Exit;
use serde_json::json;
use tempfile::TempDir;

pub(crate) struct Step {
    pub(crate) call: Call,
    pub(crate) env: Env,
    pub(crate) workspace: PathBuf,
    root: TempDir,
}

impl Step {
    pub(crate) fn new(kind: AgentKind) -> Self {
        let name = format!("{kind:?}").to_lowercase();
        let agent = Agent {
            command: vec![name.clone()],
            name,
            kind,
            model: None,
            skills: false,
            mcp: false,
            web_search: false,
            reserve: None,
            fallback: None,
        };
        let call = Call {
            agent,
            prompt: "Add CSV export.".into(),
            schema: json!({ "type": "object" }),
            resume: None,
            may_write: true,
            sandboxed: true,
            conventions: Conventions::default(),
            max_cost_usd: None,
        };
        let root = TempDir::new().unwrap();
        fs_err::create_dir(root.path().join("scratch")).unwrap();
        let env = Env::from([("HOME".into(), root.path().join("home").into())]);
        Self { call, env, workspace: "/workspace".into(), root }
    }

    pub(crate) fn resuming(mut self, id: &str) -> Self {
        self.call.resume = Some(Conversation { id: id.into(), totals: Usage::default() });
        self
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.root.path().canonicalize().unwrap().join(relative)
    }

    pub(crate) fn write(&self, relative: &str, text: &str) {
        let path = self.path(relative);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(path, text).unwrap();
    }

    pub(crate) fn start(&self) -> (Launch, Box<dyn Session + Send>) {
        autoland_agents::start(&self.call, &self.workspace, &self.path("scratch"), &self.env)
            .unwrap()
    }

    pub(crate) fn launch(&self) -> Launch {
        self.start().0
    }

    /// The lines of one of this agent's captured streams.
    pub(crate) fn stream(&self, name: &str) -> Vec<String> {
        let file = format!("tests/streams/{}-{name}.jsonl", self.call.agent.name);
        let text = fs_err::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file));
        text.unwrap().lines().map(str::to_owned).collect()
    }

    pub(crate) fn activity(&self, stream: &str) -> Vec<String> {
        let (_, mut session) = self.start();
        let mut lines: Vec<_> =
            self.stream(stream).iter().filter_map(|line| session.read_line(line)).collect();
        lines.dedup();
        lines
    }

    /// Whether the agent awaits a tool, at first and after each change.
    pub(crate) fn waits(&self, stream: &str) -> Vec<bool> {
        let (_, mut session) = self.start();
        let read = |line: &String| {
            session.read_line(line);
            session.awaits_tool()
        };
        let mut waits: Vec<_> = self.stream(stream).iter().map(read).collect();
        waits.dedup();
        waits
    }

    pub(crate) fn replay(&self, stream: &str, exit: Exit) -> Reply {
        let (_, mut session) = self.start();
        for line in self.stream(stream) {
            session.read_line(&line);
        }
        session.finish(exit, "")
    }

    /// Asserts that a stream ends in a fault of the kind `kind` that says `words`.
    #[track_caller]
    pub(crate) fn assert_fault(&self, stream: &str, exit: Exit, kind: &str, words: &str) {
        assert_fault(&self.replay(stream, exit), kind, words);
    }
}

#[track_caller]
pub(crate) fn assert_fault(reply: &Reply, kind: &str, words: &str) {
    let fault = json!(reply.answer.as_ref().unwrap_err());
    assert_eq!(fault["kind"], kind, "{fault}");
    assert!(fault["message"].as_str().unwrap().contains(words), "{fault}");
}

pub(crate) fn resets_at(reply: Reply) -> Option<i64> {
    match reply.answer {
        Err(Fault::Limited { resets_at, .. }) => resets_at,
        other => panic!("expected a limit, got {other:?}"),
    }
}

/// The value of each `name` option.
pub(crate) fn options<'a>(launch: &'a Launch, name: &str) -> Vec<&'a str> {
    let pairs = launch.args.windows(2).filter(|pair| pair[0] == name);
    pairs.map(|pair| pair[1].to_str().unwrap()).collect()
}

pub(crate) fn has_flag(launch: &Launch, flag: &str) -> bool {
    launch.args.iter().any(|arg| arg == flag)
}

pub(crate) fn variable<'a>(launch: &'a Launch, name: &str) -> Option<&'a str> {
    launch.env.iter().find(|(key, _)| key == name).map(|(_, value)| value.to_str().unwrap())
}
