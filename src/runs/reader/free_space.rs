//! Which parts of the spool's file are in use, so that the file grows no longer than what it has to hold at once.

use std::collections::BTreeMap;

/// The length of a file, and the holes in it.
#[derive(Default)]
pub(super) struct FreeSpace {
    length: u64,
    /// The length of each hole, by its start. No two touch, and none ends the file.
    holes: BTreeMap<u64, u64>,
}

impl FreeSpace {
    /// Finds room for `size` bytes, in the first hole that has it or else at the end, and gives its offset.
    pub(super) fn take(&mut self, size: u64) -> u64 {
        let Some((&start, &hole)) = self.holes.iter().find(|(_, hole)| **hole >= size) else {
            self.length += size;
            return self.length - size;
        };
        self.holes.remove(&start);
        if hole > size {
            self.holes.insert(start + size, hole - size);
        }
        start
    }

    /// Gives back what [`take`](Self::take) gave. If the file can now be shorter, this says how long it must be.
    pub(crate) fn give_back(&mut self, mut start: u64, size: u64) -> Option<u64> {
        let mut end = start + size;
        if let Some(next) = self.holes.remove(&end) {
            end += next;
        }
        if let Some((&previous, &hole)) = self.holes.range(..start).next_back()
            && previous + hole == start
        {
            self.holes.remove(&previous);
            start = previous;
        }
        if end == self.length {
            self.length = start;
            return Some(start);
        }
        self.holes.insert(start, end - start);
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn room_that_was_given_back_is_used_again_before_the_file_grows() {
        let mut space = FreeSpace::default();
        assert_eq!([10, 10, 10, 10].map(|size| space.take(size)), [0, 10, 20, 30]);
        assert_eq!([0, 20, 10].map(|start| space.give_back(start, 10)), [None; 3]);
        assert_eq!([25, 10, 5].map(|size| space.take(size)), [0, 40, 25]);
    }

    #[test]
    fn the_file_is_cut_back_to_its_last_part_in_use() {
        let mut space = FreeSpace::default();
        assert_eq!([10, 10, 10].map(|size| space.take(size)), [0, 10, 20]);
        assert_eq!([10, 20, 0].map(|start| space.give_back(start, 10)), [None, Some(10), Some(0)]);
    }
}
