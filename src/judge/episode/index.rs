//! An evidence folder, read and sorted by episode.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::{IntoParallelRefMutIterator, ParallelIterator};
use seamline_catalog::Catalog;
use seamline_evidence::keys::{MaskKey, PublicKey};
use seamline_evidence::log::{Cursor, Integrity, ReadError, Status, Stream};

use super::filing::{Listing, News, Share, StreamIndex};
use super::spool::{Lines, Spool, Spooler};
use super::survey::Survey;
use super::{Episode, Source, assemble, coverage};

/// Records beyond this wait for the judge in a temporary file.
const MOST_HELD: usize = 16 << 20;
/// How often a folder is read in a row, while its streams name others that were begun since it was listed.
const MOST_READINGS: usize = 4;

/// An evidence folder. It can be brought up to date while its streams grow.
pub struct Evidence {
    folder: PathBuf,
    key: Option<MaskKey>,
    pub(super) trusted: Vec<PublicKey>,
    known: BTreeSet<PathBuf>,
    /// The names of the streams that are there, and are left unread.
    pub(super) unread: HashSet<String>,
    spool: Arc<Spool>,
    pub(super) streams: Vec<Filed>,
    /// For each episode, its streams and its share in each.
    episodes: HashMap<Arc<str>, Vec<(usize, usize)>>,
    /// The named episode that used each trace, or `None` if several did.
    traces: HashMap<Arc<str>, Option<Arc<str>>>,
    /// For each relay, the tools that it fronts, and what its listings say of them.
    tools: BTreeMap<String, HashMap<String, Listing>>,
    pub(super) survey: Survey,
}

pub(super) struct Filed {
    cursor: Cursor,
    pub integrity: Integrity,
    pub filing: StreamIndex,
}

/// One stream's part of an episode.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub source: &'a Arc<Source>,
    pub stream: &'a Filed,
    pub share: &'a Share,
}

impl Evidence {
    /// Reads `folder`. With `key`, a catalog's values can be masked as the evidence was. Unless `trusted` is empty,
    /// a stream signed by any other key counts as forged. Writers that are running get a moment to seal what they have.
    pub fn read(folder: &Path, key: Option<MaskKey>, trusted: Vec<PublicKey>) -> Result<Self, ReadError> {
        let mut evidence = Self::read_without(&[], folder, key, trusted)?;
        if await_seals(evidence.streams.iter()) {
            evidence.refresh()?;
        }
        Ok(evidence)
    }

    /// The same at once, leaving out the streams in `unwanted`.
    pub fn read_without(
        unwanted: &[Stream],
        folder: &Path,
        key: Option<MaskKey>,
        trusted: Vec<PublicKey>,
    ) -> Result<Self, ReadError> {
        let mut evidence = Self {
            folder: folder.to_owned(),
            key,
            trusted,
            known: unwanted.iter().map(|stream| stream.folder().to_owned()).collect(),
            unread: unwanted.iter().map(Stream::name).collect(),
            spool: Spool::new(MOST_HELD),
            streams: Vec::new(),
            episodes: HashMap::new(),
            traces: HashMap::new(),
            tools: BTreeMap::new(),
            survey: Survey::default(),
        };
        evidence.refresh()?;
        Ok(evidence)
    }

    /// Reads what has been written since.
    pub fn refresh(&mut self) -> Result<(), ReadError> {
        self.find_new_streams()?;
        self.read_on()?;
        for _ in 1..MOST_READINGS {
            if self.survey.missing.iter().all(|missing| missing.excused) || !self.find_new_streams()? {
                break;
            }
            self.read_on()?;
        }
        Ok(())
    }

    /// Gives running writers a moment to seal what they hold of the episode `id`, and reads on.
    pub fn await_seals_of(&mut self, id: &str) -> Result<(), ReadError> {
        let parts = self.parts(id);
        if await_seals(parts.iter().filter(|part| !part.is_sealed()).map(|part| part.stream)) {
            self.refresh()?;
        }
        Ok(())
    }

