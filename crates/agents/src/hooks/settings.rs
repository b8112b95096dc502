//! autoland's entries in a settings file that is the user's.

use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Map, Value, json};

/// A command to run at an event.
#[derive(Clone, Debug)]
pub struct Handler {
    /// The event's name.
    pub event: &'static str,
    /// The tools that it is for.
    pub matcher: Option<&'static str>,
    /// For the shell.
    pub command: String,
    /// When the agent's program gives up on it.
    pub seconds: u64,
}

/// The settings `text`, with `handlers` in place of the commands that are `ours`. Text that needs
/// no change comes back byte for byte. The error says what is wrong with it.
pub fn with_handlers(
    text: &str,
    handlers: &[Handler],
    ours: impl Fn(&str) -> bool,
) -> Result<String, String> {
    let before: Value = match text.trim() {
        "" => json!({}),
        _ => serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?,
    };
    let mut after = before.clone();
    let top = after.as_object_mut().ok_or("it is not a JSON object")?;
    let events = top.entry("hooks").or_insert_with(|| json!({}));
    let events = events.as_object_mut().ok_or("its `hooks` is not an object")?;
    for handler in handlers {
        events.entry(handler.event).or_insert_with(|| json!([]));
    }
    let mut emptied = Vec::new();
    for (event, groups) in &mut *events {
        let wanted = handlers.iter().find(|handler| handler.event == event);
        match groups.as_array_mut() {
            Some(groups) => {
                let had_any = !groups.is_empty();
                replace(groups, wanted, &ours);
                emptied.extend((had_any && groups.is_empty()).then(|| event.clone()));
            }
            None if wanted.is_some() => return Err(format!("its `hooks.{event}` is not a list")),
            None => {}
        }
    }
    events.retain(|event, _| !emptied.contains(event));
    if events.is_empty() && before["hooks"] != json!({}) {
        top.shift_remove("hooks");
    }
    Ok(if after == before { text.to_owned() } else { laid_out_like(text, &after) })
}

/// Puts `wanted` where the first of our commands is, or else last, and takes the others out.
fn replace(groups: &mut Vec<Value>, mut wanted: Option<&Handler>, ours: &impl Fn(&str) -> bool) {
    groups.retain_mut(|group| {
        let Some(hooks) = group.get_mut("hooks").and_then(Value::as_array_mut) else { return true };
        let was_empty = hooks.is_empty();
        hooks.retain_mut(|hook| {
            !hook["command"].as_str().is_some_and(ours)
                || wanted.take().map(|handler| hook["command"] = json!(handler.command)).is_some()
        });
        was_empty || !hooks.is_empty()
    });
    groups.extend(wanted.map(|Handler { matcher, command, seconds, .. }| {
        let mut group: Map<_, _> = matcher.iter().map(|it| ("matcher".into(), json!(it))).collect();
        let hook = json!({ "type": "command", "command": command, "timeout": seconds });
        group.insert("hooks".into(), json!([hook]));
        Value::Object(group)
    }));
}

/// `value`, with the indent and the line endings of `text`.
fn laid_out_like(text: &str, value: &Value) -> String {
    let mut indents = text.lines().map(|line| &line[..line.len() - line.trim_ascii_start().len()]);
    let indent = indents.find(|indent| !indent.is_empty()).unwrap_or("  ");
    let mut bytes = Vec::new();
    let formatter = PrettyFormatter::with_indent(indent.as_bytes());
    value.serialize(&mut Serializer::with_formatter(&mut bytes, formatter)).expect("it is JSON");
    let written = String::from_utf8(bytes).expect("JSON is UTF-8") + "\n";
    if text.contains("\r\n") { written.replace('\n', "\r\n") } else { written }
}
