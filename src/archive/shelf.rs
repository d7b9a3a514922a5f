//! The folder that holds runs.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::run::MANIFEST;
use super::{Error, Manifest, Run, at};
use crate::evidence::mask::Masker;
use crate::json::Json;
use crate::settings::Settings;

const LATEST: &str = "latest";

/// `runs`, or what `SEAMLINE_RUNS_DIR` names.
pub struct Shelf(PathBuf);

impl Shelf {
    /// The shelf for a command that is run in `folder`.
    pub fn new(folder: &Path, settings: &Settings) -> Self {
        Self(folder.join(settings.get("SEAMLINE_RUNS_DIR").unwrap_or("runs".into())))
    }

    /// Starts a run, and makes it the latest.
    pub fn create(&self, plan: Option<&Json>, catalog: Option<&Json>, masker: &Masker) -> Result<Run, Error> {
        fs::create_dir_all(&self.0).map_err(at(&self.0))?;
        let (id, started) = self.reserve()?;
        let digest = catalog.map(|catalog| Self::digest(catalog, masker));
        let manifest = Manifest::new(id.clone(), started, plan.map(|plan| masker.json(plan)), digest);
        let folder = std::path::absolute(self.0.join(&id)).map_err(at(&self.0))?;
        let run = Run::create(folder, manifest, catalog.map(|catalog| masker.json(catalog)).as_ref())?;
        // The link is for people and their scripts. Commands find the latest run without it.
        let draft = self.0.join(format!(".{id}"));
        let _ = std::os::unix::fs::symlink(&id, &draft).and_then(|()| fs::rename(&draft, self.0.join(LATEST)));
        Ok(run)
    }

    /// What a run keeps to know its catalog again.
    pub fn digest(catalog: &Json, masker: &Masker) -> String {
        masker.key().digest(catalog.to_string().as_bytes())
    }

    /// The run that `name` means: an id or the start of one, `latest`, `previous`, or the path of its folder.
    pub fn find(&self, name: &str) -> Result<Run, Error> {
        if name.contains('/') && Path::new(name).join(MANIFEST).exists() {
            return Run::open(name.as_ref());
        }
        let ids = self.ids()?;
        let found = match &ids.iter().filter(|id| id.starts_with(name)).collect::<Vec<_>>()[..] {
            _ if name.eq_ignore_ascii_case(LATEST) => ids.last(),
            _ if name.eq_ignore_ascii_case("previous") => ids.iter().nth_back(1),
            [] => None,
            [only] => Some(*only),
            several => return Err(Error::Missing(format!("{} runs begin with `{name}`; give more of the id", several.len()))),
        };
        let missing = || Error::Missing(format!("{} has no run `{name}`; `seamline show` lists them, and `seamline run` makes one", self.0.display()));
        Run::open(&self.0.join(found.ok_or_else(missing)?))
    }

    /// Every run, the oldest first.
    pub fn runs(&self) -> Result<Vec<Result<Run, Error>>, Error> {
        Ok(self.ids()?.iter().map(|id| Run::open(&self.0.join(id))).collect())
    }

    fn ids(&self) -> Result<Vec<String>, Error> {
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(at(&self.0))?.flatten(),
        };
        let runs = entries.filter(|entry| entry.file_name() != LATEST && entry.path().join(MANIFEST).is_file());
        let mut ids: Vec<_> = runs.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        ids.sort();
        Ok(ids)
    }

    /// Making the folder is what claims an id.
    fn reserve(&self) -> Result<(String, Timestamp), Error> {
        loop {
            let now = Timestamp::now();
            let id = now.strftime("%Y%m%d-%H%M%S-%3f").to_string();
            match fs::create_dir(self.0.join(&id)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => return made.map(|()| (id, now)).map_err(at(&self.0)),
            }
        }
    }
}
