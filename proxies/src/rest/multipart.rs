//! Reads the fields of a `multipart/form-data` body.

use aws_lc_rs::digest::{SHA256, digest};
use memchr::memmem;
use percent_encoding::percent_decode_str;
use serde::Serialize;

use super::fields::Value;
use crate::json;

/// An uploaded file, as it is recorded. A binary file is stored as its digest, which tells two uploads apart.
#[derive(Serialize)]
struct File<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    filename: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content_type: Option<&'a str>,
    size: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sha256: Option<String>,
}

/// The fields of `body`. `None` unless every part can be read. `content_type` is the request's, with its parameters.
pub(super) fn read(content_type: &str, body: &[u8]) -> Option<Vec<(String, Value)>> {
    let delimiter = format!("--{}", parameter(content_type, "boundary")?);
    let mut fields = Vec::new();
    let mut part_start = None;
    for start in memmem::find_iter(body, &delimiter).filter(|&start| start == 0 || body[start - 1] == b'\n') {
        let end = start + delimiter.len();
        let line_end = memchr::memchr(b'\n', &body[end..]).map_or(body.len(), |length| end + length + 1);
        let is_last = match body[end..line_end].trim_ascii() {
            b"" => false,
            b"--" => true,
            // The line only begins like a delimiter, and belongs to a part.
            _ => continue,
        };
        if let Some(part_start) = part_start {
            fields.push(field(&body[part_start..start])?);
        }
        if is_last {
            return Some(fields);
        }
        part_start = Some(line_end);
    }
    None
}

/// The name and value in one `part`, which ends with the line break that belongs to the next delimiter.
fn field(part: &[u8]) -> Option<(String, Value)> {
    let mut lines = part.split_inclusive(|&byte| byte == b'\n');
    let head_length = lines.clone().take_while(|line| !line.trim_ascii().is_empty()).map(<[u8]>::len).sum();
    let line_break = lines.find(|line| line.trim_ascii().is_empty())?;
    let head = String::from_utf8_lossy(&part[..head_length]);
    let content = &part[head_length + line_break.len()..];
    let content = content.strip_suffix(line_break).unwrap_or(content);
    let header = |wanted: &str| {
        let mut headers = head.lines().filter_map(|line| line.split_once(':'));
        headers.find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted)).map(|(_, value)| value.trim())
    };

    let is_plain = |coding: &str| ["binary", "8bit", "7bit"].iter().any(|plain| coding.eq_ignore_ascii_case(plain));
    if !header("content-transfer-encoding").is_none_or(is_plain) {
        return None;
    }
    let disposition = header("content-disposition")?;
    let content_type = header("content-type");
    let filename = filename(disposition);
    let has_type = |word: &str| content_type.is_some_and(|given| given.to_ascii_lowercase().contains(word));
    // A browser can give a field a type only by sending it as a file, which it calls `blob`.
    let is_json_field = has_type("json") && filename.as_deref().is_none_or(|name| name == "blob");
    let text = json::text(content);
    let as_json = if is_json_field { json::parse(content) } else { None };
    let value = match (as_json, text) {
        (Some(value), _) => Value::Json(value.to_owned()),
        (None, Some(text)) if filename.is_none() => Value::Text(text.to_owned()),
        // This is text in another encoding, which the server can read and the relay cannot.
        (None, None) if filename.is_none() && (content_type.is_none() || has_type("text/")) => return None,
        (None, _) => {
            let sha256 = if text.is_none() { Some(hex::encode(digest(&SHA256, content))) } else { None };
            Value::Json(json::raw(&File { filename, content_type, size: content.len(), text, sha256 }))
        }
    };
    Some((parameter(disposition, "name")?, value))
}

/// The file's name. `filename*=UTF-8''a%20b` is preferred to the plain `filename`.
fn filename(disposition: &str) -> Option<String> {
    let extended = parameter(disposition, "filename*");
    match extended.as_deref().and_then(|value| value.splitn(3, '\'').nth(2)) {
        Some(encoded) => Some(percent_decode_str(encoded).decode_utf8_lossy().into_owned()),
        None => parameter(disposition, "filename"),
    }
}

/// The value of `wanted` in a header such as `form-data; name="a;b"`.
fn parameter(header: &str, wanted: &str) -> Option<String> {
    let mut rest = header.split_once(';')?.1;
    loop {
        let (name, after) = rest.split_once('=')?;
        let (value, after_value) = match after.trim_start().strip_prefix('"') {
            Some(quoted) => unquoted(quoted)?,
            None => {
                let (token, rest) = after.split_once(';').unwrap_or((after, ""));
                (token.trim().to_owned(), rest)
            }
        };
        if name.rsplit(';').next()?.trim().eq_ignore_ascii_case(wanted) {
            return Some(value);
        }
        rest = after_value;
    }
}

/// The text up to the closing quote, and what follows that.
///
/// A backslash escapes only a quote or a backslash, since clients leave those of a Windows path unescaped.
fn unquoted(quoted: &str) -> Option<(String, &str)> {
    let (mut text, mut letters) = (String::new(), quoted.chars());
    loop {
        match letters.next()? {
            '"' => return Some((text, letters.as_str())),
            '\\' if letters.as_str().starts_with(['"', '\\']) => text.push(letters.next()?),
            letter => text.push(letter),
        }
    }
}
