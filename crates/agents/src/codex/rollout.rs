//! Codex's own record of a conversation. It holds what the stream leaves out: how much of the
//! subscription is used, and the tokens of a turn that failed.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use autoland_model::agent::{Quota, Usage};
use serde_json::Value;
use walkdir::WalkDir;

use crate::session::fullest;

/// How much of the file's end is read. A count follows each of the model's replies.
const TAIL_BYTES: u64 = 1 << 20;

/// The last count of the latest turn.
#[derive(Default)]
pub(super) struct Count {
    /// The conversation's running totals.
    pub(super) totals: Usage,
    pub(super) quota: Option<Quota>,
}

/// Reads the conversation `id` in Codex's `folder`. What cannot be read is unknown.
pub(super) fn last_count(folder: &Path, id: &str) -> Option<Count> {
    let tail = tail(folder, id)?;
    let events = tail.rsplit(|byte| *byte == b'\n').flat_map(serde_json::from_slice::<Value>);
    let count = events
        .map(|mut event| event.get_mut("payload").map(Value::take).unwrap_or_default())
        .take_while(|event| event["type"] != "task_started")
        .find(|event| event["type"] == "token_count")?;
    let windows = ["primary", "secondary"].into_iter().filter_map(|name| {
        let window = &count["rate_limits"][name];
        let used = window["used_percent"].as_f64()? / 100.0;
        Some(Quota { used, resets_at: window["resets_at"].as_i64() })
    });
    Some(Count { totals: totals(&count["info"]["total_token_usage"]), quota: fullest(windows) })
}

/// Reads Codex's token counts, which are zeros for a provider that counts nothing.
pub(super) fn totals(usage: &Value) -> Usage {
    let count = |name: &str| usage[name].as_u64().filter(|&count| count > 0);
    Usage {
        input_tokens: count("input_tokens"),
        output_tokens: count("output_tokens"),
        cost_usd: None,
    }
}

fn tail(folder: &Path, id: &str) -> Option<Vec<u8>> {
    let ending = format!("-{id}.jsonl");
    // The folders are named for the date, and the newest is the likeliest.
    let entries =
        WalkDir::new(folder.join("sessions")).sort_by(|a, b| b.file_name().cmp(a.file_name()));
    let found = entries.into_iter().flatten().find(|entry| {
        entry.file_type().is_file() && entry.file_name().to_string_lossy().ends_with(&ending)
    })?;
    let mut file = fs_err::File::open(found.path()).ok()?;
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(TAIL_BYTES))).ok()?;
    let mut tail = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut tail).ok().map(|_| tail)
}
