//! Tells a process which others it was started from. Linux has that in `/proc`, and other systems tell it through `ps`.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

const HAS_PROC: bool = cfg!(target_os = "linux");
/// The arguments with which `ps` lists each process's [`Usage`].
const EVERY_USAGE: [&str; 7] = ["-A", "-o", "pid=", "-o", "ppid=", "-o", "time="];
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
        if !HAS_PROC {
            return self.variable_by_ps(name);
        }
        let environment = fs::read(format!("/proc/{}/environ", self.id)).ok()?;
        value_of(name, &String::from_utf8_lossy(&environment), '\0')
    }

    fn variable_by_ps(&self, name: &str) -> Option<String> {
        value_of(name, &ps(&["eww", "-o", "command=", "-p", &self.id.to_string()])?, ' ')
    }

    fn read(id: u32) -> Option<Self> {
        if !HAS_PROC {
            return Self::read_by_ps(id);
        }
        let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The program's name stands in brackets before these fields, and may hold any character.
        let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        Some(Self { id, parent: fields.get(1)?.parse().ok()?, started: fields.get(19)?.to_string() })
    }

    fn read_by_ps(id: u32) -> Option<Self> {
        if id == 0 {
            return None;
        }
        let line = ps(&["-o", "ppid=", "-o", "lstart=", "-p", &id.to_string()])?;
        let (parent, started) = line.trim().split_once(' ')?;
        let started = started.chars().filter(char::is_ascii_alphanumeric).collect();
        Some(Self { id, parent: parent.parse().ok()?, started })
    }
}

fn value_of(name: &str, environment: &str, separator: char) -> Option<String> {
    // `ps` prints the arguments before the environment, and they may look like variables.
    let value = environment.rsplit(separator).find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='))?;
    Some(value.trim().to_owned())
}

/// What `ps` prints. It gets no environment, so that no locale or time zone changes the text.
fn ps(arguments: &[&str]) -> Option<String> {
    let output = Command::new("/bin/ps").args(arguments).env_clear().stdin(Stdio::null()).output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The processor time that one process has used.
struct Usage {
    id: u64,
    parent: u64,
    time: Duration,
}

/// The processor time that the processes below this one have used.
pub fn processor_time_of_descendants() -> Duration {
    let usages = if HAS_PROC { usages_in_proc() } else { usages_in(&ps(&EVERY_USAGE).unwrap_or_default()) };
    time_below(std::process::id().into(), usages)
}

fn time_below(ancestor: u64, mut others: Vec<Usage>) -> Duration {
    let mut parents = vec![ancestor];
    let mut time = Duration::ZERO;
    while let Some(next) = parents.pop() {
        for child in others.extract_if(.., |other| other.parent == next) {
            parents.push(child.id);
            time += child.time;
        }
    }
    time
}

fn usages_in_proc() -> Vec<Usage> {
    // Linux counts in hundredths of a second, whatever its clock.
    const TICK_MS: u64 = 10;
    let mut usages = Vec::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Ok(id) = entry.file_name().to_string_lossy().parse::<u64>() else { continue };
        let stat = fs::read_to_string(entry.path().join("stat")).unwrap_or_default();
        let after_name = stat.rsplit(')').next().unwrap_or_default();
        let fields: Vec<u64> = after_name.split_whitespace().map(|field| field.parse().unwrap_or(0)).collect();
        if let (Some(&parent), Some(ticks)) = (fields.get(1), fields.get(11..15)) {
            usages.push(Usage { id, parent, time: Duration::from_millis(ticks.iter().sum::<u64>() * TICK_MS) });
        }
    }
    usages
}

/// Reads what `ps` prints for [`EVERY_USAGE`]. A time is such as `1:02.50` or `00:01:02`.
fn usages_in(listing: &str) -> Vec<Usage> {
    let read = |line: &str| {
        let mut words = line.split_whitespace();
        let (id, parent) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        let seconds =
            words.next()?.split(':').try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()?))?;
        Some(Usage { id, parent, time: Duration::try_from_secs_f64(seconds).ok()? })
    };
    listing.lines().filter_map(read).collect()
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

    #[test]
    fn ps_tells_the_same() {
        let (id, parent) = (std::process::id(), std::os::unix::process::parent_id());
        let own = Process::read_by_ps(id).unwrap();
        assert_eq!(own.parent, parent);
        assert_eq!(own.variable_by_ps("CARGO_PKG_NAME").as_deref(), Some("seamline-platform"));
        assert_eq!(own.variable_by_ps("CARGO_PKG"), None);
        let usages = usages_in(&ps(&EVERY_USAGE).unwrap());
        assert!(usages.iter().any(|usage| (usage.id, usage.parent) == (id.into(), parent.into())));
    }

    #[test]
    fn only_the_time_of_descendants_is_summed() {
        let listing = "  1  0 9:00.00\n  7  1 5:00.00\n 12  9 0:00.25\n  9  7 61:02.50\n 13  1 0:04.00\n";
        assert_eq!(time_below(7, usages_in(listing)), Duration::from_millis(3_662_750));
    }
}
