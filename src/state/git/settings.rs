//! What decides how git behaves in a repository: its configuration, its hooks and its private list of files to ignore.
//!
//! A row holds only a digest, since a remote's URL or an extra header is often a credential.

use std::collections::BTreeMap;
use std::path::Path;

use seamline_core::json::Json;

use super::command::Repository;
use crate::scan::{Object, Scan, object};
use crate::{Error, files};

/// Sections that git and its tools write by themselves in a checkout, a push or a fetch. They are not observed.
const BOOKKEEPING: [&str; 2] = ["branch.", "lfs."];

/// A row for each setting, each hook and `info/exclude`, with its name and a digest of its content.
pub(super) fn read(repository: &Repository, scan: &Scan<'_>) -> Result<Vec<Object>, Error> {
    let is_wanted = |name: &Path| {
        let path = Path::new(".git").join(name);
        !scan.filter.ignores_path(&path) && scan.filter.wants_path(&repository.folder.join(path))
    };
    let mut contents = BTreeMap::<String, String>::new();
    if is_wanted(Path::new("config")) {
        let listed = repository.run("config --local --no-includes --list -z", None, "")?;
        for setting in String::from_utf8_lossy(&listed).split_terminator('\0') {
            let name = setting.lines().next().unwrap_or_default();
            if !BOOKKEEPING.iter().any(|section| name.starts_with(section)) {
                contents.entry(name.to_owned()).or_default().push_str(setting);
            }
        }
    }

    let git_folder = repository.place.join(repository.line("rev-parse --git-common-dir", None)?.unwrap_or_default());
    let is_setting = |path: &Path| {
        let is_hook = path.starts_with("hooks") && path.extension().is_none_or(|extension| extension != "sample");
        is_hook || Path::new("info/exclude").starts_with(path)
    };
    for path in files::list(&git_folder, |path| !is_setting(path))?.iter().filter(|path| is_wanted(path)) {
        if let Some(file) = files::describe(&git_folder, path, scan.hasher)? {
            contents.insert(path.display().to_string(), Json::Object(file).to_string());
        }
    }

    let row = |(name, content): (String, String)| {
        object([
            ("name", repository.qualified(&name)),
            ("digest", Json::String(scan.hasher.digest(content.as_bytes()))),
        ])
    };
    Ok(contents.into_iter().map(row).collect())
}
