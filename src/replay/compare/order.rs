//! Pairs the items of two lists whose order is left to chance: the results of parallel calls, and tools' definitions.

use seamline_core::json::Json;

use super::place::{Place, call_id_of};
use super::{Comparison, Zone};
use crate::entry::Asked;

impl Comparison<'_> {
    /// Puts `old` in the order that `new` has. Returns whether that changed anything.
    pub(super) fn reorder(&self, old: &mut [Option<&Json>], new: &[Option<&Json>], place: Place<'_>) -> bool {
        let name = |item: &Option<&Json>| {
            let name = match place.zone {
                Zone::Tools if place.key == "text" => (*item)?.get("function").or(*item)?.get("name"),
                _ if place.is_payload => None,
                _ => item.and_then(call_id_of),
            };
            name?.as_str().map(str::to_owned)
        };
        let pairs: Vec<_> = old.iter().zip(new).map(|(old, new)| name(old).zip(name(new))).collect();
        let (mut start, mut has_moved) = (0, false);
        // An item may move only within its own run of named items.
        for run in pairs.chunk_by(|one, next| one.is_some() && next.is_some()) {
            let (old_names, new_names): (Vec<_>, Vec<_>) = run.iter().flatten().cloned().unzip();
            if run.len() > 1 && old_names != new_names {
                let are_the_same = old_names.iter().all(|name| new_names.contains(name));
                let [old_order, new_order] = [(old_names, self.old), (new_names, self.new)]
                    .map(|(names, asked)| sorted(&names, Some(asked).filter(|_| !are_the_same)));
                let items = old[start..start + run.len()].to_vec();
                for (from, to) in old_order.into_iter().zip(new_order) {
                    old[start + to] = items[from];
                    has_moved |= from != to;
                }
            }
            start += run.len();
        }
        has_moved
    }
}

/// The indices of `names` in the order of the alphabet, or else in that in which `asked` first has them. Ids that are
/// new in each run have only that: the order of their calls.
fn sorted(names: &[String], asked: Option<&Asked>) -> Vec<usize> {
    let first_use = |name: &str| {
        let quoted = format!("\"{name}\"");
        asked?.values().enumerate().find_map(|(index, value)| Some((index, value.find(&quoted)?)))
    };
    let mut indices: Vec<_> = (0..names.len()).collect();
    indices.sort_by_cached_key(|&index| (first_use(&names[index]), &names[index]));
    indices
}
