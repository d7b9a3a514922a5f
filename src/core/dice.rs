//! Seeded random numbers that are the same in every release, so that a seed replays a run.
//!
//! A library's generator may change between versions, so each number is a hash of the seed and a counter.

use sha2::{Digest, Sha256};

/// A series of uniformly distributed numbers that its seed decides.
pub struct Dice {
    seed: String,
    rolls: u64,
}

impl Dice {
    /// The series for `seed`.
    pub fn new(seed: String) -> Self {
        Self { seed, rolls: 0 }
    }

    /// The next number of the series.
    pub fn roll(&mut self) -> u64 {
        self.rolls += 1;
        let hash = Sha256::digest(format!("{} {}", self.seed, self.rolls));
        hash.first_chunk().copied().map_or(0, u64::from_be_bytes)
    }

    /// A number from 0 up to but not including `bound`, or 0 if `bound` is 0.
    pub fn below(&mut self, bound: usize) -> usize {
        self.roll().checked_rem(bound as u64).unwrap_or(0) as usize
    }

    /// `true` with the given chance.
    pub fn chance(&mut self, probability: f64) -> bool {
        // A double holds 53 bits exactly, so the other 11 are dropped.
        ((self.roll() >> 11) as f64) < probability * (1u64 << 53) as f64
    }

    /// One of `items`, or `None` if there are none.
    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len()))
    }
}
