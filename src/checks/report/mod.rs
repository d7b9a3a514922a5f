//! The results of `seamline check` for a terminal: the particulars, then one line that sums them up.

mod admission;
mod authority;
mod budget;
mod certify;
mod contract;
mod coverage;
mod drift;
mod pin;
mod staleness;
mod trace;

use std::fmt::{self, Display};

use seamline_judge::Status;
use seamline_runs::report::{Cell, Checked, FAINT, Table, counted, mark};

pub use self::trace::{TraceBadge, TracePage};

/// More rows than this would push the worst off the screen. JSON has them all.
const MOST_ROWS: usize = 40;

/// A table with a column of results, the worst first, and a blank line after it. With no rows it is left out.
fn worst_first<const N: usize>(
    f: &mut fmt::Formatter<'_>,
    headings: [&str; N],
    rows: impl IntoIterator<Item = (Status, [String; N])>,
) -> fmt::Result {
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.sort_by_key(|&(status, _)| std::cmp::Reverse(status));
    let count = rows.len();
    let mut table = Table::new(["result"].into_iter().chain(headings));
    for (status, cells) in rows.into_iter().take(MOST_ROWS) {
        table.row([mark(status)].into_iter().chain(cells.map(Cell::new)));
    }
    match count {
        0 => Ok(()),
        1..=MOST_ROWS => writeln!(f, "{table}"),
        _ => writeln!(f, "{table}and {} more\n", count - MOST_ROWS),
    }
}

fn not_tested(f: &mut fmt::Formatter<'_>, notes: impl IntoIterator<Item = impl Display>) -> fmt::Result {
    for note in notes {
        writeln!(f, "{}", Cell::styled(format!("not tested: {note}"), FAINT))?;
    }
    Ok(())
}

/// "2 of 3 runs passed".
fn passed_of_all(statuses: impl ExactSizeIterator<Item = Status>, noun: &str) -> String {
    let all = counted(statuses.len(), noun);
    format!("{} of {all} passed", statuses.filter(|&status| status == Status::Passed).count())
}

/// The first three of `items`, and how many more there are.
fn first_few(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let named = items.by_ref().take(3).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
