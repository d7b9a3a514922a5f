//! What a check is given: a file, an evidence folder or a run.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use seamline::warnings::read_catalog;
use seamline_catalog::ToolName;
use seamline_evidence::keys::PublicKey;
use seamline_evidence::settings::Settings;
use seamline_judge::episode::Episode;
use seamline_judge::{Judge, Verdict};
use seamline_runs::EpisodeReader;
use seamline_runs::archive::{Run, RunStore};

use crate::commands::runs;

/// The flags that pick some of the episodes in evidence.
#[derive(Default, clap::Args)]
pub struct Selection {
    /// Only this episode. May be repeated
    #[arg(long, value_name = "ID")]
    episode: Vec<String>,
    /// Only the episodes of this scenario; `*` stands for any text. May be repeated
    #[arg(long, value_name = "ID")]
    scenario: Vec<String>,
}

pub enum Input {
    File(PathBuf),
    Recorded(Box<Recording>),
}

/// The chosen episodes of an evidence folder.
pub struct Recording {
    pub folder: PathBuf,
    pub evidence: EpisodeReader,
    pub ids: Vec<String>,
    pub run: Option<Run>,
}

impl Selection {
    /// `name` is a path if there is one by that name, and else a run.
    pub fn open(&self, name: &Path, settings: &Settings) -> anyhow::Result<Input> {
        if name.exists() && !name.is_dir() {
            ensure!(
                self.episode.is_empty() && self.scenario.is_empty(),
                "--episode and --scenario pick from evidence, and {} is a file",
                name.display()
            );
            return Ok(Input::File(name.to_owned()));
        }
        let mut recording = Recording::open(name, Vec::new(), settings)?;
        if let Some(id) = self.episode.iter().find(|id| !recording.ids.contains(id)) {
            return Err(recording.lacks(id));
        }
        let is_played = |id: &String| {
            let scenario = recording.evidence.episode(id).begin.scenario.unwrap_or_default();
            self.scenario.iter().any(|name| wildmatch::WildMatch::new(name).matches(&scenario))
        };
        recording.ids.retain(|id| {
            (self.episode.is_empty() || self.episode.contains(id)) && (self.scenario.is_empty() || is_played(id))
        });
        ensure!(
            self.scenario.is_empty() || !recording.ids.is_empty(),
            "no episode in {} is of that --scenario",
            name.display()
        );
        Ok(Input::Recorded(recording.into()))
    }
}

impl Recording {
    /// Unless `trusted` is empty, a stream that another key signed counts as forged.
    pub fn open(name: &Path, trusted: Vec<PublicKey>, settings: &Settings) -> anyhow::Result<Self> {
        let run = if name.is_dir() {
            is_run(name).then(|| Run::open(name)).transpose()?
        } else {
            let found = RunStore::new(Path::new(""), settings).find(&name.to_string_lossy());
            Some(found.with_context(|| format!("there is no file or folder {}", name.display()))?)
        };
        let folder = run.as_ref().map_or_else(|| name.to_owned(), Run::evidence);
        let evidence = EpisodeReader::read(&folder, settings.mask_key()?, trusted)?;
        // A run's evidence also has the episodes that it abandoned, or played only to shrink a failure.
        let ids = match run.as_ref().map(Run::results).transpose()? {
            Some(results) => {
                runs::was_played_out(&results);
                results.judgement.episodes.into_iter().map(|verdict| verdict.id).collect()
            }
            None => evidence.ids().into_iter().map(str::to_owned).collect(),
        };
        Ok(Self { folder, evidence, ids, run })
    }

    pub fn episodes(&self) -> impl Iterator<Item = Episode> {
        self.ids.iter().map(|id| self.evidence.episode(id))
    }

    /// One for each episode: those that a run has stored, unless a catalog is given to judge by.
    pub fn verdicts(&self, catalog: Option<&Path>) -> anyhow::Result<Vec<Verdict>> {
        if let (Some(run), None) = (&self.run, catalog) {
            let (mut verdicts, chosen) =
                (run.results_given(&self.evidence)?.judgement.episodes, HashSet::<_>::from_iter(&self.ids));
            verdicts.retain(|verdict| chosen.contains(&verdict.id));
            return Ok(verdicts);
        }
        let catalog = read_catalog(catalog)?;
        Ok(self.evidence.verdicts(&Judge::new(&catalog), &self.ids.iter().map(String::as_str).collect::<Vec<_>>()))
    }

    /// The tools that were listed or called.
    pub fn tools(&self) -> BTreeSet<String> {
        let called = self.episodes().flat_map(|episode| episode.calls).map(|call| call.tool);
        self.evidence.tools().listed().map(str::to_owned).chain(called).collect()
    }

    /// Refuses a name in `file` that is nearly a tool's, since a rule about it would hold of anything.
    pub fn check_spelling<'a>(&self, file: &Path, names: impl IntoIterator<Item = &'a ToolName>) -> anyhow::Result<()> {
        let listed: Vec<_> = self.evidence.tools().listed().collect();
        for name in names {
            if let Some(near) = name.near_miss(listed.iter().copied()) {
                bail!(
                    "{}: no server lists `{name}`; write `{near}` if that is meant, or else leave it out",
                    file.display()
                );
            }
        }
        Ok(())
    }

    /// The error for an episode that is not there.
    pub fn lacks(&self, id: &str) -> anyhow::Error {
        anyhow!("there is no episode `{id}`; `seamline log episodes {}` lists them", self.folder.display())
    }
}

pub fn is_run(folder: &Path) -> bool {
    folder.join("run.json").is_file()
}
