//! One request to the app, and its response.

use std::fmt;
use std::io::Read;
use std::time::Duration;

use autoland_model::text::{count, one_line};
use ureq::Agent;
use ureq::http::header::{CONTENT_LENGTH, CONTENT_TYPE, COOKIE, DATE, LOCATION, SET_COOKIE};
use ureq::http::{self, HeaderMap, StatusCode};

use super::cookies::Cookies;
use crate::Site;

const MAX_BODY: u64 = 1 << 20;
const MAX_WAIT: Duration = Duration::from_secs(30);

pub(super) struct Request {
    pub(super) method: String,
    pub(super) path: String,
    pub(super) headers: Vec<String>,
    pub(super) body: String,
}

pub(super) struct Response {
    pub(super) status: StatusCode,
    headers: HeaderMap,
    body: Vec<u8>,
}

/// Why there is no response.
pub(super) enum Failure {
    /// The request is malformed, as this says, which is no fault of the app's.
    Unsendable(String),
    /// The app hung up, or took too long.
    Unanswered,
}

/// Talks to the app and to nothing else.
pub(super) struct Client {
    agent: Agent,
    port: u16,
    origin: String,
    cookies: Cookies,
}

impl Client {
    pub(super) fn new(site: &Site, patience: Duration) -> Self {
        let config = Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .allow_non_standard_methods(true)
            // A kept connection that the app has closed would look like its failure.
            .max_idle_connections(0)
            .timeout_global(Some(patience.min(MAX_WAIT)));
        let (agent, cookies) = (config.build().into(), Cookies::default());
        Self { agent, port: site.port, origin: site.origin(), cookies }
    }

    /// `address` as an encoded path, if it is within the app.
    pub(super) fn own_path(&self, address: &str) -> Option<String> {
        let origins = [self.origin.clone(), format!("http://127.0.0.1:{}", self.port)];
        let path = origins.iter().find_map(|it| address.strip_prefix(it)).unwrap_or(address);
        let path = path.split('#').next()?;
        let encode = |byte: u8| match byte {
            b'!'..=b'~' if !b"\"<>\\^`{|}".contains(&byte) => char::from(byte).to_string(),
            _ => format!("%{byte:02X}"),
        };
        (path.starts_with('/') && !path.starts_with("//"))
            .then(|| path.bytes().map(encode).collect())
    }

    pub(super) fn send(&mut self, request: &Request) -> Result<Response, Failure> {
        let unsendable = |error: &dyn fmt::Display| {
            Failure::Unsendable(format!("the request cannot be sent: {error}"))
        };
        let head = self.head(request)?;
        let outcome = match (&*request.method, &*request.body) {
            ("GET" | "HEAD" | "DELETE" | "OPTIONS", "") => {
                self.agent.run(head.body(()).map_err(|error| unsendable(&error))?)
            }
            (_, body) => self.agent.run(head.body(body).map_err(|error| unsendable(&error))?),
        };
        let (head, body) = outcome.map_err(|_| Failure::Unanswered)?.into_parts();
        for line in head.headers.get_all(SET_COOKIE) {
            self.cookies.set(&String::from_utf8_lossy(line.as_bytes()));
        }

        // A stream of events has no end, so only its start is read.
        let is_stream = body.mime_type() == Some("text/event-stream");
        let (mut reader, mut bytes) = (body.into_reader().take(MAX_BODY), Vec::new());
        if is_stream {
            bytes.resize(8192, 0);
            let length = reader.read(&mut bytes).unwrap_or(0);
            bytes.truncate(length);
        } else {
            reader.read_to_end(&mut bytes).map_err(|_| Failure::Unanswered)?;
        }
        Ok(Response { status: head.status, headers: head.headers, body: bytes })
    }

    fn head(&self, request: &Request) -> Result<http::request::Builder, Failure> {
        let address = format!("{}{}", self.origin, request.path);
        let mut head = http::Request::builder().method(&*request.method).uri(address);
        for line in &request.headers {
            let Some((name, value)) = line.split_once(':') else {
                let why = format!("the header {:?} is not `Name: value`", one_line(line, 80));
                return Err(Failure::Unsendable(why));
            };
            // A wrong length would leave the app waiting, and get it blamed for that.
            let name = name.trim().to_ascii_lowercase();
            if name != CONTENT_LENGTH.as_str() && name != "transfer-encoding" {
                head = head.header(name, value.trim());
            }
        }
        let lacks = |name| head.headers_ref().is_some_and(|given| !given.contains_key(name));
        let (lacks_type, lacks_cookie) = (lacks(CONTENT_TYPE), lacks(COOKIE));
        if lacks_type && serde_json::from_str::<serde::de::IgnoredAny>(&request.body).is_ok() {
            head = head.header(CONTENT_TYPE, "application/json");
        }
        if let Some(cookies) = self.cookies.header(request.route()).filter(|_| lacks_cookie) {
            head = head.header(COOKIE, cookies);
        }
        Ok(head)
    }
}

impl Request {
    /// Its path without the query.
    pub(super) fn route(&self) -> &str {
        self.path.split('?').next().unwrap_or_default()
    }
}

impl Response {
    /// Where it sends the client, if it does.
    pub(super) fn redirect(&self) -> Option<&str> {
        self.headers.get(LOCATION).filter(|_| self.status.is_redirection())?.to_str().ok()
    }

    /// `text` with the case that this is shown in, if it starts with one of these headers.
    pub(super) fn spelt(&self, text: &str) -> String {
        match text.split_once(':') {
            Some((name, value))
                if self.headers.contains_key(name)
                    && !String::from_utf8_lossy(&self.body).contains(text) =>
            {
                format!("{}:{value}", title_case(name))
            }
            _ => text.to_owned(),
        }
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "> {} {}", self.method, one_line(&self.path, 180))?;
        let lines = self.headers.iter().chain([&self.body]).filter(|line| !line.is_empty());
        lines.into_iter().try_for_each(|line| write!(f, "\n> {}", one_line(line, 290)))
    }
}

impl fmt::Display for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.status)?;
        for (name, value) in self.headers.iter().filter(|(name, _)| **name != DATE) {
            let value = String::from_utf8_lossy(value.as_bytes());
            writeln!(f, "{}: {value}", title_case(name.as_str()))?;
        }
        if self.body.contains(&0) {
            write!(f, "\n({}, not text)", count(self.body.len(), "byte"))
        } else {
            write!(f, "\n{}", String::from_utf8_lossy(&self.body))
        }
    }
}

fn title_case(name: &str) -> String {
    let capital = |word: &str| {
        let (first, rest) = word.split_at(word.ceil_char_boundary(1));
        first.to_ascii_uppercase() + &rest.to_ascii_lowercase()
    };
    name.split_inclusive('-').map(capital).collect()
}
