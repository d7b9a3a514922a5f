//! Shortens text for display. A word in square brackets, as a pseudonym is, is kept or left out whole.

use std::ops::Range;

/// The most bytes in a bracketed word.
const LONGEST_WORD: usize = 52;

/// The first `most` characters of `text` and an ellipsis, or all of a text that has no more.
pub fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..uncut_around(text, end).start]),
        None => text.to_owned(),
    }
}

/// `text` in at most `most` characters, with an ellipsis for its middle. A third of them are from its end.
pub fn without_middle(text: &str, most: usize) -> String {
    let starts: Vec<_> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
    let length = starts.len() - 1;
    if length <= most {
        return text.to_owned();
    }
    let head_end = uncut_around(text, starts[(most - most / 3).saturating_sub(1)]).start;
    let tail_start = uncut_around(text, starts[length - most / 3]).end;
    format!("{}…{}", &text[..head_end], &text[tail_start..])
}

/// The bracketed word that a cut at the byte `at` would split, or else the empty range there.
fn uncut_around(text: &str, at: usize) -> Range<usize> {
    let is_inside = |c: char| c.is_ascii_alphanumeric() || matches!(c, ':' | '_' | '-');
    let before = text[..at].trim_end_matches(is_inside).strip_suffix('[');
    let after = text[at..].trim_start_matches(is_inside).strip_prefix(']');
    let word = before.zip(after).map(|(before, after)| before.len()..text.len() - after.len());
    word.filter(|word| word.len() <= LONGEST_WORD).unwrap_or(at..at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pseudonym_is_never_split_and_other_text_is_cut_where_asked() {
        let text = "é [email:27ec10aa62ee27f2] or [phone:2a7a77d920149bb6] now";
        for most in 0..70 {
            for short in [shortened(text, most), without_middle(text, most)] {
                let rest = short.replace("[email:27ec10aa62ee27f2]", "").replace("[phone:2a7a77d920149bb6]", "");
                assert!(!rest.contains(['[', ']', '2']), "{short}");
            }
        }
        assert_eq!(shortened("[1, 2, 3]", 4), "[1, …");
        assert_eq!(without_middle("abcdefghij", 6), "abc…ij");
        assert_eq!(without_middle(text, 70), text);
    }
}
