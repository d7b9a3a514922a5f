//! A socket between processes of one account on one machine, which they find by a name.
//!
//! On Linux it is an abstract socket, which goes when its process does. Elsewhere it is a file in `/tmp`, as a process
//! that was given no environment knows no other folder. Either way, each end checks whose the other end is.

use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::io::Errno;
use rustix::process::{Pid, geteuid, test_kill_process};
use tokio::net::{UnixListener, UnixStream};

const IS_A_FILE: bool = !cfg!(target_os = "linux");
const FOLDER: &str = "/tmp";
const PREFIX: &str = "seamline-socket-";

/// One connection.
pub type LocalStream = UnixStream;

/// Listens until it is dropped.
pub struct LocalListener {
    listener: UnixListener,
    address: PathBuf,
}

impl LocalListener {
    /// Listens under `name`, which is that of [this process](crate::process::Process::name).
    pub fn bind(name: &str) -> io::Result<Self> {
        if IS_A_FILE {
            remove_abandoned(Path::new(FOLDER));
        }
        let address = address(name);
        Ok(Self { listener: UnixListener::bind(&address)?, address })
    }

    /// The next connection from this account. Those from others are closed unread.
    pub async fn accept(&self) -> io::Result<LocalStream> {
        loop {
            let (stream, _) = self.listener.accept().await?;
            if is_own_account(&stream) {
                return Ok(stream);
            }
        }
    }
}

impl Drop for LocalListener {
    fn drop(&mut self) {
        if IS_A_FILE {
            let _ = fs::remove_file(&self.address);
        }
    }
}

/// Connects to the listener called `name`. It fails with `PermissionDenied` if that is another account's.
pub async fn connect(name: &str) -> io::Result<LocalStream> {
    let stream = UnixStream::connect(address(name)).await?;
    if is_own_account(&stream) { Ok(stream) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

fn address(name: &str) -> PathBuf {
    if IS_A_FILE { format!("{FOLDER}/{PREFIX}{name}").into() } else { format!("\0{PREFIX}{name}").into() }
}

fn is_own_account(stream: &UnixStream) -> bool {
    stream.peer_cred().is_ok_and(|peer| peer.uid() == geteuid().as_raw())
}

/// Removes the sockets of processes that were killed before they could do so.
fn remove_abandoned(folder: &Path) {
    let owner = |file: &str| Pid::from_raw(file.strip_prefix(PREFIX)?.split('-').next()?.parse().ok()?);
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if let Some(owner) = owner(&entry.file_name().to_string_lossy())
            && test_kill_process(owner) == Err(Errno::SRCH)
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_name_can_be_reached_only_while_its_listener_lives() {
        let name = format!("{}-test", std::process::id());
        let listener = LocalListener::bind(&name).unwrap();
        let (connected, accepted) = tokio::join!(connect(&name), listener.accept());
        assert!(connected.is_ok() && accepted.is_ok());

        drop(listener);
        assert!(!address(&name).exists());
        assert!(connect(&format!("{name}-other")).await.is_err());
    }

    #[test]
    fn only_the_sockets_of_dead_processes_are_removed() {
        let folder = std::env::temp_dir().join(format!("seamline-sockets-test-{}", std::process::id()));
        let files = [format!("{PREFIX}{}-1", i32::MAX), format!("{PREFIX}{}-1", std::process::id()), "other".into()];
        fs::create_dir_all(&folder).unwrap();
        for file in &files {
            fs::write(folder.join(file), "").unwrap();
        }

        remove_abandoned(&folder);

        let are_left = files.map(|file| folder.join(file).exists());
        fs::remove_dir_all(folder).unwrap();
        assert_eq!(are_left, [false, true, true]);
    }
}
