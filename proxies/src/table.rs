//! A bounded table for state that waits on a peer, such as open tasks. A peer that never returns cannot fill the memory.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

/// Values in order of arrival. When it is full the oldest is dropped, which closes any call that it holds.
///
/// A key may occur more than once, since nothing makes a peer's names unique.
pub(crate) struct Table<V, const CAPACITY: usize>(VecDeque<(Key, V)>);

impl<V, const CAPACITY: usize> Table<V, CAPACITY> {
    pub(crate) fn push(&mut self, key: Key, value: V) {
        if self.0.len() == CAPACITY {
            self.0.pop_front();
        }
        self.0.push_back((key, value));
    }

    /// Puts `value` in place of the one under `key`, and gives that back.
    pub(crate) fn replace(&mut self, key: Key, value: V) -> Option<V> {
        let old = self.take(key);
        self.push(key, value);
        old
    }

    pub(crate) fn get_mut(&mut self, key: Key) -> Option<&mut V> {
        self.0.iter_mut().find(|(found, _)| *found == key).map(|(_, value)| value)
    }

    pub(crate) fn take(&mut self, key: Key) -> Option<V> {
        self.take_if(key, |_| true)
    }

    /// Removes the oldest value under `key` that is `wanted`.
    pub(crate) fn take_if(&mut self, key: Key, wanted: impl Fn(&V) -> bool) -> Option<V> {
        let index = self.0.iter().position(|(found, value)| *found == key && wanted(value))?;
        self.0.remove(index).map(|(_, value)| value)
    }
}

impl<V, const CAPACITY: usize> Default for Table<V, CAPACITY> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

/// A hash that stands for a name which a peer chose, however long that is.
///
/// The hash has a secret key, so a peer cannot aim for a collision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key(u64);

impl Key {
    pub(crate) fn of(value: impl Hash) -> Self {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        Self(HASHER.hash_one(value))
    }
}
