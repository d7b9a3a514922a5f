//! The file by which a run tells a stdio wrapper how to record.
//!
//! An agent that is a command may start `seamline proxy mcp -- SERVER` itself. That wrapper is a process of its own, so
//! the run hands it the episode, the faults and the masking in a temporary file.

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
    /// The part that is the same for every episode of a run.
    pub fn of(validated: &ValidatedConfig) -> Result<Self, Error> {
        Ok(Self {
            episode: String::new(),
            turn: 0,
            faults: validated.config.faults.clone(),
            mask_key: validated.settings.mask_secret()?,
            evidence: validated.evidence(),
            mask: validated.config.mask.clone(),
        })
    }

    /// A copy for one turn of `episode`. The episode's own `faults` come before those for all traffic.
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

    /// Lays the run's settings over the `config` that a wrapper made from its flags.
    pub fn amend(&self, config: &mut Config) {
        config.evidence = self.evidence.clone();
        config.faults = self.faults.clone();
        config.mask.rules.extend(self.mask.rules.clone());
        config.mask.keep.extend(self.mask.keep.clone());
    }
}
