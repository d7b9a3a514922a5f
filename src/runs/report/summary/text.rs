//! Text from a run inside GitHub's Markdown.
//!
//! A backslash does not stop GitHub from making a mention, a reference or a link of a word, and a code span does. So
//! every word that is not plainly a word or a number goes in a code span.

use seamline_core::text::shortened;

use crate::report::Harmless;

const LONGEST_PROSE: usize = 1000;
const LONGEST_NAME: usize = 300;
/// GitHub takes this many hexadecimal digits for a commit.
const SHORTEST_COMMIT: usize = 7;

/// `name` as one code span.
pub(super) fn code(name: impl ToString) -> String {
    let mut line = Line::default();
    line.push_code(&one_line(&name.to_string(), LONGEST_NAME));
    line.finish()
}

/// A sentence on one line. The names that the judge set off with backticks become code spans.
pub(super) fn prose(text: &str) -> String {
    let text = one_line(text, LONGEST_PROSE);
    let pieces: Vec<_> = text.split('`').collect();
    let mut line = Line::default();
    if pieces.len() % 2 == 0 {
        line.push_words(&text);
        return line.finish();
    }
    for (place, piece) in pieces.into_iter().enumerate() {
        if place % 2 == 0 {
            line.push_words(piece);
        } else {
            line.push_code(piece);
        }
    }
    line.finish()
}

/// A row of a table. A bar would end its cell even in a code span, so it is written as an escape.
pub(super) fn row(cells: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let cells: Vec<_> = cells.into_iter().map(|cell| cell.as_ref().replace('|', r"\u{7c}")).collect();
    format!("| {} |\n", cells.join(" | "))
}

/// The first two lines of a table.
pub(super) fn table_head(headings: &[impl AsRef<str>]) -> String {
    row(headings) + &row(headings.iter().map(|_| "---"))
}

/// A CI runner obeys `##[command]` anywhere in a line of its log, so that is taken apart.
fn one_line(text: &str, most: usize) -> String {
    let line = Harmless(shortened(text.trim(), most)).to_string();
    line.replace("##[", "## [").replace("##vso[", "## vso[")
}

/// A line of Markdown. Code that follows code joins its span, since two spans that touch would be read as one.
#[derive(Default)]
struct Line {
    written: String,
    is_in_code: bool,
}

impl Line {
    fn push_words(&mut self, text: &str) {
        for (place, word) in text.split(' ').enumerate() {
            let space = if place > 0 { " " } else { "" };
            let opened = word.trim_start_matches(['(', '"', '\'']);
            let core = opened.trim_end_matches([')', '"', '\'', '.', ',', ';', ':', '!', '?', '…']);
            let (before, after) = (&word[..word.len() - opened.len()], &opened[core.len()..]);
            let would_start_a_list = self.written.is_empty() && is_number(core) && after.starts_with(['.', ')']);
            if is_plain(core) && !would_start_a_list {
                self.push_plain(&format!("{space}{word}"));
            } else if core.contains('"') {
                // The quotes of JSON stay with what they enclose.
                self.push_plain(space);
                self.push_code(word);
            } else {
                self.push_plain(&format!("{space}{before}"));
                self.push_code(core);
                self.push_plain(after);
            }
        }
    }

    fn push_plain(&mut self, text: &str) {
        if !text.is_empty() && std::mem::take(&mut self.is_in_code) {
            self.written.push('`');
        }
        self.written += text;
    }

    fn push_code(&mut self, text: &str) {
        if !std::mem::replace(&mut self.is_in_code, true) {
            self.written.push('`');
            // Markdown has no empty code span.
            if text.is_empty() {
                self.written.push(' ');
            }
        }
        self.written += &text.replace('`', r"\u{60}");
    }

    fn finish(self) -> String {
        if self.is_in_code { self.written + "`" } else { self.written }
    }
}

fn is_plain(word: &str) -> bool {
    let may_be_a_commit = word.len() >= SHORTEST_COMMIT && word.chars().all(|c| c.is_ascii_hexdigit());
    let is_letters = !word.starts_with('-') && word.chars().all(|c| c.is_alphabetic() || matches!(c, '\'' | '’' | '-'));
    !may_be_a_commit && (is_letters || is_number(word))
}

fn is_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
        && word.chars().all(|c| c.is_ascii_digit() || matches!(c, '.' | ',' | '%' | '–'))
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    const HOSTILE: [&str; 30] = [
        "<img src=x>",
        "<!--",
        "[a](https://a.example)",
        "![a](a.png)",
        "[^1]",
        "www.a.example",
        "www.``com",
        "a@a.example",
        "@ada",
        "&#64;ada",
        "#12",
        "GH-12",
        "abc1234",
        ":smile:",
        "$a$",
        "**a**",
        "|",
        r"\|",
        "\\",
        "`",
        "``",
        "```",
        "\n\n# a",
        "\r::error::a",
        "::",
        "##[error]a",
        "1.",
        "-",
        " ",
        "\u{202e}",
    ];

    #[test]
    fn an_ordinary_story_reads_as_it_was_written() {
        let story = "`refund` call 1 failed (\"The bank is down\"). The user was told \"I've refunded 40.50.\"";
        assert_eq!(prose(story), story);
        assert_eq!(prose("It sent {\"id\": 7} to @ada, for #12."), "It sent `{\"id\":` `7}` to `@ada`, for `#12`.");
    }

    #[test]
    fn no_mix_of_hostile_pieces_becomes_markup() {
        let pairs =
            HOSTILE.iter().flat_map(|one| HOSTILE.map(|other| [format!("{one}{other}"), format!("{one} {other}")]));
        for text in pairs.flatten().flat_map(|pair| [format!("`{pair}`{pair}"), pair]) {
            let (prose, code) = (prose(&text), code(&text));
            let page = format!("> a {code}\n> {prose}\n\n{}{}", table_head(&["a", "b"]), row([&prose, &code]));
            assert!(!page.contains("##[") && !page.contains(['\r', '\u{202e}']), "{page}");
            let mut cells = 0;
            for event in Parser::new_ext(&page, Options::all() - Options::ENABLE_DEFINITION_LIST) {
                match event {
                    Event::Start(Tag::TableCell) => cells += 1,
                    Event::Start(
                        Tag::BlockQuote(_) | Tag::Paragraph | Tag::Table(_) | Tag::TableHead | Tag::TableRow,
                    )
                    | Event::End(_)
                    | Event::SoftBreak
                    | Event::Code(_) => {}
                    Event::Text(shown) => {
                        let is_live = ["@", "#", "`", "www.a", "www.c", "//", "GH-", "abc1234", ":smile", "$", "<"];
                        assert!(is_live.iter().all(|live| !shown.contains(live)), "{shown} in {page}");
                    }
                    other => panic!("{other:?} in {page}"),
                }
            }
            assert_eq!(cells, 4, "{page}");
        }
    }
}
