//! Makes files and folders that only their owner can open. All that holds evidence, or quotes it, is made here.
//!
//! A umask would do the same for the whole process, but the agent's commands would inherit it.

use std::fs::{DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

const FILE_MODE: u32 = 0o600;
const FOLDER_MODE: u32 = 0o700;

/// Makes `folder` and any that are missing above it. One that is there already keeps its rights.
pub fn create_folders(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(FOLDER_MODE).create(folder)
}

/// Makes `folder`, and fails if it is there already.
pub fn create_new_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().mode(FOLDER_MODE).create(folder)
}

/// Opens an empty file, in place of any that is there.
pub fn create(path: &Path) -> io::Result<File> {
    let file = options().write(true).create(true).truncate(true).open(path)?;
    // An earlier file keeps its mode. A terminal, a pipe or another account's file is not ours to change.
    if file.metadata()?.is_file() {
        let _ = file.set_permissions(Permissions::from_mode(FILE_MODE));
    }
    Ok(file)
}

/// Opens a new file, and fails if there is one already.
pub fn create_new(path: &Path) -> io::Result<File> {
    options().write(true).create_new(true).open(path)
}

/// Opens a file to add to, and makes it if need be.
pub fn append_to(path: &Path) -> io::Result<File> {
    options().append(true).create(true).open(path)
}

/// Writes a whole file.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    create(path)?.write_all(content.as_ref())
}

/// Copies a file's content, and not its rights.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = File::open(from)?;
    io::copy(&mut source, &mut create(to)?).map(drop)
}

fn options() -> OpenOptions {
    let mut options = File::options();
    options.mode(FILE_MODE);
    options
}
