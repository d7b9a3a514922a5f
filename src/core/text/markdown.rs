//! What a reader sees of Markdown.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, TagEnd};
use regex::Regex;

static LINE_BREAK_TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)</?(?:br|p|div|li|td|th|tr|h[1-6])\b[^<>]*>|&nbsp;").expect("it is valid"));
static TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"</?[A-Za-z][^<>]*>").expect("it is valid"));

/// `text` without emphasis, code marks, link targets, tags and escapes. `None` if it can have none of them.
pub fn without_markdown(text: &str) -> Option<String> {
    if !text.contains(['*', '_', '`', '~', '[', '<', '>', '&', '\\', '|']) {
        return None;
    }
    let mut seen = String::with_capacity(text.len());
    for event in Parser::new_ext(text, Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES) {
        match event {
            Event::Text(words) | Event::Code(words) => seen.push_str(&words),
            Event::Html(html) | Event::InlineHtml(html) => {
                seen.push_str(&TAG.replace_all(&LINE_BREAK_TAG.replace_all(&html, " "), ""));
            }
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link) => {}
            Event::End(_) | Event::SoftBreak | Event::HardBreak | Event::Rule => seen.push('\n'),
            // A nested list begins before the item that holds it has ended.
            Event::Start(pulldown_cmark::Tag::List(_) | pulldown_cmark::Tag::CodeBlock(_)) => seen.push('\n'),
            _ => {}
        }
    }
    // Models also write bold where CommonMark does not allow it, as in `**Total:**42`.
    Some(seen.replace("**", ""))
}
