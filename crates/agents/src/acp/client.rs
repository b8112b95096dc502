//! autoland's side of the dialogue: open a session, choose the model, send one prompt.

use std::io;
use std::path::Path;

use autoland_model::agent::{Conversation, Fault, Reply, Usage};
use autoland_model::check::Exit;
use serde_json::{Value, json};

use super::turn::Turn;
use crate::session::{Thread, excerpt, mentions};
use crate::{Call, Launch, Session};

const PROTOCOL_VERSION: u64 = 1;
const LOGIN_REQUIRED: i64 = -32000;
const NO_SUCH_METHOD: i64 = -32601;

// The protocol has no code for a provider's refusal, so agents pass on its status or its words.
const LIMITED: &[&str] = &["rate limit", "rate_limit", "usage limit", "too many requests"];
const OVERFLOWED: &[&str] = &["context window", "context length", "prompt is too long"];
const UNUSABLE: &[&str] = &["unauthorized", "api key", "credit balance", "model not found"];

/// autoland's requests, in their order. Each is sent at most once, so its number is its id.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Asking {
    Initialize = 1,
    Session = 2,
    Prompt = 3,
    Model = 4,
}

pub(crate) fn launch(call: &Call) -> io::Result<Launch> {
    // With no capabilities the agent uses its own files and shell, inside the sandbox.
    let greeting = json!({
        "protocolVersion": PROTOCOL_VERSION,
        "clientCapabilities": {},
        "clientInfo": { "name": "autoland", "version": env!("CARGO_PKG_VERSION") },
    });
    let stdin = request(Asking::Initialize, "initialize", greeting);
    Ok(Launch { stdin, is_dialogue: true, ..Launch::of(&call.agent)? })
}

fn request(id: Asking, method: &str, params: Value) -> String {
    format!("{}\n", json!({ "jsonrpc": "2.0", "id": id as u8, "method": method, "params": params }))
}

/// Follows one agent process, and answers it.
pub(crate) struct Client {
    call: Call,
    workspace: String,
    thread: Thread,
    turn: Turn,
    asking: Asking,
    can_load: bool,
    unsent: String,
    /// The response to the prompt, or why there will be none.
    end: Option<Result<Value, Fault>>,
}

impl Client {
    pub(crate) fn new(call: &Call, workspace: &Path) -> Self {
        Self {
            call: call.clone(),
            workspace: workspace.to_string_lossy().into_owned(),
            thread: Thread::new(call.resume.as_ref()),
            turn: Turn::new(call),
            asking: Asking::Initialize,
            can_load: call.resume.is_some(),
            unsent: String::new(),
            end: None,
        }
    }

    fn ask(&mut self, id: Asking, method: &str, mut params: Value) {
        if let Some(conversation) = self.thread.conversation() {
            params["sessionId"] = conversation.id.into();
        }
        self.asking = id;
        self.unsent += &request(id, method, params);
    }

    fn take_result(&mut self, result: &Value) -> Result<(), Fault> {
        match self.asking {
            Asking::Initialize => return self.open_session(result),
            Asking::Session => {
                let resumed = self.call.resume.as_ref().map(|earlier| earlier.id.as_str());
                let Some(id) = resumed.or(result["sessionId"].as_str()) else {
                    return Err(self.thread.refused("the agent opened no session".into()));
                };
                self.thread.begin(id);
                match self.call.agent.model.clone() {
                    Some(model) => self.choose_model(&model, result),
                    None => self.prompt(),
                }
            }
            Asking::Model => self.prompt(),
            Asking::Prompt => self.end = Some(Ok(result.clone())),
        }
        Ok(())
    }

    fn open_session(&mut self, agent: &Value) -> Result<(), Fault> {
        let version = &agent["protocolVersion"];
        if version != PROTOCOL_VERSION {
            let message = format!("it speaks ACP version {version}, not {PROTOCOL_VERSION}");
            return Err(Fault::Unusable { message: excerpt(&message) });
        }
        self.can_load = agent["agentCapabilities"]["loadSession"] == true;
        let method = match (&self.call.resume, self.can_load) {
            (None, _) => "session/new",
            (Some(_), true) => "session/load",
            (Some(_), false) => return Err(self.thread.refused("it cannot load a session".into())),
        };
        self.ask(Asking::Session, method, json!({ "cwd": self.workspace, "mcpServers": [] }));
        Ok(())
    }

    /// An agent offers its models as a setting, or through an older method of their own.
    fn choose_model(&mut self, model: &str, session: &Value) {
        let mut settings = session["configOptions"].as_array().into_iter().flatten();
        let (method, params) = match settings.find(|setting| setting["category"] == "model") {
            Some(setting) => {
                ("session/set_config_option", json!({ "configId": setting["id"], "value": model }))
            }
            None => ("session/set_model", json!({ "modelId": model })),
        };
        self.ask(Asking::Model, method, params);
    }

