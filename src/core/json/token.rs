//! A cursor over text that is already known to be JSON, for work that must see where each value lies.

use std::borrow::Cow;

use super::scan;

/// The values of a JSON text in order. Text that is not JSON gives nonsense, but never a panic.
#[derive(Clone)]
pub struct Tokens<'a> {
    text: &'a str,
    at: usize,
}

/// A scalar, or the opening bracket of a container.
#[derive(Clone, Copy)]
pub struct Token<'a> {
    /// What sort of value this is.
    pub kind: Kind,
    /// The byte offset of the token in the JSON text.
    pub start: usize,
    /// The token as it is written, with a string's quotes and escapes.
    pub text: &'a str,
}

/// The sort of value that a token is, or begins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The `{` of an object.
    Object,
    /// The `[` of an array.
    Array,
    /// A string or a key.
    String {
        /// The string holds a backslash, so its text differs from what it says.
        escaped: bool,
    },
    /// A number.
    Number,
    /// `true`, `false` or `null`.
    Literal,
}

impl<'a> Tokens<'a> {
    /// A cursor at the start of `text`.
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// The next value, or `None` at the end of the innermost container.
    #[inline(always)]
    pub fn item(&mut self) -> Option<Token<'a>> {
        let bytes = self.text.as_bytes();
        while matches!(bytes.get(self.at)?, b',' | b':' | b' ' | b'\t' | b'\r' | b'\n') {
            self.at += 1;
        }
        let start = self.at;
        self.at += 1;
        let kind = match bytes[start] {
            b'}' | b']' => return None,
            b'{' => Kind::Object,
            b'[' => Kind::Array,
            b'"' => self.string()?,
            first => {
                while matches!(bytes.get(self.at), Some(b'0'..=b'9' | b'a'..=b'z' | b'E' | b'.' | b'+' | b'-')) {
                    self.at += 1;
                }
                if first.is_ascii_alphabetic() { Kind::Literal } else { Kind::Number }
            }
        };
        Some(Token { kind, start, text: self.text.get(start..self.at)? })
    }

    /// The next key and value, or `None` at the end of the object.
    #[inline(always)]
    pub fn member(&mut self) -> Option<(Token<'a>, Token<'a>)> {
        Some((self.item()?, self.item()?))
    }

    /// Passes over the value that `first` begins, and returns all its text.
    pub fn rest_of(&mut self, first: Token<'a>) -> &'a str {
        let mut open = usize::from(first.is_container());
        while open > 0 {
            match self.item() {
                Some(token) => open += usize::from(token.is_container()),
                None => open -= 1,
            }
        }
        self.text.get(first.start..self.at).unwrap_or_default()
    }

    /// Moves past a string whose opening quote has been read.
    #[inline]
    fn string(&mut self) -> Option<Kind> {
        let mut escaped = false;
        loop {
            let rest = self.text.as_bytes().get(self.at..)?;
            let found = scan::position(rest, |block| scan::is(block, b'"') | scan::is(block, b'\\'))?;
            if rest[found] == b'"' {
                self.at += found + 1;
                return Some(Kind::String { escaped });
            }
            escaped = true;
            self.at += found + 2;
        }
    }
}

impl<'a> Token<'a> {
    /// Whether the token opens an object or an array.
    pub fn is_container(&self) -> bool {
        matches!(self.kind, Kind::Object | Kind::Array)
    }

    /// What a string says; the text of any other token.
    #[inline]
    pub fn unescaped(&self) -> Cow<'a, str> {
        let Kind::String { escaped } = self.kind else { return Cow::Borrowed(self.text) };
        let content = &self.text[1..self.text.len() - 1];
        if escaped { Cow::Owned(unescape(content)) } else { Cow::Borrowed(content) }
    }
}

fn unescape(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    while let Some(at) = scan::position(rest.as_bytes(), |block| scan::is(block, b'\\')) {
        let (meant, width) = escape(&rest[at..]).unwrap_or(('\\', 1));
        text.push_str(&rest[..at]);
        text.push(meant);
        rest = &rest[at + width..];
    }
    text + rest
}

/// The character meant by the JSON escape that `text` begins with, and the escape's length.
pub fn escape(text: &str) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let meant = match text.as_bytes().get(1)? {
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        &plain @ (b'"' | b'\\' | b'/') => char::from(plain),
        _ => {
            // A character outside the basic plane takes two `\u` escapes. Half of such a pair alone is replaced.
            let meant = char::decode_utf16([Some(unit(0)?), unit(6)].into_iter().flatten()).next()?;
            return Some(meant.map_or((char::REPLACEMENT_CHARACTER, 6), |meant| (meant, meant.len_utf16() * 6)));
        }
    };
    Some((meant, 2))
}
