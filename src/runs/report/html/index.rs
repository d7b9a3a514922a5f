//! The console's first page: the runs, and a form to compare two. It has no script.

use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::page;
use crate::analysis::Results;
use crate::report::{Escaped, counted};

/// A run in the list.
#[allow(missing_docs)]
pub struct Listed {
    pub id: String,
    pub started: Timestamp,
    /// `None` while the run has no verdicts.
    pub results: Option<Results>,
}

/// The page for `runs`, which are the newest first.
pub fn index(runs: &[Listed]) -> String {
    let body = format!(
        include_str!("index.html"),
        baselines = options(runs, 1),
        candidates = options(runs, 0),
        count = counted(runs.len(), "run"),
        rows = runs.iter().map(row).collect::<String>(),
    );
    page("Console", &body)
}

/// An `<option>` for each run that has verdicts. The one at index `selected` is selected.
fn options(runs: &[Listed], selected: usize) -> String {
    let mut html = String::new();
    for (index, run) in runs.iter().filter(|run| run.results.is_some()).enumerate() {
        let attribute = if index == selected { " selected" } else { "" };
        html += &format!("<option{attribute}>{}</option>", Escaped(&run.id));
    }
    html
}

fn row(Listed { id, started, results }: &Listed) -> String {
    let name = Escaped(id);
    let began = started.strftime("%Y-%m-%d %H:%M UTC").to_string();
    let cells = match results {
        None => [r#"<span class="badge">no verdicts</span>"#.into(), name.to_string(), began, "".into(), "".into()],
        Some(results) => {
            let (tone, word) = if results.all_passed() { ("good", "passed") } else { ("bad", "not passed") };
            let summary = &results.judgement.summary;
            [
                format!(r#"<span class="badge {tone}">{word}</span>"#),
                format!(r#"<a href="report?run={}">{name}</a>"#, utf8_percent_encode(id, NON_ALPHANUMERIC)),
                began,
                format!("{} of {}", summary.passed, summary.episodes),
                summary.rate_in_words(),
            ]
        }
    };
    format!("<tr><td>{}</td></tr>\n", cells.join("</td><td>"))
}
