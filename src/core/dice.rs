//! Seeded chance that is the same in every release, which a library's generator need not be.

use sha2::{Digest, Sha256};

/// A series of even draws that follows from a text.
pub struct Dice {
    seed: String,
    rolls: u64,
}

impl Dice {
    /// The series for `seed`.
    pub fn new(seed: String) -> Self {
        Self { seed, rolls: 0 }
    }

    /// Any number.
    pub fn roll(&mut self) -> u64 {
        self.rolls += 1;
        let hash = Sha256::digest(format!("{} {}", self.seed, self.rolls));
        hash.first_chunk().copied().map_or(0, u64::from_be_bytes)
    }

    /// A number from 0 up to `bound`, or 0 if there is none.
    pub fn below(&mut self, bound: usize) -> usize {
        self.roll().checked_rem(bound as u64).unwrap_or(0) as usize
    }

    /// `true` with the given chance.
    pub fn chance(&mut self, probability: f64) -> bool {
        ((self.roll() >> 11) as f64) < probability * (1u64 << 53) as f64
    }

    /// One of `items`.
    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len()))
    }
}
