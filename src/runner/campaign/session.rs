//! Plays batches of trials within a campaign's limits, and notes in the run which have finished.
//!
//! The relays serve on this same thread meanwhile, so the run's files are read and written on another.

use std::cell::Cell;
use std::collections::HashMap;
use std::time::Instant;

use futures_util::{StreamExt, TryStreamExt, stream};
use seamline_catalog::Catalog;
use seamline_evidence::keys::MaskKey;
use seamline_runs::EpisodeReader;

use super::plan::Trial;
use super::player::Player;
use super::{Campaign, Error, Progress};

/// A campaign under way.
pub(super) struct Session<'a> {
    pub catalog: &'a Catalog,
    /// How many trials it has been asked to play so far.
    pub planned: usize,
    campaign: &'a Campaign<'a>,
    player: &'a Player<'a>,
    key: MaskKey,
    jobs: usize,
    /// The episode of each trial that has finished, by the trial's [key](key_of).
    finished: HashMap<String, String>,
    /// How many episodes this process has begun.
    begun: usize,
}

impl<'a> Session<'a> {
    /// Takes up the campaign's run where it was left. Up to `jobs` episodes are played at once.
    pub(super) async fn resume(
        campaign: &'a Campaign<'a>,
        player: &'a Player<'a>,
        key: MaskKey,
        jobs: usize,
    ) -> Result<Self, Error> {
        let run = campaign.run.clone();
        let finished = off_thread(move || run.finished()).await??;
        Ok(Self { catalog: player.catalog, planned: 0, campaign, player, key, jobs, finished, begun: 0 })
    }

    /// Plays those of `trials` that have not finished before, as far as the limits allow.
    ///
    /// Returns all of `trials` that have finished, now or earlier, each with the id of its episode.
    pub(crate) async fn play_all(&mut self, trials: Vec<Trial>) -> Result<Vec<(Trial, String)>, Error> {
        self.planned += trials.len();
        self.play_unfinished(&trials).await?;
        let mut played = Vec::new();
        for trial in trials {
            if let Some(episode) = self.finished.get(&key_of(&trial, &self.key)) {
                played.push((trial, episode.clone()));
            }
        }
        Ok(played)
    }

    /// Reads the run's evidence as it now stands.
    pub(super) async fn evidence(&self) -> Result<EpisodeReader, Error> {
        let folder = self.campaign.run.evidence();
        let key = self.key.clone();
        Ok(off_thread(move || EpisodeReader::read(&folder, Some(key), Vec::new())).await??)
    }

    async fn play_unfinished(&mut self, trials: &[Trial]) -> Result<(), Error> {
        let Campaign { run, deadline, max_episodes, interrupt, progress, .. } = self.campaign;
        let due: Vec<_> =
            trials.iter().filter(|trial| !self.finished.contains_key(&key_of(trial, &self.key))).collect();
        let done = Cell::new(self.planned - due.len());
        let planned = self.planned;
        // The iterator is lazy, so the limits are checked at the moment when an episode could begin.
        let may_begin = || !interrupt.is_cancelled() && deadline.is_none_or(|deadline| Instant::now() < deadline);
        let to_play =
            due.into_iter().take_while(|_| may_begin()).take(max_episodes - self.begun).inspect(|_| self.begun += 1);
        let play = async |trial: &Trial| {
            progress(Progress { done: done.get(), planned, beginning: Some(&trial.condition()) });
            Ok::<_, Error>((key_of(trial, &self.key), self.player.play(trial).await?))
        };
        let mut episodes = stream::iter(to_play).map(play).buffer_unordered(self.jobs);
        while let Some((key, episode)) = episodes.try_next().await? {
            let Some(episode) = episode else { continue };
            self.finished.insert(key.clone(), episode.clone());
            let run = (*run).clone();
            off_thread(move || run.finish(&key, &episode)).await??;
            done.set(done.get() + 1);
            progress(Progress { done: done.get(), planned, beginning: None });
        }
        Ok(())
    }
}

/// `evidence`, with all that has been written since it was last read.
pub(crate) async fn refreshed(mut evidence: EpisodeReader) -> Result<EpisodeReader, Error> {
    Ok(off_thread(move || evidence.refresh().map(|()| evidence)).await??)
}

/// How a trial is known in the run's files. Its name can hold personal data, so this is a keyed digest of the name.
fn key_of(trial: &Trial, key: &MaskKey) -> String {
    key.digest(trial.name().as_bytes())
}

async fn off_thread<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> Result<T, crate::Error> {
    Ok(tokio::task::spawn_blocking(job).await?)
}
