//! Reads promptfoo's prompts. A prompt is text, a chat, or a program or service that only promptfoo can run.

use std::path::Path;

use seamline_catalog::document::{Problems, Rows};
use serde_json::{Value, json};

use super::files::{self, Files};
use super::template::Variables;
use crate::translate::{list, read, text};

/// A prompt that ends in one of these extensions names a file, with or without `file://`.
const TEXT_FILES: [&str; 8] = ["txt", "md", "j2", "json", "jsonl", "yaml", "yml", "csv"];
/// Prompts that a program or a service gives.
const ELSEWHERE: [&str; 4] = ["exec:", "langfuse://", "portkey://", "helicone://"];

/// Each prompt as `{id, label, raw}`. One that cannot be read has no `raw`.
pub(super) fn gather(files: &Files<'_>, written: Value) -> Result<Vec<Value>, Problems> {
    let entries = match written {
        Value::Object(labels) if !labels.contains_key("id") && !labels.contains_key("raw") => {
            labels.into_iter().map(|(id, label)| json!({ "id": id, "label": label })).collect()
        }
        entries => list(entries),
    };
    let mut prompts = Vec::new();
    for entry in entries {
        let source = text(entry.get("raw").or(entry.get("id")).unwrap_or(&entry));
        let id = entry.get("id").map_or_else(|| source.clone(), text);
        let label = entry.get("label").map_or_else(|| id.clone(), text);
        match templates(files, &source)? {
            Some(templates) => {
                prompts.extend(templates.into_iter().map(|raw| json!({ "id": id, "label": label, "raw": raw })));
            }
            None => prompts.push(json!({ "id": source, "label": label })),
        }
    }
    Ok(prompts)
}

/// Whether `filter`, an entry of a test's `prompts`, picks this prompt by its id, its label or its label's group.
pub(crate) fn is_picked(prompt: &Value, filter: &str) -> bool {
    [&prompt["id"], &prompt["label"]].into_iter().filter_map(Value::as_str).any(|name| match filter.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name.strip_prefix(filter).is_some_and(|rest| rest.is_empty() || rest.starts_with(':')),
    })
}

/// What the agent is sent, or why that cannot be told. A template that is JSON is filled in string by string.
pub(super) fn task(template: &str, variables: &Variables<'_>) -> Result<Value, String> {
    let Ok(structure @ (Value::Array(_) | Value::Object(_))) = serde_json::from_str(template) else {
        return variables.fill(&template.into());
    };
    let filled = variables.fill(&structure)?;
    Ok(match filled.as_array().map(Vec::as_slice) {
        Some([only]) if only["role"] == "user" && only["content"].is_string() => only["content"].clone(),
        _ => filled.to_string().into(),
    })
}

/// The templates that `source` stands for: itself, or those in the files that it names. `None` if only promptfoo can
/// get them.
fn templates(files: &Files<'_>, source: &str) -> Result<Option<Vec<String>>, Problems> {
    let path = Path::new(source);
    let is_word = !source.contains(char::is_whitespace);
    let has_file_scheme = source.starts_with("file://");
    let is_program = (has_file_scheme || is_word) && files::is_program(path);
    if is_program || ELSEWHERE.iter().any(|scheme| source.starts_with(scheme)) {
        return Ok(None);
    }
    let is_text_file = TEXT_FILES.contains(&&*files::extension(path)) && !source.contains("{{");
    let names_a_file = has_file_scheme || (is_text_file && (is_word || files.has(source)));
    if !names_a_file {
        return Ok(Some(vec![source.to_owned()]));
    }
    let mut templates = Vec::new();
    for file in files.find(source)? {
        match in_file(&file)? {
            Some(more) if !more.is_empty() => templates.extend(more),
            _ => return Ok(None),
        }
    }
    Ok(Some(templates))
}

fn in_file(file: &Path) -> Result<Option<Vec<String>>, Problems> {
    let templates = match &*files::extension(file) {
        "txt" => {
            let text = files::text(file)?;
            let lines: Vec<_> = text.lines().collect();
            lines.split(|line| line.trim() == "---").map(|lines| lines.join("\n")).collect()
        }
        "md" | "j2" | "json" => vec![files::text(file)?],
        "jsonl" => files::text(file)?.lines().map(str::to_owned).collect(),
        "yaml" | "yml" => vec![text(&read(file)?)],
        "csv" => {
            let table = Rows::open(file)?;
            return Ok(table.rows.iter().map(|row| Some(row.get("prompt")?.to_text())).collect());
        }
        _ => return Ok(None),
    };
    let templates = templates.iter().map(|template| template.trim().to_owned());
    Ok(Some(templates.filter(|template| !template.is_empty()).collect()))
}
