//! Creates, finds and deletes the runs in the folder that holds them.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use seamline_core::json::Json;
use seamline_evidence::keys::MaskKey;
use seamline_evidence::mask::MaskView;
use seamline_evidence::private;
use seamline_evidence::settings::Settings;

use super::run::MANIFEST;
use super::{Error, Manifest, Run, at};

const LATEST: &str = "latest";

/// The folder of runs: `runs`, or what `SEAMLINE_RUNS_DIR` names.
pub struct RunStore {
    folder: PathBuf,
    settings: Settings,
}

impl RunStore {
    /// The store for a command that is run in `folder`.
    pub fn new(folder: &Path, settings: &Settings) -> Self {
        Self {
            folder: folder.join(settings.get("SEAMLINE_RUNS_DIR").unwrap_or("runs".into())),
            settings: settings.clone(),
        }
    }

    /// Starts a run, and makes it the latest. `mask_view` masks the plan and the catalog as the evidence is masked.
    pub fn create(&self, plan: Option<&Json>, catalog: Option<&Json>, mask_view: &MaskView) -> Result<Run, Error> {
        private::create_folders(&self.folder).map_err(at(&self.folder))?;
        let mask = |json: &Json| mask_view.value(&["content"], json);
        // Masking may change a path or a scenario's id, and such a plan cannot be played again. So the original is kept
        // too, encrypted.
        let encrypted_plan = match plan.filter(|plan| mask(plan) != **plan) {
            Some(plan) => Some(MaskKey::new(&self.settings.mask_secret()?).encrypt(&plan.to_string())),
            None => None,
        };
        let (id, started) = self.reserve()?;
        let catalog_digest = catalog.and_then(|catalog| mask_view.digest(catalog));
        let manifest =
            Manifest { encrypted_plan, ..Manifest::new(id.clone(), started, plan.map(mask), catalog_digest) };
        let folder = std::path::absolute(self.folder.join(&id)).map_err(at(&self.folder))?;
        let run = Run::create(folder, manifest, catalog.map(mask).as_ref())?;
        self.link_latest();
        Ok(run)
    }

    /// If the folder is yet to be made, makes it with a file that tells git to ignore it. Otherwise an agent that works
    /// in the same repository would see the runs as changes, and might commit them.
    pub fn hide_from_git(&self) -> Result<(), Error> {
        if self.folder.exists() {
            return Ok(());
        }
        private::create_folders(&self.folder).map_err(at(&self.folder))?;
        private::write(&self.folder.join(".gitignore"), "*\n").map_err(at(&self.folder))
    }

    /// The run that `name` means: an id or the start of one, `latest`, `previous`, or the path of its folder.
    pub fn find(&self, name: &str) -> Result<Run, Error> {
        if name.contains('/') && Path::new(name).join(MANIFEST).exists() {
            return Run::open(name.as_ref());
        }
        let ids = self.ids()?;
        let found = if name.eq_ignore_ascii_case(LATEST) {
            ids.last()
        } else if name.eq_ignore_ascii_case("previous") {
            ids.iter().nth_back(1)
        } else {
            let matching: Vec<_> = ids.iter().filter(|id| id.starts_with(name)).collect();
            if matching.len() > 1 {
                return Err(Error::Missing(format!(
                    "{} runs begin with `{name}`; give more of the id",
                    matching.len()
                )));
            }
            matching.first().copied()
        };
        let missing = || {
            Error::Missing(format!(
                "{} has no run `{name}`; `seamline show` lists them, and `seamline run` makes one",
                self.folder.display()
            ))
        };
        Run::open(&self.folder.join(found.ok_or_else(missing)?))
    }

    /// Deletes a run.
    pub fn remove(&self, run: &Run) -> Result<(), Error> {
        fs::remove_dir_all(run.folder()).map_err(at(run.folder()))?;
        self.link_latest();
        Ok(())
    }

    /// Every run, the oldest first.
    pub fn runs(&self) -> Result<Vec<Result<Run, Error>>, Error> {
        Ok(self.ids()?.iter().map(|id| Run::open(&self.folder.join(id))).collect())
    }

    fn ids(&self) -> Result<Vec<String>, Error> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(at(&self.folder))?.flatten(),
        };
        let runs = entries.filter(|entry| entry.file_name() != LATEST && entry.path().join(MANIFEST).is_file());
        let mut ids: Vec<_> = runs.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        ids.sort();
        Ok(ids)
    }

    /// Points the `latest` link at the newest run. It is only for people and their scripts, so a failure is ignored.
    fn link_latest(&self) {
        let _ = fs::remove_file(self.folder.join(LATEST));
        if let Some(id) = self.ids().unwrap_or_default().last() {
            let _ = std::os::unix::fs::symlink(id, self.folder.join(LATEST));
        }
    }

    /// Claims a new id by creating its folder, which only one process can do. Returns the id and its time.
    fn reserve(&self) -> Result<(String, Timestamp), Error> {
        loop {
            let now = Timestamp::now();
            let id = now.strftime("%Y%m%d-%H%M%S-%3f").to_string();
            match private::create_new_folder(&self.folder.join(&id)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => return made.map(|()| (id, now)).map_err(at(&self.folder)),
            }
        }
    }
}
