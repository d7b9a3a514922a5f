//! Pairs what is wanted with what was found, one to one.
//!
//! Taking the first fit is wrong: a loose expectation can use up the only call that a strict one would accept. So this
//! finds a maximum bipartite matching. The things on both sides are known by their indices.

use std::collections::{HashMap, VecDeque};

use super::Truth;

/// A largest pairing. Certain fits are paired first, and those that might fit only with what is left.
pub struct Assignment {
    /// For each thing wanted: the things found that fit it, and how surely.
    fits: Vec<Vec<(usize, Truth)>>,
    /// For each thing found: the thing wanted that it is paired with.
    wanted_by: Vec<Option<usize>>,
    /// For each thing wanted: the things found that it is paired with.
    paired: Vec<Vec<usize>>,
    /// How many pairs each thing wanted had when only certain fits counted.
    certain: Vec<usize>,
}

impl Assignment {
    /// Pairs each of `wanted` things with one of `found`.
    pub fn solve(wanted: usize, found: usize, mut fit: impl FnMut(usize, usize) -> Truth) -> Self {
        let fits = (0..wanted).map(|i| (0..found).map(|j| (j, fit(i, j))).collect());
        let mut assignment = Self::new(fits, found);
        assignment.require(&vec![1; wanted]);
        assignment
    }

    /// An assignment with no pairs yet, among `found` things.
    ///
    /// `fits` lists, for each thing wanted, the things found that may fit it, and how surely each does.
    pub fn new(fits: impl Iterator<Item = Vec<(usize, Truth)>>, found: usize) -> Self {
        let fitting = |row: Vec<(usize, Truth)>| row.iter().copied().filter(|&(_, truth)| truth != Truth::No).collect();
        let fits: Vec<_> = fits.map(fitting).collect();
        let wanted = fits.len();
        Self { fits, wanted_by: vec![None; found], paired: vec![Vec::new(); wanted], certain: vec![0; wanted] }
    }

    /// Gives each thing wanted up to its number in `counts`, and notes how many of them are certain.
    pub fn require(&mut self, counts: &[usize]) {
        self.fill(counts, Truth::Yes);
        self.certain = self.paired.iter().map(Vec::len).collect();
        self.fill(counts, Truth::Unknown);
    }

    /// Adds pairs until each thing wanted has its number in `counts`, from fits that are at least as sure as `level`.
    ///
    /// Pairs may be swapped, but no thing wanted ends up with fewer.
    pub fn fill(&mut self, counts: &[usize], level: Truth) {
        for (wanted, &count) in counts.iter().enumerate() {
            // Free fits first: that settles nearly every case in one pass.
            for place in 0..self.fits[wanted].len() {
                let (found, truth) = self.fits[wanted][place];
                if self.paired[wanted].len() < count && truth >= level && self.wanted_by[found].is_none() {
                    self.pair(wanted, found);
                }
            }
            while self.paired[wanted].len() < count && self.augment(wanted, level) {}
        }
    }

    /// Whether the thing wanted got one pair.
    pub fn truth(&self, wanted: usize) -> Truth {
        self.reaches(wanted, 1)
    }

    /// Whether the thing wanted got `count` pairs.
    pub fn reaches(&self, wanted: usize, count: usize) -> Truth {
        if self.certain[wanted] >= count {
            Truth::Yes
        } else if self.paired[wanted].len() >= count {
            Truth::Unknown
        } else {
            Truth::No
        }
    }

    /// The things found that are paired with the thing wanted.
    pub fn paired(&self, wanted: usize) -> &[usize] {
        &self.paired[wanted]
    }

    /// The things found that fit the thing wanted, paired with it or not.
    pub fn fits(&self, wanted: usize) -> &[(usize, Truth)] {
        &self.fits[wanted]
    }

    /// What the thing found is paired with.
    pub fn wanted_by(&self, found: usize) -> Option<usize> {
        self.wanted_by[found]
    }

    /// Gives `start` one more pair by moving others along a shortest chain. Returns false if there is no such chain.
    fn augment(&mut self, start: usize, level: Truth) -> bool {
        // For each thing wanted that the search has reached: who takes which of its pairs.
        let mut taken_by = HashMap::new();
        let mut queue = VecDeque::from([start]);
        while let Some(wanted) = queue.pop_front() {
            for &(found, _) in self.fits[wanted].iter().filter(|&&(_, truth)| truth >= level) {
                match self.wanted_by[found] {
                    Some(holder) if holder == start || taken_by.contains_key(&holder) => {}
                    Some(holder) => {
                        taken_by.insert(holder, (wanted, found));
                        queue.push_back(holder);
                    }
                    None => {
                        let mut next = Some((wanted, found));
                        while let Some((wanted, found)) = next {
                            self.pair(wanted, found);
                            next = taken_by.get(&wanted).copied();
                        }
                        return true;
                    }
                }
            }
        }
        false
    }

    fn pair(&mut self, wanted: usize, found: usize) {
        if let Some(holder) = self.wanted_by[found].replace(wanted) {
            self.paired[holder].retain(|&held| held != found);
        }
        self.paired[wanted].push(found);
    }
}
