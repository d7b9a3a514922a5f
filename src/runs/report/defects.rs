//! Defects for a terminal, and for a spreadsheet or a tracker's import.

use std::fmt::{self, Display};
use std::io;

use seamline_core::record::word;
use seamline_judge::Level;

use super::{BAD, Cell, DOUBTFUL, FAINT, GOOD, Harmless, STRONG, counted};
use crate::analysis::Defect;

/// A column of the CSV: its heading, and how to get a defect's cell.
type Column = (&'static str, fn(&Defect<'_>) -> String);

const COLUMNS: [Column; 13] = [
    ("id", |defect| defect.id.clone()),
    ("severity", |defect| word(defect.severity)),
    ("level", |defect| word(defect.level)),
    ("code", |defect| defect.code.to_string()),
    ("subject", |defect| defect.subject.unwrap_or_default().to_owned()),
    ("stage", |defect| word(defect.stage)),
    ("episodes", |defect| defect.episodes.len().to_string()),
    ("scenarios", |defect| Vec::from_iter(defect.scenarios.iter().copied()).join("; ")),
    ("faults", |defect| Vec::from_iter(defect.faults.iter().copied()).join("; ")),
    ("example_episode", |defect| defect.episodes[0].to_owned()),
    ("example", |defect| defect.example.to_owned()),
    ("remedy", |defect| defect.remedy.to_owned()),
    ("command", |defect| defect.command.unwrap_or_default().to_owned()),
];

/// Displays defects, one paragraph each.
pub struct DefectList<'a>(pub &'a [Defect<'a>]);

impl Display for DefectList<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for defect in self.0 {
            let rank = match defect.level {
                Level::Failed => Cell::styled(word(defect.severity).to_uppercase(), BAD),
                level => {
                    Cell::styled(format!("{}, {}", word(defect.severity), word(level).replace('_', " ")), DOUBTFUL)
                }
            };
            let reach = [counted(defect.episodes.len(), "episode"), counted(defect.scenarios.len(), "scenario")];
            writeln!(f, "{rank} {} in {}", Cell::styled(&defect.id, STRONG), reach.join(" of "))?;
            writeln!(f, "  {}\n  {}", Harmless(defect.example), defect.remedy)?;
            let next =
                defect.command.map_or(format!("episode {}", defect.episodes[0]), |line| format!("again: {line}"));
            writeln!(f, "  {}\n", Cell::styled(next, FAINT))?;
        }
        writeln!(f, "{}", Cell::styled(counted(self.0.len(), "defect"), if self.0.is_empty() { GOOD } else { STRONG }))
    }
}

/// The defects as CSV, one row each.
pub fn defects_csv(defects: &[Defect<'_>]) -> io::Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(COLUMNS.map(|(heading, _)| heading))?;
    for defect in defects {
        writer.write_record(COLUMNS.map(|(_, cell_of)| escape_formula(&cell_of(defect))))?;
    }
    String::from_utf8(writer.into_inner().map_err(csv::IntoInnerError::into_error)?).map_err(io::Error::other)
}

/// Puts an apostrophe before text that begins like a formula. A spreadsheet would run it otherwise, even in quotes.
fn escape_formula(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{guard}{}", Harmless(text))
}
