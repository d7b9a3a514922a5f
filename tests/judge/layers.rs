//! The judge is a function, and its source shows it.

use std::fs;
use std::path::{Path, PathBuf};

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

#[test]
fn the_judge_knows_no_relay_socket_or_clock() {
    let banned =
        ["seamline_proxies", "tokio", "hyper", "std::net", "::now(", "crate::mesh", "crate::state", "crate::cli"];
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in ["judge", "catalog", "analysis", "telemetry"].iter().flat_map(|module| files_in(&source.join(module))) {
        let text = fs::read_to_string(&file).unwrap();
        assert_eq!(banned.iter().find(|name| text.contains(**name)), None, "in {}", file.display());
    }
}

#[test]
fn the_reader_of_chat_messages_knows_no_file_or_log() {
    let banned = ["std::fs", "std::io", "tokio", "evidence::log", "evidence::mask", "crate::judge"];
    for file in files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/chat")) {
        let text = fs::read_to_string(&file).unwrap();
        assert_eq!(banned.iter().find(|name| text.contains(**name)), None, "in {}", file.display());
    }
}
