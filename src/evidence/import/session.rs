//! Puts together the files of one session: its own log, its subagents' logs, and those that it was forked from.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use jiff::Timestamp;
use seamline_core::json::Json;
use seamline_core::session::{ForkPoint, Header, LineFormat};
use walkdir::WalkDir;

use super::ImportError;
use super::file::{Line, LogFile, has_extension, name_of};
use super::survey::canonical;

/// How many lines of bookkeeping may come before the line by which a log is known.
const MOST_LINES_BEFORE_HEADER: usize = 1000;
/// Codex keeps its logs in folders named `YEAR/MONTH/DAY`.
const DATE_FOLDERS: usize = 3;

/// A log that has one JSON value a line.
#[derive(Clone)]
pub(super) struct SessionLog {
    pub file: LogFile,
    pub header: Header,
    /// When the log begins, in a form that sorts.
    pub start: String,
}

/// A session's log with those of its subagents, at any depth.
pub(super) struct Family {
    pub main: SessionLog,
    /// These are in the order in which they begin.
    pub subagents: Vec<SessionLog>,
}

/// All the logs that make one episode.
pub(super) struct Session {
    pub own: Family,
    /// The sessions whose history it shares, the earliest first, each with the place where the next was forked.
    pub ancestors: Vec<(Family, ForkPoint)>,
    /// Whether a session that it was forked from was not found.
    pub lacks_history: bool,
}

impl SessionLog {
    /// The log in `file`, if that is one.
    pub(super) fn open(file: &LogFile) -> Result<Option<Self>, ImportError> {
        let folder = file.folder();
        let mut lines = file.lines()?;
        for _ in 0..MOST_LINES_BEFORE_HEADER {
            let Some(line) = lines.next()? else { break };
            let Line::Whole(text) = line else { continue };
            let Some(line) = Json::parse(text) else { continue };
            if let Some(header) = Header::read(&line, file.stem(), name_of(&folder)) {
                let start = line.get("timestamp").or(line.get("startTime")).map(Json::to_text).unwrap_or_default();
                return Ok(Some(Self { file: file.clone(), header, start }));
            }
        }
        Ok(None)
    }

    /// Where the logs of its subagents and ancestors may be: each a folder, a depth, and how their names begin.
    fn neighbourhoods(&self) -> Vec<(PathBuf, usize, &'static str)> {
        let folder = self.file.folder();
        match self.header.format {
            LineFormat::ClaudeCode => {
                let mut own = vec![(folder.join(self.file.stem()), usize::MAX, "agent-")];
                if is_plain_name(&self.header.id) {
                    own.push((folder.join(&self.header.id), usize::MAX, "agent-"));
                }
                own.push((folder, 1, "agent-"));
                own
            }
            LineFormat::Codex => {
                let is_a_number = |path: &&Path| name_of(path).parse::<u16>().is_ok();
                let dated = folder.ancestors().take(DATE_FOLDERS).take_while(is_a_number).count();
                let root = folder.ancestors().nth(dated).unwrap_or(&folder);
                vec![(root.to_owned(), dated + 1, "rollout-")]
            }
            LineFormat::GeminiCli if is_plain_name(&self.header.id) => vec![(folder.join(&self.header.id), 1, "")],
            LineFormat::GeminiCli => Vec::new(),
        }
    }
}

impl Session {
    /// The session of one log. Only logs that were written since it began are opened, unless it is a fork.
    pub(super) fn of(log: SessionLog) -> Self {
        let began = log.start.parse::<Timestamp>().ok().filter(|_| log.header.forked_from.is_none());
        Index::new(with_neighbours(vec![log], began)).session(0)
    }

    /// The sessions that the `given` logs make. A subagent's log is a session only if its parent is not among them.
    pub(super) fn all_of(given: Vec<SessionLog>) -> Vec<Self> {
        let count = given.len();
        let index = Index::new(with_neighbours(given, None));
        let mut taken = HashSet::new();
        let mut sessions = Vec::new();
        // A parent begins before its subagents, so it takes them before they could be taken for sessions.
        let mut order: Vec<_> = (0..count).collect();
        order.sort_by_key(|&log| (index.logs[log].header.parent.is_some(), &index.logs[log].start));
        for log in order {
            if !taken.contains(&log) {
                taken.extend(index.descendants(log));
                sessions.push(index.session(log));
            }
        }
        sessions
    }
}

