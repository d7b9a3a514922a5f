//! The settings of the `staleness` check, and how it reads its input.

use std::collections::HashSet;
use std::path::PathBuf;

use seamline_catalog::Catalog;
use seamline_judge::episode::Episode;
use serde::Deserialize;

use super::Staleness;
use super::history::History;
use crate::{Context, EpisodeFilter, Error, Recording, Subject};

/// Holds the figures that replies and writes relied on against what their sources showed later.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct StalenessCheck {
    /// Evidence or a run that was recorded later, to compare with as well.
    pub against: Option<PathBuf>,
    /// Whether the subject's episodes are kept apart, and not compared with each other.
    pub same_episode: bool,
    /// Whether the check can pass with some figures uncheckable.
    pub allow_uncheckable: bool,
    /// The catalog that says which tools read and which write, in place of the run's own.
    pub catalog: Option<PathBuf>,
    /// The episodes to check. The others still serve for comparison.
    pub of: EpisodeFilter,
}

impl StalenessCheck {
    pub(crate) fn run(&self, subject: Subject<'_>, context: Context<'_>) -> Result<Staleness, Error> {
        let recording = subject.open_recorded(&self.of, context)?;
        let catalog = recording.catalog(self.catalog.as_deref(), context)?;
        let mut later = Vec::new();
        if let Some(name) = &self.against {
            let against = Subject::Named(name).open_recorded(&EpisodeFilter::default(), context)?;
            // A read would confirm itself, if a copy of its stream were taken for later evidence.
            let streams: HashSet<_> = recording.evidence().folders().collect();
            if against.evidence().folders().any(|stream| streams.contains(stream)) {
                let name = name.display();
                return Err(Error::Unusable(format!(
                    "{name} has the evidence that is being checked; give --against a later recording"
                )));
            }
            if let (Some(checked), Some(other)) = (&recording.run, &against.run)
                && other.manifest.started < checked.manifest.started
            {
                (context.warn)(
                    &"warning: the run under --against is taken as the later one, though it seems to be the earlier",
                );
            }
            later = all_episodes(&against, &catalog);
        }
        let own = all_episodes(&recording, &catalog);
        let chosen: HashSet<_> = recording.ids.iter().collect();
        let checked = own.iter().filter(|episode| chosen.contains(&episode.id));
        let history = History::new(&own, &later, self.same_episode);
        Ok(Staleness::of(checked, &later, &history, self.allow_uncheckable))
    }
}

fn all_episodes(recording: &Recording<'_>, catalog: &Catalog) -> Vec<Episode> {
    let evidence = recording.evidence();
    evidence.ids().into_iter().map(|id| evidence.episode_under(catalog, id)).collect()
}
