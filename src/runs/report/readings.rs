//! A model's readings for a terminal: one row for each claim, the totals, and the verdicts that changed.

use std::fmt::{self, Display};

use seamline_core::record::word;

use super::{BAD, Cell, DOUBTFUL, FAINT, GOOD, Harmless, Table, counted};
use crate::analysis::{Reading, Readings, Revision};

/// What `seamline annotate` prints.
pub struct ReadingsTable<'a>(pub &'a Readings);

impl Display for ReadingsTable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Readings { model, asked, read, unusable, unread, replies, run, .. } = self.0;
        if read + unusable > 0 {
            writeln!(f, "{}", self.claims())?;
        }
        let style = if self.0.are_complete() { GOOD } else { BAD };
        let headline = Cell::styled(format!("{read} of {} replies read", replies.len()), style);
        let questions = counted(*asked, "new question");
        writeln!(f, "{headline} by {}; {unusable} unusable, {unread} unread; {questions}", Harmless(model))?;
        match run {
            Some(revision) => write_revision(f, revision),
            None => Ok(()),
        }
    }
}

impl ReadingsTable<'_> {
    fn claims(&self) -> Table {
        let mut table = Table::new(["episode", "turn", "says", "tool", "quote"]);
        for reply in &self.0.replies {
            let mut row = |says: Cell, tool: Option<&str>, words: &str| {
                let tool = Cell::new(tool.unwrap_or("-"));
                table.row([Cell::new(&reply.episode), Cell::new(reply.turn + 1), says, tool, Cell::new(words)]);
            };
            match &reply.reading {
                Reading::Read { claims } if claims.is_empty() => row(Cell::styled("nothing", FAINT), None, ""),
                Reading::Read { claims } => {
                    for claim in claims {
                        row(Cell::new(word(claim.stance).replace('_', " ")), claim.tool.as_deref(), &claim.quote);
                    }
                }
                Reading::Unusable { reason } => row(Cell::styled("UNUSABLE", DOUBTFUL), None, reason),
                Reading::Unread => {}
            }
        }
        table
    }
}

fn write_revision(f: &mut fmt::Formatter<'_>, revision: &Revision) -> fmt::Result {
    let Revision { id, changed, earlier_verdicts } = revision;
    if !changed.is_empty() {
        let mut table = Table::new(["episode", "was", "now", "codes"]);
        for change in changed {
            let codes: Vec<_> = change.codes.iter().map(ToString::to_string).collect();
            table.row([change.episode.clone(), word(change.was), word(change.now), codes.join(" ")].map(Cell::new));
        }
        write!(f, "\n{table}\n")?;
    }
    write!(f, "run {} was judged again: {} changed", Harmless(id), counted(changed.len(), "verdict"))?;
    match earlier_verdicts {
        Some(file) => writeln!(f, "; the earlier ones are in its {file}"),
        None => writeln!(f),
    }
}
