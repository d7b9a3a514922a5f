//! Masks the diagnostics that the process writes on standard error.
//!
//! A process has one standard error, so the masker for it is global. It starts with the built-in detectors alone, and
//! becomes the mesh's own once a mesh has started.

use std::sync::{Arc, PoisonError, RwLock};

use super::{Masker, Rules, pseudonym};
use crate::keys::{self, MaskKey};

static MASKER: RwLock<Option<Arc<Masker>>> = RwLock::new(None);

/// Masks all later diagnostics with `masker`. They then follow the user's rules, and have the evidence's pseudonyms.
pub fn use_masker(masker: Arc<Masker>) {
    *MASKER.write().unwrap_or_else(PoisonError::into_inner) = Some(masker);
}

/// Masks `text` for a log line.
///
/// Unlike [`Masker::text`], this leaves pseudonyms as they are, since a message may quote text that is masked already.
pub fn mask(text: &str) -> String {
    let masker = current_masker();
    let mut masked = String::new();
    let mut copied = 0;
    for hit in masker.hits(text) {
        if hit.label != pseudonym::LOOKALIKE {
            masked.push_str(&text[copied..hit.range.start]);
            masker.write_hit(&mut masked, text, &hit, None);
            copied = hit.range.end;
        }
    }
    masked + &text[copied..]
}

fn current_masker() -> Arc<Masker> {
    let mut masker = MASKER.write().unwrap_or_else(PoisonError::into_inner);
    masker.get_or_insert_with(throwaway_masker).clone()
}

/// A masker whose key is random and never stored. With a fixed key, anyone could test a guess against a pseudonym.
fn throwaway_masker() -> Arc<Masker> {
    let key = MaskKey::new(&hex::encode(keys::random::<32>()));
    Arc::new(Masker::new(key, Rules::default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_masked_without_a_mesh_and_only_once() {
        let masked = mask("cannot write to ada@example.com");
        assert!(masked.starts_with("cannot write to [email:"), "{masked}");
        assert_eq!(mask(&masked), masked);
    }
}
