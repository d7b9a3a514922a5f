//! Masks JSON as text, so that all it does not replace keeps its order, spelling and digits.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use seamline_core::json::token::{Kind, Token, Tokens};
use seamline_core::json::{MAX_DEPTH, Number, scan};
use serde::de::IgnoredAny;

use super::detect::{self, KeyLines};
use super::field::Field;
use super::hint::Hints;
use super::key::Key;
use super::name::Name;
use super::{Masker, pieces, pseudonym, siblings};

/// A string that holds JSON is read a second time, so it counts as this many levels against the depth limit.
const EMBEDDING_DEPTH: usize = 8;
/// A JSON number with fewer digits cannot be a card, so it is masked only if its key is sensitive.
const SHORTEST_CARD: usize = 13;

/// One pass over a JSON text. It collects edits as it reads the tokens, and applies them at the end.
///
/// A string that itself holds JSON, or a stream of events, gets a walk of its own.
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
    /// Where the innermost object starts. It tells the words of one command from those of another.
    object_start: usize,
    key_lines: KeyLines,
    /// What each column holds, if the current object has had a list of headings for the rows that follow.
    columns: Vec<Option<Name>>,
    /// What each of the positional arguments that are read next holds, if a span has named them.
    parameters: Vec<Option<Name>>,
    /// The pieces of each text that is spread over several strings. They are masked at the end.
    pieces: BTreeMap<String, Vec<Piece<'a>>>,
    edits: Vec<Edit>,
}

/// A key of an object, and the start of its value.
struct Member<'a> {
    key: Token<'a>,
    /// The key without quotes and escapes.
    name: Cow<'a, str>,
    known: Key,
    value: Token<'a>,
}

