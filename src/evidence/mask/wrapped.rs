//! Mends the values that a console broke across lines or cut short, so that masking can recognise them.
//!
//! Each line is split into cells, at the bars of a box or a table and at wide gaps. A cell goes on in the one below it.
//! Each such run of cells is searched as one text, and a value that spans cells is moved whole into the first of them.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::detect::regex;
use super::{Masker, pseudonym};

/// Nobody wraps text to fewer characters than this. Narrower cells are a list, as of numbers.
const NARROWEST_WRAP: usize = 8;
/// A line with more cells than this is data, and no text that was wrapped.
const MOST_CELLS: usize = 64;
/// The widths at which programs break a line that knows no words.
const USUAL_WIDTHS: [usize; 12] = [40, 50, 60, 64, 70, 72, 76, 78, 79, 80, 100, 120];
/// What stands for the start of a value whose end was cut off.
const CUT_VALUE: &str = "[secret]";

/// A stretch of one line.
struct Cell {
    /// Where its text is, in bytes.
    range: Range<usize>,
    /// Where it is on the screen.
    columns: Range<usize>,
    /// Whether it reaches the edge, so that its last word may go on below.
    is_full: bool,
}

impl Masker {
    /// What a program printed, without its colours and with each value whole that masking would look for.
    pub fn mend(&self, printed: &str) -> String {
        static ESCAPE: LazyLock<Regex> =
            LazyLock::new(|| regex(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\][^\x07\x1b]*(?:\x07|\x1b\\))"));
        let mut text = ESCAPE.replace_all(printed, "").into_owned();
        for joint in ["", " "] {
            for runs_of in [runs_down, runs_across] {
                let lines = cells_by_line(&text);
                // Masking itself follows some values across lines, such as a private key.
                let mut followed: Vec<_> = self.hits(&text).into_iter().map(|hit| hit.range).collect();
                followed.retain(|range| text[range.clone()].contains('\n'));
                let mut edits = Vec::new();
                for run in runs_of(&lines) {
                    for part in run.split(|cell| is_within(&followed, cell.range.end)) {
                        self.rejoin(&text, part, joint, &mut edits);
                    }
                }
                text = edited(&text, edits);
            }
        }
        hide_cut_values(&text).into_owned()
    }

    /// Adds the edits that make whole each value that is found if `joint` is put between the cells of `run`.
    fn rejoin(&self, text: &str, run: &[&Cell], joint: &str, edits: &mut Vec<(Range<usize>, String)>) {
        if run.len() < 2 || run.iter().all(|cell| cell.columns.len() < NARROWEST_WRAP) {
            return;
        }
        let widest = run.iter().map(|cell| cell.columns.len()).max().unwrap_or(0);
        let is_long = |cell: &Cell| cell.columns.len() == widest && widest >= USUAL_WIDTHS[0];
        let mut joined = String::new();
        let mut starts = Vec::new();
        for cell in run {
            starts.push(joined.len());
            joined += &text[cell.range.clone()];
            // Only a cell with no room left, or with no place to break, ends in the middle of a word.
            let may_end_in_word =
                cell.is_full || is_long(cell) || joined.ends_with('-') || !text[cell.range.clone()].contains(' ');
            joined += if may_end_in_word { joint } else { " " };
        }
        for hit in self.hits(&joined) {
            let first = starts.partition_point(|&start| start <= hit.range.start) - 1;
            let end = starts.partition_point(|&start| start < hit.range.end);
            if end < first + 2 {
                continue;
            }
            let mut pieces = Vec::new();
            let mut known_alone = 0;
            for (cell, &start) in run[first..end].iter().zip(&starts[first..end]) {
                let within = |at: usize| at.saturating_sub(start).min(cell.range.len());
                let piece = within(hit.range.start)..within(hit.range.end);
                let alone = self.hits(&text[cell.range.clone()]);
                if alone.iter().any(|own| own.range.start < piece.end && piece.start < own.range.end) {
                    known_alone += 1;
                }
                pieces.push(cell.range.start + piece.start..cell.range.start + piece.end);
            }
            // A value that is whole by itself may only stand next to a word, or above another value.
            let is_one_long_word = pieces[0] == run[first].range && run[first].columns.len() == widest;
            let may_go_on = run[first].is_full || is_one_long_word;
            let is_broken = match hit.label {
                _ if known_alone == 0 => true,
                pseudonym::SECRET => may_go_on || is_long(run[first]),
                pseudonym::EMAIL if is_a_word(&text[pieces[pieces.len() - 1].clone()]) => false,
                pseudonym::EMAIL if is_long(run[first]) && is_start_of_mailbox(&text[pieces[0].clone()]) => true,
                _ => may_go_on && known_alone == 1,
            };
            if is_broken {
                let mut value = joined[hit.range].to_owned();
                edits.extend(pieces.into_iter().map(|piece| (piece, std::mem::take(&mut value))));
            }
        }
    }
}

