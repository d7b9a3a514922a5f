//! What a stdio wrapper that an agent starts needs to know, to record as a part of the run's mesh.

use std::path::{Path, PathBuf};

use seamline_catalog::FaultRule;
use seamline_catalog::document::{Problem, Problems};
use seamline_evidence::text_file::read_text;
use serde::{Deserialize, Serialize};

use super::config::{Config, Mask};
use super::{Error, ValidatedConfig};

/// The content of the file that `SEAMLINE_HANDOVER` names. It has the mask key, and never the signing key.
#[derive(Clone, Serialize, Deserialize)]
pub struct Handover {
    /// The episode in play.
    pub episode: String,
    /// How many of its checkpoints have passed.
    pub turn: usize,
    /// The faults to inject.
    pub faults: Vec<FaultRule>,
    /// The mask key's secret.
    pub mask_key: String,
    evidence: PathBuf,
    mask: Mask,
}

impl Handover {
    /// What is the same for every episode of `blueprint`.
    pub fn of(blueprint: &ValidatedConfig) -> Result<Self, Error> {
        let (Config { faults, mask, .. }, mask_key) = (blueprint.config.clone(), blueprint.settings.mask_secret()?);
        Ok(Self { episode: String::new(), turn: 0, faults, mask_key, evidence: blueprint.evidence(), mask })
    }

    /// The same for one turn of an episode that has `faults` of its own.
    pub fn for_turn(&self, episode: &str, turn: usize, faults: &[FaultRule]) -> Self {
        Self { episode: episode.to_owned(), turn, faults: [faults, &self.faults].concat(), ..self.clone() }
    }

    /// Reads the file at `path`.
    pub fn read(path: &Path) -> Result<Self, Problems> {
        let parse = |text: String| {
            serde_json::from_str(&text)
                .map_err(|_| "only `seamline run` writes this file; unset SEAMLINE_HANDOVER".to_owned())
        };
        read_text(path, 64 << 20).and_then(parse).map_err(|why| Problem::whole(&path.display().to_string(), why).into())
    }

    /// Lays it over what a wrapper's flags say.
    pub fn amend(&self, config: &mut Config) {
        (config.evidence, config.faults) = (self.evidence.clone(), self.faults.clone());
        config.mask.rules.extend(self.mask.rules.clone());
        config.mask.keep.extend(self.mask.keep.clone());
    }
}
