//! Claude Code's `stream-json` events.

use std::path::{Path, PathBuf};

use autoland_model::agent::{Conversation, Fault, Quota, Reply, Usage};
use autoland_model::check::Exit;
use serde_json::Value;

use crate::session::{OpenTools, Thread, activity, excerpt, fullest, not_an_answer, relative};
use crate::{Call, Session};

/// Follows one `claude -p`.
pub(crate) struct Stream {
    workspace: PathBuf,
    thread: Thread,
    tools: OpenTools,
    /// The kind of the API error that the last message reported. The result does not repeat it.
    api_error: Option<String>,
    /// When the subscription limit that refused a request resets.
    resets_at: Option<i64>,
    quota: Option<Quota>,
    result: Option<Value>,
}

impl Stream {
    pub(crate) fn new(call: &Call, workspace: &Path) -> Self {
        Self {
            workspace: workspace.to_owned(),
            thread: Thread::new(call.resume.as_ref()),
            tools: OpenTools::new(),
            api_error: None,
            resets_at: None,
            quota: None,
            result: None,
        }
    }

    fn answer(&mut self, result: &Value) -> Result<Option<Value>, Fault> {
        // Neither `subtype` nor the exit code tells: an API error has the subtype "success", and
        // an interrupted run exits 0.
        if result["is_error"] != false {
            return Err(self.fault(result));
        }
        match &result["structured_output"] {
            Value::Null => Err(not_an_answer(result["result"].as_str().unwrap_or_default())),
            answer => Ok(Some(answer.clone())),
        }
    }

    fn fault(&mut self, result: &Value) -> Fault {
        let message = error_message(result);
        if !self.thread.has_begun() {
            return self.thread.refused(message);
        }
        match (result["terminal_reason"].as_str(), self.api_error.as_deref()) {
            (Some("prompt_too_long"), _) => self.thread.overflowed(message),
            (Some("structured_output_retry_exhausted"), _) => Fault::BadAnswer { message },
            (_, Some("rate_limit")) => Fault::Limited { message, resets_at: self.resets_at },
            (_, Some("authentication_failed" | "billing_error" | "model_not_found")) => {
                Fault::Unusable { message }
            }
            _ => Fault::Failed { message },
        }
    }

    fn usage(&mut self, result: &Value) -> Usage {
        // `modelUsage` covers every model and the whole conversation, as the cost does.
        let Some(models) = result["modelUsage"].as_object() else { return Usage::default() };
        let sum = |fields: &[&str]| {
            let counts = models.values().flat_map(|model| fields.iter().map(|&name| &model[name]));
            Some(counts.filter_map(Value::as_u64).fold(0, u64::saturating_add))
        };
        let mut usage = self.thread.account(Usage {
            input_tokens: sum(&["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"]),
            output_tokens: sum(&["outputTokens"]),
            cost_usd: result["total_cost_usd"].as_f64(),
        });
        // For a model that it has no price for, Claude Code makes one up.
        if models.values().any(|model| model["costBasis"] == "unknown") {
            usage.cost_usd = None;
        }
        usage
    }
}

impl Session for Stream {
    fn read_line(&mut self, line: &str) -> Option<String> {
        // A later result answers a background task's notice, not the prompt.
        if self.has_ended() {
            return None;
        }
        let event: Value = serde_json::from_str(line).ok()?;
        match (event["type"].as_str()?, event["subtype"].as_str()) {
            ("system", Some("init")) => self.thread.begin(event["session_id"].as_str()?),
            ("system", Some("api_retry")) => {
                let (attempt, error) = (&event["attempt"], event["error"].as_str()?);
                return activity(&format!("Retry {attempt} after {}", error.replace('_', " ")));
            }
            ("assistant", _) => {
                self.api_error = event["error"].as_str().map(str::to_owned);
                let blocks = event["message"]["content"].as_array()?;
                for call in blocks.iter().filter(|block| block["type"] == "tool_use") {
                    self.tools.open(&call["id"], ());
                }
                return blocks.iter().rev().find_map(|block| describe(block, &self.workspace));
            }
            ("user", _) => {
                for result in event["message"]["content"].as_array()? {
                    self.tools.close(&result["tool_use_id"]);
                }
            }
            ("rate_limit_event", _) => {
                let limit = &event["rate_limit_info"];
                self.quota = quota(limit).or(self.quota);
                // The same event also warns of a limit that is only near.
                self.resets_at =
                    limit["resetsAt"].as_i64().filter(|_| limit["status"] == "rejected");
            }
            ("result", _) => self.result = Some(event),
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
        self.result.is_some()
    }

    fn finish(mut self: Box<Self>, exit: Exit, stderr_tail: &str) -> Reply {
        let (usage, answer) = match self.result.take() {
            Some(result) => (self.usage(&result), self.answer(&result)),
            None => {
                (Usage::default(), Err(self.thread.cut_short("Claude Code", exit, stderr_tail)))
            }
        };
        Reply { answer, conversation: self.thread.conversation(), usage, quota: self.quota }
    }
}

/// The event describes the window that limits the agent now, and may list every window too.
fn quota(limit: &Value) -> Option<Quota> {
    let read = |window: &Value, used| Some(Quota { used, resets_at: window["resetsAt"].as_i64() });
    if limit["status"] == "rejected" {
        return read(limit, 1.0);
    }
    let listed = limit["unifiedWindows"].as_object().into_iter().flat_map(|all| all.values());
    fullest(
        listed.chain([limit]).filter_map(|window| read(window, window["utilization"].as_f64()?)),
    )
}

/// An API error is explained in `result`, and any other in `errors`.
fn error_message(result: &Value) -> String {
    let errors = result["errors"].as_array().into_iter().flatten();
    let lines = errors.chain([&result["result"]]).filter_map(Value::as_str);
    // An interrupted run gives only a note for Claude Code's own developers.
    let lines: Vec<&str> = lines.filter(|line| !line.starts_with("[ede_diagnostic]")).collect();
    match excerpt(&lines.join("\n")) {
        said if said.is_empty() => format!("Claude Code ended with {}", result["terminal_reason"]),
        said => said,
    }
}

/// What one block of a message shows the agent doing.
fn describe(block: &Value, workspace: &Path) -> Option<String> {
    if block["type"] != "tool_use" {
        return activity(block["text"].as_str()?);
    }
    let first_of = |fields: &[&str]| fields.iter().find_map(|&name| block["input"][name].as_str());
    match block["name"].as_str()? {
        "StructuredOutput" => None,
        "Bash" => activity(&format!("$ {}", first_of(&["command"])?)),
        tool => {
            let subject =
                first_of(&["file_path", "notebook_path", "pattern", "query", "url", "skill"]);
            activity(&format!("{tool} {}", relative(subject.unwrap_or_default(), workspace)))
        }
    }
}
