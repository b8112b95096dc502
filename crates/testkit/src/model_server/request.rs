//! What a script is shown of a request.

use serde_json::Value;

/// How the texts begin that the programs add in the user's name.
const NOT_PROMPTS: &[&str] = &[
    "<system-reminder>",
    "[structured-output-enforce]",
    "<environment_context>",
    "<turn_aborted>",
    "<session_context>",
    "# AGENTS.md instructions",
];

/// Whose API a request is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    /// Anthropic Messages, from Claude Code.
    Anthropic,
    /// OpenAI Responses, from Codex.
    OpenAi,
    /// Google's generateContent, from Gemini CLI.
    Google,
}

/// One request for the model's next move.
#[derive(Clone, Debug)]
pub struct ModelRequest {
    /// Whose API it is in.
    pub vendor: Vendor,
    /// The model asked for.
    pub model: String,
    /// The newest prompt.
    pub prompt: String,
    /// What the tools called since that prompt gave back, oldest first.
    pub tool_results: Vec<String>,
    /// How many prompts came before it: none in a fresh conversation.
    pub earlier_prompts: usize,
    /// The names of the tools on offer. Codex's newer models reach most of theirs through `exec`.
    pub tools: Vec<String>,
    /// The request as it was sent.
    pub body: Value,
}

enum Entry {
    Prompt(String),
    ToolResult(String),
}

impl ModelRequest {
    /// `model` is the one that the address names, if it does.
    pub(super) fn new(vendor: Vendor, model: Option<&str>, body: Value) -> Self {
        let items = list(match vendor {
            Vendor::Anthropic => &body["messages"],
            Vendor::OpenAi => &body["input"],
            Vendor::Google => &body["contents"],
        });
        let (mut prompts, mut tool_results) = (Vec::new(), Vec::new());
        for entry in items.iter().flat_map(entries) {
            match entry {
                Entry::Prompt(prompt) => {
                    prompts.push(prompt);
                    tool_results.clear();
                }
                Entry::ToolResult(result) => tool_results.push(result),
            }
        }
        Self {
            vendor,
            model: model.or(body["model"].as_str()).unwrap_or_default().to_owned(),
            prompt: prompts.pop().unwrap_or_default(),
            tool_results,
            earlier_prompts: prompts.len(),
            // Codex's newer models get their tools as an item of the conversation.
            tools: [&body].into_iter().chain(items).flat_map(tool_names).collect(),
            body,
        }
    }
}

/// The prompts and tool results in one item of a conversation, or in one block of a message.
fn entries(item: &Value) -> Vec<Entry> {
    let prompt = |text: String| {
        let is_prompt = !NOT_PROMPTS.iter().any(|start| text.trim_start().starts_with(start));
        Vec::from_iter(is_prompt.then_some(Entry::Prompt(text)))
    };
    match (item["type"].as_str(), &item["content"]) {
        (Some("tool_result"), content) => vec![Entry::ToolResult(text_of(content))],
        (Some("function_call_output" | "custom_tool_call_output"), _) => {
            vec![Entry::ToolResult(text_of(&item["output"]))]
        }
        (Some("text" | "input_text"), _) => prompt(text_of(&item["text"])),
        (None, _) if item["text"].is_string() => prompt(text_of(&item["text"])),
        (None, _) if item["functionResponse"].is_object() => {
            let response = &item["functionResponse"]["response"];
            vec![Entry::ToolResult(text_of(&response["output"]) + &text_of(&response["error"]))]
        }
        _ if item["role"] != "user" => Vec::new(),
        (_, Value::Null) => list(&item["parts"]).iter().flat_map(entries).collect(),
        (_, Value::Array(blocks)) => blocks.iter().flat_map(entries).collect(),
        (_, content) => prompt(text_of(content)),
    }
}

/// Content comes as a string or as a list of blocks.
fn text_of(content: &Value) -> String {
    let blocks = list(content).iter().map(|block| &block["text"]);
    blocks.chain([content]).filter_map(Value::as_str).collect()
}

fn tool_names(holder: &Value) -> Vec<String> {
    let names = |tool: &Value| match tool["type"].as_str() {
        Some("namespace") => tool_names(tool),
        // A tool that the provider runs has only a type.
        kind => Vec::from_iter(tool["name"].as_str().or(kind).map(str::to_owned)),
    };
    list(&holder["tools"]).iter().flat_map(names).collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
