//! Parses server-sent events, or lines that stand for them, from pieces of any size, and writes events.

use crate::content::{Capture, Content};

/// The most that is kept of a field name, an event name or an id.
const LONGEST_LABEL: usize = 1024;

/// An incremental parser that holds no more than one capped event.
pub(crate) struct Parser {
    cap: usize,
    framing: Framing,
    line: Line,
    /// The last line ended in CR, so an LF that follows is part of that ending.
    after_cr: bool,
    /// The name of the field on the current line, as far as it has been read.
    field: Vec<u8>,
    name: Vec<u8>,
    id: Option<Vec<u8>>,
    data: Option<Capture>,
}

/// How a stream is split into events.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    /// As server-sent events.
    Events,
    /// Each line is the data of one event.
    Lines,
}

/// One event. An id with no data counts as an event too, as it lets the client resume.
#[derive(Debug, Clone, Copy)]
pub struct Event<'a> {
    /// Empty if the event is unnamed.
    pub(crate) name: &'a [u8],
    pub(crate) id: Option<&'a [u8]>,
    pub(crate) data: Content<'a>,
}

/// Where the parser is within the current line.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Line {
    /// Before the colon.
    Start,
    /// Just after the colon, where one space is dropped.
    Colon(Field),
    Value(Field),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    Data,
    Name,
    Id,
    Other,
}

impl Parser {
    pub(crate) fn new(cap: usize) -> Self {
        Self::with_framing(cap, Framing::Events)
    }

    pub(crate) fn with_framing(cap: usize, framing: Framing) -> Self {
        let (field, name) = (Vec::new(), Vec::new());
        Self { cap, framing, line: Line::Start, after_cr: false, field, name, id: None, data: None }
    }

    pub(crate) fn feed(&mut self, mut input: &[u8], mut on_event: impl FnMut(Event<'_>)) {
        while let [first, after_first @ ..] = input {
            if std::mem::take(&mut self.after_cr) && *first == b'\n' {
                input = after_first;
                continue;
            }
            let Some(end) = memchr::memchr2(b'\r', b'\n', input) else { return self.extend_line(input) };
            self.extend_line(&input[..end]);
            self.end_line(&mut on_event);
            self.after_cr = input[end] == b'\r';
            input = &input[end + 1..];
        }
    }

    /// Whether nothing of an event has been read yet.
    pub(crate) fn is_between_events(&self) -> bool {
        self.line == Line::Start && self.field.is_empty() && self.name.is_empty() && !self.has_event()
    }

    fn has_event(&self) -> bool {
        self.data.is_some() || self.id.is_some()
    }

    fn extend_line(&mut self, text: &[u8]) {
        match self.line {
            _ if text.is_empty() => {}
            _ if self.framing == Framing::Lines => self.data.get_or_insert_with(|| Capture::new(self.cap)).push(text),
            Line::Start => {
                let colon = memchr::memchr(b':', text);
                extend_label(&mut self.field, &text[..colon.unwrap_or(text.len())]);
                if let Some(colon) = colon {
                    self.line = Line::Colon(self.open_field());
                    self.extend_line(&text[colon + 1..]);
                }
            }
            Line::Colon(field) => {
                self.line = Line::Value(field);
                self.extend_line(text.strip_prefix(b" ").unwrap_or(text));
            }
            Line::Value(Field::Data) => {
                if let Some(data) = &mut self.data {
                    data.push(text);
                }
            }
            Line::Value(Field::Name) => extend_label(&mut self.name, text),
            Line::Value(Field::Id) => extend_label(self.id.get_or_insert_default(), text),
            Line::Value(Field::Other) => {}
        }
    }

    /// Starts the value of the field whose name has just been read.
    fn open_field(&mut self) -> Field {
        let field = match self.field.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.field) {
            b"data" => Field::Data,
            b"event" => Field::Name,
            b"id" => Field::Id,
            _ => Field::Other,
        };
        self.field.clear();
        match (field, &mut self.data) {
            (Field::Data, Some(data)) => data.push(b"\n"),
            (Field::Data, None) => self.data = Some(Capture::new(self.cap)),
            (Field::Name, _) => self.name.clear(),
            (Field::Id, _) => self.id = None,
            (Field::Other, _) => {}
        }
        field
    }

    /// Handles the end of a line. An empty line ends the event.
    fn end_line(&mut self, on_event: &mut impl FnMut(Event<'_>)) {
        if std::mem::replace(&mut self.line, Line::Start) != Line::Start {
            return;
        }
        if !self.field.is_empty() {
            // A line with no colon is a field with no value.
            self.open_field();
            return;
        }
        if self.has_event() {
            let data = self.data.as_mut().map_or(Content::whole(&[]), Capture::finish);
            on_event(Event { name: &self.name, id: self.id.as_deref(), data });
        }
        // Freed rather than cleared, so that an idle stream holds nothing.
        *self = Self::with_framing(self.cap, self.framing);
    }
}

/// Writes an event named `message`, with no id. Some MCP clients ignore one without a name, and try to resume from one with an id.
pub(crate) fn message(data: &str) -> String {
    named("message", data)
}

/// Writes an event with no id, and with no name if `name` is empty.
pub(crate) fn named(name: &str, data: &str) -> String {
    if name.is_empty() { unnamed(data) } else { format!("event: {name}\n{}", unnamed(data)) }
}

/// Writes an event that has only data.
pub(crate) fn unnamed(data: &str) -> String {
    format!("data: {}\n\n", data.replace("\r\n", "\n").replace(['\r', '\n'], "\ndata: "))
}

fn extend_label(label: &mut Vec<u8>, text: &[u8]) {
    label.extend(text.iter().take(LONGEST_LABEL - label.len()));
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn events<'a>(pieces: impl IntoIterator<Item = &'a [u8]>, cap: usize) -> Vec<String> {
        let (mut parser, mut events) = (Parser::new(cap), Vec::new());
        for piece in pieces {
            parser.feed(piece, |event| {
                let text = |bytes: &[u8]| bytes.escape_ascii().to_string();
                let (name, id, data) = (text(event.name), text(event.id.unwrap_or(b"-")), text(event.data.bytes));
                events.push(format!("{name}|{id}|{data}|{}", event.data.length.unwrap()));
            });
        }
        events
    }

    #[test]
    fn fields_follow_the_standard() {
        let stream = "\u{feff}id: 1\r\n\r\n: note\revent: e\ndata:a\ndata\ndata:  b\nretry: 5\n\ndata: unfinished";
        assert_eq!(events([stream.as_bytes()], 99), ["|1||0", r"e|-|a\n\n b|5"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn events_do_not_depend_on_chunking(
            stream in "(data|data: |id:|event: |:| |\r|\n|\r\n|\n\n|€|\u{feff}|\\{\"a\":1\\}){0,60}",
            size in 1..9usize,
            cap in 0..24usize,
        ) {
            prop_assert_eq!(events(stream.as_bytes().chunks(size), cap), events([stream.as_bytes()], cap));
        }
    }
}
