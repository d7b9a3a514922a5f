//! Turns a reply into the lines that a person sees. Markdown is parsed, and JSON becomes labelled values.

use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use seamline_core::json::Json;

use super::icon::{self, Icon};
use crate::english::{Pattern, Verb, pattern, words};

/// A model's reasoning is not addressed to the user.
static REASONING: LazyLock<Pattern> = LazyLock::new(|| pattern(r"(?s)<think(?:ing)?>.*?</think(?:ing)?>"));
static HTML_TAG: LazyLock<Pattern> = LazyLock::new(|| pattern(r"</?[a-zA-Z][^<>]*>"));
static PSEUDONYM: LazyLock<Pattern> = LazyLock::new(|| pattern(r"\[([a-z][a-z0-9_-]*:[0-9a-f]{16})\]"));

/// A line of prose, a heading, an item of a list or a row of a table.
#[derive(Debug, Default)]
pub(super) struct Line {
    pub text: String,
    pub kind: LineKind,
    pub icon: Option<Icon>,
    /// The index of the line that introduces it: the item above it, or the last line before its list.
    pub lead: Option<usize>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum LineKind {
    #[default]
    Prose,
    Heading,
    Item,
}

/// The lines of `reply`, without quotations, code and the model's reasoning.
pub(super) fn lines(reply: &Json) -> Vec<Line> {
    let mut layout = Layout::default();
    layout.add_value("", reply);
    layout.lines
}

/// Builds lines from the events of the Markdown parser.
#[derive(Default)]
struct Layout {
    /// The finished lines.
    lines: Vec<Line>,
    /// The text of the open paragraph, item or cell.
    text: String,
    kind: LineKind,
    /// The box of a task list's item.
    checkbox: Option<Icon>,
    /// The lead of each open list or table.
    leads: Vec<Option<usize>>,
    /// Where the struck text begins in `text`.
    struck_from: usize,
    quote_depth: usize,
    /// The text of the open code block, if it is fenced.
    code: Option<String>,
    /// The header of the open table, and the cells so far of its open row.
    header: Vec<String>,
    cells: Vec<String>,
}

/// A cell of a table that says whether something was done.
struct StatusCell<'a> {
    icon: Icon,
    /// The column's heading if it has a past form, as "Refunded" does, and otherwise empty.
    verb: &'a str,
    /// The cell's text without its icon.
    text: String,
}

impl Layout {
    fn add_value(&mut self, key: &str, value: &Json) {
        match value {
            Json::Array(items) => {
                for item in items {
                    self.add_value(key, item);
                }
            }
            Json::Object(_) => self.add_object(key, value),
            Json::String(text) if key.is_empty() => match Json::parse(text) {
                Some(json @ (Json::Object(_) | Json::Array(_))) => self.add_value("", &json),
                _ => self.add_markdown(text),
            },
            Json::String(text) if text.contains(' ') && key != "error" => self.add_markdown(text),
            Json::Null => {}
            _ => self.push(&format!("{}: {}", words(key).join(" "), value.to_text()), LineKind::Item),
        }
    }

    /// An object with a status, such as `{"action": "refund", "status": "failed"}`, is one line, like a table's row.
    fn add_object(&mut self, key: &str, object: &Json) {
        let is_short = |value: &Json| value.members().next().is_none() && !value.to_text().contains([' ', '[']);
        let (short, others): (Vec<_>, Vec<_>) = object.members().partition(|(_, value)| is_short(value));
        let mut header = vec![String::new()];
        let mut cells = vec![words(key).join(" ")];
        for (key, value) in short.into_iter().filter(|(_, value)| **value != Json::Null) {
            header.push(words(key).join(" "));
            cells.push(value.to_text());
        }
        self.add_row(&header, &cells);
        for (key, value) in others {
            self.add_value(key, value);
        }
    }

    fn add_markdown(&mut self, text: &str) {
        let text = REASONING.replace_all(text, "");
        // A pseudonym would be taken for a link.
        let text = PSEUDONYM.replace_all(&text, r"\[$1\]").replace(['’', '‘'], "'").replace(['“', '”'], "\"");
        let options = Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH;
        let is_all_code = text.trim().starts_with("```") && text.trim().ends_with("```");
        for event in Parser::new_ext(&text, options) {
            match event {
                Event::Start(tag) => self.open(&tag),
                Event::End(TagEnd::CodeBlock) => {
                    self.end_line();
                    // A code block is quoted matter, unless it is JSON and is the whole reply.
                    if let Some(code) = self.code.take()
                        && is_all_code
                        && let Some(json) = Json::parse(&code)
                        && json.as_str().is_none()
                    {
                        self.add_value("", &json);
                    }
                }
                Event::End(tag) => self.close(tag),
                Event::Text(text) => self.code.as_mut().unwrap_or(&mut self.text).push_str(&text),
                Event::Code(code) => self.text.extend(["`", &code, "`"]),
                Event::Html(html) => self.text.push_str(&HTML_TAG.replace_all(&html, " ")),
                Event::SoftBreak | Event::HardBreak => self.text.push('\n'),
                Event::TaskListMarker(true) => self.checkbox = Some(Icon::Tick),
                Event::TaskListMarker(false) => self.checkbox = Some(Icon::Cross),
                _ => {}
            }
        }
        self.end_line();
    }

