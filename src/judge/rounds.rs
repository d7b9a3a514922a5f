//! Finds where a series of steps goes round in a circle.

/// The most steps in one round of a loop.
const LONGEST_ROUND: usize = 8;

/// Finds the first loop of more than `most` rounds, and returns the length of one round and all the loop's steps.
///
/// `repeats` says whether two steps ask the same, and `same` whether they also get the same answer. A loop that ends
/// in a repeat with a new answer was successful polling, and is passed over.
pub fn first_loop<T>(
    steps: &[T],
    most: usize,
    repeats: impl Fn(&T, &T) -> bool,
    same: impl Fn(&T, &T) -> bool,
) -> Option<(usize, &[T])> {
    first_fruitless_loop(steps, most, repeats, same, |_, _| false)
}

/// Like [`first_loop`], but also passes over a loop if `leads_to(its steps, the steps after it)` holds.
pub(crate) fn first_fruitless_loop<T>(
    steps: &[T],
    most: usize,
    repeats: impl Fn(&T, &T) -> bool,
    same: impl Fn(&T, &T) -> bool,
    leads_to: impl Fn(&[T], &[T]) -> bool,
) -> Option<(usize, &[T])> {
    for round in 1..=LONGEST_ROUND {
        // `steps[start..next]` is the current run in which each step equals the one a round before it.
        let mut start = 0;
        for next in round..=steps.len() {
            if steps.get(next).is_some_and(|step| same(step, &steps[next - round])) {
                continue;
            }
            let got_new_answer = steps.get(next).is_some_and(|step| repeats(step, &steps[next - round]));
            if (next - start) / round > most && !got_new_answer && !leads_to(&steps[start..next], &steps[next..]) {
                return Some((round, &steps[start..next]));
            }
            start = next + 1 - round;
        }
    }
    None
}
