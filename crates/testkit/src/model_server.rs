//! A scripted model on loopback, for the real agent programs to talk to.
//!
//! A script is a function from a request to the model's next move. The programs send the whole
//! conversation each time, so a script needs no state and serves many conversations at once.

mod request;
mod wire;

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};
use tiny_http::{Method, Request, Server};

pub use request::{ModelRequest, Vendor};

const CODEX_KEY_VARIABLE: &str = "LOOPBACK_API_KEY";
/// Every request is kept, so a script that never ends its turn would fill the memory.
const MOST_REQUESTS: usize = 200;

/// The model's next move.
#[derive(Clone, Debug)]
pub enum Turn {
    /// Runs a command through the agent's shell tool.
    Shell(String),
    /// Writes a new file, at this absolute path and with this one line, through the agent's editing tool.
    Write(String, String),
    /// Ends with a typed answer.
    Answer(Value),
    /// Ends with words.
    Text(String),
    /// Refuses the request.
    HttpError {
        /// The HTTP status.
        status: u16,
        /// The JSON body.
        body: Value,
    },
    /// Plays a turn with extra headers, such as those that report a subscription's use.
    WithHeaders(Vec<(String, String)>, Box<Turn>),
    /// Sends nothing, not even headers, for as long as the server lives.
    Stall,
}

/// Speaks the APIs of Anthropic, OpenAI and Google until it is dropped.
pub struct ModelServer {
    server: Arc<Server>,
    shared: Arc<Shared>,
    acceptor: Option<JoinHandle<()>>,
}

struct Shared {
    script: Box<dyn Fn(&ModelRequest) -> Turn + Send + Sync>,
    requests: Mutex<Vec<ModelRequest>>,
    /// Held here, because dropping a request answers it.
    stalled: Mutex<Vec<Request>>,
}

impl ModelServer {
    /// The input tokens that each reply reports.
    pub const INPUT_TOKENS: u64 = 1000;
    /// The output tokens that each reply reports.
    pub const OUTPUT_TOKENS: u64 = 100;

    /// Listens on a free port. Each request has its own thread, so `script` may block.
    pub fn start(script: impl Fn(&ModelRequest) -> Turn + Send + Sync + 'static) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").expect("loopback has a free port"));
        let shared = Arc::new(Shared {
            script: Box::new(script),
            requests: Mutex::default(),
            stalled: Mutex::default(),
        });
        let acceptor = thread::spawn({
            let (server, shared) = (Arc::clone(&server), Arc::clone(&shared));
            move || {
                for request in server.incoming_requests() {
                    let shared = Arc::clone(&shared);
                    // An error is a client that went away, as a killed agent does.
                    thread::spawn(move || shared.serve(request).ok());
                }
            }
        });
        Self { server, shared, acceptor: Some(acceptor) }
    }

    /// The address, as `http://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    /// The model requests so far, oldest first.
    pub fn requests(&self) -> Vec<ModelRequest> {
        self.shared.requests.lock().unwrap().clone()
    }

    /// The variables that send Claude Code here and nowhere else.
    pub fn claude_env(&self) -> Vec<(&'static str, String)> {
        vec![
            ("ANTHROPIC_BASE_URL", self.url()),
            ("ANTHROPIC_API_KEY", "dummy".into()),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
            ("DISABLE_AUTOUPDATER", "1".into()),
            ("DISABLE_TELEMETRY", "1".into()),
        ]
    }

    /// Writes the `.codex/config.toml` in `home` that sends Codex here, and returns the variables
    /// that go with it. Codex is told not to retry, so that a scripted error ends a call at once.
    pub fn configure_codex(&self, home: &Path) -> io::Result<Vec<(&'static str, String)>> {
        let config = format!(
            r#"model_provider = "loopback"
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.loopback]
name = "loopback"
base_url = "{url}/v1"
env_key = "{CODEX_KEY_VARIABLE}"
wire_api = "responses"
supports_standalone_web_search = true
request_max_retries = 0
stream_max_retries = 0
"#,
            url = self.url()
        );
        std::fs::create_dir_all(home.join(".codex"))?;
        std::fs::write(home.join(".codex/config.toml"), config)?;
        Ok(vec![(CODEX_KEY_VARIABLE, "dummy".into())])
    }

    /// Writes the `.gemini/settings.json` in `home` that has Gemini CLI use a key, and returns the
    /// variables that send it here.
    pub fn configure_gemini(&self, home: &Path) -> io::Result<Vec<(&'static str, String)>> {
        let settings = json!({
            "security": { "auth": { "selectedType": "gemini-api-key" } },
            "privacy": { "usageStatisticsEnabled": false },
        });
        std::fs::create_dir_all(home.join(".gemini"))?;
        std::fs::write(home.join(".gemini/settings.json"), settings.to_string())?;
        Ok(vec![("GOOGLE_GEMINI_BASE_URL", self.url()), ("GEMINI_API_KEY", "dummy".into())])
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.server.unblock();
        if let Some(acceptor) = self.acceptor.take() {
            acceptor.join().ok();
        }
    }
}

