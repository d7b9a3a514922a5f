//! Columns of text for a terminal. All text is escaped, so that nothing from the evidence can control the terminal.

use std::fmt::{self, Display, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

/// For what passed.
pub const GOOD: Style = AnsiColor::Green.on_default();
/// For what failed.
pub const BAD: Style = AnsiColor::Red.on_default().bold();
/// For warnings, and what could not be decided.
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
/// For detail.
pub const FAINT: Style = Style::new().dimmed();
/// For headings.
pub const STRONG: Style = Style::new().bold();

/// A column is padded to at most this width. A longer cell sticks out, rather than widening every row.
const WIDEST_COLUMN: usize = 60;

/// Rows under a heading.
pub struct Table(Vec<Vec<Cell>>);

/// A piece of one line, and its style.
pub struct Cell {
    text: String,
    style: Style,
}

/// Shows control characters, and those that reorder a line, as escapes.
pub struct Harmless<T>(pub T);

impl Table {
    /// A table with these columns.
    pub fn new(headings: impl IntoIterator<Item = impl Display>) -> Self {
        Self(vec![headings.into_iter().map(|heading| Cell::styled(heading, STRONG)).collect()])
    }

    /// Adds a row.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.0.push(cells.into_iter().collect());
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widest =
            |column| self.0.iter().filter_map(|row| row.get(column)).map(|cell: &Cell| cell.text.width()).max();
        let widths: Vec<_> = (0..).map_while(widest).map(|width| width.min(WIDEST_COLUMN)).collect();
        for row in &self.0 {
            let mut gap = 0;
            for (cell, width) in row.iter().zip(&widths) {
                write!(f, "{:gap$}{cell}", "")?;
                gap = width.saturating_sub(cell.text.width()) + 2;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

impl Cell {
    /// Plain text.
    pub fn new(text: impl Display) -> Self {
        Self::styled(text, Style::new())
    }

    /// Text in `style`.
    pub fn styled(text: impl Display, style: Style) -> Self {
        Self { text: Harmless(text).to_string(), style }
    }

    /// The text without its style.
    pub(super) fn into_text(self) -> String {
        self.text
    }

    /// The same, with `words` of Seamline's own after it.
    pub(super) fn followed_by(self, words: &'static str) -> Self {
        Self { text: self.text + words, ..self }
    }

    /// The same, with spaces up to `width`.
    pub(super) fn fitted(self, width: usize) -> Self {
        Self { text: format!("{:width$}", self.text), ..self }
    }

    /// The same with at most `most` characters. The middle is left out, since a call's outcome is at its end.
    pub(super) fn shortened(self, most: usize) -> Self {
        Self { text: seamline_core::text::without_middle(&self.text, most), ..self }
    }
}

impl Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{0}{1}{0:#}", self.style, self.text)
    }
}

impl<T: Display> Display for Harmless<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for c in self.0.to_string().chars() {
            if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
                write!(f, "{}", c.escape_default())?;
            } else {
                f.write_char(c)?;
            }
        }
        Ok(())
    }
}
