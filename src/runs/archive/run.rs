//! The folder of one run. All that it is given has been masked.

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
    /// What it is.
    pub manifest: Manifest,
    /// A lock on the folder, which the operating system lets go of if the process dies.
    _lock: Option<Arc<File>>,
}

/// The content of `run.json`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Manifest {
    /// The format of the folder.
    pub version: u32,
    /// The name of the folder. Ids sort by time.
    pub id: String,
    /// When it began.
    pub started: Timestamp,
    /// What was played, with its seed. `None` if recorded evidence was judged.
    pub plan: Option<Json>,
    /// The plan as it was given, encrypted with the mask key. It is there only if masking changed the plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub encrypted_plan: Option<String>,
    /// A keyed digest of the catalog before it was masked.
    pub catalog_digest: Option<String>,
    /// What judged it.
    pub judge: JudgeBuild,
}

/// The content of `verdicts.json`.
#[derive(Serialize, Deserialize)]
struct Concluded<R> {
    #[serde(flatten)]
    results: R,
    /// The streams that there were, since one that is deleted whole leaves no other trace.
    #[serde(default)]
    streams: Vec<String>,
}

/// A build of the judge.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct JudgeBuild {
    /// Its release.
    pub version: String,
    /// The SHA-256 of its source, which tells apart two builds of one release.
    pub digest: String,
}

impl Run {
    pub(super) fn create(folder: PathBuf, manifest: Manifest, catalog: Option<&Json>) -> Result<Self, Error> {
        // Locked before it has a manifest, so that it is never seen as a run that nobody is playing.
        let lock = File::open(&folder).and_then(|lock| lock.lock().map(|()| lock)).map_err(at(&folder))?;
        let run = Self { folder, manifest, _lock: Some(lock.into()) };
        private::create_folders(&run.evidence()).map_err(at(&run.folder))?;
        catalog.iter().try_for_each(|catalog| run.write(CATALOG, catalog))?;
        run.write(MANIFEST, &run.manifest)?;
        Ok(run)
    }

