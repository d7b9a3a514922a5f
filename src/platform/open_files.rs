//! The limit on open files, and the path that an open file has.

use std::os::fd::AsFd;
use std::path::PathBuf;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The most that Linux allows unless it is told otherwise, and more than macOS does.
const MOST_FILES: u64 = 1 << 20;

/// Lets the process open as many files as the system allows.
///
/// A relayed connection takes two descriptors, and the usual soft limit is 1024 on Linux and 256 on macOS. If the limit
/// cannot be raised, fewer connections are served.
pub(crate) fn raise_limit() {
    raise(getrlimit(Resource::Nofile), |limit| setrlimit(Resource::Nofile, limit).is_ok());
}

/// macOS says that there is no hard limit, and yet refuses a soft one above a ceiling of its own. So a limit that is
/// refused is halved.
fn raise(limit: Rlimit, mut set: impl FnMut(Rlimit) -> bool) {
    let Some(current) = limit.current else { return };
    let mut wanted = limit.maximum.unwrap_or(MOST_FILES);
    while wanted > current && !set(Rlimit { current: Some(wanted), ..limit }) {
        wanted /= 2;
    }
}

/// The real path of the regular file that `file` has open. A pipe or a terminal has none.
pub fn path_of(file: impl AsFd) -> Option<PathBuf> {
    // On macOS, the entries of `/dev/fd` are not links.
    #[cfg(target_vendor = "apple")]
    let path = {
        use std::os::unix::ffi::OsStringExt;
        PathBuf::from(std::ffi::OsString::from_vec(rustix::fs::getpath(file).ok()?.into_bytes()))
    };
    #[cfg(not(target_vendor = "apple"))]
    let path = {
        use std::os::fd::AsRawFd;
        std::fs::canonicalize(format!("/dev/fd/{}", file.as_fd().as_raw_fd())).ok()?
    };
    path.is_file().then_some(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The soft limit afterwards, on a system that refuses any above `ceiling`.
    fn raised(current: u64, maximum: Option<u64>, ceiling: u64) -> u64 {
        let mut now = current;
        raise(Rlimit { current: Some(current), maximum }, |limit| {
            assert_eq!(limit.maximum, maximum);
            limit.current.filter(|wanted| *wanted <= ceiling).inspect(|wanted| now = *wanted).is_some()
        });
        now
    }

    #[test]
    fn the_limit_rises_as_far_as_the_system_lets_it_and_never_falls() {
        assert_eq!(raised(1024, Some(524_288), 524_288), 524_288);
        assert_eq!(raised(256, None, 10_240), 8192);
        assert_eq!(raised(10_000, None, 10_240), 10_000);
    }

    #[test]
    fn an_open_file_has_a_path_and_a_pipe_has_none() {
        let path = std::env::current_exe().unwrap().canonicalize().unwrap();
        assert_eq!(path_of(std::fs::File::open(&path).unwrap()), Some(path));
        assert_eq!(path_of(std::io::pipe().unwrap().0), None);
    }
}
