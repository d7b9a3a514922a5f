//! The top two levels of a JSON object that is too large to hold.

/// An outline that grows past this is given up.
const LIMIT: usize = 64 * 1024;
const LONGEST_STRING: usize = 1024;
const DEPTH: usize = 2;

/// Copies JSON as it streams by, with `null` for arrays, deep objects and long strings.
///
/// That is enough to pair a huge reply, whose `id` and `isError` may well come last.
#[derive(Default)]
pub(crate) struct Outline {
    text: Vec<u8>,
    /// Open objects that are being copied.
    depth: usize,
    /// Open containers that are being left out.
    skipped: usize,
    string: Option<OpenString>,
    /// The length and depth after the last complete member, where a cut text can be closed.
    settled: (usize, usize),
}

struct OpenString {
    start: usize,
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
        let (length, depth) = self.settled;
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
        self.string = (!ends).then_some(OpenString { start, escaped: byte == b'\\' && !escaped });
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
                self.settle();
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
                self.settle();
            }
            b',' => {
                self.settle();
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

    fn settle(&mut self) {
        self.settled = (self.text.len(), self.depth);
    }
}