    /// Says whether there are any.
    fn find_new_streams(&mut self) -> Result<bool, ReadError> {
        let before = self.streams.len();
        for stream in Stream::all_in(&self.folder)? {
            if self.known.insert(stream.folder().to_owned()) {
                let cursor = stream.cursor();
                self.streams.push(Filed {
                    integrity: cursor.integrity_so_far(),
                    cursor,
                    filing: StreamIndex::default(),
                });
            }
        }
        Ok(self.streams.len() > before)
    }

    fn read_on(&mut self) -> Result<(), ReadError> {
        let advance = |stream: &mut Filed| {
            let mut spooler = Spooler::new(&self.spool);
            let read = stream.cursor.advance(|line| stream.filing.file(line, &mut spooler, self.key.as_ref()));
            spooler.flush();
            read.map(|integrity| stream.integrity = integrity)
        };
        // Collected first, so that the error that is shown does not depend on the threads.
        self.streams.par_iter_mut().map(advance).collect::<Vec<_>>().into_iter().collect::<Result<(), _>>()?;
        (0..self.streams.len()).for_each(|stream| self.take_news(stream));
        self.survey = Survey::of(self);
        Ok(())
    }

    fn take_news(&mut self, stream: usize) {
        let Filed { filing, integrity, .. } = &mut self.streams[stream];
        let Some(source) = &filing.source else { return };
        for share in std::mem::replace(&mut filing.indexed, filing.shares.len())..filing.shares.len() {
            self.episodes.entry(filing.shares[share].episode.clone()).or_default().push((stream, share));
        }
        for (_, news) in filing.news.extract_if(.., |(seq, _)| *seq < integrity.sealed()) {
            match news {
                News::Trace { trace, share } => {
                    let episode = &filing.shares[share].episode;
                    let owner = self.traces.entry(trace).or_insert_with(|| Some(episode.clone()));
                    owner.take_if(|owner| owner != episode);
                }
                News::Tool { name, listing } => {
                    let known = self.tools.entry(source.name.clone()).or_default().entry(name).or_default();
                    *known = listing.max(*known);
                }
            }
        }
    }

    /// Frees the records of an episode that will not be asked for again.
    pub fn release(&mut self, id: &str) {
        for &(stream, share) in self.episodes.get(id).into_iter().flatten() {
            self.streams[stream].filing.shares[share].lines = Lines::default();
        }
    }

    /// What reading showed of each stream.
    pub fn integrity(&self) -> impl Iterator<Item = &Integrity> {
        self.streams.iter().map(|stream| &stream.integrity)
    }

