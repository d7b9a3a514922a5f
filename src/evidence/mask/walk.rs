//! Masks JSON as text, so that all it does not replace keeps its order, spelling and digits.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use seamline_core::json::token::{Kind, Token, Tokens};
use seamline_core::json::{MAX_DEPTH, Number, scan};
use serde::de::IgnoredAny;

use super::detect::KeyLines;
use super::field::Field;
use super::hint::Hints;
use super::name::Name;
use super::{Masker, pieces, pseudonym, siblings};

/// Each string that holds JSON is read again, so it spends this much of the depth limit.
const EMBEDDING_DEPTH: usize = 8;
/// A number with fewer digits is masked only for its name.
const SHORTEST_CARD: usize = 13;

pub(super) struct Walk<'a, 'h> {
    masker: &'a Masker,
    hints: &'h mut Hints,
    /// One JSON value, or a stream of events.
    source: &'a str,
    tokens: Tokens<'a>,
    /// Where the value that `tokens` reads starts in `source`.
    offset: usize,
    /// The keys above the current value. Arrays and strings that hold JSON add nothing to it.
    path: Vec<Cow<'a, str>>,
    depth: usize,
    is_in_stream: bool,
    /// The record's `result` has the data of a stream's events, one a line.
    has_events: bool,
    /// Where the innermost object starts.
    object: usize,
    key_lines: KeyLines,
    /// What the headings in the current object say of the rows that follow them.
    columns: Vec<Option<Name>>,
    /// What a span says of the positional arguments that are read next.
    parameters: Vec<Option<Name>>,
    /// The pieces of each text that is spread over several strings. They are masked at the end.
    pieces: BTreeMap<String, Vec<Piece<'a>>>,
    edits: Vec<Edit>,
}

struct Piece<'a> {
    text: Cow<'a, str>,
    range: Range<usize>,
    is_quoted: bool,
}

/// Text to put in the place of a part of the source.
struct Edit {
    range: Range<usize>,
    text: String,
    is_quoted: bool,
}

impl<'a, 'h> Walk<'a, 'h> {
    pub fn new(masker: &'a Masker, source: &'a str, path: Vec<Cow<'a, str>>, hints: &'h mut Hints) -> Self {
        let (tokens, depth, pieces, edits) = (Tokens::new(source), path.len(), BTreeMap::new(), Vec::new());
        Self {
            masker,
            hints,
            source,
            tokens,
            offset: 0,
            path,
            depth,
            is_in_stream: false,
            has_events: false,
            object: 0,
            key_lines: KeyLines::default(),
            columns: Vec::new(),
            parameters: Vec::new(),
            pieces,
            edits,
        }
    }

    pub fn with_events(self, has_events: bool) -> Self {
        Self { has_events, ..self }
    }

    /// The masked text, or `None` if there was nothing to mask.
    pub fn run(mut self, field: Field) -> Option<String> {
        let first = self.tokens.item()?;
        self.value(first, field);
        self.finish()
    }

    /// The same for a stream of events, each of which is JSON or a piece of text.
    fn run_events(mut self) -> Option<String> {
        self.is_in_stream = true;
        for line in self.source.lines() {
            let data = if self.has_events { Some(line) } else { pieces::data_of(line) };
            let content = data.unwrap_or(line);
            self.offset = content.as_ptr().addr() - self.source.as_ptr().addr();
            self.tokens = Tokens::new(content);
            let range = self.offset..self.offset + content.len();
            if let Some(first) = holds_json(content).then(|| self.tokens.item()).flatten() {
                self.value(first, Field::Text);
            } else if data.is_some() {
                let piece = Piece { text: content.into(), range, is_quoted: false };
                self.pieces.entry(String::new()).or_default().push(piece);
            } else if let Some(text) = self.masker.text_with_hints(line, Some(self.hints)) {
                self.edits.push(Edit { range, text, is_quoted: false });
            }
        }
        self.finish()
    }

