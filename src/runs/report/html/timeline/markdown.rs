//! A reply's Markdown as a tree of harmless elements. The script builds the page from that, and never parses HTML.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::Serialize;

/// Elements that are nested deeper than this give only their text.
const DEEPEST: usize = 12;

/// A piece of a reply.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Node {
    Text(String),
    Element(Element),
}

#[derive(Default, Serialize)]
pub(super) struct Element {
    /// A key of `SHAPES` in the script.
    kind: &'static str,
    /// The number that an ordered list starts at.
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<u64>,
    /// Where a link or an image points. It is only ever shown as text.
    #[serde(skip_serializing_if = "String::is_empty")]
    target: String,
    children: Vec<Node>,
}

/// The blocks of `text`. It is empty if they would show just what the text does.
pub(super) fn parse(text: &str) -> Vec<Node> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut current = Element::default();
    let mut parents = Vec::new();
    let mut too_deep = 0_usize;
    for event in Parser::new_ext(text, options) {
        match event {
            Event::Start(_) if parents.len() == DEEPEST => too_deep += 1,
            Event::End(_) if too_deep > 0 => too_deep -= 1,
            Event::Start(tag) => parents.push(std::mem::replace(&mut current, Element::of(tag))),
            Event::End(_) => {
                let closed = std::mem::replace(&mut current, parents.pop().unwrap_or_default());
                current.children.push(Node::Element(closed));
            }
            Event::Code(code) => current.push_element("code", vec![Node::Text(code.into_string())]),
            Event::Rule => current.push_element("rule", Vec::new()),
            Event::SoftBreak | Event::HardBreak => current.push_text("\n"),
            Event::TaskListMarker(is_done) => current.push_text(if is_done { "☑ " } else { "☐ " }),
            Event::Text(text)
            | Event::Html(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => current.push_text(&text),
        }
    }
    if let [Node::Element(Element { kind: "paragraph", children, .. })] = &current.children[..]
        && matches!(&children[..], [Node::Text(only)] if only == text.trim())
    {
        return Vec::new();
    }
    current.children
}

impl Element {
    fn of(tag: Tag<'_>) -> Self {
        let kind = match &tag {
            Tag::Paragraph => "paragraph",
            Tag::Heading { .. } => "heading",
            Tag::BlockQuote(_) => "quote",
            Tag::CodeBlock(_) | Tag::HtmlBlock => "block",
            Tag::List(Some(_)) => "numbered",
            Tag::List(None) => "bullets",
            Tag::Item => "item",
            Tag::Table(_) => "table",
            Tag::TableHead => "head",
            Tag::TableRow => "row",
            Tag::TableCell => "cell",
            Tag::Emphasis => "emphasis",
            Tag::Strong => "strong",
            Tag::Strikethrough => "struck",
            Tag::Link { .. } => "link",
            Tag::Image { .. } => "image",
            _ => "other",
        };
        match tag {
            Tag::List(start) => Self { kind, start, ..Self::default() },
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                // Each use of a reference repeats its address, so a long one could multiply the reply's size.
                Self { kind, target: seamline_core::text::shortened(&dest_url, 200), ..Self::default() }
            }
            _ => Self { kind, ..Self::default() },
        }
    }

    fn push_element(&mut self, kind: &'static str, children: Vec<Node>) {
        self.children.push(Node::Element(Self { kind, children, ..Self::default() }));
    }

    fn push_text(&mut self, text: &str) {
        match self.children.last_mut() {
            Some(Node::Text(last)) => last.push_str(text),
            _ => self.children.push(Node::Text(text.to_owned())),
        }
    }
}
