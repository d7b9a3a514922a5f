//! The one reader of episodes from an evidence folder.
//!
//! It verifies each stream as it reads it, has the judge's index sort the records, and keeps them until their episode is
//! asked for. A finished folder is read once. A folder that is being written is read on from where the last reading
//! stopped, and each episode is handed over and forgotten when its sources have ended it.

mod free_space;
mod judgement;
mod spool;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::{IndexedParallelIterator, IntoParallelRefIterator, IntoParallelRefMutIterator, ParallelIterator};
use rustc_hash::FxHashMap;
use seamline_catalog::Catalog;
use seamline_evidence::keys::{MaskKey, PublicKey};
use seamline_evidence::log::{Cursor, Integrity, ReadError, Stream, StreamStatus};
use seamline_judge::episode::{Episode, KeptRecord, KnownTools, Period, RecordRef, StoredAnswer};
use seamline_judge::index::{EpisodeIndex, SliceId, SliceRef, StreamIndex};
use seamline_judge::{Judge, Verdict};

use self::spool::{Lines, Spool, Spooler};

/// Records beyond this many bytes wait for the judge in a temporary file.
const MOST_HELD: usize = 8 << 20;
/// How often a folder is read in a row, while its streams name others that were begun since it was listed.
const MOST_READINGS: usize = 4;
/// Traffic that nobody will ask for is dropped once it has been quiet for between this long and twice this long.
const IDLE_TIME: Duration = Duration::from_secs(300);

/// An evidence folder, read as far as it has been written.
pub struct EpisodeReader {
    folder: PathBuf,
    key: Option<MaskKey>,
    known: BTreeSet<PathBuf>,
    spool: Arc<Spool>,
    /// In the same order as the streams of `index`.
    streams: Vec<StreamReader>,
    index: EpisodeIndex,
    last_idle_search: Instant,
}

struct StreamReader {
    cursor: Cursor,
    kept: FxHashMap<SliceId, Lines>,
}

impl EpisodeReader {
    /// Reads `folder`. With `key`, a catalog's values can be masked as the evidence was. Unless `trusted` is empty,
    /// a stream signed by any other key counts as forged. Writers that are running get a moment to seal what they have.
    pub fn read(folder: &Path, key: Option<MaskKey>, trusted: Vec<PublicKey>) -> Result<Self, ReadError> {
        let mut reader = Self::read_without(&[], folder, key, trusted)?;
        reader.await_seals(0..reader.streams.len())?;
        Ok(reader)
    }

    /// The same at once, leaving out the streams in `unwanted`.
    pub fn read_without(
        unwanted: &[Stream],
        folder: &Path,
        key: Option<MaskKey>,
        trusted: Vec<PublicKey>,
    ) -> Result<Self, ReadError> {
        let mut reader = Self {
            folder: folder.to_owned(),
            key,
            known: unwanted.iter().map(|stream| stream.folder().to_owned()).collect(),
            spool: Spool::new(MOST_HELD),
            streams: Vec::new(),
            index: EpisodeIndex::new(trusted, unwanted.iter().map(Stream::name).collect()),
            last_idle_search: Instant::now(),
        };
        reader.refresh()?;
        Ok(reader)
    }

    /// Reads what has been written since the last reading.
    pub fn refresh(&mut self) -> Result<(), ReadError> {
        self.find_new_streams()?;
        self.read_on()?;
        for _ in 1..MOST_READINGS {
            if !self.index.misses_a_stream() || !self.find_new_streams()? {
                break;
            }
            self.read_on()?;
        }
        Ok(())
    }

    /// The ids of the episodes, the earliest first.
    pub fn ids(&self) -> Vec<&str> {
        self.index.ids()
    }

    /// The ids of the readings of each state that lost something while nobody began episodes.
    pub fn ids_of_readings(&self) -> Vec<&str> {
        self.index.ids_of_readings()
    }

    /// From now on, lists only the episodes that reach into `period`, and gives only their findings within it.
    pub fn focus_on(&mut self, period: Period) {
        self.index.focus_on(period);
    }

    /// The episode called `id`. If there is none, it has no sources.
    pub fn episode(&self, id: &str) -> Episode {
        self.episode_under(&Catalog::default(), id)
    }

    /// The same, with each call's effect and outcome read as `catalog` says.
    pub fn episode_under(&self, catalog: &Catalog, id: &str) -> Episode {
        self.index.episode(id, catalog, |at| match self.streams[at.stream].kept.get(&at.slice) {
            Some(lines) => lines.read(),
            None => Ok(Vec::new()),
        })
    }

    /// The verdicts on the episodes called `ids`, in that order, as far as they have been read.
    pub fn verdicts(&self, judge: &Judge<'_>, ids: &[&str]) -> Vec<Verdict> {
        ids.par_iter().map(|id| judge.verdict(&self.episode_under(judge.catalog(), id))).collect()
    }

