//! The traffic of a period for a terminal: first what needs a look, then a row for each tool.

use std::fmt::{self, Display};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use seamline_core::text::without_middle;
use seamline_judge::Level;
use unicode_width::UnicodeWidthStr;

use super::{BAD, Cell, DOUBTFUL, FAINT, GOOD, Harmless, Table, counted};
use crate::analysis::{Incident, ToolUse, Traffic};

/// A message takes at most two lines of this width, so that five incidents fit on a screen.
const MESSAGE_WIDTH: usize = 98;
const MOST_INCIDENTS: usize = 30;
const MOST_TOOLS: usize = 30;
const LONGEST_NAME: usize = 36;

/// Displays traffic, with its times in the given zone.
pub struct TrafficTable<'a>(pub &'a Traffic, pub &'a TimeZone);

impl Display for TrafficTable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let traffic = self.0;
        let headline = match traffic.incidents.len() {
            0 => Cell::styled("Nothing was found that needs a look", GOOD),
            1 => Cell::styled("1 finding needs a look", BAD),
            count => Cell::styled(format!("{count} findings need a look"), BAD),
        };
        write!(f, "{headline}, in {} with {}", counted(traffic.episodes, "episode"), counted(traffic.calls(), "call"))?;
        if let Some(since) = traffic.since {
            write!(f, " since {}", self.local(since, "%Y-%m-%d %H:%M"))?;
        }
        if let Some(until) = traffic.until {
            write!(f, " until {}", self.local(until, "%Y-%m-%d %H:%M"))?;
        }
        writeln!(f, "\n")?;
        for incident in traffic.incidents.iter().take(MOST_INCIDENTS) {
            self.write_incident(f, incident)?;
        }
        write_rest(f, traffic.incidents.len(), MOST_INCIDENTS)?;
        if !traffic.incidents.is_empty() {
            writeln!(f)?;
        }
        if !traffic.tools.is_empty() {
            let mut table = Table::new(["tool", "source", "calls", "failed", "unknown", "p50", "p95", "max"]);
            for tool in traffic.tools.iter().take(MOST_TOOLS) {
                table.row(row(tool));
            }
            write!(f, "{table}")?;
            write_rest(f, traffic.tools.len(), MOST_TOOLS)?;
            writeln!(f)?;
        }
        write_reservations(f, traffic)
    }
}

impl TrafficTable<'_> {
    fn write_incident(&self, f: &mut fmt::Formatter<'_>, incident: &Incident) -> fmt::Result {
        let Incident { time, finding, episodes, command, .. } = incident;
        let (style, level) = match finding.level {
            Level::Failed => (BAD, "failed"),
            Level::NotEvaluated => (DOUBTFUL, "not evaluated"),
            Level::Warning => (DOUBTFUL, "warning"),
        };
        let also = if *episodes > 1 { format!(", in {episodes} episodes") } else { String::new() };
        writeln!(
            f,
            "{}  {} ({level}{also})",
            self.local(*time, "%Y-%m-%d %H:%M:%S %Z"),
            Cell::styled(finding.code, style)
        )?;
        for line in two_lines(&Harmless(&finding.message).to_string()) {
            writeln!(f, "  {line}")?;
        }
        writeln!(f, "  {}", Cell::styled(command, FAINT))
    }

    fn local(&self, time: Timestamp, form: &str) -> String {
        time.to_zoned_datetime(self.1.clone()).strftime(form).to_string()
    }
}

fn write_rest(f: &mut fmt::Formatter<'_>, count: usize, shown: usize) -> fmt::Result {
    if count > shown { writeln!(f, "and {} more, which `--format json` lists", count - shown) } else { Ok(()) }
}

fn write_reservations(f: &mut fmt::Formatter<'_>, traffic: &Traffic) -> fmt::Result {
    let waiting: usize = traffic.tools.iter().map(|tool| tool.under_way).sum();
    if traffic.under_way + waiting > 0 {
        writeln!(f, "Still under way: {} and {}", counted(traffic.under_way, "episode"), counted(waiting, "call"))?;
    }
    if traffic.unchecked > 0 {
        writeln!(f, "With no reply or scenario to be checked against: {}", counted(traffic.unchecked, "episode"))?;
    }
    if traffic.partly_pruned > 0 {
        writeln!(f, "Partly pruned, and so not evaluated: {}", counted(traffic.partly_pruned, "episode"))?;
    }
    if traffic.minor_warnings > 0 {
        writeln!(f, "Shown only without --summary: {}", counted(traffic.minor_warnings, "minor warning"))?;
    }
    if !traffic.not_tested.is_empty() {
        writeln!(f, "Not tested in some episodes:")?;
    }
    super::not_tested(&traffic.not_tested).iter().try_for_each(|what| writeln!(f, "  - {}", Harmless(what)))
}

fn row(tool: &ToolUse) -> Vec<Cell> {
    let count = |count: usize| if count == 0 { Cell::styled(count, FAINT) } else { Cell::styled(count, DOUBTFUL) };
    let mut row = vec![Cell::new(&tool.tool).shortened(LONGEST_NAME), Cell::new(&tool.source), Cell::new(tool.calls)];
    row.extend([count(tool.failed), count(tool.unknown)]);
    row.extend(match tool.latency_ms {
        Some(latency) => [latency.p50, latency.p95, latency.max].map(|milliseconds| Cell::new(duration(milliseconds))),
        None => ["-"; 3].map(|none| Cell::styled(none, FAINT)),
    });
    row
}

fn duration(milliseconds: f64) -> String {
    match milliseconds {
        ..10.0 => format!("{milliseconds:.1}ms"),
        ..1000.0 => format!("{milliseconds:.0}ms"),
        _ => format!("{:.1}s", milliseconds / 1000.0),
    }
}

/// `text` on one or two lines, without as much of its middle as that takes.
fn two_lines(text: &str) -> Vec<String> {
    let shortened = (20..=2 * MESSAGE_WIDTH).rev().step_by(4).map(|most| without_middle(text, most));
    for text in shortened {
        if text.width() <= MESSAGE_WIDTH {
            return vec![text];
        }
        let ends = text.char_indices().map(|(at, _)| at).take_while(|&at| text[..at].width() <= MESSAGE_WIDTH);
        let end = ends.last().unwrap_or(0);
        // A long run with no space, such as JSON, is broken anywhere.
        let end = if text[end..].starts_with(' ') {
            end
        } else {
            text[..end].rfind(' ').filter(|&at| at > end / 2).unwrap_or(end)
        };
        let rest = text[end..].trim_start();
        if rest.width() <= MESSAGE_WIDTH {
            return vec![text[..end].to_owned(), rest.to_owned()];
        }
    }
    vec![text.to_owned()]
}