    /// The run in `folder`.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Format {
            version: u32,
        }
        let (folder, path) = (std::path::absolute(folder).map_err(at(folder))?, folder.join(MANIFEST));
        match read::<Format>(&path)?.version {
            ..=VERSION => Ok(Self { manifest: read(&path)?, folder, _lock: None }),
            newer => Err(Error::Newer(folder.display().to_string(), newer)),
        }
    }

    /// Whether `folder` holds a run.
    pub fn is_in(folder: &Path) -> bool {
        folder.join(MANIFEST).is_file()
    }

    /// The same run, kept from other processes for as long as it lives. `None` if one of them has it.
    pub fn hold(self) -> Result<Option<Self>, Error> {
        let lock = File::open(&self.folder).map_err(at(&self.folder))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Self { _lock: Some(lock.into()), ..self })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(at(&self.folder)(cause)),
        }
    }

    /// Whether its folder is the one that was made for it, rather than a link or a copy under another name.
    pub fn is_as_shelved(&self) -> bool {
        self.folder.file_name() == Some(self.id().as_ref()) && !self.folder.is_symlink()
    }

    /// Its id.
    pub fn id(&self) -> &str {
        &self.manifest.id
    }

    /// Its folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Its evidence folder.
    pub fn evidence(&self) -> PathBuf {
        self.folder.join("evidence")
    }

    /// The file of its masked catalog, if it had one.
    pub fn catalog(&self) -> Option<PathBuf> {
        Some(self.folder.join(CATALOG)).filter(|path| path.is_file())
    }

    /// What it found.
    pub fn results(&self) -> Result<Results, Error> {
        Ok(self.concluded()?.results)
    }

    fn concluded(&self) -> Result<Concluded<Results>, Error> {
        let path = self.folder.join(VERDICTS);
        if !path.exists() {
            let id = self.id();
            return Err(Error::Missing(format!(
                "run {id} has no verdicts, as it is still going or was killed; finish it with `seamline run --resume {id}`"
            )));
        }
        let concluded: Concluded<Results> = read(&path)?;
        let Judgement { episodes, summary } = &concluded.results.judgement;
        if (summary.episodes, summary.passed) != (episodes.len(), episodes.iter().filter(|one| one.passed).count()) {
            return Err(Error::Damaged { path, cause: serde::de::Error::custom("its episodes do not make its sum") });
        }
        Ok(concluded)
    }

    /// What it found, with its evidence and its catalog. `key` is as for [`EpisodeReader::read`].
    pub fn dossier(&self, key: Option<MaskKey>) -> Result<LoadedRun, Error> {
        let (concluded, evidence) = (self.concluded()?, EpisodeReader::read(&self.evidence(), key, Vec::new())?);
        let catalog = self.catalog().map(|path| Document::open(&path)?.read()).transpose()?.unwrap_or_default();
        Ok(LoadedRun { damage: self.damage(&concluded, &evidence), results: concluded.results, evidence, catalog })
    }

    /// What it found, unless `evidence`, which is its own, no longer bears that out.
    pub fn results_given(&self, evidence: &EpisodeReader) -> Result<Results, Error> {
        let concluded = self.concluded()?;
        self.damage(&concluded, evidence).map_or(Ok(concluded.results), |damage| Err(self.unsound(damage)))
    }

    /// The error for a command that can say nothing of a damaged run.
    pub fn unsound(&self, damage: Damage) -> Error {
        Error::Unsound(self.id().to_owned(), damage)
    }

    fn damage(&self, Concluded { results, streams }: &Concluded<Results>, evidence: &EpisodeReader) -> Option<Damage> {
        if let Some(changed) = evidence.integrity().find(|read| read.status == StreamStatus::Tampered) {
            return Some(Damage::Changed(changed.stream.clone()));
        }
        let present: HashSet<_> = evidence.folders().chain(evidence.ids()).collect();
        let episodes = results.judgement.episodes.iter().map(|verdict| &verdict.id);
        let lost = streams.iter().chain(episodes).find(|name| !present.contains(name.as_str()));
        let catalog = (self.manifest.catalog_digest.is_some() && self.catalog().is_none()).then(|| CATALOG.to_owned());
        lost.map(|name| format!("the evidence of `{name}`")).or(catalog).map(Damage::Lost)
    }

    /// The SHA-256 of its records as `seamline log cat` prints them, which compressing a segment does not change.
    pub fn digest(&self) -> Result<String, Error> {
        let mut hash = Context::new(&SHA256);
        for stream in Stream::all_in(&self.evidence())? {
            stream.read(|line| [line.text, "\n"].iter().for_each(|text| hash.update(text.as_bytes())))?;
        }
        Ok(hex::encode(hash.finish()))
    }

    /// Stores what it found.
    pub fn conclude(&self, results: &Results) -> Result<(), Error> {
        let streams = Stream::all_in(&self.evidence())?.iter().map(Stream::name).collect();
        self.write(VERDICTS, &Concluded { results, streams })
    }

    /// Stores what judging it again has found. If that differs, the earlier verdicts and the manifest that names their
    /// judge are kept as `verdicts.N.json` and `run.N.json`, and the first of those names is given.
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

    /// Copies `streams` into its evidence.
    pub fn adopt(&self, streams: &[Stream]) -> Result<(), Error> {
        streams.iter().try_for_each(|stream| stream.copy_into(&self.evidence()).map_err(at(stream.folder())))
    }

    /// In one step, so that a reader never sees half a file.
    fn write(&self, name: &str, content: &impl Serialize) -> Result<(), Error> {
        let (path, draft) = (self.folder.join(name), self.folder.join(name).with_added_extension("partial"));
        let text = serde_json::to_string_pretty(content).map_err(io::Error::from);
        text.and_then(|text| private::write(&draft, text + "\n"))
            .and_then(|()| fs::rename(&draft, &path))
            .map_err(at(&path))
    }
}

impl Manifest {
    pub(super) fn new(id: String, started: Timestamp, plan: Option<Json>, catalog_digest: Option<String>) -> Self {
        Self { version: VERSION, id, started, plan, encrypted_plan: None, catalog_digest, judge: JudgeBuild::this() }
    }
}

impl JudgeBuild {
    /// The one that is running.
    pub fn this() -> Self {
        Self { version: env!("CARGO_PKG_VERSION").to_owned(), digest: seamline_judge::DIGEST.to_owned() }
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let bytes = fs::read(path).map_err(at(path))?;
    serde_json::from_slice(&bytes).map_err(|cause| Error::Damaged { path: path.to_owned(), cause })
}