    /// Reads on, and gives the verdict on each episode that all its sources have ended. Those are then forgotten.
    pub fn judge_ended(&mut self, judge: &Judge<'_>) -> Result<Vec<Verdict>, ReadError> {
        let seemed_over: Vec<_> =
            self.ids().into_iter().filter(|id| self.index.is_over(id)).map(str::to_owned).collect();
        // Streams are read one by one, so an episode can seem over before a slower stream shows its beginning.
        self.refresh()?;
        let ended: Vec<_> = seemed_over.iter().map(String::as_str).filter(|id| self.index.is_over(id)).collect();
        let verdicts = self.verdicts(judge, &ended);
        self.forget_judged(&ended);
        self.forget_idle(true);
        Ok(verdicts)
    }

    /// Gives the verdict on an episode that the caller has ended, once running writers have sealed it, and forgets it.
    ///
    /// A caller that asks in this way wants no other episodes, so those are dropped after they have been idle for a while.
    pub fn judge_one(&mut self, judge: &Judge<'_>, id: &str) -> Result<Verdict, ReadError> {
        self.judge_one_and(judge, id, |verdict, _| verdict)
    }

    /// The same, where `tell` gets the verdict while the episode can still be read.
    pub fn judge_one_and<T>(
        &mut self,
        judge: &Judge<'_>,
        id: &str,
        tell: impl FnOnce(Verdict, &Self) -> T,
    ) -> Result<T, ReadError> {
        self.await_seals(self.index.unsealed_streams(id))?;
        let told = tell(judge.verdict(&self.episode_under(judge.catalog(), id)), self);
        self.forget_judged(&[id]);
        self.forget_idle(false);
        Ok(told)
    }

    /// What reading showed of each stream.
    pub fn integrity(&self) -> impl Iterator<Item = &Integrity> {
        self.index.streams().iter().map(|stream| &stream.integrity)
    }

    /// The names of the streams' folders.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.known.iter().filter_map(|folder| folder.file_name()?.to_str())
    }

    /// The tools behind the relays.
    pub fn tools(&self) -> &KnownTools {
        self.index.tools()
    }

    /// Every answer, usable or not, that a model gave when it was shown what has this digest. The earliest is first.
    pub fn answers_to(&self, digest: &str) -> Vec<&(RecordRef, StoredAnswer)> {
        self.index.answers_to(digest)
    }

    /// Says whether there were any.
    fn find_new_streams(&mut self) -> Result<bool, ReadError> {
        let before = self.streams.len();
        for stream in Stream::all_in(&self.folder)? {
            if self.known.insert(stream.folder().to_owned()) {
                let cursor = stream.cursor();
                self.index.add_stream(cursor.integrity_so_far());
                self.streams.push(StreamReader { cursor, kept: FxHashMap::default() });
            }
        }
        Ok(self.streams.len() > before)
    }

    fn read_on(&mut self) -> Result<(), ReadError> {
        let streams = self.streams.par_iter_mut().zip(self.index.streams_mut());
        // The results are collected first, so that the error that is shown does not depend on the threads.
        let results: Vec<_> =
            streams.map(|(stream, index)| stream.read_on(index, &self.spool, self.key.as_ref())).collect();
        let too_late = self.index.update();
        self.drop_records(too_late);
        results.into_iter().collect()
    }

    /// Gives the running writers of the streams at `places` a moment to seal what they hold, and reads on.
    fn await_seals(&mut self, places: impl IntoIterator<Item = usize>) -> Result<(), ReadError> {
        let mut pending = Vec::new();
        for place in places {
            let stream = &self.index.streams()[place];
            if stream.is_live() && stream.integrity.unsealed > 0 {
                pending.push((self.streams[place].cursor.stream(), stream.integrity.records));
            }
        }
        if pending.is_empty() {
            return Ok(());
        }
        Stream::await_seals(&pending);
        self.refresh()
    }

    fn forget_judged(&mut self, ids: &[&str]) {
        let slices = self.index.forget_judged(ids);
        self.drop_records(slices);
    }

    fn forget_idle(&mut self, keep_episodes: bool) {
        if self.last_idle_search.elapsed() >= IDLE_TIME {
            self.last_idle_search = Instant::now();
            let slices = self.index.forget_idle(keep_episodes);
            self.drop_records(slices);
        }
    }

    fn drop_records(&mut self, slices: Vec<SliceRef>) {
        for at in slices {
            self.streams[at.stream].kept.remove(&at.slice);
        }
    }
}

impl StreamReader {
    fn read_on(&mut self, index: &mut StreamIndex, spool: &Arc<Spool>, key: Option<&MaskKey>) -> Result<(), ReadError> {
        let mut spooler = Spooler::new(spool);
        let integrity = self.cursor.advance(|line| {
            if let Some(slice) = index.add(&line, key) {
                spooler.push(self.kept.entry(slice).or_default(), |text| {
                    KeptRecord::write(&line.envelope, line.text, text)
                });
            }
        });
        spooler.flush();
        match integrity {
            // It was pruned. If it had not been read to its end, what was read of it breaks off.
            Err(_) if !self.cursor.stream().folder().exists() => {
                let known = &mut index.integrity;
                known.links.clear();
                if known.status == StreamStatus::Open {
                    known.status = if known.records == 0 { StreamStatus::Closed } else { StreamStatus::Crashed };
                }
            }
            integrity => index.integrity = integrity?,
        }
        Ok(())
    }
}
