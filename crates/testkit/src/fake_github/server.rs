//! HTTP for the fake GitHub: the token, ETags and faults. It is written on bare sockets, since it
//! must be able to hang up without a reply.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Mutex;
use std::time::Duration;

use serde_json::{Value, json};

use super::world::World;
use super::{Exchange, Fault, TOKEN, graphql, routes};

pub(super) struct Request {
    pub(super) method: String,
    pub(super) target: String,
    pub(super) body: Value,
    pub(super) headers: BTreeMap<String, String>,
}

pub(super) struct Reply {
    status: u16,
    pub(super) body: Value,
    pub(super) headers: BTreeMap<&'static str, String>,
}

impl Reply {
    pub(super) fn new(status: u16, body: Value) -> Self {
        Self { status, body, headers: BTreeMap::new() }
    }

    pub(super) fn refusal(status: u16, message: &str) -> Self {
        Self::new(status, json!({"message": message, "documentation_url": "https://example.com"}))
    }
}

/// What answers a request. `None` hangs up.
pub(super) type Handler = fn(&Mutex<World>, Request) -> Option<Reply>;

pub(super) fn serve(listener: &TcpListener, world: &Mutex<World>, handler: Handler) {
    for stream in listener.incoming().flatten() {
        if world.lock().unwrap().is_stopped {
            return;
        }
        // An error is a client that went away, as a killed engine does.
        let Ok(request) = read(&stream) else { continue };
        if let Some(reply) = handler(world, request) {
            write(&stream, &reply).ok();
        }
    }
}

pub(super) fn api(world: &Mutex<World>, request: Request) -> Option<Reply> {
    let hook = world.lock().unwrap().hook.clone();
    if let Some(hook) = hook {
        hook(&request.method, &request.target);
    }
    answer(&mut world.lock().unwrap(), request)
}

fn answer(world: &mut World, request: Request) -> Option<Reply> {
    let place = world.faults.iter().position(|(method, _)| *method == request.method);
    let fault = place.map(|place| world.faults.remove(place).1);
    let mut reply = if let Some(Fault::Refusal(status, message, headers)) = &fault {
        let reply = match status {
            200 => graphql::refusal(message),
            _ => Reply::refusal(*status, message),
        };
        Reply { headers: headers.iter().cloned().collect(), ..reply }
    } else if request.headers.get("authorization") != Some(&format!("Bearer {TOKEN}")) {
        Reply::refusal(401, "Bad credentials")
    } else if !request.headers.contains_key("user-agent") {
        Reply::refusal(403, "A User-Agent header is required")
    } else {
        routes::route(world, &request).unwrap_or_else(|| Reply::refusal(404, "Not Found"))
    };
    if request.method == "GET" && reply.status == 200 {
        let mut hasher = DefaultHasher::new();
        reply.body.to_string().hash(&mut hasher);
        let etag = format!("W/\"{:x}\"", hasher.finish());
        if request.headers.get("if-none-match") == Some(&etag) {
            reply = Reply::new(304, Value::Null);
        }
        reply.headers.insert("etag", etag);
    }
    let Request { method, target, body, .. } = request;
    let (status, sent) = (reply.status, reply.body.clone());
    world.exchanges.push(Exchange { method, target, request: body, status, reply: sent });
    match fault {
        Some(Fault::LostReply) => return None,
        Some(Fault::BadGateway) => return Some(Reply::refusal(502, "Server Error")),
        Some(Fault::Header(name, value)) => drop(reply.headers.insert(name, value)),
        Some(Fault::Refusal(..)) | None => {}
    }
    Some(reply)
}

fn read(stream: &TcpStream) -> io::Result<Request> {
    stream.set_read_timeout(Some(Duration::from_secs(30)))?;
    let mut reader = BufReader::new(stream);
    let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty());
    let first = lines.next().unwrap_or_default();
    let [method, target, _] = first.split(' ').collect::<Vec<_>>()[..] else {
        return Err(io::ErrorKind::InvalidData.into());
    };
    let header = |line: String| {
        line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
    };
    let headers: BTreeMap<_, _> = lines.filter_map(header).collect();
    let mut body = vec![0; headers.get("content-length").and_then(|n| n.parse().ok()).unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let body = serde_json::from_slice(&body).unwrap_or_default();
    Ok(Request { method: method.into(), target: target.into(), body, headers })
}

fn write(mut stream: &TcpStream, reply: &Reply) -> io::Result<()> {
    let body = match &reply.body {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        body => body.to_string(),
    };
    let mut text = format!("HTTP/1.1 {} Fake\r\nconnection: close\r\n", reply.status);
    text.extend(reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
    text += &format!("content-type: application/json\r\ncontent-length: {}\r\n\r\n", body.len());
    stream.write_all((text + &body).as_bytes())
}
