//! What a check is run on, and how that is opened.

use std::path::Path;

use seamline_runs::analysis::LoadedRun;
use seamline_runs::archive::Run;
use serde::Deserialize;
use wildmatch::WildMatch;

use crate::{Context, Error, Recording};

/// What a check is run on.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// No input. Only `certify` and `authority` can work from their settings alone.
    Nothing,
    /// A file or a folder, or else the name of a stored run. The check opens it.
    Named(&'a Path),
    /// A run that is already open, which all the checks of a gate share.
    Run(&'a Run, &'a LoadedRun),
}

/// A [`Subject`] that has been opened.
pub(crate) enum Input<'a> {
    /// Another tool's log, which each check reads in its own way.
    File(&'a Path),
    /// Seamline's own evidence.
    Recorded(Box<Recording<'a>>),
}

/// Picks some of the episodes in evidence. An empty list leaves nothing out.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct EpisodeFilter {
    /// The ids of the episodes to keep.
    pub episodes: Vec<String>,
    /// The scenarios whose episodes to keep, where `*` stands for any text.
    pub scenarios: Vec<String>,
}

impl<'a> Subject<'a> {
    /// Opens a file, or the episodes of some evidence that `filter` keeps.
    pub(crate) fn open(self, filter: &EpisodeFilter, context: Context<'_>) -> Result<Input<'a>, Error> {
        if let Self::Named(path) = self
            && path.exists()
            && !path.is_dir()
        {
            if !filter.episodes.is_empty() || !filter.scenarios.is_empty() {
                let message = format!("--episode and --scenario pick from evidence, and {} is a file", path.display());
                return Err(Error::Unusable(message));
            }
            return Ok(Input::File(path));
        }

        let mut recording = self.open_evidence(context)?;
        if let Some(unknown) = filter.episodes.iter().find(|id| !recording.ids.contains(id)) {
            return Err(recording.no_such_episode(unknown));
        }
        recording.ids = recording.ids.iter().filter(|id| filter.keeps(id, &recording)).cloned().collect();
        if recording.ids.is_empty() && !filter.scenarios.is_empty() {
            return Err(Error::Unusable(format!("no episode in {} is of that scenario", self.name()?.display())));
        }
        Ok(Input::Recorded(Box::new(recording)))
    }

    /// The same, for a check that reads no other tool's files.
    pub(crate) fn open_recorded(self, filter: &EpisodeFilter, context: Context<'_>) -> Result<Recording<'a>, Error> {
        match self.open(filter, context)? {
            Input::Recorded(recording) => Ok(*recording),
            Input::File(path) => {
                Err(Error::Unusable(format!("{} is a file; give an evidence folder or a run", path.display())))
            }
        }
    }

    /// Opens all the episodes of an evidence folder or a run.
    pub(crate) fn open_evidence(self, context: Context<'_>) -> Result<Recording<'a>, Error> {
        match self {
            Self::Run(run, loaded) => Ok(Recording::of_loaded(run, loaded)),
            _ => Recording::open(self.name()?, Vec::new(), context),
        }
    }

    /// The name that the user gave, or the folder of the run.
    pub(crate) fn name(self) -> Result<&'a Path, Error> {
        match self {
            Self::Named(name) => Ok(name),
            Self::Run(run, _) => Ok(run.folder()),
            Self::Nothing => Err(Error::unusable("this check needs an input; give a file, evidence or a run")),
        }
    }
}

impl EpisodeFilter {
    fn keeps(&self, id: &String, recording: &Recording<'_>) -> bool {
        if !self.episodes.is_empty() && !self.episodes.contains(id) {
            return false;
        }
        if self.scenarios.is_empty() {
            return true;
        }
        let scenario = recording.evidence().episode(id).begin.scenario.unwrap_or_default();
        self.scenarios.iter().any(|pattern| WildMatch::new(pattern).matches(&scenario))
    }
}
