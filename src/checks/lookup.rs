//! What the answer to a read says of the thing that was asked for.

use std::sync::LazyLock;

use regex::Regex;
use seamline_core::json::Json;
use seamline_evidence::mask::pseudonym;

/// Whether `content` holds nothing but nulls and white space.
pub(crate) fn is_blank(content: &Json) -> bool {
    content.leaves().all(|leaf| *leaf == Json::Null || leaf.to_text().trim().is_empty())
}

/// Whether an answer in these words says that the thing is not there.
pub(crate) fn tells_of_absence(text: &str) -> bool {
    static ABSENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)not[ _]?found|no such|no record|does not exist|no longer exists|deleted").expect("it is valid")
    });
    ABSENT.is_match(text)
}

/// Whether masking hid any of `text`.
pub(crate) fn is_masked(text: &str) -> bool {
    pseudonym::find(text).next().is_some()
}

/// Whether `path` is `name`, or `name` in some folder.
pub(crate) fn ends_with_name(path: &str, name: &str) -> bool {
    path.strip_suffix(name).is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
}
