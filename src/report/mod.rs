//! Results as people read them. Styles are written always, and stripped where the output is no terminal.

mod codes;
mod episode;
mod judgement;
mod results;
mod table;
mod timeline;

pub use self::codes::{CodeList, Explanation};
pub use self::episode::EpisodeLine;
pub use self::judgement::{Findings, JudgementTable, Totals};
pub use self::results::{ResultsTable, SweepGrid};
pub use self::table::{BAD, Cell, DOUBTFUL, FAINT, GOOD, Harmless, STRONG, Table};
pub use self::timeline::Timeline;

/// "1 call" or "2 calls".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
