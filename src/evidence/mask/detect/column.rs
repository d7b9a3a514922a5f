//! Finds the values under a sensitive heading: in CSV, in a printed or Markdown table, and in SQL's `INSERT` and `COPY`.
//!
//! In `name,password` with `ada,juniper` on the next line, `juniper` is masked and `ada` is kept.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Hit, after, before, first_line, is_given_value, last_line, place, regex};
use crate::mask::looks;
use crate::mask::name::Name;

/// Parts of the line under a table's headings, in Markdown and as databases print it.
pub(super) const UNDERLINES: [&str; 3] = ["---|", "-- |", "--+-"];

/// No row of headings is longer.
const LONGEST_HEADINGS: usize = 1200;
const MOST_WORDS_A_HEADING: usize = 4;
/// How many lines may come before the headings of a file: a prompt, or a title.
const MOST_LINES_BEFORE: usize = 2;

/// Adds the values of a table at the start of `text`, and returns how far it has read.
pub(super) fn find_at_start(text: &str, hits: &mut Vec<Hit<'_>>) -> usize {
    let start = after(text, 0, LONGEST_HEADINGS);
    let mut lines = start.split_inclusive('\n').take(MOST_LINES_BEFORE + 1).filter(|line| line.ends_with('\n'));
    lines.find_map(|line| table(text, first_line(line), hits)).unwrap_or(0)
}

/// Adds the values of a table whose headings are underlined at `at`, and returns how far it has read.
pub(super) fn find_above(text: &str, at: usize, hits: &mut Vec<Hit<'_>>) -> usize {
    let underline = line_at(text, at);
    let above = before(text, place(text, underline).start, LONGEST_HEADINGS).trim_end_matches(['\r', '\n']);
    table(text, last_line(above), hits).unwrap_or(0).max(place(text, underline).end)
}

/// Whether the word at `word` has a delimiter beside it, or a word or two away, as a heading has.
pub(super) fn is_in_cell(text: &str, word: &Range<usize>) -> bool {
    let is_in_heading = |c: char| c.is_alphabetic() || matches!(c, ' ' | '"' | '`' | '*');
    let left = before(text, word.start, 16).trim_end_matches(is_in_heading);
    let right = after(text, word.end, 16).trim_start_matches(is_in_heading);
    let delimiters = [')', '|', '│', '\t', ';', ','];
    left.ends_with(delimiters) || right.starts_with(delimiters)
}

/// Adds the values of a table that has a heading at `at`, and returns how far it has read.
pub(super) fn find_around(text: &str, at: usize, hits: &mut Vec<Hit<'_>>) -> usize {
    let line = line_at(text, at);
    let end = row_of_two(text, line, hits)
        .or_else(|| insert(text, line, hits))
        .or_else(|| copy(text, line, hits))
        .or_else(|| table(text, line, hits));
    end.unwrap_or(place(text, line).end)
}

fn line_at(text: &str, at: usize) -> &str {
    let (left, right) = (last_line(before(text, at, LONGEST_HEADINGS)), first_line(after(text, at, LONGEST_HEADINGS)));
    &text[at - left.len()..at + right.len()]
}

/// Adds the values under the headings in `line`, and returns where the table ends. `None` if no heading is sensitive.
fn table(text: &str, line: &str, hits: &mut Vec<Hit<'_>>) -> Option<usize> {
    let is_numbered = without_line_number(line).len() < line.len();
    let line = without_line_number(line);
    let delimiter = delimiter_of_headings(line)?;
    if line.split(delimiter).all(|cell| name_of_column(cell).is_none()) {
        return None;
    }
    let lines = text[place(text, line).end..].lines().skip(1);
    let mut lines = lines.map(|line| if is_numbered { without_line_number(line) } else { line }).peekable();
    // A row in the middle of a Markdown table can look like headings too. Real headings are underlined.
    if line.starts_with(delimiter) && lines.peek().is_some_and(|next| !is_underline(next)) {
        return None;
    }
    let names: Vec<_> = cells(line, delimiter).into_iter().map(name_of_column).collect();
    let mut end = place(text, line).end;
    for line in lines.filter(|line| !is_underline(line)) {
        let row = cells(line, delimiter);
        if row.len() != names.len() {
            break;
        }
        add(text, &names, &row, hits);
        end = place(text, line).end;
    }
    Some(end)
}

/// `line` without what `cat -n`, `grep -n` or a coding agent's reader has put in front.
fn without_line_number(line: &str) -> &str {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| regex(r"^\s*(?:[\w./-]+[:-])?\d+[:\t→]"));
    &line[NUMBER.find(line).map_or(0, |number| number.end())..]
}

/// What sets the cells of `line` apart, if they could be headings. A sentence or a line of code has no such cells.
fn delimiter_of_headings(line: &str) -> Option<char> {
    let (delimiter, length) = first_delimiter(line)?;
    let is_heading = |cell: &str| {
        let spaces = cell.trim_ascii().bytes().filter(|&byte| byte == b' ').count();
        spaces < MOST_WORDS_A_HEADING && !(matches!(delimiter, ',' | ';') && cell.starts_with(' '))
    };
    let is_code = || line.bytes().any(|byte| matches!(byte, b'=' | b':' | b'{' | b'\'')) || line.ends_with([',', ';']);
    let has_only_headings = is_heading(line[..length].trim_ascii()) && line.split([delimiter]).skip(1).all(is_heading);
    if has_only_headings && !is_code() { Some(delimiter) } else { None }
}

