//! Finds the folders that differ because a run is in another place: the working folder, the home, a temporary one.
//!
//! The rest of a path must be equal.

use std::sync::LazyLock;

use regex::Regex;

use super::text::{Divergence, Value, pattern};
use super::{Change, ChangeKind};
use crate::entry::Circumstances;

static TEMPORARY: LazyLock<Regex> = LazyLock::new(|| {
    let root = r"(?:/private)?(?:/tmp|/var/tmp|/var/folders/[^/ ]+/[^/ ]+/T)";
    pattern(&format!(r"{root}/(?:pytest-of-[^/ ]+/pytest-\d+(?:/popen-gw\d+)?|\.?tmp\.?\w{{6,}})"))
});
static PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:[A-Z]:)?(?:[/\\](?:[.]*[^\s/<>'`\x22\\,;:().])+)+"));
static NAMES_THE_WORKING_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let folder =
        r"(?:working|current|project|workspace)[ _]?(?:directory|dir|folder|root)|workdir|workspace|working in";
    pattern(&format!(r"(?:{folder}|\b[cp]wd)(?: is)?\W{{1,6}}$"))
});

pub(super) fn explain<'a>(at: &Divergence<'a>, runs: [&Circumstances; 2]) -> Option<(ChangeKind, Value<'a>)> {
    let known = |[old, new]: [String; 2]| {
        let change = Change { kind: ChangeKind::Folder, old, new, path: String::new() };
        if change.old.len() > 1 && change.new.len() > 1 { at.as_known(&change) } else { None }
    };
    let folders = runs.map(|run| run.folder.clone());
    // Claude Code names a project's folder of notes after its path.
    let dashed = runs.map(|run| run.folder.replace(|letter: char| !letter.is_alphanumeric(), "-"));
    let pairs = [above(&folders), folders, runs.map(|run| run.home.clone()), dashed];
    if let Some(found) = pairs.into_iter().find_map(known) {
        return Some(found);
    }
    let named = || at.value(&PATH).filter(|path| NAMES_THE_WORKING_FOLDER.is_match(&at.lead(path.start)));
    Some((ChangeKind::Folder, at.value(&TEMPORARY).or_else(named)?))
}

/// The two folders without the names that both end in. A prompt may show a project's root, and the run start below it.
fn above([old, new]: &[String; 2]) -> [String; 2] {
    let (mut old, mut new) = (old.as_str(), new.as_str());
    while let (Some((old_parent, old_name)), Some((new_parent, new_name))) =
        (old.rsplit_once('/'), new.rsplit_once('/'))
        && old_name == new_name
        && !old_parent.is_empty()
        && !new_parent.is_empty()
    {
        (old, new) = (old_parent, new_parent);
    }
    [old.to_owned(), new.to_owned()]
}
