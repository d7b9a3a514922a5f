//! Refs and commits.

use seamline_core::json::Json;

use super::command::Repository;
use crate::Error;
use crate::scan::{Object, object};

/// Each commit is an empty field, four more, and its paths. No path is empty.
const LOG: &str = "log --ignore-missing -z --format=%x00%H%x00%P%x00%an%x20<%ae>%x00%B --encoding=UTF-8 --name-only \
    --root --diff-merges=first-parent --no-renames --no-ext-diff --no-textconv --no-show-signature --no-notes --no-color";

const STASH: &str = "refs/stash";

pub fn refs(repository: &Repository, wanted: impl Fn(&str) -> bool) -> Result<Vec<Object>, Error> {
    let row = |name: &str, member, value: &str| object([("name", repository.qualified(name)), (member, value.into())]);
    let listed = repository.run("for-each-ref --format=%(refname)%20%(objectname)%20%(*objectname)", None, "")?;
    let mut refs = Vec::new();
    for line in String::from_utf8_lossy(&listed).lines() {
        // An annotated tag has a third field: the commit that it stands for.
        let mut fields = line.split_ascii_whitespace();
        let (Some(name), Some(commit)) = (fields.next().filter(|name| wanted(name)), fields.next_back()) else {
            continue;
        };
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
        match repository.line("symbolic-ref --quiet HEAD", None)? {
            Some(branch) => refs.push(row("HEAD", "branch", &branch)),
            None => refs.extend(repository.resolve("HEAD")?.map(|commit| row("HEAD", "commit", &commit))),
        }
    }
    Ok(refs)
}

/// The commits that `revisions`, one a line, select.
pub fn commits(repository: &Repository, options: &str, revisions: &str) -> Result<Vec<Object>, Error> {
    let log = repository.run(&format!("{LOG} {options} --stdin"), None, revisions)?;
    let log = String::from_utf8_lossy(&log);
    let mut fields = log.split('\0').skip(1);
    let mut commits = Vec::new();
    while let [Some(commit), Some(parents), Some(author), Some(message)] = std::array::from_fn(|_| fields.next()) {
        let paths = fields.by_ref().take_while(|path| !path.is_empty()).enumerate();
        let paths = paths.map(|(nth, path)| path.strip_prefix('\n').filter(|_| nth == 0).unwrap_or(path).into());
        let mut row = object([
            ("commit", commit.into()),
            ("parents", Json::Array(parents.split_whitespace().map(Json::from).collect())),
            ("author", author.into()),
            ("message", message.trim_end().into()),
            ("files", Json::Array(paths.collect())),
        ]);
        if !repository.is_outermost() {
            row.insert("repository".into(), Json::String(repository.folder.display().to_string()));
        }
        commits.push(row);
    }
    Ok(commits)
}
