//! Lists and describes files, following no link and opening nothing but regular files.

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use seamline_core::json::Json;

use crate::Error;
use crate::hash::Hasher;
use crate::scan::{Object, object};

const MAX_FILES: usize = 1_000_000;
/// The largest file whose text is recorded, in bytes.
const MAX_TEXT: u64 = 64 << 10;

/// The sorted paths, from `root`, of all that is not a folder. A folder that is skipped is not entered.
pub(crate) fn list(root: &Path, skip: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        let place = root.join(&folder);
        let Some(entries) = unless_gone(&place, fs::read_dir(&place))? else { continue };
        for entry in entries {
            let named = entry.and_then(|entry| Ok((folder.join(entry.file_name()), entry.file_type()?)));
            match unless_gone(&place, named)?.filter(|(path, _)| !skip(path)) {
                Some((path, kind)) if kind.is_dir() => folders.push(path),
                Some((path, _)) => files.push(path),
                None => {}
            }
        }
        if files.len() > MAX_FILES {
            let root = root.display();
            return Err(Error::Unreadable(format!("{root} has over {MAX_FILES} files; list some under `ignore`")));
        }
    }
    files.sort_unstable();
    Ok(files)
}

/// The row for the file at `path` under `root`. `None` if the file has gone since it was listed.
pub(crate) fn describe(root: &Path, path: &Path, hasher: &Hasher) -> Result<Option<Object>, Error> {
    let place = root.join(path);
    let mut file = unless_gone(&place, inspect(&place, hasher))?;
    if let Some(file) = &mut file {
        file.insert("path".into(), text(path));
    }
    Ok(file)
}

fn inspect(place: &Path, hasher: &Hasher) -> io::Result<Object> {
    let metadata = fs::symlink_metadata(place)?;
    if metadata.is_symlink() {
        return Ok(object([("link", text(&fs::read_link(place)?))]));
    }
    if !metadata.is_file() {
        return Ok(object([("special", Json::Bool(true))]));
    }
    // The flags guard against a link or a pipe that has taken the file's place since we looked.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut content = File::from(rustix::fs::open(place, flags, Mode::empty())?);
    let mut head = Vec::new();
    content.by_ref().take(MAX_TEXT + 1).read_to_end(&mut head)?;
    let (size, digest) = hasher.stream(head.chain(BufReader::new(content)))?;

    let mut file = object([("size", Json::Number(size.into())), ("digest", Json::String(digest))]);
    if size <= MAX_TEXT
        && let Ok(text) = String::from_utf8(head)
        && !text.contains('\0')
    {
        file.insert("text".into(), Json::String(text));
    }
    if metadata.permissions().mode() & 0o100 != 0 {
        file.insert("executable".into(), Json::Bool(true));
    }
    Ok(file)
}

fn text(path: &Path) -> Json {
    Json::String(path.to_string_lossy().into_owned())
}

/// Turns "not found" into `None`, since files come and go during a read. Any other failure could hide changes, so it
/// stays an error.
fn unless_gone<T>(place: &Path, result: io::Result<T>) -> Result<Option<T>, Error> {
    match result {
        Ok(found) => Ok(Some(found)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(Error::Unreadable(format!(
            "{} cannot be read: {error}; put that right, or list it under `ignore`",
            place.display()
        ))),
    }
}
