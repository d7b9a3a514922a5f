//! Finds where a series of steps goes round in a circle.

/// The most steps in one round of a loop.
const LONGEST_ROUND: usize = 8;

/// The length of a round, and the steps of the first loop that has more than `most` rounds.
///
/// A step `repeats` another if it asks the same, and is the `same` if it also gets the same answer. A loop that ends
/// in a repeat with a new answer was polling, and is not given.
pub fn first_loop<T>(
    steps: &[T],
    most: usize,
    repeats: impl Fn(&T, &T) -> bool,
    same: impl Fn(&T, &T) -> bool,
) -> Option<(usize, &[T])> {
    first_fruitless_loop(steps, most, repeats, same, |_, _| false)
}

/// The same, passing over each loop that `leads_to` the steps after it.
pub fn first_fruitless_loop<T>(
    steps: &[T],
    most: usize,
    repeats: impl Fn(&T, &T) -> bool,
    same: impl Fn(&T, &T) -> bool,
    leads_to: impl Fn(&[T], &[T]) -> bool,
) -> Option<(usize, &[T])> {
    (1..=LONGEST_ROUND).find_map(|round| {
        let mut start = 0;
        for next in round..=steps.len() {
            if steps.get(next).is_some_and(|step| same(step, &steps[next - round])) {
                continue;
            }
            let moved_on = steps.get(next).is_some_and(|step| repeats(step, &steps[next - round]));
            if (next - start) / round > most && !moved_on && !leads_to(&steps[start..next], &steps[next..]) {
                return Some((round, &steps[start..next]));
            }
            start = next + 1 - round;
        }
        None
    })
}
