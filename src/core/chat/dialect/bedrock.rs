//! Amazon Bedrock's Converse API, whose blocks have one member and no type.

use crate::chat::fields::member;
use crate::chat::{Part, fields};
use crate::json::Json;

pub(super) const ASIDES: [&str; 5] = ["reasoning_content", "cache_point", "video", "audio", "guard_content"];

pub(super) fn read(block: &Json) -> Option<Vec<Part>> {
    if let Some(used) = member(block, "tool_use") {
        return Some(vec![Part::Call(fields::call(used)?)]);
    }
    if let Some(result @ Json::Object(_)) = member(block, "tool_result") {
        return Some(vec![Part::Result(fields::result(result))]);
    }
    if let Some(cited) = member(block, "citations_content") {
        let texts = member(cited, "content")?.items().iter().filter_map(|piece| member(piece, "text"));
        return Some(texts.cloned().map(Part::Said).collect());
    }
    let guarded = member(member(block, "guard_content")?, "text")?;
    Some(vec![Part::Said(guarded.get("text").unwrap_or(guarded).clone())])
}