    /// The protocol has no place for conventions or a schema, so the prompt carries both.
    fn prompt(&mut self) {
        let Call { prompt, schema, conventions, resume, .. } = &self.call;
        let conventions = conventions.for_acp().filter(|_| resume.is_none()).unwrap_or_default();
        let text = format!(
            "{conventions}\n{prompt}\nEnd your last message with the answer: one JSON object that \
             fits this JSON Schema, with nothing after it.\n\n{schema}\n"
        );
        let blocks = json!([{ "type": "text", "text": text.trim_start() }]);
        self.ask(Asking::Prompt, "session/prompt", json!({ "prompt": blocks }));
    }

    fn fault(&mut self, error: &Value) -> Fault {
        let words = [&error["message"], &error["data"]["details"]].map(Value::as_str);
        let message = excerpt(&words.into_iter().flatten().collect::<Vec<_>>().join(": "));
        match (self.asking, error["code"].as_i64()) {
            (_, Some(429)) => Fault::Limited { message, resets_at: None },
            (_, Some(LOGIN_REQUIRED | 401..=404)) | (Asking::Initialize, _) => {
                Fault::Unusable { message }
            }
            (Asking::Model, _) => {
                Fault::Unusable { message: format!("cannot choose its model: {message}") }
            }
            (Asking::Session, _) => self.thread.refused(message),
            _ if mentions(&message, LIMITED) => Fault::Limited { message, resets_at: None },
            _ if mentions(&message, OVERFLOWED) => self.thread.overflowed(message),
            _ if mentions(&message, UNUSABLE) => Fault::Unusable { message },
            _ => Fault::Failed { message },
        }
    }

    /// Every request gets a response, or the agent would wait for ever.
    fn respond(&mut self, id: &Value, method: &str, params: &Value) {
        let mut response = json!({ "jsonrpc": "2.0", "id": id });
        if method == "session/request_permission" {
            response["result"] = json!({ "outcome": self.turn.decide(params) });
        } else {
            response["error"] = json!({ "code": NO_SUCH_METHOD, "message": "Method not found" });
        }
        self.unsent += &format!("{response}\n");
    }
}

impl Session for Client {
    fn read_line(&mut self, line: &str) -> Option<String> {
        if self.has_ended() {
            return None;
        }
        let message: Value = serde_json::from_str(line).ok()?;
        match (message["method"].as_str(), message.get("id")) {
            (Some(method), Some(id)) => self.respond(id, method, &message["params"]),
            // Loading a session replays its past, old answers included.
            (Some("session/update"), None) if self.asking == Asking::Prompt => {
                return self.turn.update(&message["params"]["update"]);
            }
            (None, Some(id)) if *id == self.asking as u8 => {
                let taken = match &message["error"] {
                    Value::Null => self.take_result(&message["result"]),
                    error => Err(self.fault(error)),
                };
                if let Err(fault) = taken {
                    self.end = Some(Err(fault));
                }
            }
            _ => {}
        }
        None
    }

    fn take_input(&mut self) -> Option<String> {
        Some(std::mem::take(&mut self.unsent)).filter(|text| !text.is_empty())
    }

    fn awaits_tool(&self) -> bool {
        self.turn.awaits_tool()
    }

    /// A new session counts once the model has replied: until then the agent may not have kept
    /// the prompt, which a later one takes as read.
    fn conversation(&self) -> Option<Conversation> {
        let holds_prompt = self.call.resume.is_some() || self.turn.has_begun();
        self.thread.conversation().filter(|_| self.can_load && holds_prompt)
    }

    fn has_ended(&self) -> bool {
        self.end.is_some()
    }

    fn finish(mut self: Box<Self>, exit: Exit, stderr_tail: &str) -> Reply {
        // The cost is the session's running total, but tokens are counted for each prompt.
        let totals = Usage { cost_usd: self.turn.session_cost(), ..Usage::default() };
        let mut usage = self.thread.account(totals);
        let answer = match self.end.take() {
            Some(Ok(response)) => {
                usage = Usage { cost_usd: usage.cost_usd, ..tokens(&response["usage"]) };
                self.turn.answer(response["stopReason"].as_str().unwrap_or("no reason"))
            }
            Some(Err(fault)) => Err(fault),
            None => Err(self.thread.cut_short("the agent", exit, stderr_tail)),
        };
        Reply { answer, conversation: self.conversation(), usage, quota: None }
    }
}

fn tokens(usage: &Value) -> Usage {
    let count = |name: &str| usage[name].as_u64().unwrap_or(0);
    let output = count("outputTokens").saturating_add(count("thoughtTokens"));
    // Some agents leave cached tokens out of the input, but not out of the total.
    let input = count("inputTokens").max(count("totalTokens").saturating_sub(output));
    let known = |count| Some(count).filter(|&count| count > 0);
    Usage { input_tokens: known(input), output_tokens: known(output), cost_usd: None }
}
