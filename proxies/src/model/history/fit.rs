//! Compares a request's history with one that has been seen.

use std::collections::HashMap;

use super::Entry;
use crate::table::Key;

/// How many of the model's latest steps are tried as an anchor, on each side.
const ANCHORS: usize = 12;

/// How far a known history explains a request's. Of two fits the greater is the better.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fit {
    /// How many of the request's entries come before the first that is new.
    pub reach: usize,
    /// The summed likeness of the entries that were found in step.
    pub likeness: usize,
    /// The known history has nothing after that point.
    pub is_at_end: bool,
    /// How many entries the two begin with alike.
    pub shared: usize,
}

impl Fit {
    /// The fit of a request that repeats `known` from its start.
    pub(super) fn from_start(known: &[Entry], request: &[Entry]) -> Self {
        let (shared, likeness) = in_step(known.iter(), request.iter());
        Self { reach: shared, likeness, is_at_end: shared == known.len(), shared }
    }

    /// The fit of a request whose earlier history was trimmed, summarised or rewritten.
    ///
    /// Such a request still has one of the model's latest steps, which is the anchor.
    pub(super) fn by_anchor(self, known: &[Entry], request: &[Entry]) -> Option<Self> {
        let ours = || (self.shared..known.len()).rev().filter(|&place| known[place].is_reply).take(ANCHORS);
        let mut theirs = (self.shared..request.len()).rev().filter(|&place| !request[place].is_input).take(ANCHORS);
        let (ours, theirs) = theirs.find_map(|theirs| {
            let likeness = |ours: usize| known[ours].likeness(&request[theirs]);
            let best = ours().max_by_key(|&ours| (likeness(ours), ours)).filter(|&ours| likeness(ours) > 0)?;
            Some((best, theirs))
        })?;
        let (_, before) = in_step(known[self.shared..ours].iter().rev(), request[self.shared..theirs].iter().rev());
        let (count, after) = in_step(known[ours..].iter(), request[theirs..].iter());
        let likeness = self.likeness + before + after;
        Some(Self { reach: theirs + count, likeness, is_at_end: ours + count == known.len(), ..self })
    }

    pub(super) fn is_anchored(self) -> bool {
        self.reach > self.shared
    }

    /// Has each entry of `request` that `known` holds adopt it, and notes that in `is_known`.
    pub(super) fn apply(self, known: &[Entry], request: &mut [Entry], is_known: &mut [bool]) {
        for place in 0..self.shared {
            request[place].adopt(&known[place]);
            is_known[place] = true;
        }
        // The rest may be in any order. Each known entry is used once, and the latest first.
        let mut places: HashMap<(Option<Key>, Option<Key>), Vec<usize>> = HashMap::new();
        for (place, entry) in known.iter().enumerate().skip(self.shared) {
            // A call of which a request gives only the tool has that for its content.
            for clue in clues(entry).chain(entry.tool.map(|tool| (None, Some(tool)))) {
                places.entry(clue).or_default().push(place);
            }
        }
        let mut is_used = vec![false; known.len()];
        let end = if self.is_anchored() { self.reach } else { request.len() };
        for place in (self.shared..end).rev() {
            let unused = |clue| std::iter::from_fn(|| places.get_mut(&clue)?.pop()).find(|&twin| !is_used[twin]);
            if let Some(twin) = clues(&request[place]).find_map(unused) {
                request[place].adopt(&known[twin]);
                (is_used[twin], is_known[place]) = (true, true);
            }
        }
    }
}

/// The pairs of id and content by which an entry is looked up, the surest first.
fn clues(entry: &Entry) -> impl Iterator<Item = (Option<Key>, Option<Key>)> + use<> {
    let content = Some(entry.content);
    let with_id = entry.id.into_iter().flat_map(move |id| [(Some(id), content), (Some(id), None)]);
    with_id.chain([(None, content)])
}

/// For how many entries the two go on alike, and their summed likeness.
fn in_step<'a>(ours: impl Iterator<Item = &'a Entry>, theirs: impl Iterator<Item = &'a Entry>) -> (usize, usize) {
    let likenesses = ours.zip(theirs).map(|(ours, theirs)| ours.likeness(theirs));
    likenesses.take_while(|&likeness| likeness > 0).fold((0, 0), |(count, sum), likeness| (count + 1, sum + likeness))
}