impl Shared {
    fn serve(&self, mut http: Request) -> io::Result<()> {
        let path = http.url().split('?').next().unwrap_or_default().to_owned();
        let google_model = path.strip_prefix("/v1beta/models/");
        let google_model =
            google_model.and_then(|rest| rest.strip_suffix(":streamGenerateContent"));
        let vendor = match (http.method(), &*path) {
            (Method::Post, _) if google_model.is_some() => Vendor::Google,
            (Method::Post, "/v1/messages") => Vendor::Anthropic,
            (Method::Post, "/v1/responses") => Vendor::OpenAi,
            // Codex's built-in provider tries a WebSocket first, and takes this as "use HTTP".
            (Method::Get, "/v1/responses") => return http.respond(wire::json(426, &json!({}))),
            _ => return http.respond(wire::json(404, &json!({ "error": "no such endpoint" }))),
        };
        let request = match serde_json::from_reader(io::BufReader::new(http.as_reader())) {
            Ok(body) => ModelRequest::new(vendor, google_model, body),
            Err(error) => {
                return http.respond(wire::json(400, &json!({ "error": error.to_string() })));
            }
        };
        let serial = {
            let mut requests = self.requests.lock().unwrap();
            if requests.len() == MOST_REQUESTS {
                return http.respond(wire::json(400, &json!({ "error": "the script is looping" })));
            }
            requests.push(request.clone());
            requests.len()
        };
        match wire::response((self.script)(&request), &request, serial) {
            Some(response) => http.respond(response),
            None => {
                self.stalled.lock().unwrap().push(http);
                Ok(())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::TcpStream;
    use std::sync::mpsc;

    use super::*;

    fn post(server: &ModelServer, path: &str, body: &Value) -> TcpStream {
        let mut stream = TcpStream::connect(server.url().trim_start_matches("http://")).unwrap();
        let body = body.to_string();
        let head = format!("POST {path} HTTP/1.0\r\ncontent-length: {}", body.len());
        write!(stream, "{head}\r\n\r\n{body}").unwrap();
        stream
    }

    fn response(mut stream: TcpStream) -> String {
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    #[test]
    fn a_script_sees_the_newest_prompt_and_what_followed_it() {
        let server = ModelServer::start(|request| Turn::Text(request.prompt.to_uppercase()));
        let messages = json!([
            { "role": "user", "content": "red" },
            { "role": "assistant", "content": [{ "type": "text", "text": "On it." }] },
            { "role": "user", "content": [
                { "type": "tool_result", "content": "old" },
                { "type": "text", "text": "green" },
            ] },
            { "role": "user", "content": [
                { "type": "tool_result", "content": [{ "type": "text", "text": "new" }] },
                { "type": "text", "text": "<system-reminder>Hurry.</system-reminder>" },
            ] },
        ]);
        let body = json!({ "messages": messages, "tools": [{ "name": "Bash" }] });
        assert!(response(post(&server, "/v1/messages?beta=true", &body)).contains("GREEN"));

        let request = server.requests().remove(0);
        assert_eq!((request.vendor, request.earlier_prompts), (Vendor::Anthropic, 1));
        assert_eq!(request.tool_results, ["new"]);
        assert_eq!(request.tools, ["Bash"]);
    }

    #[test]
    fn a_stalled_conversation_holds_up_no_other() {
        let (stalling, stalled) = mpsc::channel();
        let server = ModelServer::start(move |request| match &*request.prompt {
            "wait" => stalling.send(()).map(|()| Turn::Stall).unwrap(),
            _ => Turn::WithHeaders(
                vec![("retry-after".into(), "7".into())],
                Box::new(Turn::HttpError { status: 429, body: json!({}) }),
            ),
        });
        let ask = |prompt: &str| {
            let body = json!({ "input": [{ "role": "user", "content": prompt }] });
            post(&server, "/v1/responses", &body)
        };
        let mut waiting = ask("wait");
        stalled.recv().unwrap();

        let refusal = response(ask("go"));
        assert!(refusal.contains(" 429 ") && refusal.contains("retry-after: 7"), "{refusal}");
        waiting.set_nonblocking(true).unwrap();
        assert_eq!(waiting.read(&mut [0]).unwrap_err().kind(), io::ErrorKind::WouldBlock);
    }
}
