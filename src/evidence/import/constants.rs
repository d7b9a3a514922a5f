//! Python writes `NaN` and `Infinity` into JSON, as Inspect AI does for a score that is missing. They are read as `null`.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

/// Gives the JSON of `reader` with `null` in the place of each such constant.
pub(super) struct WithoutConstants<R> {
    reader: R,
    state: State,
    ready: VecDeque<u8>,
}

#[derive(Clone, Copy)]
enum State {
    BetweenValues,
    /// A minus sign is held back, since it may belong to `-Infinity`.
    AfterMinus,
    InConstant,
    InString,
    AfterBackslash,
}

impl<R> WithoutConstants<R> {
    pub(super) fn new(reader: R) -> Self {
        Self { reader, state: State::BetweenValues, ready: VecDeque::new() }
    }
}

impl<R: BufRead> Read for WithoutConstants<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.is_empty() {
            let bytes = self.reader.fill_buf()?;
            let count = bytes.len().min(buffer.len());
            if count == 0 {
                break;
            }
            for &byte in &bytes[..count] {
                self.state = step(self.state, byte, &mut self.ready);
            }
            self.reader.consume(count);
        }
        self.ready.read(buffer)
    }
}

/// Adds what `byte` stands for to `ready`, and returns the state after it.
fn step(state: State, byte: u8, ready: &mut VecDeque<u8>) -> State {
    let next = match (state, byte) {
        (State::InString, b'"') => State::BetweenValues,
        (State::InString, b'\\') => State::AfterBackslash,
        (State::InString | State::AfterBackslash, _) | (_, b'"') => State::InString,
        (State::InConstant, _) if byte.is_ascii_alphabetic() => return State::InConstant,
        (_, b'N' | b'I') => {
            ready.extend(b"null");
            return State::InConstant;
        }
        (State::AfterMinus, _) => {
            ready.push_back(b'-');
            State::BetweenValues
        }
        (_, b'-') => return State::AfterMinus,
        _ => State::BetweenValues,
    };
    ready.push_back(byte);
    next
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constants_become_null_and_strings_stay_as_they_are() {
        let text = r#"[NaN, -Infinity,Infinity, -1e-2, "NaN \" -Infinity\\", NaN]"#;
        let read = io::read_to_string(WithoutConstants::new(io::BufReader::with_capacity(1, text.as_bytes())));
        assert_eq!(read.unwrap(), r#"[null, null,null, -1e-2, "NaN \" -Infinity\\", null]"#);
    }
}