/// Logs, which are known by their place in `logs`.
struct Index {
    logs: Vec<SessionLog>,
    with_id: HashMap<String, Vec<usize>>,
    with_parent: HashMap<String, Vec<usize>>,
}

impl Index {
    fn new(logs: Vec<SessionLog>) -> Self {
        let mut index = Self { logs, with_id: HashMap::new(), with_parent: HashMap::new() };
        for (place, log) in index.logs.iter().enumerate() {
            index.with_id.entry(log.header.id.clone()).or_default().push(place);
            if let Some(parent) = &log.header.parent {
                index.with_parent.entry(parent.clone()).or_default().push(place);
            }
        }
        index
    }

    fn session(&self, log: usize) -> Session {
        let mut session = Session { own: self.family(log), ancestors: Vec::new(), lacks_history: false };
        let mut chain = vec![log];
        let mut latest = &self.logs[log];
        while let Some(point) = &latest.header.forked_from {
            let mut candidates = self.with_id.get(&point.id).into_iter().flatten();
            let Some(&ancestor) =
                candidates.rfind(|&&other| !chain.contains(&other) && self.logs[other].start <= latest.start)
            else {
                session.lacks_history = true;
                break;
            };
            chain.push(ancestor);
            session.ancestors.insert(0, (self.family(ancestor), point.clone()));
            latest = &self.logs[ancestor];
        }
        session
    }

    fn family(&self, log: usize) -> Family {
        let mut subagents: Vec<_> = self.descendants(log).into_iter().map(|log| self.logs[log].clone()).collect();
        // There may be copies of a subagent's log, of which the one nearest to the session's own is taken.
        let folder = self.logs[log].file.folder();
        subagents.sort_by_cached_key(|subagent| {
            let shared = subagent.file.folder().iter().zip(&folder).take_while(|(one, other)| one == other).count();
            (subagent.start.clone(), subagent.header.id.clone(), Reverse(shared))
        });
        subagents.dedup_by(|one, other| one.header == other.header && one.start == other.start);
        Family { main: self.logs[log].clone(), subagents }
    }

    fn descendants(&self, root: usize) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        let mut parents = vec![root];
        while let Some(parent) = parents.pop() {
            let children = self.with_parent.get(&self.logs[parent].header.id).into_iter().flatten();
            parents.extend(children.filter(|&&child| child != root && found.insert(child)));
        }
        found
    }
}

/// `logs`, followed by the other logs in their neighbourhoods, less those last written before `since`. One that cannot
/// be read is missed when it is needed.
fn with_neighbours(mut logs: Vec<SessionLog>, since: Option<Timestamp>) -> Vec<SessionLog> {
    let is_old = |path: &Path| {
        let written = || path.metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok();
        since.is_some_and(|since| written().is_some_and(|time| time.as_secs() < since.as_second().max(0) as u64))
    };
    let mut seen: HashSet<_> = logs.iter().map(|log| canonical(&log.file.path)).collect();
    let neighbourhoods: BTreeSet<_> = logs.iter().flat_map(SessionLog::neighbourhoods).collect();
    for (folder, depth, prefix) in neighbourhoods {
        for entry in WalkDir::new(folder).max_depth(depth).sort_by_file_name().into_iter().flatten() {
            let path = entry.path();
            let may_be_a_log = name_of(path).starts_with(prefix) && has_extension(path, &["jsonl", "zst"]);
            if may_be_a_log && !is_old(path) && path.is_file() && seen.insert(canonical(path)) {
                logs.extend(LogFile::new(path).and_then(|file| SessionLog::open(&file)).ok().flatten());
            }
        }
    }
    logs
}

/// Whether an id from a log can stand as the name of a folder, and lead nowhere else.
fn is_plain_name(id: &str) -> bool {
    id.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '-' | '_'))
}
