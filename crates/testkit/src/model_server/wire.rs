//! A turn, in each vendor's format.

use std::io::Cursor;

use serde_json::{Value, json};
use tiny_http::Header;

use super::{ModelRequest, ModelServer, Turn, Vendor};

type Response = tiny_http::Response<Cursor<Vec<u8>>>;

/// The response that plays `turn`, or none for a stall. `serial` makes its ids unique.
pub(super) fn response(turn: Turn, request: &ModelRequest, serial: usize) -> Option<Response> {
    let tool_use = |name: &str, input: Value| json!({ "type": "tool_use", "id": format!("toolu_{serial}"), "name": name, "input": input });
    let message = |text: String| {
        let content = json!([{ "type": "output_text", "text": text }]);
        json!({ "type": "message", "id": format!("msg_{serial}"), "role": "assistant", "content": content })
    };
    let output = match (turn, request.vendor) {
        (Turn::Stall, _) => return None,
        (Turn::HttpError { status, body }, _) => return Some(json(status, &body)),
        (Turn::WithHeaders(headers, turn), _) => {
            let headers = headers.iter().map(|(name, value)| header(name, value));
            return Some(headers.fold(response(*turn, request, serial)?, Response::with_header));
        }
        (Turn::Shell(command), Vendor::Anthropic) => {
            tool_use("Bash", json!({ "command": command }))
        }
        (Turn::Write(path, line), Vendor::Anthropic) => {
            tool_use("Write", json!({ "file_path": path, "content": line }))
        }
        (Turn::Answer(answer), Vendor::Anthropic) => tool_use("StructuredOutput", answer),
        (Turn::Text(text), Vendor::Anthropic) => json!({ "type": "text", "text": text }),
        (Turn::Shell(command), Vendor::OpenAi) => json!({
            "type": "function_call",
            "call_id": format!("call_{serial}"),
            "name": "exec_command",
            // By default Codex comes back after ten seconds, with the command still running.
            "arguments": json!({ "cmd": command, "yield_time_ms": 30_000 }).to_string(),
        }),
        (Turn::Write(path, line), Vendor::OpenAi) => json!({
            "type": "custom_tool_call",
            "call_id": format!("call_{serial}"),
            "name": "apply_patch",
            "input": format!("*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch\n"),
        }),
        (Turn::Answer(answer), Vendor::OpenAi) => message(answer.to_string()),
        (Turn::Text(text), Vendor::OpenAi) => message(text),
        (Turn::Shell(command), Vendor::Google) => {
            json!({ "functionCall": { "name": "run_shell_command", "args": { "command": command } } })
        }
        (Turn::Write(..), Vendor::Google) => panic!("no script has Gemini CLI write a file"),
        (Turn::Answer(answer), Vendor::Google) => json!({ "text": answer.to_string() }),
        (Turn::Text(text), Vendor::Google) => json!({ "text": text }),
    };
    Some(match request.vendor {
        Vendor::Anthropic => anthropic(output, request, serial),
        Vendor::OpenAi => open_ai(&output, serial),
        Vendor::Google => google(&output),
    })
}

fn anthropic(mut block: Value, request: &ModelRequest, serial: usize) -> Response {
    let is_call = block["type"] == "tool_use";
    let usage = json!({
        "input_tokens": ModelServer::INPUT_TOKENS,
        "output_tokens": ModelServer::OUTPUT_TOKENS,
    });
    let mut message = json!({
        "type": "message",
        "id": format!("msg_{serial}"),
        "role": "assistant",
        "model": request.model,
        "content": [block],
        "stop_reason": if is_call { "tool_use" } else { "end_turn" },
        "usage": usage,
    });
    // After some errors Claude Code asks again without streaming.
    if request.body["stream"] != true {
        return json(200, &message);
    }
    message["content"] = json!([]);
    let stop = json!({ "stop_reason": message["stop_reason"].take() });
    let delta = if is_call {
        let input = std::mem::replace(&mut block["input"], json!({}));
        json!({ "type": "input_json_delta", "partial_json": input.to_string() })
    } else {
        json!({ "type": "text_delta", "text": std::mem::replace(&mut block["text"], json!("")) })
    };
    event_stream(&[
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": stop, "usage": usage }),
        json!({ "type": "message_stop" }),
    ])
}

fn open_ai(item: &Value, serial: usize) -> Response {
    let id = format!("resp_{serial}");
    let usage = json!({
        "input_tokens": ModelServer::INPUT_TOKENS,
        "output_tokens": ModelServer::OUTPUT_TOKENS,
        "total_tokens": ModelServer::INPUT_TOKENS + ModelServer::OUTPUT_TOKENS,
    });
    event_stream(&[
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ])
}

fn google(part: &Value) -> Response {
    let reply = json!({
        "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }],
        "usageMetadata": {
            "promptTokenCount": ModelServer::INPUT_TOKENS,
            "candidatesTokenCount": ModelServer::OUTPUT_TOKENS,
            "totalTokenCount": ModelServer::INPUT_TOKENS + ModelServer::OUTPUT_TOKENS,
        },
    });
    Response::from_data(format!("data: {reply}\n\n"))
        .with_header(header("content-type", "text/event-stream"))
}

fn event_stream(events: &[Value]) -> Response {
    let frame = |event: &Value| {
        format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default())
    };
    Response::from_data(events.iter().map(frame).collect::<String>())
        .with_header(header("content-type", "text/event-stream"))
}

pub(super) fn json(status: u16, body: &Value) -> Response {
    Response::from_data(body.to_string())
        .with_status_code(status)
        .with_header(header("content-type", "application/json"))
}

fn header(name: &str, value: &str) -> Header {
    Header::from_bytes(name, value).expect("a scripted header is ASCII")
}
