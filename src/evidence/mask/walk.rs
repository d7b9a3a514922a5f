//! Masks JSON as text, so that all it does not replace keeps its order, spelling and digits.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use super::field::Field;
use super::{Masker, number, pseudonym};
use crate::json::token::{Kind, Token, Tokens};
use crate::json::{MAX_DEPTH, Number, scan};

/// Each string that holds JSON is read again, so it spends this much of the depth limit.
const EMBEDDING_DEPTH: usize = 8;

pub(super) struct Walk<'a> {
    masker: &'a Masker,
    json: &'a str,
    tokens: Tokens<'a>,
    /// The keys above the current value. Arrays and strings that hold JSON add nothing to it.
    path: Vec<Cow<'a, str>>,
    depth: usize,
    /// The masked form of `json[..copied]`.
    masked: String,
    copied: usize,
}

impl<'a> Walk<'a> {
    pub fn new(masker: &'a Masker, json: &'a str, path: Vec<Cow<'a, str>>) -> Self {
        Self { masker, json, tokens: Tokens::new(json), depth: path.len(), path, masked: String::new(), copied: 0 }
    }

    /// The masked text, or `None` if there was nothing to mask.
    pub fn run(mut self, field: Field) -> Option<String> {
        let first = self.tokens.item()?;
        self.value(first, field);
        (self.copied > 0).then(|| self.masked + &self.json[self.copied..])
    }

    fn value(&mut self, token: Token<'a>, field: Field) {
        match token.kind {
            Kind::Object | Kind::Array if self.depth >= MAX_DEPTH => {
                let text = self.tokens.rest_of(token);
                self.replace(Token { text, ..token }, &self.pseudonym(pseudonym::CUT, text));
            }
            Kind::Object => {
                self.depth += 1;
                while let Some((key, value)) = self.tokens.member() {
                    self.member(key, value, field);
                }
                self.depth -= 1;
            }
            Kind::Array => {
                self.depth += 1;
                while let Some(item) = self.tokens.item() {
                    self.value(item, field);
                }
                self.depth -= 1;
            }
            Kind::Literal => {}
            _ if field == Field::Kept => {}
            Kind::Number => self.number(token, field),
            Kind::String { escaped } => {
                let text = token.unescaped();
                match self.string(&text, field) {
                    Some(masked) => self.replace(token, &masked),
                    // Many readers refuse a lone surrogate escape, which unescaping has replaced.
                    None if escaped && text.contains(char::REPLACEMENT_CHARACTER) => self.replace(token, &text),
                    None => {}
                }
            }
        }
    }

    fn member(&mut self, key: Token<'a>, value: Token<'a>, field: Field) {
        let name = key.unescaped();
        if !matches!(field, Field::Record | Field::Telemetry | Field::Kept)
            && let Cow::Owned(masked) = self.masker.text(&name)
        {
            self.replace(key, &masked);
        }
        self.path.push(name);
        self.value(value, field.member(&self.path, &self.masker.rules));
        self.path.pop();
    }

    fn number(&mut self, token: Token<'a>, field: Field) {
        let ordinary = field == Field::Text && token.text.len() < number::SHORTEST_CARD;
        if ordinary && self.masker.rules.patterns.is_empty() {
            return;
        }
        let Some(number) = Number::parse(token.text) else { return };
        if let Some(masked) = self.string(&number.canonical(), field) {
            self.replace(token, &masked);
        }
    }

    fn string(&self, text: &str, field: Field) -> Option<String> {
        match field {
            _ if text.is_empty() => None,
            Field::Count if text.len() < number::SHORTEST_CARD && text.bytes().all(|c| c.is_ascii_digit()) => None,
            Field::Secret => Some(self.pseudonym(pseudonym::SECRET, text)),
            Field::Phone if number::could_be_phone(text) => Some(self.pseudonym(pseudonym::PHONE, text)),
            Field::Blob if is_base64(text) => Some(self.pseudonym(pseudonym::BLOB, text)),
            _ if holds_json(text) => {
                let depth = self.depth + EMBEDDING_DEPTH;
                Walk { depth, ..Walk::new(self.masker, text, self.path.clone()) }.run(Field::Text)
            }
            _ => match self.masker.text(text) {
                Cow::Owned(masked) => Some(masked),
                Cow::Borrowed(_) => None,
            },
        }
    }

    fn pseudonym(&self, label: &str, value: &str) -> String {
        let mut pseudonym = String::new();
        pseudonym::write(&mut pseudonym, &self.masker.key, label, value);
        pseudonym
    }

    /// Puts the string `text` in the place of `token`.
    fn replace(&mut self, token: Token<'_>, text: &str) {
        self.masked.reserve(self.json.len() - self.copied + 512);
        self.masked.push_str(&self.json[self.copied..token.start]);
        scan::push_quoted(&mut self.masked, text);
        self.copied = token.start + token.text.len();
    }
}

fn holds_json(text: &str) -> bool {
    let ends = (text.trim_ascii_start().bytes().next(), text.trim_ascii_end().bytes().next_back());
    matches!(ends, (Some(b'{'), Some(b'}')) | (Some(b'['), Some(b']')))
        && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Both cases of letter are asked for, since hex ids and long numbers are valid base64 too.
fn is_base64(text: &str) -> bool {
    let body = text.trim_end_matches('=');
    text.len() >= 24
        && text.len().is_multiple_of(4)
        && body.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/')
        && body.contains(|c: char| c.is_ascii_uppercase())
        && body.contains(|c: char| c.is_ascii_lowercase())
}
