//! Keeps the top two levels of a JSON object that is too large to hold whole.

/// An outline that grows past this is given up.
const LIMIT: usize = 64 * 1024;
const LONGEST_STRING: usize = 1024;
const DEPTH: usize = 2;

/// Copies JSON as it streams by, with `null` for arrays, deep objects and long strings.
///
/// `{"id":1,"result":{"content":[…],"isError":true}}` becomes `{"id":1,"result":{"content":null,"isError":true}}`.
/// That is enough to pair a huge reply with its call, even if `id` and `isError` come last.
#[derive(Default)]
pub(crate) struct Outline {
    text: Vec<u8>,
    /// Open objects that are being copied.
    depth: usize,
    /// Open containers that are being left out.
    skipped: usize,
    string: Option<OpenString>,
    /// The end of the last complete member. If the input stops early, the outline is closed there.
    checkpoint: Checkpoint,
}

#[derive(Clone, Copy, Default)]
struct Checkpoint {
    length: usize,
    depth: usize,
}

/// A string whose closing quote has not come yet.
struct OpenString {
    /// Where it starts in the outline.
    start: usize,
    /// The last byte was a backslash that escapes the next.
    escaped: bool,
}

impl Outline {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if self.text.len() > LIMIT {
                return;
            }
            match self.string.take() {
                Some(string) => self.in_string(string, byte),
                None => self.between_strings(byte),
            }
        }
    }

    /// The members that were complete, as a JSON object if the input was one.
    pub(crate) fn finish(&mut self) -> Option<&[u8]> {
        if self.text.len() > LIMIT {
            return None;
        }
        let Checkpoint { length, depth } = self.checkpoint;
        self.text.truncate(length);
        self.text.resize(length + depth, b'}');
        Some(&self.text)
    }

    fn in_string(&mut self, OpenString { start, escaped }: OpenString, byte: u8) {
        let ends = byte == b'"' && !escaped;
        if self.text.len() - start <= LONGEST_STRING {
            self.copy(&[byte]);
        } else if ends {
            self.text.truncate(start);
            self.copy(b"null");
        }
        if !ends {
            self.string = Some(OpenString { start, escaped: byte == b'\\' && !escaped });
        }
    }

    fn between_strings(&mut self, byte: u8) {
        match byte {
            b'"' => {
                self.string = Some(OpenString { start: self.text.len(), escaped: false });
                self.copy(b"\"");
            }
            b'{' if self.skipped == 0 && self.depth < DEPTH => {
                self.depth += 1;
                self.copy(b"{");
                self.set_checkpoint();
            }
            b'{' | b'[' => {
                self.copy(b"null");
                self.skipped += 1;
            }
            b'}' | b']' if self.skipped > 0 => self.skipped -= 1,
            _ if self.skipped > 0 || byte.is_ascii_whitespace() => {}
            b'}' => {
                self.depth = self.depth.saturating_sub(1);
                self.copy(b"}");
                self.set_checkpoint();
            }
            b',' => {
                self.set_checkpoint();
                self.copy(b",");
            }
            _ => self.copy(&[byte]),
        }
    }

    fn copy(&mut self, bytes: &[u8]) {
        if self.skipped == 0 {
            self.text.extend_from_slice(bytes);
        }
    }

    fn set_checkpoint(&mut self) {
        self.checkpoint = Checkpoint { length: self.text.len(), depth: self.depth };
    }
}