/// One of several strings that are masked as one text.
struct Piece<'a> {
    text: Cow<'a, str>,
    /// Where the piece stands in the source. It is empty for the space that is put between a command's words.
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
    pub(super) fn new(masker: &'a Masker, source: &'a str, path: Vec<Cow<'a, str>>, hints: &'h mut Hints) -> Self {
        Self {
            masker,
            hints,
            source,
            tokens: Tokens::new(source),
            offset: 0,
            depth: path.len(),
            path,
            is_in_stream: false,
            has_events: false,
            object_start: 0,
            key_lines: KeyLines::default(),
            columns: Vec::new(),
            parameters: Vec::new(),
            pieces: BTreeMap::new(),
            edits: Vec::new(),
        }
    }

    pub(crate) fn with_events(self, has_events: bool) -> Self {
        Self { has_events, ..self }
    }

    /// The masked text, or `None` if there was nothing to mask.
    pub(super) fn run(mut self, field: Field) -> Option<String> {
        let first = self.tokens.item()?;
        self.value(first, field);
        self.finish()
    }

    /// Like [`run`](Self::run), for a stream of events, each of which is JSON or a piece of text.
    fn run_events(mut self) -> Option<String> {
        self.is_in_stream = true;
        for line in self.source.lines() {
            let data = if self.has_events { Some(line) } else { pieces::data_of(line) };
            let content = data.unwrap_or(line);
            self.offset = content.as_ptr().addr() - self.source.as_ptr().addr();
            self.tokens = Tokens::new(content);
            let range = self.offset..self.offset + content.len();
            if holds_json(content)
                && let Some(first) = self.tokens.item()
            {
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

    /// Masks the texts that came in pieces, and applies all edits to the source.
    fn finish(mut self) -> Option<String> {
        for pieces in self.pieces.into_values() {
            let texts: Vec<_> = pieces.iter().map(|piece| &*piece.text).collect();
            let masked = pieces::mask(self.masker, &texts, self.hints);
            for (piece, masked) in pieces.iter().zip(masked) {
                if let Some(text) = masked
                    && !piece.range.is_empty()
                {
                    self.edits.push(Edit { range: piece.range.clone(), text, is_quoted: piece.is_quoted });
                }
            }
        }
        if self.edits.is_empty() {
            return None;
        }
        self.edits.sort_by_key(|edit| edit.range.start);
        let mut masked = String::with_capacity(self.source.len() + self.source.len() / 8 + 512);
        let mut copied = 0;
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

    /// Masks the value that starts with `token`. `field` is what its position says about it.
    fn value(&mut self, token: Token<'a>, field: Field) {
        match token.kind {
            Kind::Object | Kind::Array if self.depth >= MAX_DEPTH => {
                let text = self.tokens.rest_of(token);
                self.replace(Token { text, ..token }, pseudonym::of(&self.masker.key, pseudonym::CUT, text));
            }
            Kind::Object => self.object(token, field),
            Kind::Array => self.array(field, None),
            Kind::Literal => {}
            _ if field == Field::Kept => {}
            Kind::Number => self.number(token, field),
            Kind::String { escaped } => self.quoted(token, escaped, field),
        }
    }

    fn object(&mut self, opening: Token<'a>, field: Field) {
        self.depth += 1;
        let members = self.tokens.clone();
        let outer_columns = std::mem::take(&mut self.columns);
        let outer_start = std::mem::replace(&mut self.object_start, self.offset + opening.start);
        let only_keys_decide = field == Field::Text && self.masker.rules.patterns.is_empty();
        while let Some((key, value)) = self.tokens.member() {
            let name = key.unescaped();
            let known = Key::of(&name);
            // Most members are passed over here.
            if !(only_keys_decide && known.is_ordinary && self.is_plain(value)) {
                self.member(Member { key, name, known, value }, field, &members);
            }
        }
        self.columns = outer_columns;
        self.object_start = outer_start;
        self.depth -= 1;
    }

    /// Whether `value` has nothing to mask, given that its key announces nothing and the user has no patterns.
    #[inline]
    fn is_plain(&self, value: Token<'_>) -> bool {
        match value.kind {
            Kind::Literal => true,
            Kind::Number => value.text.len() < SHORTEST_CARD,
            Kind::String { escaped: false } => !self.key_lines.is_in_key() && detect::is_plain(&value.unescaped()),
            _ => false,
        }
    }

    /// Masks a JSON string, or sets it aside if it is a piece of a longer text.
    fn quoted(&mut self, token: Token<'a>, is_escaped: bool, field: Field) {
        let text = token.unescaped();
        // Many readers refuse a lone surrogate escape. Unescaping has replaced it, so such a string is always rewritten.
        let is_repaired = is_escaped && text.contains(char::REPLACEMENT_CHARACTER);
        let can_be_joined = |text: &str| field == Field::Text && !is_repaired && !holds_json(text);
        let range = self.range_of(token);
        if pieces::is_piece(&self.path, &text, self.is_in_stream) && can_be_joined(&text) {
            self.pieces.entry(self.path.join(".")).or_default().push(Piece { text, range, is_quoted: true });
        } else if pieces::is_word_of_command(&self.path, &text) && can_be_joined(&text) {
            self.add_word_of_command(Piece { text, range, is_quoted: true });
        } else if let Some(masked) = self.string(&text, field) {
            self.replace(token, masked);
        } else if is_repaired {
            self.replace(token, text.into_owned());
        }
    }

    /// Sets aside a word of `{"command": "mysql", "args": ["-pVALUE"]}`, so that the command is masked as one line.
    fn add_word_of_command(&mut self, word: Piece<'a>) {
        let words = self.pieces.entry(format!("the command at {}", self.object_start)).or_default();
        // The program goes first, though its key may come after that of its arguments.
        let is_program = self.source[..word.range.start].trim_end().ends_with(':');
        let at = if is_program { 0 } else { words.len() };
        let space = Piece { text: " ".into(), range: 0..0, is_quoted: false };
        words.splice(at..at, [word, space]);
    }

    /// Masks the items of an array. `row` is the array's index in the array around it, if there is one.
    fn array(&mut self, field: Field, row: Option<usize>) {
        self.depth += 1;
        let key = self.path.last().map_or("", |key| key);
        let headings = siblings::headings(key, row == Some(0) && self.columns.is_empty(), self.tokens.clone());
        let mut items = siblings::Items::default();
        let mut place = 0;
        while let Some(item) = self.tokens.item() {
            let column = if row.is_some() { self.columns.get(place).copied().flatten() } else { None };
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

    /// Masks one key of an object and its value. `members` reads the object from its start.
    #[inline(never)]
    fn member(&mut self, Member { key, name, known, value }: Member<'a>, parent: Field, members: &Tokens<'a>) {
        let may_be_sensitive = !known.is_clean || !self.masker.rules.patterns.is_empty();
        if may_be_sensitive
            && !matches!(parent, Field::Record | Field::Telemetry | Field::Kept)
            && let Some(masked) = self.masker.text_with_hints(&name, Some(self.hints))
        {
            self.replace(key, masked);
        }
        let is_named_beside = siblings::may_be_named_beside(&name);
        self.path.push(name);
        let mut field = parent.member(&self.path, known, &self.masker.rules);
        if is_named_beside && matches!(field, Field::Text | Field::Blob) && parent != Field::Record {
            field = siblings::field_of_member(key, members.clone(), self.tokens.clone(), value).unwrap_or(field);
        }
        // A span's input may have lost the names of its arguments, which the span's other attributes still give.
        if parent == Field::Attributes && field == Field::Text && key.text == "\"input.value\"" {
            self.parameters = siblings::parameters(members.clone());
            if let [Some(name)] = self.parameters[..]
                && !value.text.contains(['{', ' '])
            {
                field = Field::Named(name);
            }
        }
        let is_positional_arguments = key.text == "\"args\"" && value.kind == Kind::Array && field == Field::Text;
        if is_positional_arguments && !self.parameters.is_empty() && self.depth < MAX_DEPTH {
            // The arguments are read as a row of a table whose headings are the parameters.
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

    /// What the text of a string or a number becomes, or `None` if it stays as it is.
    fn string(&mut self, text: &str, field: Field) -> Option<String> {
        let is_count = || text.len() < SHORTEST_CARD && text.bytes().all(|byte| byte.is_ascii_digit());
        if text.is_empty() || (field == Field::Count && is_count()) {
            return None;
        }
        let whole_label = if self.key_lines.is_next(text) { Some(pseudonym::SECRET) } else { field.label_for(text) };
        if let Some(label) = whole_label {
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

/// Whether all of `text` is a JSON object or array.
fn holds_json(text: &str) -> bool {
    let ends = (text.trim_ascii_start().bytes().next(), text.trim_ascii_end().bytes().next_back());
    matches!(ends, (Some(b'{'), Some(b'}')) | (Some(b'['), Some(b']')))
        && serde_json::from_str::<IgnoredAny>(text).is_ok()
}
