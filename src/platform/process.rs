//! Tells a process which others it was started from. Linux has that in `/proc`, and other systems tell it through `ps`.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

/// Process ids are reused, so a walk up the tree could otherwise go round for ever.
const MOST_ANCESTORS: usize = 256;

/// A running process.
pub struct Process {
    id: u32,
    parent: u32,
    /// When it started, in letters and digits that only serve to compare.
    started: String,
}

impl Process {
    /// This process, unless the system hides it.
    pub fn own() -> Option<Self> {
        Self::read(std::process::id())
    }

    /// This process's parent, that one's parent, and so on.
    pub fn ancestors() -> impl Iterator<Item = Self> {
        std::iter::successors(Self::own(), |child| Self::read(child.parent)).skip(1).take(MOST_ANCESTORS)
    }

    /// Its id and the time of its start. Unlike the id alone, no later process has the same.
    pub fn name(&self) -> String {
        format!("{}-{}", self.id, self.started)
    }

    /// The value that `name` had when the process started, if this account may see that. The value must have no space.
    pub fn variable(&self, name: &str) -> Option<String> {
        let (environment, separator) = if cfg!(target_os = "linux") {
            (String::from_utf8_lossy(&fs::read(format!("/proc/{}/environ", self.id)).ok()?).into_owned(), '\0')
        } else {
            (ps(self.id, &["eww", "-o", "command="])?, ' ')
        };
        // `ps` prints the arguments before the environment, and they may look like variables.
        let value = environment.rsplit(separator).find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='))?;
        Some(value.trim().to_owned())
    }

    fn read(id: u32) -> Option<Self> {
        if cfg!(target_os = "linux") {
            let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
            let stat = String::from_utf8_lossy(&stat);
            // The program's name stands in brackets before these fields, and may hold any character.
            let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
            Some(Self { id, parent: fields.get(1)?.parse().ok()?, started: fields.get(19)?.to_string() })
        } else {
            let line = ps(id, &["-o", "ppid=", "-o", "lstart="])?;
            let (parent, started) = line.trim().split_once(' ')?;
            let started = started.chars().filter(char::is_ascii_alphanumeric).collect();
            Some(Self { id, parent: parent.parse().ok()?, started })
        }
    }
}

/// What `ps` prints of one process. It gets no environment, so that no locale or time zone changes the text.
fn ps(id: u32, arguments: &[&str]) -> Option<String> {
    if id == 0 {
        return None;
    }
    let mut command = Command::new("/bin/ps");
    let output =
        command.args(arguments).args(["-p", &id.to_string()]).env_clear().stdin(Stdio::null()).output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The processor time that the processes below this one have used. It is zero on a system with no `/proc`.
pub fn processor_time_of_descendants() -> Duration {
    // Linux counts in hundredths of a second, whatever its clock.
    const TICK_MS: u64 = 10;
    let mut others = Vec::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Ok(id) = entry.file_name().to_string_lossy().parse::<u64>() else { continue };
        let stat = fs::read_to_string(entry.path().join("stat")).unwrap_or_default();
        let after_name = stat.rsplit(')').next().unwrap_or_default();
        let fields: Vec<u64> = after_name.split_whitespace().map(|field| field.parse().unwrap_or(0)).collect();
        if let (Some(&parent), Some(times)) = (fields.get(1), fields.get(11..15)) {
            others.push((id, parent, times.iter().sum::<u64>()));
        }
    }
    let mut parents = vec![u64::from(std::process::id())];
    let mut ticks = 0;
    while let Some(next) = parents.pop() {
        for (id, _, used) in others.extract_if(.., |(_, parent, _)| *parent == next) {
            parents.push(id);
            ticks += used;
        }
    }
    Duration::from_millis(ticks * TICK_MS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_knows_its_parent_and_the_variables_that_it_started_with() {
        let own = Process::own().unwrap();
        assert_eq!(Process::ancestors().next().unwrap().id, std::os::unix::process::parent_id());
        assert_eq!(own.name(), Process::own().unwrap().name());
        assert_eq!(own.variable("CARGO_PKG_NAME").as_deref(), Some("seamline-platform"));
        assert_eq!(own.variable("CARGO_PKG"), None);
    }
}
