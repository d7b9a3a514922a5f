//! Deletes the oldest streams of a folder, and signs notes so that the rest still verifies.
//!
//! The notes are written first, and each stream is hidden by one rename before its files go. So the folder verifies at
//! every moment, also after a crash.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;

use super::{Integrity, Missing, Note, ReadError, Retention, Stream, Usage, draft};
use crate::keys::SigningKey;

/// So many of a deleted stream's latest episodes are noted as parted even if they have no later record, since a
/// conversation can be taken up again.
const MOST_RESUMABLE: usize = 256;
/// What follows the drafts' prefix in the name of a stream that is being deleted. No source's name begins so.
const DOOMED: &str = "-pruned-";

/// One pass over a folder.
pub struct Pruning<'a> {
    /// The evidence folder.
    pub folder: &'a Path,
    /// What is to be kept.
    pub retention: Retention,
    /// The time from which ages are counted.
    pub now: SystemTime,
    /// Signs the notes.
    pub key: &'a SigningKey,
    /// Nothing is changed, and the result says what would be.
    pub is_dry_run: bool,
}

/// What one pass did.
#[derive(Debug, Default, Serialize)]
pub struct Pruned {
    /// The ids of the streams that were deleted.
    pub deleted: Vec<String>,
    /// Their size.
    pub freed_bytes: u64,
    /// The size of the others.
    pub kept_bytes: u64,
    /// How many streams are still being written, and so cannot be deleted.
    pub live: usize,
    /// Why any that are past a limit were kept.
    pub problems: Vec<String>,
}

/// Why a pass broke off.
#[derive(Debug, thiserror::Error)]
pub enum PruneError {
    /// The evidence cannot be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// A note could not be written, or a stream not deleted.
    #[error("cannot prune {}: {}; check the folder's rights and free space", .0.display(), .1)]
    Io(PathBuf, io::Error),
}

/// What reading a stream showed.
struct Contents<'a> {
    usage: &'a Usage,
    integrity: Integrity,
    source: String,
    /// Its episodes and traces, each with the number of its last record unless that ended it.
    names: HashMap<String, Option<u64>>,
}

