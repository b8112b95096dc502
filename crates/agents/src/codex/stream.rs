//! The events of `codex exec --json`.

use std::path::{Path, PathBuf};

use autoland_model::agent::{Conversation, Fault, Reply, Usage};
use autoland_model::check::Exit;
use autoland_model::text::some_of;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::config::config_folder;
use super::reset::{local_zone, resets_at};
use super::rollout::{self, Count};
use crate::session::{OpenTools, Thread, activity, excerpt, mentions, not_an_answer, relative};
use crate::{Call, Env, Session};

// A failure carries no code, so it is known by its words, here in lower case.
const LIMITED: &[&str] = &["usage limit", "status: 429", "status 429", "rate limit"];
const OVERFLOWED: &[&str] = &["context window", "context_length_exceeded"];
const UNUSABLE: &[&str] = &[
    "status 401",
    "status 402",
    "status 403",
    "status 404",
    "missing environment variable",
    "quota exceeded",
    "out of credits",
    "sign in again",
    "model_not_found",
    "does not exist",
    "model is not supported",
    "invalid_json_schema",
];

/// Follows one `codex exec`.
pub(crate) struct Stream {
    workspace: PathBuf,
    folder: Option<PathBuf>,
    zone: Option<TimeZone>,
    thread: Thread,
    tools: OpenTools,
    last_message: String,
    /// The error that Codex is retrying after, until it gets further.
    retrying: Option<String>,
    end: Option<End>,
}

enum End {
    /// With the conversation's running totals.
    Completed(Usage),
    Failed(String),
}

impl Stream {
    pub(crate) fn new(call: &Call, workspace: &Path, env: &Env) -> Self {
        Self {
            workspace: workspace.to_owned(),
            folder: config_folder(env),
            zone: local_zone(env),
            thread: Thread::new(call.resume.as_ref()),
            tools: OpenTools::new(),
            last_message: String::new(),
            retrying: None,
            end: None,
        }
    }

    /// Codex completes a turn whatever the last message holds.
    fn answer(&self) -> Result<Option<Value>, Fault> {
        // A provider that ignores the schema leaves the model free to put the JSON in a fence.
        let json = self.last_message.trim().trim_start_matches("```json").trim_matches('`');
        match serde_json::from_str(json) {
            Ok(answer @ Value::Object(_)) => Ok(Some(answer)),
            _ => Err(not_an_answer(&self.last_message)),
        }
    }

    fn fault(&mut self, message: String) -> Fault {
        if mentions(&message, LIMITED) {
            let now = self.zone.clone().map(|zone| Timestamp::now().to_zoned_datetime(zone));
            Fault::Limited { resets_at: now.and_then(|now| resets_at(&message, &now)), message }
        } else if mentions(&message, OVERFLOWED) {
            self.thread.overflowed(message)
        } else if mentions(&message, UNUSABLE) {
            Fault::Unusable { message }
        } else {
            Fault::Failed { message }
        }
    }

    fn recorded_count(&self) -> Option<Count> {
        let conversation = self.thread.conversation().filter(|_| self.thread.has_begun())?;
        rollout::last_count(self.folder.as_ref()?, &conversation.id)
    }

    fn cut_short(&mut self, exit: Exit, stderr_tail: &str) -> Fault {
        match self.retrying.take() {
            // Codex sleeps for as long as a rate limit asks, which can outlast the step.
            Some(error) if mentions(&error, LIMITED) => self.fault(error),
            error => self.thread.cut_short("Codex", exit, error.as_deref().unwrap_or(stderr_tail)),
        }
    }
}

impl Session for Stream {
    fn read_line(&mut self, line: &str) -> Option<String> {
        if self.has_ended() {
            return None;
        }
        let event: Value = serde_json::from_str(line).ok()?;
        match event["type"].as_str()? {
            "thread.started" => self.thread.begin(event["thread_id"].as_str()?),
            "item.started" | "item.completed" => {
                self.retrying = None;
                let item = &event["item"];
                // Not every open item is a tool: a plan stays open for the whole turn.
                if item["status"] == "in_progress" {
                    self.tools.open(&item["id"], ());
                } else {
                    self.tools.close(&item["id"]);
                }
                if item["type"] == "agent_message" {
                    item["text"].as_str()?.clone_into(&mut self.last_message);
                }
                return describe(item, &self.workspace);
            }
            // Not the end: only `turn.failed` is.
            "error" => return activity(self.retrying.insert(excerpt(event["message"].as_str()?))),
            "turn.completed" => self.end = Some(End::Completed(rollout::totals(&event["usage"]))),
            "turn.failed" => {
                let message = event["error"]["message"].as_str().unwrap_or("Codex's turn failed");
                self.end = Some(End::Failed(excerpt(message)));
            }
            _ => {}
        }
        None
    }

    fn awaits_tool(&self) -> bool {
        self.tools.any()
    }

    fn conversation(&self) -> Option<Conversation> {
        self.thread.conversation()
    }

    fn has_ended(&self) -> bool {
        self.end.is_some()
    }

    fn finish(mut self: Box<Self>, exit: Exit, stderr_tail: &str) -> Reply {
        let Count { totals, quota } = self.recorded_count().unwrap_or_default();
        let (usage, mut answer) = match self.end.take() {
            Some(End::Completed(totals)) => (self.thread.account(totals), self.answer()),
            Some(End::Failed(message)) => (self.thread.account(totals), Err(self.fault(message))),
            None => (self.thread.account(totals), Err(self.cut_short(exit, stderr_tail))),
        };
        // The record has the reset to the second, and the message only to the minute.
        if let Err(Fault::Limited { resets_at, .. }) = &mut answer {
            let full = quota.filter(|quota| quota.used >= 1.0);
            *resets_at = full.and_then(|quota| quota.resets_at).or(*resets_at);
        }
        Reply { answer, conversation: self.thread.conversation(), usage, quota }
    }
}

/// What an item shows the agent doing.
fn describe(item: &Value, workspace: &Path) -> Option<String> {
    let text = |field: &str| item[field].as_str();
    activity(&match text("type")? {
        "command_execution" => format!("$ {}", without_shell(text("command")?)),
        "file_change" => {
            let paths = item["changes"].as_array()?.iter().filter_map(|one| one["path"].as_str());
            format!("Edit {}", some_of(paths.map(|path| relative(path, workspace)), 3))
        }
        "mcp_tool_call" => format!("{} {}", text("server")?, text("tool")?),
        "web_search" => format!("Search {}", text("query")?),
        // An answer is not for people.
        "agent_message" | "reasoning" => text("text").filter(|t| !t.starts_with('{'))?.to_owned(),
        _ => return None,
    })
}

/// The script in `/bin/bash -c 'script'`, or else the whole command.
fn without_shell(command: &str) -> String {
    match shlex::split(command).as_deref() {
        Some([_, flag, script]) if flag == "-c" || flag == "-lc" => script.clone(),
        _ => command.to_owned(),
    }
}