/// Whether `piece` is more likely a word of its own than the last letters of a domain.
fn is_a_word(piece: &str) -> bool {
    piece.len() > 2 && piece.chars().all(char::is_alphabetic)
}

/// Whether `piece` is neither a word that ends a line, nor an address of its own.
fn is_start_of_mailbox(piece: &str) -> bool {
    !piece.contains('@') && piece.trim_end_matches('.').contains(['.', '_', '+'])
}

/// Whether one of `ranges`, which are in order, goes on past the byte `at`.
fn is_within(ranges: &[Range<usize>], at: usize) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= at)).is_some_and(|range| range.start < at)
}

fn cells_by_line(text: &str) -> Vec<Vec<Cell>> {
    let lines: Vec<_> = text.split('\n').collect();
    let widths: Vec<_> = lines.iter().map(|line| line.trim_end_matches('\r').chars().count()).collect();
    let mut all = Vec::new();
    let mut start = 0;
    for (index, line) in lines.iter().enumerate() {
        let width = widths[index];
        let is_as_wide = |other: usize| widths.get(other) == Some(&width);
        let is_justified = width >= 2 * NARROWEST_WRAP && (is_as_wide(index + 1) || is_as_wide(index.wrapping_sub(1)));
        all.push(cells_of(line, start, is_justified || USUAL_WIDTHS.contains(&width)));
        start += line.len() + 1;
    }
    all
}

/// The cells of `line`, which begins at the byte `start`. `is_full` tells whether the line reaches the edge.
fn cells_of(line: &str, start: usize, is_full: bool) -> Vec<Cell> {
    static CELL: LazyLock<Regex> =
        LazyLock::new(|| regex(r"[^ \t\r|\u{2500}-\u{257f}]+(?: [^ \t\r|\u{2500}-\u{257f}]+)*"));
    let mut cells: Vec<Cell> = Vec::new();
    let mut counted = 0;
    let mut column = 0;
    for found in CELL.find_iter(line).take(MOST_CELLS).filter(|cell| cell.as_str().contains(|c| c != '-')) {
        column += line[counted..found.start()].chars().count();
        counted = found.start();
        let rest = &line[found.end()..];
        let next = rest.strip_prefix(' ').unwrap_or(rest);
        // A table in Markdown has bars too, but they are seldom aligned.
        let meets_a_bar = next.starts_with(['│', '┃', '║']) || is_full && next.starts_with('|');
        cells.push(Cell {
            range: start + found.start()..start + found.end(),
            columns: column..column + found.as_str().chars().count(),
            is_full: meets_a_bar || is_full && matches!(rest, "" | "\r"),
        });
    }
    cells
}

/// The runs in which each cell is followed by the one below it, as in a table.
fn runs_down(lines: &[Vec<Cell>]) -> Vec<Vec<&Cell>> {
    let mut runs = Vec::new();
    let mut open: Vec<Vec<&Cell>> = Vec::new();
    for line in lines {
        let mut continued = Vec::new();
        for cell in line {
            let overlaps =
                |above: &&Cell| above.columns.start < cell.columns.end && cell.columns.start < above.columns.end;
            let above = open.iter().position(|run| run.last().is_some_and(overlaps));
            let mut run = above.map(|index| open.remove(index)).unwrap_or_default();
            run.push(cell);
            continued.push(run);
        }
        runs.append(&mut open);
        open = continued;
    }
    runs.append(&mut open);
    runs
}

/// The pairs of a line's last cell and the next line's first. They find a value that a run misses, because the text
/// has gaps of its own or because the line before only seemed full.
fn runs_across(lines: &[Vec<Cell>]) -> Vec<Vec<&Cell>> {
    lines.windows(2).map(|pair| pair[0].last().into_iter().chain(pair[1].first()).collect()).collect()
}

fn edited(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| range.start);
    let mut result = String::new();
    let mut copied = 0;
    for (range, replacement) in edits {
        result.extend([&text[copied..range.start.max(copied)], &replacement]);
        copied = copied.max(range.end);
    }
    result + &text[copied..]
}