    fn finish(mut self) -> Option<String> {
        for pieces in self.pieces.into_values() {
            let texts: Vec<_> = pieces.iter().map(|piece| &*piece.text).collect();
            for (text, Piece { range, is_quoted, .. }) in
                pieces::mask(self.masker, &texts, self.hints).into_iter().zip(&pieces)
            {
                // A space between a command's words stands nowhere in the source.
                self.edits.extend(text.filter(|_| !range.is_empty()).map(|text| Edit {
                    range: range.clone(),
                    text,
                    is_quoted: *is_quoted,
                }));
            }
        }
        if self.edits.is_empty() {
            return None;
        }
        self.edits.sort_by_key(|edit| edit.range.start);
        let (mut masked, mut copied) = (String::with_capacity(self.source.len() + self.source.len() / 8 + 512), 0);
        for Edit { range, text, is_quoted } in self.edits {
            masked.push_str(&self.source[copied..range.start]);
            if is_quoted {
                scan::push_quoted(&mut masked, &text)
            } else {
                masked.push_str(&text)
            }
            copied = range.end;
        }
        Some(masked + &self.source[copied..])
    }

    fn value(&mut self, token: Token<'a>, field: Field) {
        match token.kind {
            Kind::Object | Kind::Array if self.depth >= MAX_DEPTH => {
                let text = self.tokens.rest_of(token);
                self.replace(Token { text, ..token }, pseudonym::of(&self.masker.key, pseudonym::CUT, text));
            }
            Kind::Object => {
                self.depth += 1;
                let (members, outer_columns) = (self.tokens.clone(), std::mem::take(&mut self.columns));
                let outer_object = std::mem::replace(&mut self.object, self.offset + token.start);
                while let Some((key, value)) = self.tokens.member() {
                    self.member(key, value, field, &members);
                }
                (self.columns, self.object) = (outer_columns, outer_object);
                self.depth -= 1;
            }
            Kind::Array => self.array(field, None),
            Kind::Literal => {}
            _ if field == Field::Kept => {}
            Kind::Number => self.number(token, field),
            Kind::String { escaped } => self.quoted(token, escaped, field),
        }
    }

    fn quoted(&mut self, token: Token<'a>, is_escaped: bool, field: Field) {
        let text = token.unescaped();
        // Many readers refuse a lone surrogate escape, which unescaping has replaced.
        let is_mended = is_escaped && text.contains(char::REPLACEMENT_CHARACTER);
        let can_wait = |text: &str| field == Field::Text && !is_mended && !holds_json(text);
        let range = self.range_of(token);
        if pieces::is_piece(&self.path, &text, self.is_in_stream) && can_wait(&text) {
            self.pieces.entry(self.path.join(".")).or_default().push(Piece { text, range, is_quoted: true });
        } else if pieces::is_word_of_command(&self.path, &text) && can_wait(&text) {
            let words = self.pieces.entry(format!("the command at {}", self.object)).or_default();
            // The program goes first, though its key may come after that of its arguments.
            let is_program = self.source[..range.start].trim_end().ends_with(':');
            let at = if is_program { 0 } else { words.len() };
            words.splice(
                at..at,
                [Piece { text, range, is_quoted: true }, Piece { text: " ".into(), range: 0..0, is_quoted: false }],
            );
        } else if let Some(masked) = self.string(&text, field).or_else(|| is_mended.then(|| text.into_owned())) {
            self.replace(token, masked);
        }
    }

    /// `row` is its place in the array that holds it, if one does.
    fn array(&mut self, field: Field, row: Option<usize>) {
        self.depth += 1;
        let key = self.path.last().map_or("", |key| key);
        let headings = siblings::headings(key, row == Some(0) && self.columns.is_empty(), self.tokens.clone());
        let mut items = siblings::Items::default();
        let mut place = 0;
        while let Some(item) = self.tokens.item() {
            let column = self.columns.get(place).copied().flatten().filter(|_| row.is_some());
            let field = match field {
                Field::Text | Field::Blob if let Some(name) = column => Field::Named(name),
                Field::Text => items.field_of(item),
                _ => field,
            };
            if item.kind == Kind::Array && self.depth < MAX_DEPTH {
                self.array(field, Some(place));
            } else {
                self.value(item, field);
            }
            place += 1;
        }
        if let Some(headings) = headings {
            self.columns = headings;
        }
        self.depth -= 1;
    }

