//! Runs git in one repository.
//!
//! The agent can write the repository's configuration, which can name programs to run. So we use only commands that
//! read objects and names, switch off each thing that they might start, and read the working tree ourselves.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use seamline_core::json::Json;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::{Error, SNAPSHOT_TIMEOUT, block_on};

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

/// The observed repository, or one inside its working tree.
pub(super) struct Repository {
    /// The repository's absolute path, with no link in it.
    pub place: PathBuf,
    /// The repository's path from the outermost one. The outermost one's is empty.
    pub folder: PathBuf,
}

impl Repository {
    pub(super) fn open(outermost: &Path, folder: &Path) -> Result<Self, Error> {
        let missing =
            |error| Error::Unreadable(format!("{} cannot be read: {error}; check the path", outermost.display()));
        Ok(Self { place: outermost.join(folder).canonicalize().map_err(missing)?, folder: folder.to_owned() })
    }

    /// Whether `path` is a folder with a `.git` of its own, and is reached through no link.
    pub(crate) fn holds_repository_at(&self, path: &Path) -> bool {
        let inner = self.place.join(path);
        inner != self.place && inner.join(".git").exists() && inner.canonicalize().is_ok_and(|real| real == inner)
    }

    /// The name of a ref or a setting, such as `HEAD`, or `lib:HEAD` in the inner repository `lib`.
    pub(crate) fn qualified(&self, name: &str) -> Json {
        if self.is_outermost() { name.into() } else { Json::String(format!("{}:{name}", self.folder.display())) }
    }

    pub(crate) fn is_outermost(&self) -> bool {
        self.folder.as_os_str().is_empty()
    }

    /// The output of a command that ends each path with a NUL.
    pub(super) fn paths(&self, arguments: &str) -> Result<Vec<PathBuf>, Error> {
        let listed = self.run(arguments, None, "")?;
        let paths = listed.split(|&byte| byte == 0).filter(|path| !path.is_empty());
        Ok(paths.map(|path| OsStr::from_bytes(path).into()).collect())
    }

    /// The id of the object that `revision` names, if there is one.
    pub(super) fn resolve(&self, revision: &str) -> Result<Option<String>, Error> {
        self.line("rev-parse --quiet --verify --end-of-options", Some(revision))
    }

    /// The first line of what [`run`](Self::run) returns.
    pub(super) fn line(&self, arguments: &str, operand: Option<&str>) -> Result<Option<String>, Error> {
        Ok(String::from_utf8_lossy(&self.run(arguments, operand, "")?).lines().next().map(str::to_owned))
    }

    /// The output of git. `arguments` are our own, split at spaces; `operand` may be any text.
    pub(super) fn run(&self, arguments: &str, operand: Option<&str>, input: &str) -> Result<Vec<u8>, Error> {
        let root = &self.place;
        let failed = |why: String| Error::Unreadable(format!("{} cannot be read: {why}", root.display()));
        let mut git = Command::new("git");
        git.env_clear().envs(ENVIRONMENT);
        if let Some(path) = std::env::var_os("PATH") {
            git.env("PATH", path);
        }
        // A folder that is no repository must not be taken for the one around it.
        git.current_dir(root).env("GIT_CEILING_DIRECTORIES", root.parent().unwrap_or(root));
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
