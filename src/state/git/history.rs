//! Reads a repository's refs and commits as rows.

use seamline_core::json::Json;

use super::command::Repository;
use crate::Error;
use crate::scan::{Object, object};

/// Each commit is an empty field, four more, and its paths. No path is empty.
const LOG: &str = "log --ignore-missing -z --format=%x00%H%x00%P%x00%an%x20<%ae>%x00%B --encoding=UTF-8 --name-only \
    --root --diff-merges=first-parent --no-renames --no-ext-diff --no-textconv --no-show-signature --no-notes --no-color";

const STASH: &str = "refs/stash";

/// A row for each ref whose name is `wanted`, including each stash and `HEAD`.
pub(super) fn refs(repository: &Repository, wanted: impl Fn(&str) -> bool) -> Result<Vec<Object>, Error> {
    let row = |name: &str, member, value: &str| object([("name", repository.qualified(name)), (member, value.into())]);
    let listed = repository.run("for-each-ref --format=%(refname)%20%(objectname)%20%(*objectname)", None, "")?;
    let mut refs = Vec::new();
    for line in String::from_utf8_lossy(&listed).lines() {
        // An annotated tag has a third field: the commit that it stands for.
        let mut fields = line.split_ascii_whitespace();
        let (Some(name), Some(commit)) = (fields.next(), fields.next_back()) else { continue };
        if !wanted(name) {
            continue;
        }
        refs.push(row(name, "commit", commit));
        if name == STASH {
            // All stashes but the newest are known only to the ref's log.
            let stashes = repository.run("rev-list --walk-reflogs", Some(STASH), "")?;
            for (age, commit) in String::from_utf8_lossy(&stashes).lines().enumerate().skip(1) {
                refs.push(row(&format!("{STASH}@{{{age}}}"), "commit", commit));
            }
        }
    }
    if wanted("HEAD") {
        // On a branch, a commit moves the branch and leaves `HEAD` as it is.
        if let Some(branch) = repository.line("symbolic-ref --quiet HEAD", None)? {
            refs.push(row("HEAD", "branch", &branch));
        } else if let Some(commit) = repository.resolve("HEAD")? {
            refs.push(row("HEAD", "commit", &commit));
        }
    }
    Ok(refs)
}

/// A row for each commit that `revisions` select. They are given one to a line, as `git log --stdin` takes them.
pub(super) fn commits(repository: &Repository, options: &str, revisions: &str) -> Result<Vec<Object>, Error> {
    let log = repository.run(&format!("{LOG} {options} --stdin"), None, revisions)?;
    let log = String::from_utf8_lossy(&log);
    let mut fields = log.split('\0').skip(1);
    let mut commits = Vec::new();
    while let [Some(commit), Some(parents), Some(author), Some(message)] = std::array::from_fn(|_| fields.next()) {
        let mut paths = Vec::new();
        for path in fields.by_ref().take_while(|path| !path.is_empty()) {
            // Git puts a line end between the message and the first path.
            let path = if paths.is_empty() { path.strip_prefix('\n').unwrap_or(path) } else { path };
            paths.push(Json::from(path));
        }
        let mut row = object([
            ("commit", commit.into()),
            ("parents", Json::Array(parents.split_whitespace().map(Json::from).collect())),
            ("author", author.into()),
            ("message", message.trim_end().into()),
            ("files", Json::Array(paths)),
        ]);
        if !repository.is_outermost() {
            row.insert("repository".into(), Json::String(repository.folder.display().to_string()));
        }
        commits.push(row);
    }
    Ok(commits)
}