    /// `members` reads the object from its start.
    fn member(&mut self, key: Token<'a>, value: Token<'a>, parent: Field, members: &Tokens<'a>) {
        let name = key.unescaped();
        if !matches!(parent, Field::Record | Field::Telemetry | Field::Kept)
            && let Some(masked) = self.masker.text_with_hints(&name, Some(self.hints))
        {
            self.replace(key, masked);
        }
        let is_named_beside = siblings::may_be_named_beside(&name);
        self.path.push(name);
        let mut field = parent.member(&self.path, &self.masker.rules);
        if is_named_beside && matches!(field, Field::Text | Field::Blob) && parent != Field::Record {
            field = siblings::field_of_member(key, members.clone(), self.tokens.clone(), value).unwrap_or(field);
        }
        if parent == Field::Attributes && field == Field::Text && key.text == "\"input.value\"" {
            self.parameters = siblings::parameters(members.clone());
            if let [Some(name)] = self.parameters[..]
                && !value.text.contains(['{', ' '])
            {
                field = Field::Named(name);
            }
        }
        if key.text == "\"args\""
            && value.kind == Kind::Array
            && !self.parameters.is_empty()
            && field == Field::Text
            && self.depth < MAX_DEPTH
        {
            self.columns = std::mem::take(&mut self.parameters);
            self.array(field, Some(1));
            self.columns.clear();
        } else {
            self.value(value, field);
        }
        self.path.pop();
    }

    fn number(&mut self, token: Token<'a>, field: Field) {
        let ordinary = field == Field::Text && token.text.len() < SHORTEST_CARD;
        if ordinary && self.masker.rules.patterns.is_empty() {
            return;
        }
        let Some(number) = Number::parse(token.text) else { return };
        if let Some(masked) = self.string(&number.canonical(), field) {
            self.replace(token, masked);
        }
    }

    fn string(&mut self, text: &str, field: Field) -> Option<String> {
        let is_count = || text.len() < SHORTEST_CARD && text.bytes().all(|byte| byte.is_ascii_digit());
        if text.is_empty() || field == Field::Count && is_count() {
            return None;
        }
        if let Some(label) = self.key_lines.is_next(text).then_some(pseudonym::SECRET).or_else(|| field.label_for(text))
        {
            let mut masked = String::new();
            self.masker.write(&mut masked, label, text, Some(self.hints));
            return Some(masked);
        }
        let depth = self.depth + EMBEDDING_DEPTH;
        let has_events = self.has_events && !self.is_in_stream && self.path == ["result"];
        if holds_json(text) {
            let parameters = std::mem::take(&mut self.parameters);
            Walk { depth, parameters, ..Walk::new(self.masker, text, self.path.clone(), self.hints) }.run(Field::Text)
        } else if depth < MAX_DEPTH && (has_events || pieces::is_stream(text)) {
            Walk { depth, has_events, ..Walk::new(self.masker, text, self.path.clone(), self.hints) }.run_events()
        } else {
            self.masker.text_with_hints(text, Some(self.hints))
        }
    }

    fn range_of(&self, token: Token<'_>) -> Range<usize> {
        self.offset + token.start..self.offset + token.start + token.text.len()
    }

    /// Puts the string `text` in the place of `token`.
    fn replace(&mut self, token: Token<'_>, text: String) {
        self.edits.push(Edit { range: self.range_of(token), text, is_quoted: true });
    }
}

fn holds_json(text: &str) -> bool {
    let ends = (text.trim_ascii_start().bytes().next(), text.trim_ascii_end().bytes().next_back());
    matches!(ends, (Some(b'{'), Some(b'}')) | (Some(b'['), Some(b']')))
        && serde_json::from_str::<IgnoredAny>(text).is_ok()
}
