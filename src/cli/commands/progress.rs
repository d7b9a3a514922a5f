//! A progress bar on standard error, which is drawn only on a terminal.

use std::io::{IsTerminal, Write};

const BAR_WIDTH: usize = 30;

pub(super) fn show_progress(done: usize, planned: usize) {
    let filled = BAR_WIDTH * done / planned.max(done).max(1);
    let bar = "#".repeat(filled) + &"-".repeat(BAR_WIDTH - filled);
    write_to_terminal(&format!("\r[{bar}] {done}/{planned} episodes\x1b[K"));
}

pub(super) fn clear_progress() {
    write_to_terminal("\r\x1b[K");
}

fn write_to_terminal(text: &str) {
    if std::io::stderr().is_terminal() {
        let _ = std::io::stderr().write_all(text.as_bytes());
    }
}
