//! Takes the records of an episode from its slices, and reads a stream together with those that continue it.

use std::collections::HashMap;
use std::sync::Arc;

use seamline_catalog::Catalog;
use seamline_core::record::Origin;

use super::{EpisodeIndex, Kept, SliceView};
use crate::Code;
use crate::episode::{Assembler, Episode, KeptRecord, Source, SourceRecords, recall};

/// An episode as its records have it, before anything is said of what they lack.
pub(super) struct Gathered<'a> {
    pub episode: Episode,
    pub slices: Vec<SliceView<'a>>,
    /// The episode's own source for each of the slices, so that the masking hints of its records go when it does.
    pub sources: Vec<Arc<Source>>,
    /// If there is a period, the number and time of each record by its stream.
    pub times: HashMap<String, Vec<(u64, i64)>>,
}

impl EpisodeIndex {
    pub(super) fn gather(&self, id: &str, catalog: &Catalog, kept: Kept<'_, '_>) -> Gathered<'_> {
        let slices = self.slices(id);
        let is_named = slices.iter().any(|view| view.slice.named);
        // An episode that was begun has its marks, and so its turns, in each stream by itself.
        let is_begun = slices.iter().any(|view| view.slice.begun);
        let line_of = |view: &SliceView<'_>| if is_begun { view.at.stream } else { self.survey.firsts[view.at.stream] };
        let sources = own_sources(&slices, line_of);

        // Traffic that has nothing in common but its relay, like the readings of a state, may span weeks. Only time ties
        // its records together, so those far from the period are not read, unless a scenario may expect one of them.
        let is_pooled =
            |view: &SliceView<'_>| !is_named && view.source.origin == Origin::Wire && view.source.name == id;
        let is_endless =
            |view: &SliceView<'_>| view.slice.is_readings || is_pooled(view) && catalog.scenarios.is_empty();
        let bounds = self.period.filter(|_| slices.iter().all(is_endless));

        let mut assembler = Assembler::new(id, is_named, self.tools.clone());
        let mut times = HashMap::<_, Vec<_>>::new();
        let mut read = Vec::new();
        for parts in read_as_one(&slices, line_of) {
            let source = &sources[first_of_line(&slices, parts[0], line_of)];
            let mut texts = Vec::new();
            for view in parts.iter().map(|&part| &slices[part]) {
                match kept(view.at) {
                    Ok(stretches) => texts.push((&view.source.stream, stretches)),
                    Err(error) => {
                        let reason = format!("the records of `{}` could not be read back ({error})", source.name);
                        assembler.episode.lacks(source, Code::Incomplete, reason, None);
                    }
                }
                if self.goes_on(view) {
                    assembler.episode.live_sources.push(source.clone());
                }
            }
            read.push((source, texts));
        }
        let mut by_source = Vec::new();
        for (source, texts) in &read {
            let mut records = Vec::new();
            for (stream, stretches) in texts {
                let first = records.len();
                let all = stretches.iter().flat_map(|stretch| stretch.lines()).filter_map(KeptRecord::read);
                records.extend(all.filter(|record| bounds.is_none_or(|period| period.is_near(record.time))));
                if self.period.is_some() {
                    let times = times.entry((*stream).clone()).or_default();
                    times.extend(records[first..].iter().map(|record| (record.seq, record.time)));
                    times.sort_unstable();
                }
                let offset = source.offset_of(stream);
                for record in &mut records[first..] {
                    record.seq = record.seq.saturating_add(offset);
                }
            }
            assembler.add(source, &records);
            by_source.push(SourceRecords { source: Arc::clone(source), records });
        }
        let mut episode = assembler.finish(catalog);
        recall(&mut episode, &by_source, catalog);
        Gathered { episode, slices, sources, times }
    }
}

/// A source for each slice. That of the first stream in a line lists the later ones.
fn own_sources(slices: &[SliceView<'_>], line_of: impl Fn(&SliceView<'_>) -> usize) -> Vec<Arc<Source>> {
    let mut sources: Vec<Arc<Source>> = Vec::new();
    for (place, view) in slices.iter().enumerate() {
        if let Some(same) = slices[..place].iter().position(|earlier| earlier.at.stream == view.at.stream) {
            sources.push(sources[same].clone());
            continue;
        }
        let mut source = view.source.without_hints();
        if first_of_line(slices, place, &line_of) == place {
            let later =
                slices.iter().filter(|other| line_of(other) == line_of(view) && other.at.stream != view.at.stream);
            source.continued_in = later.map(|other| other.source.stream.clone()).collect();
            source.continued_in.dedup();
        }
        sources.push(Arc::new(source));
    }
    sources
}

/// The place of the first slice that is in the same line of streams as the one at `place`.
fn first_of_line(slices: &[SliceView<'_>], place: usize, line_of: impl Fn(&SliceView<'_>) -> usize) -> usize {
    slices.iter().position(|view| line_of(view) == line_of(&slices[place])).unwrap_or(place)
}

/// The places of the slices, with those together that would be one slice if their writer had kept to one stream.
fn read_as_one(slices: &[SliceView<'_>], line_of: impl Fn(&SliceView<'_>) -> usize) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    let mut places = HashMap::new();
    for (place, view) in slices.iter().enumerate() {
        let group = *places.entry((line_of(view), &view.slice.episode)).or_insert(groups.len());
        if group == groups.len() {
            groups.push(Vec::new());
        }
        groups[group].push(place);
    }
    groups
}
