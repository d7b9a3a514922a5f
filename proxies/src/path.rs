//! Splits a request's path into the segments that an upstream would route on.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

/// The decoded segments of `path`, as a lenient server reads them.
///
/// `//a/./b/` gives `a` and `b`, so an odd spelling cannot make one operation pass for another.
pub(crate) fn segments(path: &str) -> Vec<Cow<'_, str>> {
    let mut segments = Vec::new();
    for encoded in path.split('/') {
        let segment = percent_decode_str(encoded).decode_utf8_lossy();
        match &*segment {
            "" | "." => {}
            ".." => {
                segments.pop();
            }
            _ => segments.push(segment),
        }
    }
    segments
}
