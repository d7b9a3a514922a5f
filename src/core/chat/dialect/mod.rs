//! The blocks of each maker's messages.
//!
//! Each dialect has a `read`, which gives the parts of a block in that dialect. It gives `None` for a block of another
//! dialect, and for a block of its own that lacks something it needs. A block that no dialect reads is refused if it
//! might be a call.
//!
//! A dialect's `ASIDES` are the types of block that are skipped, such as reasoning and images.

mod anthropic;
mod bedrock;
mod gemini;
mod gen_ai;
pub(super) mod langchain;
mod openai;
pub(super) mod vercel;

use super::Part;
use super::fields::{is_blank, is_spelling, is_true, kind};
use crate::json::Json;

/// The calls, results and approvals in `block`, if a dialect understands it.
pub(super) fn read(block: &Json) -> Option<Vec<Part>> {
    let dialects =
        [openai::read, anthropic::read, vercel::read, langchain::read, gen_ai::read, bedrock::read, gemini::read];
    dialects.iter().find_map(|read| read(block))
}

/// Whether `block` is reasoning, media, a citation or bookkeeping.
pub(super) fn is_aside(block: &Json) -> bool {
    let asides: [&[&str]; 7] = [
        &openai::ASIDES,
        &anthropic::ASIDES,
        &vercel::ASIDES,
        &langchain::ASIDES,
        &gen_ai::ASIDES,
        &bedrock::ASIDES,
        &gemini::ASIDES,
    ];
    let is_listed = |name: &str| asides.iter().copied().flatten().any(|aside| is_spelling(name, aside));
    match kind(block) {
        // A block with no type is named by its members.
        "" => {
            let is_thought = |key: &str| key == "text" && is_true(block, "thought");
            block.members().all(|(key, value)| is_blank(value) || is_listed(key) || is_thought(key))
        }
        kind => is_listed(kind) || kind.starts_with("data-") || openai::refers_to_reasoning(block),
    }
}
