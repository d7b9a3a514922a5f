//! Goes through a request's body, and reads only the stretches that are new.

use std::ops::Range;
use std::sync::Arc;

use seamline_core::json::Json;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::repeats::{Repeats, Stretch};
use super::{Item, Request, Setting};
use crate::json;
use crate::model::api::text;
use crate::model::history::Entry;
use crate::model::tools;
use crate::table::Key;

/// The most messages that a request may have.
const MAX_MESSAGES: usize = 100_000;
const HISTORY: [&str; 3] = ["messages", "input", "contents"];
const INSTRUCTIONS: [&str; 4] = ["system", "instructions", "systemInstruction", "system_instruction"];
const TOOLS: [&str; 3] = ["tools", "functions", "mcp_servers"];
const NOT_JSON: &str = "the request is not JSON";

/// Fills a request from its body.
struct Reader<'a, 'r> {
    request: Request<'a>,
    /// What is left of the body.
    rest: &'a str,
    repeats: &'r Repeats,
    may_skip: bool,
    /// The stretches that have been read, each with its clue and its items. Their entries are made at the end.
    read: Vec<(Key, Stretch, Range<usize>)>,
}

/// A member's value, or a part of the history. It is valid JSON.
enum Piece<'a> {
    Known(Arc<Stretch>, &'a str),
    New(Key, &'a RawValue),
}

/// Where a stretch began, and how much the request had then.
struct Start<'a> {
    clue: Key,
    text: &'a str,
    items: usize,
    tools: usize,
    others: usize,
    follows_tools: bool,
}

impl<'a> Request<'a> {
    /// Reads `body`, but for what `repeats` knows. The error says why it cannot be read, and quotes none of it.
    pub(in crate::model) fn read(body: &'a str, repeats: &Repeats) -> Result<Self, &'static str> {
        Reader { request: Self { body, ..Self::default() }, rest: body, repeats, may_skip: true, read: Vec::new() }
            .run()
    }

    /// Reads the stretches that were passed over too. The request then has the same items, in full.
    pub(in crate::model) fn read_in_full(&mut self, repeats: &Repeats) {
        let request = Self { body: self.body, ..Self::default() };
        let reader = Reader { request, rest: self.body, repeats, may_skip: false, read: Vec::new() };
        let full = reader.run().expect("a stretch is known only if it could be read");
        *self = Self { model: self.model.take(), ..full };
    }
}

impl<'a> Reader<'a, '_> {
    fn run(mut self) -> Result<Request<'a>, &'static str> {
        // The history is read last, since the tools may follow it, and bear on what it means.
        let mut history = None;
        if self.take('{') {
            self.list('}', |reader| reader.member(&mut history)).ok_or(NOT_JSON)?;
        } else {
            self.value().ok_or(NOT_JSON)?;
        }
        if !self.skip_space().is_empty() {
            return Err(NOT_JSON);
        }
        match history {
            Some((_, count)) if count > MAX_MESSAGES => return Err("the request has more than 100,000 messages"),
            Some((pieces, _)) => self.read_history(pieces),
            None if self.request.has_stored_prompt || self.request.previous_reply.is_some() => {}
            None => return Err("the request has no messages"),
        }
        let Self { mut request, repeats, read, .. } = self;
        request.entries = request.items.iter().map(Entry::of).collect();
        for (clue, stretch, items) in read {
            repeats.remember(
                clue,
                Stretch { entries: request.entries[items].iter().map(Entry::afresh).collect(), ..stretch },
            );
        }
        Ok(request)
    }

    /// Takes in one member. The history is only put in `history`, with its count of messages.
    fn member(&mut self, history: &mut Option<(Vec<Piece<'a>>, usize)>) -> Option<()> {
        let key = self.value().map(RawValue::get).filter(|key| key.starts_with('"') && self.take(':'))?;
        let key = &*json::unquoted(key).unwrap_or_default();
        if self.skip_space().starts_with("null") {
            self.value()?;
        } else if HISTORY.contains(&key) {
            *history = Some(self.history()?);
        } else if INSTRUCTIONS.contains(&key) || TOOLS.contains(&key) {
            match self.piece(key)? {
                Piece::Known(stretch, _) => self.skip(&stretch),
                Piece::New(clue, raw) => {
                    let start = self.begin(clue, raw.get());
                    match TOOLS.contains(&key) {
                        true => tools::read(&raw.into(), &mut self.request.tools),
                        false => self.request.instruct(&raw.into()),
                    }
                    self.end(start, raw.get(), 0);
                }
            }
        } else {
            let raw = self.value()?;
            self.request.note(key, raw);
        }
        Some(())
    }

    fn history(&mut self) -> Option<(Vec<Piece<'a>>, usize)> {
        if !self.take('[') {
            return Some((vec![Piece::New(Key::of(()), self.value()?)], 1));
        }
        let (mut pieces, mut count) = (Vec::new(), 0);
        self.list(']', |reader| {
            let piece = reader.piece(count)?;
            count += if let Piece::Known(stretch, _) = &piece { stretch.messages } else { 1 };
            if count <= MAX_MESSAGES {
                pieces.push(piece);
            }
            Some(())
        })?;
        Some((pieces, count))
    }

    fn read_history(&mut self, pieces: Vec<Piece<'a>>) {
        // The stretch that is being read, and its count of messages so far.
        let mut open = None;
        for piece in pieces {
            match piece {
                Piece::Known(stretch, _)
                    if self.request.is_at_rest() && stretch.follows_tools == self.request.has_tools() =>
                {
                    self.skip(&stretch);
                }
                // What comes before it has changed, and so may what it means.
                Piece::Known(_, text) => {
                    self.rest = text;
                    while let Some(message) = self.value() {
                        self.add_message(Key::of(()), message, &mut open);
                        self.take(',');
                    }
                }
                Piece::New(clue, message) => self.add_message(clue, message, &mut open),
            }
        }
        // The last messages may be the model's, or have calls with no result. They are read again next time.
        if let Some((start, _)) = open {
            let has_tools = self.request.tools.len() > start.tools;
            let digest = self.repeats.digest(&self.request.body[self.offset_of(start.text)..]);
            self.request.settings.extend(has_tools.then_some(Setting { digest, has_tools, was_skipped: false }));
        }
    }

    fn add_message(&mut self, clue: Key, message: &'a RawValue, open: &mut Option<(Start<'a>, usize)>) {
        let (start, count) = open.take().unwrap_or_else(|| (self.begin(clue, message.get()), 0));
        self.request.add_message(message);
        if self.request.is_at_rest() {
            self.end(start, message.get(), count + 1);
        } else {
            *open = Some((start, count + 1));
        }
    }

