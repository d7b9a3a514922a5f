//! Splits text that is known to be valid JSON into its items or members, without validating it again.
//!
//! Reading each value as a `RawValue` would do the same, at the cost of two more passes over it.

use std::borrow::Cow;

use crate::json;

/// The text of each item of an array. It gives nothing if `array` is not one.
pub(crate) fn items(array: &str) -> impl Iterator<Item = &str> {
    Values(array.strip_prefix('[').unwrap_or_default())
}

/// The name and the text of each member of an object. It gives nothing if `object` is not one.
pub(crate) fn members(object: &str) -> impl Iterator<Item = (Cow<'_, str>, &str)> {
    let mut values = Values(object.strip_prefix('{').unwrap_or_default());
    // A name with a lone surrogate cannot be decoded. It becomes empty, which matches nothing that is looked for.
    std::iter::from_fn(move || Some((json::unquoted(values.next()?).unwrap_or_default(), values.next()?)))
}

/// The unread rest of an array or object. It yields each value, and an object's names count as values.
struct Values<'a>(&'a str);

impl<'a> Iterator for Values<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let bytes = self.0.as_bytes();
        let is_gap = |byte: u8| byte <= b' ' || byte == b',' || byte == b':';
        let start = bytes.iter().position(|&byte| !is_gap(byte))?;
        let mut end = start;
        let mut depth = 0_usize;
        loop {
            match *bytes.get(end)? {
                b'"' => end = closing_quote(bytes, end + 1)?,
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth = depth.checked_sub(1)?,
                _ if depth > 0 => {}
                // A number, `true`, `false` or `null` runs up to the next gap or bracket.
                _ => end += bytes[end + 1..].iter().position(|&byte| is_gap(byte) || byte == b'}' || byte == b']')?,
            }
            end += 1;
            if depth == 0 {
                let (value, rest) = self.0.split_at_checked(end)?;
                self.0 = rest;
                return value.get(start..);
            }
        }
    }
}

/// The position of the quote that ends the string whose content starts at `at`.
fn closing_quote(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)?;
        if bytes[at] == b'"' {
            return Some(at);
        }
        at += 2;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_end_where_a_parser_ends_them() {
        let object = "{ \"a\\\"}\" : -1.5e3,\"\\u0062\":[ 1, \"],\\\\\" , {\"c\":[]},null]\n,\"é\":true}";
        let found: Vec<_> = members(object).collect();
        let list = "[ 1, \"],\\\\\" , {\"c\":[]},null]";
        assert_eq!(found, [("a\"}".into(), "-1.5e3"), ("b".into(), list), ("é".into(), "true")]);
        assert_eq!(items(list).collect::<Vec<_>>(), ["1", "\"],\\\\\"", "{\"c\":[]}", "null"]);
        assert_eq!(members(list).count() + items(object).count() + members("{ }").count(), 0);
    }
}
