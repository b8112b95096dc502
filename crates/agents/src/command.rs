//! Any program as an agent: the prompt on standard input, the schema and the answer in files.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use autoland_model::agent::{Conversation, Fault, Reply, Usage};
use autoland_model::check::Exit;
use serde_json::Value;

use crate::launch::{remove_stale, write_fresh};
use crate::session::{activity, ending};
use crate::{Call, Launch, Session};

const ANSWER_FILE: &str = "autoland-answer.json";
const MAX_ANSWER_BYTES: u64 = 4 << 20;

pub(crate) fn launch(call: &Call, scratch: &Path) -> io::Result<Launch> {
    let (schema, answer) = (scratch.join("autoland-schema.json"), scratch.join(ANSWER_FILE));
    write_fresh(&schema, &format!("{:#}\n", call.schema))?;
    remove_stale(&answer)?;

    let mut launch = Launch::of(&call.agent)?;
    launch.set("AUTOLAND_SCHEMA", schema);
    launch.set("AUTOLAND_ANSWER", answer);
    match &call.agent.model {
        Some(model) => launch.set("AUTOLAND_MODEL", model),
        None => launch.env_remove.push("AUTOLAND_MODEL".to_owned()),
    }
    launch.stdin.clone_from(&call.prompt);
    Ok(launch)
}

/// Shows the program's lines as its activity, and reads its answer once it has exited.
pub(crate) struct Output {
    answer_file: PathBuf,
}

impl Output {
    pub(crate) fn new(scratch: &Path) -> Self {
        Self { answer_file: scratch.join(ANSWER_FILE) }
    }
}

impl Session for Output {
    fn read_line(&mut self, line: &str) -> Option<String> {
        activity(line)
    }

    fn conversation(&self) -> Option<Conversation> {
        None
    }

    fn has_ended(&self) -> bool {
        false
    }

    fn finish(self: Box<Self>, exit: Exit, stderr_tail: &str) -> Reply {
        let written = read_answer(&self.answer_file);
        // Money spent counts even if the program went on to fail.
        let cost_usd = written.as_ref().ok().and_then(|answer| cost(answer.as_ref()?));
        let answer = if exit.is_success() {
            written.map_err(|error| Fault::BadAnswer {
                message: format!("cannot use the file $AUTOLAND_ANSWER: {error}"),
            })
        } else {
            Err(Fault::Failed { message: ending("the agent", exit, stderr_tail) })
        };
        Reply {
            answer,
            conversation: None,
            usage: Usage { cost_usd, ..Usage::default() },
            quota: None,
        }
    }
}

fn read_answer(path: &Path) -> io::Result<Option<Value>> {
    match fs_err::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(error),
        // A pipe would block for ever, and a link could name a file that the agent may not read.
        Ok(found) if !found.is_file() => return Err(io::Error::other("it is not a regular file")),
        Ok(_) => {}
    }
    let mut bytes = Vec::new();
    if fs_err::File::open(path)?.take(MAX_ANSWER_BYTES + 1).read_to_end(&mut bytes)? as u64
        > MAX_ANSWER_BYTES
    {
        return Err(io::Error::other(format!("it is over {} MB", MAX_ANSWER_BYTES >> 20)));
    }
    match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii() {
        [] => Ok(None),
        json => serde_json::from_slice(json)
            .map(Some)
            .map_err(|error| io::Error::other(format!("it is not JSON: {error}"))),
    }
}

fn cost(answer: &Value) -> Option<f64> {
    answer["cost_usd"].as_f64().filter(|cost| cost.is_finite() && *cost >= 0.0)
}
