//! Shows on standard error how far a command has come: as a bar on a terminal, or as lines in a log.

use std::io::{IsTerminal, Write};

use seamline::output::say;
use seamline_runner::campaign::Progress;
use seamline_runs::report::Harmless;

const BAR_WIDTH: usize = 30;
/// The most characters after the bar. A line that wraps cannot be drawn over.
const LABEL_WIDTH: usize = 36;

pub(super) fn show_progress(done: usize, planned: usize) {
    draw(done, planned, "episodes");
}

/// Says which episode begins, also where standard error is no terminal.
pub(super) fn show_episode(Progress { done, planned, beginning }: Progress<'_>) {
    let Some(condition) = beginning else { return };
    if std::io::stderr().is_terminal() {
        draw(done, planned, &Harmless(condition).to_string().chars().take(LABEL_WIDTH).collect::<String>());
    } else {
        say(format_args!("episode {} of {planned}: {condition}", done + 1));
    }
}

pub(super) fn clear_progress() {
    write_to_terminal("\r\x1b[K");
}

fn draw(done: usize, planned: usize, label: &str) {
    let filled = BAR_WIDTH * done / planned.max(done).max(1);
    let bar = "#".repeat(filled) + &"-".repeat(BAR_WIDTH - filled);
    write_to_terminal(&format!("\r[{bar}] {done}/{planned} {label}\x1b[K"));
}

fn write_to_terminal(text: &str) {
    if std::io::stderr().is_terminal() {
        let _ = std::io::stderr().write_all(text.as_bytes());
    }
}
