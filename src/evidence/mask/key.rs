//! What a JSON key says by itself. A few keys make up most of all JSON, so each thread remembers those that it has met.

use std::cell::RefCell;
use std::hash::Hasher;

use rustc_hash::FxHasher;

use super::field::Field;
use super::{detect, pieces, siblings};

/// Each key has one slot, and takes it from any other. So no choice of keys can make a look-up slow.
const SLOTS: usize = 2048;
const LONGEST_REMEMBERED: usize = 64;

/// All that follows from a key's own text.
#[derive(Clone, Copy)]
pub(super) struct Key {
    /// The field of its value, where nothing around it says otherwise.
    pub field: Field,
    /// The built-in detectors find nothing in the key itself.
    pub is_clean: bool,
    /// It is clean and announces nothing, and no rule looks for it. Its value is judged by its own text alone.
    pub is_ordinary: bool,
}

type Slot = Option<(Box<str>, Key)>;

thread_local! {
    static REMEMBERED: RefCell<Vec<Slot>> = RefCell::new(vec![None; SLOTS]);
}

impl Key {
    #[inline(always)]
    pub(super) fn of(name: &str) -> Self {
        if name.len() > LONGEST_REMEMBERED {
            return Self::classify(name);
        }
        let mut hasher = FxHasher::default();
        hasher.write(name.as_bytes());
        let slot = hasher.finish() as usize % SLOTS;
        let known = REMEMBERED.with_borrow(|slots| match &slots[slot] {
            Some((known, key)) if is_same(known.as_bytes(), name.as_bytes()) => Some(*key),
            _ => None,
        });
        known.unwrap_or_else(|| Self::learn(name, slot))
    }

    #[cold]
    fn learn(name: &str, slot: usize) -> Self {
        let key = Self::classify(name);
        // A key that is itself a secret is not kept in memory.
        if key.is_clean {
            REMEMBERED.with_borrow_mut(|slots| slots[slot] = Some((name.into(), key)));
        }
        key
    }

    fn classify(name: &str) -> Self {
        let (field, is_clean) = (Field::named(name), detect::is_clean(name));
        let is_looked_for = siblings::may_be_named_beside(name) || pieces::may_hold_piece(name);
        Self { field, is_clean, is_ordinary: is_clean && field == Field::Text && !is_looked_for }
    }
}

/// Most keys are so short that their two ends cover them, and comparing those takes no call.
#[inline]
fn is_same(one: &[u8], other: &[u8]) -> bool {
    fn ends<const N: usize>(bytes: &[u8]) -> (Option<&[u8; N]>, Option<&[u8; N]>) {
        (bytes.first_chunk(), bytes.last_chunk())
    }
    match one.len() {
        length if length != other.len() => false,
        2..4 => ends::<2>(one) == ends(other),
        4..8 => ends::<4>(one) == ends(other),
        8..=16 => ends::<8>(one) == ends(other),
        _ => one == other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mask::name::Name;

    #[test]
    fn keys_that_differ_in_any_byte_are_not_the_same() {
        for (length, place) in (1..20).flat_map(|length| (0..length).map(move |place| (length, place))) {
            let (one, mut other) = (vec![b'a'; length], vec![b'a'; length]);
            assert!(is_same(&one, &other) && !is_same(&one, &other[1..]));
            other[place] = b'b';
            assert!(!is_same(&one, &other), "{other:?}");
        }
    }

    #[test]
    fn a_key_is_read_alike_however_many_others_have_taken_its_slot() {
        for number in 0..4 * SLOTS {
            assert!(Key::of(&format!("column_{number}")).is_ordinary);
            let secret = Key::of(&format!("password_{number}"));
            assert_eq!((secret.field, secret.is_ordinary), (Field::Named(Name::Password), false));
            assert!(!Key::of(&format!("ada{number}@example.com")).is_clean);
        }
    }
}