    /// The names of the streams' folders.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.known.iter().filter_map(|folder| folder.file_name()?.to_str())
    }

    /// The ids of the episodes, the earliest first.
    pub fn ids(&self) -> Vec<&str> {
        let mut ids: Vec<_> = (self.episodes.keys().filter(|id| !self.is_absorbed(id)))
            .filter_map(|id| {
                Some((
                    self.own_parts(id).filter(|part| part.share.substantive).map(|part| part.share.start).min()?,
                    &**id,
                ))
            })
            .collect();
        ids.sort_unstable();
        ids.into_iter().map(|(_, id)| id).collect()
    }

    /// Whether every source has ended the episode, or can add nothing more to it.
    pub fn is_over(&self, id: &str) -> bool {
        coverage::is_over(self, &self.parts(id))
    }

    /// The episode called `id`. If there is none, it has no sources.
    pub fn episode(&self, id: &str) -> Episode {
        self.episode_under(&Catalog::default(), id)
    }

    /// The same, with each call's effect and outcome read as `catalog` says.
    pub fn episode_under(&self, catalog: &Catalog, id: &str) -> Episode {
        let parts = self.parts(id);
        let mut episode = assemble::episode(id, &parts);
        for call in &mut episode.calls {
            call.interpret(catalog, self.read_only_hint(&call.at.source.name, &call.tool));
        }
        coverage::assess(self, &parts, &mut episode);
        episode.annotations = self.annotations_for(&episode);
        episode
    }

    /// The `readOnlyHint` that the relay called `source` lists for `tool`.
    fn read_only_hint(&self, source: &str, tool: &str) -> Option<bool> {
        match self.tools.get(source)?.get(tool)? {
            Listing::ReadOnly => Some(true),
            Listing::Writes => Some(false),
            Listing::Unlisted | Listing::WithoutHint => None,
        }
    }

    /// Whether any relay lists `tool`, or has seen it called.
    pub(crate) fn fronts(&self, tool: &str) -> bool {
        self.tools.values().any(|tools| tools.contains_key(tool))
    }

    /// The names in the relays' listings.
    pub fn listed_tools(&self) -> impl Iterator<Item = &str> + Clone {
        self.tools.values().flatten().filter(|(_, listing)| **listing != Listing::Unlisted).map(|(name, _)| &**name)
    }

    /// The tools that a listing does not call read-only, each after its relay.
    pub fn listed_writes(&self) -> impl Iterator<Item = (&str, &str)> {
        let tools = self.tools.iter().flat_map(|(source, tools)| tools.iter().map(move |tool| (source, tool)));
        tools.filter(|(_, (_, listing))| **listing > Listing::ReadOnly).map(|(source, (name, _))| (&**source, &**name))
    }

    /// Spans seldom carry an episode's name, so a trace belongs to the one named episode that used it.
    fn is_absorbed(&self, trace: &str) -> bool {
        self.traces.get(trace).is_some_and(|owner| owner.as_ref().is_some_and(|owner| **owner != *trace))
    }

    fn parts(&self, id: &str) -> Vec<Part<'_>> {
        let mut parts: Vec<_> = self.own_parts(id).collect();
        let traces: BTreeSet<_> = parts.iter().flat_map(|part| &part.share.traces).collect();
        parts
            .extend(traces.into_iter().filter(|trace| self.is_absorbed(trace)).flat_map(|trace| self.own_parts(trace)));
        parts.sort_by_key(|part| (part.source.origin, &part.source.stream, part.share.start.1));
        parts
    }

    fn own_parts(&self, id: &str) -> impl Iterator<Item = Part<'_>> + use<'_> {
        let places = self.episodes.get(id).into_iter().flatten();
        places.filter(|(stream, _)| !self.survey.copies.contains(stream)).filter_map(|&(stream, share)| {
            let stream = &self.streams[stream];
            Some(Part { source: stream.filing.source.as_ref()?, stream, share: &stream.filing.shares[share] })
        })
    }
}

/// Says whether any of `streams` had a seal to wait for.
fn await_seals<'a>(streams: impl Iterator<Item = &'a Filed>) -> bool {
    let pending = streams.filter(|stream| stream.is_live() && stream.integrity.unsealed > 0);
    let pending: Vec<_> = pending.map(|stream| (stream.cursor.stream(), stream.integrity.records)).collect();
    Stream::await_seals(&pending);
    !pending.is_empty()
}

impl Filed {
    pub fn is_live(&self) -> bool {
        self.integrity.status == Status::Open
    }

    /// Whether it has seen the agent, by a sealed record.
    pub fn has_traffic(&self) -> bool {
        self.filing.first_traffic.is_some_and(|seq| seq < self.integrity.sealed())
    }

    /// Whether it takes part in episodes that are begun and ended, by a sealed record.
    pub fn has_marks(&self) -> bool {
        self.filing.first_mark.is_some_and(|seq| seq < self.integrity.sealed())
    }

    /// Why more may have happened after its last record. A stream that was cut back to a seal looks like a crash.
    pub fn breaks_off(&self) -> Option<String> {
        let stream = &self.integrity.stream;
        match self.integrity.status {
            Status::Crashed => Some(format!("stream {stream} crashed or was cut short")),
            Status::Open if self.integrity.stalled => Some(format!("stream {stream} cannot be written")),
            _ => None,
        }
    }
}

impl Part<'_> {
    pub fn is_sealed(&self) -> bool {
        self.share.last < self.stream.integrity.sealed()
    }
}