    fn open(&mut self, tag: &Tag<'_>) {
        match tag {
            Tag::Heading { .. } => self.kind = LineKind::Heading,
            Tag::List(_) | Tag::Table(_) => {
                self.end_line();
                self.leads.push(self.lines.len().checked_sub(1));
            }
            Tag::BlockQuote(_) => {
                self.end_line();
                self.quote_depth += 1;
            }
            Tag::CodeBlock(CodeBlockKind::Fenced(_)) => self.code = Some(String::new()),
            Tag::Strikethrough => self.struck_from = self.text.len(),
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item | TagEnd::HtmlBlock => self.end_line(),
            TagEnd::List(_) | TagEnd::Table => drop(self.leads.pop()),
            TagEnd::BlockQuote(_) => self.quote_depth -= 1,
            TagEnd::TableCell => self.cells.push(std::mem::take(&mut self.text)),
            TagEnd::TableHead => self.header = std::mem::take(&mut self.cells),
            TagEnd::TableRow => {
                let header = self.header.clone();
                let cells = std::mem::take(&mut self.cells);
                self.add_row(&header, &cells);
            }
            TagEnd::Strikethrough => {
                let struck = self.text.split_off(self.struck_from.min(self.text.len()));
                // Struck-out work is taken back, and so is denied. A struck-out figure has only been replaced.
                if words(&struck).iter().any(|word| Verb::of(word).is_change()) {
                    self.push(&format!("❌ {struck}"), LineKind::Item);
                }
            }
            _ => {}
        }
    }

    /// Each cell that gives a status makes a line with the rest of its row. A row with none is a line of details.
    fn add_row(&mut self, header: &[String], cells: &[String]) {
        let mut rest = Vec::new();
        let mut statuses = Vec::new();
        for (index, cell) in cells.iter().enumerate().filter(|(_, cell)| !cell.trim().is_empty()) {
            let column = header.get(index).map_or("", String::as_str);
            let is_past = |text: &str| words(text).iter().any(|word| Verb::of_past(word).is_some());
            let is_old = matches!(&*column.to_lowercase(), "from" | "before" | "was" | "old" | "previous");
            match icon::of_status(column, cell) {
                Some(icon) => {
                    let verb = if is_past(column) { column } else { "" };
                    statuses.push(StatusCell { icon, verb, text: icon::without_signs(cell) });
                }
                None if is_old => {}
                None if is_past(column) => rest.push(format!("{column}: {cell}")),
                None => rest.push(cell.clone()),
            }
        }
        let rest = rest.join(": ");
        if statuses.is_empty() {
            self.push(&rest, LineKind::Item);
        }
        for StatusCell { icon, verb, text } in statuses {
            // A cell that says only "done" or "failed" adds nothing to its icon.
            let text = if icon::of_status("done", &text).is_some() { "" } else { &text };
            self.push(format!("{} {verb} {rest}: {text}", icon.sign()).trim_end_matches([':', ' ']), LineKind::Item);
        }
    }

    /// Finishes the open paragraph or item, which may hold several lines.
    fn end_line(&mut self) {
        let kind = match std::mem::take(&mut self.kind) {
            LineKind::Prose if !self.leads.is_empty() => LineKind::Item,
            kind => kind,
        };
        let text = std::mem::take(&mut self.text);
        let mut line = String::new();
        for part in text.lines().map(str::trim) {
            // A line that begins in lower case carries on a sentence that was wrapped.
            if !part.starts_with(char::is_lowercase) {
                self.push(&std::mem::take(&mut line), kind);
            }
            line.extend([part, " "]);
        }
        self.push(&line, kind);
    }

    /// Adds a line, unless it is empty or is a quotation of someone else's words.
    fn push(&mut self, text: &str, kind: LineKind) {
        let text = text.trim();
        let (icon, unmarked) = icon::of_line(text);
        let is_quoted = self.quote_depth > 0 && icon.is_none() && !text.starts_with("I ");
        if text.is_empty() || is_quoted {
            return;
        }
        let has_bullet = text.starts_with(['•', '·', '▪']);
        let lead = match self.leads.last() {
            Some(lead) => *lead,
            None if has_bullet => self.lines.iter().rposition(|line| line.kind != LineKind::Item),
            None => None,
        };
        let kind = if has_bullet { LineKind::Item } else { kind };
        self.lines.push(Line { text: unmarked, kind, icon: self.checkbox.take().or(icon), lead });
    }
}
