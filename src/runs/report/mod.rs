//! Formats results for people: terminal tables, the HTML report, its Markdown summary, JUnit XML and CSV.
//!
//! Terminal styles are always written. The caller strips them if the output is not a terminal.

mod calibration;
mod checked;
mod codes;
mod comparison;
mod defects;
mod draft;
mod episode;
mod gate;
mod html;
mod judgement;
mod junit;
mod markup;
mod not_tested;
mod readings;
mod replay;
mod results;
mod scorecard;
mod summary;
mod table;
mod timeline;
mod traffic;

pub use self::calibration::CalibrationTable;
pub use self::checked::{CheckTable, Checked};
pub use self::codes::{CodeList, Explanation};
pub use self::comparison::ComparisonTable;
pub use self::defects::{DefectList, defects_csv};
pub use self::draft::Draft;
pub use self::episode::EpisodeLine;
pub use self::gate::GateTable;
pub use self::html::{Listed, Report, index};
pub(crate) use self::judgement::MOST_CLEAN_ROWS;
pub use self::judgement::{Findings, JudgementTable, Totals, mark};
pub use self::junit::{Flaky, Junit};
pub use self::markup::Escaped;
pub use self::not_tested::not_tested;
pub use self::readings::ReadingsTable;
pub use self::replay::ReplaySummary;
pub use self::results::{Failures, ResultsTable, SweepGrid};
pub use self::scorecard::ScorecardTable;
pub use self::table::{BAD, Cell, DOUBTFUL, FAINT, GOOD, Harmless, STRONG, Table};
pub use self::timeline::Timeline;
pub use self::traffic::TrafficTable;

/// "1 call" or "2 calls".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