/// The sign that ends the first cell of `line`, and that cell's length.
fn first_delimiter(line: &str) -> Option<(char, usize)> {
    // `│` is the only delimiter that is not ASCII, and its first byte is 0xe2.
    let at = line.bytes().take(64).position(|byte| matches!(byte, b'|' | b'\t' | b',' | b';' | 0xe2))?;
    line[at..].chars().next().filter(|c| c.is_ascii() || *c == '│').map(|delimiter| (delimiter, at))
}

/// Adds the value in a row that is a name and its value, such as `| Password | hunter2 |`, and returns the row's end.
fn row_of_two(text: &str, line: &str, hits: &mut Vec<Hit<'_>>) -> Option<usize> {
    let (delimiter, _) = first_delimiter(line).filter(|(delimiter, _)| *delimiter != ';')?;
    let mut filled = line.split(delimiter).map(without_padding).filter(|cell| !cell.is_empty());
    let (name, value) = (filled.next()?, filled.next()?);
    let is_longer_list = filled.next().is_some() && delimiter == ',';
    let is_prose_or_code = name.split(' ').count() > 3 || name.contains([':', '=', '{', '(', '.']);
    if is_longer_list || is_prose_or_code {
        return None;
    }
    let name = name_of_column(name).filter(|name| is_given_value(*name, value))?;
    add(text, &[Some(name)], &[value], hits);
    Some(place(text, line).end)
}

/// Adds the values in `INSERT INTO users (name, password) VALUES ('ada', 'value'), …`, and returns their end.
fn insert(text: &str, line: &str, hits: &mut Vec<Hit<'_>>) -> Option<usize> {
    static COLUMNS: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)\(([^()]+)\)\s*values\s*"));
    static ROW: LazyLock<Regex> = LazyLock::new(|| regex(r"^,?\s*\(((?:'[^']*'|\([^()']*\)|[^()'])*)\)\s*"));
    let has_values =
        |(_, rest): (&str, &str)| rest.trim_start().get(..6).is_none_or(|word| word.eq_ignore_ascii_case("values"));
    if !line.split_once(')').is_some_and(has_values) {
        return None;
    }
    let found = COLUMNS.captures(after(text, place(text, line).start, line.len() + 40))?;
    let names: Vec<_> = cells(found.get(1)?.as_str(), ',').into_iter().map(name_of_column).collect();
    let mut rest = &text[place(text, found.get(0)?.as_str()).end..];
    while let Some(row) = ROW.captures(after(rest, 0, 16 << 10)) {
        let mut values = cells(row.get(1)?.as_str(), ',');
        // Only a literal is a value. Parameters and calls are emptied, so that they are not masked.
        for value in &mut values {
            if !text[..place(text, value).start].ends_with('\'') && value.parse::<u64>().is_err() {
                *value = &value[..0];
            }
        }
        add(text, &names, &values, hits);
        rest = &rest[row.get(0)?.end()..];
    }
    Some(text.len() - rest.len())
}

/// Adds the values in the rows after a dump's `COPY users (name, password) FROM stdin;`, and returns their end.
fn copy(text: &str, line: &str, hits: &mut Vec<Hit<'_>>) -> Option<usize> {
    let (_, columns) = line.strip_suffix(") FROM stdin;")?.split_once('(')?;
    let names: Vec<_> = columns.split(',').map(name_of_column).collect();
    let mut end = place(text, line).end;
    for row in text[end..].lines().skip(1).take_while(|row| row.split('\t').count() == names.len() && *row != "\\.") {
        add(text, &names, &row.split('\t').collect::<Vec<_>>(), hits);
        end = place(text, row).end;
    }
    Some(end)
}

/// What the column under `heading` holds, if that is sensitive.
pub(in crate::mask) fn name_of_column(heading: &str) -> Option<Name> {
    // A column called `pass` holds test results.
    Name::of(heading)
        .filter(|name| !matches!(name, Name::Parameter | Name::VendorKey) && !heading.eq_ignore_ascii_case("pass"))
}

/// Adds each cell of `row` that can be what its column's name announces.
fn add(text: &str, names: &[Option<Name>], row: &[&str], hits: &mut Vec<Hit<'_>>) {
    for (name, cell) in names.iter().zip(row) {
        if let Some(name) = name
            && let Some(label) = name.label_for(cell)
            && !looks::is_common_word(cell)
        {
            hits.push(Hit { label, range: place(text, cell) });
        }
    }
}

/// Whether `row` is the line under a table's headings.
fn is_underline(row: &str) -> bool {
    row.contains(['-', '─']) && !row.contains(char::is_alphanumeric)
}

/// The cells of `row`, without their padding and quotes.
fn cells(row: &str, delimiter: char) -> Vec<&str> {
    let mut cells = Vec::new();
    let mut start = 0;
    let mut open_quote = None;
    for (at, c) in row.char_indices() {
        match open_quote {
            Some(quote) if c == quote => open_quote = None,
            None if matches!(c, '"' | '\'') && row[start..at].trim_start().is_empty() => open_quote = Some(c),
            None if c == delimiter => {
                cells.push(&row[start..at]);
                start = at + c.len_utf8();
            }
            _ => {}
        }
    }
    cells.push(&row[start..]);
    cells.into_iter().map(without_padding).collect()
}

fn without_padding(cell: &str) -> &str {
    let cell = cell.trim();
    let cell = cell.strip_prefix("**").and_then(|rest| rest.strip_suffix("**")).unwrap_or(cell);
    cell.trim_matches(['"', '\'', '`'])
}
