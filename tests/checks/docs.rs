//! Runs the worked examples in the docs.
//!
//! A block marked `file=NAME` is written to that file. In a `console` block, each `$` line is run, and the lines under
//! it must be in its output in that order; `…` stands for any text, and runs of spaces count as one.

use std::fs;
use std::path::Path;

use wildmatch::WildMatchPattern;

use crate::mesh::rig::{Finished, Project};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

async fn follow(page: &str) {
    let (project, page) = (Project::new(), fs::read_to_string(Path::new(ROOT).join(page)).unwrap());
    let (mut folder, mut commands) = (".", 0);
    for block in page.split("```").skip(1).step_by(2) {
        let (info, body) = block.split_once('\n').unwrap();
        if let Some((_, name)) = info.split_once("file=") {
            project.write(&format!("{folder}/{name}"), body);
        }
        for step in format!("\n{body}").split("\n$ ").skip(1).filter(|_| info == "console") {
            let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
            if command == "cd seamline-demo" {
                folder = "seamline-demo";
                std::os::unix::fs::symlink(format!("{ROOT}/config/contracts"), project.path("seamline-demo/contracts"))
                    .unwrap();
                continue;
            }
            let ran =
                Finished::from(project.shell(&format!("PATH=$(dirname \"$SEAMLINE\"):$PATH; cd {folder}; {command}")))
                    .await;
            assert_shows(&ran, command, expected);
            commands += 1;
        }
    }
    assert!(commands > 0);
}

/// The last line that is shown also says how the command must end.
fn assert_shows(ran: &Finished, command: &str, expected: &str) {
    let squeezed = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let all = format!("{}{}", ran.stdout, ran.stderr);
    let mut printed = all.lines().map(squeezed);
    for line in expected.lines().map(squeezed).filter(|line| !["", "…"].contains(&&**line)) {
        let pattern = WildMatchPattern::<'…', '\0'>::new(&line);
        assert!(printed.any(|printed| pattern.matches(&printed)), "`{command}` did not print `{line}`:\n{all}");
    }
    let last = expected.trim_end().lines().last().unwrap_or_default();
    let fails = ["FAIL", "NOT EVALUATED", "The gate failed"].iter().any(|word| last.starts_with(word));
    assert_eq!(ran.code, i32::from(fails), "`{command}`:\n{all}");
}

#[tokio::test]
async fn checks() {
    follow("docs/checks.md").await;
}

#[tokio::test]
async fn sources() {
    follow("docs/sources.md").await;
}

#[tokio::test]
async fn traffic() {
    follow("docs/traffic.md").await;
}

#[tokio::test]
async fn trace() {
    follow("docs/trace.md").await;
}
