//! A git repository: its refs, its new commits and its working tree.
//!
//! The agent can write the repository's configuration, which can name programs to run. So we use only commands that
//! read objects and names, switch off each thing that they might start, and read the working tree ourselves.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::hash::Hasher;
use super::scan::{Object, Scan, object};
use super::{Error, SNAPSHOT_TIMEOUT, Source, Spec, block_on, files};
use crate::evidence::record::Entity;
use crate::json::Json;

/// The repository may belong to the agent's user, and `safe.directory` guards against what is switched off here.
const SETTINGS: [&str; 4] =
    ["core.hooksPath=/dev/null", "core.fsmonitor=false", "protocol.allow=never", "safe.directory=*"];
const ENVIRONMENT: [(&str, &str); 7] = [
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_CONFIG_GLOBAL", "/dev/null"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_ALLOW_PROTOCOL", ""),
    ("LC_ALL", "C"),
];
/// Each commit is an empty field, four more, and its paths. No path is empty.
const LOG: &str = "log --ignore-missing -z --format=%x00%H%x00%P%x00%an%x20<%ae>%x00%B --encoding=UTF-8 --name-only \
    --root --diff-merges=first-parent --no-renames --no-ext-diff --no-textconv --no-show-signature --no-notes --no-color";

struct Git {
    root: PathBuf,
    /// Where the refs pointed in the first snapshot. The history behind them is old, and is never read.
    old_tips: Option<BTreeSet<String>>,
}

pub fn open(root: &str, _: &Spec, base_dir: &Path) -> Result<Box<dyn Source>, Error> {
    Ok(Box::new(Git { root: base_dir.join(root), old_tips: None }))
}

impl Source for Git {
    fn read(&mut self, scan: &mut Scan<'_>) -> Result<(), Error> {
        let refs = self.refs(|name| !scan.filter.ignores_path(Path::new(name)))?;
        let tips: BTreeSet<_> = refs.iter().filter_map(|found| Some(found.get("commit")?.to_text())).collect();
        let old_tips = self.old_tips.get_or_insert_with(|| tips.clone());
        let new: String = tips.difference(old_tips).map(|tip| format!("{tip}\n")).collect();
        let old: String = old_tips.iter().map(|tip| format!("^{tip}\n")).collect();
        let commits = if new.is_empty() { Vec::new() } else { self.commits("", &(new + &old))? };
        scan.objects("refs", Entity::Ref, &["name"], refs.into_iter().map(Ok))?;
        scan.objects("commits", Entity::Commit, &["commit"], commits.into_iter().map(Ok))?;

        if self.line("rev-parse --is-bare-repository", None)?.as_deref() == Some("true") {
            return Ok(());
        }
        let ignored =
            self.run("--work-tree=. ls-files -z --others --ignored --exclude-standard --directory", None, "")?;
        let ignored: HashSet<_> = ignored.split(|&byte| byte == 0).map(OsStr::from_bytes).map(Path::new).collect();
        files::read_tree(scan, &self.root, |path| path.ends_with(".git") || ignored.contains(path))
    }

    fn probe(&mut self, revision: &str, _: &Hasher) -> Result<Json, Error> {
        if revision.is_empty() || revision.starts_with(['-', '^']) || revision.contains("..") {
            return Err(Error::Probe("give one revision, such as `HEAD`, `main~1` or a tag".into()));
        }
        // In two steps, since a suffix would become a part of the text in `:/text`.
        let Some(id) = self.resolve(revision)? else { return Ok(Json::Null) };
        let Some(id) = self.resolve(&format!("{id}^{{commit}}"))? else { return Ok(Json::Null) };
        Ok(self.commits("--max-count=1", &id)?.pop().map_or(Json::Null, Json::Object))
    }
}

impl Git {
    fn refs(&self, wanted: impl Fn(&str) -> bool) -> Result<Vec<Object>, Error> {
        let listed = self.run("for-each-ref --format=%(refname)%20%(objectname)%20%(*objectname)", None, "")?;
        let mut refs = Vec::new();
        for line in String::from_utf8_lossy(&listed).lines() {
            // An annotated tag has a third field: the commit that it stands for.
            let mut fields = line.split_ascii_whitespace();
            if let (Some(name), Some(commit)) = (fields.next().filter(|name| wanted(name)), fields.next_back()) {
                refs.push(object([("name", name.into()), ("commit", commit.into())]));
            }
        }
        // On a branch, a commit moves the branch and leaves `HEAD` as it is.
        let head = match self.line("symbolic-ref --quiet HEAD", None)? {
            Some(branch) => Some(("branch", branch)),
            None => self.resolve("HEAD")?.map(|commit| ("commit", commit)),
        };
        let head = head.filter(|_| wanted("HEAD"));
        refs.extend(head.map(|(member, value)| object([("name", "HEAD".into()), (member, Json::String(value))])));
        Ok(refs)
    }

    /// The commits that `revisions`, one a line, select.
    fn commits(&self, options: &str, revisions: &str) -> Result<Vec<Object>, Error> {
        let log = self.run(&format!("{LOG} {options} --stdin"), None, revisions)?;
        let log = String::from_utf8_lossy(&log);
        let mut fields = log.split('\0').skip(1);
        let mut commits = Vec::new();
        while let [Some(commit), Some(parents), Some(author), Some(message)] = std::array::from_fn(|_| fields.next()) {
            let paths = fields.by_ref().take_while(|path| !path.is_empty()).enumerate();
            let paths = paths.map(|(nth, path)| path.strip_prefix('\n').filter(|_| nth == 0).unwrap_or(path).into());
            commits.push(object([
                ("commit", commit.into()),
                ("parents", Json::Array(parents.split_whitespace().map(Json::from).collect())),
                ("author", author.into()),
                ("message", message.trim_end().into()),
                ("files", Json::Array(paths.collect())),
            ]));
        }
        Ok(commits)
    }

    fn resolve(&self, revision: &str) -> Result<Option<String>, Error> {
        self.line("rev-parse --quiet --verify --end-of-options", Some(revision))
    }

    fn line(&self, arguments: &str, operand: Option<&str>) -> Result<Option<String>, Error> {
        Ok(String::from_utf8_lossy(&self.run(arguments, operand, "")?).lines().next().map(str::to_owned))
    }

    /// The output of git. `arguments` are our own, split at spaces; `operand` may be any text.
    fn run(&self, arguments: &str, operand: Option<&str>, input: &str) -> Result<Vec<u8>, Error> {
        let failed = |why: String| Error::Unreadable(format!("{} cannot be read: {why}", self.root.display()));
        let root = self.root.canonicalize().map_err(|error| failed(format!("{error}; check the path")))?;
        let mut git = Command::new("git");
        git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).envs(ENVIRONMENT);
        // A folder that is no repository must not be taken for the one around it.
        git.current_dir(&root).env("GIT_CEILING_DIRECTORIES", root.parent().unwrap_or(&root));
        git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments.split_whitespace()).args(operand);
        git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);

        let output = block_on(SNAPSHOT_TIMEOUT, async {
            let mut child = git.spawn().map_err(|error| failed(format!("git cannot be run: {error}; install it")))?;
            let mut stdin = child.stdin.take().expect("it was piped");
            // If git stops reading, its status says why.
            let (_, output) =
                tokio::join!(async move { stdin.write_all(input.as_bytes()).await }, child.wait_with_output());
            output.map_err(|error| failed(error.to_string()))
        })?;
        match output.status.code() {
            Some(0) => Ok(output.stdout),
            Some(1) if arguments.contains("--quiet") => Ok(Vec::new()),
            _ => Err(failed(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
        }
    }
}