    fn skip(&mut self, stretch: &Stretch) {
        let Stretch { digest, has_tools, has_setting, .. } = *stretch;
        self.request.items.extend(stretch.entries.iter().cloned().map(Item::Skipped));
        self.request.settings.extend(has_setting.then_some(Setting { digest, has_tools, was_skipped: true }));
    }

    fn begin(&self, clue: Key, text: &'a str) -> Start<'a> {
        let Request { items, tools, instructions, unread, .. } = &self.request;
        let (others, follows_tools) = (instructions.len() + unread.len(), self.request.has_tools());
        Start { clue, text, items: items.len(), tools: tools.len(), others, follows_tools }
    }

    /// Ends the stretch from `start` to the end of `last`.
    fn end(&mut self, start: Start<'a>, last: &str, messages: usize) {
        let text = &self.request.body[self.offset_of(start.text)..self.offset_of(last) + last.len()];
        let Request { items, tools, instructions, unread, settings, .. } = &mut self.request;
        let (digest, has_tools) = (self.repeats.digest(text), tools.len() > start.tools);
        let has_setting = has_tools || instructions.len() + unread.len() > start.others;
        settings.extend(has_setting.then_some(Setting { digest, has_tools, was_skipped: false }));
        if Stretch::may_be(text) {
            let (length, follows_tools) = (text.len(), start.follows_tools);
            let stretch =
                Stretch { length, digest, messages, entries: Vec::new(), follows_tools, has_tools, has_setting };
            self.read.push((start.clue, stretch, start.items..items.len()));
        }
    }

    /// The known stretch that comes next, or else the next value.
    fn piece(&mut self, place: impl std::hash::Hash) -> Option<Piece<'a>> {
        let clue = Repeats::clue(place, self.skip_space());
        if self.may_skip
            && let Some(stretch) = self.repeats.find(clue, self.rest)
        {
            let text;
            (text, self.rest) = self.rest.split_at(stretch.length);
            return Some(Piece::Known(stretch, text));
        }
        Some(Piece::New(clue, self.value()?))
    }

    /// Has `read` take each member or item up to `closing`. The opening bracket has been taken.
    fn list(&mut self, closing: char, mut read: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        if self.take(closing) {
            return Some(());
        }
        read(self)?;
        while self.take(',') {
            read(self)?;
        }
        self.take(closing).then_some(())
    }

    fn value(&mut self) -> Option<&'a RawValue> {
        let value = <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(self.skip_space())).ok()?;
        self.rest = &self.rest[value.get().len()..];
        Some(value)
    }

    fn take(&mut self, sign: char) -> bool {
        self.skip_space().strip_prefix(sign).inspect(|rest| self.rest = rest).is_some()
    }

    fn skip_space(&mut self) -> &'a str {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\r', '\n']);
        self.rest
    }

    fn offset_of(&self, part: &str) -> usize {
        part.as_ptr().addr() - self.request.body.as_ptr().addr()
    }
}

impl Request<'_> {
    /// Takes in a member that is no stretch.
    fn note(&mut self, key: &str, raw: &RawValue) {
        match key {
            "prompt" | "cachedContent" => self.has_stored_prompt = true,
            "model" => self.model = json::string(Some(raw)).map(Into::into),
            "stream" => self.asks_for_stream = raw.get() == "true",
            "previous_response_id" => self.previous_reply = Json::from(raw).as_str().map(Key::of),
            "thread" => self.previous_reply = text(&raw.into(), &["previous_message_id"]).map(Key::of),
            "conversation" => {
                let named = Json::from(raw);
                self.stored_conversation = named.as_str().or_else(|| text(&named, &["id"])).map(Key::of);
            }
            _ => {}
        }
    }
}
