//! Gemini's parts, in the camel case of the API or the snake case of its Python SDK.

use crate::chat::fields::{is_true, label, member};
use crate::chat::{CallPart, Part, ToolResult, fields};
use crate::json::Json;
use crate::record::Outcome;

pub(super) const ASIDES: [&str; 14] = [
    "thought",
    "thought_signature",
    "inline_data",
    "file_data",
    "media_resolution",
    "media_processing",
    "audio_transcription",
    "part_metadata",
    "audio_metadata",
    "document_metadata",
    "image_metadata",
    "speech_metadata",
    "spreadsheet_metadata",
    "video_metadata",
];

/// The name that Gemini's tool for running code is declared by.
const CODE_EXECUTION: &str = "code_execution";

pub(super) fn read(part: &Json) -> Option<Vec<Part>> {
    let object = |name| member(part, name).filter(|inner| matches!(inner, Json::Object(_)));
    let mut parts = Vec::new();
    if !is_true(part, "thought")
        && let Some(text) = member(part, "text")
    {
        parts.push(Part::Said(text.clone()));
    }
    let said = parts.len();
    if let Some(function) = object("function_call") {
        parts.push(Part::Call(call(function, label(function, &["name"])?)));
    }
    if let Some(hosted) = object("tool_call") {
        let tool =
            label(hosted, &["name", "tool_name"]).or_else(|| Some(label(hosted, &["tool_type"])?.to_lowercase()));
        parts.push(Part::Call(call(hosted, tool?)));
    }
    if let Some(code) = object("executable_code") {
        let args = ["code", "language"].into_iter().filter_map(|name| Some((name, member(code, name)?.clone())));
        parts.push(Part::Call(CallPart::new(
            label(code, &["id"]),
            CODE_EXECUTION.to_owned(),
            Some(Json::object(args)),
        )));
    }
    for answer in ["function_response", "tool_response"].into_iter().filter_map(object) {
        parts.push(Part::Result(response(answer)));
    }
    if let Some(result) = object("code_execution_result") {
        parts.push(Part::Result(code_result(result)));
    }
    // A part with text alone is read as the text blocks of every dialect are.
    if parts.len() > said { Some(parts) } else { None }
}

/// Gemini leaves `args` out when there are none, and sends them as `partialArgs` while they are incomplete.
fn call(function: &Json, tool: String) -> CallPart {
    let args = match fields::first(function, &fields::ARGUMENTS) {
        Some(args) => Some(fields::arguments(args)),
        None if member(function, "partial_args").is_some() => None,
        None => Some(Json::object([])),
    };
    CallPart::new(label(function, &["id"]), tool, args)
}

/// Of the response's members only `error` is Gemini's. A `status` there is the tool's own data.
fn response(answer: &Json) -> ToolResult {
    let content = member(answer, "response").cloned().unwrap_or(Json::Null);
    let is_interim = is_true(answer, "will_continue");
    let outcome = match Outcome::marked_on(&Json::object(content.get("error").map(|error| ("error", error.clone())))) {
        Outcome::Ok if is_interim => Outcome::Unanswered,
        marked => marked,
    };
    ToolResult { id: label(answer, &["id"]), tool: label(answer, &["name"]), content, outcome, is_interim }
}

fn code_result(result: &Json) -> ToolResult {
    let outcome = match label(result, &["outcome"]).as_deref() {
        Some("OUTCOME_OK") => Outcome::Ok,
        Some("OUTCOME_FAILED") => Outcome::ToolError,
        _ => Outcome::Unanswered,
    };
    ToolResult { id: label(result, &["id"]), tool: Some(CODE_EXECUTION.to_owned()), outcome, ..fields::result(result) }
}
