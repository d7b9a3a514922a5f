//! Runs the worked examples in the docs.
//!
//! A block marked `file=NAME` is written to that file. In a `console` block, each `$` line is run, and the lines under
//! it must be in its output in that order; `…` stands for any text, and runs of spaces count as one.

use std::fs;
use std::path::Path;

use wildmatch::WildMatchPattern;

use crate::mesh::rig::{Finished, Project};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Follows `page` from `folder` of the project, and counts the commands that it ran.
async fn follow(project: &Project, mut folder: &str, page: impl AsRef<Path>) -> usize {
    let page = fs::read_to_string(Path::new(ROOT).join(page)).unwrap();
    let mut commands = 0;
    for block in page.split("```").skip(1).step_by(2) {
        let (info, body) = block.split_once('\n').unwrap();
        if let Some((_, name)) = info.split_once("file=") {
            project.write(&format!("{folder}/{name}"), body);
        }
        for step in format!("\n{body}").split("\n$ ").skip(1).filter(|_| info == "console") {
            let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
            commands += 1;
            if command == "cd seamline-demo" {
                folder = "seamline-demo";
                std::os::unix::fs::symlink(format!("{ROOT}/config/contracts"), project.path("seamline-demo/contracts"))
                    .unwrap();
                continue;
            }
            assert_shows(&run(project, folder, command).await, command, expected);
        }
    }
    assert_eq!(commands, page.matches("\n$ ").count(), "a command stands outside a `console` block");
    commands
}

async fn run(project: &Project, folder: &str, command: &str) -> Finished {
    Finished::from(project.shell(&format!("PATH=$(dirname \"$SEAMLINE\"):$PATH; cd {folder}; {command}"))).await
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

/// The index runs the demo, which is slow, so each check's page starts in a copy of the folder that it leaves.
#[tokio::test]
async fn checks() {
    let project = Project::new();
    follow(&project, ".", "docs/checks.md").await;
    let mut commands = 0;
    for page in fs::read_dir(Path::new(ROOT).join("docs/checks")).unwrap() {
        let page = page.unwrap().path();
        let folder = page.file_stem().unwrap().to_str().unwrap();
        assert_eq!(run(&project, ".", &format!("cp -RPp seamline-demo {folder}")).await.code, 0);
        commands += follow(&project, folder, &page).await;
    }
    assert!(commands > 0);
}

#[tokio::test]
async fn traffic() {
    assert!(follow(&Project::new(), ".", "docs/traffic.md").await > 0);
}

#[tokio::test]
async fn trace() {
    assert!(follow(&Project::new(), ".", "docs/trace.md").await > 0);
}