impl Pruning<'_> {
    /// Deletes the streams that are past a limit. `objection` says why one must stay all the same.
    pub fn run(&self, mut objection: impl FnMut(&Stream) -> Option<String>) -> Result<Pruned, PruneError> {
        let lock = File::open(self.folder).map_err(|cause| ReadError::Io { path: self.folder.to_owned(), cause })?;
        lock.lock().map_err(at(self.folder))?;
        let all = Usage::all_in(self.folder)?;
        let mut pruned = Pruned {
            kept_bytes: all.iter().map(|usage| usage.bytes).sum(),
            live: all.iter().filter(|usage| usage.is_live).count(),
            ..Pruned::default()
        };
        let mut expired = HashSet::new();
        for usage in self.retention.expired(&all, self.now) {
            match objection(&usage.stream) {
                Some(why) => pruned.problems.push(format!("stream {} is kept: {why}", usage.stream.name())),
                None => expired.extend([usage.stream.folder()]),
            }
        }
        if expired.is_empty() {
            return Ok(pruned);
        }

        let contents = all.iter().map(Contents::of).collect::<Result<Vec<_>, _>>()?;
        let missing = Missing::among(contents.iter().map(|contents| &contents.integrity), &[self.key.public()]);
        let (doomed, kept): (Vec<_>, Vec<_>) = contents.iter().partition(|contents| {
            if !expired.contains(contents.usage.stream.folder()) {
                return false;
            }
            let damage = contents.sign_of_damage(&missing);
            pruned.problems.extend(damage.iter().map(|why| format!("stream {} is kept: {why}", contents.id())));
            damage.is_none()
        });
        pruned.deleted = doomed.iter().map(|contents| contents.id().to_owned()).collect();
        pruned.freed_bytes = doomed.iter().map(|contents| contents.usage.bytes).sum();
        pruned.kept_bytes -= pruned.freed_bytes;
        if self.is_dry_run || doomed.is_empty() {
            return Ok(pruned);
        }

        for contents in &kept {
            self.add_note(contents, &doomed, &missing)?;
        }
        self.delete(&doomed)?;
        // A stream that was begun meanwhile may name the deleted ones too.
        for usage in Usage::all_in(self.folder)? {
            if all.iter().all(|known| known.stream.folder() != usage.stream.folder()) {
                self.add_note(&Contents::of(&usage)?, &doomed, &missing)?;
            }
        }
        Ok(pruned)
    }

    /// Notes beside `kept` which of the streams that it names are gone, and which of its episodes had records in them.
    fn add_note(&self, kept: &Contents<'_>, doomed: &[&Contents<'_>], missing: &[Missing]) -> Result<(), PruneError> {
        let is_live = kept.usage.is_live;
        // A live stream will name more when it closes.
        let mut absent: BTreeSet<_> =
            doomed.iter().map(|gone| gone.id()).filter(|id| is_live || kept.links_to(id)).collect();
        // The only note that excuses an earlier loss may be about to go.
        absent.extend(
            missing.iter().filter(|lost| lost.excused && kept.links_to(&lost.stream)).map(|lost| &*lost.stream),
        );
        absent.retain(|id| !self.notes_of(kept).any(|note| note.excuses(id)));

        let mut parted = BTreeSet::new();
        for gone in doomed {
            let parted_earlier = self.notes_of(gone).flat_map(Note::parted);
            parted.extend(gone.names.keys().chain(parted_earlier).filter(|name| kept.names.contains_key(*name)));
            if is_live && gone.source == kept.source {
                parted.extend(gone.resumable());
            }
        }
        if absent.is_empty() && parted.is_empty() {
            return Ok(());
        }
        let (folder, absent) = (kept.usage.stream.folder(), absent.into_iter().map(str::to_owned).collect());
        Note::add_with(folder, kept.id(), Some(absent), parted.into_iter().cloned().collect(), self.key)
            .map_err(at(folder))
    }

    fn notes_of<'c>(&self, contents: &'c Contents<'_>) -> impl Iterator<Item = &'c Note> + use<'c> {
        let trusted = [self.key.public()];
        contents.integrity.notes.iter().filter(move |note| note.is_trusted(&trusted))
    }

    fn delete(&self, doomed: &[&Contents<'_>]) -> Result<(), PruneError> {
        // Doomed streams name each other, so each needs a note for as long as it outlasts the others.
        let ids: Vec<_> = doomed.iter().map(|contents| contents.id().to_owned()).collect();
        for contents in doomed {
            let absent = ids.iter().filter(|id| contents.links_to(id)).cloned().collect();
            let folder = contents.usage.stream.folder();
            Note::add(folder, contents.id(), Some(absent), self.key).map_err(at(folder))?;
        }
        let hidden = format!("{}{DOOMED}", draft::PREFIX);
        for stream in doomed.iter().map(|contents| &contents.usage.stream) {
            let to = self.folder.join(format!("{hidden}{}", hex::encode(crate::keys::random::<8>())));
            fs::rename(stream.folder(), to).map_err(at(stream.folder()))?;
        }
        // This also removes what a pass that was killed has left.
        for entry in fs::read_dir(self.folder).map_err(at(self.folder))?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(&hidden) {
                fs::remove_dir_all(entry.path()).map_err(at(&entry.path()))?;
            }
        }
        Ok(())
    }
}

impl<'a> Contents<'a> {
    fn of(usage: &'a Usage) -> Result<Self, ReadError> {
        let (mut source, mut names) = (String::new(), HashMap::new());
        let integrity = usage.stream.cursor().advance(|line| {
            let record = line.envelope;
            if source.is_empty() {
                source = record.source.to_string();
            }
            let last = if record.kind == "end" { None } else { Some(record.seq) };
            names.extend(record.trace_id().map(|trace| (trace, None)));
            names.extend(record.episode.map(|episode| (episode.into_owned(), last)));
        })?;
        Ok(Self { usage, integrity, source, names })
    }

    fn id(&self) -> &str {
        &self.integrity.stream
    }

    fn links_to(&self, id: &str) -> bool {
        self.integrity.links.iter().any(|link| link.stream == id)
    }

    /// The damage that nothing might show any longer if this stream were deleted.
    fn sign_of_damage(&self, missing: &[Missing]) -> Option<String> {
        if let Some(problem) = &self.integrity.problem {
            return Some(format!("it was tampered with ({problem}); move it out, and run `seamline log forget`"));
        }
        let is_shown_here =
            |lost: &&Missing| !lost.excused && (self.links_to(&lost.stream) || lost.stream == self.id());
        missing.iter().find(is_shown_here).map(Missing::to_string)
    }

    /// The latest of its episodes that nobody ended.
    fn resumable(&self) -> impl Iterator<Item = &String> {
        let by_recency: BTreeSet<_> = self.names.iter().filter_map(|(name, last)| Some(((*last)?, name))).collect();
        by_recency.into_iter().rev().take(MOST_RESUMABLE).map(|(_, name)| name)
    }
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> PruneError {
    |cause| PruneError::Io(path.to_owned(), cause)
}
