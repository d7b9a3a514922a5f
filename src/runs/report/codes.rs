//! The table of codes, as `judge --explain` and `docs/codes.md` show it.

use std::fmt::{self, Display};

use seamline_core::record::word;
use seamline_judge::{About, Code};

/// What one code means, and what to do about it.
pub struct Explanation(pub Code);

/// Every code, in Markdown.
pub struct CodeList;

impl Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let About { name, stage, severity, meaning, remedy } = self.0.about();
        let stage = stage.map_or("that of the check".to_owned(), word);
        writeln!(f, "{name}\n\nStage: {stage}. Severity: {}.\n\n{meaning}\n\n{remedy}", word(severity))
    }
}

impl Display for CodeList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "# Codes\n\n<!-- Made from src/judge/code.rs by `UPDATE=1 cargo test -p seamline-judge generated`. -->\n"
        )?;
        writeln!(f, "Every finding has one of these codes. `judge --explain CODE` prints its entry.")?;
        writeln!(f, "An `EVIDENCE` code says that a check could not be made, which is no pass.")?;
        for &code in Code::ALL {
            write!(f, "\n## {}", Explanation(code))?;
        }
        Ok(())
    }
}
