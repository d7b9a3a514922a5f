//! The fields that a user exempts from masking.
//!
//! The masker reads a record as a stream of tokens, and knows only the keys that lead to a value. It does not know
//! which item of a list it is in. So a kept path passes through every list, and cannot have an index.

use std::borrow::Cow;

use seamline_core::json::{Path, Segment};

use super::RuleError;

/// The keys that lead from the root of a record to a field that is not masked.
#[derive(Debug, Clone)]
pub(super) struct KeptPath(Vec<KeptKey>);

#[derive(Debug, Clone)]
enum KeptKey {
    Named(String),
    Any,
}

impl KeptPath {
    /// Reads a path as a user writes it, or as an `open` record stores it.
    pub(super) fn parse(text: &str) -> Result<Self, RuleError> {
        let refuse = |remedy: &str| RuleError::Path { path: text.to_owned(), remedy: remedy.to_owned() };
        let path = text.parse::<Path>().map_err(|error| refuse(&error.to_string()))?;
        let mut keys = Vec::new();
        for segment in path.segments() {
            match segment {
                Segment::Key(name) => keys.push(KeptKey::Named(name.clone())),
                Segment::DotStar => keys.push(KeptKey::Any),
                Segment::BracketStar => {}
                Segment::Index(_) => {
                    return Err(refuse(
                        "masking treats all items of a list alike, so write `[*]` to keep the field in each",
                    ));
                }
            }
        }
        if keys.is_empty() {
            return Err(refuse("name a field of the record, as in $.args.invoice_phone"));
        }
        Ok(Self(keys))
    }

    /// The path of exactly these keys.
    pub(crate) fn of_keys(keys: &[&str]) -> Self {
        Self(keys.iter().map(|key| KeptKey::Named((*key).to_owned())).collect())
    }

    /// Whether this is the path of the value that `keys` lead to.
    pub(super) fn matches(&self, keys: &[Cow<'_, str>]) -> bool {
        self.0.len() == keys.len()
            && self.0.iter().zip(keys).all(|(kept, key)| match kept {
                KeptKey::Named(name) => name == key,
                KeptKey::Any => true,
            })
    }

    /// The path as an `open` record stores it.
    pub(crate) fn to_stored(&self) -> String {
        let segments = self.0.iter().map(|key| match key {
            KeptKey::Named(name) => Segment::Key(name.clone()),
            KeptKey::Any => Segment::DotStar,
        });
        Path::from_segments(segments.collect()).to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_paths_keep_their_spelling_and_their_meaning() {
        for (written, stored, keys) in [
            ("$.args.items[*].contact", "$.args.items.contact", &["args", "items", "contact"][..]),
            ("$.result.*.email", "$.result.*.email", &["result", "any", "email"]),
            ("$.args['b c']", "$.args.b c", &["args", "b c"]),
            ("$.args.*it's]", "$.args.*it's]", &["args", "*it's]"]),
            ("$.args['a.b']", "$.args['a.b']", &["args", "a.b"]),
        ] {
            assert_eq!(KeptPath::parse(written).unwrap().to_stored(), stored);
            let keys: Vec<_> = keys.iter().copied().map(Cow::Borrowed).collect();
            assert!(KeptPath::parse(stored).unwrap().matches(&keys), "{stored}");
        }
    }

    #[test]
    fn no_path_keeps_more_than_it_names() {
        let star = KeptPath::parse("$.args['*']").unwrap();
        assert!(!KeptPath::parse(&star.to_stored()).unwrap().matches(&["args".into(), "email".into()]));
        assert!(["$", "$[*]", "$.args.items[0]"].iter().all(|path| KeptPath::parse(path).is_err()));
    }
}
