//! Reads and writes the folder of one run: `run.json`, `catalog.json`, `verdicts.json` and `evidence/`.
//!
//! Callers pass only what has been masked already, or else the means to mask it.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use aws_lc_rs::digest::{Context, SHA256};
use jiff::Timestamp;
use seamline_catalog::document::Document;
use seamline_core::json::Json;
use seamline_evidence::keys::MaskKey;
use seamline_evidence::log::{Stream, StreamStatus};
use seamline_evidence::mask::MaskView;
use seamline_evidence::private;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Error, at};
use crate::EpisodeReader;
use crate::analysis::{Damage, Judgement, LoadedRun, Results};

const VERSION: u32 = 1;
pub(super) const MANIFEST: &str = "run.json";
const CATALOG: &str = "catalog.json";
const VERDICTS: &str = "verdicts.json";
/// A line for each trial that has finished: its key, and its episode.
const FINISHED: &str = "finished.txt";

/// A stored run.
#[derive(Debug, Clone)]
pub struct Run {
    folder: PathBuf,
    /// The content of the run's `run.json`.
    pub manifest: Manifest,
    /// A lock on the folder, which the operating system releases if the process dies.
    _lock: Option<Arc<File>>,
}

/// The content of `run.json`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Manifest {
    /// The format of the folder.
    pub version: u32,
    /// The name of the folder. Ids sort by time.
    pub id: String,
    /// When the run began.
    pub started: Timestamp,
    /// What was played, with its seed. `None` if recorded evidence was judged.
    pub plan: Option<Json>,
    /// The plan as it was given, encrypted with the mask key. It is there only if masking changed the plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub encrypted_plan: Option<String>,
    /// A keyed digest of the catalog before it was masked.
    pub catalog_digest: Option<String>,
    /// The build of the judge that gave the verdicts.
    pub judge: JudgeBuild,
}

/// The content of `verdicts.json`.
#[derive(Serialize, Deserialize)]
struct VerdictsFile<R> {
    #[serde(flatten)]
    results: R,
    /// The names of the run's streams. A stream that is deleted whole leaves no other trace.
    #[serde(default)]
    streams: Vec<String>,
}

/// A build of the judge.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct JudgeBuild {
    /// The release's version.
    pub version: String,
    /// The SHA-256 of the judge's source, which tells apart two builds of one release.
    pub digest: String,
}

impl Run {
    pub(super) fn create(folder: PathBuf, manifest: Manifest, catalog: Option<&Json>) -> Result<Self, Error> {
        // The folder is locked before it has a manifest, so that no other process takes it for an abandoned run.
        let lock = File::open(&folder).map_err(at(&folder))?;
        lock.lock().map_err(at(&folder))?;
        let run = Self { folder, manifest, _lock: Some(lock.into()) };
        private::create_folders(&run.evidence()).map_err(at(&run.folder))?;
        if let Some(catalog) = catalog {
            run.write(CATALOG, catalog)?;
        }
        run.write(MANIFEST, &run.manifest)?;
        Ok(run)
    }

