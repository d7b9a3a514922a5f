//! An evidence folder or a stored run, opened for a check to read.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use seamline_catalog::document::Document;
use seamline_catalog::{Catalog, ToolName};
use seamline_evidence::keys::PublicKey;
use seamline_judge::episode::Episode;
use seamline_judge::{Judge, Verdict};
use seamline_runs::EpisodeReader;
use seamline_runs::analysis::{LoadedRun, Results};
use seamline_runs::archive::{Run, RunStore};
use seamline_runs::report::counted;

use crate::{Context, Error};

/// Some episodes of an evidence folder or a stored run.
pub struct Recording<'a> {
    /// The evidence folder.
    pub folder: PathBuf,
    /// The episodes to check.
    pub ids: Vec<String>,
    /// The run that the evidence belongs to, if it belongs to one.
    pub run: Option<Run>,
    evidence: Evidence<'a>,
}

enum Evidence<'a> {
    /// Read for this recording alone.
    Own(Box<EpisodeReader>),
    /// Borrowed from a run that was already open.
    Shared(&'a LoadedRun),
}

impl<'a> Recording<'a> {
    /// Opens the folder `name` if there is one, and otherwise the stored run of that name.
    ///
    /// Unless `trusted` is empty, a stream that another key signed counts as forged.
    pub fn open(name: &Path, trusted: Vec<PublicKey>, context: Context<'_>) -> Result<Self, Error> {
        let run = if !name.is_dir() {
            let found = RunStore::new(Path::new(""), context.settings).find(&name.to_string_lossy());
            Some(found.map_err(|cause| Error::NotFound(name.to_owned(), cause))?)
        } else if is_run(name) {
            Some(Run::open(name)?)
        } else {
            None
        };
        let folder = run.as_ref().map_or_else(|| name.to_owned(), Run::evidence);
        let evidence = EpisodeReader::read(&folder, context.settings.mask_key()?, trusted)?;
        let ids = match &run {
            Some(run) => {
                let results = run.results()?;
                if let Some(warning) = cut_short_warning(&results) {
                    (context.warn)(&warning);
                }
                judged_ids(&results)
            }
            None => evidence.ids().into_iter().map(str::to_owned).collect(),
        };
        Ok(Self { folder, ids, run, evidence: Evidence::Own(Box::new(evidence)) })
    }

    pub(crate) fn of_loaded(run: &Run, loaded: &'a LoadedRun) -> Self {
        Self {
            folder: run.evidence(),
            ids: judged_ids(&loaded.results),
            run: Some(run.clone()),
            evidence: Evidence::Shared(loaded),
        }
    }

    /// All of the evidence, including episodes that are not among `ids`.
    pub fn evidence(&self) -> &EpisodeReader {
        match &self.evidence {
            Evidence::Own(evidence) => evidence,
            Evidence::Shared(loaded) => &loaded.evidence,
        }
    }

    pub(crate) fn episodes(&self) -> impl Iterator<Item = Episode> {
        self.ids.iter().map(|id| self.evidence().episode(id))
    }

    /// A verdict for each episode. A run's stored verdicts are used, unless a `catalog` is given to judge by.
    pub(crate) fn verdicts(&self, catalog: Option<&Path>, context: Context<'_>) -> Result<Vec<Verdict>, Error> {
        if let (None, Some(run)) = (catalog, &self.run) {
            return self.stored_verdicts(run);
        }
        let catalog = self.catalog(catalog, context)?;
        let ids: Vec<_> = self.ids.iter().map(String::as_str).collect();
        Ok(self.evidence().verdicts(&Judge::new(&catalog), &ids))
    }

    /// The catalog in the file `given`, or else the run's own, or else an empty one.
    pub(crate) fn catalog(&self, given: Option<&Path>, context: Context<'_>) -> Result<Catalog, Error> {
        if let Some(path) = given {
            let (catalog, warnings) = Catalog::read(&Document::open(path)?)?;
            for warning in &warnings {
                (context.warn)(warning);
            }
            return Ok(catalog);
        }
        match self.run.as_ref().and_then(Run::catalog) {
            Some(path) => Ok(Document::open(&path)?.read()?),
            None => Ok(Catalog::default()),
        }
    }

    /// Fails if the evidence was changed or lost after the verdicts were stored.
    fn stored_verdicts(&self, run: &Run) -> Result<Vec<Verdict>, Error> {
        let mut verdicts = match &self.evidence {
            Evidence::Own(evidence) => run.results_given(evidence)?.judgement.episodes,
            Evidence::Shared(LoadedRun { damage: Some(damage), .. }) => return Err(run.unsound(damage.clone()).into()),
            Evidence::Shared(loaded) => loaded.results.judgement.episodes.clone(),
        };
        let chosen: HashSet<_> = self.ids.iter().collect();
        verdicts.retain(|verdict| chosen.contains(&verdict.id));
        Ok(verdicts)
    }

    /// The names of the tools that were listed or called.
    pub(crate) fn tools(&self) -> BTreeSet<String> {
        let called = self.episodes().flat_map(|episode| episode.calls).map(|call| call.tool);
        self.evidence().tools().listed().map(str::to_owned).chain(called).collect()
    }

    /// Refuses a name in `file` that is nearly that of a listed tool. A rule about a misspelt tool would match no call,
    /// and so would always pass.
    pub(crate) fn check_spelling<'n>(
        &self,
        file: &Path,
        names: impl IntoIterator<Item = &'n ToolName>,
    ) -> Result<(), Error> {
        let listed: Vec<_> = self.evidence().tools().listed().collect();
        for name in names {
            if let Some(near) = name.near_miss(listed.iter().copied()) {
                return Err(Error::Unusable(format!(
                    "{}: no server lists `{name}`; write `{near}` if that is meant, or else leave it out",
                    file.display()
                )));
            }
        }
        Ok(())
    }

    /// The error for an episode id that the evidence does not have.
    pub fn no_such_episode(&self, id: &str) -> Error {
        let folder = self.folder.display();
        Error::Unusable(format!("there is no episode `{id}`; `seamline log episodes {folder}` lists them"))
    }
}

/// The warning for a run that stopped before all its episodes were played, or `None` if it was played to its end.
pub fn cut_short_warning(results: &Results) -> Option<String> {
    if results.unplayed == 0 {
        return None;
    }
    let unplayed = counted(results.unplayed, "episode");
    Some(format!("warning: run {} was cut short, with {unplayed} not played", results.run))
}

/// Whether `folder` is that of a stored run.
pub(crate) fn is_run(folder: &Path) -> bool {
    folder.join("run.json").is_file()
}

/// The episodes that count. A run's evidence also has those that it abandoned, or played only to shrink a failure.
fn judged_ids(results: &Results) -> Vec<String> {
    results.judgement.episodes.iter().map(|verdict| verdict.id.clone()).collect()
}