/// Hides what may be the start of a number, an address or a key, if an ellipsis has taken the rest.
fn hide_cut_values(text: &str) -> Cow<'_, str> {
    static CUT: LazyLock<Regex> =
        LazyLock::new(|| regex(r"((?:[+(]|\b[A-Z]{2})?\d[\d ()-]*|[\w+-](?:[.@/=]?[\w+-])*[.@]?)( ?(?:…|\[?\.\.\.))"));
    static DATE: LazyLock<Regex> = LazyLock::new(|| regex(r"^\d{4}-\d\d-\d\d\b"));
    CUT.replace_all(text, |found: &Captures<'_>| {
        let start = &found[1];
        let digits = start.bytes().filter(u8::is_ascii_digit).count();
        let is_number = digits >= 6 && !DATE.is_match(start) && !start.contains('.');
        let has_letters = start.contains(|c: char| c.is_ascii_alphabetic());
        let is_key = has_letters && digits > 0 && start.len() >= 12;
        let is_mailbox = has_letters && start.trim_end_matches('.').contains(['.', '_']) && &found[2] == "…";
        if is_number || is_key || is_mailbox || start.contains('@') {
            format!("{CUT_VALUE}{}", &found[2])
        } else {
            found[0].to_owned()
        }
    })
}

#[cfg(test)]
mod tests {
    use crate::mask::mask_view::KEYLESS;

    const SENTENCE: &str = "Call +1 415 555 0142 or write to marta.quill@example.org, and charge 4111 1111 1111 1111 \
        with the key sk-madeup15Zq8Xv3Lk9Tt2Rr7WwQq4Pp6Nn1Mm when you can.";

    fn assert_hidden(printed: &str) {
        let stored = KEYLESS.text(&KEYLESS.mend(printed)).into_owned();
        let pseudonyms = super::regex(r"\[[a-z]+:[0-9a-f]{16}\]");
        let clear = pseudonyms.replace_all(&stored, "");
        for piece in ["415", "0142", "marta", "quill", "example", "1111", "Zq8X", "Rr7W", "Nn1M"] {
            assert!(!clear.contains(piece), "{piece} is in\n{stored}\nfrom\n{printed}");
        }
    }

    /// The lines of `SENTENCE` if it is broken between words, and within those that are too long.
    fn wrapped(width: usize) -> Vec<String> {
        let mut lines = vec![String::new()];
        for word in SENTENCE.split(' ').flat_map(|word| word.as_bytes().chunks(width)) {
            let word = str::from_utf8(word).unwrap();
            match lines.last_mut() {
                Some(line) if line.is_empty() => *line += word,
                Some(line) if line.len() + word.len() < width => *line += &format!(" {word}"),
                _ => lines.push(word.to_owned()),
            }
        }
        lines
    }

    #[test]
    fn a_value_is_masked_wherever_a_box_a_table_or_the_margin_breaks_it() {
        for width in 20..100 {
            let folded = SENTENCE.as_bytes().chunks(width).map(|line| str::from_utf8(line).unwrap().to_owned());
            for lines in [wrapped(width), folded.collect()] {
                let drawn = |draw: &dyn Fn(&String) -> String| lines.iter().map(draw).collect::<Vec<_>>().join("\n");
                assert_hidden(&drawn(&|line| line.clone()));
                assert_hidden(&drawn(&|line| format!("\x1b[33m│\x1b[0m \x1b[1m{line:width$}\x1b[0m │\r")));
                assert_hidden(&drawn(&|line| format!("| note | {line:width$} | open |")));
            }
        }
    }

    #[test]
    fn the_start_of_a_value_that_was_cut_is_hidden() {
        assert_hidden("│ 4111 1111 11… │ marta.quill@exa… │ marta.qui… │ +1 415 555 [...] sk-madeup15Zq8Xv...");
    }

    #[test]
    fn text_with_no_broken_value_is_left_as_it_is() {
        for printed in [
            "I have sent the confirmation to\nmarta@example.org\nThanks",
            "│ ada@example.org │\n│ bob@example.org │",
            "| To | ada@example.org |\n| Status | sent |",
            "4111\n1111\n1111\n1111",
            "Refunding 42.50... on 2027-01-12... for A-1001… Please wait...",
        ] {
            assert_eq!(KEYLESS.mend(printed), printed);
        }
    }
}