    /// The run in `folder`.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Format {
            version: u32,
        }
        let path = folder.join(MANIFEST);
        let folder = std::path::absolute(folder).map_err(at(folder))?;
        match read::<Format>(&path)?.version {
            ..=VERSION => Ok(Self { manifest: read(&path)?, folder, _lock: None }),
            newer => Err(Error::Newer(folder.display().to_string(), newer)),
        }
    }

    /// Whether `folder` holds a run.
    pub fn is_in(folder: &Path) -> bool {
        folder.join(MANIFEST).is_file()
    }

    /// Locks the run against other processes until the returned value is dropped. `None` if another has locked it.
    pub fn hold(self) -> Result<Option<Self>, Error> {
        let lock = File::open(&self.folder).map_err(at(&self.folder))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Self { _lock: Some(lock.into()), ..self })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(at(&self.folder)(cause)),
        }
    }

    /// Whether the run is in the folder that was made for it, rather than in a link or a copy under another name.
    pub fn is_in_own_folder(&self) -> bool {
        self.folder.file_name() == Some(self.id().as_ref()) && !self.folder.is_symlink()
    }

    /// The run's id.
    pub fn id(&self) -> &str {
        &self.manifest.id
    }

    /// The run's folder, as an absolute path.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The folder of the run's evidence.
    pub fn evidence(&self) -> PathBuf {
        self.folder.join("evidence")
    }

    /// The file of the run's masked catalog, if it had one.
    pub fn catalog(&self) -> Option<PathBuf> {
        Some(self.folder.join(CATALOG)).filter(|path| path.is_file())
    }

    /// Replaces the catalog of a run whose scenarios were not known when it began. `mask_view` masks it.
    pub fn replace_catalog(&mut self, catalog: &Json, mask_view: &MaskView) -> Result<(), Error> {
        self.write(CATALOG, &mask_view.value(&["content"], catalog))?;
        self.manifest.catalog_digest = mask_view.digest(catalog);
        self.write(MANIFEST, &self.manifest)
    }

    /// The run's stored verdicts. The evidence is not checked.
    pub fn results(&self) -> Result<Results, Error> {
        Ok(self.verdicts_file()?.results)
    }

    fn verdicts_file(&self) -> Result<VerdictsFile<Results>, Error> {
        let path = self.folder.join(VERDICTS);
        if !path.exists() {
            let id = self.id();
            return Err(Error::Missing(format!(
                "run {id} has no verdicts, as it is still going or was killed; finish it with `seamline run --resume {id}`"
            )));
        }
        let verdicts_file: VerdictsFile<Results> = read(&path)?;
        let Judgement { episodes, summary } = &verdicts_file.results.judgement;
        let passed = episodes.iter().filter(|verdict| verdict.passed).count();
        if summary.episodes != episodes.len() || summary.passed != passed {
            return Err(Error::Damaged { path, cause: serde::de::Error::custom("its episodes do not make its sum") });
        }
        Ok(verdicts_file)
    }

    /// The run's verdicts, with its evidence and its catalog. `key` is as for [`EpisodeReader::read`].
    pub fn load(&self, key: Option<MaskKey>) -> Result<LoadedRun, Error> {
        let verdicts_file = self.verdicts_file()?;
        let evidence = EpisodeReader::read(&self.evidence(), key, Vec::new())?;
        let catalog = match self.catalog() {
            Some(path) => Document::open(&path)?.read()?,
            None => Default::default(),
        };
        Ok(LoadedRun {
            damage: self.damage(&verdicts_file, &evidence),
            results: verdicts_file.results,
            evidence,
            catalog,
        })
    }

    /// The run's stored verdicts, or an error if its `evidence` has since been changed or lost.
    pub fn results_given(&self, evidence: &EpisodeReader) -> Result<Results, Error> {
        let verdicts_file = self.verdicts_file()?;
        match self.damage(&verdicts_file, evidence) {
            Some(damage) => Err(self.unsound(damage)),
            None => Ok(verdicts_file.results),
        }
    }

    /// The error for a command that can say nothing of a damaged run.
    pub fn unsound(&self, damage: Damage) -> Error {
        Error::Unsound(self.id().to_owned(), damage)
    }

    fn damage(
        &self,
        VerdictsFile { results, streams }: &VerdictsFile<Results>,
        evidence: &EpisodeReader,
    ) -> Option<Damage> {
        if let Some(changed) = evidence.integrity().find(|read| read.status == StreamStatus::Tampered) {
            return Some(Damage::Changed(changed.stream.clone()));
        }
        let present: HashSet<_> = evidence.folders().chain(evidence.ids()).collect();
        let episodes = results.judgement.episodes.iter().map(|verdict| &verdict.id);
        if let Some(lost) = streams.iter().chain(episodes).find(|name| !present.contains(name.as_str())) {
            return Some(Damage::Lost(format!("the evidence of `{lost}`")));
        }
        if self.manifest.catalog_digest.is_some() && self.catalog().is_none() {
            return Some(Damage::Lost(CATALOG.to_owned()));
        }
        None
    }

    /// The SHA-256 of the run's records as `seamline log cat` prints them. Compressing a segment does not change it.
    pub fn digest(&self) -> Result<String, Error> {
        let mut hash = Context::new(&SHA256);
        for stream in Stream::all_in(&self.evidence())? {
            stream.read(|line| {
                hash.update(line.text.as_bytes());
                hash.update(b"\n");
            })?;
        }
        Ok(hex::encode(hash.finish()))
    }

    /// Stores the run's verdicts.
    pub fn conclude(&self, results: &Results) -> Result<(), Error> {
        let streams = Stream::all_in(&self.evidence())?.iter().map(Stream::name).collect();
        self.write(VERDICTS, &VerdictsFile { results, streams })
    }

    /// Stores the verdicts from judging the run again. If they differ, the earlier verdicts and the manifest that
    /// names their judge are kept as `verdicts.N.json` and `run.N.json`, and the first of those names is returned.
    pub fn revise(&mut self, results: &Results) -> Result<Option<String>, Error> {
        if self.results()? == *results {
            // The list of streams still grows, so that the loss of a new one shows.
            self.conclude(results)?;
            return Ok(None);
        }
        let mut number = 1;
        while self.folder.join(format!("verdicts.{number}.json")).exists() {
            number += 1;
        }
        let earlier_verdicts = format!("verdicts.{number}.json");
        for (name, kept_as) in [(MANIFEST, &format!("run.{number}.json")), (VERDICTS, &earlier_verdicts)] {
            let copy = self.folder.join(kept_as);
            private::copy(&self.folder.join(name), &copy).map_err(at(&copy))?;
        }
        self.conclude(results)?;
        self.manifest.judge = JudgeBuild::this();
        self.write(MANIFEST, &self.manifest)?;
        Ok(Some(earlier_verdicts))
    }

    /// The episode of each trial that has finished, by the trial's key.
    pub fn finished(&self) -> Result<HashMap<String, String>, Error> {
        let path = self.folder.join(FINISHED);
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            text => text.map_err(at(&path))?,
        };
        let entries = text.lines().filter_map(|line| line.strip_suffix(';')?.split_once(' '));
        Ok(entries.map(|(key, episode)| (key.to_owned(), episode.to_owned())).collect())
    }

    /// Notes that a trial has finished.
    pub fn finish(&self, key: &str, episode: &str) -> Result<(), Error> {
        let path = self.folder.join(FINISHED);
        // An entry that a crash cut short has no `;`, and the next begins on a line of its own.
        let append = |mut file: File| file.write_all(format!("\n{key} {episode};").as_bytes());
        private::append_to(&path).and_then(append).map_err(at(&path))
    }

    /// Copies `streams` into the run's evidence.
    pub fn adopt(&self, streams: &[Stream]) -> Result<(), Error> {
        for stream in streams {
            stream.copy_into(&self.evidence()).map_err(at(stream.folder()))?;
        }
        Ok(())
    }

    /// Writes a draft and renames it, so that a reader never sees half a file.
    fn write(&self, name: &str, content: &impl Serialize) -> Result<(), Error> {
        let path = self.folder.join(name);
        let draft = path.with_added_extension("partial");
        let text = serde_json::to_string_pretty(content).map_err(io::Error::from).map_err(at(&path))?;
        private::write(&draft, text + "\n").map_err(at(&path))?;
        fs::rename(&draft, &path).map_err(at(&path))
    }
}

impl Manifest {
    pub(super) fn new(id: String, started: Timestamp, plan: Option<Json>, catalog_digest: Option<String>) -> Self {
        Self { version: VERSION, id, started, plan, encrypted_plan: None, catalog_digest, judge: JudgeBuild::this() }
    }
}

impl JudgeBuild {
    /// The build that is running.
    pub fn this() -> Self {
        Self { version: env!("CARGO_PKG_VERSION").to_owned(), digest: seamline_judge::DIGEST.to_owned() }
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let bytes = fs::read(path).map_err(at(path))?;
    serde_json::from_slice(&bytes).map_err(|cause| Error::Damaged { path: path.to_owned(), cause })
}
