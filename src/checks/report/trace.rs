//! Shows how a TRACE record was assessed: on a terminal, as an HTML page, and as a badge.

use std::fmt::{self, Display};

use seamline_core::record::word;
use seamline_judge::Status;
use seamline_runs::report::{BAD, Cell, Checked, DOUBTFUL, Escaped, FAINT, GOOD, Table};

use crate::trace::{Assessment, Finding, Grade, Report};

const DISCLAIMER: &str = "A pass shows that the record is well formed and signed. Whoever holds the key could have \
    written anything in it, and it says nothing of whether the agent did its work well.";

/// A report as an HTML page that needs no other file.
pub struct TracePage<'a>(pub &'a Report);

/// The highest level that a record passes, as an SVG image.
pub struct TraceBadge<'a>(pub &'a Report);

impl Checked for Assessment {
    fn status(&self) -> Status {
        if self.passed { Status::Passed } else { Status::Failed }
    }

    fn headline(&self) -> String {
        let count = |grade| self.findings.iter().filter(|finding| finding.status == grade).count();
        let counts = [Grade::Pass, Grade::Fail, Grade::Unverified, Grade::Skip]
            .map(|grade| format!("{} {}", count(grade), word(grade)));
        format!("Level {}: {}", self.level, counts.join(", "))
    }

    fn particulars(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", table(&self.findings))
    }
}

impl Checked for Report {
    fn status(&self) -> Status {
        if self.highest_level_passed.is_some() { Status::Passed } else { Status::Failed }
    }

    fn headline(&self) -> String {
        let blocked = self.levels.iter().find(|level| !level.passed);
        let blocked =
            blocked.map(|next| format!("; Level {} is blocked by {}", next.level, next.blocked_by.join(", ")));
        format!("the record passes {}{}", level(self), blocked.unwrap_or_default())
    }

    fn particulars(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n{}", table(&self.findings), Cell::styled(DISCLAIMER, FAINT))
    }
}

impl Display for TracePage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (headline, digest) = (Escaped(self.0.headline()), Escaped(&self.0.digest));
        writeln!(
            f,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>TRACE report</title>\n<style>\
             body {{ font: 15px/1.5 system-ui; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }} \
             td, th {{ text-align: left; vertical-align: top; padding: .2rem .8rem .2rem 0 }} code {{ white-space: nowrap }} \
             .pass {{ color: #1a7f37 }} .fail {{ color: #cf222e }} .unverified {{ color: #9a6700 }} .skip {{ color: #59636e }}\
             </style>\n<h1>TRACE report</h1>\n{}<p>Record <code>{digest}</code>: {headline}.</p>\n<p>{DISCLAIMER}</p>\n\
             <table>\n<tr><th>Result<th>Code<th>Check",
            TraceBadge(self.0),
        )?;
        for Finding { code, status, message, .. } in &self.0.findings {
            writeln!(f, "<tr><td class=\"{0}\">{0}<td><code>{code}</code><td>{1}", word(status), Escaped(message))?;
        }
        writeln!(f, "</table>\n</html>")
    }
}

impl Display for TraceBadge<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = level(self.0);
        let colour = if self.0.highest_level_passed.is_some() { "#1a7f37" } else { "#cf222e" };
        writeln!(
            f,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"112\" height=\"20\" role=\"img\" aria-label=\"TRACE: {level}\">\
             <path d=\"M0 0h52v20H0z\" fill=\"#555\"/><path d=\"M52 0h60v20H52z\" fill=\"{colour}\"/>\
             <g fill=\"#fff\" font-family=\"Verdana,sans-serif\" font-size=\"11\" text-anchor=\"middle\">\
             <text x=\"26\" y=\"14\">TRACE</text><text x=\"82\" y=\"14\">{level}</text></g></svg>"
        )
    }
}

fn level(report: &Report) -> String {
    report.highest_level_passed.map_or("no level".into(), |level| format!("Level {level}"))
}

fn table(findings: &[Finding]) -> Table {
    let mut table = Table::new(["result", "code", "check"]);
    for Finding { code, status, message, .. } in findings {
        let style = match status {
            Grade::Pass => GOOD,
            Grade::Fail => BAD,
            Grade::Unverified => DOUBTFUL,
            Grade::Skip => FAINT,
        };
        table.row([Cell::styled(word(status), style), Cell::new(code), Cell::new(message)]);
    }
    table
}
