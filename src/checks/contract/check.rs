//! The settings of the `contract` check, and how it reads its input.

use std::path::PathBuf;

use seamline_catalog::contract::{Contract, Session, ToolRules};
use seamline_catalog::document::{Document, Rows};
use serde::Deserialize;

use super::{Compliance, session_of};
use crate::subject::Input;
use crate::{Context, EpisodeFilter, Error, Subject};

/// Holds sessions against a ContractSpec contract.
#[derive(Debug, Deserialize)]
pub struct ContractCheck {
    /// The contract.
    pub file: PathBuf,
    /// The episodes to check.
    #[serde(default)]
    pub of: EpisodeFilter,
}

impl ContractCheck {
    pub(crate) fn run(&self, subject: Subject<'_>, context: Context<'_>) -> Result<Compliance, Error> {
        let contract = Contract::read(&Document::open(&self.file)?)?;
        let sessions = match subject.open(&self.of, context)? {
            Input::File(path) => Session::all_in(&Rows::open(path)?)?,
            Input::Recorded(recording) => {
                recording.check_spelling(&self.file, ToolRules::of(&contract).names())?;
                let tools = recording.tools();
                recording.episodes().map(|episode| session_of(&episode, &tools)).collect()
            }
        };
        Ok(Compliance::of(&contract, &sessions))
    }
}
