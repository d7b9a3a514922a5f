//! Defects for a terminal, and for a spreadsheet or a tracker's import.

use std::fmt::{self, Display};

use super::{BAD, Cell, DOUBTFUL, FAINT, GOOD, Harmless, STRONG, counted};
use crate::analysis::Defect;
use crate::evidence::record::word;
use crate::judge::Level;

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

/// A paragraph a defect.
pub struct DefectList<'a>(pub &'a [Defect<'a>]);

/// A row a defect, by RFC 4180.
pub struct DefectSheet<'a>(pub &'a [Defect<'a>]);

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

impl Display for DefectSheet<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\r\n", COLUMNS.map(|(heading, _)| heading).join(","))?;
        self.0.iter().try_for_each(|defect| write!(f, "{}\r\n", COLUMNS.map(|(_, of)| field(&of(defect))).join(",")))
    }
}

/// A spreadsheet runs what begins like a formula, quoted or not, unless an apostrophe stands before it.
fn field(text: &str) -> String {
    let text = Harmless(text).to_string();
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("\"{guard}{}\"", text.replace('"', "\"\""))
}
